//! Where one attempt ended and the next took over.

use loopscope_model::{StepPoint, UnixNanos};

use crate::track::{Stepping, upper_median};
use crate::{Result, Run};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Restart {
    /// The last step of the attempt before, and the first of the new one.
    pub reached: i64,
    pub resumed_at: i64,
    /// Unknown where steps are only counted, since a counter does not say where training resumed.
    pub lost_steps: Option<i64>,
    pub stopped: Option<f64>,
    pub resumed: Option<f64>,
    /// Whether the attempt before had declared that it finished.
    pub had_finished: bool,
}

/// The steps at which a run that was restarted logged its progress.
pub(crate) struct LoggedSteps {
    steps: Vec<i64>,
    stride: i64,
}

impl LoggedSteps {
    /// A row stands for all the steps since the one before it, and a run that logs it again has redone them all.
    pub fn first_covered_by(&self, step: i64) -> i64 {
        let earlier = self.steps[..self.steps.partition_point(|&logged| logged < step)].last();
        let after = step.saturating_sub(self.stride).max(earlier.copied().unwrap_or_default());
        after.saturating_add(1).min(step)
    }
}

impl Run {
    pub(crate) fn logged_steps(&self) -> Result<LoggedSteps> {
        let progress = self.progress()?;
        let main = progress.metric.iter().filter(|_| progress.attempts.list().len() > 1);
        let own = main.flat_map(|(_, tracks)| tracks.iter()).filter(|track| matches!(track.stepping, Stepping::Own));
        let mut steps: Vec<i64> = own.flat_map(|track| track.points.iter().map(|point| point.step.0)).collect();
        steps.sort_unstable();
        steps.dedup();
        let stride = upper_median(steps.windows(2).map(|pair| pair[1] as f64 - pair[0] as f64)).unwrap_or(1.0) as i64;
        Ok(LoggedSteps { steps, stride })
    }

    /// One for each attempt after the first.
    pub fn restarts(&self) -> Result<Vec<Restart>> {
        let progress = self.progress()?;
        let attempts = progress.attempts.list();
        let mut finished = vec![None; attempts.len()];
        for track in self.markers(StepPoint::ENDED)? {
            let placement = progress.attempts.place(&track);
            for (index, end) in track.points.iter().enumerate() {
                if let Some(all_finished) = finished.get_mut(placement.attempt(index) as usize) {
                    *all_finished = Some(all_finished.unwrap_or(true) && end.value == 0.0);
                }
            }
        }
        let has_own_steps = progress.metric.is_some() || progress.is_from_spans;
        let logged = self.logged_steps()?;
        let restart = |before: usize| {
            let (old, new) = (&attempts[before], &attempts[before + 1]);
            let redone_from = logged.first_covered_by(new.first_step.max(old.first_step).0);
            let lost = old.last_step.0.saturating_sub(redone_from).saturating_add(1).max(0);
            Restart {
                reached: old.last_step.0,
                resumed_at: new.first_step.0,
                lost_steps: has_own_steps.then_some(lost),
                stopped: old.ended.map(UnixNanos::seconds),
                resumed: new.started.map(UnixNanos::seconds),
                had_finished: finished[before] == Some(true),
            }
        };
        Ok((0..attempts.len().saturating_sub(1)).map(restart).collect())
    }
}
