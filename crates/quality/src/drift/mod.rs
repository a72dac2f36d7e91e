//! How the inputs of models, and the lengths of services' prompts and outputs, move from window to window.
//!
//! Features are stored as they were sent. A window is summarised when it is read, and compared with the reference.

mod admission;
mod gauges;
mod lengths;
mod model;
mod reference;
mod shelf;
mod stream;
pub mod views;

use loopscope_drift::{ColumnDrift, Comparison, Policy, Status};
use loopscope_serving::Period;
use serde::Serialize;
use utoipa::ToSchema;

pub use self::admission::fold_excess_categories;
pub use self::gauges::SCORE_METRIC;
pub(crate) use self::gauges::{described, scores};
pub use self::lengths::Lengths;
pub use self::model::Inputs;
pub use self::reference::{Origin, Reference};

/// A window grows until it has this many rows.
const LEAST_ROWS: u64 = 30;
/// Where a range would have more, its windows are made longer.
const MOST_WINDOWS: usize = 150;

/// Windows are tested all day, so at the usual level of 0.05 a healthy model would raise an alarm in every twentieth.
fn policy() -> Policy {
    let least_values = LEAST_ROWS as f64;
    Policy { alpha: 0.001, least_values, wants_exact_p_values: false, wants_overlays: true, ..Policy::default() }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = DriftWindow)]
pub struct Window {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl Window {
    pub fn is_scored(&self) -> bool {
        self.comparison.scored_columns > 0
    }

    /// The features that have changed type, or have no value though the reference has too many for that to be chance.
    pub fn broken(&self) -> impl Iterator<Item = &ColumnDrift> {
        let Comparison { columns, current_rows: rows, alpha, .. } = &self.comparison;
        columns.iter().filter(move |column| match column.status {
            _ if *rows < LEAST_ROWS => false,
            Status::TypeChanged => true,
            Status::Missing => column.reference.as_ref().is_some_and(|it| it.missing_share.powf(*rows as f64) < *alpha),
            _ => false,
        })
    }
}
