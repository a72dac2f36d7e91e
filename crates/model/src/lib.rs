//! The records that Loopscope stores, and the rules that make two of them the same.
//!
//! Every write is an idempotent merge: [`Record`] says when two records of a series are one, and what becomes of
//! them. Retries, reordering and a second server then change nothing. This crate does no I/O.

mod attributes;
mod batch;
mod histogram;
pub mod label;
mod labels;
mod log;
mod matcher;
mod metadata;
mod observation;
mod point;
mod record;
mod rejections;
mod sample;
mod span;
mod step;
pub mod stream;
mod time;

pub use attributes::{Attributes, Resource, Scope, Value};
pub use batch::{Batch, Entry, SeriesSlot};
pub use histogram::{Bucket, BucketLayout, Histogram, ResetHint};
pub use labels::{LabelError, LabelPool, Labels, RawLabels};
pub use log::Log;
pub use matcher::{InvalidRegex, MatchOp, Matcher, Selector};
pub use metadata::{Metadata, MetricType};
pub use observation::Observation;
pub use point::{Distribution, Point, PointIdentity, PointValue, Share, Summary};
pub use record::{Record, normalize};
pub use rejections::{Rejected, Rejections};
pub use sample::{Exemplar, HistogramSample, STALE_NAN, Sample, is_stale};
pub use span::{InvalidId, Span, SpanEvent, SpanId, SpanKind, SpanLink, Status, TraceId};
pub use step::{Step, StepIdentity, StepPoint};
pub use time::{TimeRange, UnixMillis, UnixNanos};
