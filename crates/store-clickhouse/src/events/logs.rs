//! Logs. Those of a run share its shard, and the others go to their trace's or their sender's.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use loopscope_model::{Log, SpanId, TraceId, UnixMillis, UnixNanos, Value};
use loopscope_store::{
    AttributeFilter, LogCounts, LogFilter, LogTable, Result, RunSource, searchable_text, step_start,
};

use super::origin::{OriginReader, OriginWriter, read_attributes};
use super::{is_verbatim, more};
use crate::client::wire::{Read, Reader, Writer};
use crate::client::{Cluster, Query, Shard, Table};
use crate::outgoing::Outgoing;
use crate::period::{self, Extent, KEPT, Unit};

const TABLE: Table = Table::new(
    "logs",
    "service, job, instance, run, period, text, arrival, time, observed_time, severity, severity_text, \
        event_name, body, attributes, trace_id, span_id, flags, resource, scope",
);
const SELECT: &str = "SELECT arrival, time, observed_time, severity, severity_text, event_name, body, attributes, \
    trace_id, span_id, flags, resource, scope FROM logs";

pub struct Logs {
    cluster: Arc<Cluster>,
    /// It follows the clock but never repeats, and orders the logs that share a time.
    next_arrival: AtomicI64,
}

impl Logs {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self { cluster, next_arrival: AtomicI64::new(0) }
    }

    pub fn add(&self, logs: &[Log], outgoing: &mut Outgoing) {
        self.next_arrival.fetch_max(UnixNanos::now().0, Relaxed);
        let arrivals = self.next_arrival.fetch_add(logs.len() as i64, Relaxed)..;
        let (mut rows, mut origins) = (vec![Vec::new(); self.cluster.shards.len()], OriginWriter::default());
        for (log, arrival) in logs.iter().zip(arrivals) {
            let (run, (sender, origin)) = (log.run(), origins.columns(&log.resource, &log.scope));
            let (shard, period) = match (&run, log.trace_id) {
                (Some(run), _) => (self.cluster.place(run.as_bytes()), KEPT),
                (None, Some(trace)) => (self.cluster.place(&trace.0.to_le_bytes()), period::of(log.time.millis())),
                (None, None) => (self.cluster.place(origin), period::of(log.time.millis())),
            };
            rows[shard].extend_from_slice(sender);
            let mut row = Writer(&mut rows[shard]);
            row.text(&run.unwrap_or_default()).number(period).text(&searchable_text(log)).number(arrival);
            row.number(log.time.0).number(log.observed_time.0).number(log.severity).text(&log.severity_text);
            row.text(&log.event_name).text(&log.body.to_json()).text(&log.attributes.to_json());
            row.nullable(log.trace_id.map(|id| id.0)).nullable(log.span_id.map(|id| id.0)).number(log.flags);
            rows[shard].extend_from_slice(origin);
        }
        outgoing.add(TABLE, rows);
        outgoing.sources.extend(logs.iter().filter_map(RunSource::of_log).map(Arc::new));
    }

    pub fn delete(&self, run: &RunSource) -> Result<()> {
        super::delete(&self.cluster, TABLE.name, "event_name", run)
    }

    fn shards(&self, filter: &LogFilter) -> &[Shard] {
        match filter.run.as_deref() {
            None | Some("") => &self.cluster.shards,
            Some(run) => std::slice::from_ref(&self.cluster.shards[self.cluster.place(run.as_bytes())]),
        }
    }

    fn first(&self, filter: &LogFilter, limit: usize, latest_first: bool) -> Result<Vec<Log>> {
        let (query, direction) = (query(filter), if latest_first { "DESC" } else { "ASC" });
        let (mut found, mut origins) = (Vec::new(), OriginReader::default());
        for shard in self.shards(filter) {
            let mut rows = if filter.attributes.is_empty() { limit } else { more(limit) };
            loop {
                let order = format!("ORDER BY time {direction}, arrival {direction} LIMIT {}", rows.min(1 << 60));
                let (mut own, mut count) = (Vec::new(), 0);
                let take = |(arrival, log): (i64, Log)| {
                    count += 1;
                    own.extend((own.len() < limit && filter.matches(&log)).then_some((arrival, log)));
                };
                self.cluster.stream(shard, &query.statement(SELECT, order), |row| read(row, &mut origins), take)?;
                if count < rows || own.len() >= limit {
                    found.append(&mut own);
                    break;
                }
                rows = more(rows);
            }
        }
        found.sort_by_key(|(arrival, log)| (log.time, *arrival));
        if latest_first {
            found.reverse();
        }
        Ok(found.into_iter().map(|(_, log)| log).take(limit).collect())
    }
}

