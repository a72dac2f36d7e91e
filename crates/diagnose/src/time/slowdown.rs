//! Steps take lastingly longer than they did.
//!
//! Recognised by a rise of a fifth or more in the time of a step, suddenly or as a climb, that the run's own noise does
//! not explain. The phase that grew most is the culprit. The run's own timers are asked first; the clock then shows
//! what lies between them.
//!
//! Fine: checkpoints and evaluations, which are taken out; single slow steps; a fast beginning before learning starts;
//! a batch size that is ramped up; a change in how often the run logs; episodes that grow where their length is the
//! reward.

use std::ops::Range;

use loopscope_analysis::timing::{Lap, Pace, Paces};
use loopscope_conventions::activity::Aside;

use super::period::{Period, is_material, phase_words};
use super::shifts::{Shift, shifts};
use super::signal::Signal;
use crate::{Finding, Kind, Severity, stats, words};

/// A phase is the culprit if it has this share of the rise.
const CULPRIT_SHARE: f64 = 0.5;
/// A workload is worth naming if it grew by this factor.
const GROWTH: f64 = 1.1;
/// Length explains a rise in time if it grew between these powers of it.
const IN_PROPORTION: Range<f64> = 0.4..3.0;
/// Below this power it explains too little to be named.
const IN_PART: f64 = 0.25;
/// An off-policy agent's steps take this many times as long, or more, once it begins to learn.
const LEARNING_RATIO: f64 = 5.0;
/// Time may outgrow length by this factor, and still be all its doing.
const IN_STEP: f64 = 1.2;
const OUTSIDE: &str = "other";

/// What may explain a longer step.
pub(super) struct Workload {
    pub length: Option<Signal>,
    pub reward: Option<Signal>,
    pub batch_size: Option<Signal>,
    /// The first step with a loss. Steps that only fill a replay buffer come before it.
    pub learning_from: Option<i64>,
}

struct Growth {
    name: String,
    before: f64,
    after: f64,
}

pub(super) fn detect(run: &str, paces: &Paces, workload: &Workload) -> Vec<Finding> {
    let timed = of_pace(run, &paces.timed, true, workload);
    if !timed.is_empty() || (!paces.timed.laps.is_empty() && !keeps_time(paces)) {
        return timed;
    }
    of_pace(run, &paces.clocked, false, workload)
}

/// Whether the clock and the timers tell of the same steps. They do not where iterations were sampled.
fn keeps_time(paces: &Paces) -> bool {
    let [timed, clocked] =
        [&paces.timed, &paces.clocked].map(|pace| pace.laps.iter().map(|lap| lap.steps).sum::<f64>());
    let strides: Vec<f64> = paces.clocked.laps.iter().map(|lap| lap.steps).collect();
    let usual = stats::median(&strides);
    clocked <= 1.1 * timed || 10 * strides.iter().filter(|&&steps| Some(steps) == usual).count() >= 9 * strides.len()
}

