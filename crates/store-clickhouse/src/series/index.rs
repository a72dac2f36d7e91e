//! Finds series by their labels. The index knows the days on which a series has records, and no finer time.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::try_join_all;
use loopscope_model::{Labels, Selector, TimeRange, label};
use loopscope_store::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::cache::Cache;
use super::{Key, content, matching};
use crate::client::wire::{Read, Reader};
use crate::client::{Query, Statement, Table};
use crate::period;
use crate::revisions::{DELETIONS, Subject};
use crate::shared::Shared;

pub const INDEX: Table = Table::new("series", "kind, run, name, series, labels, first_day, last_day, period");

#[derive(Clone)]
pub struct Found {
    pub labels: Labels,
    pub key: Key,
    pub shard: usize,
}

pub struct Index {
    pub shared: Arc<Shared>,
    series: Cache<Found>,
    texts: Cache<String>,
}

/// What is asked of the index.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub kind: &'static str,
    pub selector: &'a Selector,
    pub range: TimeRange,
}

impl Search<'_> {
    /// Also says whether the query holds the whole selector.
    fn query(&self) -> (Query, bool) {
        let (first, last) = (period::day(self.range.start), period::day(self.range.end));
        let mut query = Query::default();
        query.and(format_args!("kind = '{}' AND last_day >= {first} AND first_day <= {last}", self.kind));
        let is_whole = matching::push_down(&mut query, self.selector);
        (query, is_whole)
    }
}

/// What a new series with these labels changes, from the widest to the narrowest. It is part of the stored format.
pub fn subjects<'a>(value_of: impl Fn(&str) -> Option<&'a str>) -> impl Iterator<Item = Subject> {
    let own = [label::ORIGINAL_NAME, label::NAME, label::RUN].into_iter().zip(0..).filter_map(move |(name, sort)| {
        let value = value_of(name).filter(|value| !value.is_empty())?;
        Some(Subject::new(sort, xxh3_64(value.as_bytes())))
    });
    std::iter::once(Subject::WHOLE).chain(own)
}

impl Index {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, series: Cache::default(), texts: Cache::default() }
    }

    /// Each series once, those of one shard and family together.
    pub fn find(&self, search: Search<'_>) -> Result<Vec<Found>> {
        let statement = search.query().0.statement("SELECT labels FROM series", "LIMIT 1 BY series");
        let read = |shard, answer: Reader<'_>| {
            let matching = answer.rows(content::read_labels)?.into_iter().filter(|one| search.selector.matches(one));
            let mut found: Vec<_> = matching.map(|labels| Found { key: Key::of(&labels), labels, shard }).collect();
            found.sort_unstable_by_key(|one| (one.key.family, one.key.series));
            Ok(found)
        };
        Ok(self.ask(&self.series, search, &statement, read)?.concat())
    }

    pub fn label_names(&self, search: Search<'_>) -> Result<BTreeSet<String>> {
        let (query, true) = search.query() else {
            let found = self.find(search)?;
            let names: BTreeSet<&str> = found.iter().flat_map(|one| one.labels.iter()).map(|(name, _)| name).collect();
            return Ok(names.into_iter().map(str::to_owned).collect());
        };
        self.texts(search, &query.statement("SELECT DISTINCT arrayJoin(mapKeys(labels)) FROM series", ""))
    }

    pub fn label_values(&self, name: &str, search: Search<'_>) -> Result<BTreeSet<String>> {
        let (mut query, true) = search.query() else {
            return Ok(self.find(search)?.iter().filter_map(|one| one.labels.get(name)).map(str::to_owned).collect());
        };
        let column = matching::column(&mut query, name);
        query.and(format_args!("{column} != ''"));
        self.texts(search, &query.statement(format_args!("SELECT DISTINCT {column} FROM series"), ""))
    }

    fn texts(&self, search: Search<'_>, statement: &Statement) -> Result<BTreeSet<String>> {
        let answers = self.ask(&self.texts, search, statement, |_, answer| answer.rows(Reader::string))?;
        Ok(answers.iter().flat_map(|texts| texts.iter().cloned()).collect())
    }

    /// What changes when the search's answer may. `None` where the shard has never had such a series: views look for
    /// hundreds of metrics, of which few exist.
    async fn revision(&self, shard: usize, search: Search<'_>) -> Result<Option<u64>> {
        let revisions = self.shared.subjects(shard, search.kind).await?;
        let narrowest = subjects(|name| search.selector.required(name)).try_fold(&0, |_, it| revisions.get(&it));
        let Some(revision) = narrowest else { return Ok(None) };
        Ok(Some(revision.wrapping_add(self.shared.revision(shard, DELETIONS).await?.unwrap_or_default())))
    }

    /// Asks the shards that may have such series, unless they have answered since those last changed.
    fn ask<T>(
        &self,
        cache: &Cache<T>,
        search: Search<'_>,
        statement: &Statement,
        read: impl Fn(usize, Reader<'_>) -> Read<Vec<T>>,
    ) -> Result<Vec<Arc<[T]>>> {
        let cluster = &self.shared.cluster;
        let ask_shard = async |shard: usize| -> Result<Arc<[T]>> {
            let Some(revision) = self.revision(shard, search).await? else { return Ok([].into()) };
            let matchers: Vec<_> = search.selector.matchers.iter().map(|it| (it.name(), it.op(), it.value())).collect();
            let key = (shard, format!("{statement:?} {matchers:?}"));
            if let Some(answer) = cache.get(&key, revision) {
                return Ok(answer);
            }
            let bytes = cluster.shards[shard].fetch(statement).await?;
            let answer = read(shard, Reader(&bytes))?.into();
            cache.put(key, revision, &answer, bytes.len());
            Ok(answer)
        };
        cluster.wait(try_join_all((0..cluster.shards.len()).map(&ask_shard)))
    }
}
