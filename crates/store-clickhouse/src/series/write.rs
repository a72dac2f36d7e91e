//! Turns a batch's series into rows, and enters in the index those that are new, or new to a day.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::try_join_all;
use loopscope_model::{Entry, Labels, RawLabels, Rejections, label};
use loopscope_store::{Result, RunSource};
use parking_lot::Mutex;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use super::known::{Days, Known, KnownSeries, Registration};
use super::{Key, Layout, content, index};
use crate::Options;
use crate::client::wire::Writer;
use crate::outgoing::Outgoing;
use crate::period::{self, KEPT};
use crate::revisions::DELETIONS;
use crate::shared::Shared;

pub struct Registry {
    shared: Arc<Shared>,
    known: Mutex<KnownSeries>,
    /// Of active series, for a metric and for a kind.
    limits: [usize; 2],
}

/// One batch on its way in.
pub struct Writing<'a> {
    registry: &'a Registry,
    series: &'a [RawLabels<'a>],
    outgoing: &'a mut Outgoing,
    rejections: &'a mut Rejections,
    pub registrations: Vec<(u128, Registration)>,
}

/// What a batch has of one series, in one table.
struct Used {
    slot: usize,
    records: u64,
    days: Days,
    spelling: u128,
    /// `None` in the end if it is rejected.
    known: Option<Known>,
}

impl Registry {
    pub fn new(shared: Arc<Shared>, options: &Options) -> Self {
        let limits = [options.max_series_per_metric, options.max_series];
        Self { shared, known: Mutex::new(KnownSeries::new(Instant::now())), limits }
    }

    pub fn begin<'a>(
        &'a self,
        series: &'a [RawLabels<'a>],
        outgoing: &'a mut Outgoing,
        rejections: &'a mut Rejections,
    ) -> Writing<'a> {
        Writing { registry: self, series, outgoing, rejections, registrations: Vec::new() }
    }

    /// Call it only once every server can find these series.
    pub fn confirm(&self, registrations: Vec<(u128, Registration)>) {
        let mut known = self.known.lock();
        registrations.into_iter().for_each(|(spelling, registration)| known.confirm(spelling, registration));
    }

    fn describe<R: Layout>(&self, labels: &Labels) -> Known {
        let (key, source) = (Key::of(labels), RunSource::of_series(labels).map(Arc::new));
        let (own, kind) = (key.series.to_le_bytes(), xxh3_64(R::TABLE.name.as_bytes()));
        Known {
            key,
            shard: self.shared.cluster.place(labels.get(label::RUN).map_or(&own, str::as_bytes)),
            never_expires: (R::IS_PART_OF_RUN && source.is_some()) || R::keeps(labels),
            source,
            groups: [xxh3_64_with_seed(labels.name().as_bytes(), kind), kind],
            registered: None,
        }
    }
}

