//! Turns a head, or several segments, into new segments: one series at a time, and a few chunks of it at a time.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use loopscope_model::{Labels, Selector, TimeRange, normalize};
use loopscope_store::Result;

use super::Stored;
use super::block::Block;
use super::chunk::{Chunk, Scan};
use super::directory::{Directory, deleted_series};
use super::head::SeriesHead;
use super::writer::{SegmentWriter, cluster_label};
use crate::partition::{Census, Partition, Plan, is_within_one_day};
use crate::segment::{Job, Segment};

pub fn flush<R: Stored>(head: &SeriesHead<R>, job: &Job<'_>) -> Result<Vec<Arc<Segment>>> {
    let mut segments = Vec::new();
    for with_runs in [true, false] {
        let order = head.sorted(with_runs);
        let chunks_of = |series| head.chunks(series, TimeRange::ALL).collect::<Vec<_>>();
        let plan = if with_runs {
            Plan::Keep(Partition::Runs)
        } else {
            let mut census = Census::default();
            order.iter().try_for_each(|&series| count_days::<R>(&chunks_of(series), &mut census))?;
            census.plan()
        };
        let mut output = Output::<R>::new(job, plan);
        order.iter().try_for_each(|&series| output.write(&head.index.labels(series), &chunks_of(series)))?;
        segments.extend(output.finish()?);
    }
    Ok(segments)
}

pub fn merge<R: Stored>(inputs: &[Arc<Segment>], job: &Job<'_>) -> Result<Vec<Arc<Segment>>> {
    let Some(partition) = inputs.first().map(|segment| segment.info.partition) else { return Ok(Vec::new()) };
    let plan = if partition == Partition::Scattered {
        let mut census = Census::default();
        visit_series(inputs, partition, job, |_, chunks| count_days::<R>(chunks, &mut census))?;
        census.plan()
    } else {
        Plan::Keep(partition)
    };
    let mut output = Output::<R>::new(job, plan);
    visit_series(inputs, partition, job, |labels, chunks| output.write(labels, chunks))?;
    output.finish()
}

fn count_days<R: Stored>(chunks: &[Chunk], census: &mut Census) -> Result<()> {
    for chunk in chunks {
        if is_within_one_day(chunk.extent) {
            census.add(chunk.extent.start, u64::from(chunk.records));
        } else {
            let mut records: Vec<R> = Vec::new();
            chunk.decode(&Scan::default(), &mut records)?;
            records.iter().for_each(|record| census.add(record.extent().start, 1));
        }
    }
    Ok(())
}

/// Visits each series once, in the order of a segment, with its chunks from all inputs.
pub(super) fn visit_series(
    inputs: &[Arc<Segment>],
    partition: Partition,
    job: &Job<'_>,
    mut visit: impl FnMut(&Labels, &[Chunk]) -> Result<()>,
) -> Result<()> {
    let key = cluster_label(partition);
    let mut cursors = inputs.iter().map(Cursor::open).collect::<Result<Vec<_>>>()?;
    let mut chunks = Vec::new();
    loop {
        job.go_on()?;
        let waiting = cursors.iter().filter_map(|cursor| cursor.labels.as_ref());
        // Most series are in every input, and equal labels are much quicker to compare.
        let first = waiting.reduce(|a, b| if a == b || (a.get(key), a) < (b.get(key), b) { a } else { b });
        let Some(labels) = first.cloned() else { return Ok(()) };
        chunks.clear();
        for cursor in cursors.iter_mut().filter(|cursor| cursor.labels.as_ref() == Some(&labels)) {
            chunks.extend(cursor.block.chunks(cursor.segment, cursor.series, TimeRange::ALL));
            cursor.advance()?;
        }
        visit(&labels, &chunks)?;
    }
}

/// Goes through a segment's series. It keeps its blocks out of the cache, which queries need more.
struct Cursor<'a> {
    segment: &'a Arc<Segment>,
    directory: Arc<Directory>,
    next_block: usize,
    block: Block,
    /// The block's series after `series`, less the deleted ones.
    rest: std::vec::IntoIter<u32>,
    series: u32,
    labels: Option<Labels>,
}

