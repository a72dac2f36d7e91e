//! Picks the metric whose steps are the run's own: its main progress.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use loopscope_conventions::{event, rl};
use loopscope_model::{Step, StepPoint};

use crate::attempts::Attempts;
use crate::inventory::{Metric, Table};
use crate::track::{Stepping, Track, upper_median};
use crate::{Result, Run};

/// How many metrics are compared where none has a name that settles it.
const RIVALS: usize = 4;

#[derive(Default)]
pub(crate) struct Progress {
    /// The main metric's name and all its tracks, unless progress is told by a counter or by spans.
    pub metric: Option<(String, Arc<Vec<Track>>)>,
    pub attempts: Arc<Attempts>,
    pub last_step: Option<Step>,
    /// The end of the longest track, to tell the run's pace from.
    pub latest: Vec<StepPoint>,
    pub is_from_spans: bool,
}

/// How surely a metric's steps are the training loop's, the surest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Loop,
    Loss,
    Convention,
    Unknown,
    /// Evaluations may be logged late, and episodes are often counted on an axis of their own.
    Aside,
}

fn claim(metric: &Metric) -> Claim {
    let name = metric.name.to_lowercase();
    let has_word = |words: &[&str]| name.split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word));
    match metric.convention {
        Some(known) if known.name == rl::LOOP_DURATION => Claim::Loop,
        _ if has_word(&["eval", "evaluation", "val", "valid", "validation", "test"]) => Claim::Aside,
        _ if has_word(&["loss", "losses"]) => Claim::Loss,
        Some(_) => Claim::Convention,
        None if has_word(&["episode", "episodic"]) => Claim::Aside,
        None => Claim::Unknown,
    }
}

impl Progress {
    pub fn of(run: &Run) -> Result<Self> {
        let clocks = run.clocks()?;
        let declared = run.markers(StepPoint::RESUMED)?;
        if let Some(mut progress) = Self::of_main_metric(run, &declared, clocks.count_iterations())? {
            let tracks = progress.metric.iter().flat_map(|(_, tracks)| tracks.iter());
            if tracks.clone().any(|track| track.stepping == Stepping::Overflow)
                || !tracks.clone().any(|track| track.details.is_empty())
            {
                // Other instruments, and the overflow point, may have reported later iterations.
                progress.last_step = progress.last_step.max(clocks.latest_step());
            }
            return Ok(progress);
        }
        let (counted, mut restarts) = clocks.as_progress();
        if !counted.is_empty() {
            restarts.extend(declared);
            return Ok(Self::of_tracks(&counted, Attempts::detect(&counted, &restarts).into()));
        }
        let spans = run.spans()?;
        if !spans.progress().is_empty() {
            return Ok(Self { is_from_spans: true, ..Self::of_tracks(spans.progress(), spans.attempts.clone()) });
        }
        // Exports that are merely counted say nothing of restarts.
        let Some(metric) = run.inventory.metrics().filter(is_of_training).min_by_key(|metric| standing(metric)) else {
            return Ok(Self::default());
        };
        let tracks = run.read(metric)?;
        let furthest = tracks.iter().max_by_key(|track| track.points.last().map(|point| point.step));
        let furthest = furthest.map_or(&[][..], std::slice::from_ref);
        let progress = Self::of_tracks(furthest, Attempts::detect(furthest, &[]).into());
        Ok(Self { metric: Some((metric.name.clone(), tracks.into())), ..progress })
    }

    fn of_main_metric(run: &Run, declared: &[Track], has_iterations: bool) -> Result<Option<Self>> {
        let may_have_steps = |metric: &&Metric| has_iterations || metric.is_in(Table::Steps);
        let mut candidates: Vec<&Metric> =
            run.inventory.metrics().filter(is_of_training).filter(may_have_steps).collect();
        candidates.sort_by_cached_key(|metric| standing(metric));

        let mut best: Option<(usize, Self)> = None;
        let mut compared = 0;
        for &metric in &candidates {
            let Some(progress) = Self::of_metric(run, metric, declared)? else { continue };
            // A metric of no known meaning that goes back may count steps within an episode. Then another goes further.
            let is_settled = best.is_none() && (claim(metric) < Claim::Unknown || progress.attempts.list().len() == 1);
            if is_settled {
                return Ok(Some(progress.or_denser(run, metric, &candidates, declared)?));
            }
            let reach = progress.steps().len();
            if best.as_ref().is_none_or(|(furthest, _)| reach > *furthest)
                && (best.is_none() || claim(metric) < Claim::Aside)
            {
                best = Some((reach, progress));
            }
            compared += 1;
            if compared == RIVALS {
                break;
            }
        }
        Ok(best.map(|(_, progress)| progress))
    }

