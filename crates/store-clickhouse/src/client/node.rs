//! One ClickHouse server, over HTTP.

use std::error::Error as _;
use std::time::Duration;

use bytes::Bytes;
use clickhouse::error::Error;
use clickhouse::query::{BytesCursor, Query};
use clickhouse::{Client, Compression};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use loopscope_store::{Result, StoreError};

use super::Statement;
use super::wire::{Read, Reader, Unreadable};
use crate::{NodeUrl, OpenError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Below ClickHouse's `keep_alive_timeout`, so that it never closes a connection that is about to be used.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a node may leave an insert, or the next part of an answer, waiting.
const PATIENCE: Duration = Duration::from_secs(30);
/// Deletions and changes of schema wait for merges.
const PATIENCE_WITH_CHANGES: Duration = Duration::from_secs(600);
/// The errors with which ClickHouse asks for less: too many queries, too much memory, too many parts.
const OVERLOADS: [&str; 3] = ["Code: 202.", "Code: 241.", "Code: 252."];
const FOR_READS: [(&str, &str); 11] = [
    ("readonly", "2"),
    // Compiling a condition takes longer than many reads with it.
    ("compile_expressions", "0"),
    ("cancel_http_readonly_queries_on_client_close", "1"),
    // A user's profile could otherwise make an answer old, or cut it short without a word.
    ("use_query_cache", "0"),
    ("read_overflow_mode", "throw"),
    ("timeout_overflow_mode", "throw"),
    ("set_overflow_mode", "throw"),
    ("group_by_overflow_mode", "throw"),
    ("distinct_overflow_mode", "throw"),
    ("sort_overflow_mode", "throw"),
    ("result_overflow_mode", "throw"),
];
const FOR_INSERTS: [(&str, &str); 5] = [
    ("async_insert", "0"),
    // An import may span years.
    ("max_partitions_per_insert_block", "0"),
    // For a small block, these cost more than they save.
    ("input_format_parallel_parsing", "0"),
    ("max_threads", "1"),
    ("optimize_on_insert", "0"),
];

/// Its methods need the [`Cluster`](super::Cluster)'s runtime.
#[derive(Clone)]
pub struct Node {
    pub url: NodeUrl,
    client: Client,
}

impl Node {
    pub fn new(url: &NodeUrl) -> Result<Self, OpenError> {
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.enforce_http(false);
        let mut pool = legacy::Client::builder(TokioExecutor::new());
        pool.pool_idle_timeout(IDLE_TIMEOUT);
        let mut client = if url.is_secure() {
            #[expect(deprecated, reason = "ring is the one provider that is built in")]
            let tls = hyper_rustls::HttpsConnectorBuilder::new()
                .with_provider_and_native_roots(rustls::crypto::ring::default_provider())
                .map_err(|error| OpenError::System("load the system's root certificates", error))?;
            Client::with_http_client(pool.build(tls.https_only().enable_http1().wrap_connector(tcp)))
        } else {
            Client::with_http_client(pool.build(tcp))
        };
        if url.user.is_some() || url.password.is_some() {
            client = client.with_user(url.user.as_deref().unwrap_or("default"));
        }
        if let Some(password) = &url.password {
            client = client.with_password(password);
        }
        Ok(Self { url: url.clone(), client: client.with_url(url.to_string()).with_compression(Compression::None) })
    }

    #[must_use]
    pub fn in_database(&self, database: &str) -> Self {
        Self { url: self.url.clone(), client: self.client.clone().with_database(database) }
    }

    pub async fn execute(&self, statement: &Statement) -> Result<()> {
        self.within(PATIENCE_WITH_CHANGES, self.query(statement).execute()).await
    }

    /// The answer is in `RowBinary`, unless the statement names another format.
    pub async fn open(&self, statement: &Statement) -> Result<Answer<'_>> {
        let query =
            FOR_READS.iter().fold(self.query(statement), |query, &(name, value)| query.with_setting(name, value));
        let mut cursor = query.fetch_bytes("RowBinary").map_err(|error| self.describe(&error))?;
        let first = self.within(PATIENCE, cursor.next()).await?;
        Ok(Answer { node: self, rest: first.is_some().then_some(cursor), first })
    }

    pub async fn fetch(&self, statement: &Statement) -> Result<Vec<u8>> {
        let (mut answer, mut bytes) = (self.open(statement).await?, Vec::new());
        while let Some(chunk) = answer.next().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// Returns once the rows are on the disks of `quorum` replicas.
    pub async fn insert(&self, sql: &str, rows: &Bytes, quorum: usize) -> Result<()> {
        let attempt = || async {
            let insert = self.client.insert_formatted_with(sql).with_setting("insert_quorum", quorum.to_string());
            let mut insert = FOR_INSERTS.iter().fold(insert, |insert, &(name, value)| insert.with_setting(name, value));
            insert.send(rows.clone()).await?;
            insert.end().await
        };
        // A connection may have died while it was idle. Every table takes the same block twice without harm.
        let twice = async {
            match attempt().await {
                Err(Error::Network(_)) => attempt().await,
                outcome => outcome,
            }
        };
        self.within(PATIENCE, twice).await
    }

    fn query(&self, Statement { sql, parameters }: &Statement) -> Query {
        let bind = |query: Query, (number, text): (usize, &String)| query.param(&format!("p{number}"), text);
        parameters.iter().enumerate().fold(self.client.query_raw(sql), bind)
    }

    async fn within<T>(&self, patience: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T> {
        let silent = |_| StoreError::Unavailable(format!("ClickHouse at {} said nothing for {patience:?}", self.url));
        tokio::time::timeout(patience, work).await.map_err(silent)?.map_err(|error| self.describe(&error))
    }

    fn describe(&self, error: &Error) -> StoreError {
        let Error::BadResponse(answer) = error else {
            let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
            let cause = root.map_or_else(|| error.to_string(), ToString::to_string);
            return StoreError::Unavailable(format!("cannot reach ClickHouse at {}: {cause}", self.url));
        };
        let cause: String = answer.lines().next().unwrap_or_default().chars().take(400).collect();
        let message = format!("ClickHouse at {} answered: {cause}", self.url);
        let is_overloaded = OVERLOADS.iter().any(|code| cause.starts_with(code));
        if is_overloaded { StoreError::Overloaded(message) } else { StoreError::Unavailable(message) }
    }
}

/// An answer that has begun to arrive. One that breaks off is an error.
pub struct Answer<'a> {
    node: &'a Node,
    first: Option<Bytes>,
    rest: Option<BytesCursor>,
}

impl Answer<'_> {
    /// Has `take` read one row or block after another as they arrive, so that an answer takes little memory.
    pub async fn visit(mut self, mut take: impl FnMut(&mut Reader<'_>) -> Read<()>) -> Result<()> {
        let mut pending = Vec::new();
        while let Some(chunk) = self.next().await? {
            pending.extend_from_slice(&chunk);
            let mut rest = Reader(&pending);
            loop {
                let mut further = rest;
                match take(&mut further) {
                    Ok(()) => rest = further,
                    Err(Unreadable::Short) => break,
                    Err(error) => return Err(error.into()),
                }
            }
            let used = pending.len() - rest.0.len();
            pending.drain(..used);
        }
        if pending.is_empty() { Ok(()) } else { Err(Unreadable::Short.into()) }
    }

    async fn next(&mut self) -> Result<Option<Bytes>> {
        match (self.first.take(), &mut self.rest) {
            (None, Some(cursor)) => self.node.within(PATIENCE, cursor.next()).await,
            (first, _) => Ok(first),
        }
    }
}
