//! One failure, as a log record or a span tells of it.

use std::sync::Arc;

use loopscope_conventions::attribute::STAGE;
use loopscope_conventions::event::{HEARTBEAT_PHASE, RUN_END};
use loopscope_model::{Attributes, Log, Resource, Span, SpanId, Status, TraceId, UnixNanos, Value};
use serde::Serialize;
use utoipa::ToSchema;

use super::known::{self, Category};
use super::template;
use crate::line::{self, Level};
use crate::origin::{Origin, first_of};
use crate::record::RecordId;
use crate::traceback::{HEADER, raised_in};

const LONGEST_MESSAGE: usize = 2000;
/// Where a record may say which stage of a pipeline, or which phase of a step, it comes from.
pub(super) const STAGES: &[&str] = &["ml.pipeline.stage", "pipeline.stage", "stage", STAGE, HEARTBEAT_PHASE];
const STACKTRACE: &str = "exception.stacktrace";
/// Where structured loggers put their message, and their traceback.
const MESSAGES: [&str; 3] = ["message", "msg", "event"];
const STACKTRACES: [&str; 4] = ["exc_info", "exception", "stack_trace", "traceback"];

/// One exception may be told by each of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Witness {
    Line,
    Span,
    /// A process's last words.
    End,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[schema(as = ErrorOccurrence)]
pub struct Occurrence {
    pub time: f64,
    /// An exception's type and message, or the first line that was logged.
    pub message: String,
    #[schema(required)]
    pub stacktrace: Option<String>,
    #[schema(required)]
    pub category: Option<Category>,
    #[serde(flatten)]
    pub origin: Origin,
    /// As an attribute gives it, or else the name of the span that failed.
    #[schema(required)]
    pub stage: Option<String>,
    /// Its log record's id, for `/api/v1/logs/context`.
    #[schema(required)]
    pub record: Option<String>,
    #[schema(required)]
    pub trace_id: Option<String>,
    #[schema(required)]
    pub span_id: Option<String>,
    #[serde(skip)]
    pub(super) inner: Inner,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Inner {
    pub nanos: UnixNanos,
    pub witnesses: Vec<Witness>,
    pub is_exception: bool,
    /// The words of the message that gave its category.
    pub sign: Option<String>,
    /// The body of the run's end, if that tells of it.
    pub last_words: Option<String>,
    pub attributes: Attributes,
    pub resource: Arc<Resource>,
}

impl Occurrence {
    /// A record tells of an error by its level, by an exception, or by the words of a known failure.
    pub(super) fn of_log(log: &Log) -> Option<Self> {
        let (text, fields) = (log.body.text(), fields_of(&log.body));
        let field = |keys: &[&str]| keys.iter().find_map(|key| fields.text(key).or_else(|| log.attributes.text(key)));
        let said = MESSAGES.iter().find_map(|key| fields.text(key)).unwrap_or_else(|| text.clone());
        let whole = Some(said.clone()).filter(|said| said.contains(HEADER) && said.contains('\n'));
        let logged = field(&STACKTRACES).filter(|text| text.contains('\n'));
        let stacktrace = log.attributes.text(STACKTRACE).or(logged).or(whole).map(String::from);
        let first_line = line::untagged(said.lines().next().unwrap_or_default()).trim();

        let is_end = log.event_name == RUN_END;
        let raised = match is_end {
            true => None,
            false => {
                exception_in(&log.attributes).or_else(|| stacktrace.as_deref().and_then(raised_in).map(String::from))
            }
        };
        let level = Level::of_severity(log.severity).or_else(|| Level::named(&log.severity_text));
        let level = level.or_else(|| Level::of_line(text.lines().next()?));
        let is_exception = raised.is_some() || is_end || line::named_exception(first_line).is_some();
        let message = raised.as_deref().unwrap_or(if is_end { without_status(first_line) } else { first_line });
        // Lines of a traceback that could not be put together. Its exception's line stands for it.
        let is_frame = ["  File \"", "    "].iter().any(|start| line::untagged(&said).starts_with(start));
        if raised.is_none() && (is_frame || first_line.ends_with(HEADER)) {
            return None;
        }
        let is_error = is_end || raised.is_some() || level >= Some(Level::Error);
        if !is_error && !is_known_failure(message, level) {
            return None;
        }

        let attributes = fields.iter().chain(log.attributes.iter()).map(|(key, value)| (key, value.clone())).collect();
        let witness = if is_end { Witness::End } else { Witness::Line };
        let mut it = Self::new(log.time, witness, message, stacktrace, attributes, &log.resource);
        it.origin.rank = line::rank_of(&text).map(String::from).or(it.origin.rank);
        if let Some((rank, words)) = it.stacktrace.as_deref().and_then(known::killed_rank) {
            (it.origin.rank, it.message, it.category) = (Some(rank.to_owned()), words.to_owned(), None);
        }
        (it.inner.is_exception, it.inner.last_words) = (is_exception, is_end.then(|| text.to_string()));
        Some(Self { record: Some(RecordId::of(log).to_string()), ..it.in_span(log.trace_id, log.span_id) })
    }

