//! Each kind of record as a row. Floats are stored as their bits, since ClickHouse takes all NaNs for one.

use loopscope_model::stream::Temporality;
use loopscope_model::{
    Exemplar, HistogramSample, Labels, Observation, Point, PointIdentity, Record, Sample, Step, StepIdentity,
    StepPoint, UnixMillis, UnixNanos,
};

use super::content;
use super::reading::Gathered;
use crate::client::Table;
use crate::client::wire::{Read, Reader, Unreadable, Writer};
use crate::period::{Extent, Unit};

pub trait Layout: Record {
    /// Its name is also that of the kind, in the index. Its columns begin with `family, period, series`.
    const TABLE: Table;
    /// What [`read`](Self::read) takes.
    const READ: &str;
    const FORMAT: &str = "RowBinary";
    /// The same, of the latest record in a group, where ClickHouse can tell which copy of it stays.
    const READ_LATEST: Option<&str> = None;
    const EXTENT: Extent = Extent::at("time", Unit::Millis);
    /// How many are fetched at once.
    const PAGE: u64 = 500_000;
    /// Whether a run's series of this kind are part of the run: they change its revision, and never expire.
    const IS_PART_OF_RUN: bool = true;

    /// Whether a series never expires, though it belongs to no run.
    fn keeps(_: &Labels) -> bool {
        false
    }

    /// Whether copies of the record may differ in time, and so must share a period to be merged.
    fn is_timeless(&self) -> bool {
        false
    }

    /// Whether it counts towards its series' [total](super::totals).
    fn is_delta(&self) -> bool {
        false
    }

