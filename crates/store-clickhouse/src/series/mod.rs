//! Series of every kind: an index of their labels, and a table of records for each kind.

mod cache;
mod content;
mod index;
mod known;
mod layout;
mod matching;
mod reading;
mod selection;
mod table;
mod totals;
mod write;

use loopscope_model::{Labels, label};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

pub use self::index::{INDEX, Index};
pub use self::layout::Layout;
pub use self::table::Series;
pub use self::totals::Deltas;
pub use self::write::Registry;

/// Where a series' records lie in their table. Every server works out the same key, and it is part of the format.
#[derive(Debug, Clone, Copy)]
pub struct Key {
    /// A digest of the run or, without one, of the metric's name: what is read together lies together.
    pub family: u32,
    pub series: u64,
}

impl Key {
    pub fn of(labels: &Labels) -> Self {
        let mut digest = Xxh3Default::new();
        for part in labels.iter().flat_map(|(name, value)| [name, value]) {
            digest.update(part.as_bytes());
            // No text holds this byte.
            digest.update(&[0xff]);
        }
        let family = labels.get(label::RUN).unwrap_or(labels.name());
        Self { family: xxh3_64(family.as_bytes()) as u32, series: digest.digest() }
    }
}
