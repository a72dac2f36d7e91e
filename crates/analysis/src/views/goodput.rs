//! How much of a run's wall time went into steps that it kept, and where the rest went.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::timing::{Stretch, TimeUse};
use crate::{Result, Run};

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Goodput {
    /// Null where the run's progress has no times, or none of it lies in the window.
    #[schema(required)]
    pub start: Option<f64>,
    #[schema(required)]
    pub end: Option<f64>,
    pub wall_seconds: f64,
    /// The productive share, from 0 to 1.
    #[schema(required)]
    pub goodput: Option<f64>,
    /// `ml.gpu.count`, or else the number of ranks.
    #[schema(required)]
    pub gpus: Option<f64>,
    /// Every use, always in the same order. They add up to `wall_seconds`.
    pub parts: Vec<GoodputPart>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GoodputPart {
    pub name: TimeUse,
    pub seconds: f64,
}

impl Goodput {
    pub fn seconds(&self, of: TimeUse) -> f64 {
        self.parts[of as usize].seconds
    }
}

impl Run {
    /// A stretch that the window cuts counts in proportion.
    pub fn goodput(&self, start: Option<f64>, end: Option<f64>) -> Result<Goodput> {
        let ledger = self.ledger()?;
        let clip = |stretch: &Stretch| {
            let (from, to) = (stretch.start.max(start.unwrap_or(f64::MIN)), stretch.end.min(end.unwrap_or(f64::MAX)));
            (from < to).then_some((from, to))
        };
        let within: Vec<_> = ledger.stretches.iter().filter_map(|stretch| Some((stretch, clip(stretch)?))).collect();
        let part = |name: TimeUse| {
            let each = within.iter().map(|(stretch, (from, to))| stretch.spent(name) * (to - from) / stretch.seconds());
            GoodputPart { name, seconds: each.fold(0.0, |sum, seconds| sum + seconds) }
        };
        let parts = TimeUse::ALL.map(part).to_vec();
        let (start, end) = (within.first().map(|&(_, (from, _))| from), within.last().map(|&(_, (_, to))| to));
        let wall = start.zip(end).map(|(start, end)| end - start);
        Ok(Goodput {
            start,
            end,
            wall_seconds: wall.unwrap_or_default(),
            goodput: wall.map(|wall| (parts[TimeUse::Productive as usize].seconds / wall).min(1.0)),
            gpus: self.gpu_count()?,
            parts,
        })
    }
}