    /// `None` if none of its values has a step of its own.
    fn of_metric(run: &Run, metric: &Metric, declared: &[Track]) -> Result<Option<Self>> {
        let (own, others): (Vec<_>, Vec<_>) = run.read(metric)?.into_iter().partition(|track| !track.is_windowed());
        if own.is_empty() {
            return Ok(None);
        }
        let ticking = with_overflow(&own, &others);
        let progress = Self::of_tracks(&ticking, Attempts::detect(&ticking, declared).into());
        let tracks = Arc::new(own.into_iter().chain(others).collect());
        Ok(Some(Self { metric: Some((metric.name.clone(), tracks)), ..progress }))
    }

    /// A loss that is logged now and then misses a short step back. A denser metric on the same axis does not.
    fn or_denser(self, run: &Run, main: &Metric, candidates: &[&Metric], declared: &[Track]) -> Result<Self> {
        let density = |metric: &Metric| metric.series.iter().map(|series| series.stats.records).max().unwrap_or(0);
        let rivals =
            candidates.iter().filter(|rival| claim(rival) < Claim::Aside && density(rival) > 2 * density(main));
        let Some(rival) = rivals.rev().max_by_key(|rival| density(rival)) else { return Ok(self) };
        let Some(rival) = Self::of_metric(run, rival, declared)? else { return Ok(self) };
        let (sparse, dense) = (self.steps(), rival.steps());
        let stride = upper_median(sparse.windows(2).map(|pair| pair[1].0.abs_diff(pair[0].0)));
        let lead = sparse.last().zip(dense.last()).map(|(sparse, dense)| sparse.0.abs_diff(dense.0));
        let is_same_axis = lead <= stride.or(sparse.last().map(|only| only.0.unsigned_abs()));
        Ok(if is_same_axis && dense.len() > 2 * sparse.len() { rival } else { self })
    }

    /// The distinct steps of the main metric, in order.
    fn steps(&self) -> Vec<Step> {
        let own = self.metric.iter().flat_map(|(_, tracks)| tracks.iter()).filter(|track| !track.is_windowed());
        let mut steps: Vec<Step> = own.flat_map(|track| &track.points).map(|point| point.step).collect();
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    fn of_tracks(tracks: &[Track], attempts: Arc<Attempts>) -> Self {
        const LATEST: usize = 256;
        let last_time = |track: &&Track| (track.points.last().map(StepPoint::known_time), track.points.len());
        let points = tracks.iter().max_by_key(last_time).map_or(&[][..], |track| &track.points);
        let latest = points[points.len().saturating_sub(LATEST)..].to_vec();
        let last_step = attempts.list().last().map(|attempt| attempt.last_step);
        Self { metric: None, attempts, last_step, latest, is_from_spans: false }
    }
}

fn is_of_training(metric: &&Metric) -> bool {
    metric.is_in(Table::Steps) || !event::is_housekeeping(&metric.name)
}

/// A metric with a handful of points, such as a final summary, yields to one that follows the run.
fn standing(metric: &Metric) -> (bool, Claim, Reverse<u64>) {
    let records: u64 = metric.series.iter().map(|series| series.stats.records).sum();
    (records < 3, claim(metric), Reverse(records))
}

/// The tracks, each carried on through the steps that its process reported only as an overflow point.
fn with_overflow<'a>(own: &'a [Track], others: &[Track]) -> Cow<'a, [Track]> {
    let mut tracks = Cow::Borrowed(own);
    for overflow in others.iter().filter(|track| track.stepping == Stepping::Overflow) {
        for point in &overflow.points {
            let began = |track: &Track| track.points.first().and_then(|first| first.time);
            let under_way =
                |&index: &usize| own[index].writer() == overflow.writer() && began(&own[index]) <= point.time;
            let Some(index) = (0..own.len()).filter(under_way).max_by_key(|&index| began(&own[index])) else {
                continue;
            };
            let points = &mut tracks.to_mut()[index].points;
            let place = points.partition_point(|earlier| earlier.time <= point.time);
            if points[..place].last().is_some_and(|earlier| earlier.step < point.step) {
                points.insert(place, *point);
            }
        }
    }
    tracks
}
