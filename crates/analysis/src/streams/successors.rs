//! Lets a process that follows another count on from where that one stopped.
//!
//! A count of training steps or of exports starts from nothing in a new process, wherever training resumes. Taking it
//! for the step would hide all that came before.

use std::collections::BTreeMap;

use loopscope_model::{Step, UnixNanos};

use super::clock::Clock;
use crate::track::{Stepping, Track, rank_of, upper_median};

/// A count that begins with this many times the most that any export has added was restored from a checkpoint.
const RESTORED_FACTOR: i64 = 3;

/// The processes of one rank that run side by side, after all those that had ended before they began.
struct Generation {
    offset: i64,
    reached: Step,
    ended: UnixNanos,
}

impl Generation {
    fn first(began: UnixNanos) -> Self {
        Self { offset: 0, reached: Step(0), ended: began }
    }

    /// Whether a process that began then is the first of a new generation.
    fn is_succeeded(&mut self, began: UnixNanos) -> bool {
        let is_later = began > self.ended;
        if is_later {
            self.offset = self.reached.0;
        }
        is_later
    }

    fn include(&mut self, time: UnixNanos, step: Step) {
        (self.ended, self.reached) = (self.ended.max(time), self.reached.max(step));
    }
}

pub(super) fn join_clocks<'a>(clocks: impl Iterator<Item = &'a mut Clock>) {
    let mut clocks: Vec<&mut Clock> = clocks.collect();
    clocks.sort_by_key(|clock| clock.began);
    let gains: Vec<i64> = clocks.iter().flat_map(|clock| gains(clock)).collect();
    let mut by_rank: BTreeMap<Option<String>, Generation> = BTreeMap::new();
    for clock in clocks {
        let rank = rank_of(&clock.labels).map(str::to_owned);
        let generation = by_rank.entry(rank).or_insert(Generation::first(clock.began));
        if generation.is_succeeded(clock.began) {
            clock.restarts.insert(0, (clock.began, Step(0)));
        }
        shift(clock, clock.began, generation.offset);
        take_restored_counts(clock, &gains);
        clock.ticks.last().into_iter().for_each(|&(time, step)| generation.include(time, step));
    }
}

/// What each export added to the one before it, within one process.
fn gains(clock: &Clock) -> impl Iterator<Item = i64> {
    let is_unbroken = |pair: &&[(UnixNanos, Step)]| {
        !clock.restarts.iter().any(|&(restart, _)| pair[0].0 < restart && restart <= pair[1].0)
    };
    let gains = clock.ticks.windows(2).filter(is_unbroken).map(|pair| pair[1].1.0.saturating_sub(pair[0].1.0));
    gains.filter(|&gain| gain > 0)
}

/// A process that restores its count says the true step, so it does not count on, and it may go back.
fn take_restored_counts(clock: &mut Clock, gains: &[i64]) {
    let Some((&most, usual)) = gains.iter().max().zip(upper_median(gains.iter().copied())) else { return };
    for index in 0..clock.restarts.len() {
        let (time, reached) = clock.restarts[index];
        let Some(&(_, first)) = clock.ticks.iter().find(|&&(tick, _)| tick >= time) else { continue };
        let count = first.0.saturating_sub(reached.0);
        if count > most.saturating_mul(RESTORED_FACTOR) {
            shift(clock, time, reached.0.saturating_neg());
            clock.restarts[index].1 = Step(count - usual);
        }
    }
}

fn shift(clock: &mut Clock, from: UnixNanos, steps: i64) {
    let later = clock.ticks.iter_mut().chain(&mut clock.restarts).filter(|(time, _)| *time >= from);
    let initial = (from <= clock.began).then_some(&mut clock.initial);
    later.map(|(_, step)| step).chain(initial).for_each(|step| step.0 = step.0.saturating_add(steps));
}

/// The same for the tracks of one metric whose step is the number of the export.
pub(crate) fn join_exports(tracks: &mut [Track]) {
    let mut counted: Vec<&mut Track> =
        tracks.iter_mut().filter(|track| track.stepping == Stepping::Exports && !track.points.is_empty()).collect();
    counted.sort_by_key(|track| track.points[0].known_time());
    let mut by_rank: BTreeMap<Option<String>, Generation> = BTreeMap::new();
    let mut offsets: BTreeMap<String, i64> = BTreeMap::new();
    for track in counted {
        let began = track.points[0].known_time();
        let generation = by_rank.entry(track.rank().map(str::to_owned)).or_insert(Generation::first(began));
        let offset = *offsets.entry(track.writer().to_owned()).or_insert_with(|| {
            generation.is_succeeded(began);
            generation.offset
        });
        for point in &mut track.points {
            point.step.0 += offset;
            generation.include(point.known_time(), Step(point.step.0 + 1));
        }
    }
}
