//! Who wrote a record, and where.

use std::borrow::Cow;

use loopscope_conventions::attribute::RANK_ATTRIBUTES;
use loopscope_model::{Attributes, Log, Resource};
use loopscope_store::{AttributeFilter, LogFilter};
use serde::Serialize;
use utoipa::ToSchema;
use xxhash_rust::xxh3::Xxh3;

use crate::line;

pub const POD: &[&str] = &["k8s.pod.name"];
pub const NAMESPACE: &[&str] = &["k8s.namespace.name"];
pub const CONTAINER: &[&str] = &["k8s.container.name", "container.name"];
/// In a pod, the host's name is the pod's, so the node's comes first.
pub const NODE: &[&str] = &["k8s.node.name", "host.name"];
const STREAM: &str = "log.iostream";
/// Together they tell one writer of lines from the others of its run and service.
const WRITER: [&str; 9] = [
    "service.instance.id",
    "host.name",
    "k8s.namespace.name",
    "k8s.pod.name",
    "k8s.container.name",
    "container.id",
    "process.pid",
    "log.file.path",
    "log.file.name",
];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = LogOrigin)]
pub struct Origin {
    pub service: String,
    #[schema(required)]
    pub run: Option<String>,
    #[schema(required)]
    pub rank: Option<String>,
    #[schema(required)]
    pub namespace: Option<String>,
    #[schema(required)]
    pub pod: Option<String>,
    #[schema(required)]
    pub node: Option<String>,
}

impl Origin {
    pub fn new(own: &Attributes, resource: &Resource) -> Self {
        let text = |keys| first_of(keys, own, resource).map(String::from);
        Self {
            service: resource.service().into(),
            run: own.run().or_else(|| resource.attributes.run()).map(String::from),
            rank: text(&RANK_ATTRIBUTES),
            namespace: text(NAMESPACE),
            pod: text(POD),
            node: text(NODE),
        }
    }

    /// A line's own word on its rank counts first: what collects it may serve several.
    pub fn of(log: &Log) -> Self {
        let origin = Self::new(&log.attributes, &log.resource);
        Self { rank: line::rank_of(&log.body.text()).map(String::from).or(origin.rank), ..origin }
    }
}

pub fn first_of<'a>(keys: &[&str], own: &'a Attributes, resource: &'a Resource) -> Option<Cow<'a, str>> {
    keys.iter().find_map(|key| own.text(key).or_else(|| resource.attributes.text(key)))
}

pub fn having(keys: &[&str], value: impl Into<String>) -> AttributeFilter {
    AttributeFilter { keys: keys.iter().map(|&key| key.into()).collect(), value: value.into(), or_body_has: None }
}

pub fn of_rank(rank: &str) -> AttributeFilter {
    AttributeFilter { or_body_has: Some(line::rank_prefix(rank)), ..having(&RANK_ATTRIBUTES, rank) }
}

fn writer_attributes(log: &Log) -> impl Iterator<Item = (&'static str, Cow<'_, str>)> {
    let keys = WRITER.into_iter().chain(RANK_ATTRIBUTES);
    keys.filter_map(|key| Some((key, first_of(&[key], &log.attributes, &log.resource)?)))
}

/// All that the record's run and service have logged.
pub(crate) fn of_sender(log: &Log) -> LogFilter {
    let (run, service) = (log.run().unwrap_or_default().into(), log.resource.service().into());
    LogFilter { run: Some(run), service: Some(service), ..LogFilter::default() }
}

/// All that the record's process or container has logged.
pub(crate) fn of_writer(log: &Log) -> LogFilter {
    let attributes = writer_attributes(log).map(|(key, value)| having(&[key], value)).collect();
    LogFilter { attributes, ..of_sender(log) }
}

pub(crate) fn is_standard_error(log: &Log) -> bool {
    log.attributes.text(STREAM).is_some_and(|stream| stream == "stderr")
}

/// Equal for the lines that one writer sent to one of its streams.
pub(crate) fn stream_of(log: &Log) -> u64 {
    let mut hash = Xxh3::new();
    let own = [log.run(), Some(log.resource.service()), log.attributes.text(STREAM)];
    for part in own.into_iter().map(Option::unwrap_or_default).chain(writer_attributes(log).map(|(_, value)| value)) {
        hash.update(part.as_bytes());
        hash.update(&[0]);
    }
    hash.digest()
}
