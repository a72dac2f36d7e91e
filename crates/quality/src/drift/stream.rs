//! Reads a model's stored features into summaries. Here a period holds its start but not its end.

use std::collections::{BTreeMap, BTreeSet};

use loopscope_conventions::features::{CATEGORIES, CATEGORY, FEATURE, MODEL, ROWS, VALUES};
use loopscope_drift::{Column, Profile, Summary};
use loopscope_model::{Observation, Selector, TimeRange, UnixMillis};
use loopscope_serving::Period;
use loopscope_store::{Selection, Store};
use rayon::prelude::*;

use crate::{Error, Result};

/// A long period is read in slices of about this many rows, which bounds the memory that it takes.
const SLICE_ROWS: u64 = 1_000_000;
const MOST_READINGS: u64 = 200_000_000;

/// The models that were sent features.
pub fn models(store: &dyn Store, period: Period) -> Result<BTreeSet<String>> {
    Ok(store.observations().label_values(MODEL, &Selector::named(ROWS), range(period))?)
}

/// The number of rows in each stretch of `step` seconds that has any, by the stretch's place since 1970.
pub fn rows_by_step(store: &dyn Store, model: &str, period: Period, step: u32) -> Result<BTreeMap<i64, u64>> {
    let mut rows = BTreeMap::new();
    for slice in slices(store, model, period)? {
        each_row(store, model, slice, |time| *rows.entry(time.0.div_euclid(i64::from(step) * 1000)).or_default() += 1)?;
    }
    Ok(rows)
}

/// Bounded. Each slice is bounded once and their sum once more, so no rank is off by more than two parts in 500.
pub fn profile(store: &dyn Store, model: &str, period: Period) -> Result<Profile> {
    let (mut rows, mut parts) = (0, BTreeMap::<String, Vec<Summary>>::new());
    for slice in slices(store, model, period)? {
        for (feature, summary) in summaries(store, model, slice)? {
            parts.entry(feature).or_default().push(summary);
        }
        each_row(store, model, slice, |_| rows += 1)?;
    }
    let whole = |(feature, parts): (_, Vec<_>)| (feature, Summary { rows, ..Summary::merged(parts.iter()).bounded() });
    Ok(Profile { rows, columns: parts.into_iter().map(whole).collect() })
}

/// How many features it was sent.
pub fn width(store: &dyn Store, model: &str, period: Period) -> Result<u64> {
    let of_metric = |metric| {
        let selector = Selector::named(metric).and_equal(MODEL, model);
        Ok(store.observations().label_values(FEATURE, &selector, range(period))?.len() as u64)
    };
    [VALUES, CATEGORIES].into_iter().map(of_metric).sum()
}

/// The features that it was sent, as the store spells them.
pub fn features(store: &dyn Store, model: &str, period: Period) -> Result<BTreeSet<String>> {
    let mut features = BTreeSet::new();
    for metric in [VALUES, CATEGORIES] {
        let selector = Selector::named(metric).and_equal(MODEL, model);
        features.extend(store.observations().label_values(FEATURE, &selector, range(period))?);
    }
    Ok(features)
}

/// At most this many values would be read for a profile.
pub fn readings(store: &dyn Store, model: &str, period: Period) -> Result<u64> {
    let of_metric = |metric| Ok(records(&*select(store, metric, model, range(period))?));
    [ROWS, VALUES, CATEGORIES].into_iter().map(of_metric).sum()
}

pub fn check_cost(model: &str, readings: u64) -> Result<()> {
    if readings > MOST_READINGS {
        return Err(Error::TooManyReadings { model: model.to_owned(), found: readings, limit: MOST_READINGS });
    }
    Ok(())
}

fn summaries(store: &dyn Store, model: &str, slice: TimeRange) -> Result<Vec<(String, Summary)>> {
    let (values, categories) = (select(store, VALUES, model, slice)?, select(store, CATEGORIES, model, slice)?);
    // Each feature's places among the values and among the categories.
    let mut places = BTreeMap::<&str, [Vec<usize>; 2]>::new();
    for (side, selection) in [&values, &categories].into_iter().enumerate() {
        for (place, labels) in selection.all_labels().enumerate() {
            places.entry(labels.get(FEATURE).unwrap_or_default()).or_default()[side].push(place);
        }
    }
    let summarise = |(feature, [of_values, of_categories]): (&str, [Vec<usize>; 2])| {
        let (mut column, mut records) = (Column::default(), Vec::new());
        for place in of_values {
            values.read(place, &mut records)?;
            records.iter().for_each(|record| column.push_number(record.value));
        }
        for place in of_categories {
            categories.read(place, &mut records)?;
            match categories.labels(place).get(CATEGORY) {
                Some(category) => records.iter().for_each(|_| column.push_text(category)),
                None => records.iter().for_each(|_| column.push_other()),
            }
        }
        Ok((feature.to_owned(), Summary::of(column, 0).bounded()))
    };
    let mut summaries: Vec<(String, Summary)> = places.into_par_iter().map(summarise).collect::<Result<_>>()?;
    // A selection may hold series with nothing in the range.
    summaries.retain(|(_, summary)| summary.kind().is_some());
    Ok(summaries)
}

fn each_row(store: &dyn Store, model: &str, slice: TimeRange, mut visit: impl FnMut(UnixMillis)) -> Result<()> {
    let rows = select(store, ROWS, model, slice)?;
    for place in 0..rows.len() {
        rows.records(place)?.iter().for_each(|row| visit(row.time));
    }
    Ok(())
}

/// Even parts of the time in which the period has rows.
fn slices(store: &dyn Store, model: &str, period: Period) -> Result<Vec<TimeRange>> {
    let range = range(period);
    let rows = select(store, ROWS, model, range)?;
    let extent = (0..rows.len()).map(|place| rows.stats(place).extent).reduce(TimeRange::hull);
    let Some(extent) = extent else { return Ok(Vec::new()) };
    check_cost(model, records(&*rows))?;
    let (first, last) = (range.start.max(extent.start).0, range.end.min(extent.end).0);
    let length = (last - first).max(0) / records(&*rows).div_ceil(SLICE_ROWS).max(1) as i64 + 1;
    let slice = |start: i64| TimeRange::new(UnixMillis(start), UnixMillis(last.min(start + length - 1)));
    Ok((first..=last).step_by(length as usize).map(slice).collect())
}

fn select<'a>(
    store: &'a dyn Store,
    metric: &str,
    model: &str,
    range: TimeRange,
) -> Result<Box<dyn Selection<Observation> + 'a>> {
    Ok(store.observations().select(&Selector::named(metric).and_equal(MODEL, model), range)?)
}

fn records(selection: &dyn Selection<Observation>) -> u64 {
    (0..selection.len()).map(|place| selection.stats(place).records).sum()
}

fn range(period: Period) -> TimeRange {
    let after = UnixMillis::from_seconds(period.end);
    TimeRange::new(UnixMillis::from_seconds(period.start), UnixMillis(after.0.saturating_sub(1)))
}
