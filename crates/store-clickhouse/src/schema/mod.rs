//! Brings each node's tables to this release's version, and refuses a database that it would misread.
//!
//! Every statement can be run twice, so servers may start side by side, and one that dies halfway does no harm.

mod render;

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use loopscope_store::{Result, Retention};

use crate::client::wire::Reader;
use crate::client::{Cluster, Node, Query, Statement};
use crate::{OpenError, Options, period};

/// The script that makes version N is the Nth. A released script never changes.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// Facts about one node. It is never replicated.
const INSTALLATION: &str = "CREATE TABLE IF NOT EXISTS installation \
    (name String, value String, written DateTime64(9) DEFAULT now64(9)) \
    ENGINE = ReplacingMergeTree(written) ORDER BY name SETTINGS fsync_after_insert = 1, fsync_part_directory = 1";
const VERSION: &str = "version";
const PLACE: &str = "place";
/// Set once every node has its tables. From then on, a node without them has lost its data.
const COMPLETE: &str = "complete";
/// Spans are kept this much longer, so that even a run that was imported just in time gets its summary.
const TIME_TO_SUMMARISE: Duration = Duration::from_secs(3600);

pub async fn install(cluster: &Cluster, options: &Options) -> Result<(), OpenError> {
    let nodes = cluster.shards.iter().zip(1..).flat_map(|(shard, number)| {
        let tables = if options.is_replicated { "replicated" } else { "plain" };
        let place = format!("shard {number} of {}, with {tables} tables", cluster.shards.len());
        shard.replicas.iter().map(move |node| Site { node, shard: number, place: place.clone(), options })
    });
    let sites: Vec<Site<'_>> = nodes.collect();
    let survey = || try_join_all(sites.iter().map(Site::facts));
    let was_complete = survey().await?.iter().any(|facts| facts.contains_key(COMPLETE));
    // Surveyed again, since another server may have finished installing during the first look.
    let facts = survey().await?;
    let checked = sites.iter().zip(&facts).map(|(site, facts)| site.check(facts));
    let versions = checked.collect::<Result<Vec<_>, _>>()?;
    let shard_has_data = |shard| sites.iter().zip(&versions).any(|(site, &version)| site.shard == shard && version > 0);
    for (site, &version) in sites.iter().zip(&versions) {
        if was_complete && version == 0 && !(options.is_replicated && shard_has_data(site.shard)) {
            return Err(site.refusal(
                "is empty, though other nodes hold their part; restore it, or go on without its data by running \
                 TRUNCATE TABLE installation on the others",
            ));
        }
    }

    for ((site, facts), version) in sites.iter().zip(&facts).zip(versions) {
        site.migrate(version).await?;
        if let Some(retention) = &options.retention {
            site.set_ttls(retention, facts).await?;
        }
    }
    let unmarked = sites.iter().zip(&facts).filter(|(_, facts)| !facts.contains_key(COMPLETE));
    try_join_all(unmarked.map(|(site, _)| site.record(COMPLETE, "yes"))).await?;
    Ok(())
}

type Facts = BTreeMap<String, String>;

/// The database on one node.
struct Site<'a> {
    node: &'a Node,
    shard: usize,
    place: String,
    options: &'a Options,
}

impl Site<'_> {
    /// The node, for statements that must work before the database exists.
    fn outside(&self) -> Node {
        self.node.in_database("system")
    }

    async fn facts(&self) -> Result<Facts, OpenError> {
        let stranger = |_| OpenError::Topology(format!("{} is not a ClickHouse node", self.node.url));
        let mut own = Query::default();
        let tables = own.and_equal("database", &self.options.database).statement("SELECT name FROM system.tables", "");
        let tables = Reader(&self.outside().fetch(&tables).await?).rows(Reader::string).map_err(stranger)?;
        if !tables.iter().any(|table| table == "installation") {
            let taken = |table| self.refusal(format!("has a table `{table}` that is not Loopscope's; name another"));
            return tables.first().map_or(Ok(Facts::new()), |table| Err(taken(table)));
        }
        let facts = self.node.fetch(&"SELECT name, value FROM installation FINAL".into()).await?;
        let facts = Reader(&facts).rows(|row| Ok((row.string()?, row.string()?))).map_err(stranger)?;
        Ok(facts.into_iter().collect())
    }

    /// Returns the version that the node has.
    fn check(&self, facts: &Facts) -> Result<usize, OpenError> {
        if let Some(place) = facts.get(PLACE).filter(|place| **place != self.place) {
            return Err(self.refusal(format!("was made as {place}, and cannot be used as {}", self.place)));
        }
        let Some(text) = facts.get(VERSION) else { return Ok(0) };
        let known = MIGRATIONS.len();
        text.parse().ok().filter(|&version| version <= known).ok_or_else(|| {
            self.refusal(format!("has schema version {text}, and this release reads up to {known}; upgrade Loopscope"))
        })
    }

    async fn migrate(&self, from: usize) -> Result<()> {
        if from == 0 {
            let sql = "CREATE DATABASE IF NOT EXISTS {p0:Identifier}".into();
            self.outside().execute(&Statement { sql, parameters: vec![self.options.database.clone()] }).await?;
            self.node.execute(&INSTALLATION.into()).await?;
            self.record(PLACE, &self.place).await?;
        }
        for (script, version) in MIGRATIONS.iter().zip(1..).skip(from) {
            for sql in render::statements(script, self.options.is_replicated.then_some(self.shard)) {
                self.node.execute(&sql.into()).await?;
            }
            self.record(VERSION, &u32::to_string(&version)).await?;
        }
        Ok(())
    }

    async fn set_ttls(&self, retention: &Retention, facts: &Facts) -> Result<()> {
        let of_metrics = ["series", "samples", "histograms", "exemplars", "points", "observations"];
        let of_events =
            [("spans", retention.spans.map(|age| age.saturating_add(TIME_TO_SUMMARISE))), ("logs", retention.logs)];
        for (table, age) in of_metrics.map(|table| (table, retention.metrics)).into_iter().chain(of_events) {
            let (fact, ttl) = (format!("ttl of {table}"), period::ttl(age.unwrap_or(Duration::MAX)));
            if facts.get(&fact).map_or(age.is_some(), |current| *current != ttl) {
                self.node.execute(&format!("ALTER TABLE {table} MODIFY TTL {ttl}").into()).await?;
                self.record(&fact, &ttl).await?;
            }
        }
        Ok(())
    }

    async fn record(&self, name: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO installation (name, value) SELECT {p0:String}, {p1:String}".into();
        self.node.execute(&Statement { sql, parameters: vec![name.into(), value.into()] }).await
    }

    fn refusal(&self, cause: impl Into<String>) -> OpenError {
        let (node, database) = (self.node.url.to_string(), self.options.database.clone());
        OpenError::Schema { node, database, cause: cause.into() }
    }
}
