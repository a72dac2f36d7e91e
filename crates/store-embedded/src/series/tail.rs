//! One series in the head: its latest records packed as they came, behind any that have been sealed into columns.

use std::sync::Arc;

use loopscope_model::{TimeRange, UnixMillis, normalize};
use parking_lot::RwLock;

use super::Stored;
use super::chunk::{Body, Chunk, Scan, extent_of};
use super::pages::{Chain, Pages};
use crate::codec::columns::Columns;
use crate::codec::packed::{self, Packer};

/// From this many on, rows are sealed.
const MAX_ROWS: u32 = 2048;
const NOTHING: TimeRange = TimeRange { start: UnixMillis::MAX, end: UnixMillis::MIN };

pub struct Tail<R: Stored> {
    rows: Chain,
    packer: Packer<R>,
    count: u32,
    /// Of the rows.
    extent: TimeRange,
    has_repeats: bool,
    sealed: Option<Box<Sealed<R>>>,
}

struct Sealed<R> {
    chunks: Vec<Chunk>,
    last: Option<R>,
    records: u32,
    bytes: usize,
}

impl<R: Stored> Default for Tail<R> {
    fn default() -> Self {
        Self {
            rows: Chain::default(),
            packer: Packer::default(),
            count: 0,
            extent: NOTHING,
            has_repeats: false,
            sealed: None,
        }
    }
}

impl<R: Stored> Tail<R> {
    fn sealed_bytes(&self) -> usize {
        self.sealed.as_ref().map_or(0, |sealed| sealed.bytes)
    }

    /// Keeps `sealed_bytes`, which is the total of all tails, up to date.
    #[inline]
    pub fn push(&mut self, record: &R, pages: &mut Pages, sealed_bytes: &mut usize) {
        self.packer.write(record, |word| pages.push(&mut self.rows, word));
        self.count += 1;
        self.extent = self.extent.hull(record.extent());
        self.has_repeats |= record.is_repeated();
        // Repeats are merged with all that is sealed, so they wait until they are as many.
        let sealed = self.sealed.as_ref().filter(|_| self.has_repeats).map_or(0, |sealed| sealed.records);
        if self.count >= MAX_ROWS.max(sealed) {
            *sealed_bytes -= self.sealed_bytes();
            self.seal(pages);
            *sealed_bytes += self.sealed_bytes();
        }
    }

    #[cold]
    fn seal(&mut self, pages: &mut Pages) {
        let mut records = Vec::with_capacity(self.count as usize);
        let reopened = if self.has_repeats { self.sealed_chunks() } else { &[] };
        // What does not decode stays as it is, and reading it says so.
        if reopened.iter().any(|chunk| chunk.decode(&Scan::default(), &mut records).is_err()) {
            return;
        }
        packed::decode::<R>(&pages.copy(self.rows, self.packer.last_word()), self.count, &mut records);
        normalize(&mut records);

        let empty = || Box::new(Sealed { chunks: Vec::new(), last: None, records: 0, bytes: 0 });
        let mut sealed = self.sealed.take().filter(|_| !self.has_repeats).unwrap_or_else(empty);
        let mut columns = Columns::default();
        for records in records.chunks(R::CHUNK_RECORDS) {
            let mut bytes = Vec::new();
            columns.fill(records);
            columns.encode_axis::<R>(&mut bytes);
            let axis_length = bytes.len();
            columns.encode_values::<R>(&mut bytes);
            sealed.records += records.len() as u32;
            sealed.bytes += bytes.len() + size_of::<Chunk>();
            sealed.chunks.push(Chunk {
                records: records.len() as u32,
                extent: extent_of(records),
                follows: sealed.last.as_ref().is_some_and(|last| last.order(&records[0]).is_lt()),
                body: Body::Sealed { bytes: bytes.into(), axis_length },
            });
            sealed.last = records.last().cloned();
        }
        pages.retire(self.rows);
        *self = Self { sealed: Some(sealed), ..Self::default() };
    }

    fn sealed_chunks(&self) -> &[Chunk] {
        self.sealed.as_ref().map_or(&[], |sealed| &sealed.chunks)
    }

    fn has_rows_in(&self, range: TimeRange) -> bool {
        self.count > 0 && self.extent.overlaps(range)
    }

    pub fn overlaps(&self, range: TimeRange) -> bool {
        self.has_rows_in(range) || self.sealed_chunks().iter().any(|chunk| chunk.extent.overlaps(range))
    }

    /// Later writes leave them as they are.
    pub fn chunks(&self, pages: &Arc<RwLock<Pages>>, range: TimeRange) -> impl Iterator<Item = Chunk> {
        let rows = self.has_rows_in(range).then(|| Chunk {
            records: self.count,
            extent: self.extent,
            follows: false,
            body: Body::Packed { pages: pages.clone(), chain: self.rows, last_word: self.packer.last_word() },
        });
        self.sealed_chunks().iter().filter(move |chunk| chunk.extent.overlaps(range)).cloned().chain(rows)
    }
}
