//! Fetches the records of many series, or counts them, with one request to each shard.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::marker::PhantomData;

use foldhash::HashMap;
use futures_util::{StreamExt, TryStreamExt, stream};
use loopscope_model::{TimeRange, normalize};
use loopscope_store::{Result, SeriesStats};

use super::Layout;
use super::index::Found;
use crate::client::wire::{Read, Reader};
use crate::client::{BY_KEY, Cluster, FEW_BY_KEY, Query, Statement};

/// For each shard.
const REQUESTS_AT_ONCE: usize = 2;
/// Only for guessing how many records a read has.
const USUAL_INTERVAL_MILLIS: u64 = 15_000;
/// One thread of ClickHouse reads this many in under a tenth of a second.
const FEW_RECORDS: u64 = 1_000_000;

pub struct Reading<'a, R> {
    pub cluster: &'a Cluster,
    pub range: TimeRange,
    /// Only the latest record of each stride, counted back from the range's end, is wanted.
    pub stride: Option<i64>,
    /// A further condition on rows.
    pub only: Option<&'static str>,
    pub kind: PhantomData<R>,
}

/// The series to read.
#[derive(Clone, Copy)]
pub enum Among<'a> {
    These(&'a [&'a Found]),
    /// They are all that their one family has, so ClickHouse need not be told which.
    WholeFamily(&'a [&'a Found]),
}

impl<'a> Among<'a> {
    fn series(self) -> &'a [&'a Found] {
        let (Self::These(series) | Self::WholeFamily(series)) = self;
        series
    }

    fn places(self) -> HashMap<u64, usize> {
        self.series().iter().map(|one| one.key.series).zip(0..).collect()
    }
}

/// The records of an answer, by series.
pub struct Gathered<R> {
    places: HashMap<u64, usize>,
    records: Vec<Vec<R>>,
    /// How many more may come. `None` once there were too many.
    room: Option<u64>,
}

impl<R> Gathered<R> {
    #[inline]
    pub fn add(&mut self, series: u64, records: impl ExactSizeIterator<Item = R>) {
        self.room = self.room.and_then(|room| room.checked_sub(records.len() as u64));
        if let (Some(_), Some(&place)) = (self.room, self.places.get(&series)) {
            self.records[place].extend(records);
        }
    }
}

impl<'a, R: Layout> Reading<'a, R> {
    pub fn new(cluster: &'a Cluster, range: TimeRange) -> Self {
        Self { cluster, range, stride: None, only: None, kind: PhantomData }
    }

    pub fn likely_records(&self, series: usize, stride: Option<i64>) -> u64 {
        let interval = stride.map_or(USUAL_INTERVAL_MILLIS, i64::unsigned_abs);
        (self.range.end.0.abs_diff(self.range.start.0) / interval + 1).saturating_mul(series as u64)
    }

    /// The normalised records of each series.
    pub fn records(&self, among: Among<'_>) -> Result<Vec<Vec<R>>> {
        Ok(self.records_up_to(among, u64::MAX)?.unwrap_or_default())
    }

    /// `None` where there are more than `limit`.
    pub fn records_up_to(&self, among: Among<'_>, limit: u64) -> Result<Option<Vec<Vec<R>>>> {
        let (columns, grouping) = match (self.stride, R::READ_LATEST) {
            (Some(stride), Some(latest)) => {
                (latest, format!("GROUP BY series, intDiv({} - time, {stride})", self.range.end.0))
            }
            _ => (R::READ, String::new()),
        };
        let cut = limit.checked_add(1).map(|rows| format!("LIMIT {rows}")).unwrap_or_default();
        let head = format!("SELECT series, {columns} FROM {}", R::TABLE.name);
        let is_few = self.likely_records(among.series().len(), None) <= FEW_RECORDS;
        let settings = if is_few { FEW_BY_KEY } else { BY_KEY };
        let tail = format!("{grouping} {cut} {settings} FORMAT {}", R::FORMAT);

        let records = vec![Vec::new(); among.series().len()];
        let mut gathered = Gathered { places: among.places(), records, room: Some(limit) };
        self.fetch(among, &head, &tail, |answer| R::decode(answer, &mut gathered))?;
        gathered.records.iter_mut().for_each(normalize);
        Ok(gathered.room.map(|_| gathered.records))
    }

    /// `None` for a series that has no record in the range.
    pub fn stats(&self, among: Among<'_>) -> Result<Vec<Option<SeriesStats>>> {
        let (extent, table) = (R::EXTENT, R::TABLE.name);
        let head = format!("SELECT series, count(), min({}), max({}) FROM {table}", extent.start, extent.end);
        let (places, mut all) = (among.places(), vec![None; among.series().len()]);
        self.fetch(among, &head, &format!("GROUP BY series {BY_KEY}"), |row| {
            let (series, records): (u64, u64) = (row.number()?, row.number()?);
            let extent = TimeRange::new(extent.millis(row.number()?), extent.millis(row.number()?));
            if let Some(&place) = places.get(&series) {
                all[place] = Some(SeriesStats { records, bytes: records * size_of::<R>() as u64, extent });
            }
            Ok(())
        })?;
        Ok(all)
    }

    fn fetch(
        &self,
        among: Among<'_>,
        head: &str,
        tail: &str,
        take: impl FnMut(&mut Reader<'_>) -> Read<()>,
    ) -> Result<()> {
        let mut requests: Vec<(usize, usize, Statement)> = Vec::new();
        for shard in 0..self.cluster.shards.len() {
            let own: Vec<&Found> = among.series().iter().copied().filter(|one| one.shard == shard).collect();
            let queries: Vec<Query> = match among {
                Among::WholeFamily(_) => own.first().map(|one| self.query(&[one], false)).into_iter().collect(),
                Among::These(_) => Query::portions(&own).map(|portion| self.query(portion, true)).collect(),
            };
            requests.extend(queries.iter().enumerate().map(|(turn, query)| (turn, shard, query.statement(head, tail))));
        }
        requests.sort_by_key(|&(turn, ..)| turn);
        let take = RefCell::new(take);
        let visit = |rest: &mut Reader<'_>| take.borrow_mut()(rest);
        let answers =
            stream::iter(&requests).map(|(_, shard, statement)| self.cluster.shards[*shard].visit(statement, &visit));
        self.cluster.wait(answers.buffer_unordered(REQUESTS_AT_ONCE * self.cluster.shards.len()).try_collect())
    }

    fn query(&self, series: &[&Found], lists_series: bool) -> Query {
        let families: BTreeSet<u64> = series.iter().map(|one| one.key.family.into()).collect();
        let mut query = Query::default();
        query.and_listed("family", families.into_iter());
        if lists_series {
            query.make_hint().and_among("series", series.iter().map(|one| one.key.series));
        }
        R::EXTENT.restrict(&mut query, self.range);
        self.only.into_iter().for_each(|condition| _ = query.and(condition));
        query
    }
}
