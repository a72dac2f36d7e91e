//! Samples and tokens a second, in all and for each GPU, where they were not sent.
//!
//! A rate is a counter's amount, over all ranks, divided by the time of the iterations in which it was counted. Where
//! the loop's time is not known, it is divided by the time since the point before.

use loopscope_conventions::attribute::GPU_COUNT;
use loopscope_conventions::rl;
use loopscope_model::UnixNanos;

use super::combine::Mark;
use super::{PointsQuery, Reduce};
use crate::measured::Placed;
use crate::phases::spread::Spread;
use crate::phases::{Row, Timeline, loop_rows};
use crate::track::upper_median;
use crate::{Result, Run};

/// Where a rate that was not sent comes from.
pub(super) struct Derivation {
    basis: Basis,
    /// What the basis is divided by.
    divisor: f64,
    pub note: String,
}

enum Basis {
    Counter(&'static str),
    /// The same rate for all GPUs or for each, which was sent.
    Twin(&'static rl::Metric),
}

impl Run {
    pub(super) fn derivation(&self, rate: &'static rl::Metric, rank: Option<&str>) -> Result<Option<Derivation>> {
        let Some(counter) = rate.rate_of.as_deref() else { return Ok(None) };
        let is_sent = |name: &str| self.inventory.answers_to(name);
        let twin = rl::metrics().iter().find(|other| other.rate_of == rate.rate_of && other.per_gpu != rate.per_gpu);
        let (basis, note) = match twin.filter(|twin| is_sent(&twin.name)) {
            Some(twin) if rate.per_gpu || !is_sent(counter) => (Basis::Twin(twin), format!("From {}", twin.name)),
            _ if is_sent(counter) => (Basis::Counter(counter), format!("From {counter} and the time that it took")),
            _ => return Ok(None),
        };
        if !rate.per_gpu && matches!(basis, Basis::Counter(_)) {
            return Ok(Some(Derivation { basis, divisor: 1.0, note: format!("{note}.") }));
        }
        let Some((gpus, how)) = self.gpus()? else { return Ok(None) };
        let ranks = self.ranks()?.len();
        let gpus = if rank.is_some() && ranks > 0 { gpus / ranks as f64 } else { gpus };
        let divisor = if rate.per_gpu { gpus } else { 1.0 / gpus };
        Ok(Some(Derivation { basis, divisor, note: format!("{note}, {how}.") }))
    }

    pub fn gpu_count(&self) -> Result<Option<f64>> {
        Ok(self.gpus()?.map(|(count, _)| count))
    }

    /// The number of GPUs is never guessed: the run says it, or has ranks.
    fn gpus(&self) -> Result<Option<(f64, String)>> {
        let declared = self.attributes()?.values(GPU_COUNT).filter_map(|count| count.parse::<u32>().ok()).max();
        let (gpus, how) = match declared {
            Some(count) => (count as usize, format!("with the {count} GPUs of {GPU_COUNT}")),
            None if self.inventory.vocabulary.ranks_are_environments => return Ok(None),
            None => (self.ranks()?.len(), "taking each rank for one GPU".to_owned()),
        };
        Ok((gpus > 0).then_some((gpus as f64, how)))
    }

    pub(super) fn derived_rate(&self, rate: &'static rl::Metric, rank: Option<&str>) -> Result<Option<Vec<Mark>>> {
        let Some(Derivation { basis, divisor, .. }) = self.derivation(rate, rank)? else { return Ok(None) };
        let mut marks = match basis {
            Basis::Twin(twin) => {
                let reduce = if twin.per_gpu { Reduce::Mean } else { Reduce::Sum };
                let query = PointsQuery {
                    metric: twin.name.clone(),
                    rank: rank.map(str::to_owned),
                    reduce,
                    ..Default::default()
                };
                self.curve(&query)?.0
            }
            Basis::Counter(counter) => {
                let counter = self.measured(counter)?;
                let tracks = counter.placed(rank);
                let mut marks = over_loop_time(&tracks, &loop_rows(self)?);
                if marks.is_empty() {
                    // Spans may have been sampled, and then their time is only a part of what an export's amount took.
                    let timeline = self.timeline()?;
                    let is_comparable = tracks.iter().all(|placed| !placed.track.is_windowed()) || is_whole(&timeline);
                    marks =
                        over_loop_time(&tracks, if timeline.has_loop && is_comparable { &timeline.rows } else { &[] });
                }
                if marks.is_empty() { over_wall_time(&tracks) } else { marks }
            }
        };
        marks.iter_mut().for_each(|mark| mark.value /= divisor);
        Ok(Some(marks))
    }
}

fn over_loop_time(tracks: &[Placed<'_>], rows: &[Row]) -> Vec<Mark> {
    let spread = Spread::over(rows);
    let mut amounts: Vec<Option<f64>> = vec![None; rows.len()];
    for placed in tracks {
        spread.each(placed, |index, place, share| *amounts[place].get_or_insert(0.0) += share * placed.value(index));
    }
    let timed = rows.iter().zip(amounts).filter(|(row, _)| row.split.seconds > 0.0);
    timed
        .filter_map(|(row, amount)| {
            Some(Mark { step: row.step, time: row.time, value: amount? / row.split.seconds, attempt: row.attempt })
        })
        .collect()
}

/// Whether the iterations fill most of the time from the first to the last.
fn is_whole(timeline: &Timeline) -> bool {
    let times = || timeline.rows.iter().filter_map(|row| row.time);
    let elapsed = times().max().zip(times().min()).map_or(0.0, |(last, first)| last.seconds_since(first));
    timeline.rows.len() > 1 && timeline.rows.iter().map(|row| row.split.seconds).sum::<f64>() >= 0.9 * elapsed
}

fn over_wall_time(tracks: &[Placed<'_>]) -> Vec<Mark> {
    let (mut amounts, mut gaps) = (Vec::new(), Vec::new());
    for placed in tracks {
        let mut previous = placed.track.began;
        for index in placed.surviving() {
            let point = &placed.track.points[index];
            let Some(time) = point.time else { continue };
            gaps.extend(previous.replace(time).map(|previous| time.seconds_since(previous)).filter(|&gap| gap > 0.0));
            amounts.push(Mark {
                step: point.step,
                time: Some(time),
                value: placed.value(index),
                attempt: placed.placement.attempt(index),
            });
        }
    }
    amounts.sort_by_key(|mark| (mark.attempt, mark.time));
    // Ranks report at different moments, so a window must be long enough to hold a report of each.
    let shortest = if tracks.len() > 1 { 0.95 * upper_median(gaps).unwrap_or_default() } else { 0.0 };
    let began = tracks.iter().filter_map(|placed| placed.track.began).min();

    let mut rates = Vec::new();
    for attempt in amounts.chunk_by(|a, b| a.attempt == b.attempt) {
        let reports = attempt.chunk_by(|a, b| gap(a.time, b.time) <= 0.1 * shortest);
        let (mut since, mut amount) =
            (began.filter(|&began| attempt[0].attempt == 0 && Some(began) < attempt[0].time), 0.0);
        for report in reports.flat_map(|report| bounded(report, shortest)) {
            let last = report[report.len() - 1];
            amount += report.iter().map(|mark| mark.value).sum::<f64>();
            let seconds = gap(since, last.time);
            if since.is_some() && (seconds <= 0.0 || seconds < shortest) {
                continue;
            }
            rates.extend(since.map(|_| Mark { value: amount / seconds, ..last }));
            (since, amount) = (last.time, 0.0);
        }
    }
    rates.sort_by_key(|mark| mark.step);
    rates
}

/// Reports that follow one another closely count as one, unless there are so many that they never pause.
fn bounded(report: &[Mark], shortest: f64) -> Vec<&[Mark]> {
    if gap(report[0].time, report[report.len() - 1].time) <= 0.5 * shortest {
        vec![report]
    } else {
        report.chunk_by(|a, b| a.time == b.time).collect()
    }
}

fn gap(earlier: Option<UnixNanos>, later: Option<UnixNanos>) -> f64 {
    later.zip(earlier).map_or(0.0, |(later, earlier)| later.seconds_since(earlier))
}
