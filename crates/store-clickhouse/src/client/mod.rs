//! Talks to ClickHouse: statements, bytes, nodes and shards. It knows nothing of records.

mod cluster;
mod commit;
mod node;
mod shard;
mod statement;
mod topology;
pub mod wire;

pub use cluster::Cluster;
pub use commit::Table;
pub use node::Node;
pub use shard::Shard;
pub use statement::{BY_KEY, FEW_BY_KEY, Query, Statement};
