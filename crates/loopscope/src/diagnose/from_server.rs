//! Asks a server for a report on one of its runs.

use loopscope_analysis::views::{Failure, GoodputPart, RunState};
use loopscope_diagnose::{EvidenceQuery, Unchecked};
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::figure::{MAX_BARS, MAX_POINTS, TIMELINE_COLUMNS, TIMELINE_ROWS};
use super::report::{Report, Reported, RunReport, Wanted};
use crate::client::{Client, encoded, run_route};

#[derive(Deserialize)]
struct Diagnosis {
    findings: Vec<Reported>,
    unchecked: Vec<Unchecked>,
}

#[derive(Deserialize)]
struct Detail {
    summary: Summary,
    failure: Option<Failure>,
}

#[derive(Deserialize)]
struct Summary {
    state: RunState,
    last_step: Option<i64>,
}

#[derive(Deserialize)]
struct Goodput {
    wall_seconds: f64,
    goodput: Option<f64>,
    parts: Vec<GoodputPart>,
}

pub fn report(client: &Client, id: &str, wanted: Wanted) -> anyhow::Result<Report> {
    let run = run_route(id);
    let Diagnosis { findings, unchecked } = get(client, &format!("{run}/findings"))?;
    let Detail { summary: Summary { state, last_step }, failure } = get(client, &run)?;
    let Goodput { wall_seconds, goodput, parts } = get(client, &format!("{run}/goodput"))?;
    let (id, has_failed) = (id.to_owned(), state == RunState::Failed);
    let mut report = RunReport {
        id,
        last_step,
        has_failed,
        failure,
        wall_seconds,
        goodput,
        time_uses: parts,
        findings,
        unchecked,
        figures: Vec::new(),
    };
    if wanted == Wanted::WithFigures {
        report.draw(|query| get(client, &route(query)));
    }
    Ok(Report { runs: vec![report] })
}

fn get<T: DeserializeOwned>(client: &Client, route: &str) -> anyhow::Result<T> {
    client.json(client.request(Method::GET, route))
}

/// A parameter with an empty value counts as not given.
fn route(query: &EvidenceQuery) -> String {
    let steps = |from: &Option<i64>, to: &Option<i64>| {
        let [from, to] = [from, to].map(|step| step.map(|step| step.to_string()).unwrap_or_default());
        format!("min_step={from}&max_step={to}")
    };
    match query {
        EvidenceQuery::Points { run, metric, rank, from_step, to_step } => format!(
            "{}/points?metric={}&rank={}&attempts=all&max_points={MAX_POINTS}&{}",
            run_route(run),
            encoded(metric),
            encoded(rank.as_deref().unwrap_or_default()),
            steps(from_step, to_step)
        ),
        EvidenceQuery::Iterations { run, from_step, to_step } => {
            format!("{}/iterations?max_points={MAX_BARS}&{}", run_route(run), steps(from_step, to_step))
        }
        EvidenceQuery::Timeline { run, start, end } => {
            format!(
                "{}/timeline?start={start}&end={end}&columns={TIMELINE_COLUMNS}&max_rows={TIMELINE_ROWS}",
                run_route(run)
            )
        }
        EvidenceQuery::Errors { run, service, start, end, .. } => {
            let [run, service] = [run, service].map(|name| encoded(name.as_deref().unwrap_or_default()));
            format!("api/v1/errors?run={run}&service={service}&start={start}&end={end}")
        }
        EvidenceQuery::Promql { query, start, end } => {
            let step = ((end - start) / MAX_POINTS as f64).max(1.0).ceil();
            format!("api/v1/query_range?query={}&start={start}&end={end}&step={step}", encoded(query))
        }
        EvidenceQuery::Quality { model, start, end, .. } => {
            format!("api/v1/models/{}?start={start}&end={end}", encoded(model))
        }
    }
}