impl Writing<'_> {
    pub fn add<R: Layout>(&mut self, entries: &[Entry<R>]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let (mut used, places) = self.gather(entries);
        self.identify::<R>(&mut used);
        self.register::<R>(&used)?;

        let mut rows = vec![Vec::new(); self.outgoing.shards.len()];
        for Entry { series, record } in entries {
            let Some(known) = &used[places[series.index()]].known else { continue };
            if record.is_delta() && known.source.is_none() {
                self.outgoing.shards[known.shard].deltas.add(known.key, record.extent().start);
            }
            let is_kept = known.never_expires || record.is_timeless();
            let period = if is_kept { KEPT } else { period::of(record.extent().start) };
            record
                .write(Writer(&mut rows[known.shard]).number(known.key.family).number(period).number(known.key.series));
        }
        self.outgoing.add(R::TABLE, rows);
        if R::IS_PART_OF_RUN {
            self.outgoing.sources.extend(used.into_iter().filter_map(|one| one.known?.source));
        }
        Ok(())
    }

    /// The series that have entries, and each slot's place among them.
    fn gather<R: Layout>(&self, entries: &[Entry<R>]) -> (Vec<Used>, Vec<usize>) {
        let kind = xxh3_64(R::TABLE.name.as_bytes());
        let mut used = Vec::with_capacity(self.series.len().min(entries.len()));
        let mut places = vec![usize::MAX; self.series.len()];
        for Entry { series, record } in entries {
            let (slot, extent) = (series.index(), record.extent());
            let days = (period::day(extent.start), period::day(extent.end));
            if places[slot] == usize::MAX {
                let raw = &self.series[slot];
                let spelling = xxh3_128_with_seed(raw.as_bytes(), kind ^ u64::from(raw.is_from_wire()));
                places[slot] = used.len();
                used.push(Used { slot, records: 0, days, spelling, known: None });
            }
            let one = &mut used[places[slot]];
            (one.records, one.days) = (one.records + 1, hull(one.days, days));
        }
        (used, places)
    }

    fn identify<R: Layout>(&mut self, used: &mut [Used]) {
        let Registry { known, limits, .. } = self.registry;
        {
            let mut known = known.lock();
            known.age(Instant::now());
            used.iter_mut().for_each(|one| one.known = known.get(one.spelling));
        }
        for one in used.iter_mut().filter(|one| one.known.is_none()) {
            let labels = match self.series[one.slot].parse() {
                Ok(labels) => labels,
                Err(error) => {
                    self.rejections.add("invalid_labels", one.records, || error.to_string());
                    continue;
                }
            };
            let new = self.registry.describe::<R>(&labels);
            match known.lock().admit(one.spelling, &new, *limits) {
                Ok(()) => one.known = Some(new),
                Err(full) => self.rejections.add("too_many_series", one.records, || {
                    let (name, flag) = (labels.name(), ["--max-series-per-metric", "--max-series"][full]);
                    let past = format!("a new series of `{name}` is past the limit of {} active series", limits[full]);
                    format!("{past}; drop a label or raise {flag}")
                }),
            }
        }
    }

    fn register<R: Layout>(&mut self, used: &[Used]) -> Result<()> {
        let accepted = || used.iter().filter_map(|one| Some((one, one.known.as_ref()?)));
        let shared = &self.registry.shared;
        let mut has_runs = vec![false; self.outgoing.shards.len()];
        accepted().for_each(|(_, known)| has_runs[known.shard] |= known.source.is_some());
        let deletions_of = |(shard, has_runs)| async move {
            if has_runs { shared.revision(shard, DELETIONS).await } else { Ok(None) }
        };
        let deletions = shared.cluster.wait(try_join_all(has_runs.into_iter().enumerate().map(deletions_of)))?;

        for (one, known) in accepted() {
            let deletions = deletions[known.shard].filter(|_| known.source.is_some());
            let earlier = known.registered.filter(|earlier| earlier.deletions == deletions);
            let days = earlier.map_or(one.days, |earlier| hull(earlier.days, one.days));
            if earlier.is_some_and(|earlier| earlier.days == days) {
                continue;
            }
            let Ok(labels) = self.series[one.slot].parse() else { continue };
            let shard = &mut self.outgoing.shards[known.shard];
            let mut row = Writer(&mut shard.index);
            row.text(R::TABLE.name).text(labels.get(label::RUN).unwrap_or_default()).text(labels.name());
            content::write_labels(row.number(known.key.series), &labels);
            let last_period = if known.never_expires { KEPT } else { period::last_of_day(days.1) };
            row.number(days.0).number(days.1).number(last_period);
            shard.changed.extend(index::subjects(|name| labels.get(name)).map(|subject| (R::TABLE.name, subject)));
            self.registrations.push((one.spelling, Registration { days, deletions }));
        }
        Ok(())
    }
}

fn hull(a: Days, b: Days) -> Days {
    (a.0.min(b.0), a.1.max(b.1))
}
