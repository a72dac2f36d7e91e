//! The numbers that describe a service, under one name whatever its engine.

use loopscope_conventions::serving::Signal::{self, *};
use loopscope_conventions::serving::vocabulary;
use loopscope_model::Matcher;

use crate::{Cells, Measures, ReplicaId, Wanted};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Figure {
    Replicas,
    RequestRate,
    ErrorRatio,
    InputTokenRate,
    OutputTokenRate,
    QueueDepth,
    RunningRequests,
    BatchSize,
    KvCacheUsage,
    CacheHitRatio,
    PreemptionRate,
    Time(Signal, Statistic),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Statistic {
    Mean,
    Percentile(u8),
}

pub(crate) const SERVICE_PREFIX: &str = "loopscope_service_";
pub(crate) const NAMESPACE_PREFIX: &str = "loopscope_namespace_";
pub(crate) const REPLICA_PREFIX: &str = "loopscope_replica_";
pub(crate) const SERVICE_LABEL: &str = "service";

/// Each with its name and what it is made of.
const PLAIN: [(Figure, &str, &[Signal]); 11] = [
    (Figure::Replicas, "replicas", &[Running, KvCacheUsage]),
    (Figure::RequestRate, "requests_per_second", &[]),
    (Figure::ErrorRatio, "error_ratio", &[Errors]),
    (Figure::InputTokenRate, "input_tokens_per_second", &[InputTokens]),
    (Figure::OutputTokenRate, "output_tokens_per_second", &[OutputTokens]),
    (Figure::QueueDepth, "queue_depth", &[Waiting]),
    (Figure::RunningRequests, "running_requests", &[Running]),
    (Figure::BatchSize, "batch_size", &[BatchSize, Running]),
    (Figure::KvCacheUsage, "kv_cache_usage_ratio", &[KvCacheUsage]),
    (Figure::CacheHitRatio, "cache_hit_ratio", &[CacheHits, CacheLookups, CacheHitRatio, InputTokens]),
    (Figure::PreemptionRate, "preemptions_per_second", &[Preemptions]),
];
const TIMES: [(Signal, &str); 6] = [
    (RequestTime, "request_time"),
    (ApplicationRequestTime, "application_request_time"),
    (FirstTokenTime, "first_token_time"),
    (TokenTime, "token_time"),
    (QueueTime, "queue_time"),
    (RestoreTime, "restore_time"),
];
const STATISTICS: [(Statistic, &str); 4] = [
    (Statistic::Mean, "mean"),
    (Statistic::Percentile(50), "p50"),
    (Statistic::Percentile(95), "p95"),
    (Statistic::Percentile(99), "p99"),
];

fn all() -> impl Iterator<Item = (Figure, String)> {
    let times = TIMES.into_iter().flat_map(|(signal, name)| {
        STATISTICS.map(|(statistic, which)| (Figure::Time(signal, statistic), format!("{name}_{which}_seconds")))
    });
    PLAIN.into_iter().map(|(figure, name, _)| (figure, name.to_owned())).chain(times)
}

/// The ready-made series that the metrics which `is_stored` can give. It needs no read, so it may name one that is empty.
pub fn ready_made_names(is_stored: &dyn Fn(&str) -> bool) -> Vec<String> {
    let metrics = vocabulary().sources.iter().flat_map(|source| &source.metrics);
    let stored = metrics.filter(|metric| is_stored(&metric.name) || is_stored(&format!("{}_count", metric.name)));
    let reported: Vec<Signal> = stored.map(|metric| metric.signal).collect();
    let figures = all().filter(|(figure, _)| figure.signs().iter().any(|signal| reported.contains(signal)));
    let prefixes = [SERVICE_PREFIX, NAMESPACE_PREFIX, REPLICA_PREFIX];
    figures.flat_map(|(_, name)| prefixes.map(|prefix| format!("{prefix}{name}"))).collect()
}

impl Figure {
    /// The signals, any of which may give it.
    fn signs(self) -> Vec<Signal> {
        match self {
            Self::Replicas => vec![Requests, Running, KvCacheUsage],
            Self::RequestRate => vec![Requests],
            Self::ErrorRatio => vec![Requests, Errors],
            Self::CacheHitRatio => vec![CacheHits, CacheHitRatio],
            Self::Time(signal, _) => vec![signal],
            _ => Wanted::for_figures(&[self]).signals,
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        all().find(|(_, other)| other == name).map(|(figure, _)| figure)
    }

    /// PromQL for its ready-made series, if it has one.
    pub fn query(self, service: &str, replica: Option<&ReplicaId>) -> Option<String> {
        let (name, service) = (self.name()?, Matcher::equal(SERVICE_LABEL, service));
        Some(match replica.and_then(|id| id.name.as_ref()) {
            Some(pod) => format!("{REPLICA_PREFIX}{name}{{{service}, {}}}", Matcher::equal("pod", pod)),
            None => format!("{SERVICE_PREFIX}{name}{{{service}}}"),
        })
    }

    /// Likewise, for the service's replicas in one namespace, if one is given.
    pub(crate) fn query_in(self, service: &str, namespace: Option<&str>) -> Option<String> {
        let Some(namespace) = namespace else { return self.query(service, None) };
        let (service, namespace) = (Matcher::equal(SERVICE_LABEL, service), Matcher::equal("namespace", namespace));
        Some(format!("{NAMESPACE_PREFIX}{}{{{service}, {namespace}}}", self.name()?))
    }

    fn name(self) -> Option<String> {
        all().find(|(figure, _)| *figure == self).map(|(_, name)| name)
    }

    /// `None` where it is not reported.
    pub fn of(self, measures: &Measures, cells: Cells) -> Option<f64> {
        let value = match self {
            Self::Replicas => measures.replicas.total(cells),
            Self::RequestRate => measures.total(Requests, cells),
            Self::ErrorRatio => Some(measures.errors(cells)).map(|errors| errors.surely / errors.events),
            Self::InputTokenRate => measures.total(InputTokens, cells),
            Self::OutputTokenRate => measures.total(OutputTokens, cells),
            Self::QueueDepth => measures.total(Waiting, cells),
            Self::RunningRequests => measures.total(Running, cells),
            Self::BatchSize => measures.mean(BatchSize, cells.clone()).or_else(|| measures.average(Running, cells)),
            Self::KvCacheUsage => measures.average(KvCacheUsage, cells),
            Self::CacheHitRatio => {
                Some(measures.amount(CacheHits, cells.clone())? / measures.amount(CacheLookups, cells)?)
            }
            Self::PreemptionRate => measures.total(Preemptions, cells),
            Self::Time(signal, Statistic::Mean) => measures.mean(signal, cells),
            Self::Time(signal, Statistic::Percentile(rank)) => {
                Some(measures.get(signal)?.evidence(cells).quantile(f64::from(rank) / 100.0)?.value)
            }
        };
        value.filter(|value| value.is_finite())
    }
}

impl Wanted {
    pub fn for_figures(figures: &[Figure]) -> Self {
        let mut wanted = Self::default();
        for &figure in figures {
            match figure {
                Figure::Time(signal, Statistic::Percentile(_)) => wanted.with_buckets.push(signal),
                Figure::Time(signal, Statistic::Mean) => wanted.signals.push(signal),
                _ => wanted.signals.extend(PLAIN.iter().filter(|it| it.0 == figure).flat_map(|it| it.2)),
            }
        }
        wanted
    }

    /// All but percentiles.
    pub fn without_buckets() -> Self {
        let mut wanted = Self::for_figures(&PLAIN.map(|(figure, ..)| figure));
        wanted.signals.extend([RequestTime, FirstTokenTime, TokenTime, QueueTime, PrefillTime, DecodeTime]);
        wanted
    }
}
