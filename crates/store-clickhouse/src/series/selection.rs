//! The series that a selector found. A small selection is fetched whole at once. A large one is counted first, and
//! fetched a page at a time, ahead of its readers.

use loopscope_model::{Labels, TimeRange};
use loopscope_store::{Result, Selection, SeriesStats};
use parking_lot::Mutex;

use super::Layout;
use super::index::Found;
use super::reading::{Among, Reading};

/// Records that were fetched ahead and are not yet read may fill this many pages.
const PAGES_AHEAD: u64 = 4;

/// It keeps their order, and leaves out those with no record.
pub fn open<'a, R: Layout>(
    reading: Reading<'a, R>,
    found: &[Found],
    is_whole_family: bool,
) -> Result<Box<dyn Selection<R> + 'a>> {
    let all: Vec<&Found> = found.iter().collect();
    let among = if is_whole_family { Among::WholeFamily(&all) } else { Among::These(&all) };
    if reading.likely_records(found.len(), reading.stride) <= R::PAGE
        && let Some(records) = reading.records_up_to(among, R::PAGE)?
    {
        let series = found.iter().map(|one| one.labels.clone()).zip(records);
        return Ok(Box::new(Fetched(series.filter(|(_, records)| !records.is_empty()).collect())));
    }
    let counted = found.iter().zip(reading.stats(among)?);
    let series: Vec<_> = counted.filter_map(|(one, stats)| Some((one.clone(), stats?))).collect();
    let fits_a_page = series.iter().map(|(_, stats)| stats.records).sum::<u64>() <= R::PAGE;
    let ahead = Mutex::new(Ahead { slots: series.iter().map(|_| Slot::Unread).collect(), records: 0 });
    Ok(Box::new(Paged { reading, series, fits_a_page, ahead }))
}

/// None of the series is empty.
struct Fetched<R>(Vec<(Labels, Vec<R>)>);

impl<R: Layout> Selection<R> for Fetched<R> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn labels(&self, index: usize) -> &Labels {
        &self.0[index].0
    }

    fn read(&self, index: usize, records: &mut Vec<R>) -> Result<()> {
        records.clone_from(&self.0[index].1);
        Ok(())
    }

    fn stats(&self, index: usize) -> SeriesStats {
        let records = &self.0[index].1;
        let extent = records.iter().map(R::extent).reduce(TimeRange::hull).unwrap_or_default();
        SeriesStats { records: records.len() as u64, bytes: size_of_val(&records[..]) as u64, extent }
    }
}

struct Paged<'a, R> {
    reading: Reading<'a, R>,
    series: Vec<(Found, SeriesStats)>,
    /// Then all is fetched for the first reader, and kept.
    fits_a_page: bool,
    ahead: Mutex<Ahead<R>>,
}

/// Nothing is dropped before it is read, so no order of reading fetches a series more often than it is read.
struct Ahead<R> {
    slots: Vec<Slot<R>>,
    records: u64,
}

enum Slot<R> {
    Unread,
    Fetched(Vec<R>),
    Read,
}

impl<R: Layout> Paged<'_, R> {
    /// Fetches one series, and as many unread ones after it as there is room for.
    fn fetch(&self, first: usize, ahead: &mut Ahead<R>) -> Result<()> {
        let mut room = (PAGES_AHEAD * R::PAGE).saturating_sub(ahead.records).min(R::PAGE);
        let others = (first + 1..self.series.len()).chain(0..first);
        let unread = others.filter(|&index| matches!(ahead.slots[index], Slot::Unread));
        let fits = |&index: &usize| room.checked_sub(self.series[index].1.records).map(|left| room = left).is_some();
        let page: Vec<usize> = std::iter::once(first).chain(unread.take_while(fits)).collect();

        let series: Vec<&Found> = page.iter().map(|&index| &self.series[index].0).collect();
        for (&index, records) in page.iter().zip(self.reading.records(Among::These(&series))?) {
            ahead.records += records.len() as u64;
            ahead.slots[index] = Slot::Fetched(records);
        }
        Ok(())
    }
}

impl<R: Layout> Selection<R> for Paged<'_, R> {
    fn len(&self) -> usize {
        self.series.len()
    }

    fn labels(&self, index: usize) -> &Labels {
        &self.series[index].0.labels
    }

    fn read(&self, index: usize, records: &mut Vec<R>) -> Result<()> {
        let ahead = &mut *self.ahead.lock();
        loop {
            match &mut ahead.slots[index] {
                Slot::Unread | Slot::Read => {
                    self.fetch(index, ahead)?;
                    continue;
                }
                Slot::Fetched(fetched) if self.fits_a_page => records.clone_from(fetched),
                Slot::Fetched(fetched) => {
                    *records = std::mem::take(fetched);
                    ahead.records -= records.len() as u64;
                    ahead.slots[index] = Slot::Read;
                }
            }
            return Ok(());
        }
    }

    fn stats(&self, index: usize) -> SeriesStats {
        self.series[index].1
    }
}
