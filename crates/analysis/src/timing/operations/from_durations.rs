//! Operations from the durations that each rank reports, in step rows, histograms or Prometheus samples.

use std::collections::BTreeMap;

use loopscope_conventions::activity::{Aside, Exchange};
use loopscope_conventions::{attribute, rl};
use loopscope_model::{UnixNanos, label};

use super::{Operation, OperationKind, Operations, Round, Worker};
use crate::measured::{Measured, Placed};
use crate::track::upper_median;
use crate::{Result, Run};

/// What the ranks reported of one iteration, or during one export interval.
#[derive(Default)]
struct Reports {
    step: i64,
    time: Option<UnixNanos>,
    iterations: f64,
    /// Seconds and observations, by worker and kind.
    amounts: BTreeMap<(usize, usize), (f64, f64)>,
}

pub(super) fn operations(run: &Run) -> Result<Operations> {
    let timers = timers(run)?;
    let tracks: Vec<Vec<Placed<'_>>> = timers.iter().map(|(_, measured)| measured.placed(None)).collect();
    let interval = export_interval(&tracks);
    let mut operations = Operations { is_laid_out: true, ..Operations::default() };
    let mut workers: BTreeMap<&str, usize> = BTreeMap::new();
    let mut rounds: BTreeMap<i64, Reports> = BTreeMap::new();
    for (kind, ((name, _), tracks)) in timers.iter().zip(&tracks).enumerate() {
        let phase = Some(*name).filter(|&name| name != OperationKind::WHOLE_ITERATION);
        operations.kinds.push(OperationKind::new(name, phase));
        for placed in tracks {
            let Some(rank) = placed.track.rank() else { continue };
            let worker = *workers.entry(rank).or_insert_with(|| {
                let of = |key| placed.track.labels.get(&label::from_attribute(key)).map(str::to_owned);
                let (stage, replica) = (of(attribute::STAGE), of(attribute::REPLICA));
                operations.workers.push(Worker { rank: Some(rank.to_owned()), stage, replica });
                operations.workers.len() - 1
            });
            for index in placed.surviving().filter(|&index| (0.0..f64::INFINITY).contains(&placed.total(index))) {
                let point = &placed.track.points[index];
                // Ranks export at moments of their own, so their exports are matched by the clock.
                let key = interval.map_or(point.step.0, |interval| point.known_time().0.div_euclid(interval));
                let reports = rounds.entry(key).or_default();
                let count = placed.track.count(index);
                (reports.step, reports.time) = (reports.step.max(point.step.0), reports.time.max(point.time));
                let iterations = if placed.track.is_windowed() { count } else { placed.track.iterations(index) };
                reports.iterations = reports.iterations.max(iterations);
                let (seconds, observations) = reports.amounts.entry((worker, kind)).or_default();
                (*seconds, *observations) = (*seconds + placed.total(index) / 1e3, *observations + count);
            }
        }
    }
    operations.rounds = rounds.into_values().map(|reports| reports.into_round(interval.is_some())).collect();
    Ok(operations)
}

/// The phases that ranks time, with those last in which they may wait for each other; or else their whole iterations.
fn timers(run: &Run) -> Result<Vec<(&str, Measured)>> {
    if !run.inventory.series().any(|series| crate::track::rank_of(&series.labels).is_some()) {
        return Ok(Vec::new());
    }
    let mut phases = run.inventory.timed_phases();
    phases.sort_by_key(|&phase| {
        (Aside::of_name(phase) != Some(Aside::DataLoading), Exchange::of_name(phase).is_some(), phase == "train")
    });
    let has_ranks = |measured: &Measured| measured.placed(None).iter().any(|placed| placed.track.rank().is_some());
    let mut timers = Vec::new();
    for phase in phases {
        timers.extend(run.sent(&format!("rl.{phase}.duration"))?.filter(has_ranks).map(|sent| (phase, sent)));
    }
    if timers.is_empty() {
        timers.extend(run.sent(rl::LOOP_DURATION)?.map(|sent| (OperationKind::WHOLE_ITERATION, sent)));
    }
    Ok(timers)
}

/// In nanoseconds, where any of the durations come without steps of their own.
fn export_interval(tracks: &[Vec<Placed<'_>>]) -> Option<i64> {
    let windowed = tracks.iter().flatten().filter(|placed| placed.track.is_windowed());
    let pairs = windowed.flat_map(|placed| placed.track.points.windows(2));
    upper_median(pairs.map(|pair| pair[1].known_time().0.saturating_sub(pair[0].known_time().0)).filter(|&gap| gap > 0))
}

impl Reports {
    fn into_round(self, are_means: bool) -> Round {
        let mut operations: Vec<Operation> = Vec::new();
        for ((worker, kind), (seconds, observations)) in self.amounts {
            let start = operations.last().filter(|last| last.worker == worker).map_or(0.0, |last| last.end);
            let end = start + if are_means { seconds / observations } else { seconds };
            operations.push(Operation { worker, kind, start, end });
        }
        let seconds = operations.iter().map(|operation| operation.end).fold(0.0, f64::max);
        let start = self.time.map_or(0.0, |time| time.seconds() - seconds);
        for operation in &mut operations {
            (operation.start, operation.end) = (operation.start + start, operation.end + start);
        }
        let (step, iterations, is_dated) = (self.step, self.iterations, self.time.is_some());
        Round { step, iterations, start, end: start + seconds, is_dated, operations, rollouts: Vec::new() }
    }
}
