//! All that a run's page needs before it asks for curves.

use loopscope_conventions::attribute::GPU_COUNT;
use loopscope_conventions::rl::{self, Kind};
use loopscope_conventions::{event, health};
use loopscope_model::UnixNanos;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Failure, OpenPhase, RunState, RunSummary};
use crate::attempts::Attempt;
use crate::inventory::Metric;
use crate::{Result, Run, info};

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct RunDetail {
    pub summary: RunSummary,
    /// Changes when the run's data does.
    pub revision: String,
    pub ranks: Vec<String>,
    pub services: Vec<String>,
    pub attempts: Vec<AttemptSummary>,
    /// Every metric of the `rl.*` conventions, sent or not.
    pub signals: Vec<Signal>,
    /// All its other metrics, under the names that they were logged with.
    pub metrics: Vec<MetricSummary>,
    /// The signs of health that it logs, under whatever names.
    pub health: Vec<HealthSignal>,
    #[schema(required)]
    pub notes: Option<String>,
    /// What each process was doing at its latest heartbeat, unless the run has ended.
    pub open_phases: Vec<OpenPhase>,
    #[schema(required)]
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct AttemptSummary {
    /// Counted from 1.
    pub number: usize,
    pub first_step: i64,
    pub last_step: i64,
    #[schema(required)]
    pub started: Option<f64>,
    #[schema(required)]
    pub ended: Option<f64>,
    /// How many of its steps later attempts went back over.
    pub lost_steps: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MetricKind {
    Histogram,
    Counter,
    Gauge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SignalSource {
    Sent,
    Derived,
    Missing,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Signal {
    pub name: String,
    pub title: String,
    pub description: String,
    /// `latency`, `traffic`, `errors` or `saturation`.
    pub signal: String,
    pub kind: MetricKind,
    pub unit: String,
    pub source: SignalSource,
    /// How it was derived, or what to send to get it.
    #[schema(required)]
    pub note: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct HealthSignal {
    pub name: String,
    pub title: String,
    pub description: String,
    /// The name that it was logged with.
    pub from: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct MetricSummary {
    pub name: String,
    #[schema(required)]
    pub unit: Option<String>,
    pub kind: MetricKind,
}

impl From<Kind> for MetricKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Histogram => Self::Histogram,
            Kind::Counter => Self::Counter,
            Kind::Gauge => Self::Gauge,
        }
    }
}

impl Run {
    pub fn detail(&self, now: UnixNanos) -> Result<RunDetail> {
        let (info, notes) = info::read(self.store.catalog(), self.id())?;
        let summary = self.standing()?.at(now, info);
        let attempts = &self.progress()?.attempts;
        let logged = self.logged_steps()?;
        let attempt = |(index, attempt): (usize, &Attempt)| {
            let lost_from =
                attempts.replaced_from(index).map(|step| logged.first_covered_by(step.max(attempt.first_step).0));
            AttemptSummary {
                number: index + 1,
                first_step: attempt.first_step.0,
                last_step: attempt.last_step.0,
                started: attempt.started.map(UnixNanos::seconds),
                ended: attempt.ended.map(UnixNanos::seconds),
                lost_steps: lost_from
                    .map_or(0, |from| attempt.last_step.0.saturating_sub(from).saturating_add(1).max(0)),
            }
        };
        let other = |metric: &Metric| MetricSummary {
            name: metric.name.clone(),
            unit: metric.unit.clone(),
            kind: metric.kind.into(),
        };
        let mut services: Vec<String> = self.spans()?.attributes.values("service.name").map(str::to_owned).collect();
        services.extend(summary.attributes.get("service.name").into_iter().flatten().cloned());
        services.sort();
        services.dedup();
        Ok(RunDetail {
            revision: format!("{:016x}", self.entry.revision),
            ranks: self.ranks()?,
            services,
            attempts: attempts.list().iter().enumerate().map(attempt).collect(),
            signals: rl::metrics().iter().map(|metric| self.signal(metric)).collect::<Result<_>>()?,
            metrics: self
                .inventory
                .metrics()
                .filter(|metric| metric.convention.is_none() && metric.name != event::HEARTBEAT)
                .map(other)
                .collect(),
            health: health::metrics().iter().filter_map(|metric| self.health_signal(metric)).collect(),
            notes,
            open_phases: self.open_phases(&summary)?,
            failure: if summary.state == RunState::Failed { self.failure()? } else { None },
            summary,
        })
    }

    fn health_signal(&self, metric: &health::Metric) -> Option<HealthSignal> {
        let from =
            if self.inventory.has_own(&metric.name) { metric.name.clone() } else { self.logged_names(&metric.name)? };
        Some(HealthSignal {
            name: metric.name.clone(),
            title: metric.title.clone(),
            description: metric.description.clone(),
            from,
        })
    }

    fn logged_names(&self, name: &str) -> Option<String> {
        Some(self.inventory.vocabulary.sources.get(name)?.logged.join(" + "))
    }

    fn signal(&self, metric: &'static rl::Metric) -> Result<Signal> {
        let sent = self.inventory.following(&metric.name);
        let (source, note) = if !sent.is_empty() {
            (SignalSource::Sent, None)
        } else if self.span_durations(&metric.name)?.is_some() {
            (SignalSource::Derived, Some("From the spans.".to_owned()))
        } else if let Some(logged) = self.logged_names(&metric.name) {
            (SignalSource::Sent, Some(format!("From {logged}.")))
        } else if let Some(derivation) = self.derivation(metric, None)? {
            (SignalSource::Derived, Some(derivation.note))
        } else {
            (SignalSource::Missing, Some(how_to_send(metric)))
        };
        Ok(Signal {
            name: metric.name.clone(),
            title: metric.title.clone(),
            description: metric.description.clone(),
            signal: metric.signal.clone(),
            kind: sent.first().map_or(metric.kind, |sent| sent.kind).into(),
            unit: metric.unit.clone(),
            source,
            note,
        })
    }
}

fn how_to_send(metric: &rl::Metric) -> String {
    let name = &metric.name;
    match (&metric.rate_of, &metric.phase, metric.kind) {
        (Some(counter), ..) if metric.per_gpu => format!("Send {name}, or {counter} with the attribute {GPU_COUNT}."),
        (Some(counter), ..) => format!("Send {name}, or the counter {counter}."),
        (_, Some(phase), _) => format!("Record the histogram {name} in milliseconds, or spans named rl.{phase}."),
        (.., Kind::Histogram) => format!("Record the histogram {name} in milliseconds."),
        (.., Kind::Counter) => format!("Add to the counter {name}."),
        (.., Kind::Gauge) => format!("Log {name}, or set a gauge of that name."),
    }
}
