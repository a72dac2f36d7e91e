//! Codes records one at a time, each field against its value in the record before.

use super::block::little_endian;
use super::bytes::{Malformed, Put, Reader, unzigzag, zigzag};
use super::layout::{Layout, Sink, Source, TIME};

/// What the next row is coded against. Writer and reader each keep one, and the two stay alike.
pub struct RowCodec<R: Layout> {
    latest: R::Fields<i64>,
    interval: i64,
    context: R::Context,
}

impl<R: Layout> Default for RowCodec<R> {
    fn default() -> Self {
        Self { latest: Default::default(), interval: 0, context: R::Context::default() }
    }
}

impl<R: Layout> RowCodec<R> {
    #[inline]
    pub fn write(&mut self, record: &R, out: &mut Vec<u8>) {
        record
            .write(&mut self.context, &mut Row { latest: self.latest.as_mut(), interval: &mut self.interval, io: out });
    }

    #[inline]
    pub fn read(&mut self, reader: &mut Reader<'_>) -> R {
        R::read(&mut self.context, &mut Row { latest: self.latest.as_mut(), interval: &mut self.interval, io: reader })
    }
}

/// Appends all the records that one codec wrote.
pub fn decode<R: Layout>(bytes: &[u8], records: &mut Vec<R>) -> Result<(), Malformed> {
    let (mut codec, mut reader) = (RowCodec::default(), Reader::new(bytes));
    while !reader.is_empty() {
        records.push(codec.read(&mut reader));
    }
    reader.finish()
}

struct Row<'a, Io> {
    latest: &'a mut [i64],
    interval: &'a mut i64,
    io: &'a mut Io,
}

/// The float's value, if it is a whole number whose differences fit an integer.
#[inline]
fn whole(bits: u64) -> Option<i64> {
    let integer = f64::from_bits(bits) as i64;
    ((integer as f64).to_bits() == bits && integer.unsigned_abs() < 1 << 53).then_some(integer)
}

impl Sink for Row<'_, Vec<u8>> {
    #[inline]
    fn int(&mut self, field: usize, value: i64) {
        let mut change = value.wrapping_sub(std::mem::replace(&mut self.latest[field], value));
        if field == TIME {
            change = change.wrapping_sub(std::mem::replace(self.interval, change));
        }
        self.io.put_signed(change);
    }

    /// An even varint is a whole change. An odd byte says how many bytes to leave out at each end of an XOR.
    #[inline]
    fn float(&mut self, field: usize, value: f64) {
        let bits = value.to_bits();
        let previous = std::mem::replace(&mut self.latest[field], bits as i64) as u64;
        if bits == previous {
            self.io.push(0);
        } else if let (Some(value), Some(previous)) = (whole(bits), whole(previous)) {
            self.io.put_unsigned(zigzag(value - previous) << 1);
        } else {
            let xor = bits ^ previous;
            let (high, low) = (xor.leading_zeros() as usize / 8, xor.trailing_zeros() as usize / 8);
            self.io.push((1 | high << 1 | low << 4) as u8);
            self.io.extend_from_slice(&xor.to_le_bytes()[low..8 - high]);
        }
    }

    fn text(&mut self, text: &str) {
        self.io.put_bytes(text.as_bytes());
    }
}

impl Source for Row<'_, Reader<'_>> {
    #[inline]
    fn int(&mut self, field: usize) -> i64 {
        let mut change = self.io.signed();
        if field == TIME {
            change = change.wrapping_add(*self.interval);
            *self.interval = change;
        }
        self.latest[field] = self.latest[field].wrapping_add(change);
        self.latest[field]
    }

    #[inline]
    fn float(&mut self, field: usize) -> f64 {
        let previous = self.latest[field] as u64;
        let bits = match self.io.unsigned() {
            0 => previous,
            code if code & 1 == 0 => {
                ((f64::from_bits(previous) as i64).wrapping_add(unzigzag(code >> 1)) as f64).to_bits()
            }
            code => {
                let (high, low) = ((code >> 1 & 7) as usize, (code >> 4 & 7) as usize);
                previous ^ little_endian(self.io.take(8usize.saturating_sub(high + low))) << (8 * low)
            }
        };
        self.latest[field] = bits as i64;
        f64::from_bits(bits)
    }

    fn text(&mut self) -> String {
        self.io.text().to_owned()
    }

    fn length(&mut self, field: usize) -> usize {
        let length = self.int(field) as usize;
        if length <= self.io.len() { length } else { self.io.fail() }
    }
}
