//! Accounts for every second of a run, from its first report to its last.
//!
//! The run's progress cuts its wall time into laps. What was timed as an aside comes out of each lap, then any pause
//! that its neighbours lack, and the rest is productive unless a later attempt redid it.

mod asides;
mod pauses;
mod ticks;

use loopscope_conventions::activity::Aside;
use loopscope_conventions::event;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::asides::Held;
pub(super) use self::pauses::{LEAST_STALL_SECONDS, UNKNOWN_PAUSE_SECONDS};
use self::ticks::Tick;
use super::Standstill;
use crate::track::upper_median;
use crate::{Result, Run};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TimeUse {
    Productive,
    Startup,
    DataLoading,
    CheckpointSave,
    CheckpointRestore,
    Evaluation,
    Stall,
    Downtime,
    Redone,
    /// Regular pauses that nothing names, and the time after the last step.
    Other,
}

/// Empty where the run's progress has no times.
#[derive(Debug, Clone, Default)]
pub struct Ledger {
    /// In order, each beginning where the one before ends.
    pub stretches: Vec<Stretch>,
    pub(super) standstill: Option<Standstill>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stretch {
    pub start: f64,
    pub end: f64,
    /// Counted from 0.
    pub attempt: u32,
    pub first_step: i64,
    pub last_step: i64,
    /// How far the run went, from one report of progress to the next. It is 0 before an attempt's first and after the
    /// run's last.
    pub steps: f64,
    /// Whether a later attempt went over its steps again.
    pub is_redone: bool,
    uses: [f64; TimeUse::ALL.len()],
}

impl TimeUse {
    pub const ALL: [Self; 10] = [
        Self::Productive,
        Self::Startup,
        Self::DataLoading,
        Self::CheckpointSave,
        Self::CheckpointRestore,
        Self::Evaluation,
        Self::Stall,
        Self::Downtime,
        Self::Redone,
        Self::Other,
    ];
}

impl From<Aside> for TimeUse {
    fn from(aside: Aside) -> Self {
        match aside {
            Aside::DataLoading => Self::DataLoading,
            Aside::CheckpointSave => Self::CheckpointSave,
            Aside::CheckpointRestore => Self::CheckpointRestore,
            Aside::Evaluation => Self::Evaluation,
        }
    }
}

impl Stretch {
    fn new(start: f64, from: Option<Tick>, to: Tick) -> Self {
        let from = from.filter(|from| from.attempt == to.attempt).map_or(to.step, |from| from.step);
        let mut uses = [0.0; TimeUse::ALL.len()];
        uses[TimeUse::Productive as usize] = to.time - start;
        let (first_step, steps) = (from.saturating_add(1).min(to.step), to.step as f64 - from as f64);
        Self { start, end: to.time, attempt: to.attempt, first_step, last_step: to.step, steps, is_redone: false, uses }
    }

    pub fn seconds(&self) -> f64 {
        self.end - self.start
    }

    pub fn spent(&self, on: TimeUse) -> f64 {
        self.uses[on as usize]
    }

    /// Takes as much of this time as there is out of the productive time. So the uses always add up to the whole.
    fn reassign(&mut self, seconds: f64, to: TimeUse) {
        let seconds = seconds.min(self.spent(TimeUse::Productive)).max(0.0);
        self.uses[TimeUse::Productive as usize] -= seconds;
        self.uses[to as usize] += seconds;
    }
}

impl Ledger {
    pub(crate) fn of(run: &Run) -> Result<Self> {
        let ticks = ticks::ticks(run)?;
        let (Some(&first), Some(&last)) = (ticks.first(), ticks.last()) else { return Ok(Self::default()) };
        let held = asides::held(run)?;
        let (began, reports) = (beginning(run, first, &held)?, run.reports_after(last.time)?);
        let laps = ticks.windows(2).map(|pair| Stretch::new(pair[0].time, Some(pair[0]), pair[1]));
        let after = Stretch::new(last.time, None, Tick { time: reports.last, ..last });
        let stretches = [Stretch::new(began, None, first)].into_iter().chain(laps).chain([after]).collect();

        let mut ledger = Self { stretches, standstill: None };
        held.iter().for_each(|held| ledger.hold(held));
        let mut laps: Vec<_> = ledger.stretches.iter_mut().filter(|stretch| stretch.steps > 0.0).collect();
        pauses::account(&mut laps, &asides::evaluation_times(run)?);
        ledger.account_for_openings(run)?;
        ledger.account_for_redoing(run)?;
        ledger.standstill = run.standstill_after(&ledger, &reports)?;
        let stall = ledger.standstill.filter(Standstill::is_stall);
        if let Some(after) = ledger.stretches.last_mut() {
            after.reassign(stall.map_or(0.0, |stall| stall.until - stall.since), TimeUse::Stall);
            after.reassign(f64::INFINITY, TimeUse::Other);
        }
        Ok(ledger)
    }