    /// Each exception that it recorded or, with none, its failure.
    pub(super) fn of_span(span: &Span) -> Vec<Self> {
        let new = |time, message: &str, more: &Attributes| {
            let stacktrace = more.text(STACKTRACE).map(String::from);
            let attributes = span.attributes.iter().chain(more.iter()).map(|(key, value)| (key, value.clone()));
            let mut it = Self::new(time, Witness::Span, message, stacktrace, attributes.collect(), &span.resource);
            it.stage.get_or_insert_with(|| span.name.clone());
            it.in_span(Some(span.trace_id), Some(span.span_id))
        };
        let events = span.events.iter().filter(|event| event.name == "exception");
        let mut found: Vec<Self> = events
            .filter_map(|event| Some(new(event.time, &exception_in(&event.attributes)?, &event.attributes)))
            .collect();
        found.iter_mut().for_each(|it| it.inner.is_exception = true);
        if found.is_empty() && span.status == Status::Error {
            let unexplained = format!("{} failed", span.name);
            let message = span.status_message.lines().next().unwrap_or(&unexplained);
            found.push(new(span.end, message, &Attributes::default()));
        }
        found
    }

    fn new(
        time: UnixNanos,
        witness: Witness,
        message: &str,
        stacktrace: Option<String>,
        attributes: Attributes,
        resource: &Arc<Resource>,
    ) -> Self {
        let message = message[..message.floor_char_boundary(LONGEST_MESSAGE)].trim_end();
        // The last words of a process may come with a traceback that it had outlived.
        let explains =
            stacktrace.as_deref().filter(|_| witness != Witness::End || line::exception_type(message).is_some());
        let (category, sign) = Category::of(message, explains.unwrap_or_default()).unzip();
        Self {
            time: time.seconds(),
            message: message.to_owned(),
            stacktrace,
            category,
            origin: Origin::new(&attributes, resource),
            stage: first_of(STAGES, &attributes, resource).map(String::from),
            record: None,
            trace_id: None,
            span_id: None,
            inner: Inner {
                nanos: time,
                witnesses: vec![witness],
                is_exception: false,
                sign: sign.flatten().map(String::from),
                last_words: None,
                attributes,
                resource: resource.clone(),
            },
        }
    }

    fn in_span(self, trace: Option<TraceId>, span: Option<SpanId>) -> Self {
        Self { trace_id: trace.map(|id| id.to_string()), span_id: span.map(|id| id.to_string()), ..self }
    }

    /// The message with an exception's module left out, as some witnesses give it.
    pub(super) fn gist(&self) -> &str {
        let module = line::exception_type(&self.message).and_then(|name| name.rfind('.'));
        module.map_or(&self.message, |dot| &self.message[dot + 1..])
    }

    /// The same for every occurrence of one error.
    pub fn template(&self) -> String {
        self.category.map_or_else(|| template::of(self.gist()), |category| category.title(&self.message))
    }

    /// Whether it says no more than that a process has ended.
    pub fn is_echo(&self) -> bool {
        self.category.is_none() && known::is_echo(&self.message)
    }

    pub fn is_exception(&self) -> bool {
        self.inner.is_exception
    }

    /// How its process said that it ended, if it ended of this.
    pub fn last_words(&self) -> Option<&str> {
        self.inner.last_words.as_deref()
    }

    /// Takes in what another witness says of the same exception.
    pub(super) fn absorb(&mut self, other: Self) {
        let Self { stacktrace, category, origin, stage, record, trace_id, span_id, inner, .. } = other;
        for (own, other) in [
            (&mut self.stacktrace, stacktrace),
            (&mut self.stage, stage),
            (&mut self.record, record),
            (&mut self.trace_id, trace_id),
            (&mut self.span_id, span_id),
            (&mut self.origin.rank, origin.rank),
            (&mut self.inner.last_words, inner.last_words),
        ] {
            *own = own.take().or(other);
        }
        self.category = self.category.or(category);
        self.inner.is_exception |= inner.is_exception;
        self.inner.witnesses.extend(inner.witnesses);
        let attributes = inner.attributes.iter().chain(self.inner.attributes.iter());
        self.inner.attributes = attributes.map(|(key, value)| (key, value.clone())).collect();
    }
}

/// Whether a line may be what `logging.exception` writes above a traceback: an error that names no failure itself.
pub(crate) fn is_caption(line: &str) -> bool {
    Level::of_line(line) >= Some(Level::Error)
        && !line.ends_with(HEADER)
        && line::named_exception(line).is_none()
        && Category::of(line, "").is_none()
}

/// For a line below the level of errors. Information only mentions a failure, as in `could not load a checkpoint,
/// starting afresh`, unless the line itself says worse: some collectors call all that is printed information.
fn is_known_failure(message: &str, level: Option<Level>) -> bool {
    let Some((category, _)) = Category::of(message, "") else { return false };
    match level {
        Some(Level::Trace | Level::Debug) => false,
        Some(Level::Info) => category == Category::Xid || Level::of_line(message) > level,
        _ => true,
    }
}

/// The members of a body that has structure, or is a line of JSON.
fn fields_of(body: &Value) -> Attributes {
    match body {
        Value::Map(fields) => fields.clone(),
        Value::String(text) if text.starts_with('{') => Attributes::from_json(text).unwrap_or_default(),
        _ => Attributes::default(),
    }
}

/// As the last line of its traceback would read.
fn exception_in(attributes: &Attributes) -> Option<String> {
    let message = attributes.text("exception.message");
    let message = message.as_deref().and_then(|message| message.lines().next());
    match (attributes.text("exception.type"), message) {
        (Some(kind), Some(message)) => Some(format!("{kind}: {message}")),
        (kind, message) => kind.as_deref().or(message).map(String::from),
    }
}

/// `loopscope run` adds the exit code to the exception.
fn without_status(last_words: &str) -> &str {
    last_words.rsplit_once(" (exit code ").map_or(last_words, |(exception, _)| exception)
}
