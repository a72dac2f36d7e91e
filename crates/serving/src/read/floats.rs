//! Puts gauges, counters and raw observations on a grid.

use loopscope_fleet::Grid;
use loopscope_fleet::trace::usual_interval;
use loopscope_model::{Observation, Sample, UnixMillis};

use crate::tally::{Raw, Tally};

/// The last report stands for this many of its series' intervals: the next may be on its way.
const HOLD_INTERVALS: f64 = 1.5;
/// A gauge has a hole where samples are this many of its intervals apart.
const HOLE_INTERVALS: f64 = 2.5;
/// So many reports tell the usual gap between them well enough.
const RECENT_REPORTS: usize = 17;
/// After its last observation, a sender is taken to be there for this many seconds at least and at most.
const PRESENCE: (f64, f64) = (15.0, 300.0);

/// A cell holds its end and not its start, since a report tells of the time before it.
pub(super) fn cell_of(grid: Grid, time: UnixMillis) -> Option<usize> {
    // Half a millisecond keeps rounding from moving a report that is on an edge.
    let place = (time.seconds() - 0.0005 - grid.start) / grid.step;
    (place >= 0.0 && (place as usize) < grid.count).then_some(place as usize)
}

/// The seconds between the latest reports, which tell when the next is due.
fn recent_interval<T>(reports: &[T], time_of: impl Fn(&T) -> UnixMillis) -> f64 {
    usual_interval(&reports[reports.len().saturating_sub(RECENT_REPORTS)..], time_of).min(PRESENCE.1)
}

/// Engines give -1 for a ratio that they do not have.
fn is_usable(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

pub(super) fn gauge(grid: Grid, samples: &[Sample]) -> Tally {
    let (mut tally, interval) = (Tally::empty(grid.count), recent_interval(samples, |sample| sample.time));
    for (place, sample) in samples.iter().enumerate().filter(|(_, sample)| is_usable(sample.value)) {
        let time = sample.time.seconds();
        let next = samples.get(place + 1).map(|next| next.time.seconds());
        let until = next.filter(|next| next - time <= HOLE_INTERVALS * interval);
        tally.level.hold(grid, time, until.unwrap_or(time + HOLD_INTERVALS * interval), sample.value);
    }
    tally
}

/// What a counter's samples say of its history.
pub(super) struct Course {
    /// The times of the samples before which it had begun again from zero.
    pub resets: Vec<UnixMillis>,
}

impl Course {
    /// `is_new` says that all of the first sample happened just before it.
    pub fn of(samples: &[Sample], is_new: bool) -> Self {
        let mut usable = samples.iter().filter(|sample| is_usable(sample.value));
        let Some(mut before) = usable.next() else { return Self { resets: Vec::new() } };
        let mut resets = Vec::from_iter(is_new.then_some(before.time));
        for sample in usable {
            resets.extend((sample.value < before.value).then_some(sample.time));
            before = sample;
        }
        Self { resets }
    }

    /// Calls `visit` with the time of the sample before, if there is one, a sample's time, and the increase. The parts
    /// of a histogram follow the course of its count: after a restart, one of them need not have fallen.
    fn increases(&self, samples: &[Sample], mut visit: impl FnMut(Option<UnixMillis>, UnixMillis, f64)) {
        let mut before: Option<&Sample> = None;
        for sample in samples.iter().filter(|sample| is_usable(sample.value)) {
            match before.replace(sample) {
                before if self.resets.binary_search(&sample.time).is_ok() => {
                    visit(before.map(|before| before.time), sample.time, sample.value);
                }
                Some(before) => visit(Some(before.time), sample.time, (sample.value - before.value).max(0.0)),
                None => {}
            }
        }
    }

    pub fn add_amounts(&self, grid: Grid, samples: &[Sample], amounts: &mut [f64]) {
        self.increases(samples, |_, time, increase| {
            if let Some(cell) = cell_of(grid, time) {
                amounts[cell] += increase;
            }
        });
    }

    pub fn counter(&self, grid: Grid, samples: &[Sample]) -> Tally {
        let mut tally = Tally::empty(grid.count);
        self.add_amounts(grid, samples, &mut tally.amounts);
        // A series that has ended has a staleness marker for its last sample.
        let (latest, interval) = (samples.last().map(|last| last.time), recent_interval(samples, |sample| sample.time));
        self.increases(samples, |before, time, increase| {
            let (is_latest, time) = (Some(time) == latest, time.seconds());
            // A lone sample tells no rate.
            if let Some(from) = before.map(UnixMillis::seconds).or((!is_latest).then_some(time - interval.max(1.0))) {
                let until = if is_latest { time + HOLD_INTERVALS * interval } else { time };
                tally.level.hold(grid, from, until, increase / (time - from));
            }
        });
        tally
    }
}

/// `amount` says how much each observation counts for. A silent sender cannot be told from an idle one, so after its last
/// observation its recent rate holds for a while, as a counter's does, and then there is none. It never reads as zero.
pub(super) fn observations(grid: Grid, seen: &[Observation], amount: fn(&Observation) -> f64) -> Tally {
    let mut tally = Tally::empty(grid.count);
    if let (Some(first), Some(last)) = (seen.first(), seen.last()) {
        let mut reports: Vec<_> = seen.chunk_by(|a, b| a.time == b.time).rev().take(RECENT_REPORTS).collect();
        reports.reverse();
        let gap = recent_interval(&reports, |report| report[0].time).max(1.0);
        let (since, last) = (first.time.seconds() - gap, last.time.seconds());
        let presence = (3.0 * gap).clamp(PRESENCE.0, PRESENCE.1);
        let lately = seen.iter().rev().take_while(|one| one.time.seconds() > last - presence);
        let lately: f64 = lately.filter(|one| is_usable(one.value)).map(amount).sum();
        tally.level.hold(grid, since, last, 0.0);
        tally.level.hold(grid, last, last + presence, lately / presence.min(last - since));
    }
    for (cell, one) in in_cells(grid, seen) {
        tally.amounts[cell] += amount(one);
        tally.level.count(cell, amount(one));
    }
    tally
}

pub(super) fn raw_values(grid: Grid, seen: &[Observation], scale: f64) -> Tally {
    let mut tally = observations(grid, seen, |one| one.count);
    for (cell, one) in in_cells(grid, seen) {
        tally.sums[cell] += one.value * one.count * scale;
        tally.raw.push(Raw { cell, value: one.value * scale, count: one.count });
    }
    tally
}

fn in_cells(grid: Grid, seen: &[Observation]) -> impl Iterator<Item = (usize, &Observation)> {
    seen.iter().filter(|one| is_usable(one.value)).filter_map(move |one| Some((cell_of(grid, one.time)?, one)))
}
