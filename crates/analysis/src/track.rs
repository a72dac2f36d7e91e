//! One writer's values of one metric, against steps: the form that all of a run's data takes.

use std::borrow::Cow;

use loopscope_conventions::attribute::{RANK_ATTRIBUTES, RANK_LABELS};
use loopscope_conventions::rl::Kind;
use loopscope_model::{Attributes, Distribution, Labels, Resource, Step, StepIdentity, StepPoint, UnixNanos, label};

/// Where a track's steps come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stepping {
    /// They were sent with the values.
    Own,
    /// The latest iteration that the resource had reported.
    Iterations,
    /// The same, going on from the count of the SDK's overflow point.
    Overflow,
    /// The resource's total of `rl.train.steps`.
    TrainSteps,
    /// The number of the export.
    Exports,
}

#[derive(Debug, Clone)]
pub(crate) struct Track {
    pub labels: Labels,
    pub kind: Kind,
    pub stepping: Stepping,
    /// When the writer began, where that is known to be before its first point.
    pub began: Option<UnixNanos>,
    /// In the order logged. A histogram's value is a mean; a counter's is an amount, not a running total.
    pub points: Vec<StepPoint>,
    /// One for each point, or none at all.
    pub details: Vec<Detail>,
}

/// What a point of an exported metric sums up.
#[derive(Debug, Clone, Default)]
pub(crate) struct Detail {
    /// The export before this one, if the point has no step of its own.
    pub since: Option<UnixNanos>,
    pub distribution: Option<Distribution>,
    /// How many iterations the value is the mean of, where it was logged only now and then.
    pub iterations: Option<f64>,
    /// Each measurement attribute's total over the observations.
    pub measures: Vec<(String, f64)>,
}

/// A point whose time is known.
pub(crate) fn point_at(step: Step, time: UnixNanos, value: f64) -> StepPoint {
    StepPoint { step, value, time: Some(time), arrival: time, identity: StepIdentity::Content(0) }
}

pub(crate) fn rank_of(labels: &Labels) -> Option<&str> {
    RANK_LABELS.iter().find_map(|name| labels.get(name))
}

/// The rank of a span or a log.
pub(crate) fn rank_among<'a>(own: &'a Attributes, resource: &'a Resource) -> Option<Cow<'a, str>> {
    [own, &resource.attributes].into_iter().find_map(|source| RANK_ATTRIBUTES.iter().find_map(|key| source.text(key)))
}

/// An SDK process, an OTLP resource or a scraped target; `""` for rows that name no writer.
pub(crate) fn writer_of(labels: &Labels) -> &str {
    [label::WRITER, label::RESOURCE, label::INSTANCE].iter().find_map(|name| labels.get(name)).unwrap_or_default()
}

impl Track {
    pub fn new(labels: Labels, kind: Kind, stepping: Stepping) -> Self {
        Self { labels, kind, stepping, began: None, points: Vec::new(), details: Vec::new() }
    }

    /// From a stored step series, which is already in the order logged unless it has rows with no time.
    pub fn from_rows(labels: Labels, kind: Kind, mut points: Vec<StepPoint>) -> Self {
        let is_unordered =
            |point: &StepPoint| point.time.is_none() && matches!(point.identity, StepIdentity::Content(_));
        if points.iter().any(is_unordered) {
            points.sort_by_key(|point| point.arrival);
        }
        Self { points, ..Self::new(labels, kind, Stepping::Own) }
    }

    pub fn rank(&self) -> Option<&str> {
        rank_of(&self.labels)
    }

    pub fn writer(&self) -> &str {
        writer_of(&self.labels)
    }

    pub fn is_timed(&self) -> bool {
        self.points.iter().all(|point| point.time.is_some())
    }

    /// Whether each point sums up the time between two exports, rather than one step.
    pub fn is_windowed(&self) -> bool {
        self.stepping != Stepping::Own
    }

    pub fn distribution(&self, index: usize) -> Option<&Distribution> {
        self.details.get(index)?.distribution.as_ref()
    }

    /// How many observations a point stands for.
    pub fn count(&self, index: usize) -> f64 {
        self.distribution(index).map_or(1.0, |distribution| distribution.histogram.count)
    }

    pub fn iterations(&self, index: usize) -> f64 {
        self.details.get(index).and_then(|detail| detail.iterations).unwrap_or(1.0)
    }

    pub fn measure(&self, index: usize, name: &str) -> Option<f64> {
        self.details.get(index)?.measures.iter().find(|(key, _)| key == name).map(|&(_, total)| total)
    }
}

/// The middle value; of two, the greater. It is always one that occurred, as a stride between steps must be.
pub(crate) fn upper_median<T: Copy + PartialOrd>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.into_iter().filter(|value| value.partial_cmp(value).is_some()).collect();
    let middle = values.len().checked_sub(1)?.div_ceil(2);
    Some(*values.select_nth_unstable_by(middle, |a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal)).1)
}
