//! `slo_breach`: a service misses one of its objectives.
//!
//! An episode is a stretch of minutes in which the error budget goes faster than it comes. It is a breach where the
//! hour around it misses the objective too, or where it lasts ten minutes by itself, in either case by more than chance
//! would explain. Only events that are surely bad count. Restores are too few for chance to be judged, so for them it
//! is enough that their percentile is over the limit.
//!
//! These are fine: a slow tail within the budget; a blip that the hour absorbs; a warm-up; a few slow requests among
//! few; a bucket that straddles the threshold.

use loopscope_serving::objectives::{Indicator, Objective};
use loopscope_serving::{Cells, Excess};

use super::parts::Scene;
use super::time_spent::{Part, TimeSpent};
use crate::words::{duration, integer, number, percent, times};
use crate::{Finding, Kind, Severity};

const LONG_WINDOW_SECONDS: f64 = 3600.0;
const LASTING_CELLS: usize = 10;
const LEAST_CELLS: usize = 3;
const LULL_CELLS: usize = 5;
/// In standard deviations of the count that the budget allows.
const BEYOND_CHANCE: f64 = 3.5;
const LEAST_BAD: f64 = 5.0;
/// At this rate a week's budget goes in under a day.
const CRITICAL_BURN: f64 = 8.0;

pub fn detect(scene: &Scene<'_>, objective: &Objective, metric: Option<&str>) -> Vec<Finding> {
    let episodes = if objective.signal == Indicator::RestoreTime {
        slow_restores(scene, objective)
    } else {
        breaches(scene, objective)
    };
    let finding = |(episode, is_ongoing): (Cells, bool)| {
        let mut finding = describe(scene, objective, &episode);
        finding.subject.metric = metric.map(str::to_owned);
        scene.placed(finding, &episode, is_ongoing)
    };
    episodes.into_iter().map(finding).collect()
}

/// Where a bucket straddles the threshold, the sum may still prove that the percentile is over it.
fn excess(scene: &Scene<'_>, objective: &Objective, cells: &Cells) -> Excess {
    let mut excess = objective.excess(scene.measures, cells.clone());
    let allowed = excess.events * objective.budget();
    let times = objective.threshold_seconds.zip(scene.measures.get(objective.signal.signal()));
    if let Some((threshold, tally)) = times.filter(|_| excess.surely <= allowed && excess.possibly > allowed) {
        let evidence = tally.evidence(cells.clone());
        let is_over = |share: &f64| evidence.quantile(1.0 - share).is_some_and(|found| found.lower > threshold);
        let share = [8.0, 4.0, 2.0, 1.5].into_iter().map(|times| times * objective.budget()).find(is_over);
        excess.surely = share.map_or(excess.surely, |share| share * excess.events);
    }
    excess
}

fn is_over(Excess { events, surely, .. }: Excess, objective: &Objective) -> bool {
    surely > events * objective.budget() * (1.0 + 1e-9)
}

fn breaches(scene: &Scene<'_>, objective: &Objective) -> Vec<(Cells, bool)> {
    let by_cell: Vec<Excess> = scene.measures.all().map(|cell| excess(scene, objective, &(cell..cell + 1))).collect();
    let is_active = |excess: &Excess| excess.events > 0.0;
    let Some((first, last)) = by_cell.iter().position(is_active).zip(by_cell.iter().rposition(is_active)) else {
        return Vec::new();
    };
    let is_beyond_chance = |cells: Cells| {
        let sum = |part: fn(&Excess) -> f64| by_cell[cells.clone()].iter().map(part).sum::<f64>();
        let (bad, allowed) = (sum(|it| it.surely), sum(|it| it.events) * objective.budget());
        bad >= LEAST_BAD && bad - allowed >= BEYOND_CHANCE * (allowed * objective.target).sqrt()
    };
    let hour = (LONG_WINDOW_SECONDS / scene.measures.grid.step).ceil() as usize;
    let is_breach = |episode: &Cells| {
        let start = episode.end.saturating_sub(hour).max(first).min(episode.start);
        let around = start..(start + hour).min(last + 1).max(episode.end);
        let burning = by_cell[episode.clone()].iter().filter(|&&excess| is_over(excess, objective)).count();
        is_beyond_chance(episode.clone()) && (burning >= LASTING_CELLS || is_beyond_chance(around))
    };
    // A new service's good first seconds get a cell of their own as time passes, which must not take a breach back.
    let active = by_cell.iter().filter(|excess| is_active(excess)).count();
    let least = (active - usize::from(is_over(by_cell[last], objective))).clamp(1, LEAST_CELLS);
    let episodes = scene.episodes(LULL_CELLS, least, |cell| is_over(by_cell[cell.start], objective));
    let mut found: Vec<Cells> =
        episodes.iter().map(|episode| core(&by_cell, episode, objective)).filter(is_breach).collect();
    // With a request now and then, no minutes are close enough together to be an episode.
    if found.is_empty()
        && is_beyond_chance(first..last + 1)
        && by_cell[first..=last].iter().filter(|it| is_active(it)).count() * 2 < last - first
    {
        found.push(core(&by_cell, &(first..last + 1), objective));
    }
    found.into_iter().map(|episode| (episode.clone(), scene.is_ongoing(&episode))).collect()
}

