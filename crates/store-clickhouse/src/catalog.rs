//! The catalog. A collection lives on one shard, so that a `put` is one atomic block.

use std::collections::BTreeSet;
use std::sync::Arc;

use loopscope_model::UnixNanos;
use loopscope_store::{Catalog, Result};

use crate::client::wire::{Reader, Writer};
use crate::client::{Cluster, FEW_BY_KEY, Query, Shard, Table};

const TABLE: Table = Table::new("catalog", "collection, key, version, is_deleted, document");
/// Collections of the engine's own begin with this, and are not listed.
const HIDDEN_PREFIX: &str = "__ls_";
const IS_LIVE: &str = "HAVING NOT argMax(is_deleted, version)";

pub struct Documents(pub Arc<Cluster>);

impl Documents {
    pub fn shard(&self, collection: &str) -> usize {
        self.0.place(collection.as_bytes())
    }

    pub async fn read(&self, collection: &str, key: Option<&str>) -> Result<Vec<(String, String)>> {
        let (shard, mut query) = self.home(collection);
        key.into_iter().for_each(|key| _ = query.and_equal("key", key));
        let latest = "SELECT key, argMax(document, version) FROM catalog";
        let statement = query.statement(latest, format_args!("GROUP BY key {IS_LIVE} ORDER BY key {FEW_BY_KEY}"));
        Ok(Reader(&shard.fetch(&statement).await?).rows(|row| Ok((row.string()?, row.string()?)))?)
    }

    /// A document of `None` deletes its key.
    pub async fn write<'a>(
        &self,
        collection: &str,
        documents: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
    ) -> Result<()> {
        let (shard, query) = self.home(collection);
        let answer = shard.fetch(&query.statement("SELECT max(version) FROM catalog", FEW_BY_KEY)).await?;
        // Above every write that has returned, whatever the servers' clocks say. Chance orders those that race.
        let newest = Reader(&answer).number::<u64>()?.max(UnixNanos::now().0.unsigned_abs());
        let mut rows = Vec::new();
        for ((key, document), version) in documents.into_iter().zip(newest + fastrand::u64(1..1 << 20)..) {
            let mut row = Writer(&mut rows);
            row.text(collection).text(key).number(version).flag(document.is_none()).text(document.unwrap_or_default());
        }
        if rows.is_empty() { Ok(()) } else { shard.insert(TABLE, rows).await }
    }

    fn home(&self, collection: &str) -> (&Shard, Query) {
        let mut query = Query::default();
        query.and_equal("collection", collection);
        (&self.0.shards[self.shard(collection)], query)
    }
}

impl Catalog for Documents {
    fn get(&self, collection: &str, key: &str) -> Result<Option<String>> {
        Ok(self.0.wait(self.read(collection, Some(key)))?.pop().map(|(_, document)| document))
    }

    fn put(&self, collection: &str, documents: &[(&str, &str)]) -> Result<()> {
        self.0.wait(self.write(collection, documents.iter().map(|&(key, document)| (key, Some(document)))))
    }

    fn delete(&self, collection: &str, key: &str) -> Result<()> {
        self.0.wait(self.write(collection, [(key, None)]))
    }

    fn list(&self, collection: &str) -> Result<Vec<(String, String)>> {
        self.0.wait(self.read(collection, None))
    }

    fn collections(&self) -> Result<Vec<String>> {
        let live = format!("SELECT DISTINCT collection FROM catalog GROUP BY collection, key {IS_LIVE}");
        let names = BTreeSet::from_iter(self.0.rows(&live.into(), |row| row.string())?);
        Ok(names.into_iter().filter(|name| !name.starts_with(HIDDEN_PREFIX)).collect())
    }
}