fn of_pace(run: &str, pace: &Pace, is_timed: bool, workload: &Workload) -> Vec<Finding> {
    let learning = workload.learning_from.map_or(0, |from| pace.laps.partition_point(|lap| lap.last_step < from));
    let first = if learning < pace.laps.len() { learning } else { 0 };
    let laps = &pace.laps[first..];
    let mut seconds: Vec<f64> = laps.iter().map(|lap| lap.seconds).collect();
    for phase in pace.phases.iter().filter(|phase| is_intermittent(phase.aside)) {
        seconds
            .iter_mut()
            .zip(&phase.alone[first..])
            .for_each(|(seconds, aside)| *seconds = (*seconds - aside).max(0.0));
    }
    let steps: Vec<f64> = laps.iter().map(|lap| lap.steps).collect();
    let finding = |shift: Shift| {
        let lost = (shift.slow - shift.usual) * steps[shift.laps.clone()].iter().sum::<f64>();
        let batch = workload.batch_size.as_ref().and_then(|size| growth_of(size, laps, &shift));
        let is_ramp_up = batch.is_some_and(|batch| batch.after / batch.before >= 0.85 * shift.worst / shift.usual);
        // With neither timers nor a loss, an early or steep rise cannot be told from the start of learning.
        let is_early = 4.0 * steps[..shift.laps.start].iter().sum::<f64>() < steps.iter().sum::<f64>();
        let is_as_steep = workload.length.is_some() && shift.worst >= LEARNING_RATIO * shift.usual;
        let may_be_learning = !is_timed && workload.learning_from.is_none() && (is_early || is_as_steep);
        if is_ramp_up || may_be_learning || !is_material(lost, seconds[..shift.laps.end].iter().sum()) {
            return None;
        }
        let phases = if is_timed || !pace.phases.is_empty() { phase_growth(pace, first, &shift) } else { Vec::new() };
        let length = workload.length.as_ref().and_then(|length| growth_of(length, laps, &shift));
        // Where steps count those of the environment, the length of episodes changes nothing.
        let length = length.filter(|length| stats::median(&steps) < Some(length.before.min(100.0)));
        let reward = workload.reward.as_ref().and_then(|reward| growth_of(reward, laps, &shift));
        let is_success = length.as_ref().zip(reward).is_some_and(|(length, reward)| is_earned(&shift, length, &reward));
        let period = Period::of_laps(laps, &shift.laps);
        let mut finding = describe(run, &shift, &period, &phases, length).slowdown(shift.slow / shift.usual);
        if is_success {
            finding.severity = Severity::Info;
        }
        Some(period.excuse_blip(shift.worst / shift.usual, finding.lost_seconds(lost)))
    };
    shifts(&seconds, &steps).into_iter().filter_map(finding).collect()
}

/// Where each step survived earns 1, as on a cart pole, steps that grow only with the episodes are the goal.
fn is_earned(shift: &Shift, length: &Growth, reward: &Growth) -> bool {
    let is_near = |reward: f64, length: f64| (reward / length - 1.0).abs() < 0.05;
    is_near(reward.before, length.before)
        && is_near(reward.after, length.after)
        && shift.worst / shift.usual <= IN_STEP * length.after / length.before
}

fn is_intermittent(aside: Option<Aside>) -> bool {
    aside.is_some_and(|aside| aside != Aside::DataLoading)
}

/// Seconds a step in each phase, and outside them all. The one that grew most comes first.
fn phase_growth(pace: &Pace, first: usize, shift: &Shift) -> Vec<Growth> {
    let mean = |ranges: &[Range<usize>], seconds: &dyn Fn(usize) -> f64| {
        let laps = || ranges.iter().cloned().flatten().map(|lap| first + lap);
        laps().map(seconds).sum::<f64>() / laps().map(|lap| pace.laps[lap].steps).sum::<f64>()
    };
    let growth = |name: &str, seconds: &dyn Fn(usize) -> f64| Growth {
        name: name.to_owned(),
        before: mean(&shift.usual_laps, seconds),
        after: mean(std::slice::from_ref(&shift.worst_laps), seconds),
    };
    let regular = pace.phases.iter().filter(|phase| !is_intermittent(phase.aside));
    let mut phases: Vec<Growth> = regular.map(|phase| growth(&phase.name, &|lap| phase.busy[lap])).collect();
    if phases.iter().any(|phase| Aside::of_name(&phase.name).is_none()) {
        let in_phases = |lap: usize| pace.laps[lap].overlap + pace.phases.iter().map(|one| one.alone[lap]).sum::<f64>();
        phases.push(growth(OUTSIDE, &|lap| (pace.laps[lap].seconds - in_phases(lap)).max(0.0)));
    }
    phases.sort_by(|a, b| (b.after - b.before).total_cmp(&(a.after - a.before)));
    phases
}

fn growth_of(signal: &Signal, laps: &[Lap], shift: &Shift) -> Option<Growth> {
    let mean = |range: &Range<usize>| signal.mean(laps[range.start].first_step, laps[range.end - 1].last_step);
    let before = mean(shift.usual_laps.iter().max_by_key(|range| range.len())?)?;
    let after = mean(&shift.worst_laps)?;
    (before > 0.0 && after >= GROWTH * before).then(|| Growth { name: signal.metric.to_owned(), before, after })
}

