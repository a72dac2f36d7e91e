//! One table of labelled series, for any kind of record.

mod block;
mod chunk;
mod directory;
mod expiry;
mod head;
mod index;
mod known;
mod limit;
mod live;
mod pages;
mod rewrite;
mod selection;
mod stored;
mod stretches;
mod tail;
mod totals;
mod writer;

use std::collections::BTreeSet;

use loopscope_model::{Entry, RawLabels, Selector, TimeRange};
use loopscope_store::{Result, Selection, SeriesTable};

use crate::table::{Table, Writing};
use head::SeriesHead;
use index::LabelIndex;
pub use limit::MaxSeries;
use selection::Found;
pub use stored::Stored;

pub struct Series<R: Stored>(pub Table<SeriesHead<R>>);

impl<R: Stored> Series<R> {
    pub fn new(max_series: MaxSeries) -> Self {
        Self(Table::new(R::KIND, SeriesHead::new(max_series)))
    }

    pub fn write(&self, labels: &[RawLabels<'_>], entries: &[Entry<R>], writing: &mut Writing) {
        if !entries.is_empty() {
            self.0.write(writing, |head, began, writing| head.write(labels, entries, began, writing));
        }
    }

    fn find(&self, selector: &Selector, range: TimeRange) -> Result<Found<R>> {
        let mut found = Found::new(range);
        let segments = self.0.snapshot(range, |head| {
            for series in head.matching(selector, range) {
                found.add(&head.index, series, head.chunks(series, range));
            }
        });
        for segment in &segments {
            directory::visit_blocks(segment, selector, range, |block, matching| {
                for &series in matching {
                    found.add(&block.index, series, block.chunks(segment, series, range));
                }
            })?;
        }
        Ok(found.finish())
    }

    /// Asks each index about its matching series, without putting their labels together.
    fn ask_indexes(
        &self,
        selector: &Selector,
        range: TimeRange,
        mut ask: impl FnMut(&LabelIndex, &[u32]),
    ) -> Result<()> {
        for segment in &self.0.snapshot(range, |head| ask(&head.index, &head.matching(selector, range))) {
            directory::visit_blocks(segment, selector, range, |block, matching| ask(&block.index, matching))?;
        }
        Ok(())
    }
}

impl<R: Stored> SeriesTable<R> for Series<R> {
    fn select(&self, selector: &Selector, range: TimeRange) -> Result<Box<dyn Selection<R> + '_>> {
        Ok(Box::new(self.find(selector, range)?))
    }

    fn label_names(&self, selector: &Selector, range: TimeRange) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        self.ask_indexes(selector, range, |index, series| add_new(&mut names, index.names_among(series)))?;
        Ok(names)
    }

    fn label_values(&self, name: &str, selector: &Selector, range: TimeRange) -> Result<BTreeSet<String>> {
        let mut values = BTreeSet::new();
        self.ask_indexes(selector, range, |index, series| add_new(&mut values, index.values_among(name, series)))?;
        Ok(values)
    }
}

fn add_new(set: &mut BTreeSet<String>, texts: Vec<&str>) {
    for text in texts {
        if !set.contains(text) {
            set.insert(text.to_owned());
        }
    }
}
