//! Turns a head, or several segments, into new segments of sorted rows with no span twice.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::marker::PhantomData;
use std::sync::Arc;

use loopscope_model::{UnixMillis, UnixNanos};
use loopscope_store::Result;

use super::head::EventHead;
use super::reader::{ALL_COLUMNS, Footer, column_set};
use super::rows::{Rows, SortKey};
use super::schema::{Event, RUN, TIME};
use super::writer::{GROUP_ROWS, ParquetWriter};
use crate::kind::Kind;
use crate::partition::{Census, Partition, Plan};
use crate::segment::{Job, Segment};

pub fn flush<E: Event>(head: &EventHead<E>, job: &Job<'_>) -> Result<Vec<Arc<Segment>>> {
    let (mut census, mut by_run) = (Census::default(), BTreeMap::<&[u8], Vec<_>>::new());
    for (rows, _) in &head.parts {
        count_days(rows, &mut census);
        let mut all = 0..rows.len();
        for alike in rows.columns[RUN].cells.chunk_by(|a, b| a == b) {
            let own = by_run.entry(rows.columns[RUN].slice(&alike[0])).or_default();
            own.extend(all.by_ref().take(alike.len()).map(|row| (rows.time(row), rows, row)));
        }
    }
    let mut output = Output::<E>::new(job, census.plan());
    for mut order in by_run.into_values() {
        order.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.sort_key(a.2).cmp(&b.1.sort_key(b.2))));
        order.into_iter().try_for_each(|(_, rows, row)| output.push(rows, row))?;
    }
    output.finish()
}

/// Leaves out the rows before `horizon`.
pub fn merge<E: Event>(inputs: &[Arc<Segment>], horizon: UnixMillis, job: &Job<'_>) -> Result<Vec<Arc<Segment>>> {
    let Some(partition) = inputs.first().map(|segment| segment.info.partition) else { return Ok(Vec::new()) };
    let (mut census, mut cursors) = (Census::default(), Vec::new());
    for segment in inputs {
        let footer = Footer::of(segment, E::FIELDS)?;
        for group in (0..footer.groups.len()).filter(|_| partition == Partition::Scattered) {
            count_days(&footer.load(segment, group, column_set([TIME]), &segment.deleted())?, &mut census);
        }
        cursors.push(Cursor { segment, footer, next_group: 0, rows: Arc::default(), row: 0 });
    }
    let plan = if partition == Partition::Scattered { census.plan() } else { Plan::Keep(partition) };
    let mut output = Output::<E>::new(job, plan);
    loop {
        job.go_on()?;
        cursors.retain(|cursor| cursor.is_in_group() || cursor.next_group < cursor.footer.groups.len());
        cursors.sort_by(|a, b| a.key().cmp(&b.key()));
        let Some((first, others)) = cursors.split_first_mut() else { return output.finish() };
        let bound = others.first().map(Cursor::key);
        if !first.is_in_group() {
            if partition != Partition::Scattered && first.next_group_can_stay(horizon, bound) {
                output.adopt(partition, first)?;
            } else {
                let deleted = first.segment.deleted();
                first.rows = Arc::new(first.footer.load(first.segment, first.next_group, ALL_COLUMNS, &deleted)?);
                first.row = 0;
            }
            first.next_group += 1;
            continue;
        }
        while first.is_in_group() && bound.is_none_or(|bound| first.key() <= bound) {
            if first.rows.time(first.row).millis() >= horizon {
                output.push(&first.rows, first.row)?;
            }
            first.row += 1;
        }
    }
}

fn count_days(rows: &Rows, census: &mut Census) {
    (0..rows.len()).for_each(|row| census.add(rows.time(row).millis(), 1));
}

struct Cursor<'a> {
    segment: &'a Segment,
    footer: Arc<Footer>,
    next_group: usize,
    rows: Arc<Rows>,
    row: usize,
}

impl Cursor<'_> {
    fn is_in_group(&self) -> bool {
        self.row < self.rows.len()
    }

    /// Of the next row. Between two groups it may be less, as only the summary of the next is known.
    fn key(&self) -> SortKey<'_> {
        if self.is_in_group() {
            return self.rows.sort_key(self.row);
        }
        let next = &self.footer.groups[self.next_group];
        (next.runs.first().map_or(&[], String::as_bytes), UnixMillis(next.start).nanos().0, &[], &[])
    }

    /// Whether it is large enough, loses no row, and has all its rows before `bound`.
    fn next_group_can_stay(&self, horizon: UnixMillis, bound: Option<SortKey<'_>>) -> bool {
        let next = &self.footer.groups[self.next_group];
        let last = (next.runs.last().map_or(&[][..], String::as_bytes), UnixMillis(next.end));
        self.footer.rows_in(self.next_group) >= GROUP_ROWS / 2
            && UnixMillis(next.start) >= horizon
            && !self.footer.may_hold(self.next_group, &self.segment.deleted())
            && bound.is_none_or(|(run, time, ..)| last < (run, UnixNanos(time).millis()))
    }
}

struct Output<'a, E> {
    job: &'a Job<'a>,
    plan: Plan,
    writers: BTreeMap<Partition, ParquetWriter>,
    /// The latest row, which waits in case the next is a copy of it.
    held: Option<(Arc<Rows>, usize)>,
    event: PhantomData<E>,
}

impl<'a, E: Event> Output<'a, E> {
    fn new(job: &'a Job<'a>, plan: Plan) -> Self {
        Self { job, plan, writers: BTreeMap::new(), held: None, event: PhantomData }
    }

    fn push(&mut self, rows: &Arc<Rows>, row: usize) -> Result<()> {
        let rival = self
            .held
            .as_ref()
            .filter(|(held, at)| held.time(*at) == rows.time(row) && held.sort_key(*at) == rows.sort_key(row));
        match rival.and_then(|(held, at)| E::replaces((rows, row), (held, *at))) {
            Some(false) => return Ok(()),
            Some(true) => {}
            None => self.release()?,
        }
        self.held = Some((rows.clone(), row));
        Ok(())
    }

    fn release(&mut self) -> Result<()> {
        let Some((rows, row)) = self.held.take() else { return Ok(()) };
        let stays_with_run = E::KIND == Kind::Logs && !rows.cell(RUN, row).is_empty();
        let partition = if stays_with_run { Partition::Runs } else { self.plan.partition_of(rows.time(row).millis()) };
        self.writer(partition)?.push(rows, row)
    }

    /// Takes the cursor's next group as it is, undecoded.
    fn adopt(&mut self, partition: Partition, cursor: &Cursor<'_>) -> Result<()> {
        self.release()?;
        self.writer(partition)?.adopt(cursor.footer.undecoded(cursor.segment, cursor.next_group)?)
    }

    fn writer(&mut self, partition: Partition) -> Result<&mut ParquetWriter> {
        Ok(match self.writers.entry(partition) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(ParquetWriter::create::<E>(self.job, partition)?),
        })
    }

    fn finish(mut self) -> Result<Vec<Arc<Segment>>> {
        self.release()?;
        self.writers.into_values().map(ParquetWriter::finish).collect()
    }
}
