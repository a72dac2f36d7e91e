//! All series of one kind, as the store's readers see them.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::Arc;

use loopscope_model::{Labels, Point, PointValue, Selector, TimeRange, UnixMillis, label};
use loopscope_store::{Result, Selection, SeriesTable};

use super::index::{Found, Search};
use super::reading::Reading;
use super::{Index, Layout, selection, totals};
use crate::client::Query;

/// With a shorter stride too few records are left out to pay for grouping them.
const SHORTEST_STRIDE_MILLIS: i64 = 120_000;

pub struct Series<R> {
    index: Arc<Index>,
    kind: PhantomData<R>,
}

impl<R: Layout> Series<R> {
    pub fn new(index: &Arc<Index>) -> Self {
        Self { index: index.clone(), kind: PhantomData }
    }

    /// Removes the records of the matching series, and then the series.
    pub fn delete(&self, selector: &Selector) -> Result<()> {
        let (found, cluster) = (self.index.find(search::<R>(selector, TimeRange::ALL))?, &self.index.shared.cluster);
        for own in found.chunk_by(|a, b| a.shard == b.shard).flat_map(Query::portions) {
            let families: BTreeSet<u64> = own.iter().map(|one| one.key.family.into()).collect();
            let mut records = Query::default();
            let mut entries = records.and_listed("series", own.iter().map(|one| one.key.series)).clone();
            records.and_listed("family", families.into_iter());
            entries.and_equal("kind", R::TABLE.name);
            for (query, table) in [(records, R::TABLE), (entries, super::INDEX)] {
                let statement = query.statement(format_args!("DELETE FROM {}", table.name), "");
                cluster.wait(cluster.shards[own[0].shard].execute(&statement))?;
            }
        }
        Ok(())
    }

    fn reading(&self, range: TimeRange) -> Reading<'_, R> {
        Reading::new(&self.index.shared.cluster, range)
    }

    fn open<'a>(&self, selector: &Selector, reading: Reading<'a, R>) -> Result<Box<dyn Selection<R> + 'a>> {
        let found = self.index.find(search::<R>(selector, reading.range))?;
        let is_only_a_name = selector.matchers.len() == 1 && selector.required(label::NAME).is_some();
        let is_of_run = |one: &Found| one.labels.get(label::RUN).is_some();
        selection::open(reading, &found, is_only_a_name && !found.iter().any(is_of_run))
    }
}

fn search<R: Layout>(selector: &Selector, range: TimeRange) -> Search<'_> {
    Search { kind: R::TABLE.name, selector, range }
}

impl<R: Layout> SeriesTable<R> for Series<R> {
    fn select(&self, selector: &Selector, range: TimeRange) -> Result<Box<dyn Selection<R> + '_>> {
        self.open(selector, self.reading(range))
    }

    fn select_latest(&self, selector: &Selector, range: TimeRange, stride: i64) -> Result<Box<dyn Selection<R> + '_>> {
        let is_bounded = range.end.0.checked_sub(range.start.0).is_some();
        let pays = R::READ_LATEST.is_some() && is_bounded && stride >= SHORTEST_STRIDE_MILLIS;
        self.open(selector, Reading { stride: pays.then_some(stride), ..self.reading(range) })
    }

    fn label_names(&self, selector: &Selector, range: TimeRange) -> Result<BTreeSet<String>> {
        self.index.label_names(search::<R>(selector, range))
    }

    fn label_values(&self, name: &str, selector: &Selector, range: TimeRange) -> Result<BTreeSet<String>> {
        self.index.label_values(name, search::<R>(selector, range))
    }
}

impl Series<Point> {
    pub fn delta_totals(&self, selector: &Selector, time: UnixMillis) -> Result<Vec<(Labels, PointValue)>> {
        let Some(last) = time.0.checked_sub(1).map(UnixMillis) else { return Ok(Vec::new()) };
        let found = self.index.find(search::<Point>(selector, TimeRange::new(UnixMillis::MIN, last)))?;
        totals::up_to(&self.index.shared, &found, last)
    }
}
