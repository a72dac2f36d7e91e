//! Interned labels with their postings. The head has one such index, and so has each block of a segment.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use hashbrown::HashMap;
use loopscope_model::{LabelPool, Labels, MatchOp, Matcher, Selector};
use roaring::{MultiOps, RoaringBitmap};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

/// Senders cannot know it, so they cannot make two series share a digest. No digest is ever written down.
pub static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));

/// 128 bits that stand for a label, or for a label set. In two halves, as a `u128` would pad every map entry.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Digest(pub u64, pub u64);

impl Digest {
    #[inline]
    pub fn of_bytes(bytes: &[u8], seed: u64) -> Self {
        let digest = xxh3_128_with_seed(bytes, seed);
        Self(digest as u64, (digest >> 64) as u64)
    }

    pub fn of_label(name: &str, value: &str) -> Self {
        Self::of_bytes(value.as_bytes(), xxh3_64_with_seed(name.as_bytes(), *SEED))
    }

    /// A sum, so that an index gets a series' digest from those of its labels.
    pub fn of_set(labels: impl Iterator<Item = Self>) -> Self {
        labels.fold(Self::default(), |sum, label| Self(sum.0.wrapping_add(label.0), sum.1.wrapping_add(label.1)))
    }
}

/// What a label costs besides its text, and a series for each of its labels.
const LABEL_BYTES: usize = 160;
const POSTING_BYTES: usize = 7;

/// Series and labels are numbered from 0, in the order in which they were added.
#[derive(Default)]
pub struct LabelIndex {
    pool: LabelPool,
    /// These two have an item for each label.
    digests: Vec<Digest>,
    postings: Vec<RoaringBitmap>,
    by_digest: HashMap<Digest, u32>,
    by_name: BTreeMap<Box<str>, Vec<u32>>,
    /// The labels of all series, end to end.
    members: Vec<u32>,
    ends: Vec<u32>,
}

impl LabelIndex {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.pool.bytes() + self.digests.len() * LABEL_BYTES + (self.members.len() + self.len()) * POSTING_BYTES
    }

    pub fn intern(&mut self, name: &str, value: &str, digest: Digest) -> u32 {
        *self.by_digest.entry(digest).or_insert_with(|| {
            let id = self.pool.push(name, value);
            match self.by_name.get_mut(name) {
                Some(ids) => ids.push(id),
                None => _ = self.by_name.insert(name.into(), vec![id]),
            }
            self.digests.push(digest);
            self.postings.push(RoaringBitmap::new());
            id
        })
    }

    /// The labels must have been interned, and be in order of name.
    pub fn add_series(&mut self, labels: &[u32]) -> u32 {
        let series = self.len() as u32;
        labels.iter().for_each(|&label| _ = self.postings[label as usize].try_push(series));
        self.members.extend_from_slice(labels);
        self.ends.push(self.members.len() as u32);
        series
    }

    pub fn label_ids(&self, series: u32) -> &[u32] {
        let start = series.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.members[start as usize..self.ends[series as usize] as usize]
    }

    pub fn labels(&self, series: u32) -> Labels {
        self.pool.labels(self.label_ids(series))
    }

    pub fn digest(&self, series: u32) -> Digest {
        Digest::of_set(self.label_ids(series).iter().map(|&label| self.digests[label as usize]))
    }

    /// `""` where the series lacks the label.
    pub fn value(&self, series: u32, name: &str) -> &str {
        let mut pairs = self.label_ids(series).iter().map(|&label| self.pool.get(label));
        pairs.find(|(other, _)| *other == name).map_or("", |(_, value)| value)
    }

    /// Each label's place in the order of names and values, by which series sort as their [`Labels`] would.
    pub fn ranks(&self) -> Vec<u32> {
        let (mut ranks, mut next) = (vec![0; self.digests.len()], 0..);
        for ids in self.by_name.values() {
            let mut ids = ids.clone();
            ids.sort_unstable_by_key(|&id| self.pool.get(id).1);
            ids.into_iter().zip(&mut next).for_each(|(id, rank)| ranks[id as usize] = rank);
        }
        ranks
    }

    pub fn select(&self, selector: &Selector) -> RoaringBitmap {
        let is_lookup = |matcher: &&Matcher| matcher.op() == MatchOp::Equal && !matcher.value().is_empty();
        let postings = |matcher: &Matcher| {
            let id = self.by_digest.get(&Digest::of_label(matcher.name(), matcher.value()))?;
            Some(&self.postings[*id as usize])
        };
        let mut found = match selector.matchers.iter().filter(is_lookup).map(postings).collect::<Option<Vec<_>>>() {
            None => return RoaringBitmap::new(),
            Some(postings) if postings.is_empty() => (0..self.len() as u32).collect(),
            Some(postings) => postings.intersection(),
        };
        for matcher in selector.matchers.iter().filter(|matcher| !is_lookup(matcher)) {
            let values = self.with_name(matcher.name());
            if found.len() < values.len() as u64 {
                found = found.iter().filter(|&series| matcher.matches(self.value(series, matcher.name()))).collect();
            } else if matcher.matches("") {
                found -= values.filter(|(value, _)| !matcher.matches(value)).map(|(_, series)| series).union();
            } else {
                found &= values.filter(|(value, _)| matcher.matches(value)).map(|(_, series)| series).union();
            }
        }
        found
    }

    /// Each value, with the series that have it.
    fn with_name(&self, name: &str) -> impl ExactSizeIterator<Item = (&str, &RoaringBitmap)> {
        let ids = self.by_name.get(name).map_or(&[][..], Vec::as_slice);
        ids.iter().map(|&id| (self.pool.get(id).1, &self.postings[id as usize]))
    }

    pub fn names_among(&self, series: &[u32]) -> Vec<&str> {
        let series: RoaringBitmap = series.iter().collect();
        let is_used = |name: &&str| self.with_name(name).any(|(_, own)| !own.is_disjoint(&series));
        self.by_name.keys().map(|name| &**name).filter(|name| !series.is_empty() && is_used(name)).collect()
    }

    pub fn values_among(&self, name: &str, series: &[u32]) -> Vec<&str> {
        let series: RoaringBitmap = series.iter().collect();
        self.with_name(name).filter(|(_, own)| !own.is_disjoint(&series)).map(|(value, _)| value).collect()
    }
}
