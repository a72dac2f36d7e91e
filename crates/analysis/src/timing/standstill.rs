//! The time since a run's last progress, and how long this run may take without being stalled.

use loopscope_conventions::activity::Aside;

use super::ledger::{LEAST_STALL_SECONDS, UNKNOWN_PAUSE_SECONDS};
use super::reports::Reports;
use super::{Ledger, Stretch, TimeUse};
use crate::track::upper_median;
use crate::views::{OpenPhase, RunState};
use crate::{Result, Run};

const RECENT_LAPS: usize = 50;
/// What was usual before may take this much longer now.
const MARGIN: f64 = 1.5;
/// Reports come at intervals, so the one that shows a stall may fall a little short of the limit.
const REPORT_SLACK: f64 = 0.9;
/// Until a run has shown its pace.
const START_UP_SECONDS: f64 = 1800.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Standstill {
    /// The last progress, or the start of the open phase if it made none.
    pub since: f64,
    pub last_step: Option<i64>,
    /// The run's last sign of life.
    pub until: f64,
    /// The usual time between two reports of progress.
    pub usual_seconds: Option<f64>,
    pub limit_seconds: f64,
}

impl Standstill {
    /// Only a run that goes on reporting can be seen to stall.
    pub fn is_stall(&self) -> bool {
        self.until >= self.stall_from()
    }

    /// A report from this time on shows a stall, unless the run has moved on.
    pub fn stall_from(&self) -> f64 {
        self.since + REPORT_SLACK * self.limit_seconds
    }
}

impl Run {
    /// None where the run finished, or nothing tells its progress.
    pub fn standstill(&self) -> Result<Option<Standstill>> {
        let ledger = self.ledger()?;
        if ledger.stretches.is_empty() { self.standstill_at_start() } else { Ok(ledger.standstill) }
    }

    pub(super) fn standstill_after(&self, ledger: &Ledger, reports: &Reports) -> Result<Option<Standstill>> {
        let Some(after) = ledger.stretches.last() else { return Ok(None) };
        if self.declared_end(&*self.progress()?)? == Some(RunState::Finished) {
            return Ok(None);
        }
        let until = reports.last_steady;
        let open: Vec<String> = self.phases_open_at(until)?.into_iter().map(|open| open.phase).collect();
        let usual_seconds = upper_median(ledger.laps().rev().take(RECENT_LAPS).map(working_seconds));
        let limit_seconds = limit_seconds(ledger, usual_seconds, &open);
        let since = reports.last_advance.max(self.last_later_span(after.start)?);
        Ok(Some(Standstill { since, last_step: Some(after.last_step), until, usual_seconds, limit_seconds }))
    }

    /// With no step yet, only a phase that stays open shows a hang.
    fn standstill_at_start(&self) -> Result<Option<Standstill>> {
        let progress = self.progress()?;
        if progress.last_step.is_some() || self.declared_end(&progress)? == Some(RunState::Finished) {
            return Ok(None);
        }
        let Some((_, until)) = self.reported_extent()? else { return Ok(None) };
        let standstill = |open: &OpenPhase| Standstill {
            since: open.since,
            last_step: None,
            until,
            usual_seconds: None,
            limit_seconds: START_UP_SECONDS,
        };
        Ok(self.phases_open_at(until)?.first().map(standstill))
    }

    /// The phases that end within the lap under way are no progress, but those of later laps are.
    fn last_later_span(&self, since: f64) -> Result<f64> {
        let operations = self.span_operations()?;
        let later = || operations.rounds.iter().filter(|round| round.end > since).map(|round| round.end);
        Ok(if later().count() > 2 { later().fold(since, f64::max) } else { since })
    }
}

fn working_seconds(lap: &Stretch) -> f64 {
    [TimeUse::Productive, TimeUse::Redone, TimeUse::DataLoading].into_iter().map(|on| lap.spent(on)).sum()
}

/// Three steps, two exports or a minute, and on top of that the longest checkpoint, evaluation or habitual pause.
fn limit_seconds(ledger: &Ledger, usual: Option<f64>, open: &[String]) -> f64 {
    let recent = || ledger.laps().rev().take(RECENT_LAPS);
    let Some(usual) = usual else { return (3.0 * ledger.stretches[0].seconds()).max(START_UP_SECONDS) };
    let step = upper_median(recent().map(|lap| working_seconds(lap) / lap.steps)).unwrap_or(usual);
    let slowest = recent().map(working_seconds).fold(0.0, f64::max);
    let limit = (3.0 * step).max(2.0 * usual).max(LEAST_STALL_SECONDS);

    let is_aside = |phase: &String| Aside::of_name(phase).filter(|&aside| aside != Aside::DataLoading);
    let longest = |on: TimeUse| ledger.laps().map(|lap| lap.spent(on)).fold(0.0, f64::max);
    let allowed = |aside: Aside| match open.iter().any(|phase| is_aside(phase) == Some(aside)) {
        true if longest(aside.into()) == 0.0 => UNKNOWN_PAUSE_SECONDS,
        // Where heartbeats show that the run is at work, a timed aside cannot be what holds it up.
        false if open.iter().any(|phase| ["sample", "reward", "train", "sync"].contains(&phase.as_str())) => 0.0,
        _ => longest(aside.into()),
    };
    let pauses = allowed(Aside::CheckpointSave) + allowed(Aside::Evaluation) + longest(TimeUse::Other);
    limit.max(MARGIN * (slowest + pauses))
}