fn read(row: &mut Reader<'_>, origins: &mut OriginReader) -> Read<(i64, Log)> {
    let (arrival, time, observed_time) = (row.number()?, UnixNanos(row.number()?), UnixNanos(row.number()?));
    let (severity, severity_text, event_name) = (row.number()?, row.string()?, row.string()?);
    let (body, attributes) = (Value::from_json(row.text()?)?, read_attributes(row)?);
    let (trace_id, span_id, flags) = (row.nullable()?.map(TraceId), row.nullable()?.map(SpanId), row.number()?);
    let (resource, scope) = origins.read(row)?;
    let log = Log {
        time,
        observed_time,
        severity,
        severity_text,
        event_name,
        body,
        attributes,
        trace_id,
        span_id,
        flags,
        resource,
        scope,
    };
    Ok((arrival, log))
}

/// It finds exactly what the filter matches, unless that has attributes.
fn query(filter: &LogFilter) -> Query {
    let mut query = Query::default();
    Extent::at("time", Unit::Nanos).restrict(&mut query, filter.range);
    for (column, text) in [("run", &filter.run), ("service", &filter.service), ("event_name", &filter.event_name)] {
        text.iter().for_each(|text| _ = query.and_equal(column, text));
    }
    let mut conditions = vec![format!("severity >= {}", filter.min_severity)];
    conditions.extend(filter.trace_id.map(|id| format!("trace_id = toUInt128('{}')", id.0)));
    conditions.extend(filter.span_id.map(|id| format!("span_id = {}", id.0)));
    conditions.extend(filter.except_event_name.as_ref().map(|name| format!("event_name != {}", query.bind(name))));

    let mut has = |word: &String| format!("position(text, {}) > 0", query.bind(word));
    conditions.extend(filter.words.iter().map(&mut has));
    conditions.extend(filter.except_words.iter().map(|word| format!("NOT ({})", has(word))));
    conditions.extend(filter.any_words.iter().map(has).reduce(|any, next| format!("{any} OR {next}")));

    for AttributeFilter { value, or_body_has, .. } in filter.attributes.iter().filter(|it| is_verbatim(&it.value)) {
        let among = format!("position(concat(attributes, resource), {}) > 0", query.bind(value));
        conditions.extend(match or_body_has {
            None => Some(among),
            Some(part) if part.is_ascii() => {
                Some(format!("{among} OR position(text, {}) > 0", query.bind(&part.to_lowercase())))
            }
            // Its case may change with the letters around it.
            Some(_) => None,
        });
    }
    conditions.iter().for_each(|condition| _ = query.and(condition));
    query
}

impl LogTable for Logs {
    fn find(&self, filter: &LogFilter, limit: usize) -> Result<Vec<Log>> {
        self.first(filter, limit, true)
    }

    fn find_earliest(&self, filter: &LogFilter, limit: usize) -> Result<Vec<Log>> {
        self.first(filter, limit, false)
    }

    fn scan(&self, filter: &LogFilter, visit: &mut dyn FnMut(&Log)) -> Result<()> {
        let (statement, mut origins) = (query(filter).statement(SELECT, ""), OriginReader::default());
        let mut take = |(_, log): (i64, Log)| {
            if filter.matches(&log) {
                visit(&log);
            }
        };
        let mut scan = |shard| self.cluster.stream(shard, &statement, |row| read(row, &mut origins), &mut take);
        self.shards(filter).iter().try_for_each(&mut scan)
    }

    fn count(&self, filter: &LogFilter, step_millis: NonZeroU64) -> Result<LogCounts> {
        let mut counts = LogCounts::new();
        let mut add = |(time, severity, count): (UnixMillis, u8, u64)| {
            *counts.entry((step_start(time, step_millis), severity)).or_default() += count;
        };
        if !filter.attributes.is_empty() {
            self.scan(filter, &mut |log| add((log.time.millis(), log.severity, 1)))?;
            return Ok(counts);
        }
        let step = i64::try_from(step_millis.get()).unwrap_or(i64::MAX).saturating_mul(1_000_000);
        let grouping = format!("GROUP BY intDiv(time, {step}) - (time % {step} < 0), severity");
        let statement = query(filter).statement("SELECT min(time), severity, count() FROM logs", grouping);
        let read = |row: &mut Reader<'_>| Ok((UnixNanos(row.number()?).millis(), row.number()?, row.number()?));
        self.shards(filter).iter().try_for_each(|shard| self.cluster.stream(shard, &statement, read, &mut add))?;
        Ok(counts)
    }
}
