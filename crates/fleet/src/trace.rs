//! One signal over time. Each reading stands for a stretch, so that means and hours are right at any scrape interval.

use std::ops::Range;

use loopscope_model::{Sample, UnixMillis};
use serde::Serialize;
use utoipa::ToSchema;

use crate::series::Origin;
use crate::{Grid, Period};

/// What a lone sample stands for: dcgm-exporter's interval.
const USUAL_INTERVAL: f64 = 30.0;
/// No exporter reports as seldom as this: such samples are single scrapes.
const LONGEST_INTERVAL: f64 = 3600.0;
/// A series has a hole where samples are this many of its intervals apart,
const HOLE_INTERVALS: f64 = 2.5;
/// and at least this many seconds.
const LEAST_HOLE: f64 = 65.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reading {
    pub time: f64,
    pub until: f64,
    pub value: f64,
}

/// Readings in order, none overlapping another.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    pub readings: Vec<Reading>,
    pub(crate) origin: Option<Origin>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[schema(as = UseFigures)]
pub struct Figures {
    pub mean: f64,
    pub p95: f64,
    pub peak: f64,
    pub latest: f64,
}

impl Reading {
    pub fn seconds(&self) -> f64 {
        self.until - self.time
    }

    pub fn period(&self) -> Period {
        Period::new(self.time, self.until)
    }
}

/// The mean over time. Readings that stand for no time count alike.
pub fn mean(readings: &[Reading]) -> Option<f64> {
    let first = readings.first()?.value;
    let seconds: f64 = readings.iter().map(Reading::seconds).sum();
    let weight =
        |reading: &Reading| if seconds > 0.0 { reading.seconds() / seconds } else { 1.0 / readings.len() as f64 };
    // Taken from the first value, a constant's mean is exact.
    Some(first + readings.iter().map(|reading| (reading.value - first) * weight(reading)).sum::<f64>())
}

pub fn peak(readings: &[Reading]) -> Option<f64> {
    readings.iter().map(|reading| reading.value).reduce(f64::max)
}

impl Figures {
    pub fn of(readings: &[Reading]) -> Option<Self> {
        let latest = readings.last()?.value;
        let mut values: Vec<f64> = readings.iter().map(|reading| reading.value).collect();
        let rank = (values.len() * 95).div_ceil(100) - 1;
        let p95 = *values.select_nth_unstable_by(rank, f64::total_cmp).1;
        Some(Self { mean: mean(readings)?, p95, peak: peak(readings)?, latest })
    }
}

impl Trace {
    pub(crate) const EMPTY: &'static Self = &Self { readings: Vec::new(), origin: None };

    /// A sample that is not finite ends the reading before it.
    pub(crate) fn of_samples(samples: &[Sample]) -> Self {
        let interval = usual_interval(samples, |sample| sample.time);
        let hole = (interval * HOLE_INTERVALS).max(LEAST_HOLE);
        let reading = |(place, sample): (usize, &Sample)| {
            let time = sample.time.seconds();
            let is_unbroken = |next: &f64| next - time <= hole || is_in_steady_stretch(samples, place);
            let next = samples.get(place + 1).map(|next| next.time.seconds()).filter(is_unbroken);
            Reading { time, until: next.unwrap_or(time + interval), value: sample.value }
        };
        let mut readings = Vec::with_capacity(samples.len());
        readings.extend(samples.iter().enumerate().filter(|(_, sample)| sample.value.is_finite()).map(reading));
        Self { readings, origin: None }
    }

    /// A counter's increase per second. Nothing is known across a hole or a reset.
    pub(crate) fn rate(self) -> Self {
        let rate = |pair: &[Reading]| {
            let (now, next) = (pair[0], pair[1]);
            let value = (next.value - now.value) / now.seconds();
            (now.until == next.time && value >= 0.0).then_some(Reading { value, ..now })
        };
        Self { readings: self.readings.windows(2).filter_map(rate).collect(), ..self }
    }

    /// Adds what `other` knows of the times that this does not.
    pub(crate) fn fill_from(&mut self, other: Self) {
        if self.readings.is_empty() {
            *self = other;
            return;
        }
        let known = Self::periods_where(&self.readings, |_| true);
        let unknown_part = |mut reading: Reading| {
            let mut later = known[known.partition_point(|period| period.end <= reading.time)..].iter().peekable();
            if let Some(covering) = later.next_if(|period| period.start <= reading.time) {
                reading.time = covering.end;
            }
            reading.until = later.next().map_or(reading.until, |next| reading.until.min(next.start));
            (reading.time < reading.until).then_some(reading)
        };
        self.readings.extend(other.readings.into_iter().filter_map(unknown_part));
        self.readings.sort_by(|a, b| a.time.total_cmp(&b.time));
    }

    pub(crate) fn clipped(mut self, window: Period) -> Self {
        self.readings.retain(|reading| reading.until > window.start && reading.time <= window.end);
        if let Some(first) = self.readings.first_mut() {
            first.time = first.time.max(window.start);
        }
        if let Some(last) = self.readings.last_mut() {
            last.until = last.until.min(window.end);
        }
        self
    }

    /// At each time that any of them has a reading, `combine` of the weights and values of those that have one.
    pub(crate) fn combined(parts: &[(f64, &Self)], combine: impl Fn(&[(f64, f64)]) -> f64) -> Self {
        let mut all = Self::default();
        parts.iter().for_each(|(_, part)| all.fill_from(Self::clone(part)));
        let mut present = Vec::new();
        for reading in &mut all.readings {
            present.clear();
            present.extend(parts.iter().filter_map(|(weight, part)| Some((*weight, part.at(reading.time)?))));
            reading.value = combine(&present);
        }
        all
    }

