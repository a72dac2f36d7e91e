//! Errors from logs and spans: what kind each is, which of them are one pattern, and which began a crash.

mod crash;
mod gather;
mod known;
mod occurrence;
mod patterns;
mod shared;
mod tally;
mod template;

pub(crate) use occurrence::is_caption;

pub use crash::{Crash, LONGEST_WAIT_SECONDS};
pub use gather::{RunPods, Scope};
pub use known::{Category, blames_another, xid_code};
pub use occurrence::Occurrence;
pub use patterns::{Pattern, Patterns, StageCount, patterns};
pub use shared::Shared;
