//! Finds the laps that took far longer than their neighbours for no timed reason, and says what held each up.
//!
//! A pause is start-up if it comes in an attempt's first laps, and an evaluation if one logged its results then. One
//! that comes regularly, or often, is the run's habit. What is left, if it is long enough, is a stall.

use super::{Stretch, TimeUse};
use crate::track::upper_median;

/// The laps on either side that say what is usual at that point of the run.
const NEIGHBOURS: usize = 15;
/// Compiling and filling caches may slow this many laps of an attempt.
const WARM_UP_LAPS: usize = 2;
/// A stall lasts this many usual laps,
const STALL_LAPS: f64 = 3.0;
/// and this many seconds,
pub(crate) const LEAST_STALL_SECONDS: f64 = 60.0;
/// and lies this many deviations of the run's own noise out.
const STALL_DEVIATIONS: f64 = 5.0;
/// Pauses within this factor of each other may have one cause.
const SIMILAR_FACTOR: f64 = 2.5;
/// A first checkpoint that nothing timed is known only by its round step, and may take this long.
pub(crate) const UNKNOWN_PAUSE_SECONDS: f64 = 600.0;

#[derive(Debug, Clone, Copy)]
struct Pause {
    /// Its place among the laps.
    lap: usize,
    seconds: f64,
    is_long: bool,
}

/// Moves the time of each pause from productive work to its cause. `laps` are in order.
pub(super) fn account(laps: &mut [&mut Stretch], evaluations: &[f64]) {
    let paces: Vec<f64> = laps.iter().map(|lap| lap.spent(TimeUse::Productive) / lap.steps).collect();
    let evaluated = evaluated(laps, evaluations);
    let mut pauses = pauses(laps, &paces, &evaluated);
    let usual_evaluation = upper_median(pauses.iter().filter(|pause| evaluated[pause.lap]).map(|pause| pause.seconds));
    pauses.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    for pause in &pauses {
        let lap = &laps[pause.lap];
        let is_warming_up = pause.lap < WARM_UP_LAPS || laps[pause.lap - WARM_UP_LAPS].attempt != lap.attempt;
        let is_evaluation = usual_evaluation.is_some_and(|usual| pause.seconds <= 2.0 * SIMILAR_FACTOR * usual);
        let cause = match () {
            () if evaluated[pause.lap] && is_evaluation => TimeUse::Evaluation,
            () if is_warming_up => TimeUse::Startup,
            () if pause.is_long && !is_habit(pause, &pauses, laps) => TimeUse::Stall,
            () if pause.is_long || is_regular(&similar(pause, &pauses), laps) => TimeUse::Other,
            () => continue,
        };
        laps[pause.lap].reassign(pause.seconds, cause);
    }
}

/// Whether an untimed evaluation logged its results in each lap. If most laps have some, they explain nothing.
fn evaluated(laps: &[&mut Stretch], times: &[f64]) -> Vec<bool> {
    let has_result = |lap: &&mut Stretch| {
        let next = times.get(times.partition_point(|&time| time <= lap.start));
        next.is_some_and(|&time| time <= lap.end) && lap.spent(TimeUse::Evaluation) == 0.0
    };
    let evaluated: Vec<bool> = laps.iter().map(has_result).collect();
    if 2 * evaluated.iter().filter(|&&is| is).count() > laps.len() { vec![false; laps.len()] } else { evaluated }
}

fn pauses(laps: &[&mut Stretch], paces: &[f64], evaluated: &[bool]) -> Vec<Pause> {
    let changes = paces.windows(2).map(|pair| (pair[1] / pair[0]).ln().abs());
    // The median change between neighbours is 0.95 deviations of normal noise.
    let noise = upper_median(changes.filter(|change| change.is_finite())).unwrap_or_default() / 0.95;
    let pause = |lap: usize| {
        let (before, after) = (lap.saturating_sub(NEIGHBOURS)..lap, lap + 1..laps.len().min(lap + 1 + NEIGHBOURS));
        // The slower side counts, so that the first laps of a lasting slowdown are no pause.
        let usual = |of: &dyn Fn(usize) -> f64| {
            [before.clone(), after.clone()].into_iter().filter_map(|side| upper_median(side.map(of))).reduce(f64::max)
        };
        let spent = laps[lap].spent(TimeUse::Productive);
        let expected = usual(&|other| paces[other])? * laps[lap].steps;
        let deviations = (spent / expected).ln() / noise.max(1e-3);
        let stands_out = deviations >= STALL_DEVIATIONS && spent >= 1.5 * expected;
        if !(stands_out || (evaluated[lap] && deviations >= 2.0)) {
            return None;
        }
        let usual_lap = usual(&|other| laps[other].spent(TimeUse::Productive))?.max(expected);
        let is_long = stands_out && spent >= STALL_LAPS * usual_lap && spent - expected >= LEAST_STALL_SECONDS;
        Some(Pause { lap, seconds: spent - expected, is_long })
    };
    let is_slower_than_a_neighbour = |&lap: &usize| {
        let near = &paces[lap.saturating_sub(2)..paces.len().min(lap + 3)];
        near.iter().any(|&other| paces[lap] > 1.1 * other)
    };
    (0..laps.len()).filter(is_slower_than_a_neighbour).filter_map(pause).collect()
}

