//! All shards, and the bridge from the store's blocking calls to requests that run side by side.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use futures_util::future::try_join_all;
use loopscope_store::Result;
use tokio::runtime::{Builder, Handle, Runtime};
use xxhash_rust::xxh3::xxh3_64;

use super::wire::{Read, Reader};
use super::{Node, Shard, Statement, topology};
use crate::{OpenError, Options};

pub struct Cluster {
    pub shards: Vec<Shard>,
    threads: Threads,
}

impl Cluster {
    pub fn connect(options: &Options) -> Result<Self, OpenError> {
        let threads = Threads::start()?;
        let nodes = options.nodes.iter().map(Node::new).collect::<Result<_, _>>()?;
        let shards = threads.wait(topology::arrange(nodes, options.cluster.as_deref()))?;
        let shard = |replicas: Vec<Node>| {
            Shard::new(replicas.iter().map(|node| node.in_database(&options.database)).collect(), options.is_replicated)
        };
        Ok(Self { shards: shards.into_iter().map(shard).collect(), threads })
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.threads.wait(work)
    }

    /// The number of the shard that holds a key. This is part of the stored format.
    pub fn place(&self, key: &[u8]) -> usize {
        (xxh3_64(key) % self.shards.len() as u64) as usize
    }

    /// The rows of all shards, or an error if any one of them does not answer.
    pub fn rows<T>(&self, statement: &Statement, mut read: impl FnMut(&mut Reader<'_>) -> Read<T>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for answer in self.wait(try_join_all(self.shards.iter().map(|shard| shard.fetch(statement))))? {
            rows.append(&mut Reader(&answer).rows(|row| read(row))?);
        }
        Ok(rows)
    }

    /// Visits one shard's rows as they arrive, so that an answer of any size takes little memory.
    pub fn stream<T>(
        &self,
        shard: &Shard,
        statement: &Statement,
        mut read: impl FnMut(&mut Reader<'_>) -> Read<T>,
        mut visit: impl FnMut(T),
    ) -> Result<()> {
        self.wait(async { shard.open(statement).await?.visit(|row| read(row).map(&mut visit)).await })
    }
}

/// They drive the connections. Callers poll their own requests, and may do so from any thread, even another runtime's.
struct Threads {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Threads {
    fn start() -> Result<Self, OpenError> {
        let runtime = Builder::new_multi_thread().worker_threads(2).thread_name("clickhouse").enable_all().build();
        let runtime = runtime.map_err(|error| OpenError::System("start threads", error))?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        let _inside = self.handle.enter();
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        // Inside a task that has used its budget, tokio would put the wake-up off until that task yields.
        let mut work = pin!(tokio::task::coop::unconstrained(work));
        loop {
            match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => thread::park(),
            }
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        // A runtime's own `drop` waits, which panics inside another runtime.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
