//! Gives a step to values that were sent without one.
//!
//! The step is the latest iteration that the same resource had reported by then, or else its total of
//! `rl.train.steps`. After an SDK overflows, the iteration goes on from the overflow point's count.

use std::collections::{BTreeMap, BTreeSet};

use loopscope_conventions::rl::{self, Kind};
use loopscope_model::{Labels, Step, UnixNanos, label};

use super::{Stream, by_export, known_start, successors, weight};
use crate::inventory::is_overflow;
use crate::track::{Stepping, Track, point_at, rank_of, upper_median, writer_of};

/// Some SDKs read the time anew for each instrument of one export.
pub(crate) const SAME_EXPORT_NANOS: i64 = 5_000_000;

/// A clock for each resource that has one.
#[derive(Default)]
pub(crate) struct Clocks(BTreeMap<String, Clock>);

pub(super) struct Clock {
    pub stepping: Stepping,
    pub labels: Labels,
    pub began: UnixNanos,
    /// The step until the first tick.
    pub initial: Step,
    /// The step at each export.
    pub ticks: Vec<(UnixNanos, Step)>,
    /// When a process began counting training steps from nothing again, and the step reached before.
    pub restarts: Vec<(UnixNanos, Step)>,
    /// How many iterations each export folded into the overflow point.
    overflowed: BTreeMap<UnixNanos, f64>,
}

impl Clocks {
    pub fn new(streams: &[Stream]) -> Self {
        let mut by_writer: BTreeMap<&str, Vec<&Stream>> = BTreeMap::new();
        for stream in streams {
            by_writer.entry(writer_of(&stream.labels)).or_default().push(stream);
        }
        let clock = |streams: &[&Stream]| Clock::of_iterations(streams).or_else(|| Clock::of_train_steps(streams));
        let clocks = by_writer.into_iter().filter_map(|(writer, streams)| Some((writer.to_owned(), clock(&streams)?)));
        let mut clocks = Self(clocks.collect());
        successors::join_clocks(clocks.0.values_mut().filter(|clock| clock.stepping == Stepping::TrainSteps));
        clocks
    }

    pub(super) fn of(&self, series: &Labels) -> Option<&Clock> {
        self.0.get(writer_of(series))
    }

    pub fn count_iterations(&self) -> bool {
        self.0.values().any(|clock| clock.stepping == Stepping::Iterations)
    }

    /// The highest step of the latest export.
    pub fn latest_step(&self) -> Option<Step> {
        self.0.values().filter_map(|clock| clock.ticks.last()).max().map(|&(_, step)| step)
    }

    /// Each resource's count of training steps as a run's progress, and its restarts as declared resumptions.
    pub fn as_progress(&self) -> (Vec<Track>, Vec<Track>) {
        let track = |clock: &Clock, ticks: &[(UnixNanos, Step)]| {
            let mut track = Track::new(clock.labels.clone(), Kind::Gauge, Stepping::TrainSteps);
            track.began = Some(clock.began);
            track.points = ticks.iter().map(|&(time, step)| point_at(step, time, step.0 as f64)).collect();
            track.points.dedup_by_key(|point| point.step);
            track
        };
        let both = |clock: &Clock| {
            let next = |&(time, reached): &(UnixNanos, Step)| (time, Step(reached.0.saturating_add(1)));
            (track(clock, &clock.ticks), track(clock, &clock.restarts.iter().map(next).collect::<Vec<_>>()))
        };
        self.0.values().filter(|clock| clock.stepping == Stepping::TrainSteps).map(both).unzip()
    }
}

impl Clock {
    pub fn step_at(&self, time: UnixNanos) -> Step {
        let (before, after) = self.ticks.split_at(self.ticks.partition_point(|&(tick, _)| tick <= time));
        let distance = |&&(tick, _): &&(UnixNanos, Step)| tick.0.abs_diff(time.0);
        let next = after.first().filter(|next| distance(next) <= SAME_EXPORT_NANOS.unsigned_abs());
        let nearest = match (before.last(), next) {
            (Some(last), Some(next)) => Some(std::cmp::min_by_key(last, next, distance)),
            (last, next) => last.or(next),
        };
        nearest.map_or(self.initial, |&(_, step)| step)
    }

    pub fn iterations_folded_at(&self, export: UnixNanos) -> Option<f64> {
        let near = |nanos: i64| UnixNanos(export.0.saturating_add(nanos));
        let mut same_export = self.overflowed.range(near(-SAME_EXPORT_NANOS)..=near(SAME_EXPORT_NANOS));
        same_export.next().map(|(_, &iterations)| iterations).filter(|&iterations| iterations > 0.0)
    }

