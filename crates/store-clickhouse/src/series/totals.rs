//! What delta series add up to. Readers save the total at the start of a period, and later ones go on from there.
//!
//! A total is saved only once its period is well past. A writer of a point that late changes the series' revision, and
//! totals of another revision are ignored. A run's series end with the run, so they are always added up whole.

use std::collections::BTreeMap;

use foldhash::HashMap;
use futures_util::future::{join_all, try_join_all};
use loopscope_model::{Labels, Point, PointValue, Share, TimeRange, UnixMillis, UnixNanos};
use loopscope_store::{Result, RunSource};

use super::index::Found;
use super::reading::Reading;
use super::{Key, content, selection};
use crate::client::wire::{Reader, Writer};
use crate::client::{BY_KEY, Query, Shard, Table};
use crate::period;
use crate::revisions::{self, Subject};
use crate::shared::Shared;

const TABLE: Table = Table::new("totals", "family, series, period, revision, content");
const TOPIC: &str = "late deltas";
const LATE_AFTER_MILLIS: i64 = 3_600_000;
/// The difference is how far the servers' clocks may be apart.
const SAVED_AFTER_MILLIS: i64 = 2 * LATE_AFTER_MILLIS;

/// The earliest delta that a write has for each series of one shard.
#[derive(Default)]
pub struct Deltas(HashMap<Subject, UnixMillis>);

impl Deltas {
    pub fn add(&mut self, key: Key, time: UnixMillis) {
        self.0.entry(subject(key)).and_modify(|earliest| *earliest = time.min(*earliest)).or_insert(time);
    }

    /// Call it once they are stored: a total that lacks one was then read earlier, so its period was as long past.
    pub async fn announce_late(self, shard: &Shard) -> Result<()> {
        let horizon = UnixNanos::now().millis().0 - LATE_AFTER_MILLIS;
        let late = self.0.into_iter().filter(|(_, earliest)| earliest.0 < horizon);
        revisions::announce(shard, late.map(|(subject, _)| (TOPIC, subject))).await
    }
}

fn subject(key: Key) -> Subject {
    Subject::new(0, key.series)
}

struct Total<'a> {
    series: &'a Found,
    /// `None` for a series whose totals are not saved.
    revision: Option<u64>,
    /// The period before which `value` was saved, or 0.
    period: u32,
    value: PointValue,
}

/// The totals of the points up to and including `last`.
pub fn up_to(shared: &Shared, found: &[Found], last: UnixMillis) -> Result<Vec<(Labels, PointValue)>> {
    let cluster = &shared.cluster;
    let settled = period::of(last.min(UnixMillis(UnixNanos::now().millis().0 - SAVED_AFTER_MILLIS)));
    let portions = found.chunk_by(|a, b| a.shard == b.shard).flat_map(Query::portions);
    let saved = cluster.wait(try_join_all(portions.map(|portion| saved(shared, portion, settled))))?;
    let mut by_period: BTreeMap<u32, Vec<Total<'_>>> = BTreeMap::new();
    saved.into_iter().flatten().for_each(|total| by_period.entry(total.period).or_default().push(total));

    let (mut totals, mut rows) = (Vec::new(), vec![Vec::new(); cluster.shards.len()]);
    for (from, group) in by_period {
        let first = if from == 0 { UnixMillis::MIN } else { period::start(from) };
        let reading =
            Reading { only: Some("identity = 'interval'"), ..Reading::new(cluster, TimeRange::new(first, last)) };
        let series: Vec<Found> = group.iter().map(|total| total.series.clone()).collect();
        let deltas = selection::open::<Point>(reading, &series, false)?;
        let mut places = deltas.all_labels().enumerate().peekable();
        for mut total in group {
            let place = places.next_if(|(_, labels)| **labels == total.series.labels);
            let points = place.map_or(Ok(Vec::new()), |(index, _)| deltas.records(index))?;
            let before = |time: UnixMillis| points.partition_point(|point| point.time.millis() < time);
            let (start, middle) = (before(first), before(period::start(settled)));
            total.add(&points[start..middle]);
            if from < settled {
                total.save(settled, &mut rows[total.series.shard]);
            }
            total.add(&points[middle..]);
            totals.extend((total.value != PointValue::Absent).then(|| (total.series.labels.clone(), total.value)));
        }
    }
    // The answer stands though a replica is down; the next reader tries again.
    let filled = cluster.shards.iter().zip(rows).filter(|(_, rows)| !rows.is_empty());
    cluster.wait(join_all(filled.map(|(shard, rows)| shard.insert(TABLE, rows))));
    Ok(totals)
}

/// For each of some series of one shard, the latest valid total up to a period.
async fn saved<'a>(shared: &Shared, series: &'a [Found], latest: u32) -> Result<Vec<Total<'a>>> {
    let shard = series[0].shard;
    let revisions = shared.subjects(shard, TOPIC).await?;
    let mut query = Query::default();
    query
        .and_listed("family", series.chunk_by(|a, b| a.key.family == b.key.family).map(|own| own[0].key.family.into()));
    query.and_among("series", series.iter().map(|one| one.key.series)).and(format_args!("period <= {latest}"));
    let head = "SELECT series, revision, max(period), argMax(content, period) FROM totals";
    let statement = query.statement(head, format_args!("GROUP BY series, revision {BY_KEY}"));
    let rows = Reader(&shared.cluster.shards[shard].fetch(&statement).await?).rows(|row| {
        Ok(((row.number()?, row.number()?), (row.number()?, content::read_point(&mut row.nested()?)?.1)))
    })?;
    let mut saved: HashMap<(u64, u64), (u32, PointValue)> = rows.into_iter().collect();

    let total = |series: &'a Found| {
        let revision = revisions.get(&subject(series.key)).copied().unwrap_or_default();
        let (period, value) = saved.remove(&(series.key.series, revision)).unwrap_or((0, PointValue::Absent));
        Total { series, revision: RunSource::of_series(&series.labels).is_none().then_some(revision), period, value }
    };
    Ok(series.iter().map(total).collect())
}

impl Total<'_> {
    fn add(&mut self, points: &[Point]) {
        points.iter().for_each(|point| self.value.accumulate(&point.value));
    }

    fn save(&self, period: u32, rows: &mut Vec<u8>) {
        let (Key { family, series }, Some(revision)) = (self.series.key, self.revision) else { return };
        let mut row = Writer(rows);
        row.number(family).number(series).number(period).number(revision);
        row.nested(|out| content::write_point(out, &Share::default(), &self.value));
    }
}