/// Leaves out the minutes at either end that were over the budget only by chance: those that do not reach halfway from
/// it to the episode's own share of bad events.
fn core(by_cell: &[Excess], episode: &Cells, objective: &Objective) -> Cells {
    let cells = &by_cell[episode.clone()];
    let share = cells.iter().map(|it| it.surely).sum::<f64>() / cells.iter().map(|it| it.events).sum::<f64>();
    let bar = ((objective.budget() + share) / 2.0).min(3.0 * objective.budget());
    let is_clear = |excess: &Excess| excess.surely > excess.events * bar;
    let ends = cells.iter().position(is_clear).zip(cells.iter().rposition(is_clear));
    ends.map_or(episode.clone(), |(first, last)| episode.start + first..episode.start + last + 1)
}

/// It lasts for an hour after a slow restore, unless a quick one follows.
fn slow_restores(scene: &Scene<'_>, objective: &Objective) -> Vec<(Cells, bool)> {
    let (all, hour) = (scene.measures.all(), (LONG_WINDOW_SECONDS / scene.measures.grid.step).ceil() as usize);
    let mut episodes = scene.episodes(hour, 1, |cell| is_over(excess(scene, objective, cell), objective));
    episodes.retain(|it| {
        is_over(excess(scene, objective, &(it.start.saturating_sub(hour)..all.end.min(it.end + hour))), objective)
    });
    let is_ongoing = |episode: &Cells| {
        all.end - episode.end < hour && excess(scene, objective, &(episode.end..all.end)).events == 0.0
    };
    episodes.into_iter().map(|episode| (episode.clone(), is_ongoing(&episode))).collect()
}

fn describe(scene: &Scene<'_>, objective: &Objective, episode: &Cells) -> Finding {
    let Excess { events, surely, .. } = excess(scene, objective, episode);
    let (name, burn, signal) = (scene.name(), surely / events / objective.budget(), objective.signal.signal());
    let is_critical = burn >= CRITICAL_BURN && objective.signal != Indicator::RestoreTime;
    let new = |summary| {
        Finding::new(Kind::SloBreach, if is_critical { Severity::Critical } else { Severity::Warning }, summary)
    };
    let burnt = |what: &str| {
        let (bad, events, time) = (integer(surely as i64), integer(events as i64), duration(scene.seconds(episode)));
        format!(
            "At least {bad} of {events} {what} in {time}, using the budget of `{}` {} as fast as it comes",
            objective.name,
            times(burn)
        )
    };
    let drawn = scene.drawn(objective.figure(), episode);
    let Some(threshold) = objective.threshold_seconds else {
        let (share, budget) = (percent(surely / events), percent(objective.budget()));
        return new(format!("{name} failed {share} of its requests, against an objective of {budget}"))
            .evidence(burnt("requests failed"), drawn)
            .advice("See whether one pod or one version has the errors, and read its logs; roll back if they began with a release.");
    };

    let (what, events) = match objective.signal {
        Indicator::FirstTokenTime => ("time to first token", "first tokens"),
        Indicator::TokenTime => ("time between tokens", "tokens"),
        Indicator::QueueTime => ("time in the queue", "waits"),
        Indicator::RestoreTime => ("checkpoint restore time", "restores"),
        _ => ("request time", "requests"),
    };
    let observed =
        scene.measures.get(signal).and_then(|tally| tally.evidence(episode.clone()).quantile(objective.target));
    let observed = match observed.map(|found| (duration(found.lower.max(threshold)), found.upper)) {
        Some((lower, upper)) if lower == duration(upper) => lower,
        Some((lower, upper)) if upper.is_finite() => format!("{lower} to {}", duration(upper)),
        other => format!("over {}", other.map_or(duration(threshold), |(lower, _)| lower)),
    };
    let (rank, limit) = (number(objective.target * 100.0), duration(threshold));
    let summary = format!("{name}'s P{rank} {what} was {observed}, against an objective of {limit}");
    let slow = burnt(&format!("{events} took over {limit}"));
    if objective.signal == Indicator::RestoreTime {
        return new(summary).evidence(slow, drawn).advice(
            "Keep the checkpoint nearer the pod (a local disk or a node cache), read its shards in parallel, and use a \
             format that maps into memory, such as safetensors.",
        );
    }
    let spent = TimeSpent::of(scene, episode, signal);
    let advice = spent.culprit.map_or(
        "Compare its pods and versions, and its load with the usual. Report the time to first token and the time in the \
         queue to learn whether the time goes to queueing, prefill or decoding.",
        Part::advice,
    );
    spent.add_to(new(summary + &spent.clause()).evidence(slow, drawn), scene, episode).advice(advice)
}
