//! What the routes say about models.

mod classes;
mod curves;

use std::collections::BTreeMap;

use loopscope_model::{TimeRange, UnixMillis};
use loopscope_store::Store;
use serde::Serialize;
use utoipa::ToSchema;

pub use self::classes::{ClassFigures, Confusion};
pub use self::curves::Curves;
use crate::figures::{Confidence, Estimate, Figures, Measure, Tally};
use crate::{Model, Prediction, Result, Task, Version};

#[derive(Debug, Serialize, ToSchema)]
pub struct ModelList {
    pub models: Vec<ModelSummary>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ModelSummary {
    pub name: String,
    pub task: Task,
    /// Where the figures begin. It is after the start that was asked for if the window held too much.
    pub start: f64,
    /// The oldest first.
    pub versions: Vec<VersionSummary>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ModelVersionSummary)]
pub struct VersionSummary {
    /// Empty where the rows named none.
    pub version: String,
    /// Its first and last prediction in the window.
    pub first_time: f64,
    pub last_time: f64,
    pub figures: Figures,
    pub business: BTreeMap<String, Business>,
    /// In accuracy or MAE, against the baseline version.
    #[schema(required)]
    pub change: Option<VersionChange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[schema(as = BusinessFigure)]
pub struct Business {
    /// The predictions that have this figure.
    pub count: u64,
    pub sum: f64,
    pub mean: f64,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ModelVersionChange)]
pub struct VersionChange {
    pub baseline: String,
    /// This version's figure, less the baseline's.
    pub difference: Estimate,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ModelDetail {
    pub name: String,
    pub task: Task,
    /// Given where probabilities were sent for the classes 0 and 1: the least that counts as 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub threshold: Option<f64>,
    /// Those that predicted in the window, the oldest first.
    pub versions: Vec<VersionDetail>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ModelVersionDetail)]
pub struct VersionDetail {
    #[serde(flatten)]
    pub summary: VersionSummary,
    /// Those that were predicted or true, in order of name.
    pub classes: Vec<ClassFigures>,
    #[schema(required)]
    pub confusion: Option<Confusion>,
    pub curves: Curves,
}

#[derive(Debug, Clone)]
pub struct DetailQuery {
    pub range: TimeRange,
    /// In each curve, at most.
    pub points: usize,
    /// The version that the others are compared with. Without one in the window, each is with the one before it.
    pub baseline: Option<String>,
}

pub fn models(store: &dyn Store, range: TimeRange) -> Result<ModelList> {
    let summary = |model: Model| {
        let versions = summaries(&model, None).into_iter().map(|(summary, _)| summary).collect();
        ModelSummary { task: model.task, start: model.range.start.seconds(), versions, name: model.name }
    };
    Ok(ModelList { models: Model::each(store, range)?.map(|model| model.map(summary)).collect::<Result<_>>()? })
}

pub fn model(store: &dyn Store, name: &str, query: &DetailQuery) -> Result<ModelDetail> {
    let model = Model::read(store, name, query.range)?;
    let step = curves::step(&model, query.points);
    let detail = |((summary, tally), version): ((VersionSummary, Tally), &Version)| VersionDetail {
        summary,
        classes: ClassFigures::all(&model, &tally),
        confusion: Confusion::of(&model, version, &tally),
        curves: Curves::of(&model, version, step),
    };
    let versions = summaries(&model, query.baseline.as_deref()).into_iter().zip(&model.versions).map(detail).collect();
    Ok(ModelDetail { name: model.name, task: model.task, threshold: model.threshold, versions })
}

fn summaries(model: &Model, baseline: Option<&str>) -> Vec<(VersionSummary, Tally)> {
    let tally = |predictions: &[Prediction]| Tally::of(model.task, predictions);
    let tallies: Vec<Tally> = model.versions.iter().map(|version| tally(&version.predictions)).collect();
    let chosen = model.versions.iter().position(|version| Some(version.name.as_str()) == baseline);
    let change = |place: usize| {
        let other = chosen.or(place.checked_sub(1)).filter(|&other| other != place)?;
        let change = Measure::main(model.task).change(&tallies[other], &tallies[place], Confidence::USUAL)?;
        Some(VersionChange { baseline: model.versions[other].name.clone(), difference: change.difference })
    };
    let summary = |(place, version): (usize, &Version)| VersionSummary {
        version: version.name.clone(),
        first_time: version.extent().start.seconds(),
        last_time: version.extent().end.seconds(),
        figures: Figures::of(&tallies[place]),
        business: (version.business.iter())
            .filter_map(|(name, values)| Some((name.clone(), Business::of(values)?)))
            .collect(),
        change: change(place),
    };
    let summaries: Vec<_> = model.versions.iter().enumerate().map(summary).collect();
    summaries.into_iter().zip(tallies).collect()
}

impl Business {
    pub fn of(values: &[(UnixMillis, f64)]) -> Option<Self> {
        let sum: f64 = values.iter().map(|(_, value)| value).sum();
        (!values.is_empty()).then(|| Self { count: values.len() as u64, sum, mean: sum / values.len() as f64 })
    }
}
