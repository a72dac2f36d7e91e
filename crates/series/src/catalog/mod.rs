//! Which metrics there are, and what each one takes up.

mod families;
mod search;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use loopscope_model::stream::Instrument;
use loopscope_model::{Matcher, Record, Selector, TimeRange, label};
use loopscope_store::{Result, SeriesTable, Store};
use serde::Serialize;
use utoipa::ToSchema;

use self::families::Families;
use self::search::Search;
pub use self::usage::{LabelUsage, MetricUsage, Usage, usage};

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct MetricList {
    /// How many match, before `limit`.
    pub total: usize,
    /// The best match first.
    pub metrics: Vec<MetricEntry>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct MetricEntry {
    /// The family's name in PromQL, without `_bucket`, `_sum` or `_count`.
    pub name: String,
    #[serde(rename = "type")]
    pub kind: MetricKind,
    #[schema(required)]
    pub unit: Option<String>,
    #[schema(required)]
    pub help: Option<String>,
    /// The name as it was sent, where that is another.
    #[schema(required)]
    pub original_name: Option<String>,
    pub source: MetricSource,
}

/// How a metric reads in PromQL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PromqlMetricKind)]
pub enum MetricKind {
    Counter,
    Gauge,
    Histogram,
    NativeHistogram,
    Summary,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MetricSource {
    Prometheus,
    Otlp,
    Emf,
    Steps,
    /// Worked out on reading, from other metrics.
    ReadyMade,
}

const OTLP_KINDS: [(Instrument, MetricKind); 6] = [
    (Instrument::Counter, MetricKind::Counter),
    (Instrument::Gauge, MetricKind::Gauge),
    (Instrument::UpDownCounter, MetricKind::Gauge),
    (Instrument::Histogram, MetricKind::Histogram),
    (Instrument::ExponentialHistogram, MetricKind::NativeHistogram),
    (Instrument::Summary, MetricKind::Summary),
];

/// The metrics with data in `range` that `search` may mean, under any spelling. An empty search lists all, by name.
/// `ready_made` names the gauges that are worked out from those that are stored.
pub fn metrics(
    store: &dyn Store,
    ready_made: impl Fn(&dyn Fn(&str) -> bool) -> Vec<String>,
    search: &str,
    range: TimeRange,
    limit: usize,
) -> Result<MetricList> {
    let families = Families::load(store, range)?;
    let search = Search::new(search);
    let mut all = all_metrics(store, &families, range)?;
    let stored: BTreeSet<&str> = all.keys().map(|(name, _)| name.as_str()).collect();
    for name in ready_made(&|name| stored.contains(name)) {
        all.insert((name, MetricKind::Gauge), MetricSource::ReadyMade);
    }
    let mut ranked = Vec::new();
    for ((name, kind), source) in all {
        let metadata = families.metadata(&name);
        if let Some(rank) = search.rank(&name, metadata.map_or("", |metadata| &metadata.help)) {
            let help = metadata.map(|metadata| metadata.help.clone()).filter(|help| !help.is_empty());
            let unit = metadata.map(|metadata| metadata.unit.clone()).filter(|unit| !unit.is_empty());
            ranked.push((rank, MetricEntry { name, kind, unit, help, original_name: None, source }));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);

    let total = ranked.len();
    let mut metrics: Vec<_> = ranked.into_iter().take(limit).map(|(_, entry)| entry).collect();
    for entry in &mut metrics {
        match entry.source {
            MetricSource::Prometheus | MetricSource::ReadyMade => {}
            MetricSource::Emf if entry.kind == MetricKind::Histogram => {
                add_what_was_sent(entry, store.points(), range)?
            }
            MetricSource::Otlp => add_what_was_sent(entry, store.points(), range)?,
            MetricSource::Emf => add_what_was_sent(entry, store.observations(), range)?,
            MetricSource::Steps => add_what_was_sent(entry, store.steps(), range)?,
        }
    }
    Ok(MetricList { total, metrics })
}

/// A name that is both a classic and a native histogram is two metrics, since their queries differ.
fn all_metrics(
    store: &dyn Store,
    families: &Families,
    range: TimeRange,
) -> Result<BTreeMap<(String, MetricKind), MetricSource>> {
    let mut metrics = BTreeMap::new();
    let mut add = |name: String, kind, source| {
        if !label::is_hidden(&name) {
            metrics.entry((name, kind)).or_insert(source);
        }
    };
    let all = Selector::default();
    for (instrument, kind) in OTLP_KINDS {
        let of_this_kind = all.clone().and_equal(label::INSTRUMENT, instrument.as_str());
        let scoped = of_this_kind.and(Matcher::not_equal(label::SCOPE, ""));
        for name in store.points().label_values(label::NAME, &scoped, range)? {
            add(name, kind, MetricSource::Otlp);
        }
    }
    // Every OTLP series has a scope, if only an empty one. Points without are EMF's statistic sets.
    for name in store.points().label_values(label::NAME, &all.clone().and_equal(label::SCOPE, ""), range)? {
        add(name, MetricKind::Histogram, MetricSource::Emf);
    }
    for (name, kind) in families.all() {
        add(name.to_owned(), kind, MetricSource::Prometheus);
    }
    for name in store.histograms().label_values(label::NAME, &all, range)? {
        add(name, MetricKind::NativeHistogram, MetricSource::Prometheus);
    }
    for name in store.observations().label_values(label::NAME, &all, range)? {
        add(name, MetricKind::NativeHistogram, MetricSource::Emf);
    }
    for name in store.steps().label_values(label::NAME, &all, range)? {
        add(name, MetricKind::Gauge, MetricSource::Steps);
    }
    Ok(metrics)
}

fn add_what_was_sent<R: Record>(entry: &mut MetricEntry, table: &dyn SeriesTable<R>, range: TimeRange) -> Result<()> {
    let named = Selector::named(&entry.name);
    let first = |hidden| table.label_values(hidden, &named, range).map(|mut values| values.pop_first());
    entry.original_name = first(label::ORIGINAL_NAME)?.filter(|original| *original != entry.name);
    entry.unit = first(label::UNIT)?.or(entry.unit.take());
    Ok(())
}
