//! How well a run's instruments fit what they measure: points that overflowed, buckets, and spans beside durations.

use std::collections::BTreeMap;

use loopscope_conventions::rl::{self, Kind};
use loopscope_model::{BucketLayout, Histogram, UnixNanos};

use super::Reading;
use crate::inventory::{Metric, Table, is_overflow};
use crate::track::{Stepping, Track, upper_median};
use crate::{Result, Run};

/// Of more histograms than this, those of the conventions come first.
const MAX_HISTOGRAMS: usize = 64;

/// A metric that an SDK has begun to fold into one point with no attributes.
#[derive(Debug, Clone, PartialEq)]
pub struct Overflow {
    pub metric: String,
    /// The first export that held that point.
    pub time: Option<f64>,
    /// The last iteration with a point of its own, where iterations used up the limit.
    pub last_iteration: Option<i64>,
}

/// Where a histogram's observations lie among its explicit buckets.
#[derive(Debug, Clone, PartialEq)]
pub struct BucketFit {
    pub metric: String,
    pub unit: Option<String>,
    pub count: f64,
    pub mean: f64,
    /// Up to the least bound above zero.
    pub below: Outside,
    /// Past the greatest bound.
    pub above: Outside,
    /// Whether each observation has a point of its own, so that its value is known whatever the buckets.
    pub is_exact: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Outside {
    pub bound: f64,
    pub count: f64,
    /// The first export with any.
    pub first: Option<Reading>,
}

/// How long the spans of the loop or a phase usually last, beside other measures of the same work. In seconds.
#[derive(Debug, Clone, PartialEq)]
pub struct SpanFit {
    /// `None` for the loop.
    pub phase: Option<String>,
    pub count: usize,
    pub first: Reading,
    pub seconds: f64,
    /// By the metric of the same name.
    pub recorded: Option<f64>,
    /// From one span's end to the next one's.
    pub interval: Option<f64>,
}

impl Run {
    pub fn overflows(&self) -> Result<Vec<Overflow>> {
        let has_overflowed = |metric: &&Metric| metric.series.iter().any(|series| is_overflow(&series.labels));
        let overflow = |metric: &Metric| {
            let tracks = self.read(metric)?;
            let folded = tracks.iter().filter(|track| is_overflow(&track.labels));
            let iterated = tracks.iter().filter(|track| track.stepping == Stepping::Own);
            Ok(Overflow {
                metric: metric.name.clone(),
                time: folded.filter_map(|track| track.points.first()?.time).min().map(UnixNanos::seconds),
                last_iteration: iterated.filter_map(|track| track.points.last()).map(|point| point.step.0).max(),
            })
        };
        self.inventory.metrics().filter(has_overflowed).map(overflow).collect()
    }

    /// Those of the conventions first, in order of name.
    pub fn bucket_fits(&self) -> Result<Vec<BucketFit>> {
        let may_have_bounds = |metric: &&Metric| {
            metric.kind == Kind::Histogram
                && [Table::Points, Table::Samples, Table::Histograms].into_iter().any(|table| metric.is_in(table))
        };
        let mut histograms: Vec<&Metric> = self.inventory.metrics().filter(may_have_bounds).collect();
        histograms.sort_by_key(|metric| metric.convention.is_none());
        let mut fits = Vec::new();
        for metric in histograms.into_iter().take(MAX_HISTOGRAMS) {
            fits.extend(bucket_fit(metric, &self.read(metric)?));
        }
        Ok(fits)
    }

    /// The loop first.
    pub fn span_fits(&self) -> Result<Vec<SpanFit>> {
        let spans = self.spans()?;
        let mut names = BTreeMap::from([(None, rl::LOOP_DURATION.to_owned())]);
        let timed = self.inventory.timed_phases().into_iter();
        names.extend(timed.map(|phase| (Some(phase), format!("rl.{phase}.duration"))));

        let mut fits = Vec::new();
        for (phase, name) in names {
            let Some(tracks) = spans.durations_of(&name) else { continue };
            let points = || tracks.iter().flat_map(|track| &track.points);
            let Some(first) = points().min_by_key(|point| point.time) else { continue };
            let pairs = tracks.iter().flat_map(|track| track.points.windows(2));
            let recorded = self.history(&name)?.map(|history| history.surviving).unwrap_or_default();
            fits.push(SpanFit {
                phase: phase.map(str::to_owned),
                count: points().count(),
                first: Reading { step: first.step.0, time: first.time.map(UnixNanos::seconds), value: first.value },
                seconds: upper_median(points().map(|point| point.value / 1e3)).unwrap_or_default(),
                recorded: upper_median(recorded.iter().map(|reading| reading.value / 1e3)),
                interval: upper_median(pairs.filter_map(|pair| Some(pair[1].time?.seconds_since(pair[0].time?)))),
            });
        }
        Ok(fits)
    }
}

fn bucket_fit(metric: &Metric, tracks: &[Track]) -> Option<BucketFit> {
    let (mut count, mut sum, mut is_exact) = (0.0, 0.0, true);
    let (mut below, mut above) = (Outside::default(), Outside::default());
    for track in tracks {
        for (index, point) in track.points.iter().enumerate() {
            let Some(histogram) = track.distribution(index).map(|observed| &observed.histogram) else { continue };
            let BucketLayout::Explicit { bounds } = &histogram.layout else { continue };
            let Some(least) = bounds.iter().position(|&bound| bound > 0.0) else { continue };
            let at = Reading { step: point.step.0, time: point.time.map(UnixNanos::seconds), value: point.value };
            below.add(bounds[least], count_in(histogram, least), at);
            above.add(bounds[bounds.len() - 1], count_in(histogram, bounds.len()), at);
            (count, sum) = (count + histogram.count, sum + histogram.sum);
            is_exact &= !track.is_windowed() && histogram.count <= 1.0;
        }
    }
    let (metric, unit) = (metric.name.clone(), metric.unit.clone());
    (count > 0.0).then_some(BucketFit { metric, unit, count, mean: sum / count, below, above, is_exact })
}

fn count_in(histogram: &Histogram, index: usize) -> f64 {
    histogram.positive.iter().find(|bucket| bucket.index == index as i32).map_or(0.0, |bucket| bucket.count)
}

impl Outside {
    fn add(&mut self, bound: f64, count: f64, at: Reading) {
        if count > 0.0 {
            let first = self.first.filter(|first| first.time <= at.time).or(Some(at));
            *self = Self { bound, count: self.count + count, first };
        }
    }
}