fn describe(run: &str, shift: &Shift, period: &Period, phases: &[Growth], length: Option<Growth>) -> Finding {
    let culprit = phases.first().filter(|most| most.after - most.before >= CULPRIT_SHARE * (shift.worst - shift.usual));
    let phase = culprit.map(|culprit| culprit.name.as_str());
    let rise = culprit.map_or(shift.worst / shift.usual, |culprit| culprit.after / culprit.before);
    let power = |length: &Growth| (length.after / length.before).log(rise);
    let length = length.filter(|length| power(length) >= IN_PART && !matches!(phase, Some("sync" | "data" | OUTSIDE)));
    let is_from_length = length.as_ref().is_some_and(|length| IN_PROPORTION.contains(&power(length)));
    let verb = period.tense("have taken", "took");
    let extent = if shift.worst > shift.slow { "up to " } else { "" };
    let mut summary =
        format!("Steps {verb} {extent}{} as long{}", words::times(shift.worst / shift.usual), period.when());
    if let Some(Growth { name, before, after }) = culprit {
        let what = if name == OUTSIDE { "the time outside the phases".to_owned() } else { phase_words(name) };
        summary += &format!(": {what} went from {} to {}", words::duration(*before), words::duration(*after));
    }
    if is_from_length {
        summary += " as rollouts grew longer";
    }
    let change = |before: f64, after: f64| format!("{}, and then {}", words::duration(before), words::duration(after));
    let mut finding = period
        .date(Finding::new(Kind::Slowdown, period.severity(shift.worst / shift.usual), summary))
        .evidence(format!("A step took {}", change(shift.usual, shift.worst)), period.iterations(run))
        .advice(advice(phase, is_from_length, phases.is_empty()));
    let grew =
        |phase: &&Growth| phase.name != OUTSIDE && phase.after - phase.before >= 0.1 * (shift.worst - shift.usual);
    for Growth { name, before, after } in phases.iter().filter(grew) {
        let text = format!("{} took {}", words::capitalized(&phase_words(name)), change(*before, *after));
        finding = finding.evidence(text, period.points(run, &format!("rl.{name}.duration"), None));
    }
    if let Some(Growth { name, before, after }) = length {
        let text = format!(
            "The mean episode or response length rose from {} to {}",
            words::number(before),
            words::number(after)
        );
        finding = finding.evidence(text, period.points(run, &name, None));
    }
    phase.into_iter().fold(finding, Finding::phase)
}

fn advice(phase: Option<&str>, responses_grew: bool, is_untimed: bool) -> &'static str {
    match phase {
        _ if responses_grew => {
            "Longer rollouts take longer to generate and to train on. If they are wanted, add sampling capacity. If \
             not, lower the length limit or penalise length, and read some rollouts for repetition."
        }
        Some("sample") => {
            "Look at what the samplers depend on: the environment or its tools, the inference server's queue and \
             cache, and other jobs on their nodes."
        }
        Some("reward") => "Check the reward service or sandbox for timeouts, retries and a growing queue.",
        Some("train") => {
            "Check the trainers' GPUs for throttling, and look for recompiling, offloading or larger batches."
        }
        Some("sync") => {
            "Check the network between trainers and samplers, and whether the sync fell back to a slower path."
        }
        Some("data") => {
            "Check the storage that the data comes from, its cache, and the CPU left for the loader's workers."
        }
        Some(OUTSIDE) => {
            "The time is lost outside the timed phases. Look at logging, callbacks and garbage collection."
        }
        Some(_) => "Open a trace from before the onset and one from after, and compare the spans of that phase.",
        None if is_untimed => {
            "Look at what changed then on the machine: other jobs, GPU throttling, memory. Time the loop's phases to \
             see which one slowed."
        }
        None => {
            "No one phase explains it. Look for a cause that all share: other jobs on the node, throttling, swapping."
        }
    }
}
