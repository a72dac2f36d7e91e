//! The replicas of one shard. A write is on all of them when it returns, so a read may go to any.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::future::try_join_all;
use loopscope_store::Result;
use parking_lot::Mutex;

use super::commit::{Destination, Queue};
use super::node::Answer;
use super::wire::{Read, Reader};
use super::{Node, Statement, Table};

pub struct Shard {
    pub replicas: Vec<Node>,
    destination: Destination,
    /// The replica that answered last.
    preferred: AtomicUsize,
    queues: Mutex<HashMap<Table, Queue>>,
}

impl Shard {
    pub fn new(replicas: Vec<Node>, is_replicated: bool) -> Self {
        let destination = match is_replicated {
            true => Destination { nodes: replicas[..1].to_vec(), quorum: replicas.len() },
            false => Destination { nodes: replicas.clone(), quorum: 0 },
        };
        Self { replicas, destination, preferred: AtomicUsize::new(0), queues: Mutex::default() }
    }

    /// The rows are in `RowBinary`, and go in as one block.
    pub async fn insert(&self, table: Table, rows: Vec<u8>) -> Result<()> {
        let start = || Queue::start(table, self.destination.clone());
        let queue = self.queues.lock().entry(table).or_insert_with(start).clone();
        queue.insert(rows).await
    }

    pub async fn execute(&self, statement: &Statement) -> Result<()> {
        try_join_all(self.destination.nodes.iter().map(|node| node.execute(statement))).await.map(drop)
    }

    pub async fn fetch(&self, statement: &Statement) -> Result<Vec<u8>> {
        self.on_any_replica(|node| node.fetch(statement)).await
    }

    /// As [`Answer::visit`]. Where a replica breaks off, `take` gets the next one's answer from its start.
    pub async fn visit(&self, statement: &Statement, take: &impl Fn(&mut Reader<'_>) -> Read<()>) -> Result<()> {
        self.on_any_replica(|node| async move { node.open(statement).await?.visit(take).await }).await
    }

    pub async fn open(&self, statement: &Statement) -> Result<Answer<'_>> {
        self.on_any_replica(|node| node.open(statement)).await
    }

    async fn on_any_replica<'a, T, F: Future<Output = Result<T>>>(&'a self, ask: impl Fn(&'a Node) -> F) -> Result<T> {
        let first = self.preferred.load(Relaxed);
        let mut outcome = ask(&self.replicas[first]).await;
        for next in (1..self.replicas.len()).map(|further| (first + further) % self.replicas.len()) {
            if outcome.is_ok() {
                break;
            }
            self.preferred.store(next, Relaxed);
            outcome = ask(&self.replicas[next]).await;
        }
        outcome
    }
}
