//! TensorBoard's events, CSV, JSON Lines, `trainer_state.json`, console output, and the SDK's spools.
#![no_main]

#[path = "../../crates/logfiles/src/tensorboard/checksum.rs"]
mod checksum;

use libfuzzer_sys::fuzz_target;
use loopscope_fuzz::piece_bytes;
use loopscope_logfiles::{DecimalMark, Options, Output, Reader, Spool, console};

fuzz_target!(|input: &[u8]| {
    let Some((parser, body)) = input.split_first() else { return };
    match parser {
        b'f' => check_file("0.monitor.csv", body),
        b'r' => check_file("events.out.tfevents.1", body),
        b'e' => check_file("events.out.tfevents.1", &record(body).repeat(2)),
        b'c' => _ = console::parse_line(&String::from_utf8_lossy(body)),
        b's' => {
            let Ok(mut spool) = Spool::open(body) else { return };
            while let Some(request) = spool.next_request().unwrap() {
                assert!(request.route.split('/').all(|segment| segment != ".."));
            }
        }
        _ => {}
    }
});

fn record(event: &[u8]) -> Vec<u8> {
    let length = (event.len() as u64).to_le_bytes();
    [&length[..], &checksum::masked(&length).to_le_bytes(), event, &checksum::masked(event).to_le_bytes()].concat()
}

/// A file that is watched as it grows must give the rows of one that is read whole, if it need not guess
/// a table's decimal mark, or whether a quote will close.
fn check_file(name: &str, bytes: &[u8]) {
    let mark = [None, Some(DecimalMark::Point), Some(DecimalMark::Comma)][piece_bytes(bytes) % 3];
    let whole = read(name, mark, [bytes].into_iter());
    if mark.is_some() && (bytes.starts_with(b"{") || !bytes.contains(&b'"')) {
        assert_eq!(read(name, mark, bytes.chunks(piece_bytes(bytes))), whole);
    }
}

/// The lines that would be sent.
fn read<'a>(name: &str, decimal_mark: Option<DecimalMark>, pieces: impl Iterator<Item = &'a [u8]>) -> String {
    let mut reader = Reader::new(name, Options { decimal_mark, ..Options::default() });
    let (mut output, mut lines) = (Output::default(), Vec::new());
    let mut pieces = pieces.map(|piece| (piece, false)).chain([(&[][..], true)]);
    pieces.all(|(piece, is_last)| reader.feed(piece, is_last, &mut output).is_ok());
    assert!(output.rows.is_sorted_by(|a, b| a.0 < b.0));
    output.rows.iter().for_each(|(seq, row)| row.write_line(reader.writer().unwrap(), *seq, &mut lines));
    String::from_utf8(lines).unwrap()
}
