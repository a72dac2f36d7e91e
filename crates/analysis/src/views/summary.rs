//! A run in one line: its state, its progress and its main curve.

use std::collections::BTreeMap;

use loopscope_conventions::frameworks::Treatment;
use loopscope_conventions::rl;
use loopscope_model::{StepIdentity, StepPoint, UnixNanos};
use loopscope_series::Number;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PointsQuery;
use crate::inventory::Table;
use crate::progress::Progress;
use crate::track::upper_median;
use crate::{Result, Run, RunInfo};

const SPARKLINE_POINTS: usize = 60;
/// A run is silent once it has missed this many of its usual reports,
const MISSED_REPORTS: f64 = 3.0;
/// and never sooner than this.
const LEAST_PATIENCE_SECONDS: f64 = 60.0;
/// OpenTelemetry's default export interval, assumed until a run shows its own.
const DEFAULT_INTERVAL_SECONDS: f64 = 60.0;
/// An import takes no longer than this over one run.
const IMPORT_SECONDS: f64 = 5.0;
/// A report from further in the future than this comes from a wrong clock, and is no sign of life.
const CLOCK_SKEW_SECONDS: f64 = 3600.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// It reported lately.
    Running,
    /// It stopped reporting, and did not say why.
    Silent,
    Finished,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunSummary {
    pub id: String,
    pub state: RunState,
    /// The furthest step of the latest attempt.
    #[schema(required)]
    pub last_step: Option<i64>,
    #[schema(required)]
    pub started: Option<f64>,
    #[schema(required)]
    pub updated: Option<f64>,
    pub attempts: usize,
    /// The median time of a recent step.
    #[schema(required)]
    pub step_seconds: Option<f64>,
    /// Each attribute with its values.
    pub attributes: BTreeMap<String, Vec<String>>,
    /// The reward, else the loss, else the metric that tells the run's progress.
    #[schema(required)]
    pub sparkline: Option<Sparkline>,
    /// The framework whose metric names it logs.
    #[schema(required)]
    pub framework: Option<String>,
    #[serde(flatten)]
    pub info: RunInfo,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sparkline {
    pub metric: String,
    pub step: Vec<i64>,
    pub value: Vec<Number>,
}

/// A summary that holds until the run's records change, whatever the time.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Standing {
    summary: RunSummary,
    patience_seconds: f64,
}

impl RunState {
    /// A run that has not ended is silent once its last report is too long ago.
    fn at(self, now: UnixNanos, updated: Option<f64>, patience_seconds: f64) -> Self {
        let quiet_for = updated.map_or(f64::INFINITY, |updated| now.seconds() - updated);
        let is_quiet = patience_seconds == 0.0 || !(-CLOCK_SKEW_SECONDS..=patience_seconds).contains(&quiet_for);
        if self == Self::Running && is_quiet { Self::Silent } else { self }
    }
}

impl Standing {
    pub fn state(&self, now: UnixNanos) -> RunState {
        self.summary.state.at(now, self.summary.updated, self.patience_seconds)
    }

    pub fn at(&self, now: UnixNanos, info: RunInfo) -> RunSummary {
        RunSummary { state: self.state(now), info, ..self.summary.clone() }
    }
}

impl Run {
    pub(crate) fn standing(&self) -> Result<Standing> {
        let progress = self.progress()?;
        let attempts = progress.attempts.list();
        let (started, updated) = self.reported_extent()?.unzip();
        let summary = RunSummary {
            id: self.id().to_owned(),
            state: self.declared_end(&progress)?.unwrap_or(RunState::Running),
            last_step: progress.last_step.map(|step| step.0),
            started,
            updated,
            attempts: attempts.len().max(1),
            step_seconds: self.step_seconds(&progress)?,
            attributes: self.attributes()?.into_lists(),
            sparkline: self.sparkline(&progress)?,
            framework: self.inventory.vocabulary.framework.map(str::to_owned),
            info: RunInfo::default(),
        };
        Ok(Standing { summary, patience_seconds: patience_seconds(&progress.latest) })
    }

