//! Group commit: an insert costs ClickHouse about the same for ten rows as for a thousand, so writers share them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::try_join_all;
use loopscope_store::{Result, StoreError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::Node;

/// Rows that wait for one table of one shard may take this many bytes. One write of any size fits when none wait.
const BACKLOG_BYTES: usize = 128 << 20;
/// How long after an insert the next one waits for the writers of that one to come back.
const GATHERING: Duration = Duration::from_millis(50);
/// Long enough for a writer that added a series, and so has had to wait out a lease.
const PATIENT_GATHERING: Duration = Duration::from_millis(350);
/// A smaller write may be a rule's, for which the next rule waits.
const SMALLEST_BATCH_BYTES: usize = 8 << 10;
/// From here on the rows cost more than the insert does.
const FULL_INSERT_BYTES: usize = 512 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Table {
    pub name: &'static str,
    /// In the order in which rows are written.
    pub columns: &'static str,
    is_patient: bool,
}

impl Table {
    pub const fn new(name: &'static str, columns: &'static str) -> Self {
        Self { name, columns, is_patient: false }
    }

    /// For a table whose batches come from senders that keep a queue, and do not mind a slow answer.
    pub const fn patient(self) -> Self {
        Self { is_patient: true, ..self }
    }

    fn gathering(self, group: &[Write]) -> Duration {
        let are_batches = group.iter().all(|write| write.rows.len() >= SMALLEST_BATCH_BYTES);
        let is_full = group.iter().map(|write| write.rows.len()).sum::<usize>() >= FULL_INSERT_BYTES;
        if self.is_patient && are_batches && !is_full { PATIENT_GATHERING } else { GATHERING }
    }
}

/// The nodes that each insert is sent to, and how many replicas each of them must wait for.
#[derive(Clone)]
pub struct Destination {
    pub nodes: Vec<Node>,
    pub quorum: usize,
}

struct Write {
    rows: Vec<u8>,
    done: oneshot::Sender<Result<()>>,
    _room: OwnedSemaphorePermit,
}

#[derive(Clone)]
pub struct Queue {
    writes: mpsc::UnboundedSender<Write>,
    room: Arc<Semaphore>,
}

impl Queue {
    pub fn start(table: Table, destination: Destination) -> Self {
        let (writes, queued) = mpsc::unbounded_channel();
        tokio::spawn(keep_inserting(table, destination, queued));
        Self { writes, room: Arc::new(Semaphore::new(BACKLOG_BYTES)) }
    }

    pub async fn insert(&self, rows: Vec<u8>) -> Result<()> {
        let behind = |_| StoreError::Overloaded("ClickHouse is not keeping up with what is written to it".into());
        let closed = || StoreError::Unavailable("the store is closing".into());
        let room = self.room.clone().try_acquire_many_owned(rows.len().min(BACKLOG_BYTES) as u32).map_err(behind)?;
        let (done, outcome) = oneshot::channel();
        self.writes.send(Write { rows, done, _room: room }).map_err(|_| closed())?;
        outcome.await.map_err(|_| closed())?
    }
}

async fn keep_inserting(table: Table, destination: Destination, mut queued: mpsc::UnboundedReceiver<Write>) {
    let sql = format!("INSERT INTO {} ({}) FORMAT RowBinary", table.name, table.columns);
    // A lone writer never waits, and nor does one that comes after a lull.
    let (mut writers, mut last_done) = (1, Instant::now());
    let mut group = Vec::new();
    while queued.recv_many(&mut group, usize::MAX).await > 0 {
        while group.len() < writers
            && let Ok(1..) =
                timeout_at(last_done + table.gathering(&group), queued.recv_many(&mut group, usize::MAX)).await
        {
        }
        let rows = Bytes::from(group.iter().map(|write| &write.rows[..]).collect::<Vec<_>>().concat());
        let inserts = destination.nodes.iter().map(|node| node.insert(&sql, &rows, destination.quorum));
        let outcome = try_join_all(inserts).await.map(drop);
        (writers, last_done) = (group.len() + queued.len(), Instant::now());
        group.drain(..).for_each(|write| _ = write.done.send(outcome.clone()));
    }
}
