//! Codes records as one column for each field.
//!
//! The columns come in two parts. The axis says when and at which step, and is often the same for all series of a
//! scrape, an export or a row, so a segment stores it once. The values are the rest.

use std::cell::RefCell;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::bytes::{Malformed, Put, Reader, compress, decompress};
use super::layout::{Layout, Sink, Source};
use super::{floats, ints};

const MAX_FIELDS: usize = 24;
/// A reader refuses a longer column rather than try to allocate it. A constant one takes a few bytes however long it
/// is, so a fuzzer, which gets past checksums, would find nothing else.
const MAX_COLUMN: u64 = if cfg!(fuzzing) { 1 << 11 } else { 1 << 31 };

/// Records taken apart. Reusing one saves its allocations.
#[derive(Default)]
pub struct Columns {
    /// Floats stand here as their bits.
    fields: [Vec<i64>; MAX_FIELDS],
    is_float: [bool; MAX_FIELDS],
    texts: Vec<u8>,
}

impl Columns {
    pub fn fill<R: Layout>(&mut self, records: &[R]) {
        self.fields[..R::FIELDS].iter_mut().for_each(Vec::clear);
        self.is_float.fill(false);
        self.texts.clear();
        let mut context = R::Context::default();
        records.iter().for_each(|record| record.write(&mut context, self));
    }

    /// The same for equal axes, and much quicker than encoding one.
    pub fn axis_digest<R: Layout>(&self, seed: u64, scratch: &mut Vec<u8>) -> u128 {
        scratch.clear();
        for column in &self.fields[..R::AXIS] {
            scratch.put_count(column.len());
            scratch.extend(column.iter().flat_map(|value| value.to_le_bytes()));
        }
        xxh3_128_with_seed(scratch, seed)
    }

    /// Uses the axis up.
    pub fn encode_axis<R: Layout>(&mut self, out: &mut Vec<u8>) {
        (0..R::AXIS).for_each(|field| self.encode_field(field, out));
    }

    /// Uses the values up.
    pub fn encode_values<R: Layout>(&mut self, out: &mut Vec<u8>) {
        (R::AXIS..R::FIELDS).for_each(|field| self.encode_field(field, out));
        if !self.texts.is_empty() {
            out.put_bytes(&compress(&self.texts));
        }
    }

    fn encode_field(&mut self, field: usize, out: &mut Vec<u8>) {
        let (column, is_float) = (&mut self.fields[field], self.is_float[field]);
        out.put_count(column.len() << 1 | usize::from(is_float));
        if is_float { floats::encode(column, out) } else { ints::encode(column, out) }
    }
}

impl Sink for Columns {
    #[inline]
    fn int(&mut self, field: usize, value: i64) {
        self.fields[field].push(value);
    }

    #[inline]
    fn float(&mut self, field: usize, value: f64) {
        self.is_float[field] = true;
        self.fields[field].push(value.to_bits() as i64);
    }

    fn text(&mut self, text: &str) {
        self.texts.put_bytes(text.as_bytes());
    }
}

/// The decoded columns of one part, end to end.
#[derive(Default)]
pub struct Decoded {
    values: Vec<i64>,
    ends: [u32; MAX_FIELDS],
}

impl Decoded {
    pub fn axis<R: Layout>(bytes: &[u8]) -> Result<Self, Malformed> {
        let (mut axis, mut reader) = (Self::default(), Reader::new(bytes));
        axis.read(R::AXIS, &mut reader);
        reader.finish().map(|()| axis)
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    fn read(&mut self, columns: usize, reader: &mut Reader<'_>) {
        self.values.clear();
        for end in &mut self.ends[..columns] {
            let header = reader.unsigned();
            let start = self.values.len();
            let length = if start as u64 + (header >> 1) < MAX_COLUMN { header as usize >> 1 } else { reader.fail() };
            self.values.resize(start + length, 0);
            let column = &mut self.values[start..];
            if header & 1 == 1 {
                floats::decode(reader, column)
            } else {
                ints::decode(reader, column)
            }
            *end = self.values.len() as u32;
        }
    }

    fn column(&self, index: usize) -> &[i64] {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.values[start as usize..self.ends[index] as usize]
    }
}

/// Appends the records of an axis and its values.
pub fn decode<R: Layout>(axis: &Decoded, values: &[u8], records: &mut Vec<R>) -> Result<(), Malformed> {
    thread_local!(static SCRATCH: RefCell<Decoded> = RefCell::default());
    SCRATCH.with_borrow_mut(|decoded| {
        let mut reader = Reader::new(values);
        decoded.read(R::FIELDS - R::AXIS, &mut reader);
        let texts = if reader.is_empty() { Vec::new() } else { decompress(reader.bytes())? };
        reader.finish()?;

        let mut cursors = Cursors { fields: [&[]; MAX_FIELDS], texts: Reader::new(&texts) };
        for (field, cursor) in cursors.fields[..R::FIELDS].iter_mut().enumerate() {
            *cursor = if field < R::AXIS { axis.column(field) } else { decoded.column(field - R::AXIS) };
        }
        if texts.is_empty() && R::read_columns(&cursors.fields[..R::FIELDS], records) {
            return Ok(());
        }
        let mut context = R::Context::default();
        records.extend((0..axis.column(0).len()).map(|_| R::read(&mut context, &mut cursors)));
        let all_used = cursors.fields.iter().all(|rest| rest.is_empty());
        if all_used { cursors.texts.finish() } else { Err(Malformed) }
    })
}

struct Cursors<'a> {
    fields: [&'a [i64]; MAX_FIELDS],
    texts: Reader<'a>,
}

impl Source for Cursors<'_> {
    #[inline]
    fn int(&mut self, field: usize) -> i64 {
        match self.fields[field].split_off_first() {
            Some(value) => *value,
            None => self.texts.fail(),
        }
    }

    #[inline]
    fn float(&mut self, field: usize) -> f64 {
        f64::from_bits(self.int(field) as u64)
    }

    fn text(&mut self) -> String {
        self.texts.text().to_owned()
    }

    fn length(&mut self, field: usize) -> usize {
        let length = self.int(field) as usize;
        let left = self.fields.iter().map(|rest| rest.len()).sum::<usize>() + self.texts.len();
        if length <= left { length } else { self.texts.fail() }
    }
}