    pub fn state(&self, now: UnixNanos) -> Result<RunState> {
        let (progress, (_, updated)) = (self.progress()?, self.reported_extent()?.unzip());
        let declared = self.declared_end(&progress)?.unwrap_or(RunState::Running);
        Ok(declared.at(now, updated, patience_seconds(&progress.latest)))
    }

    /// The furthest step of the latest attempt.
    pub fn last_step(&self) -> Result<Option<i64>> {
        Ok(self.progress()?.last_step.map(|step| step.0))
    }

    /// When it counts as silent, unless it reports or ends by then. `None` if it has shown no sign of life.
    pub fn silent_after(&self) -> Result<Option<f64>> {
        let patience = patience_seconds(&self.progress()?.latest);
        Ok(self.reported_extent()?.filter(|_| patience > 0.0).map(|(_, updated)| updated + patience))
    }

    /// When it first reported, and when it last did.
    pub fn reported_extent(&self) -> Result<Option<(f64, f64)>> {
        self.reported_extent.get(|| self.find_reported_extent()).map(|extent| *extent)
    }

    fn find_reported_extent(&self) -> Result<Option<(f64, f64)>> {
        let progress = self.progress()?;
        let attempts = progress.attempts.list();
        let attempted = attempts.iter().flat_map(|attempt| [attempt.started, attempt.ended]).flatten();
        let mut times: Vec<f64> = attempted.map(UnixNanos::seconds).collect();
        let progressed = times.iter().copied().reduce(f64::max);
        for metric in self.inventory.all() {
            let extents = metric.series.iter().flat_map(|series| [series.stats.extent.start, series.stats.extent.end]);
            let extents = extents.map(|time| time.seconds());
            let is_late = |time: f64| progressed.is_some_and(|progressed| time > progressed + LEAST_PATIENCE_SECONDS);
            if metric.is_in(Table::Steps) && extents.clone().any(is_late) {
                // The store dates a row with no time by its arrival, which for an import is years after the run.
                let tracks = self.read(metric)?;
                times.extend(
                    tracks.iter().flat_map(|track| &track.points).filter_map(|point| Some(point.time?.seconds())),
                );
            } else {
                times.extend(extents);
            }
        }
        if times.is_empty() {
            times.extend(self.spans()?.surviving().flat_map(|(_, span, _)| [span.start.seconds(), span.end.seconds()]));
            times.extend(self.latest_log()?.map(|log| log.time.seconds()));
        }
        Ok(times.iter().copied().reduce(f64::min).zip(times.iter().copied().reduce(f64::max)))
    }

    /// An end counts only if it was declared in the last attempt, and the run made no progress to speak of after it.
    pub(crate) fn declared_end(&self, progress: &Progress) -> Result<Option<RunState>> {
        let last_attempt = progress.attempts.list().len().saturating_sub(1) as u32;
        let latest = progress.latest.last();
        let went_on = |end: &StepPoint| {
            latest.is_some_and(|latest| {
                latest.step > end.step && latest.known_time().seconds_since(end.known_time()) > LEAST_PATIENCE_SECONDS
            })
        };
        let mut state = None;
        for track in self.markers(StepPoint::ENDED)? {
            let placement = progress.attempts.place(&track);
            let last = track.points.iter().enumerate().next_back();
            if let Some((_, end)) =
                last.filter(|&(index, end)| placement.attempt(index) == last_attempt && !went_on(end))
            {
                state = Some(if end.value != 0.0 || state == Some(RunState::Failed) {
                    RunState::Failed
                } else {
                    RunState::Finished
                });
            }
        }
        Ok(state)
    }

