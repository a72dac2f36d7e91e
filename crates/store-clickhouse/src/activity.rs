//! Who has written to each run, and a revision that changes when they do.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use loopscope_store::{Result, RunActivity, RunSource};

use crate::client::wire::{Reader, Writer};
use crate::client::{Cluster, Query, Table};
use crate::revisions;

const TABLE: Table = Table::new("activity", "run, job, instance, revision");

pub fn list(cluster: &Cluster) -> Result<Vec<RunActivity>> {
    let all = "SELECT run, job, instance, sum(revision) FROM activity GROUP BY run, job, instance".into();
    let read = |row: &mut Reader<'_>| {
        let source = RunSource { run: row.string()?, job: row.string()?, instance: row.string()? };
        Ok(RunActivity { source, revision: row.number()? })
    };
    let mut activity = cluster.rows(&all, read)?;
    activity.sort_unstable_by(|a, b| a.source.cmp(&b.source));
    Ok(activity)
}

/// Call it once every server can read the records, or one could cache what came before under the new revision.
pub async fn touch(cluster: &Cluster, sources: impl IntoIterator<Item = &RunSource>) -> Result<()> {
    let mut by_shard: BTreeMap<usize, Vec<u8>> = BTreeMap::new();
    for RunSource { run, job, instance } in sources {
        let rows = by_shard.entry(cluster.place(run.as_bytes())).or_default();
        Writer(rows).text(run).text(job).text(instance).number(revisions::change());
    }
    try_join_all(by_shard.into_iter().map(|(shard, rows)| cluster.shards[shard].insert(TABLE, rows))).await.map(drop)
}

/// The rows that deleting `run` takes, of any table that has these three columns.
pub fn covered_by(RunSource { run, job, instance }: &RunSource) -> Query {
    let mut query = Query::default();
    query.and_equal("run", run);
    if run.is_empty() {
        query.and_equal("job", job).and_equal("instance", instance);
    }
    query
}
