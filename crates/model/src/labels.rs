//! Label sets: the canonical form that identifies a series, and the raw form in which requests carry one.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use crate::label;

/// Enough for nearly any set of labels.
const USUAL_BYTES: usize = 1024;

/// Labels sorted by name, with no name twice and no empty value. Cloning is cheap.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Labels(
    /// Names and values in turn, each behind its length. A length is written in ASCII, six bits to the byte with
    /// 0x40 set on all bytes but the last, so that the whole is a `str` and slicing it needs no validation.
    Arc<str>,
);

impl Labels {
    /// Sorts the pairs and drops those with an empty value. Of two with one name, the later wins.
    pub fn new<N: AsRef<str>, V: AsRef<str>>(pairs: impl IntoIterator<Item = (N, V)>) -> Self {
        let mut pairs: Vec<(N, V)> = pairs.into_iter().collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        pairs.dedup_by(|a, b| a.0.as_ref() == b.0.as_ref());
        let pairs = pairs.iter().map(|(name, value)| (name.as_ref(), value.as_ref()));
        Self::from_sorted(pairs.filter(|(_, value)| !value.is_empty()))
    }

    /// The pairs must be in strictly rising order of name, and have no empty value.
    pub fn from_sorted<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut text = String::with_capacity(USUAL_BYTES);
        let mut previous = None;
        for (name, value) in pairs {
            debug_assert!(previous.replace(name) < Some(name) && !value.is_empty(), "{name}={value:?} is misplaced");
            push_prefixed(&mut text, name);
            push_prefixed(&mut text, value);
        }
        Self(text.into())
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let mut rest = &*self.0;
        std::iter::from_fn(move || Some((take_prefixed(&mut rest)?, take_prefixed(&mut rest)?)))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(candidate, _)| *candidate == name).map(|(_, value)| value)
    }

    /// The metric's name, or `""`.
    pub fn name(&self) -> &str {
        self.get(label::NAME).unwrap_or_default()
    }

    pub fn len(&self) -> usize {
        self.iter().count()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sets a label, or removes it where the value is empty.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let before = self.iter().take_while(|(other, _)| *other < name);
        let after = self.iter().skip_while(|(other, _)| *other <= name);
        Self::from_sorted(before.chain((!value.is_empty()).then_some((name, value))).chain(after))
    }

    pub fn without(&self, name: &str) -> Self {
        self.retain(|other| other != name)
    }

    /// Keeps the labels whose name passes.
    pub fn retain(&self, mut keep: impl FnMut(&str) -> bool) -> Self {
        Self::from_sorted(self.iter().filter(|(name, _)| keep(name)))
    }

    /// The labels that users see.
    pub fn visible(&self) -> Self {
        self.retain(|name| !label::is_hidden(name))
    }
}

/// Single labels, numbered from 0, and kept so that a set of them is quick to put together.
#[derive(Default)]
pub struct LabelPool {
    /// End to end, each as [`Labels`] holds it.
    text: String,
    ends: Vec<usize>,
}

impl LabelPool {
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..])
    }

    /// Gives the label's number. The value must not be empty.
    pub fn push(&mut self, name: &str, value: &str) -> u32 {
        push_prefixed(&mut self.text, name);
        push_prefixed(&mut self.text, value);
        self.ends.push(self.text.len());
        self.ends.len() as u32 - 1
    }

    /// Its name and value.
    #[inline]
    pub fn get(&self, number: u32) -> (&str, &str) {
        let mut rest = self.text_of(number);
        (take_prefixed(&mut rest).unwrap_or_default(), take_prefixed(&mut rest).unwrap_or_default())
    }

    /// The numbers must be in strictly rising order of name.
    pub fn labels(&self, numbers: &[u32]) -> Labels {
        let mut text = String::with_capacity(USUAL_BYTES);
        text.extend(numbers.iter().map(|&number| self.text_of(number)));
        Labels(text.into())
    }

    #[inline]
    fn text_of(&self, number: u32) -> &str {
        let start = number.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.text[start..self.ends[number as usize]]
    }
}

#[inline]
fn push_prefixed(text: &mut String, part: &str) {
    let mut length = part.len();
    while length >= 0x40 {
        text.push(char::from(0x40 | (length & 0x3f) as u8));
        length >>= 6;
    }
    text.push(char::from(length as u8));
    text.push_str(part);
}

