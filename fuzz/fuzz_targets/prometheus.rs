//! Remote write 1.0 and 2.0, Snappy, and the three formats of a `/metrics` page.
#![no_main]

use libfuzzer_sys::fuzz_target;
use loopscope_formats::compression::unsnappy;
use loopscope_formats::exposition::{self, Format};
use loopscope_formats::remote_write;
use loopscope_fuzz::{NOW, check_batch};

const LIMIT: usize = 1 << 14;

fuzz_target!(|input: &[u8]| {
    let Some((parser, body)) = input.split_first() else { return };
    match parser {
        b'1' => check_batch(remote_write::decode_v1(body)),
        b'2' => check_batch(remote_write::decode_v2(body)),
        b't' => check_batch(exposition::decode(Format::Text, body, &[], NOW)),
        b'o' => check_batch(exposition::decode(Format::OpenMetrics, body, &[], NOW)),
        b'p' => check_batch(exposition::decode(Format::Protobuf, body, &[], NOW)),
        b'z' => assert!(unsnappy(body, LIMIT).unwrap_or_default().len() <= LIMIT),
        _ => {}
    }
});
