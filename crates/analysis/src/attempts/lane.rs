//! Sorts the writers of a run's progress into lanes: those that follow one another share a lane, and those that run
//! side by side do not. Only within a lane can going back to an earlier step mean a restart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use loopscope_model::{Labels, Step, StepIdentity, StepPoint, UnixNanos, label};

use crate::track::{Track, upper_median};

/// Two writers whose lives overlap by less than this share of the shorter one follow one another; clocks differ.
const TOLERATED_OVERLAP: f64 = 0.05;
/// How many ticks show a lane's usual distance between steps.
const STRIDE_PROBES: usize = 1024;

/// One moment of progress.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tick {
    pub step: Step,
    pub time: Option<UnixNanos>,
    pub arrival: UnixNanos,
    pub identity: StepIdentity,
    pub is_writers_first: bool,
    /// It stands for a writer's word that it resumes at this step, not for a value.
    pub is_declared: bool,
    pub attempt: usize,
}

#[derive(Debug)]
pub(super) struct Lane {
    pub rank: Option<String>,
    pub writers: Vec<String>,
    /// In the order in which they happened. Never empty.
    pub ticks: Vec<Tick>,
}

/// When a writer with times began and ended.
type Life = (UnixNanos, UnixNanos);

pub(super) fn lanes(progress: &[Track], declared: &[Track]) -> Vec<Lane> {
    let progress: Vec<&Track> = progress.iter().filter(|track| !track.points.is_empty()).collect();
    let mut declarations: Vec<Vec<StepPoint>> = vec![Vec::new(); progress.len()];
    for track in declared {
        let fit = |&index: &usize| (progress[index].writer() == track.writer(), progress[index].rank() == track.rank());
        if let Some(index) = (0..progress.len()).rev().max_by_key(fit) {
            declarations[index].extend(&track.points);
        }
    }
    let mut by_line: BTreeMap<Labels, Vec<Lane>> = BTreeMap::new();
    for (track, declarations) in progress.into_iter().zip(declarations) {
        by_line.entry(line_of(&track.labels)).or_default().push(Lane::of_writer(track, declarations));
    }
    let mut by_rank: BTreeMap<Option<String>, Vec<Lane>> = BTreeMap::new();
    for lane in by_line.into_values().flat_map(|writers| chain(writers, |_, _| true)) {
        by_rank.entry(lane.rank.clone()).or_default().push(lane);
    }
    by_rank.into_values().flat_map(|lanes| chain(lanes, is_relabelled)).collect()
}

/// Whether a lane goes on from an earlier one under other labels, such as a new job id. One process that goes through
/// the same steps under each of several labels, as for one fold after another, does not.
fn is_relabelled(earlier: &Lane, later: &Lane) -> bool {
    let is_new_process = later.writers.iter().all(|writer| !earlier.writers.contains(writer));
    let resumes = later.ticks[0].step.0 > earlier.ticks[0].step.0.saturating_add(earlier.stride());
    let is_timed = earlier.is_timed() && later.is_timed();
    is_timed && (is_new_process || resumes) && earlier.stride() == later.stride()
}

/// The labels that stay the same when another process takes over.
fn line_of(labels: &Labels) -> Labels {
    let is_place = |name: &str| {
        name.starts_with("k8s_") || matches!(name, "instance" | "pod" | "node" | "host" | "host_name" | "pid")
    };
    labels.retain(|name| !label::is_hidden(name) && !is_place(name))
}

fn chain(mut writers: Vec<Lane>, may_continue: impl Fn(&Lane, &Lane) -> bool) -> Vec<Lane> {
    let mut lanes: Vec<(Lane, Option<Life>)> = Vec::new();
    let all_timed = writers.iter().all(|writer| writer.life().is_some());
    writers.sort_by_cached_key(|writer| (writer.life().filter(|_| all_timed), writer.ticks[0].step));
    for writer in writers {
        let life = writer.life().filter(|_| all_timed);
        let precedes = |(lane, earlier): &&mut (Lane, Option<Life>)| match (*earlier, life) {
            (Some(earlier), Some(life)) => follows(earlier, life),
            // With no times, only the steps can tell: writers that run side by side begin within one stride.
            _ => lane.ticks.chunk_by(is_same_writers).next_back().is_some_and(|last| {
                let slack = strides(last).next().unwrap_or(0);
                last[0].step.0.saturating_add(slack) < writer.ticks[0].step.0
            }),
        };
        let earlier = lanes.iter_mut().filter(precedes).filter(|(lane, _)| may_continue(lane, &writer));
        match earlier.min_by_key(|(lane, earlier)| (lane.writers.len(), *earlier)) {
            Some((lane, latest)) => {
                lane.writers.extend(writer.writers);
                lane.ticks.extend(writer.ticks);
                *latest = life;
            }
            None => lanes.push((writer, life)),
        }
    }
    lanes.into_iter().map(|(lane, _)| lane).collect()
}

