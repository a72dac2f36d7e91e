//! The codecs of records, the index of logs' text, the forwarder's queue, and ClickHouse's answers.
#![no_main]

#[path = "../../crates/store-embedded/src/codec/mod.rs"]
mod codec;
#[path = "../../crates/forward/src/request.rs"]
mod request;
#[path = "../../crates/store-embedded/src/events/text_index.rs"]
mod text_index;
#[path = "../../crates/store-clickhouse/src/client/wire.rs"]
mod wire;

use codec::Layout;
use codec::columns::{self, Columns, Decoded};
use codec::packed::{self, Packer};
use codec::rows::{self, RowCodec};
use libfuzzer_sys::fuzz_target;
use loopscope_model::{Exemplar, HistogramSample, Observation, Point, Sample, StepPoint};
use request::Request;

fuzz_target!(|input: &[u8]| {
    let Some((parser, body)) = input.split_first() else { return };
    match parser {
        b's' => decode::<Sample>(body),
        b'h' => decode::<HistogramSample>(body),
        b'e' => decode::<Exemplar>(body),
        b'p' => decode::<Point>(body),
        b'o' => decode::<Observation>(body),
        b't' => decode::<StepPoint>(body),
        b'i' => _ = text_index::TextIndex::parse(body).map(|index| index.may_hold("Traceback")),
        b'q' => read_queued(body),
        b'c' => {
            let _ = wire::Reader(body).columns::<3>();
            let _ =
                wire::Reader(body).rows(|row| row.nested()?.array(|item| Ok((item.text()?, item.nullable::<f64>()?))));
        }
        _ => {}
    }
});

/// As rows, and as columns whose first byte is the length of their axis.
fn decode<R: Layout>(bytes: &[u8]) {
    let mut records = Vec::<R>::new();
    if rows::decode(bytes, &mut records).is_ok() && !records.is_empty() {
        round_trip(&records);
    }
    if let Some((axis, values)) = bytes.split_first().and_then(|(&length, rest)| rest.split_at_checked(length.into())) {
        let _ = Decoded::axis::<R>(axis).and_then(|axis| columns::decode(&axis, values, &mut records));
    }
}

/// Rows keep every bit, so equal rows are equal records.
fn as_rows<R: Layout>(records: &[R]) -> Vec<u8> {
    let (mut codec, mut bytes) = (RowCodec::default(), Vec::new());
    records.iter().for_each(|record| codec.write(record, &mut bytes));
    bytes
}

fn round_trip<R: Layout>(records: &[R]) {
    let (expected, mut back) = (as_rows(records), Vec::<R>::new());
    rows::decode(&expected, &mut back).unwrap();
    assert_eq!(as_rows(&back), expected, "rows");

    let (mut packer, mut words, mut back) = (Packer::default(), Vec::new(), Vec::<R>::new());
    records.iter().for_each(|record| packer.write(record, |word| words.push(word)));
    words.push(packer.last_word());
    packed::decode(&words, records.len() as u32, &mut back);
    assert_eq!(as_rows(&back), expected, "packed");

    let (mut columns, mut axis, mut values, mut back) = (Columns::default(), Vec::new(), Vec::new(), Vec::<R>::new());
    columns.fill(records);
    columns.encode_axis::<R>(&mut axis);
    columns.encode_values::<R>(&mut values);
    columns::decode(&Decoded::axis::<R>(&axis).unwrap(), &values, &mut back).unwrap();
    assert_eq!(as_rows(&back), expected, "columns");
}

fn read_queued(pieces: &[u8]) {
    let rest = [&[0], &snap::raw::Encoder::new().compress_vec(pieces).unwrap()[..]].concat();
    let file = [&b"LSFQ\x01"[..], &crc32fast::hash(&rest).to_le_bytes(), &rest].concat();
    if let Some(request) = Request::from_bytes(&file) {
        assert_eq!(request.to_bytes().unwrap(), file);
    }
}
