//! The latest description of each metric. Scrapes repeat them constantly, so only changes are written.

use std::collections::BTreeMap;
use std::sync::Arc;

use loopscope_model::Metadata;
use loopscope_store::Result;
use parking_lot::Mutex;

use crate::catalog::Documents;
use crate::client::wire::Unreadable;
use crate::revisions::{self, Subject};
use crate::shared::Shared;

const COLLECTION: &str = "__ls_metadata";
const TOPIC: &str = "metadata";

type ByName = Arc<BTreeMap<String, Metadata>>;

pub struct Descriptions {
    shared: Arc<Shared>,
    documents: Documents,
    cached: Mutex<(Option<u64>, ByName)>,
}

impl Descriptions {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { documents: Documents(shared.cluster.clone()), shared, cached: Mutex::default() }
    }

    pub async fn current(&self) -> Result<ByName> {
        let revision = self.shared.revision(self.documents.shard(COLLECTION), TOPIC).await?;
        let (cached_revision, cached) = self.cached.lock().clone();
        if cached_revision == revision {
            return Ok(cached);
        }
        let parse = |(name, json): (String, String)| Ok((name, serde_json::from_str(&json)?));
        let documents = self.documents.read(COLLECTION, None).await?;
        let by_name = Arc::new(documents.into_iter().map(parse).collect::<Result<_, Unreadable>>()?);
        *self.cached.lock() = (revision, Arc::clone(&by_name));
        Ok(by_name)
    }

    pub async fn write(&self, sent: &[Metadata]) -> Result<()> {
        if sent.is_empty() {
            return Ok(());
        }
        let current = self.current().await?;
        let mut latest: BTreeMap<&str, &Metadata> = sent.iter().map(|one| (one.name.as_str(), one)).collect();
        latest.retain(|&name, &mut one| current.get(name) != Some(one));
        if latest.is_empty() {
            return Ok(());
        }
        let as_json = |one| serde_json::to_string(one).expect("a description is plain text");
        let changed: Vec<(&str, String)> = latest.into_iter().map(|(name, one)| (name, as_json(one))).collect();
        self.documents.write(COLLECTION, changed.iter().map(|(name, json)| (*name, Some(json.as_str())))).await?;
        let shard = &self.shared.cluster.shards[self.documents.shard(COLLECTION)];
        revisions::announce(shard, [(TOPIC, Subject::WHOLE)]).await
    }
}
