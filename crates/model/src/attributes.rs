//! OpenTelemetry's attributes, and the resources and scopes that they describe.

use std::borrow::Cow;
use std::fmt::{self, Write};

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// In JSON a value is itself, so that DuckDB can read it. What JSON lacks is an object with one member:
/// `{"$double": "NaN"}` or `{"$bytes": "00ff"}`. A real key that starts with `$` gets a second one.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Empty,
    String(String),
    Bool(bool),
    Int(i64),
    Double(f64),
    Bytes(Vec<u8>),
    Array(Vec<Value>),
    Map(Attributes),
}

/// Attributes sorted by key, with no key twice.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attributes(Vec<(String, Value)>);

/// The process or pod that sent something.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Resource {
    pub attributes: Attributes,
}

/// The library that measured something.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    #[serde(skip_serializing_if = "Attributes::is_empty")]
    pub attributes: Attributes,
}

/// The attribute that names a run, on a point, a span, a log or a resource.
const RUN_KEY: &str = "rl.run.id";

impl Value {
    /// The value as a label would hold it. Arrays and maps become JSON.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Empty => "".into(),
            Self::String(text) => text.into(),
            Self::Bool(flag) => flag.to_string().into(),
            Self::Int(number) => number.to_string().into(),
            Self::Double(f64::INFINITY) => "+Inf".into(),
            Self::Double(f64::NEG_INFINITY) => "-Inf".into(),
            Self::Double(number) => number.to_string().into(),
            Self::Bytes(bytes) => to_hex(bytes).into(),
            Self::Array(_) | Self::Map(_) => to_json(self).into(),
        }
    }

    /// A number, even if it was sent as text.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Double(number) => Some(*number),
            Self::String(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    /// A whole number, even if it was sent as a float or as text.
    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            _ => self.number().filter(|number| number.fract() == 0.0 && number.abs() < 9e15).map(|whole| whole as i64),
        }
    }

    pub fn to_json(&self) -> String {
        to_json(self)
    }

    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Double(number)
    }
}

impl Attributes {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().find(|(candidate, _)| candidate == key).map(|(_, value)| value)
    }

    /// The value as text, unless it is missing or empty.
    pub fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        self.get(key).map(Value::text).filter(|text| !text.is_empty())
    }

    /// The run that these attributes name, under either spelling.
    pub fn run(&self) -> Option<Cow<'_, str>> {
        self.text(RUN_KEY).or_else(|| self.text(crate::label::RUN))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Equal attributes give equal text.
    pub fn to_json(&self) -> String {
        to_json(self)
    }

    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }
}

/// Of two pairs with one key, the later wins.
impl<K: Into<String>> FromIterator<(K, Value)> for Attributes {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(pairs: I) -> Self {
        let mut pairs: Vec<(String, Value)> = pairs.into_iter().map(|(key, value)| (key.into(), value)).collect();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|later, kept| {
            let is_repeat = later.0 == kept.0;
            if is_repeat {
                std::mem::swap(later, kept);
            }
            is_repeat
        });
        Self(pairs)
    }
}

impl Resource {
    pub fn service(&self) -> Cow<'_, str> {
        self.attributes.text("service.name").unwrap_or("unknown_service".into())
    }

    /// The `job` label of its metrics: the service's name, behind its namespace if it has one.
    pub fn job(&self) -> Cow<'_, str> {
        match self.attributes.text("service.namespace") {
            Some(namespace) => format!("{namespace}/{}", self.service()).into(),
            None => self.service(),
        }
    }

    /// The `instance` label of its metrics, or `""`.
    pub fn instance(&self) -> Cow<'_, str> {
        self.attributes.text("service.instance.id").unwrap_or_default()
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("attribute keys are strings, so this cannot fail")
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::with_capacity(bytes.len() * 2), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Empty => serializer.serialize_unit(),
            Self::String(text) => serializer.serialize_str(text),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Double(number) if number.is_finite() => serializer.serialize_f64(*number),
            Self::Double(_) => serializer.collect_map([("$double", self.text())]),
            Self::Bytes(_) => serializer.collect_map([("$bytes", self.text())]),
            Self::Array(values) => serializer.collect_seq(values),
            Self::Map(attributes) => attributes.serialize(serializer),
        }
    }
}

impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.len()))?;
        for (key, value) in self.iter() {
            if key.starts_with('$') {
                map.serialize_entry(&format!("${key}"), value)?;
            } else {
                map.serialize_entry(key, value)?;
            }
        }
        map.end()
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an attribute's value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Empty)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or(Value::Double(number as f64), Value::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Double(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut values = Vec::new();
        while let Some(value) = items.next_element()? {
            values.push(value);
        }
        Ok(Value::Array(values))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut pairs = Vec::new();
        while let Some(pair) = entries.next_entry::<String, Value>()? {
            pairs.push(pair);
        }
        let special = match &pairs[..] {
            [(key, Value::String(text))] if key == "$double" => text.parse().ok().map(Value::Double),
            [(key, Value::String(text))] if key == "$bytes" => from_hex(text).map(Value::Bytes),
            _ => None,
        };
        let unescape = |(mut key, value): (String, Value)| {
            if key.starts_with("$$") {
                key.remove(0);
            }
            (key, value)
        };
        Ok(special.unwrap_or_else(|| Value::Map(pairs.into_iter().map(unescape).collect())))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.deserialize_map(ValueVisitor)? {
            Value::Map(attributes) => Ok(attributes),
            _ => Err(serde::de::Error::custom("expected an object of attributes")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_survives_json() {
        let lookalike: Attributes = [("$bytes", Value::from("00"))].into_iter().collect();
        let attributes: Attributes = [
            ("empty", Value::Empty),
            ("whole", Value::Double(2.0)),
            ("int", Value::Int(i64::MIN)),
            ("infinite", Value::Double(f64::INFINITY)),
            ("bytes", Value::Bytes(vec![0, 255])),
            ("array", Value::Array(vec![Value::Bool(true), Value::Double(0.1 + 0.2), "\"é\n".into()])),
            ("lookalike", Value::Map(lookalike)),
        ]
        .into_iter()
        .collect();
        assert_eq!(Attributes::from_json(&attributes.to_json()).unwrap(), attributes);
        assert!(Value::from_json(&Value::Double(f64::NAN).to_json()).unwrap().number().unwrap().is_nan());
    }

    #[test]
    fn an_iteration_may_be_sent_as_text_or_as_a_float() {
        assert_eq!([Value::Int(7), Value::Double(7.0), " 7".into()].map(|value| value.integer()), [Some(7); 3]);
        assert_eq!([Value::Double(7.5), "soon".into(), "NaN".into()].map(|value| value.integer()), [None; 3]);
    }
}
