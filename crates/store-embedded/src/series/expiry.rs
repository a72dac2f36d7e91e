//! Rewrites segments without their expired records. A series' expired deltas become one, so its total stays.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use loopscope_model::normalize;
use loopscope_store::Result;

use super::Stored;
use super::chunk::Scan;
use super::rewrite::visit_series;
use super::totals::take_overlapping;
use super::writer::SegmentWriter;
use crate::partition::Partition;
use crate::retention::Expiry;
use crate::segment::{Job, Segment};

/// No input is of the partition of runs, so all are in one order.
pub fn expire<R: Stored>(inputs: &[Arc<Segment>], expiry: &Expiry<'_>, job: &Job<'_>) -> Result<Vec<Arc<Segment>>> {
    if !R::HAS_TOTALS && inputs.iter().all(|segment| segment.extent().end < expiry.horizon) {
        return Ok(Vec::new());
    }
    let (mut writers, scan) = (BTreeMap::new(), Scan::of_many());
    visit_series(inputs, Partition::Scattered, job, |labels, chunks| {
        let goes_on = (expiry.goes_on)(labels);
        let mut chunks: Vec<_> =
            chunks.iter().filter(|it| goes_on || it.extent.end >= expiry.horizon).cloned().collect();
        chunks.sort_by_key(|chunk| chunk.extent.start);
        let (mut rest, mut kept, mut total) = (&chunks[..], Vec::<R>::new(), None);
        while let Some(cluster) = take_overlapping(&mut rest) {
            let mut records: Vec<R> = Vec::new();
            cluster.iter().try_for_each(|chunk| chunk.decode(&scan, &mut records))?;
            normalize(&mut records);
            for record in records {
                if record.extent().start >= expiry.horizon {
                    kept.push(record);
                } else if goes_on {
                    record.add_to(&mut total);
                }
            }
        }
        normalize(&mut kept);
        let parts = [(Partition::Scattered, &kept[..]), (Partition::Totals, total.as_slice())];
        for (partition, records) in parts.into_iter().filter(|(_, records)| !records.is_empty()) {
            let writer = match writers.entry(partition) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(SegmentWriter::create(job, partition)?),
            };
            records.chunks(R::CHUNK_RECORDS).try_for_each(|chunk| writer.write_chunk(chunk))?;
            writer.end_series(labels)?;
        }
        Ok(())
    })?;
    writers.into_values().map(SegmentWriter::finish).collect()
}