/// The laps of the pauses of about the same length, in order. `pauses` are sorted by length.
fn similar(pause: &Pause, pauses: &[Pause]) -> Vec<usize> {
    /// More than this many say no more.
    const ENOUGH: usize = 4096;
    let first = pauses.partition_point(|other| other.seconds < pause.seconds / SIMILAR_FACTOR);
    let alike = pauses[first..].iter().take_while(|other| other.seconds <= pause.seconds * SIMILAR_FACTOR);
    let mut laps: Vec<usize> = alike.take(ENOUGH).map(|other| other.lap).collect();
    laps.sort_unstable();
    laps
}

fn is_habit(pause: &Pause, pauses: &[Pause], laps: &[&mut Stretch]) -> bool {
    let similar = similar(pause, pauses);
    let is_common = similar.len() >= (laps.len() / 50).clamp(8, 50);
    let lap = &laps[pause.lap];
    let is_round = |step: i64| step % 100 == 0 && (lap.steps as i64) < 100;
    let may_be_a_first_checkpoint = pause.seconds < UNKNOWN_PAUSE_SECONDS
        && (is_round(lap.first_step.saturating_sub(1)) || is_round(lap.last_step))
        && lap.last_step.saturating_mul(2) > laps[laps.len() - 1].last_step;
    is_common || may_be_a_first_checkpoint || is_regular(&similar, laps) || keeps_a_beat(lap, &similar, laps)
}

/// Whether three others come a whole number of periods before or after it, whatever odd slow laps lie between.
fn keeps_a_beat(own: &Stretch, similar: &[usize], laps: &[&mut Stretch]) -> bool {
    let offsets: Vec<f64> = similar.iter().map(|&lap| laps[lap].first_step as f64 - own.first_step as f64).collect();
    let beats = |period: f64| {
        let is_met = |beat: &&f64| offsets.iter().any(|offset| (offset - **beat * period).abs() < own.steps);
        [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0].iter().filter(is_met).count()
    };
    offsets.iter().any(|offset| offset.abs() > 4.0 * own.steps && beats(offset.abs()) >= 3)
}

/// Whether the laps come every so many steps, or every so many minutes.
fn is_regular(similar: &[usize], laps: &[&mut Stretch]) -> bool {
    let by_step = |lap: &Stretch| lap.first_step as f64;
    let by_time = |lap: &Stretch| lap.start;
    [by_step, by_time].into_iter().any(|position: fn(&Stretch) -> f64| {
        let lap = (position(laps[laps.len() - 1]) - position(laps[0])) / laps.len() as f64;
        // Two alone make a pattern only with the run's beginning, which lies a lap before its first report.
        let origin = (similar.len() == 2).then(|| position(laps[0]) - lap);
        let positions: Vec<f64> = origin.into_iter().chain(similar.iter().map(|&lap| position(laps[lap]))).collect();
        let gaps: Vec<f64> = positions.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let Some(period) = upper_median(gaps.iter().copied()).filter(|_| gaps.len() >= 2) else { return false };
        let slack = (0.03 * period).max(2.0 * lap);
        // Checkpoints and evaluations with periods of their own also make gaps of half the period, or of twice it.
        let factors: &[f64] = if similar.len() > 2 { &[0.5, 1.0, 2.0] } else { &[1.0] };
        let fits = |gap: &&f64| factors.iter().any(|factor| (**gap - factor * period).abs() <= slack);
        period > slack && 4 * gaps.iter().filter(fits).count() >= 3 * gaps.len()
    })
}
