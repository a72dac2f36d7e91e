//! Keeps the retention applied.

use std::sync::Arc;
use std::time::Duration;

use loopscope_analysis::Runs;
use loopscope_model::UnixNanos;
use loopscope_store::Store;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

/// A round with nothing to expire reads no file.
const INTERVAL: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(60);
/// ClickHouse expires spans without notice, but no sooner than an hour after it could last have been sent one.
const SUMMARY_INTERVAL: Duration = Duration::from_secs(600);

pub async fn keep_expiring(store: Arc<dyn Store>, runs: Arc<Runs>) {
    let mut pause = INTERVAL;
    loop {
        sleep(pause).await;
        let usual_pause = if store.upkeep().is_some() { INTERVAL } else { SUMMARY_INTERVAL };
        let (store, runs) = (Arc::clone(&store), Arc::clone(&runs));
        let round = spawn_blocking(move || {
            // Listing the runs saves their summaries, which then outlive their spans.
            let summarise = || {
                if let Err(error) = runs.list(UnixNanos::now()) {
                    tracing::warn!("cannot summarise the runs before their spans expire: {error}");
                }
            };
            let Some(upkeep) = store.upkeep() else {
                summarise();
                return Ok(());
            };
            upkeep.expire(&summarise).map_err(|error| error.to_string())
        });
        pause = match round.await.unwrap_or_else(|bug| Err(bug.to_string())) {
            Ok(()) => usual_pause,
            Err(cause) => {
                tracing::error!("cannot apply the retention for now: {cause}");
                RETRY
            }
        };
    }
}
