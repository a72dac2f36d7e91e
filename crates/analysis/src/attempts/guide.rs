//! Lays a metric's points beside the run's progress, by a clock that both have.

use loopscope_model::{Step, StepIdentity, StepPoint, UnixNanos};

use super::lane::{Lane, Tick};
use crate::track::{Track, upper_median};

/// Of a track's points, at most this many are looked at to tell its axis.
const AXIS_PROBES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Time,
    Sequence,
    Arrival,
}

impl Order {
    fn key(self, time: Option<UnixNanos>, identity: StepIdentity, arrival: UnixNanos) -> i128 {
        match (self, time, identity) {
            (Self::Time, Some(time), _) => time.0.into(),
            (Self::Sequence, _, StepIdentity::Sequence(sequence)) => sequence.into(),
            _ => arrival.0.into(),
        }
    }
}

/// A lane's ticks in the order of a clock that a track shares with it.
pub(super) struct Guide<'a> {
    ticks: Vec<&'a Tick>,
    order: Order,
    pub stride: i64,
    /// Where the last look-up ended. The next one is nearly always close.
    hint: usize,
}

impl<'a> Guide<'a> {
    /// `None` for a track of another writer, where times do not help.
    pub fn new(lane: &'a Lane, track: &Track) -> Option<Self> {
        let time_tells_attempts = lane.ticks.is_sorted_by(|a, b| a.attempt == b.attempt || a.time < b.time);
        let is_numbered = |identity| matches!(identity, StepIdentity::Sequence(_));
        let (order, ticks) = if track.is_timed() && lane.is_timed() && time_tells_attempts {
            (Order::Time, &lane.ticks[..])
        } else {
            let own = lane.ticks_of(track.writer())?;
            let identities =
                own.iter().map(|tick| tick.identity).chain(track.points.iter().map(|point| point.identity));
            if identities.into_iter().all(is_numbered) {
                (Order::Sequence, own)
            } else {
                (Order::Arrival, &lane.ticks[..])
            }
        };
        let mut ticks: Vec<&Tick> = ticks.iter().collect();
        ticks.sort_by_key(|tick| order.key(tick.time, tick.identity, tick.arrival));
        Some(Self { ticks, order, stride: lane.stride(), hint: 0 })
    }

    pub fn is_by_time(&self) -> bool {
        self.order == Order::Time
    }

    pub fn is_before(&self, tick: &Tick, point: &StepPoint) -> bool {
        self.key(tick) < self.key_of(point)
    }

    fn key(&self, tick: &Tick) -> i128 {
        self.order.key(tick.time, tick.identity, tick.arrival)
    }

    fn key_of(&self, point: &StepPoint) -> i128 {
        self.order.key(point.time, point.identity, point.arrival)
    }

    /// The last tick up to the point, and the first after it.
    pub fn around(&mut self, point: &StepPoint) -> (Option<&'a Tick>, Option<&'a Tick>) {
        let key = self.key_of(point);
        let is_boundary = |at: &usize| {
            *at <= self.ticks.len()
                && self.ticks[..*at].last().is_none_or(|tick| self.key(tick) <= key)
                && self.ticks.get(*at).is_none_or(|tick| self.key(tick) > key)
        };
        let nearby = [self.hint + 1, self.hint].into_iter().find(is_boundary);
        self.hint = nearby.unwrap_or_else(|| self.ticks.partition_point(|tick| self.key(tick) <= key));
        (self.ticks[..self.hint].last().copied(), self.ticks.get(self.hint).copied())
    }

    /// A metric on the lane's axis may lag, as a late evaluation does, but it cannot run ahead of the progress, and
    /// it does not fall ever further behind.
    pub fn is_axis_of(&mut self, track: &Track) -> bool {
        let probes = track.points.iter().step_by(track.points.len().div_ceil(AXIS_PROBES).max(1));
        let pairs: Vec<(f64, f64)> =
            probes.filter_map(|point| Some((point.step.0 as f64, self.progress_at(point)?.0 as f64))).collect();
        let is_ahead =
            |&&(step, progress): &&(f64, f64)| step > progress + 2.0 * self.stride as f64 + 0.02 * progress.abs();
        let ahead = pairs.iter().filter(is_ahead).count();
        let runs_ahead = ahead == pairs.len() || (ahead > 1 && ahead * 10 > pairs.len());
        let pace = upper_median(pairs.iter().filter(|pair| pair.1 > 0.0).map(|(step, progress)| step / progress));
        let falls_behind = pairs.len() >= 16 && pace.is_some_and(|pace| pace < 0.75) && lag_grows(&pairs);
        !runs_ahead && !falls_behind
    }

    fn progress_at(&mut self, point: &StepPoint) -> Option<Step> {
        let (before, after) = self.around(point);
        before.into_iter().chain(after).map(|tick| tick.step).max()
    }
}

/// Whether the lag is much greater in the later half of the progress than in the earlier.
fn lag_grows(pairs: &[(f64, f64)]) -> bool {
    let Some(middle) = upper_median(pairs.iter().map(|pair| pair.1)) else { return false };
    let lag = |is_late: bool| {
        upper_median(pairs.iter().filter(|pair| (pair.1 >= middle) == is_late).map(|(step, progress)| progress - step))
    };
    lag(false).zip(lag(true)).is_some_and(|(early, late)| late > 1.5 * early)
}
