//! Short texts: alert templates, the series of rule tests, durations, sizes, times, ids, tokens and paths.
#![no_main]

#[path = "../../crates/server/src/byte_size.rs"]
mod byte_size;
#[path = "../../crates/server/src/pushgateway/key.rs"]
mod key;
#[path = "../../crates/loopscope/src/query/moment.rs"]
mod moment;
#[path = "../../crates/alerts/src/testing/notation.rs"]
mod notation;
#[path = "../../crates/cluster/src/objects/quantity.rs"]
mod quantity;
#[path = "../../crates/server/src/access/scope.rs"]
mod scope;
#[path = "../../crates/alerts/src/template/mod.rs"]
mod template;
#[path = "../../crates/server/src/access/tokens.rs"]
mod tokens;
#[path = "../../crates/collect/src/config/units.rs"]
mod units;

use std::fmt::{Debug, Display};
use std::str::FromStr;

use libfuzzer_sys::fuzz_target;
use loopscope_model::{Labels, SpanId, TraceId};
use scope::Scopes;
use template::{Context, Template};

/// In place of the server's, which would bring the whole of HTTP with it.
struct ApiError;

impl ApiError {
    fn bad_request(_: String) -> Self {
        Self
    }
}

fuzz_target!(|input: &[u8]| {
    let Some((parser, Ok(text))) = input.split_first().map(|(parser, body)| (parser, str::from_utf8(body))) else {
        return;
    };
    match parser {
        b't' => expand(text),
        b's' => _ = notation::values(text),
        b'k' => _ = key::GroupKey::from_path(text).map(|key| key.apply(&Labels::default())),
        b'a' => {
            if let Ok(tokens) = text.parse::<tokens::Tokens>() {
                assert!(tokens.scopes_of(tokens.first().as_bytes()).is_some());
            }
        }
        b'v' => read_value(text),
        _ => {}
    }
});

fn expand(source: &str) {
    let Ok(template) = Template::parse(source) else { return };
    let labels = &Labels::new([("job", "trainer"), ("instance", "node-1:9100")]);
    let query = &|_: &str| Ok(vec![(labels.clone(), 0.5), (Labels::default(), f64::NAN)]);
    template.expand(&Context {
        labels,
        value: 1234.5,
        external_labels: labels,
        external_url: "http://localhost",
        query,
    });
}

fn read_value(text: &str) {
    if let Some(duration) = units::parse_duration(text) {
        assert_eq!(units::parse_duration(&units::format_duration(duration)), Some(duration));
    }
    round_trip::<TraceId>(text);
    round_trip::<SpanId>(text);
    round_trip::<Scopes>(text);
    round_trip::<loopscope_logs::Cursor>(text);
    round_trip::<loopscope_logs::RecordId>(text);
    let _ = (units::parse_size(text), text.parse::<byte_size::ByteSize>(), text.parse::<moment::Moment>());
    let _ = (loopscope_promql::parse_duration(text), text.parse::<loopscope_collect::ScrapeUrl>());
    let _ = (loopscope_logs::Terms::parse(text), serde_json::from_value::<quantity::Quantity>(text.into()));
}

fn round_trip<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}
