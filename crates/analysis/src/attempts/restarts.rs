//! Finds where one lane's progress is taken up again at a step already passed.
//!
//! Going back is not enough. These go back too, and are no restart: a row that comes late, after which progress goes
//! on where it was; a second worker that logs under the same labels and lags; several values for one step.

use std::collections::BTreeSet;

use loopscope_model::Step;

use super::lane::{Tick, stride, strides};
use crate::track::upper_median;

/// How many ticks on either side show what is usual.
const NEIGHBOURS: usize = 32;
/// A gap this many times the usual one is an interruption.
const PAUSE_FACTOR: f64 = 5.0;

/// The index of the first tick of each attempt after the first.
pub(super) fn restarts(ticks: &[Tick]) -> Vec<usize> {
    let mut restarts: Vec<usize> = Vec::new();
    let mut highest: Option<Step> = None;
    let mut index = 0;
    while let Some(tick) = ticks.get(index) {
        let passed = &ticks[restarts.last().copied().unwrap_or(0)..index];
        let mut checked = 1;
        let begins = match highest {
            None => false,
            Some(_) if tick.is_declared => true,
            Some(highest) if tick.step > highest => false,
            Some(highest) if tick.step == highest => redoes_last_step(passed, &ticks[..index], tick),
            Some(highest) => {
                let redo = Redo::starting(&ticks[index..], highest);
                checked = redo.ticks.len();
                redo.takes_up(passed)
            }
        };
        if begins {
            restarts.push(index);
            (highest, checked) = (None, 1);
        }
        highest = highest.max((!tick.is_declared).then_some(tick.step));
        index += checked;
    }
    restarts
}

fn recent(passed: &[Tick]) -> &[Tick] {
    &passed[passed.len().saturating_sub(NEIGHBOURS)..]
}

fn is_interrupted(passed: &[Tick], next: &Tick) -> bool {
    let gap = |a: &Tick, b: &Tick| Some(b.time?.seconds_since(a.time?));
    let usual =
        upper_median(recent(passed).windows(2).filter_map(|pair| gap(&pair[0], &pair[1])).filter(|&gap| gap > 0.0));
    let pause = passed.last().and_then(|last| gap(last, next));
    next.is_writers_first || pause.zip(usual).is_some_and(|(pause, usual)| pause > PAUSE_FACTOR * usual)
}

/// `passed` is this attempt so far, and `history` the whole lane: in a crash loop an attempt may be a single tick.
fn redoes_last_step(passed: &[Tick], history: &[Tick], tick: &Tick) -> bool {
    let has_one_value_a_step = history.len() > 1 && recent(passed).is_sorted_by(|a, b| a.step < b.step);
    has_one_value_a_step && is_interrupted(history, tick)
}

/// A climb through steps that had been passed.
struct Redo<'a> {
    ticks: &'a [Tick],
    after: &'a [Tick],
    highest: Step,
}

impl<'a> Redo<'a> {
    fn starting(rest: &'a [Tick], highest: Step) -> Self {
        let climbs = |pair: &&[Tick]| (pair[0].step..=highest).contains(&pair[1].step) && !pair[1].is_declared;
        let (ticks, after) = rest.split_at(1 + rest.windows(2).take_while(climbs).count());
        Self { ticks, after, highest }
    }

    fn takes_up(&self, passed: &[Tick]) -> bool {
        let first = &self.ticks[0];
        if self.leaps_back(passed) {
            return false;
        }
        // Far enough back to hold the steps before the first one redone, however the workers interleave.
        let from = passed.iter().rposition(|tick| tick.step < first.step).unwrap_or(0).saturating_sub(NEIGHBOURS);
        let reach = (passed.len() - from).max(NEIGHBOURS);
        let near = &passed[from.saturating_sub(4 * reach)..];
        let is_interrupted = is_interrupted(passed, first);
        if !is_interrupted && self.is_another_worker(near) {
            return false;
        }
        let known: BTreeSet<Step> = near.iter().map(|tick| tick.step).filter(|&step| step >= first.step).collect();
        let repeats = self.ticks.iter().any(|tick| known.contains(&tick.step));
        // Steps that were never logged may only have come out of order, unless they came after a break.
        repeats || self.shifts_the_grid(passed) || (first.time.is_some() && is_interrupted && self.ticks.len() > 1)
    }

    /// Whether logging goes on at the same interval between the old steps: 200, 210, then 205, 215, 225.
    fn shifts_the_grid(&self, passed: &[Tick]) -> bool {
        let interval = stride(recent(passed));
        let is_regular = |ticks: &[Tick]| {
            ticks.len() > 2 && ticks.windows(2).all(|pair| pair[1].step.0.saturating_sub(pair[0].step.0) == interval)
        };
        let next: Vec<Tick> = self.ticks.iter().chain(self.after).take(3).copied().collect();
        let shift = self.highest.0.saturating_sub(self.ticks[0].step.0) % interval;
        shift != 0 && is_regular(&passed[passed.len().saturating_sub(3)..]) && is_regular(&next)
    }

    /// Whether progress goes on where it had been, without climbing there.
    fn leaps_back(&self, passed: &[Tick]) -> bool {
        let (Some(last), Some(next)) = (self.ticks.last(), self.after.first()) else { return false };
        if next.step <= self.highest || next.is_declared || (self.ticks[0].is_writers_first && !next.is_writers_first) {
            return false;
        }
        let after = &self.after[..self.after.len().min(NEIGHBOURS)];
        let is_steady = |ticks: &&[Tick]| ticks.is_sorted_by_key(|tick| tick.step);
        let around = [recent(passed), recent(self.ticks), after].into_iter().filter(is_steady);
        let longest = around.flat_map(strides).max().unwrap_or(1);
        next.step.0.saturating_sub(last.step.0) > longest.saturating_mul(3) / 2
    }

    /// Whether steps usually get more values than the first one redone has yet.
    fn is_another_worker(&self, near: &[Tick]) -> bool {
        let first = self.ticks[0].step;
        let count = |ticks: &[Tick], step: Step| ticks.iter().filter(|tick| tick.step == step).count();
        let usual = match near.iter().map(|tick| tick.step).filter(|&step| step < first).max() {
            Some(before) => count(near, before),
            None => self
                .after
                .first()
                .map_or(0, |next| count(&self.after[..self.after.len().min(4 * NEIGHBOURS)], next.step)),
        };
        usual > 1 && count(near, first) < usual
    }
}
