//! A run of one series' records, wherever it is kept, and how to decode it.

use std::sync::Arc;

use hashbrown::HashMap;
use loopscope_model::{Record, TimeRange};
use loopscope_store::{Result, StoreError};
use parking_lot::{Mutex, RwLock};

use super::pages::{Chain, Pages};
use super::stretches::Stretches;
use crate::codec::bytes::{Malformed, unseal};
use crate::codec::columns::{self, Decoded};
use crate::codec::{Layout, packed};
use crate::segment::Segment;

/// How many decoded axis values one reader keeps.
const KEPT_AXIS_VALUES: usize = 1 << 19;

/// A stretch of a segment.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub offset: u64,
    pub length: u32,
}

impl Place {
    pub fn end(self) -> u64 {
        self.offset.wrapping_add(u64::from(self.length))
    }

    /// Reads it, checks it and hands it to `parse`.
    pub fn load<T>(self, segment: &Segment, parse: impl FnOnce(&[u8]) -> Result<T, Malformed>) -> Result<T> {
        Scan::default().load(segment, self, parse)
    }
}

#[derive(Clone)]
pub struct Chunk {
    pub records: u32,
    pub extent: TimeRange,
    /// Its records all sort after those of the chunk before it in the same head or segment.
    pub follows: bool,
    pub body: Body,
}

#[derive(Clone)]
pub enum Body {
    /// As they arrived: unsorted, and with copies. The records of other bodies are normalised.
    Packed {
        pages: Arc<RwLock<Pages>>,
        chain: Chain,
        last_word: u64,
    },
    Sealed {
        bytes: Arc<[u8]>,
        axis_length: usize,
    },
    Stored {
        segment: Arc<Segment>,
        axis: Place,
        values: Place,
        summary: Option<Arc<[u8]>>,
    },
}

pub fn extent_of<R: Record>(records: &[R]) -> TimeRange {
    records.iter().map(R::extent).reduce(TimeRange::hull).unwrap_or_default()
}

impl Chunk {
    pub fn bytes(&self) -> usize {
        match &self.body {
            Body::Packed { chain, last_word, .. } => chain.bytes() + size_of_val(last_word),
            Body::Sealed { bytes, .. } => bytes.len(),
            Body::Stored { values, .. } => values.length as usize,
        }
    }

    pub fn is_normalized(&self) -> bool {
        !matches!(self.body, Body::Packed { .. })
    }

    /// Appends its records.
    pub fn decode<R: Layout>(&self, scan: &Scan, records: &mut Vec<R>) -> Result<()> {
        match &self.body {
            Body::Stored { segment, axis, values, .. } => {
                let axis = scan.axis::<R>(segment, *axis)?;
                scan.load(segment, *values, |values| columns::decode(&axis, values, records))
            }
            Body::Packed { pages, chain, last_word } => {
                let words = pages.read().copy(*chain, *last_word);
                packed::decode(&words, self.records, records);
                Ok(())
            }
            Body::Sealed { bytes, axis_length } => {
                let (axis, values) = bytes.split_at(*axis_length);
                Decoded::axis::<R>(axis).and_then(|axis| columns::decode(&axis, values, records)).map_err(|Malformed| {
                    StoreError::Damaged("records in memory do not decode; restart the server".into())
                })
            }
        }
    }
}

/// What one reader keeps from chunk to chunk. The default keeps nothing.
#[derive(Default)]
pub struct Scan {
    /// Those that it has decoded, for the other series that share them.
    axes: Option<Mutex<KeptAxes>>,
    stretches: Stretches,
}

#[derive(Default)]
struct KeptAxes {
    by_place: HashMap<(u64, u64), Arc<Decoded>>,
    values: usize,
}

impl Scan {
    /// For many chunks that are not known beforehand.
    pub fn of_many() -> Self {
        Self { axes: Some(Mutex::default()), ..Self::default() }
    }

    pub fn of<'a>(chunks: impl Iterator<Item = &'a Chunk>) -> Self {
        let (mut of_axes, mut of_values) = (Vec::new(), Vec::new());
        for chunk in chunks {
            if let Body::Stored { segment, axis, values, .. } = &chunk.body {
                of_axes.push((segment.info.id, *axis));
                of_values.push((segment.info.id, *values));
            }
        }
        // Apart, each list is mostly in order already.
        of_axes.append(&mut of_values);
        Self { stretches: Stretches::covering(of_axes), ..Self::of_many() }
    }

    fn load<T>(&self, segment: &Segment, place: Place, parse: impl FnOnce(&[u8]) -> Result<T, Malformed>) -> Result<T> {
        let parsed = self.stretches.read(segment, place, |sealed| unseal(sealed).and_then(parse))?;
        parsed.map_err(|Malformed| segment.malformed(place.offset))
    }

    fn axis<R: Layout>(&self, segment: &Segment, place: Place) -> Result<Arc<Decoded>> {
        let key = (segment.info.id, place.offset);
        if let Some(axis) = self.axes.as_ref().and_then(|kept| kept.lock().by_place.get(&key).cloned()) {
            return Ok(axis);
        }
        let axis = Arc::new(self.load(segment, place, Decoded::axis::<R>)?);
        if let Some(mut kept) = self.axes.as_ref().map(Mutex::lock) {
            if kept.values > KEPT_AXIS_VALUES {
                *kept = KeptAxes::default();
            }
            // The rest is what an entry costs, however short its axis.
            kept.values += axis.len() + 24;
            kept.by_place.insert(key, axis.clone());
        }
        Ok(axis)
    }
}
