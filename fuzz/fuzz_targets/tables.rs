//! The tables of `loopscope drift`, and the summaries that are kept of them.
#![no_main]

use libfuzzer_sys::fuzz_target;
use loopscope_drift::{Comparison, DecimalMark, Policy, Profile, ReadOptions, Table};

fuzz_target!(|input: &[u8]| {
    let Some((parser, body)) = input.split_first() else { return };
    match parser {
        // Parquet is left out. Its reader is a library's, whose panics `Table::read` catches and a fuzzer cannot.
        _ if body.starts_with(b"PAR1") || body.starts_with(b"\x1f\x8b") => {}
        b't' => check_table(body, None),
        b'.' => check_table(body, Some(DecimalMark::Point)),
        b',' => check_table(body, Some(DecimalMark::Comma)),
        _ => {}
    }
});

/// A table's profile can be kept as a reference, and the table does not drift from it.
fn check_table(bytes: &[u8], decimal_mark: Option<DecimalMark>) {
    let Ok(table) = Table::read(bytes, ReadOptions { decimal_mark, most_cells: Some(100_000) }) else { return };
    let profile = Profile::of(table);
    let kept: Profile = serde_json::from_slice(&serde_json::to_vec(&profile).unwrap()).unwrap();
    assert!(kept.is_sound());
    let comparison = Comparison::of_profiles(&kept, &profile, &Policy::default());
    assert!(comparison.columns.iter().all(|column| !column.drifted), "{comparison:?}");
}
