//! The records that are a few numbers each.

use loopscope_model::{Exemplar, Labels, Observation, Sample, Step, StepIdentity, StepPoint, UnixMillis, UnixNanos};

use super::{Layout, Sink, Source, TIME, flag};

impl Layout for Sample {
    type Fields<T: Default + Send + Sync> = [T; 2];
    type Context = ();
    const AXIS: usize = 1;

    #[inline]
    fn write(&self, (): &mut (), sink: &mut impl Sink) {
        sink.int(TIME, self.time.0);
        sink.float(1, self.value);
    }

    #[inline]
    fn read((): &mut (), source: &mut impl Source) -> Self {
        Self { time: UnixMillis(source.int(TIME)), value: source.float(1) }
    }

    fn read_columns(columns: &[&[i64]], records: &mut Vec<Self>) -> bool {
        let sample = |(&time, &bits): (&i64, &i64)| Self { time: UnixMillis(time), value: f64::from_bits(bits as u64) };
        match columns {
            [times, values] if times.len() == values.len() => records.extend(times.iter().zip(*values).map(sample)),
            _ => return false,
        }
        true
    }
}

impl Layout for Exemplar {
    type Fields<T: Default + Send + Sync> = [T; 3];
    type Context = ();
    const AXIS: usize = 1;

    fn write(&self, (): &mut (), sink: &mut impl Sink) {
        sink.int(TIME, self.time.0);
        sink.float(1, self.value);
        sink.length(2, self.labels.len());
        self.labels.iter().flat_map(|(name, value)| [name, value]).for_each(|text| sink.text(text));
    }

    fn read((): &mut (), source: &mut impl Source) -> Self {
        let (time, value) = (UnixMillis(source.int(TIME)), source.float(1));
        Self { time, value, labels: Labels::new((0..source.length(2)).map(|_| (source.text(), source.text()))) }
    }
}

impl Layout for Observation {
    type Fields<T: Default + Send + Sync> = [T; 5];
    type Context = ();
    const AXIS: usize = 2;

    #[inline]
    fn write(&self, (): &mut (), sink: &mut impl Sink) {
        sink.int(TIME, self.time.0);
        sink.int(1, self.writer as i64);
        sink.int(2, self.sequence as i64);
        sink.float(3, self.value);
        sink.float(4, self.count);
    }

    #[inline]
    fn read((): &mut (), source: &mut impl Source) -> Self {
        Self {
            time: UnixMillis(source.int(TIME)),
            writer: source.int(1) as u64,
            sequence: source.int(2) as u64,
            value: source.float(3),
            count: source.float(4),
        }
    }
}

const HAS_TIME: i64 = 1;
const BY_CONTENT: i64 = 2;

impl Layout for StepPoint {
    type Fields<T: Default + Send + Sync> = [T; 6];
    type Context = ();
    const AXIS: usize = 5;

    #[inline]
    fn write(&self, (): &mut (), sink: &mut impl Sink) {
        let (by_content, identity) = match self.identity {
            StepIdentity::Sequence(sequence) => (false, sequence),
            StepIdentity::Content(digest) => (true, digest),
        };
        sink.int(TIME, self.known_time().0);
        sink.int(1, flag(self.time.is_some(), HAS_TIME) | flag(by_content, BY_CONTENT));
        sink.int(2, self.step.0);
        sink.int(3, identity as i64);
        if self.time.is_some() {
            sink.int(4, self.arrival.0);
        }
        sink.float(5, self.value);
    }

    #[inline]
    fn read((): &mut (), source: &mut impl Source) -> Self {
        let (known_time, flags) = (UnixNanos(source.int(TIME)), source.int(1));
        let (step, identity) = (Step(source.int(2)), source.int(3) as u64);
        let time = (flags & HAS_TIME != 0).then_some(known_time);
        Self {
            step,
            time,
            arrival: if time.is_some() { UnixNanos(source.int(4)) } else { known_time },
            value: source.float(5),
            identity: if flags & BY_CONTENT != 0 {
                StepIdentity::Content(identity)
            } else {
                StepIdentity::Sequence(identity)
            },
        }
    }
}