    fn step_seconds(&self, progress: &Progress) -> Result<Option<f64>> {
        const RECENT: usize = 20;
        // A difference of whole seconds is the time of several steps, where it is not 0.
        let is_total = self
            .inventory
            .vocabulary
            .sources
            .get(rl::LOOP_DURATION)
            .is_some_and(|source| source.treatment == Treatment::Total);
        if let Some(measured) =
            self.sent(rl::LOOP_DURATION)?.filter(|_| !is_total || self.inventory.has_own(rl::LOOP_DURATION))
        {
            let tracks = measured.placed(None);
            let latest = tracks.iter().max_by_key(|placed| placed.track.points.last().map(StepPoint::known_time));
            let recent = latest
                .into_iter()
                .flat_map(|placed| (0..placed.track.points.len()).rev().take(RECENT).map(|index| placed.value(index)));
            return Ok(upper_median(recent.filter(|millis| millis.is_finite())).map(|millis| millis / 1e3));
        }
        // Spans may be sampled, so the time between two says less than their own.
        if progress.is_from_spans && self.spans()?.has_loops() && self.timeline()?.trusts_spans {
            let timeline = self.timeline()?;
            return Ok(upper_median(timeline.rows.iter().rev().take(RECENT).map(|row| row.split.seconds / row.count)));
        }
        let pace = |pair: &[StepPoint]| {
            let steps = pair[1].step.0.saturating_sub(pair[0].step.0);
            (steps > 0).then_some(pair[1].time?.seconds_since(pair[0].time?) / steps as f64)
        };
        Ok(upper_median(reports(&progress.latest).windows(2).rev().filter_map(pace).take(RECENT)))
    }

    fn sparkline(&self, progress: &Progress) -> Result<Option<Sparkline>> {
        let known = |name: &'static str| self.inventory.answers_to(name).then_some(name);
        let main = progress.metric.as_ref().map(|(name, _)| name.as_str());
        let from_spans = (progress.is_from_spans && self.spans()?.has_loops()).then_some(rl::LOOP_DURATION);
        let Some(metric) = known(rl::REWARD).or(known(rl::LOSS)).or(main).or(from_spans) else {
            return Ok(None);
        };
        let query = PointsQuery { metric: metric.to_owned(), max_points: Some(SPARKLINE_POINTS), ..Default::default() };
        let points = self.points(&query)?;
        Ok(Some(Sparkline { metric: points.metric, step: points.step, value: points.value }))
    }
}

/// The last point of each moment: one export carries many iterations.
fn reports(points: &[StepPoint]) -> Vec<StepPoint> {
    let at_once = |a: &StepPoint, b: &StepPoint| b.known_time().seconds_since(a.known_time()).abs() < 1e-3;
    points.chunk_by(at_once).map(|same| same[same.len() - 1]).collect()
}

/// A writer's rows with no times that came all at once are an old log, until more of them come.
fn is_backlog(points: &[StepPoint], reports: usize) -> bool {
    let is_undated = |point: &StepPoint| point.time.is_none() && matches!(point.identity, StepIdentity::Sequence(_));
    let arrivals = || points.iter().map(|point| point.arrival);
    let Some((first, last)) = arrivals().min().zip(arrivals().max()) else { return false };
    points.len() > reports && last.seconds_since(first) < IMPORT_SECONDS && points.iter().all(is_undated)
}

/// It is 0 for a run that has shown no sign of life.
fn patience_seconds(latest: &[StepPoint]) -> f64 {
    let reports = reports(latest);
    if is_backlog(latest, reports.len()) {
        return 0.0;
    }
    let gaps: Vec<f64> =
        reports.windows(2).map(|pair| pair[1].known_time().seconds_since(pair[0].known_time())).collect();
    let usual = upper_median(gaps.iter().copied()).filter(|_| gaps.len() > 1);
    let usual = usual.unwrap_or_else(|| gaps.iter().copied().fold(DEFAULT_INTERVAL_SECONDS, f64::max));
    (MISSED_REPORTS * usual).max(LEAST_PATIENCE_SECONDS)
}
