//! Views of inference services. It knows nothing of HTTP or of storage engines.
//!
//! Series are first sorted into services and replicas, from their labels alone. Each replica is then read into
//! [`Measures`] on one grid of time, in the vocabulary's units. Measures add up, so the same figures are worked out for
//! a pod, a version or a service, over any run of the grid's cells.

mod error;
mod figure;
mod finder;
pub mod load_test;
mod measures;
pub mod objectives;
mod read;
mod ready_made;
pub mod scaling;
mod tally;
pub mod views;

pub use error::{Error, Result};
pub use figure::{Figure, Statistic, ready_made_names};
pub use finder::{ReplicaId, Service, Services, Wanted};
pub use loopscope_conventions::serving::Signal;
pub use loopscope_fleet::{Grid, Period};
pub use measures::{Breakdown, Measures};
pub use ready_made::ReadyMade;
pub use tally::{Cells, Excess, Tally};
