//! Lets a server cache what all servers write, and still see every acknowledged write.
//!
//! Each shard has a revision for each topic, and for each subject within it. A server trusts the revisions that it has
//! read for the length of a lease, counted from before it asked. A writer that changes a topic lets one lease pass
//! before it returns. Any read that begins afterwards therefore has the new revision. Clocks need not agree; they need
//! only run at about one rate.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use loopscope_store::{Result, StoreError};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::client::wire::{Reader, Writer};
use crate::client::{FEW_BY_KEY, Shard, Table};

/// Servers of every release must agree on this, so it may not grow without a new schema version.
const LEASE: Duration = Duration::from_millis(250);
/// For clocks that run at different rates.
const MARGIN: Duration = Duration::from_millis(5);

const TABLE: Table = Table::new("revisions", "topic, subject, revision");

/// The topic that changes when series are deleted. The others are `metadata`, `late deltas`, and each kind of series.
pub const DELETIONS: &str = "deletions";

/// A part of a topic. Two things may share one, which costs only a needless read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject(u32);

impl Subject {
    /// It changes with every other.
    pub const WHOLE: Self = Self(0);

    /// Each sort has 65,536 subjects, so that a topic stays small however much comes and goes.
    pub fn new(sort: u8, digest: u64) -> Self {
        Self((u32::from(sort) + 1) << 16 | u32::from(digest as u16))
    }
}

/// The revisions of one topic. A subject that has never changed has none.
pub type Subjects = Arc<HashMap<Subject, u64>>;

/// One shard's revisions, as this server last read them.
#[derive(Default)]
pub struct Revisions(Mutex<Reading>);

#[derive(Default)]
struct Reading {
    valid_until: Option<Instant>,
    /// All who waited for a failure share it, or they would time out one after another.
    failure: Option<StoreError>,
    topics: HashMap<String, u64>,
    /// Of the topics that were asked about, until they change.
    subjects: HashMap<&'static str, Subjects>,
}

impl Revisions {
    /// `None` if the topic has never changed.
    pub async fn current(&self, shard: &Shard, topic: &str) -> Result<Option<u64>> {
        Ok(self.leased(shard).await?.topics.get(topic).copied())
    }

    pub async fn subjects(&self, shard: &Shard, topic: &'static str) -> Result<Subjects> {
        let mut reading = self.leased(shard).await?;
        if let Some(subjects) = reading.subjects.get(topic) {
            return Ok(subjects.clone());
        }
        let subjects = match reading.topics.contains_key(topic) {
            true => read_subjects(shard, topic).await.inspect_err(|error| reading.fail(error))?,
            false => Subjects::default(),
        };
        reading.subjects.insert(topic, subjects.clone());
        Ok(subjects)
    }

    async fn leased(&self, shard: &Shard) -> Result<MutexGuard<'_, Reading>> {
        let asked = Instant::now();
        let mut reading = self.0.lock().await;
        if reading.valid_until.is_none_or(|end| end <= asked) {
            let valid_until = Some(Instant::now() + LEASE);
            let topics = read_topics(shard).await.inspect_err(|error| reading.fail(error))?;
            let mut subjects = std::mem::take(&mut reading.subjects);
            subjects.retain(|&topic, known| known.get(&Subject::WHOLE) == topics.get(topic));
            *reading = Reading { valid_until, failure: None, topics, subjects };
        }
        reading.failure.clone().map_or(Ok(reading), Err)
    }
}

impl Reading {
    fn fail(&mut self, error: &StoreError) {
        (self.valid_until, self.failure) = (Some(Instant::now()), Some(error.clone()));
    }
}

async fn read_topics(shard: &Shard) -> Result<HashMap<String, u64>> {
    let sql = format!("SELECT topic, revision FROM revisions WHERE subject = 0 {FEW_BY_KEY}");
    Ok(sums(Reader(&shard.fetch(&sql.into()).await?).rows(|row| Ok((row.string()?, row.number()?)))?))
}

async fn read_subjects(shard: &Shard, topic: &'static str) -> Result<Subjects> {
    let sql = format!("SELECT subject, revision FROM revisions WHERE topic = '{topic}' {FEW_BY_KEY}");
    let rows = Reader(&shard.fetch(&sql.into()).await?).rows(|row| Ok((Subject(row.number()?), row.number()?)))?;
    Ok(Arc::new(sums(rows)))
}

/// For so few rows, `GROUP BY` would cost more than reading them.
fn sums<K: Hash + Eq>(rows: Vec<(K, u64)>) -> HashMap<K, u64> {
    let mut sums = HashMap::<K, u64>::default();
    for (key, change) in rows {
        let sum = sums.entry(key).or_default();
        *sum = sum.wrapping_add(change);
    }
    sums
}

/// Returns once no server can be using what it cached of the subjects. Call it after the change is made.
pub async fn announce(shard: &Shard, changed: impl IntoIterator<Item = (&'static str, Subject)>) -> Result<()> {
    let with_whole = changed.into_iter().flat_map(|(topic, subject)| [(topic, subject), (topic, Subject::WHOLE)]);
    let mut rows = Vec::new();
    for (topic, subject) in with_whole.collect::<BTreeSet<_>>() {
        Writer(&mut rows).text(topic).number(subject.0).number(change());
    }
    if !rows.is_empty() {
        shard.insert(TABLE, rows).await?;
        tokio::time::sleep(LEASE + MARGIN).await;
    }
    Ok(())
}

/// A revision is a sum of these, so it needs no counter, and changes whatever the order of the writes.
pub fn change() -> u64 {
    fastrand::u64(1..)
}
