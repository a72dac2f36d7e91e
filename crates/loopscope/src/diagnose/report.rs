//! What a report holds, and the words that its forms share.

use std::collections::BTreeMap;

use loopscope_analysis::timing::TimeUse;
use loopscope_analysis::views::{Failure, GoodputPart};
use loopscope_diagnose::{EvidenceQuery, Finding, Impact, Kind, Severity, Unchecked, who_failed, words};
use loopscope_findings::{Mute, State};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::figure::Figure;

pub const LACKS_HEADING: &str = "Not checked, for lack of data";
/// A page of a run with hundreds of findings draws only for the gravest.
const MAX_FIGURES: usize = 60;
/// A use of less than this share of the time is not named.
const NOTABLE_SHARE: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    WordsOnly,
    WithFigures,
}

#[derive(Debug, Default)]
pub struct Report {
    pub runs: Vec<RunReport>,
}

#[derive(Debug, Default)]
pub struct RunReport {
    pub id: String,
    pub last_step: Option<i64>,
    pub has_failed: bool,
    pub failure: Option<Failure>,
    pub wall_seconds: f64,
    pub goodput: Option<f64>,
    pub time_uses: Vec<GoodputPart>,
    /// The gravest first.
    pub findings: Vec<Reported>,
    pub unchecked: Vec<Unchecked>,
    pub figures: Vec<(EvidenceQuery, Figure)>,
}

/// Only a server knows a finding's state, and whether it is muted.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reported {
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mute: Option<Mute>,
}

/// Checks that the same data would make possible.
pub struct Lack<'a> {
    pub checks: Vec<String>,
    pub needs: &'a str,
}

impl RunReport {
    pub fn unmuted(&self) -> impl Iterator<Item = &Reported> {
        self.findings.iter().filter(|one| one.mute.is_none())
    }

    /// `fetch` gives a view as its route would. Evidence that cannot be drawn is still told.
    pub fn draw(&mut self, fetch: impl Fn(&EvidenceQuery) -> anyhow::Result<Value>) {
        let evidence = self.findings.iter().flat_map(|one| &one.finding.evidence);
        for query in evidence.filter_map(|evidence| evidence.query.as_ref()) {
            if self.figures.len() < MAX_FIGURES && self.figure(query).is_none() {
                match fetch(query).and_then(|view| Figure::of(query, view)) {
                    Ok(figure) => self.figures.extend(figure.map(|figure| (query.clone(), figure))),
                    Err(error) => eprintln!("warning: a chart is left out: {error:#}"),
                }
            }
        }
    }

    pub fn figure(&self, query: &EvidenceQuery) -> Option<&Figure> {
        self.figures.iter().find(|(drawn, _)| drawn == query).map(|(_, figure)| figure)
    }

    /// `1 muted, 1 critical fault, 2 warnings`.
    pub fn verdict(&self) -> String {
        let of = |severity| self.unmuted().filter(|one| one.finding.severity == severity).count();
        let counted = |severity, noun| (of(severity) > 0).then(|| words::count(of(severity), noun));
        let mut parts: Vec<String> =
            [counted(Severity::Critical, "critical fault"), counted(Severity::Warning, "warning")]
                .into_iter()
                .flatten()
                .collect();
        let muted = self.findings.len() - self.unmuted().count();
        if parts.is_empty() {
            let nothing = if self.failure.is_some() { "no other fault found" } else { "no fault found" };
            parts.push(if muted > 0 { "nothing else found" } else { nothing }.to_owned());
        }
        parts.extend(counted(Severity::Info, "note"));
        if muted > 0 {
            parts.insert(0, format!("{muted} muted"));
        }
        parts.join(", ")
    }

    /// `Rank 3 failed first, and 7 other ranks after it: KeyError: 'label'`.
    pub fn cause(&self) -> Option<String> {
        self.failure.as_ref().map(|failure| format!("{}: {}", who_failed(failure), failure.message))
    }

    /// `up to step 1,200 in 2 h 5 min, goodput 83%; 12% in evaluations`, as far as it is known.
    pub fn extent(&self) -> String {
        let Some(step) = self.last_step else { return "no steps".to_owned() };
        let timed =
            |goodput| format!(" in {}, goodput {}", words::duration(self.wall_seconds), words::percent(goodput));
        let reached = if self.has_failed { "failed after" } else { "up to" };
        let timed = self.goodput.map(timed).unwrap_or_default();
        format!("{reached} step {}{timed}{}", words::integer(step), self.greatest_loss().unwrap_or_default())
    }

    fn greatest_loss(&self) -> Option<String> {
        let losses = self.time_uses.iter().filter(|part| part.name != TimeUse::Productive);
        let most = losses.max_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
        let share = Some(most.seconds / self.wall_seconds).filter(|&share| share >= NOTABLE_SHARE)?;
        Some(format!("; {} in {}", words::percent(share), use_words(most.name)))
    }
}

fn use_words(time_use: TimeUse) -> &'static str {
    match time_use {
        TimeUse::Productive => "steps",
        TimeUse::Startup => "starting up",
        TimeUse::DataLoading => "waiting for data",
        TimeUse::CheckpointSave => "saving",
        TimeUse::CheckpointRestore => "restoring",
        TimeUse::Evaluation => "evaluations",
        TimeUse::Stall => "stalls",
        TimeUse::Downtime => "downtime",
        TimeUse::Redone => "redone steps",
        TimeUse::Other => "untimed pauses",
    }
}

impl Report {
    pub fn lacks(&self) -> Vec<Lack<'_>> {
        let mut runs_by_check: BTreeMap<Kind, (&str, usize)> = BTreeMap::new();
        for check in self.runs.iter().flat_map(|run| &run.unchecked) {
            // Runs may lack it for slightly different reasons. The longest advice covers them.
            let (needs, runs) = runs_by_check.entry(check.kind).or_default();
            if check.needs.len() > needs.len() {
                *needs = &check.needs;
            }
            *runs += 1;
        }
        let mut lacks: Vec<Lack<'_>> = Vec::new();
        for (kind, (needs, runs)) in runs_by_check {
            let some = (runs < self.runs.len()).then(|| format!(" (in {})", words::count(runs, "run")));
            let check = format!("{kind}{}", some.unwrap_or_default());
            match lacks.iter_mut().find(|lack| lack.needs == needs) {
                Some(lack) => lack.checks.push(check),
                None => lacks.push(Lack { checks: vec![check], needs }),
            }
        }
        lacks
    }
}

/// `2.1x the step time, 80 steps, 40 min, 5.3 GPU hours`.
pub fn cost(&Impact { slowdown, lost_steps, lost_seconds, gpu_hours }: &Impact) -> Option<String> {
    let parts = [
        slowdown.map(|ratio| format!("{} the step time", words::times(ratio))),
        lost_steps.filter(|&steps| steps > 0).map(|steps| words::count(steps, "step")),
        lost_seconds.filter(|&seconds| seconds > 0.0).map(words::duration),
        gpu_hours.filter(|&hours| hours >= 0.01).map(|hours| format!("{} GPU hours", words::number(hours))),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|cost| !cost.is_empty())
}
