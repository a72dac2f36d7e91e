//! The series that a selector found, each with its chunks from the heads and from every segment.

use std::marker::PhantomData;

use hashbrown::HashMap;
use loopscope_model::{Labels, TimeRange, normalize};
use loopscope_store::{Result, Selection, SeriesStats};

use super::Stored;
use super::chunk::{Chunk, Scan};
use super::index::{Digest, LabelIndex};

/// Its chunks keep their segments' files alive, so it stays readable whatever is merged.
pub struct Found<R> {
    range: TimeRange,
    pub series: Vec<(Labels, Vec<Chunk>)>,
    places: HashMap<Digest, usize>,
    scan: Scan,
    record: PhantomData<R>,
}

impl<R: Stored> Found<R> {
    pub fn new(range: TimeRange) -> Self {
        Self { range, series: Vec::new(), places: HashMap::new(), scan: Scan::default(), record: PhantomData }
    }

    pub fn add(&mut self, index: &LabelIndex, series: u32, chunks: impl Iterator<Item = Chunk>) {
        let place = *self.places.entry(index.digest(series)).or_insert_with(|| {
            self.series.push((index.labels(series), Vec::with_capacity(1)));
            self.series.len() - 1
        });
        self.series[place].1.extend(chunks);
    }

    /// Puts each series' chunks in order of their start.
    pub fn finish(mut self) -> Self {
        self.series.iter_mut().for_each(|(_, chunks)| chunks.sort_by_key(|chunk| chunk.extent.start));
        let chunks = self.series.iter().flat_map(|(_, chunks)| chunks);
        let scan = if self.series.len() > 1 { Scan::of(chunks) } else { Scan::default() };
        Self { places: HashMap::new(), scan, ..self }
    }

    pub fn decode(&self, chunks: &[Chunk], records: &mut Vec<R>) -> Result<()> {
        records.clear();
        records.reserve(chunks.iter().map(|chunk| chunk.records as usize).sum());
        let mut is_normalized = true;
        for chunk in chunks {
            let start = records.len();
            chunk.decode(&self.scan, records)?;
            let unchecked = start.saturating_sub(1)..if chunk.is_normalized() { start + 1 } else { records.len() };
            is_normalized &= records.get(unchecked).is_some_and(|it| it.is_sorted_by(|a, b| a.order(b).is_lt()));
        }
        if !is_normalized {
            normalize(records);
        }
        let is_inside = |chunk: &Chunk| self.range.hull(chunk.extent) == self.range;
        if !chunks.iter().all(is_inside) {
            records.retain(|record| record.extent().overlaps(self.range));
        }
        Ok(())
    }
}

impl<R: Stored> Selection<R> for Found<R> {
    fn len(&self) -> usize {
        self.series.len()
    }

    fn labels(&self, index: usize) -> &Labels {
        &self.series[index].0
    }

    fn read(&self, index: usize, records: &mut Vec<R>) -> Result<()> {
        self.decode(&self.series[index].1, records)
    }

    fn stats(&self, index: usize) -> SeriesStats {
        let chunks = &self.series[index].1;
        SeriesStats {
            records: chunks.iter().map(|chunk| u64::from(chunk.records)).sum(),
            bytes: chunks.iter().map(|chunk| chunk.bytes() as u64).sum(),
            extent: chunks.iter().map(|chunk| chunk.extent).reduce(TimeRange::hull).unwrap_or_default(),
        }
    }
}