impl<'a> Cursor<'a> {
    fn open(segment: &'a Arc<Segment>) -> Result<Self> {
        let directory = Directory::of(segment)?;
        let mut cursor = Self {
            segment,
            directory,
            next_block: 0,
            block: Block::default(),
            rest: Default::default(),
            series: 0,
            labels: None,
        };
        cursor.advance().map(|()| cursor)
    }

    fn advance(&mut self) -> Result<()> {
        self.labels = None;
        loop {
            if let Some(series) = self.rest.next() {
                (self.series, self.labels) = (series, Some(self.block.index.labels(series)));
                return Ok(());
            }
            let Some((place, _)) = self.directory.blocks.get(self.next_block) else { return Ok(()) };
            self.block = place.load(self.segment, Block::parse)?;
            self.rest =
                self.block.matching(&Selector::default(), TimeRange::ALL, &deleted_series(self.segment)).into_iter();
            self.next_block += 1;
        }
    }
}

struct Output<'a, R> {
    job: &'a Job<'a>,
    plan: Plan,
    /// Each with the records that wait for their chunk to fill.
    writers: BTreeMap<Partition, (SegmentWriter, Vec<R>)>,
    scan: Scan,
    sorted: Vec<R>,
}

impl<'a, R: Stored> Output<'a, R> {
    fn new(job: &'a Job<'a>, plan: Plan) -> Self {
        Self { job, plan, writers: BTreeMap::new(), scan: Scan::of_many(), sorted: Vec::new() }
    }

    fn write(&mut self, labels: &Labels, chunks: &[Chunk]) -> Result<()> {
        // Each run is in order, so nothing below the least of their latest records is still to come.
        let mut runs: Vec<(&[Chunk], Vec<R>)> =
            chunks.chunk_by(|_, next| next.follows).map(|run| (run, Vec::new())).collect();
        while !runs.is_empty() {
            self.job.go_on()?;
            for (rest, records) in runs.iter_mut().filter(|(_, records)| records.is_empty()) {
                if let Some(chunk) = rest.split_off_first() {
                    chunk.decode(&self.scan, records)?;
                    normalize(records);
                }
            }
            let unfinished = runs.iter().filter(|(rest, _)| !rest.is_empty());
            let bound = unfinished.filter_map(|(_, records)| records.last()).min_by(|a, b| a.order(b)).cloned();
            for (_, records) in &mut runs {
                let ready = records.partition_point(|it| bound.as_ref().is_none_or(|bound| it.order(bound).is_le()));
                self.sorted.extend(records.drain(..ready));
            }
            runs.retain(|(rest, records)| !rest.is_empty() || !records.is_empty());
            normalize(&mut self.sorted);
            self.route()?;
        }
        for (writer, waiting) in self.writers.values_mut() {
            if !waiting.is_empty() {
                writer.write_chunk(waiting)?;
                waiting.clear();
            }
            writer.end_series(labels)?;
        }
        Ok(())
    }

    fn route(&mut self) -> Result<()> {
        let partition_of = |record: &R| self.plan.partition_of(record.extent().start);
        let mut sorted = self.sorted.drain(..);
        while let Some(partition) = sorted.as_slice().first().map(partition_of) {
            let (writer, waiting) = match self.writers.entry(partition) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert((SegmentWriter::create(self.job, partition)?, Vec::new())),
            };
            let fitting = sorted.as_slice().iter().take(R::CHUNK_RECORDS - waiting.len());
            let count = fitting.take_while(|record| partition_of(record) == partition).count();
            waiting.extend(sorted.by_ref().take(count));
            if waiting.len() == R::CHUNK_RECORDS {
                writer.write_chunk(waiting)?;
                waiting.clear();
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Vec<Arc<Segment>>> {
        self.writers.into_values().map(|(writer, _)| writer.finish()).collect()
    }
}
