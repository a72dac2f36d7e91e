//! A span as a row.

use loopscope_model::{Span, SpanEvent, SpanId, SpanKind, SpanLink, Status, TraceId, UnixNanos};
use xxhash_rust::xxh3::xxh3_64;

use super::origin::{OriginReader, OriginWriter, read_attributes};
use crate::client::Table;
use crate::client::wire::{Read, Reader, Writer};
use crate::period;

pub const TABLE: Table = Table::new(
    "spans",
    "service, job, instance, run, period, trace_id, span_id, parent_id, trace_state, flags, name, kind, \
        start, end, status, status_message, attributes, events, links, resource, scope, digest",
);

pub const SELECT: &str = "SELECT trace_id, span_id, parent_id, trace_state, flags, name, kind, start, end, status, \
    status_message, attributes, events, links, resource, scope FROM spans";

pub fn write(rows: &mut Vec<u8>, span: &Span, origins: &mut OriginWriter) {
    let (first, (sender, origin)) = (rows.len(), origins.columns(&span.resource, &span.scope));
    rows.extend_from_slice(sender);
    let mut row = Writer(rows);
    row.text(&span.run().unwrap_or_default()).number(period::of(span.start.millis()));
    row.number(span.trace_id.0).number(span.span_id.0).nullable(span.parent_id.map(|id| id.0));
    row.text(&span.trace_state).number(span.flags).text(&span.name).number(span.kind as u8);
    row.number(span.start.0).number(span.end.0).number(span.status as u8).text(&span.status_message);
    row.text(&span.attributes.to_json());
    row.array(&span.events, |row, event| row.number(event.time.0).text(&event.name).text(&event.attributes.to_json()));
    row.array(&span.links, |row, link| {
        row.number(link.trace_id.0).number(link.span_id.0).text(&link.attributes.to_json())
    });
    rows.extend_from_slice(origin);
    let digest = xxh3_64(&rows[first..]) as u32;
    Writer(rows).number(digest);
}

pub fn read(row: &mut Reader<'_>, origins: &mut OriginReader) -> Read<Span> {
    let (trace_id, span_id, parent_id) = (TraceId(row.number()?), SpanId(row.number()?), row.nullable()?.map(SpanId));
    let (trace_state, flags, name) = (row.string()?, row.number()?, row.string()?);
    let kind = SpanKind::from_number(row.number::<u8>()?.into());
    let (start, end) = (UnixNanos(row.number()?), UnixNanos(row.number()?));
    let (status, status_message) = (Status::from_number(row.number::<u8>()?.into()), row.string()?);
    let attributes = read_attributes(row)?;
    let events = row.array(|row| {
        Ok(SpanEvent { time: UnixNanos(row.number()?), name: row.string()?, attributes: read_attributes(row)? })
    })?;
    let links = row.array(|row| {
        let (trace_id, span_id) = (TraceId(row.number()?), SpanId(row.number()?));
        Ok(SpanLink { trace_id, span_id, attributes: read_attributes(row)? })
    })?;
    let (resource, scope) = origins.read(row)?;
    Ok(Span {
        trace_id,
        span_id,
        parent_id,
        trace_state,
        flags,
        name,
        kind,
        start,
        end,
        status,
        status_message,
        attributes,
        events,
        links,
        resource,
        scope,
    })
}