    /// The stretches between two reports of one attempt's progress.
    pub fn laps(&self) -> impl DoubleEndedIterator<Item = &Stretch> {
        self.stretches.iter().filter(|stretch| stretch.steps > 0.0)
    }

    fn hold(&mut self, held: &Held) {
        let first = self.stretches.partition_point(|stretch| stretch.end <= held.start);
        for stretch in self.stretches[first..].iter_mut().take_while(|stretch| stretch.start < held.end) {
            stretch.reassign(held.end.min(stretch.end) - held.start.max(stretch.start), held.by.into());
        }
    }

    /// Before an attempt's first report lie the old processes' last signs of life, downtime, start-up and one lap.
    fn account_for_openings(&mut self, run: &Run) -> Result<()> {
        let usual_lap = upper_median(self.laps().map(|lap| lap.spent(TimeUse::Productive)));
        let attempts = run.progress()?.attempts.clone();
        let openings = self.stretches.len() - 1;
        for opening in self.stretches[..openings].iter_mut().filter(|stretch| stretch.steps == 0.0) {
            let spare = |opening: &Stretch| usual_lap.map_or(0.0, |lap| opening.spent(TimeUse::Productive) - lap);
            if opening.attempt > 0 {
                let declared = attempts.list().get(opening.attempt as usize).and_then(|attempt| attempt.started);
                let (died, born) = changeover(run, opening, declared.map(|time| time.seconds()));
                if died - opening.start >= usual_lap.map_or(f64::INFINITY, |lap| 3.0 * lap).max(LEAST_STALL_SECONDS) {
                    opening.reassign((died - opening.start).min(spare(opening)), TimeUse::Stall);
                }
                let starting = (opening.end - born - opening.spent(TimeUse::CheckpointRestore)).max(0.0);
                let startup = (starting - usual_lap.unwrap_or_default()).max(0.0);
                opening.reassign(spare(opening) - startup, TimeUse::Downtime);
            }
            opening.reassign(spare(opening), TimeUse::Startup);
        }
        Ok(())
    }

    fn account_for_redoing(&mut self, run: &Run) -> Result<()> {
        let (attempts, logged) = (run.progress()?.attempts.clone(), run.logged_steps()?);
        for own in self.stretches.chunk_by_mut(|a, b| a.attempt == b.attempt) {
            let Some(from) = attempts.replaced_from(own[0].attempt as usize) else { continue };
            let from = logged.first_covered_by(from.0);
            for stretch in own.iter_mut().filter(|stretch| stretch.last_step >= from) {
                let share = ((stretch.last_step as f64 - from as f64 + 1.0) / stretch.steps).min(1.0);
                stretch.reassign(share * stretch.spent(TimeUse::Productive), TimeUse::Redone);
                stretch.is_redone = true;
            }
        }
        Ok(())
    }
}

/// A row is written when its step ends, so a run began before its first row by as long as that step took.
fn beginning(run: &Run, first: Tick, held: &[Held]) -> Result<f64> {
    let started = run.reported_extent()?.map_or(first.time, |(started, _)| started);
    let timeline = run.timeline()?;
    let first_row = timeline.rows.first().filter(|row| row.attempt == 0 && row.step.0 <= first.step);
    let first_step = first_row.map_or(0.0, |row| row.split.seconds);
    let declared = run.progress()?.attempts.list().first().and_then(|attempt| attempt.started);
    let starts = held.iter().map(|held| held.start).chain(declared.map(|time| time.seconds()));
    // Stored extents are rounded to milliseconds.
    let started = if first.time - started < 2e-3 { first.time } else { started };
    Ok(starts.fold(started.min(first.time - first_step), f64::min))
}

/// When the processes before an opening last reported, and when those after it first did, as far as that is known.
fn changeover(run: &Run, opening: &Stretch, declared: Option<f64>) -> (f64, f64) {
    let is_within = |time: &f64| (opening.start..opening.end).contains(time);
    let vitals = run.inventory.metrics().filter(|metric| event::is_housekeeping(&metric.name));
    let starts = vitals.flat_map(|metric| &metric.series).map(|series| series.stats.extent.start.seconds());
    let extents = || run.inventory.series().map(|series| series.stats.extent);
    let old = extents().filter(|extent| extent.start.seconds() <= opening.start);
    let died = old.map(|extent| extent.end.seconds()).filter(is_within).fold(opening.start, f64::max);
    let born = starts.chain(declared).filter(|time| is_within(time) && *time > died).fold(opening.end, f64::min);
    (died, born)
}
