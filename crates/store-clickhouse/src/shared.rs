//! What the tables of one store have in common.

use std::sync::Arc;

use loopscope_store::Result;

use crate::client::Cluster;
use crate::revisions::{Revisions, Subjects};

pub struct Shared {
    pub cluster: Arc<Cluster>,
    /// One for each shard.
    revisions: Vec<Revisions>,
}

impl Shared {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self { revisions: cluster.shards.iter().map(|_| Revisions::default()).collect(), cluster }
    }

    pub async fn revision(&self, shard: usize, topic: &str) -> Result<Option<u64>> {
        self.revisions[shard].current(&self.cluster.shards[shard], topic).await
    }

    pub async fn subjects(&self, shard: usize, topic: &'static str) -> Result<Subjects> {
        self.revisions[shard].subjects(&self.cluster.shards[shard], topic).await
    }
}
