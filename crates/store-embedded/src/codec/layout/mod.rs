//! The fields of each kind of record. Their numbers and their order are part of the format.

mod histogram;
mod plain;
mod point;

use loopscope_model::Record;

/// The field that every record has exactly once.
pub const TIME: usize = 0;

/// Takes a record apart and puts it together again. A record may use a field any number of times.
pub trait Layout: Record {
    /// One `T` for each field.
    type Fields<T: Default + Send + Sync>: Default + AsMut<[T]> + Send + Sync;
    /// What is remembered of the record before, so as not to repeat it.
    type Context: Default + Send + Sync;
    /// The fields before this one are those that series tend to have in common.
    const AXIS: usize;
    const FIELDS: usize = size_of::<Self::Fields<u8>>();

    fn write(&self, context: &mut Self::Context, sink: &mut impl Sink);
    fn read(context: &mut Self::Context, source: &mut impl Source) -> Self;

    /// A quicker way to [`read`](Self::read) whole columns, where there is one. Says whether it was taken.
    fn read_columns(_columns: &[&[i64]], _records: &mut Vec<Self>) -> bool {
        false
    }
}

pub trait Sink {
    fn int(&mut self, field: usize, value: i64);
    fn float(&mut self, field: usize, value: f64);
    fn text(&mut self, text: &str);

    fn length(&mut self, field: usize, length: usize) {
        self.int(field, length as i64);
    }
}

pub trait Source {
    fn int(&mut self, field: usize) -> i64;
    fn float(&mut self, field: usize) -> f64;
    fn text(&mut self) -> String;

    /// A source that reads files must refuse a list for which it has too little left.
    fn length(&mut self, field: usize) -> usize {
        self.int(field) as usize
    }
}

/// `bit` if the condition holds.
fn flag(condition: bool, bit: i64) -> i64 {
    if condition { bit } else { 0 }
}
