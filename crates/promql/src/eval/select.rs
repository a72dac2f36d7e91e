//! The leaves of a query: selectors and subqueries, which yield samples at their own times.

use std::sync::Arc;

use loopscope_model::{ResetHint, Sample, TimeRange, UnixMillis, is_stale};

use super::budget::data_size;
use super::column::{Cell, Column};
use super::grid::Grid;
use super::rows::Rows;
use super::vector::Vector;
use super::worker::Worker;
use super::{Result, Scope, wrong_type};
use crate::expr::{At, Expr, Selection, Shift, Subquery};
use crate::{EvalError, SeriesData, SeriesSet};

/// A subquery needs room for a column, for the same as samples, and for what is made of those.
const COPIES_OF_A_SUBQUERY: usize = 4;

/// Series of samples, and the windows through which the steps look at them.
pub(super) struct RangeVector<'a> {
    pub rows: Rows<'a>,
    /// A window leaves out its start and includes its end.
    pub ends: Grid,
    pub width: i64,
    origin: Origin<'a>,
}

enum Origin<'a> {
    Stored(Box<dyn SeriesSet + 'a>),
    Computed(Vector<'a>),
}

impl RangeVector<'_> {
    /// Replaces the contents of `data` with a row's samples, which have no staleness markers.
    pub fn read(&self, row: usize, data: &mut SeriesData, worker: &mut Worker) -> Result<()> {
        match &self.origin {
            Origin::Stored(set) => {
                set.read(row, data)?;
                data.floats.retain(|sample| !is_stale(sample.value));
                data.histograms.retain(|sample| !is_stale(sample.histogram.sum));
            }
            Origin::Computed(vector) => {
                vector.column(row, worker)?.write_samples(vector.scope.grid, data);
                // Several steps may have seen one stored sample, whose reset happened only once.
                for sample in
                    data.histograms.iter_mut().filter(|sample| sample.histogram.reset_hint == ResetHint::Reset)
                {
                    sample.histogram.reset_hint = ResetHint::Unknown;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn range_vector<'a>(scope: Scope<'a>, expr: &'a Expr) -> Result<RangeVector<'a>> {
    match expr.without_parens() {
        Expr::Range(selection, width) => {
            let ends = shifted(scope, selection.shift);
            let (set, rows) = select(scope, selection, ends, *width, Needs::Every)?;
            Ok(RangeVector { rows, ends, width: *width, origin: Origin::Stored(set) })
        }
        Expr::Subquery(subquery) => evaluate_subquery(scope, subquery),
        _ => Err(wrong_type(expr)),
    }
}

fn evaluate_subquery<'a>(scope: Scope<'a>, subquery: &'a Subquery) -> Result<RangeVector<'a>> {
    let ends = shifted(scope, subquery.shift);
    let stride = subquery.step.unwrap_or(scope.context.subquery_step);
    // Its steps are multiples of the stride, so they stay put when a dashboard refreshes.
    let first = ((ends.first - subquery.range).div_euclid(stride) + 1) * stride;
    let mut grid = Grid::between(first, ends.last(), stride);
    if ends.len == 0 {
        grid.len = 0;
    }
    let limit = scope.budget().max_samples();
    if grid.len > limit / COPIES_OF_A_SUBQUERY {
        return Err(EvalError::TooManySteps { steps: grid.len as u64, limit });
    }
    let inner = Scope { grid, ..scope }.vector(&subquery.inner)?;
    Ok(RangeVector { rows: inner.rows.clone(), ends, width: subquery.range, origin: Origin::Computed(inner) })
}

/// The times that the steps look at, after `@` and `offset`.
fn shifted(scope: Scope, shift: Shift) -> Grid {
    let pinned = shift.at.map(|at| match at {
        At::Start => scope.context.span.start,
        At::End => scope.context.span.end,
        At::Time(time) => time,
    });
    match pinned {
        Some(time) => Grid { first: time.0 - shift.offset, stride: 0, ..scope.grid },
        None => Grid { first: scope.grid.first - shift.offset, ..scope.grid },
    }
}

/// Which samples of each step's window are looked at.
enum Needs {
    Every,
    Latest,
}

fn select<'a>(
    scope: Scope<'a>,
    selection: &Selection,
    ends: Grid,
    width: i64,
    needs: Needs,
) -> Result<(Box<dyn SeriesSet + 'a>, Rows<'a>)> {
    let range = TimeRange::new(UnixMillis(ends.first - width + 1), UnixMillis(ends.last()));
    let set = match needs {
        Needs::Every => scope.context.source.select(&selection.selector, range)?,
        Needs::Latest => scope.context.source.select_latest(&selection.selector, range, ends.stride)?,
    };
    let rows = Rows::new(scope, (0..set.len()).map(|index| set.labels(index).clone()).collect(), set.len())?;
    Ok((set, rows))
}

/// What to take from a sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Value,
    Time,
}

/// An instant selector: at each step, each series' latest sample, unless that is too old or a staleness marker.
pub(super) fn latest<'a>(scope: Scope<'a>, selection: &Selection, wanted: Wanted) -> Result<Vector<'a>> {
    let (times, lookback) = (shifted(scope, selection.shift), scope.context.lookback);
    let (set, rows) = select(scope, selection, times, lookback, Needs::Latest)?;
    Ok(Vector::new(scope, rows, move |row, column, worker| {
        worker.with_data(|data, _| {
            set.read(row, data)?;
            scope.budget().check_room(data_size(data))?;
            fill_latest(data, times, lookback, wanted, column);
            Ok(())
        })
    }))
}

fn fill_latest(data: &SeriesData, times: Grid, lookback: i64, wanted: Wanted, column: &mut Column) {
    if data.histograms.is_empty() && wanted == Wanted::Value {
        return fill_latest_floats(&data.floats, times, lookback, column);
    }
    // How many of each kind are at or before the step.
    let (mut floats, mut histograms) = (0, 0);
    // Steps that see the same histogram share one copy.
    let mut shared = None;
    for step in 0..times.len {
        let now = times.time(step);
        floats += data.floats[floats..].iter().take_while(|sample| sample.time.0 <= now).count();
        if let passed @ 1.. = data.histograms[histograms..].iter().take_while(|sample| sample.time.0 <= now).count() {
            histograms += passed;
            shared = None;
        }
        let float = data.floats[..floats].last();
        let histogram =
            data.histograms[..histograms].last().filter(|it| float.is_none_or(|float| float.time < it.time));
        let (time, value) = match (histogram, float) {
            (Some(sample), _) => (sample.time, sample.histogram.sum),
            (None, Some(sample)) => (sample.time, sample.value),
            (None, None) => continue,
        };
        if time.0 <= now - lookback || is_stale(value) {
            continue;
        }
        match (wanted, histogram) {
            (Wanted::Time, _) => column.set_float(step, time.seconds()),
            (Wanted::Value, None) => column.set_float(step, value),
            (Wanted::Value, Some(sample)) => {
                let shared = shared.get_or_insert_with(|| Arc::new(sample.histogram.clone()));
                column.set(step, Some(Cell::Histogram(Arc::clone(shared))));
            }
        }
    }
}

/// A column says "nothing" with a staleness marker too, so those need no test.
fn fill_latest_floats(mut samples: &[Sample], times: Grid, lookback: i64, column: &mut Column) {
    let mut latest = Sample { time: UnixMillis(i64::MIN), value: 0.0 };
    for step in 0..times.len {
        let now = times.time(step);
        while let [next, rest @ ..] = samples
            && next.time.0 <= now
        {
            (latest, samples) = (*next, rest);
        }
        if latest.time.0 > now - lookback {
            column.set_float(step, latest.value);
        }
    }
}