    fn of_iterations(streams: &[&Stream]) -> Option<Self> {
        let iterated: Vec<&Stream> =
            streams.iter().copied().filter(|stream| iterations(stream).next().is_some()).collect();
        let lead = *iterated.iter().min_by_key(|stream| {
            (!follows(stream, rl::LOOP_DURATION), !follows(stream, rl::TRAIN_STEPS), stream.kind == Kind::Gauge)
        })?;
        let is_lead = |stream: &&Stream| stream.labels.name() == lead.labels.name();

        // The newest iteration of each export: that of the leading instrument, and that of the others.
        let mut newest: BTreeMap<UnixNanos, [Option<Step>; 2]> = BTreeMap::new();
        for stream in &iterated {
            for time in stream.export_times() {
                newest.entry(time).or_default();
            }
            for (time, step) in iterations(stream) {
                let newest = &mut newest.entry(time).or_default()[usize::from(!is_lead(stream))];
                *newest = Some(step).max(*newest);
            }
        }
        let processes = lead.iteration_tracks();
        let fresh_starts: BTreeSet<_> = processes.iter().filter_map(|track| track.points.first()?.time).collect();
        let leads: Vec<&Stream> = iterated.iter().copied().filter(is_lead).collect();
        let overflowed = streams.iter().copied().filter(is_lead).find(|stream| is_overflow(&stream.labels));
        let (overflowed, stride) = overflowed.map(|overflowed| folded(&leads, overflowed)).unwrap_or_default();
        for time in overflowed.keys() {
            newest.entry(*time).or_default();
        }

        let first = iterated.iter().flat_map(|stream| iterations(stream)).min()?.1;
        let initial = if first.0 > 0 { Step(first.0 - 1) } else { first };
        let (mut reported, mut beyond, mut others) = (initial, 0.0, initial);
        let tick = |(time, [of_lead, of_others]): (UnixNanos, [Option<Step>; 2])| {
            match of_lead {
                // An instrument that has overflowed names a new iteration only once it has begun afresh.
                Some(step) if fresh_starts.contains(&time) || (beyond > 0.0 && step > reported) => {
                    (reported, beyond, others) = (step, 0.0, step);
                }
                step => reported = step.map_or(reported, |step| step.max(reported)),
            }
            others = of_others.map_or(others, |step| step.max(others));
            beyond += overflowed.get(&time).map_or(0.0, |iterations| iterations * stride as f64);
            (time, others.max(Step(reported.0.saturating_add(beyond.round() as i64))))
        };
        let ticks: Vec<_> = newest.into_iter().map(tick).collect();
        let began = lead.began().or(ticks.first().map(|&(time, _)| time))?;
        Some(Self {
            stepping: Stepping::Iterations,
            labels: lead.labels.clone(),
            began,
            initial,
            ticks,
            restarts: Vec::new(),
            overflowed,
        })
    }

    fn of_train_steps(streams: &[&Stream]) -> Option<Self> {
        let counters: Vec<&Stream> =
            streams.iter().copied().filter(|stream| follows(stream, rl::TRAIN_STEPS)).collect();
        let lead = *counters.first()?;
        // Ranks take the same steps together, so one of them tells the total.
        let mut added: BTreeMap<UnixNanos, f64> = BTreeMap::new();
        for stream in counters.iter().filter(|stream| rank_of(&stream.labels) == rank_of(&lead.labels)) {
            let mut level = 0.0;
            for reading in by_export::readings(stream) {
                let value = weight(&reading.value);
                let before = if stream.kind == Kind::Gauge { std::mem::replace(&mut level, value) } else { 0.0 };
                *added.entry(reading.time).or_default() += if value.is_finite() { value - before } else { 0.0 };
            }
        }
        let mut total = 0.0;
        let tick = |(time, added): (UnixNanos, f64)| {
            total += added;
            (time, Step(total.round() as i64))
        };
        let ticks: Vec<_> = added.into_iter().map(tick).collect();
        let began = lead.began().or(ticks.first().map(|&(time, _)| time))?;
        let labels = lead.labels.without(label::ATTRIBUTES);
        let mut clock = Self {
            stepping: Stepping::TrainSteps,
            labels,
            began,
            initial: Step(0),
            ticks,
            restarts: Vec::new(),
            overflowed: BTreeMap::new(),
        };
        clock.restarts = resets(lead).map(|(last, fresh)| (fresh, clock.step_at(last))).collect();
        Some(clock)
    }
}

fn follows(stream: &Stream, convention: &str) -> bool {
    let name = stream.labels.get(label::ORIGINAL_NAME).unwrap_or(stream.labels.name());
    rl::recognize(name).is_some_and(|(known, _)| known.name == convention)
}

/// Each iteration, with an export that brought news of it.
fn iterations(stream: &Stream) -> impl Iterator<Item = (UnixNanos, Step)> {
    stream.valued().filter_map(|point| Some((point.time, point.share.iteration?)))
}

/// How many iterations each export's overflow point adds, going by what one weighed before; and their stride.
fn folded(iterated: &[&Stream], overflowed: &Stream) -> (BTreeMap<UnixNanos, f64>, i64) {
    let mut weights: BTreeMap<Step, f64> = BTreeMap::new();
    for process in iterated.iter().filter_map(|stream| super::by_iteration::processes(stream).pop()) {
        for (step, reading) in process.iterations {
            *weights.entry(step).or_default() += weight(&reading.value);
        }
    }
    let stride =
        upper_median(weights.keys().zip(weights.keys().skip(1)).map(|(a, b)| b.0.saturating_sub(a.0))).unwrap_or(1);
    let mean_weight = weights.values().sum::<f64>() / weights.len() as f64;
    if overflowed.kind == Kind::Gauge || !mean_weight.is_normal() {
        return (BTreeMap::new(), stride);
    }
    let readings = by_export::readings(overflowed).into_iter();
    (readings.map(|reading| (reading.time, weight(&reading.value) / mean_weight)).collect(), stride)
}

/// Where a cumulative counter began again: the last export before, and the earliest known time after.
fn resets(stream: &Stream) -> impl Iterator<Item = (UnixNanos, UnixNanos)> {
    let plain =
        || stream.valued().filter(|point| point.share.is_empty() && stream.kind == Kind::Counter && !stream.is_delta);
    plain().zip(plain().skip(1)).filter_map(|(last, next)| {
        let fresh_start = known_start(next).filter(|&start| start > last.time);
        let has_fallen = weight(&next.value) < weight(&last.value);
        (has_fallen || fresh_start.is_some()).then(|| (last.time, fresh_start.unwrap_or(next.time)))
    })
}
