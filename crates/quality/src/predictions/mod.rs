//! A model's predictions in a window, each counted once and joined with its label.

mod answers;
mod join;
mod stored;
#[cfg(test)]
mod tests;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use loopscope_conventions::predictions as names;
use loopscope_model::{Selector, TimeRange, UnixMillis};
use loopscope_store::Store;
use serde::Serialize;
use utoipa::ToSchema;

use self::stored::Stored;
use crate::{Error, Result};

const MOST_READINGS: u64 = 10_000_000;
/// A window is halved no further than this, in milliseconds.
const SHORTEST_WINDOW: i64 = 60_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ModelTask)]
pub enum Task {
    Classification,
    Regression,
}

#[derive(Debug, Clone)]
pub struct Model {
    pub name: String,
    pub task: Task,
    /// Where probabilities were sent for 0 and 1, the least that counts as 1.
    pub threshold: Option<f64>,
    /// What was read.
    pub range: TimeRange,
    /// Every class that was predicted or true, in order. A regression has none.
    pub classes: Vec<String>,
    /// Those that predicted in the window, the oldest first.
    pub versions: Vec<Version>,
}

#[derive(Debug, Clone)]
pub struct Version {
    /// Empty where the rows named none.
    pub name: String,
    /// In order of time, and never empty.
    pub predictions: Vec<Prediction>,
    /// The values of each business figure, in the order of their predictions' times.
    pub business: BTreeMap<String, Vec<(UnixMillis, f64)>>,
}

/// In a classification, the numbers are places in [`Model::classes`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prediction {
    pub time: UnixMillis,
    pub predicted: f64,
    pub label: Option<f64>,
}

/// The models that may have predicted in the window.
pub fn model_names(store: &dyn Store, range: TimeRange) -> Result<BTreeSet<String>> {
    Ok(store.observations().label_values(names::MODEL, &Selector::named(names::PREDICTION), range)?)
}

impl Model {
    pub fn read(store: &dyn Store, name: &str, range: TimeRange) -> Result<Self> {
        Self::read_at_most(store, name, range, MOST_READINGS)
    }

    fn read_at_most(store: &dyn Store, name: &str, range: TimeRange, limit: u64) -> Result<Self> {
        let stored = Stored::read(store, name, range, limit)?;
        let answers::Meaning { task, threshold, classes, mut versions } =
            answers::interpret(join::join(&stored, range), &stored);
        versions::put_in_order(&mut versions, &stored.first_seen);
        Ok(Self { name: name.to_owned(), task, threshold, range, classes, versions })
    }

    /// Where the window holds too much, reads as much of its end as it can.
    fn read_latest(store: &dyn Store, name: &str, mut range: TimeRange, limit: u64) -> Result<Self> {
        loop {
            let half = range.end.0 / 2 - range.start.0 / 2;
            match Self::read_at_most(store, name, range, limit) {
                Err(Error::TooManyReadings { .. }) if half >= SHORTEST_WINDOW => range.start.0 += half,
                outcome => return outcome,
            }
        }
    }

    /// Every model that predicted in the window, one at a time. One that is too busy for any window is left out.
    pub fn each(store: &dyn Store, range: TimeRange) -> Result<impl Iterator<Item = Result<Self>>> {
        let read = move |name: String| match Self::read_latest(store, &name, range, MOST_READINGS) {
            Ok(model) if model.versions.is_empty() => None,
            Err(Error::TooManyReadings { .. }) => None,
            outcome => Some(outcome),
        };
        Ok(model_names(store, range)?.into_iter().filter_map(read))
    }
}

impl Version {
    /// From its first prediction in the window to its last.
    pub fn extent(&self) -> TimeRange {
        extent(&self.predictions).unwrap_or_default()
    }

    pub fn within(&self, range: TimeRange) -> &[Prediction] {
        within(&self.predictions, range, |prediction| prediction.time)
    }
}

pub fn extent(predictions: &[Prediction]) -> Option<TimeRange> {
    Some(TimeRange::new(predictions.first()?.time, predictions.last()?.time))
}

/// The items must be in order of time.
pub fn within<T>(items: &[T], range: TimeRange, time: impl Fn(&T) -> UnixMillis) -> &[T] {
    let items = &items[items.partition_point(|item| time(item) < range.start)..];
    &items[..items.partition_point(|item| time(item) <= range.end)]
}
