//! Makes a report on logs with no server. Each run is read into memory, diagnosed and dropped before the next.
//! Spools mix their runs, and so are read together.

use std::collections::BTreeMap;

use anyhow::bail;
use loopscope_analysis::views::{AttemptChoice, PointsQuery, RankTimelineQuery, RunState, Window};
use loopscope_analysis::{Error, InfoChange, Run};
use loopscope_diagnose::{Diagnosis, EvidenceQuery, diagnose_run};
use loopscope_formats::steps;
use loopscope_logfiles::{Config, Source};
use loopscope_model::UnixNanos;
use serde_json::Value;

use super::figure::{MAX_BARS, MAX_POINTS, TIMELINE_COLUMNS, TIMELINE_ROWS};
use super::memory::Memory;
use super::report::{Report, Reported, RunReport, Wanted};
use super::{last_words, spooled};
use crate::import::{Input, Sink, Steps, Summary, spools};

struct Examiner<'a> {
    wanted: Wanted,
    /// The files of the runs that have not been examined yet.
    files: BTreeMap<&'a str, &'a [Source]>,
    with_last_words: Vec<&'a Source>,
    /// The run that is being read.
    current: Option<(String, Memory)>,
    report: Report,
}

/// The report on what could be read, and whether that was everything.
pub fn report(input: &Input, wanted: Wanted) -> anyhow::Result<(Report, anyhow::Result<()>)> {
    let scan = input.scan()?;
    let files = scan.runs.iter().map(|run| (run.run.as_str(), &run.files[..])).collect();
    let mut examiner =
        Examiner { wanted, files, with_last_words: Vec::new(), current: None, report: Report::default() };
    let mut summary = input.read(&scan, &mut examiner)?;
    examiner.finish_run()?;
    // A job that fails as it starts has printed no scalars.
    while let Some(&id) = examiner.files.keys().next() {
        examiner.memory_of(id)?;
        examiner.finish_run()?;
    }
    examiner.with_last_words.iter().for_each(|file| summary.accept(&file.path));
    examiner.examine_spools(&scan.spools, &mut summary)?;
    summary.print_problems();
    Ok((examiner.report, summary.outcome()))
}

impl Examiner<'_> {
    fn memory_of(&mut self, id: &str) -> anyhow::Result<&mut Memory> {
        if self.current.as_ref().is_some_and(|(current, _)| current != id) {
            self.finish_run()?;
        }
        Ok(&mut self.current.get_or_insert_with(|| (id.to_owned(), Memory::new())).1)
    }

    fn finish_run(&mut self) -> anyhow::Result<()> {
        let Some((id, memory)) = self.current.take() else { return Ok(()) };
        for file in last_words::latest_of(self.files.remove(id.as_str()).unwrap_or_default()) {
            // A file that cannot be read has been reported already.
            let logs = last_words::of_file(&id, &file.path).unwrap_or_default();
            self.with_last_words.extend((!logs.is_empty()).then_some(file));
            memory.keep_logs(logs)?;
        }
        match memory.into_runs(&format!("`{id}`")).get(&id) {
            // Its logs held a configuration and no scalars.
            Err(Error::NoSuchRun(_)) => {}
            run => self.report.runs.push(examine(&*run?, self.wanted)?),
        }
        Ok(())
    }

    fn examine_spools(&mut self, files: &[Source], summary: &mut Summary) -> anyhow::Result<()> {
        let mut memory = Memory::new();
        spools::deliver(files, summary, |request| spooled::replay(&request, &mut memory))?;
        let runs = memory.into_runs("the spool");
        for listed in runs.list(UnixNanos::now())? {
            self.report.runs.push(examine(&*runs.get(&listed.id)?, self.wanted)?);
        }
        Ok(())
    }
}

impl Sink for Examiner<'_> {
    fn steps(&mut self, run: &str, rows: Steps) -> anyhow::Result<()> {
        let memory = self.memory_of(run)?;
        match rows {
            Steps::Lines(lines) => memory.keep(steps::decode(run, &lines, UnixNanos::now())),
            Steps::Columns(columns) => memory.keep(steps::columns::decode(run, &columns.to_bytes(), UnixNanos::now())),
        }
    }

    fn config(&mut self, run: &str, config: Config) -> anyhow::Result<()> {
        self.memory_of(run)?.describe(run, InfoChange { config, ..InfoChange::default() })
    }
}

fn examine(run: &Run, wanted: Wanted) -> anyhow::Result<RunReport> {
    let Diagnosis { findings, unchecked } = diagnose_run(run, UnixNanos::now())?;
    let goodput = run.goodput(None, None)?;
    let state = run.state(UnixNanos::now())?;
    let failure = if state == RunState::Finished { None } else { run.failure()? };
    let mut report = RunReport {
        id: run.id().to_owned(),
        last_step: run.last_step()?,
        has_failed: state == RunState::Failed || failure.is_some(),
        failure,
        wall_seconds: goodput.wall_seconds,
        goodput: goodput.goodput,
        time_uses: goodput.parts,
        findings: findings.into_iter().map(|finding| Reported { finding, state: None, mute: None }).collect(),
        unchecked,
        figures: Vec::new(),
    };
    if wanted == Wanted::WithFigures {
        report.draw(|query| view(run, query.clone()));
    }
    Ok(report)
}

fn view(run: &Run, query: EvidenceQuery) -> anyhow::Result<Value> {
    let steps = |min_step, max_step| Window { min_step, max_step, ..Window::default() };
    Ok(match query {
        EvidenceQuery::Points { metric, rank, from_step, to_step, .. } => {
            let (attempts, window, max_points) = (AttemptChoice::All, steps(from_step, to_step), Some(MAX_POINTS));
            let query = PointsQuery { metric, rank, attempts, window, max_points, ..PointsQuery::default() };
            serde_json::to_value(run.points(&query)?)?
        }
        EvidenceQuery::Iterations { from_step, to_step, .. } => {
            serde_json::to_value(run.iterations(&steps(from_step, to_step), Some(MAX_BARS))?)?
        }
        EvidenceQuery::Timeline { start, end, .. } => {
            let window = Window { start: Some(start), end: Some(end), ..Window::default() };
            let query = RankTimelineQuery { window, columns: TIMELINE_COLUMNS, first_row: 0, max_rows: TIMELINE_ROWS };
            serde_json::to_value(run.rank_timeline(&query)?)?
        }
        EvidenceQuery::Errors { .. } => Value::Null,
        EvidenceQuery::Promql { .. } => bail!("PromQL needs a server"),
        EvidenceQuery::Quality { .. } => bail!("a model's quality needs a server"),
    })
}
