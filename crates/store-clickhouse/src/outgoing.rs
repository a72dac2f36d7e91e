//! One batch as rows, by shard and table.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::{join, join_all};
use loopscope_store::{Result, RunSource};

use crate::client::{Cluster, Shard, Table};
use crate::revisions::{self, Subject};
use crate::series::{self, Deltas};

pub struct Outgoing {
    pub shards: Vec<ForShard>,
    /// Those whose revisions must change.
    pub sources: BTreeSet<Arc<RunSource>>,
}

#[derive(Default)]
pub struct ForShard {
    records: Vec<(Table, Vec<u8>)>,
    /// Rows of the series index, and what they change.
    pub index: Vec<u8>,
    pub changed: BTreeSet<(&'static str, Subject)>,
    pub deltas: Deltas,
}

impl Outgoing {
    pub fn new(cluster: &Cluster) -> Self {
        Self { shards: cluster.shards.iter().map(|_| ForShard::default()).collect(), sources: BTreeSet::new() }
    }

    /// Takes one table's rows for each shard.
    pub fn add(&mut self, table: Table, rows: Vec<Vec<u8>>) {
        let filled = self.shards.iter_mut().zip(rows).filter(|(_, rows)| !rows.is_empty());
        filled.for_each(|(shard, rows)| shard.records.push((table, rows)));
    }

    /// Waits for every insert even when one fails, so that nothing becomes visible after this has returned.
    pub async fn send(&mut self, cluster: &Cluster) -> Result<()> {
        join_all(self.shards.drain(..).zip(&cluster.shards).map(|(own, shard)| own.send(shard)))
            .await
            .into_iter()
            .collect()
    }
}

impl ForShard {
    async fn send(self, shard: &Shard) -> Result<()> {
        let Self { records, index, changed, deltas } = self;
        let register = async {
            if !index.is_empty() {
                shard.insert(series::INDEX, index).await?;
            }
            revisions::announce(shard, changed).await
        };
        let insert = async {
            let inserted = join_all(records.into_iter().map(|(table, rows)| shard.insert(table, rows))).await;
            inserted.into_iter().collect::<Result<()>>()?;
            deltas.announce_late(shard).await
        };
        let (registered, inserted) = join(register, insert).await;
        inserted.and(registered)
    }
}
