//! PromQL and its regular expressions. A query that parses is printed, parsed again and evaluated.
#![no_main]

#[path = "../../crates/promql/tests/it/fixture.rs"]
mod fixture;

use std::sync::LazyLock;
use std::time::Duration;

use fixture::Fixture;
use libfuzzer_sys::fuzz_target;
use loopscope_model::UnixMillis;
use loopscope_promql::{Cancel, Limits, instant, json, parse};

static SERIES: LazyLock<Fixture> = LazyLock::new(|| Fixture::generated(3, 8, |id, index| (id * index) as f64));

fuzz_target!(|input: &[u8]| {
    let Some((parser, Ok(text))) = input.split_first().map(|(parser, body)| (parser, str::from_utf8(body))) else {
        return;
    };
    match parser {
        b'q' => check_query(text),
        b'r' => check_query(&format!("m{{id=~`{text}`}}")),
        _ => {}
    }
});

fn check_query(text: &str) {
    let Ok(query) = parse(text) else { return };
    let printed = query.to_string();
    assert_eq!(parse(&query.pretty()).map(|again| again.to_string()).as_ref(), Ok(&printed));

    let limits = Limits { timeout: Duration::from_millis(50), max_samples: 10_000, ..Limits::default() };
    if let Ok(answer) = instant(&*SERIES, &query, UnixMillis(90_000), &limits, &Cancel::new()) {
        let mut written = Vec::new();
        json::write_answer(&mut written, &answer);
        serde_json::from_slice::<serde_json::Value>(&written).unwrap();
    }
}