fn is_same_writers(_: &Tick, next: &Tick) -> bool {
    !next.is_writers_first
}

fn follows((earlier_began, earlier_ended): Life, (began, ended): Life) -> bool {
    let shorter = earlier_ended.seconds_since(earlier_began).min(ended.seconds_since(began));
    earlier_ended.seconds_since(began) < TOLERATED_OVERLAP * shorter
}

impl Lane {
    fn of_writer(track: &Track, declarations: Vec<StepPoint>) -> Self {
        let tick = |point: &StepPoint, is_declared| Tick {
            step: point.step,
            time: point.time,
            arrival: point.arrival,
            identity: point.identity,
            is_writers_first: false,
            is_declared,
            attempt: 0,
        };
        let mut declared: Vec<(usize, Tick)> = declarations
            .iter()
            .map(|declared| (track.points.partition_point(|point| comes_before(point, declared)), tick(declared, true)))
            .collect();
        declared.sort_by_key(|(place, _)| *place);
        let mut ticks = Vec::with_capacity(track.points.len() + declared.len());
        let mut done = 0;
        for (place, declaration) in declared {
            ticks.extend(track.points[done..place].iter().map(|point| tick(point, false)).chain([declaration]));
            done = place;
        }
        ticks.extend(track.points[done..].iter().map(|point| tick(point, false)));

        if !track.is_timed() && track.points.iter().any(|point| matches!(point.identity, StepIdentity::Content(_))) {
            ticks = in_likely_order(&ticks);
        }
        ticks[0].is_writers_first = true;
        if let Some(began) = track.began.filter(|&began| Some(began) < ticks[0].time) {
            (ticks[0].time, ticks[0].arrival) = (Some(began), began);
        }
        Self { rank: track.rank().map(str::to_owned), writers: vec![track.writer().to_owned()], ticks }
    }

    fn life(&self) -> Option<Life> {
        self.ticks[0].time.zip(self.ticks.last()?.time)
    }

    pub fn stride(&self) -> i64 {
        stride(&self.ticks[..self.ticks.len().min(STRIDE_PROBES)])
    }

    pub fn ticks_of(&self, writer: &str) -> Option<&[Tick]> {
        self.ticks.chunk_by(is_same_writers).nth(self.writers.iter().position(|one| one == writer)?)
    }

    pub fn is_timed(&self) -> bool {
        self.ticks.iter().all(|tick| tick.time.is_some())
    }
}

fn comes_before(point: &StepPoint, declared: &StepPoint) -> bool {
    match ((point.identity, declared.identity), point.time.zip(declared.time)) {
        ((StepIdentity::Sequence(mine), StepIdentity::Sequence(theirs)), _) => mine < theirs,
        (_, Some((mine, theirs))) => mine < theirs,
        _ => point.arrival < declared.arrival,
    }
}

/// The usual distance between two steps.
pub(super) fn stride(ticks: &[Tick]) -> i64 {
    upper_median(strides(ticks)).unwrap_or(1)
}

pub(super) fn strides(ticks: &[Tick]) -> impl Iterator<Item = i64> {
    ticks.windows(2).map(|pair| pair[1].step.0.saturating_sub(pair[0].step.0)).filter(|&stride| stride > 0)
}

/// Rows with no time and no sequence have only their arrival, and parts of a run may be uploaded in any order. A
/// part cannot come before the steps that lead up to it; among those that can come next, the first to arrive does.
fn in_likely_order(ticks: &[Tick]) -> Vec<Tick> {
    let reach = stride(ticks).saturating_mul(3) / 2;
    let goes_on = |a: &Tick, b: &Tick| !b.is_declared && (0..=reach).contains(&b.step.0.saturating_sub(a.step.0));
    let mut waiting: Vec<(usize, &[Tick])> = ticks.chunk_by(goes_on).enumerate().collect();
    waiting.sort_by_key(|&(arrived, part)| Reverse((part[0].step, arrived)));
    let parts: BTreeMap<usize, &[Tick]> = waiting.iter().copied().collect();

    let mut ready = BinaryHeap::new();
    let mut ordered: Vec<Tick> = Vec::with_capacity(ticks.len());
    let mut reached = i64::MIN;
    loop {
        while let Some((arrived, _)) = waiting.pop_if(|(_, part)| part[0].step.0 <= reached.saturating_add(reach)) {
            ready.push(Reverse(arrived));
        }
        let next = ready.pop().map(|Reverse(arrived)| parts[&arrived]).or_else(|| Some(waiting.pop()?.1));
        let Some(part) = next else { return ordered };
        reached = part.iter().fold(reached, |reached, tick| reached.max(tick.step.0));
        ordered.extend(part);
    }
}
