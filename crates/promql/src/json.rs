//! Writes answers in the JSON of Prometheus's HTTP API, straight to bytes.

use loopscope_model::{Histogram, Labels, UnixMillis};

use crate::histogram::{self, Range};
use crate::number::format_decimal;
pub use crate::number::write_float;
use crate::{Answer, Element, Reading, Series, Value};

/// As many as a range query may have steps.
const MOST_OPENINGS: usize = 11_000;

/// The whole body of a successful response: `status`, `data`, and any `warnings` and `infos`.
pub fn write_answer(out: &mut Vec<u8>, answer: &Answer) {
    out.extend_from_slice(br#"{"status":"success","data":"#);
    write_value(out, &answer.value);
    for (key, notes) in [(r#","warnings":"#, &answer.warnings), (r#","infos":"#, &answer.infos)] {
        if !notes.is_empty() {
            out.extend_from_slice(key.as_bytes());
            write_list(out, notes, |out, note| write_string(out, note));
        }
    }
    out.push(b'}');
}

/// The `data` of a response: `resultType` and `result`.
pub fn write_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Scalar(sample) => {
            out.extend_from_slice(br#"{"resultType":"scalar","result":"#);
            write_pair(out, sample.time, |out| write_string(out, &format_decimal(sample.value)));
        }
        Value::String { time, text } => {
            out.extend_from_slice(br#"{"resultType":"string","result":"#);
            write_pair(out, *time, |out| write_string(out, text));
        }
        Value::Vector(elements) => {
            out.extend_from_slice(br#"{"resultType":"vector","result":"#);
            write_list(out, elements, write_element);
        }
        Value::Matrix(series) => {
            out.reserve(series.iter().map(|series| 256 + 36 * series.floats.len()).sum());
            out.extend_from_slice(br#"{"resultType":"matrix","result":"#);
            let mut openings = Openings::default();
            write_list(out, series, |out, series| write_series(out, series, &mut openings));
        }
    }
    out.push(b'}');
}

fn write_element(out: &mut Vec<u8>, element: &Element) {
    out.extend_from_slice(br#"{"metric":"#);
    write_labels(out, &element.labels);
    match &element.value {
        Reading::Float(value) => {
            out.extend_from_slice(br#","value":"#);
            write_pair(out, element.time, |out| write_quoted_float(out, *value));
        }
        Reading::Histogram(histogram) => {
            out.extend_from_slice(br#","histogram":"#);
            write_pair(out, element.time, |out| write_histogram(out, histogram));
        }
    }
    out.push(b'}');
}

/// How the pair at each place of a series begins. The next series mostly has the same times.
#[derive(Default)]
struct Openings(Vec<Opening>);

struct Opening {
    time: UnixMillis,
    /// Of a fixed size, which is quicker to copy.
    padded: [u8; 32],
    length: usize,
}

impl Openings {
    /// The places of a series must come in order.
    #[inline]
    fn write(&mut self, out: &mut Vec<u8>, place: usize, time: UnixMillis) {
        let start = out.len();
        if let Some(known) = self.0.get(place).filter(|known| known.time == time) {
            out.extend_from_slice(&known.padded);
            return out.truncate(start + known.length);
        }
        out.push(b'[');
        write_time(out, time);
        out.extend_from_slice(b",\"");
        let mut opening = Opening { time, padded: [0; 32], length: out.len() - start };
        opening.padded[..opening.length].copy_from_slice(&out[start..]);
        match self.0.get_mut(place) {
            Some(known) => *known = opening,
            None if place < MOST_OPENINGS => self.0.push(opening),
            None => {}
        }
    }
}

fn write_series(out: &mut Vec<u8>, series: &Series, openings: &mut Openings) {
    out.extend_from_slice(br#"{"metric":"#);
    write_labels(out, &series.labels);
    if !series.floats.is_empty() {
        out.extend_from_slice(br#","values":"#);
        write_list(out, series.floats.iter().enumerate(), |out, (place, sample)| {
            openings.write(out, place, sample.time);
            write_float(out, sample.value);
            out.extend_from_slice(b"\"]");
        });
    }
    if !series.histograms.is_empty() {
        out.extend_from_slice(br#","histograms":"#);
        write_list(out, &series.histograms, |out, sample| {
            write_pair(out, sample.time, |out| write_histogram(out, &sample.histogram));
        });
    }
    out.push(b'}');
}

fn write_histogram(out: &mut Vec<u8>, histogram: &Histogram) {
    out.extend_from_slice(br#"{"count":"#);
    write_quoted_float(out, histogram.count);
    out.extend_from_slice(br#","sum":"#);
    write_quoted_float(out, histogram.sum);
    let mut ranges = histogram::ranges(histogram).peekable();
    if ranges.peek().is_some() {
        out.extend_from_slice(br#","buckets":"#);
        write_list(out, ranges, write_bucket);
    }
    out.push(b'}');
}

fn write_bucket(out: &mut Vec<u8>, range: Range) {
    out.extend_from_slice(match (range.holds_lower, range.holds_upper) {
        (false, true) => b"[0",
        (true, false) => b"[1",
        (false, false) => b"[2",
        (true, true) => b"[3",
    });
    for value in [range.lower, range.upper, range.count] {
        out.push(b',');
        write_quoted_float(out, value);
    }
    out.push(b']');
}

/// An object of names and values.
pub fn write_labels(out: &mut Vec<u8>, labels: &Labels) {
    out.push(b'{');
    for (index, (name, value)) in labels.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_string(out, name);
        out.push(b':');
        write_string(out, value);
    }
    out.push(b'}');
}

/// Seconds, with three decimals unless they are all zero.
pub fn write_time(out: &mut Vec<u8>, time: UnixMillis) {
    if time.0 < 0 {
        out.push(b'-');
    }
    let (seconds, millis) = (time.0.unsigned_abs() / 1000, time.0.unsigned_abs() % 1000);
    out.extend_from_slice(itoa::Buffer::new().format(seconds).as_bytes());
    if millis != 0 {
        out.push(b'.');
        out.extend([100, 10, 1].map(|place| b'0' + (millis / place % 10) as u8));
    }
}

pub fn write_string(out: &mut Vec<u8>, text: &str) {
    let needs_escape = |&byte: &u8| byte < 0x20 || byte == b'"' || byte == b'\\';
    let mut rest = text.as_bytes();
    out.push(b'"');
    while let Some(at) = rest.iter().position(needs_escape) {
        out.extend_from_slice(&rest[..at]);
        match rest[at] {
            b'\n' => out.extend_from_slice(br"\n"),
            byte @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', byte]),
            byte => out.extend_from_slice(format!(r"\u{byte:04x}").as_bytes()),
        }
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

fn write_quoted_float(out: &mut Vec<u8>, value: f64) {
    out.push(b'"');
    write_float(out, value);
    out.push(b'"');
}

fn write_pair(out: &mut Vec<u8>, time: UnixMillis, write_second: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'[');
    write_time(out, time);
    out.push(b',');
    write_second(out);
    out.push(b']');
}

fn write_list<T>(out: &mut Vec<u8>, items: impl IntoIterator<Item = T>, mut write_item: impl FnMut(&mut Vec<u8>, T)) {
    out.push(b'[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_item(out, item);
    }
    out.push(b']');
}
