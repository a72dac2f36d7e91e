//! Turns what a framework logged under its own names into the tracks of an `rl.*` metric.

use std::collections::{BTreeMap, HashMap};

use loopscope_conventions::frameworks::{Source, Treatment};
use loopscope_conventions::rl::Kind;
use loopscope_model::{Labels, Step, StepPoint, label};

use crate::track::{Detail, Track, upper_median};
use crate::{Result, Run};

/// A total's first value counts as one step's amount only if it is at most this many times the usual one.
const PLAUSIBLE_FIRST_AMOUNT: f64 = 3.0;

impl Run {
    /// Durations, which are the histograms, come in milliseconds.
    pub(crate) fn read_alias(&self, source: &Source, kind: Kind) -> Result<Vec<Track>> {
        let mut tracks = Vec::new();
        for metric in source.logged.iter().filter_map(|name| self.inventory.logged_as(name)) {
            tracks.extend(self.read(metric)?);
        }
        if source.logged.len() > 1 {
            tracks = summed(tracks);
        }
        for track in &mut tracks {
            treat(track, source.treatment);
            track.kind = kind;
        }
        Ok(tracks)
    }
}

/// What a source's values are multiplied by.
pub(crate) fn factor(source: &Source, kind: Kind) -> f64 {
    match (source.treatment, kind) {
        (Treatment::Negated, _) => -1.0,
        (Treatment::Millis, _) | (_, Kind::Counter | Kind::Gauge) => 1.0,
        (_, Kind::Histogram) => 1000.0,
    }
}

fn treat(track: &mut Track, treatment: Treatment) {
    let steps = |point: &StepPoint| point.step.0 as f64;
    match treatment {
        Treatment::AsLogged | Treatment::Millis | Treatment::Negated => {}
        Treatment::CountOf => track.points.iter_mut().for_each(|point| point.value = 1.0),
        // A counter that was exported as one already holds amounts.
        Treatment::Total if track.kind == Kind::Counter => {}
        Treatment::Total | Treatment::StepsOf => {
            let amounts =
                increases(&track.points, if treatment == Treatment::Total { |point| point.value } else { steps });
            let with_amount = |(point, amount): (&StepPoint, Option<f64>)| Some(StepPoint { value: amount?, ..*point });
            track.points = track.points.iter().zip(amounts).filter_map(with_amount).collect();
            track.details.clear();
        }
        Treatment::MeanOfSteps => {
            let detail =
                |steps: Option<f64>| Detail { iterations: steps.filter(|&steps| steps > 0.0), ..Detail::default() };
            track.details = increases(&track.points, steps).into_iter().map(detail).collect();
        }
    }
}

/// What each point adds to a running total. Where the total begins or falls, that is unknown: it may have begun from
/// nothing, or from a checkpoint.
fn increases(points: &[StepPoint], total: fn(&StepPoint) -> f64) -> Vec<Option<f64>> {
    let rise = |pair: &[StepPoint]| Some(total(&pair[1]) - total(&pair[0])).filter(|&rise| rise >= 0.0);
    let usual = upper_median(points.windows(2).filter_map(rise));
    let from_nothing =
        |point| Some(total(point)).filter(|&first| usual.is_none_or(|usual| first <= PLAUSIBLE_FIRST_AMOUNT * usual));
    let later = points.windows(2).map(|pair| rise(pair).or_else(|| from_nothing(&pair[1])));
    points.first().map(from_nothing).into_iter().chain(later).collect()
}

/// Adds up each writer's values of several metrics. A step's first values go together, then its second ones.
fn summed(tracks: Vec<Track>) -> Vec<Track> {
    let mut by_writer: BTreeMap<Labels, Vec<Track>> = BTreeMap::new();
    for track in tracks {
        by_writer
            .entry(track.labels.retain(|name| name != label::NAME && name != label::ORIGINAL_NAME))
            .or_default()
            .push(track);
    }
    let sum = |mut parts: Vec<Track>| {
        parts.sort_by_key(|part| part.points.len());
        let mut total = parts.pop()?;
        let places: HashMap<(Step, usize), usize> = occurrences(&total.points).zip(0..).collect();
        for part in parts {
            for (key, point) in occurrences(&part.points).zip(&part.points) {
                match places.get(&key) {
                    Some(&place) => total.points[place].value += point.value,
                    None => total.points.push(*point),
                }
            }
        }
        total.details.clear();
        Some(total)
    };
    by_writer.into_values().filter_map(sum).collect()
}

fn occurrences(points: &[StepPoint]) -> impl Iterator<Item = (Step, usize)> {
    let mut seen: HashMap<Step, usize> = HashMap::new();
    points.iter().map(move |point| (point.step, *seen.entry(point.step).and_modify(|count| *count += 1).or_default()))
}