    pub(crate) fn sum<'t>(parts: impl IntoIterator<Item = &'t Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().map(|part| (1.0, part)).collect();
        Self::combined(&parts, |present| present.iter().map(|(_, value)| value).sum())
    }

    pub fn is_empty(&self) -> bool {
        self.readings.is_empty()
    }

    pub fn latest(&self) -> Option<f64> {
        self.readings.last().map(|reading| reading.value)
    }

    pub fn at(&self, time: f64) -> Option<f64> {
        let reading = self.readings[..self.readings.partition_point(|reading| reading.time <= time)].last()?;
        (time < reading.until || time == reading.time).then_some(reading.value)
    }

    pub fn within(&self, period: Period) -> &[Reading] {
        &self.readings[self.places_within(period)]
    }

    pub(crate) fn places_within(&self, period: Period) -> Range<usize> {
        let start = self.readings.partition_point(|one| one.until <= period.start && one.time < period.start);
        let end = self.readings.partition_point(|one| one.time < period.end || one.until <= period.end);
        start..end.max(start)
    }

    /// The unbroken stretches in which `holds`.
    pub fn periods_where(readings: &[Reading], holds: impl Fn(&Reading) -> bool) -> Vec<Period> {
        let mut periods: Vec<Period> = Vec::new();
        for reading in readings.iter().filter(|reading| holds(reading)) {
            match periods.last_mut() {
                Some(last) if last.end >= reading.time => last.end = reading.until,
                _ => periods.push(reading.period()),
            }
        }
        periods
    }

    /// The readings that are above the one before, each with how far.
    pub(crate) fn rises(&self) -> impl Iterator<Item = (f64, f64)> {
        self.readings.windows(2).map(|pair| (pair[1].time, pair[1].value - pair[0].value)).filter(|&(_, by)| by > 0.0)
    }

    pub(crate) fn bucketed(&self, grid: Grid, summary: fn(&[Reading]) -> Option<f64>) -> Vec<Option<f64>> {
        grid.buckets().map(|bucket| summary(self.within(bucket))).collect()
    }

    /// PromQL that gives the series from which it was read, in that series' own unit.
    pub fn query(&self) -> Option<String> {
        self.origin.as_ref().map(Origin::query)
    }
}

/// The seconds between a sender's reports, which are in order and have no time twice.
pub fn usual_interval<T>(reports: &[T], time_of: impl Fn(&T) -> UnixMillis) -> f64 {
    /// So many gaps tell the median well enough.
    const GAPS: usize = 32;
    let pairs = reports.windows(2).step_by(reports.len().div_ceil(GAPS).max(1));
    let mut gaps: Vec<i64> = pairs.map(|pair| time_of(&pair[1]).0.saturating_sub(time_of(&pair[0]).0)).collect();
    gaps.sort_unstable();
    let median = gaps.get(gaps.len().saturating_sub(1) / 2).map(|&gap| gap as f64 / 1e3);
    median.filter(|&seconds| seconds < LONGEST_INTERVAL).unwrap_or(USUAL_INTERVAL)
}

/// Whether the gap after a sample is one of three alike: then the scrape interval was longer for a while.
fn is_in_steady_stretch(samples: &[Sample], place: usize) -> bool {
    let is_steady = |four: &[Sample]| {
        let gaps = four.windows(2).map(|pair| pair[1].time.seconds() - pair[0].time.seconds());
        let (least, most) = gaps.fold((f64::INFINITY, 0.0), |(least, most), gap| (gap.min(least), gap.max(most)));
        most < LONGEST_INTERVAL && most <= 1.2 * least
    };
    samples[place.saturating_sub(2)..samples.len().min(place + 4)].windows(4).any(is_steady)
}

#[cfg(test)]
mod tests {
    use loopscope_model::STALE_NAN;

    use super::*;

    fn trace(samples: &[(i64, f64)]) -> Trace {
        let sample = |&(seconds, value)| Sample { time: UnixMillis(seconds * 1000_i64), value };
        Trace::of_samples(&samples.iter().map(sample).collect::<Vec<_>>())
    }

    #[test]
    fn a_hole_and_a_staleness_marker_count_for_no_time() {
        let trace = trace(&[(0, 1.0), (30, 1.0), (60, 1.0), (900, 0.0), (930, 0.0), (940, STALE_NAN)]);
        let known = Trace::periods_where(&trace.readings, |_| true);
        assert_eq!(known, [Period::new(0.0, 90.0), Period::new(900.0, 940.0)]);
        assert!((mean(&trace.readings).unwrap() - 90.0 / 130.0).abs() < 1e-12);
    }

    #[test]
    fn a_change_of_the_scrape_interval_leaves_no_hole() {
        let times = (0..1400).step_by(280).chain((1400..2000).step_by(30));
        let trace = trace(&times.map(|time| (time, 1.0)).collect::<Vec<_>>());
        assert_eq!(Trace::periods_where(&trace.readings, |_| true), [Period::new(0.0, 2000.0)]);
    }

    #[test]
    fn a_second_source_only_fills_holes() {
        let mut first = trace(&[(0, 1.0), (30, 1.0)]);
        first.fill_from(trace(&[(10, 2.0), (40, 2.0), (70, 2.0)]));
        let stretches: Vec<_> = first.readings.iter().map(|one| (one.time, one.until, one.value)).collect();
        assert_eq!(stretches, [(0.0, 30.0, 1.0), (30.0, 60.0, 1.0), (60.0, 70.0, 2.0), (70.0, 100.0, 2.0)]);
    }

    #[test]
    fn a_reset_is_no_rate() {
        let rates = trace(&[(0, 0.0), (10, 20.0), (20, 5.0), (30, 15.0)]).rate();
        assert_eq!(rates.readings.iter().map(|one| one.value).collect::<Vec<_>>(), [2.0, 1.0]);
    }
}
