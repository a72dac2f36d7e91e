//! EMF, the lines of its port, and Metric Streams as Firehose delivers them.
#![no_main]

#[path = "../../crates/server/src/emf/lines.rs"]
mod lines;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use libfuzzer_sys::fuzz_target;
use loopscope_formats::{emf, firehose};
use loopscope_fuzz::{NOW, check_batch, piece_bytes};

fuzz_target!(|input: &[u8]| {
    let Some((parser, body)) = input.split_first() else { return };
    match parser {
        b'e' => check_batch(Ok(emf::decode(body, 1, NOW))),
        b'l' => check_lines(body),
        b'r' => {
            let delivery = format!(r#"{{"records":[{{"data":"{}"}}]}}"#, BASE64_STANDARD.encode(body));
            check_batch(firehose::decode(delivery.as_bytes(), &BTreeMap::new()));
        }
        b'd' => {
            let header = body.split(|&byte| byte == b'\n').next().unwrap_or_default();
            check_batch(firehose::decode(
                &body[header.len()..],
                &firehose::common_attributes(header).unwrap_or_default(),
            ));
        }
        _ => {}
    }
});

fn check_lines(stream: &[u8]) {
    let mut lines = lines::Lines::default();
    let mut text: Vec<u8> = stream.chunks(piece_bytes(stream)).flat_map(|piece| lines.push(piece, || ())).collect();
    text.extend(lines.finish().unwrap_or_default());
    assert_eq!(text.trim_ascii_end(), stream.trim_ascii_end());
}
