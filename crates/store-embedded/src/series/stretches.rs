//! Reads chunks that lie side by side in a segment with one system call, which costs more than a short chunk's decoding.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use loopscope_store::Result;
use parking_lot::Mutex;

use super::chunk::Place;
use crate::segment::Segment;

const LONGEST_STRETCH: u64 = 32 << 10;
/// Copying this much for nothing costs about as much as another call.
const WIDEST_GAP: u64 = 4 << 10;
/// Of the stretches that one reader has begun and not finished. Beyond this, its chunks are read one by one.
const MOST_HELD: u64 = 2 << 20;

/// The parts of segments that one reader expects to read, each once and in any order.
#[derive(Default)]
pub struct Stretches {
    /// In order of segment and offset.
    all: Vec<Stretch>,
    held: AtomicU64,
}

struct Stretch {
    segment: u64,
    span: Range<u64>,
    progress: Mutex<Progress>,
}

struct Progress {
    unread: usize,
    bytes: Option<Arc<Vec<u8>>>,
}

impl Stretches {
    /// Each place comes with the id of its segment.
    pub fn covering(mut places: Vec<(u64, Place)>) -> Self {
        places.sort_by_key(|&(segment, place)| (segment, place.offset));
        places.dedup_by_key(|&mut (segment, place)| (segment, place.offset));
        let mut all: Vec<Stretch> = Vec::new();
        for (segment, place) in places {
            match all.last_mut().filter(|last| last.reaches(segment, place)) {
                Some(last) => {
                    last.span.end = last.span.end.max(place.end());
                    last.progress.get_mut().unread += 1;
                }
                None => {
                    let progress = Mutex::new(Progress { unread: 1, bytes: None });
                    all.push(Stretch { segment, span: place.offset..place.end(), progress });
                }
            }
        }
        all.retain_mut(|stretch| stretch.progress.get_mut().unread > 1);
        Self { all, held: AtomicU64::new(0) }
    }

    /// Shows the bytes at any place, whether or not it was expected.
    pub fn read<T>(&self, segment: &Segment, place: Place, see: impl FnOnce(&[u8]) -> T) -> Result<T> {
        if let Some(stretch) = self.around(segment.info.id, place)
            && let Some(bytes) = self.take_turn(stretch, segment)?
        {
            return Ok(see(&bytes[(place.offset - stretch.span.start) as usize..][..place.length as usize]));
        }
        Ok(see(&segment.read(place.offset, u64::from(place.length))?))
    }

    fn around(&self, segment: u64, place: Place) -> Option<&Stretch> {
        let after = self.all.partition_point(|it| (it.segment, it.span.start) <= (segment, place.offset));
        self.all[..after]
            .last()
            .filter(|it| it.segment == segment && (place.offset..=it.span.end).contains(&place.end()))
    }

    /// The first reader of a stretch fetches it, and the last lets it go.
    fn take_turn(&self, stretch: &Stretch, segment: &Segment) -> Result<Option<Arc<Vec<u8>>>> {
        let (length, mut progress) = (stretch.span.end - stretch.span.start, stretch.progress.lock());
        progress.unread = progress.unread.saturating_sub(1);
        if progress.unread == 0 {
            return Ok(progress.bytes.take().inspect(|_| _ = self.held.fetch_sub(length, Relaxed)));
        }
        if progress.bytes.is_none() && self.held.load(Relaxed) < MOST_HELD {
            progress.bytes = Some(Arc::new(segment.read(stretch.span.start, length)?));
            self.held.fetch_add(length, Relaxed);
        }
        Ok(progress.bytes.clone())
    }
}

impl Stretch {
    fn reaches(&self, segment: u64, place: Place) -> bool {
        self.segment == segment
            && place.offset.saturating_sub(self.span.end) <= WIDEST_GAP
            && place.end().wrapping_sub(self.span.start) <= LONGEST_STRETCH
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_near_neighbours_in_one_segment_share_a_stretch() {
        let at = |offset| Place { offset, length: 1000 };
        let row = (0..40).map(|place| (1, at(1000 * place)));
        let others = [(1, at(0)), (1, at(90_000)), (2, at(91_000)), (2, at(94_000))];
        let stretches = Stretches::covering(row.chain(others).collect());
        let spans: Vec<_> = stretches.all.iter().map(|it| (it.segment, it.span.clone())).collect();
        assert_eq!(spans, [(1, 0..32_000), (1, 32_000..40_000), (2, 91_000..95_000)]);
        assert!(stretches.around(1, at(39_000)).is_some());
        assert!([39_001, 90_000].into_iter().all(|offset| stretches.around(1, at(offset)).is_none()));
    }
}
