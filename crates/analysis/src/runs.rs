//! The way in: finds runs, and keeps what was worked out about them until their records change.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use loopscope_model::UnixNanos;
use loopscope_store::{RunSource, Store};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::directory::{self, RunEntry, Sender};
use crate::views::{RunState, RunSummary, Standing};
use crate::{Error, InfoChange, Result, Run, RunInfo, info};

/// A run's page asks for a score of views at once, and a few pages may be open.
const OPEN_RUNS: usize = 4;
/// The catalog's collection of summaries. Its name changes when the rules behind them do, so that they are rebuilt.
const SUMMARIES: &str = "run-summaries-1";

pub struct Runs {
    store: Arc<dyn Store>,
    /// The most recently used first.
    open: Mutex<VecDeque<Arc<Run>>>,
    /// `None` until the catalog has been read.
    summaries: Mutex<Option<HashMap<String, Cached>>>,
    /// Held while a run's description is read, changed and written back.
    describing: Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Cached {
    revision: u64,
    /// `None` for a sender that turned out to have no run of its own.
    standing: Option<Standing>,
    #[serde(skip)]
    is_unsaved: bool,
}

impl Cached {
    fn is_running(&self, now: UnixNanos) -> bool {
        self.standing.as_ref().is_some_and(|standing| standing.state(now) == RunState::Running)
    }
}

impl Runs {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, open: Mutex::default(), summaries: Mutex::default(), describing: Mutex::default() }
    }

    pub fn get(&self, id: &str) -> Result<Arc<Run>> {
        let mut entries = directory::runs(&self.store.run_activity()?);
        // A span with no run id may turn out to descend from this run, whoever sent it.
        let nameless =
            entries.values().filter(|entry| !entry.is_named).fold(0, |all, entry| all ^ entry.revision.rotate_left(1));
        let mut entry = entries.remove(id).ok_or_else(|| Error::NoSuchRun(id.to_owned()))?;
        entry.revision ^= nameless;
        let revision = entry.revision;

        let run = match self.take_open(id, revision) {
            Some(run) => run,
            None => {
                let run = Arc::new(Run::open(self.store.clone(), entry)?);
                // Requests that raced to open it share one copy, and so share all the work that follows.
                self.take_open(id, revision).unwrap_or_else(|| self.keep_open(run))
            }
        };
        if run.exists()? { Ok(run) } else { Err(Error::NoSuchRun(id.to_owned())) }
    }

    /// Opens several runs for one view of them all, leaving alone those that are kept open for their own pages.
    pub fn get_many(&self, ids: &[String]) -> Result<Vec<Run>> {
        let entries = directory::runs(&self.store.run_activity()?);
        let open = |id: &String| {
            Run::open(self.store.clone(), entries.get(id).ok_or_else(|| Error::NoSuchRun(id.clone()))?.clone())
        };
        ids.par_iter().map(open).collect()
    }

    /// Changes what people and writers say about a run, which need not have any data yet.
    pub fn describe(&self, id: &str, change: InfoChange) -> Result<RunInfo> {
        let _alone = self.describing.lock();
        info::change(self.store.catalog(), id, change)
    }

    /// Removes a run with its metrics, spans, logs and description.
    pub fn delete(&self, id: &str) -> Result<()> {
        let run = self.get(id)?;
        let mut senders = if run.entry.is_named { Vec::new() } else { run.entry.nameless.clone() };
        if run.entry.is_named {
            self.store.delete_run(&RunSource::named(id))?;
            // Spans that were this run's only for want of another would now come back as a run of their own.
            let is_left_behind =
                |sender: &&Sender| self.get(&sender.run_id()).is_ok_and(|left| left.inventory.is_empty());
            senders.extend(run.entry.span_owners.iter().filter(is_left_behind).cloned());
        }
        for Sender { job, instance } in senders {
            self.store.delete_run(&RunSource { run: String::new(), job, instance })?;
        }
        self.open.lock().retain(|other| other.id() != id);
        self.summaries.lock().iter_mut().for_each(|cache| drop(cache.remove(id)));
        self.store.catalog().delete(SUMMARIES, id)?;
        info::delete(self.store.catalog(), id)
    }

    fn take_open(&self, id: &str, revision: u64) -> Option<Arc<Run>> {
        let mut open = self.open.lock();
        let place = open.iter().position(|run| run.entry.revision == revision && run.id() == id)?;
        let found = open.remove(place)?;
        open.push_front(found.clone());
        Some(found)
    }

    fn keep_open(&self, run: Arc<Run>) -> Arc<Run> {
        let mut open = self.open.lock();
        open.retain(|other| other.id() != run.id());
        open.push_front(run.clone());
        open.truncate(OPEN_RUNS);
        run
    }

    /// Every run, the one updated last first.
    pub fn list(&self, now: UnixNanos) -> Result<Vec<RunSummary>> {
        let entries = directory::runs(&self.store.run_activity()?);
        let mut guard = self.summaries.lock();
        let is_just_read = guard.is_none();
        let cache = match &mut *guard {
            Some(cache) => cache,
            empty => empty.insert(self.saved_summaries()?),
        };
        let is_stale = |entry: &&RunEntry| cache.get(&entry.id).is_none_or(|cached| cached.revision != entry.revision);
        let stale: Vec<&RunEntry> = entries.values().filter(is_stale).collect();
        let mut fresh: Vec<(String, Cached)> =
            stale.into_par_iter().map(|entry| self.summarise(entry)).collect::<Result<_>>()?;
        if !is_just_read && fresh.iter().any(|(_, cached)| !cached.is_running(now)) {
            // Another server may have saved a summary while the run still had its spans.
            let mut saved = self.saved_summaries()?;
            for (id, cached) in &mut fresh {
                if let Some(earlier) = saved.remove(id).filter(|earlier| earlier.revision == cached.revision) {
                    *cached = earlier;
                }
            }
        }
        cache.extend(fresh);
        self.save_settled(cache, now);

        let mut infos = info::read_all(self.store.catalog())?;
        let summary =
            |id: &String| Some(cache.get(id)?.standing.as_ref()?.at(now, infos.remove(id).unwrap_or_default()));
        let mut summaries: Vec<RunSummary> = entries.keys().filter_map(summary).collect();
        summaries.sort_by(|a, b| b.updated.unwrap_or(f64::MIN).total_cmp(&a.updated.unwrap_or(f64::MIN)));
        Ok(summaries)
    }

    fn summarise(&self, entry: &RunEntry) -> Result<(String, Cached)> {
        let run = Run::open(self.store.clone(), entry.clone())?;
        let standing = if run.exists()? { Some(run.standing()?) } else { None };
        Ok((entry.id.clone(), Cached { revision: entry.revision, standing, is_unsaved: true }))
    }

    fn saved_summaries(&self) -> Result<HashMap<String, Cached>> {
        let documents = self.store.catalog().list(SUMMARIES)?.into_iter();
        Ok(documents.filter_map(|(id, json)| Some((id, serde_json::from_str(&json).ok()?))).collect())
    }

    /// A running run's summary would be out of date by the time that it was needed again.
    fn save_settled(&self, cache: &mut HashMap<String, Cached>, now: UnixNanos) {
        let is_settled = |cached: &Cached| cached.standing.is_some() && !cached.is_running(now);
        let mut settled: Vec<_> =
            cache.iter_mut().filter(|(_, cached)| cached.is_unsaved && is_settled(cached)).collect();
        let as_json =
            |(id, cached): &(&String, &mut Cached)| Some((id.to_string(), serde_json::to_string(cached).ok()?));
        let documents: Vec<(String, String)> = settled.iter().filter_map(as_json).collect();
        let documents: Vec<(&str, &str)> = documents.iter().map(|(id, json)| (id.as_str(), json.as_str())).collect();
        // This is only a cache: on a full disk the list is still given, and the next call tries again.
        if !documents.is_empty() && self.store.catalog().put(SUMMARIES, &documents).is_ok() {
            settled.iter_mut().for_each(|(_, cached)| cached.is_unsaved = false);
        }
    }
}
