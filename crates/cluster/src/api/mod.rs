//! Talks to the Kubernetes API.

mod follow;
mod mirror;
mod resource;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::AsyncBufRead;
use loopscope_collect::{Fetch, Gateway};
pub use mirror::{Change, Mirror, Mirrors};
pub use resource::{Query, Resource};
use tokio::sync::OnceCell;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

use crate::health::root_cause;

const ANSWER_WITHIN: Duration = Duration::from_secs(60);

type HttpRequest = http::Request<Vec<u8>>;

pub struct Api {
    config: kube::Config,
    /// Made on first use, since that needs a runtime and may run a credentials plugin.
    client: OnceCell<kube::Client>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the Kubernetes API answered {code}: {message}")]
    Status { code: u16, message: String },
    #[error("cannot reach the Kubernetes API: {0}")]
    Unreachable(String),
}

impl Api {
    pub fn new(mut config: kube::Config) -> Self {
        // Whoever asks has a rhythm of its own for asking again.
        config.default_retry = false;
        Self { config, client: OnceCell::new() }
    }

    /// As `host:port`.
    pub fn address(&self) -> &str {
        let authority = self.config.cluster_url.authority().map_or("", |authority| authority.as_str());
        authority.rsplit('@').next().unwrap_or_default()
    }

    pub async fn get(&self, path: &str) -> Result<String, Fault> {
        self.text(http::Request::get(path).body(Vec::new()).map_err(|error| Fault::of(&error))?).await
    }

    pub async fn put(&self, path: &str, json: String) -> Result<String, Fault> {
        let request = http::Request::put(path).header(http::header::CONTENT_TYPE, "application/json");
        self.text(request.body(json.into_bytes()).map_err(|error| Fault::of(&error))?).await
    }

    async fn text(&self, request: HttpRequest) -> Result<String, Fault> {
        in_time(async { self.client().await?.request_text(request).await }).await
    }

    async fn stream(&self, request: HttpRequest) -> Result<impl AsyncBufRead + use<>, Fault> {
        in_time(async { self.client().await?.request_stream(request).await }).await
    }

    async fn client(&self) -> kube::Result<&kube::Client> {
        self.client.get_or_try_init(|| async { kube::Client::try_from(self.config.clone()) }).await
    }
}

async fn in_time<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Fault> {
    // The client logs an error for every try that fails, and we say why once.
    let request = request.with_subscriber(Dispatch::none());
    match tokio::time::timeout(ANSWER_WITHIN, request).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(kube::Error::Api(status))) => Err(Fault::Status { code: status.code, message: status.message }),
        Ok(Err(error)) => Err(Fault::of(&error)),
        Err(_) => Err(Fault::Unreachable(format!("no answer came within {} s", ANSWER_WITHIN.as_secs()))),
    }
}

impl Fault {
    fn of(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Unreachable(root_cause(error))
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            Self::Unreachable(_) => None,
        }
    }
}

impl Gateway for Api {
    fn fetch(self: Arc<Self>, path: String) -> Fetch {
        Box::pin(async move { self.get(&path).await.map(String::into_bytes).map_err(|fault| fault.to_string()) })
    }
}

/// The configuration holds credentials.
impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.address())
    }
}
