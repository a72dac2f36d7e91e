//! Time as the tables are ordered, partitioned and expired by: periods of four hours since 1970.
//!
//! Rows are ordered by period before series, so a query of the last hour skips the rest of each series' week.

use std::time::Duration;

use loopscope_model::{TimeRange, UnixMillis};

use crate::client::Query;

const SECONDS: i64 = 4 * 3600;
const PER_DAY: u32 = 6;
/// Where records go that never expire: the last period that a `DateTime` holds, in 2106, in a partition of its own.
pub const KEPT: u32 = 298_260;
/// Later times share this period, as earlier ones than 1970 share the first.
const LAST: u32 = KEPT - 100;

#[inline]
pub fn of(time: UnixMillis) -> u32 {
    (time.0 / (SECONDS * 1000)).clamp(0, LAST.into()) as u32
}

pub fn start(period: u32) -> UnixMillis {
    UnixMillis(i64::from(period) * SECONDS * 1000)
}

#[inline]
pub fn day(time: UnixMillis) -> u32 {
    of(time) / PER_DAY
}

pub fn last_of_day(day: u32) -> u32 {
    (day + 1) * PER_DAY - 1
}

/// When a row expires: `age` after the end of its period.
pub fn ttl(age: Duration) -> String {
    format!("toDateTime(least((period + 1) * {SECONDS} + {}, {}))", age.as_secs().min(u32::MAX.into()), u32::MAX)
}

#[derive(Clone, Copy)]
pub enum Unit {
    Millis,
    Nanos,
}

/// How a table says when a row's record begins and ends.
#[derive(Clone, Copy)]
pub struct Extent {
    pub start: &'static str,
    pub end: &'static str,
    pub unit: Unit,
}

impl Extent {
    pub const fn at(time: &'static str, unit: Unit) -> Self {
        Self { start: time, end: time, unit }
    }

    /// Asks for the rows that overlap the range.
    pub fn restrict(self, query: &mut Query, range: TimeRange) {
        if range == TimeRange::ALL {
            return;
        }
        let (first, last) = match self.unit {
            Unit::Millis => (range.start.0, range.end.0),
            Unit::Nanos => (range.start.nanos().0, range.end.nanos().0.saturating_add(999_999)),
        };
        // As a hint it picks parts and granules, and the column is not read.
        query.and(format_args!(
            "indexHint(period BETWEEN {} AND {} OR period = {KEPT})",
            of(range.start),
            of(range.end)
        ));
        query.and(format_args!("{} >= {first} AND {} <= {last}", self.end, self.start));
    }

    pub fn millis(self, time: i64) -> UnixMillis {
        match self.unit {
            Unit::Millis => UnixMillis(time),
            Unit::Nanos => loopscope_model::UnixNanos(time).millis(),
        }
    }
}