#[inline]
fn take_prefixed<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut byte = *rest.as_bytes().first()?;
    let (mut length, mut used) = (usize::from(byte & 0x3f), 1);
    while byte & 0x40 != 0 {
        byte = *rest.as_bytes().get(used)?;
        length |= usize::from(byte & 0x3f) << (6 * used);
        used += 1;
    }
    let (part, after) = rest[used..].split_at(length);
    *rest = after;
    Some(part)
}

/// Prometheus's order: by each name and value in turn.
impl Ord for Labels {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other.iter())
    }
}

impl PartialOrd for Labels {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (name, value)) in self.iter().enumerate() {
            write!(f, "{}{name}={value:?}", if index == 0 { "" } else { ", " })?;
        }
        f.write_str("}")
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl serde::Serialize for Labels {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Labels as Prometheus remote write 1.0 lays them out: protobuf field 1, repeated, each with a name and a value.
///
/// They are neither sorted nor checked, so a request's own bytes will do. A store finds a known series from these
/// bytes alone, and [parses](Self::parse) them only when it meets them for the first time.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct RawLabels<'a> {
    bytes: Cow<'a, [u8]>,
    /// Only labels that a decoder put together may be hidden ones.
    from_wire: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LabelError {
    #[error("the labels are not valid protobuf")]
    Malformed,
    #[error("a label is not valid UTF-8")]
    NotUtf8,
    #[error("a label has an empty name")]
    EmptyName,
    #[error("the label `{0}` is given twice")]
    Repeated(String),
    #[error("the label `{0}` is reserved")]
    Reserved(String),
    #[error("the metric name `{0}` is reserved")]
    ReservedMetric(String),
    #[error("the series {0} has no metric name")]
    NoMetricName(String),
}

const FIELD_1: u8 = 0x0a;
const FIELD_2: u8 = 0x12;

impl<'a> RawLabels<'a> {
    #[inline]
    pub fn from_wire(bytes: &'a [u8]) -> Self {
        Self { bytes: Cow::Borrowed(bytes), from_wire: true }
    }

    /// For labels that were scattered over their message, and had to be gathered.
    pub fn from_wire_owned(bytes: Vec<u8>) -> Self {
        Self { bytes: Cow::Owned(bytes), from_wire: true }
    }

    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Cow::Owned(Vec::with_capacity(bytes)), from_wire: false }
    }

    /// The caller must have refused [hidden](label::is_hidden) names that came from outside.
    pub fn push(&mut self, name: &str, value: &str) {
        let bytes = self.bytes.to_mut();
        let field_size = |text: &str| 1 + varint_size(text.len()) + text.len();
        bytes.push(FIELD_1);
        push_varint(bytes, field_size(name) + field_size(value));
        for (tag, text) in [(FIELD_1, name), (FIELD_2, value)] {
            bytes.push(tag);
            push_varint(bytes, text.len());
            bytes.extend_from_slice(text.as_bytes());
        }
    }

    /// These labels and others, whose names must differ from theirs.
    pub fn joined(&self, others: &RawLabels<'_>) -> RawLabels<'static> {
        let bytes = [self.as_bytes(), others.as_bytes()].concat();
        RawLabels { bytes: Cow::Owned(bytes), from_wire: self.from_wire || others.from_wire }
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether these bytes came from outside as they are. Such labels may not be hidden ones, so a cache of known
    /// bytes must keep the two kinds apart.
    #[inline]
    pub fn is_from_wire(&self) -> bool {
        self.from_wire
    }

    /// Names and values as they were sent, up to the first that is malformed. It allocates nothing.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut rest = self.as_bytes();
        std::iter::from_fn(move || parse_pair(take_field(&mut rest).ok()?.1).ok())
    }

    pub fn parse(&self) -> Result<Labels, LabelError> {
        let mut pairs = Vec::with_capacity(16);
        let mut rest = self.as_bytes();
        while !rest.is_empty() {
            let (FIELD_1, pair) = take_field(&mut rest)? else { return Err(LabelError::Malformed) };
            let (name, value) = parse_pair(pair)?;
            if self.from_wire && label::is_hidden(name) {
                return Err(LabelError::Reserved(name.to_owned()));
            }
            if self.from_wire && name == label::NAME && label::is_hidden(value) {
                return Err(LabelError::ReservedMetric(value.to_owned()));
            }
            pairs.push((name, value));
        }
        pairs.sort_unstable_by_key(|(name, _)| *name);
        if let Some(twins) = pairs.windows(2).find(|twins| twins[0].0 == twins[1].0) {
            return Err(LabelError::Repeated(twins[0].0.to_owned()));
        }
        let labels = Labels::from_sorted(pairs.into_iter().filter(|(_, value)| !value.is_empty()));
        if labels.name().is_empty() {
            return Err(LabelError::NoMetricName(labels.to_string()));
        }
        Ok(labels)
    }
}

impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for RawLabels<'_> {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut raw = Self::with_capacity(256);
        for (name, value) in pairs {
            raw.push(name.as_ref(), value.as_ref());
        }
        raw
    }
}

impl From<&Labels> for RawLabels<'_> {
    fn from(labels: &Labels) -> Self {
        labels.iter().collect()
    }
}

fn parse_pair(mut pair: &[u8]) -> Result<(&str, &str), LabelError> {
    let (mut name, mut value) = ("", "");
    while !pair.is_empty() {
        let (tag, bytes) = take_field(&mut pair)?;
        let text = str::from_utf8(bytes).map_err(|_| LabelError::NotUtf8)?;
        match tag {
            FIELD_1 => name = text,
            FIELD_2 => value = text,
            _ => return Err(LabelError::Malformed),
        }
    }
    if name.is_empty() { Err(LabelError::EmptyName) } else { Ok((name, value)) }
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Result<(u8, &'a [u8]), LabelError> {
    let tag = *rest.split_off_first().ok_or(LabelError::Malformed)?;
    let mut length = 0;
    for shift in (0..35).step_by(7) {
        let byte = *rest.split_off_first().ok_or(LabelError::Malformed)?;
        length |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((tag, rest.split_off(..length).ok_or(LabelError::Malformed)?));
        }
    }
    Err(LabelError::Malformed)
}

fn varint_size(value: usize) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

fn push_varint(bytes: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn construction_sorts_and_the_later_value_wins() {
        let labels = Labels::new([("b", "1"), ("a", "2"), ("b", "3"), ("c", "4"), ("c", "")]);
        assert_eq!(labels.iter().collect::<Vec<_>>(), [("a", "2"), ("b", "3")]);
    }

    #[test]
    fn values_of_any_length_and_script_come_back() {
        for length in [1, 63, 64, 127, 128, 4095, 4096, 300_000] {
            let value = "é".repeat(length);
            let labels = Labels::new([("__name__", "m"), ("v", &value), ("z", "last")]);
            assert_eq!(labels.get("v"), Some(value.as_str()));
            assert_eq!(RawLabels::from(&labels).parse(), Ok(labels));
        }
    }

    #[test]
    fn a_pool_puts_together_the_same_labels() {
        let (mut pool, long) = (LabelPool::default(), "é".repeat(100));
        let [z, _, a] = [("z", long.as_str()), ("m", "unused"), ("a", "1")].map(|(name, value)| pool.push(name, value));
        assert_eq!(pool.labels(&[a, z]), Labels::new([("a", "1"), ("z", &long)]));
        assert_eq!(pool.get(z), ("z", long.as_str()));
    }

    #[test]
    fn with_sets_replaces_and_removes() {
        let labels = Labels::new([("a", "1"), ("c", "3")]);
        assert_eq!(labels.with("b", "2").to_string(), r#"{a="1", b="2", c="3"}"#);
        assert_eq!(labels.with("c", "4").to_string(), r#"{a="1", c="4"}"#);
        assert_eq!(labels.with("a", "").to_string(), r#"{c="3"}"#);
    }

    #[test]
    fn order_ignores_lengths() {
        assert!(Labels::new([("a", "aaa")]) < Labels::new([("a", "b")]));
    }

    #[test]
    fn bad_raw_labels_name_their_fault() {
        let parse = |pairs: &[(&str, &str)]| {
            let raw: RawLabels = pairs.iter().copied().collect();
            RawLabels::from_wire(raw.as_bytes()).parse().unwrap_err()
        };
        assert_eq!(parse(&[("__name__", "m"), ("a", "1"), ("a", "2")]), LabelError::Repeated("a".into()));
        assert_eq!(parse(&[("__name__", "m"), ("", "1")]), LabelError::EmptyName);
        assert_eq!(parse(&[("__name__", "m"), (label::UNIT, "s")]), LabelError::Reserved(label::UNIT.into()));
        assert_eq!(parse(&[("__name__", "__ls_ended")]), LabelError::ReservedMetric("__ls_ended".into()));
        assert_eq!(parse(&[("a", "1")]), LabelError::NoMetricName(r#"{a="1"}"#.into()));
        assert_eq!(RawLabels::from_wire(b"\x0a\x05\x0a").parse(), Err(LabelError::Malformed));
        assert_eq!(RawLabels::from_wire(b"\x0a\x03\x0a\x01\xff").parse(), Err(LabelError::NotUtf8));
    }
}
