//! What a server alerts on, and how its findings become alerts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use loopscope_alerts::{Alert, Alerting, Grouping, Mandate, Millis, Receiver, RuleSet, Settings, Text, now};
use loopscope_diagnose::{Finding, Severity};
use loopscope_findings::{Event, Findings, State, Tracked};
use loopscope_model::{Labels, UnixMillis};
use loopscope_store::Store;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::{Config, Endpoints};

const ORIGIN: &str = "findings";
const TICK: Duration = Duration::from_secs(1);
/// How often the open findings are read though none has changed state, since their figures move.
const REFRESH: Millis = 30_000;
/// A fault that was over when it was found, such as a kill, is news only if it was this recent.
const RECENT: Millis = 15 * 60_000;
/// How long such a fault fires.
const BRIEFLY: Millis = 5 * 60_000;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Debug)]
pub struct AlertConfig {
    pub rules: RuleSet,
    pub receivers: Vec<Receiver>,
    pub grouping: Grouping,
    /// What links start with. Without it, the address that the server listens on.
    pub external_url: Option<String>,
    /// The mildest finding that is an alert, if any is.
    pub findings_from: Option<Severity>,
}

impl Default for AlertConfig {
    fn default() -> Self {
        let (rules, receivers, grouping, external_url) = Default::default();
        Self { rules, receivers, grouping, external_url, findings_from: Some(Severity::Warning) }
    }
}

/// Takes the rules out of `config`, since a reload replaces them.
pub fn open(
    config: &mut Config,
    store: Arc<dyn Store>,
    endpoints: &Endpoints,
    mandate: Option<Mandate>,
) -> loopscope_alerts::Result<Alerting> {
    let own_url = || config.url_at(&endpoints.http.replace("0.0.0.0:", "localhost:").replace("[::]", "localhost"));
    let settings = Settings {
        receivers: config.alerts.receivers.clone(),
        grouping: config.alerts.grouping.clone(),
        external_url: config.alerts.external_url.clone().unwrap_or_else(own_url),
        limits: config.query_limits,
        mandate,
    };
    Alerting::open(store, settings, std::mem::take(&mut config.alerts.rules))
}

/// It remembers nothing of its own, so the next leader raises the same alerts.
#[derive(Clone)]
pub struct Relay {
    findings: Arc<Findings>,
    alerting: Arc<Alerting>,
    least: Option<Severity>,
    has_news: Arc<AtomicBool>,
}

impl Relay {
    pub fn new(findings: Arc<Findings>, alerting: Arc<Alerting>, least: Option<Severity>) -> Self {
        let has_news = Arc::<AtomicBool>::default();
        let flag = Arc::clone(&has_news);
        findings.subscribe(move |_| flag.store(true, Ordering::Relaxed));
        Self { findings, alerting, least, has_news }
    }

    /// Never returns.
    pub async fn run(self) {
        let mut read_at = 0;
        loop {
            if self.has_news.swap(false, Ordering::Relaxed) || now() - read_at >= REFRESH {
                read_at = now();
                let this = self.clone();
                let _ = spawn_blocking(move || this.raise(read_at)).await;
            }
            sleep(TICK).await;
        }
    }

    fn raise(&self, now: Millis) {
        let fires = |one: &Tracked| {
            (one.state == State::Open || is_fresh_though_over(one, now))
                && self.least.is_some_and(|least| one.finding.severity >= least)
                && !is_undated(&one.finding)
        };
        match self.findings.matching(fires) {
            Ok(firing) => self.alerting.raise(ORIGIN, firing.iter().map(alert_of).collect()),
            Err(error) => tracing::warn!("findings cannot be made alerts for now: {error}"),
        }
    }
}

/// A log with no times in it looks live just after it is imported, however old it is.
fn is_undated(finding: &Finding) -> bool {
    finding.subject.run.is_some() && finding.step.is_some() && finding.time.is_none()
}

/// It goes by the fault's own time, so that importing an old run pages nobody.
fn is_fresh_though_over(tracked: &Tracked, now: Millis) -> bool {
    let (Tracked { finding, history, .. }, found) = (tracked, opened_at(tracked));
    let [opened, resolved, later @ ..] = &history[..] else { return false };
    let was_over = resolved.event == Event::Resolved && resolved.time == opened.time;
    let is_unchanged = later.iter().all(|change| matches!(change.event, Event::Muted | Event::Unmuted));
    let ended = finding.end_time.or(finding.time).map(|time| UnixMillis::from_seconds(time).0);
    was_over && is_unchanged && now - found < BRIEFLY && ended.is_some_and(|ended| found - ended < RECENT)
}

fn opened_at(tracked: &Tracked) -> Millis {
    let opening = tracked.history.iter().rfind(|change| matches!(change.event, Event::Opened | Event::Reopened));
    opening.map_or(0, |change| UnixMillis::from_seconds(change.time).0)
}

/// Kinds, severities and the keys of a subject are spelled as the findings' routes spell them.
fn as_json<T: serde::de::DeserializeOwned + Default>(value: &impl Serialize) -> T {
    serde_json::to_value(value).and_then(serde_json::from_value).unwrap_or_default()
}

fn alert_of(tracked: &Tracked) -> Alert {
    let Finding { id, kind, severity, subject, summary, evidence, advice, .. } = &tracked.finding;
    let subject: Text = as_json(subject);
    let own = [("alertname", as_json(kind)), ("severity", as_json(severity)), ("finding", id.clone())];
    let description = evidence.iter().map(|one| one.text.as_str()).collect::<Vec<_>>().join("\n");
    let annotations = [("summary", summary.clone()), ("description", description), ("advice", advice.clone())];
    Alert {
        // The UI goes on to the subject's page, over a time range that holds the finding however late the link is opened.
        link: format!("/findings/{}", utf8_percent_encode(id, ESCAPED)).into(),
        labels: Labels::new(subject.into_iter().chain(own.map(|(name, value)| (name.to_owned(), value)))),
        annotations: Arc::new(annotations.map(|(name, text)| (name.to_owned(), text)).into()),
        active_at: opened_at(tracked),
        fired_at: Some(opened_at(tracked)),
        kept_since: None,
        is_muted: tracked.mute.is_some(),
        value: 1.0,
    }
}