    fn write(&self, out: &mut Writer<'_>);

    fn read(row: &mut Reader<'_>) -> Read<Self>;

    /// Takes the next row or block of an answer. It takes nothing of one that has not arrived whole.
    fn decode(answer: &mut Reader<'_>, gathered: &mut Gathered<Self>) -> Read<()> {
        let (series, record) = (answer.number()?, Self::read(answer)?);
        gathered.add(series, std::iter::once(record));
        Ok(())
    }
}

impl Layout for Sample {
    const TABLE: Table = Table::new("samples", "family, period, series, time, bits").patient();
    const READ: &str = "time, bits";
    const FORMAT: &str = "Native";
    const READ_LATEST: Option<&str> = Some("max(time), argMax(bits, (time, bits != 0x7ff0000000000002, bits))");
    const PAGE: u64 = 2_000_000;

    #[inline]
    fn write(&self, out: &mut Writer<'_>) {
        out.number(self.time.0).number(self.value);
    }

    #[inline]
    fn read(row: &mut Reader<'_>) -> Read<Self> {
        Ok(Self { time: UnixMillis(row.number()?), value: row.number()? })
    }

    /// ClickHouse writes columns many times faster than rows.
    fn decode(answer: &mut Reader<'_>, gathered: &mut Gathered<Self>) -> Read<()> {
        let [series, times, values] = answer.columns()?;
        let sample =
            |(&time, &value)| Self { time: UnixMillis(i64::from_le_bytes(time)), value: f64::from_le_bytes(value) };
        let mut start = 0;
        for same in series.chunk_by(|a, b| a == b) {
            let rows = start..start + same.len();
            start = rows.end;
            gathered.add(u64::from_le_bytes(same[0]), times[rows.clone()].iter().zip(&values[rows]).map(sample));
        }
        Ok(())
    }
}

impl Layout for HistogramSample {
    const TABLE: Table = Table::new("histograms", "family, period, series, time, histogram");
    const READ: &str = "time, histogram";
    const PAGE: u64 = 100_000;

    fn write(&self, out: &mut Writer<'_>) {
        out.number(self.time.0).nested(|out| content::write_histogram(out, &self.histogram));
    }

    fn read(row: &mut Reader<'_>) -> Read<Self> {
        Ok(Self { time: UnixMillis(row.number()?), histogram: content::read_histogram(&mut row.nested()?)? })
    }
}

impl Layout for Exemplar {
    const TABLE: Table = Table::new("exemplars", "family, period, series, time, bits, labels");
    const READ: &str = "time, bits, labels";
    const IS_PART_OF_RUN: bool = false;

    fn write(&self, out: &mut Writer<'_>) {
        content::write_labels(out.number(self.time.0).number(self.value), &self.labels);
    }

    fn read(row: &mut Reader<'_>) -> Read<Self> {
        Ok(Self { time: UnixMillis(row.number()?), value: row.number()?, labels: content::read_labels(row)? })
    }
}

impl Layout for Point {
    const TABLE: Table =
        Table::new("points", "family, period, series, position, identity, start, time, last_seen, content");
    const READ: &str = "identity, start, time, last_seen, content";
    const EXTENT: Extent = Extent { start: "time", end: "last_seen", unit: Unit::Nanos };
    const PAGE: u64 = 200_000;

    /// A delta series reads as the sum of all its points, which would fall if any expired.
    fn keeps(labels: &Labels) -> bool {
        Temporality::of(labels) == Some(Temporality::Delta)
    }

    fn is_timeless(&self) -> bool {
        self.identity == PointIdentity::Repeated
    }

    fn is_delta(&self) -> bool {
        self.identity == PointIdentity::Interval
    }

    fn write(&self, out: &mut Writer<'_>) {
        // The time of a repeated point is no part of its sorting key, so merges fold all its exports into one row.
        let position = if self.is_timeless() { self.share.iteration.unwrap_or_default().0 } else { self.time.0 };
        out.number(position).number(self.identity as u8).number(self.start.0);
        out.number(self.time.0).number(self.last_seen.0);
        out.nested(|out| content::write_point(out, &self.share, &self.value));
    }

    fn read(row: &mut Reader<'_>) -> Read<Self> {
        let identities = [PointIdentity::Instant, PointIdentity::Interval, PointIdentity::Repeated];
        let identity = *identities.get(usize::from(row.number::<u8>()?)).ok_or(Unreadable::Malformed)?;
        let [start, time, last_seen] = [row.number()?, row.number()?, row.number()?].map(UnixNanos);
        let (share, value) = content::read_point(&mut row.nested()?)?;
        Ok(Self { start, time, last_seen, identity, share, value })
    }
}

impl Layout for Observation {
    const TABLE: Table = Table::new("observations", "family, period, series, time, bits, count_bits, writer, sequence");
    const READ: &str = "time, bits, count_bits, writer, sequence";

    fn write(&self, out: &mut Writer<'_>) {
        out.number(self.time.0).number(self.value).number(self.count).number(self.writer).number(self.sequence);
    }

    fn read(row: &mut Reader<'_>) -> Read<Self> {
        let (time, value, count) = (UnixMillis(row.number()?), row.number()?, row.number()?);
        Ok(Self { time, value, count, writer: row.number()?, sequence: row.number()? })
    }
}

impl Layout for StepPoint {
    const TABLE: Table =
        Table::new("steps", "family, period, series, step, bits, arrival, has_time, time, is_sequence, identity");
    const READ: &str = "step, bits, arrival, has_time, time, is_sequence, identity";
    const EXTENT: Extent = Extent::at("if(has_time, time, arrival)", Unit::Nanos);

    fn keeps(_: &Labels) -> bool {
        true
    }

    fn write(&self, out: &mut Writer<'_>) {
        out.number(self.step.0).number(self.value).number(self.arrival.0);
        out.flag(self.time.is_some()).number(self.time.unwrap_or_default().0);
        match self.identity {
            StepIdentity::Sequence(sequence) => out.flag(true).number(sequence),
            StepIdentity::Content(digest) => out.flag(false).number(digest),
        };
    }

    fn read(row: &mut Reader<'_>) -> Read<Self> {
        let (step, value, arrival) = (Step(row.number()?), row.number()?, UnixNanos(row.number()?));
        let time = row.flag()?.then_some(UnixNanos(row.number()?));
        let identity = if row.flag()? { StepIdentity::Sequence } else { StepIdentity::Content };
        Ok(Self { step, value, time, arrival, identity: identity(row.number()?) })
    }
}
