//! Detectors of lost time. This file reads the views; each detector is a pure function of them.

mod absentees;
mod balance;
mod causes;
mod input_bound;
mod low_mfu;
mod period;
mod restart;
mod rollout_tail;
mod shifts;
mod signal;
mod slow_checkpoint;
mod slowdown;
mod stage_imbalance;
mod stall;
mod straggler;
mod workload_imbalance;

use loopscope_analysis::timing::Paces;
use loopscope_analysis::views::RunState;
use loopscope_analysis::{Result, Run};
use loopscope_conventions::activity::Aside;
use loopscope_conventions::rl;
use loopscope_model::UnixNanos;

use self::balance::Balance;
use self::signal::Signal;
use crate::{Diagnosis, Kind};

const BATCH_SIZES: [&str; 4] = ["batch-size", "batch_size", "global_batch_size", "train/batch_size"];

pub fn detect(run: &Run, now: UnixNanos) -> Result<Diagnosis> {
    let mut diagnosis = Diagnosis::default();
    let paces = run.paces()?;
    interruptions(run, now, &mut diagnosis)?;
    pace(run, &paces, &mut diagnosis)?;
    workers(run, &paces, &mut diagnosis)?;
    diagnosis.findings = causes::merged(diagnosis.findings);
    Ok(diagnosis)
}

fn interruptions(run: &Run, now: UnixNanos, diagnosis: &mut Diagnosis) -> Result<()> {
    let (ledger, standstill) = (run.ledger()?, run.standstill()?);
    if ledger.stretches.is_empty() {
        diagnosis.lacks(Kind::Stall, "Log steps with their times, or count `rl.train.steps`.");
    }
    let is_running = run.state(now)? == RunState::Running;
    for stall in stall::stalls(&ledger, standstill.as_ref(), is_running) {
        diagnosis.findings.push(stall.finding(run.id(), &run.whereabouts(stall.telling_moment())?));
    }
    diagnosis.findings.extend(restart::detect(run.id(), &run.restarts()?, &ledger));
    Ok(())
}

fn pace(run: &Run, paces: &Paces, diagnosis: &mut Diagnosis) -> Result<()> {
    let id = run.id();
    if paces.best().laps.len() < shifts::FEWEST_LAPS {
        let needs =
            format!("Log {} steps or more, with their times or with `{}`.", shifts::FEWEST_LAPS, rl::LOOP_DURATION);
        diagnosis.lacks(Kind::Slowdown, needs);
    } else {
        let workload = slowdown::Workload {
            length: Signal::first_of(run, &[rl::EPISODE_LENGTH])?,
            reward: Signal::first_of(run, &[rl::REWARD])?,
            batch_size: Signal::first_of(run, &BATCH_SIZES)?,
            learning_from: Signal::first_of(run, &[rl::LOSS])?.and_then(|loss| loss.steps.first().copied()),
        };
        diagnosis.findings.extend(slowdown::detect(id, paces, &workload));
    }

    let holding =
        |aside: Aside| [&paces.timed, &paces.clocked].into_iter().find_map(|pace| Some((pace, pace.held_by(aside)?)));
    match holding(Aside::DataLoading) {
        Some((pace, waits)) => diagnosis.findings.extend(input_bound::detect(id, pace, &waits)),
        None => diagnosis.lacks(Kind::InputBound, "Time the wait for each batch, as a phase `data` or as `data_time`."),
    }
    match holding(Aside::CheckpointSave) {
        Some((pace, saves)) => diagnosis.findings.extend(slow_checkpoint::saves(id, pace, &saves)),
        None => diagnosis.lacks(
            Kind::SlowCheckpoint,
            "Time each save, as a phase `checkpoint_save` or as `checkpoint_save_duration_seconds`.",
        ),
    }
    diagnosis.findings.extend(slow_checkpoint::restores(id, &*run.ledger()?));
    match Signal::first_of(run, &[rl::MFU])? {
        Some(mfu) => diagnosis.findings.extend(low_mfu::detect(id, &mfu)),
        None => diagnosis.lacks(Kind::LowMfu, format!("Log `{}`.", rl::MFU)),
    }
    Ok(())
}

fn workers(run: &Run, paces: &Paces, diagnosis: &mut Diagnosis) -> Result<()> {
    let (id, operations) = (run.id(), run.operations()?);
    if operations.ranks() < 2 || operations.rounds.len() < balance::FEWEST_ROUNDS {
        for kind in [Kind::Straggler, Kind::StageImbalance, Kind::WorkloadImbalance] {
            diagnosis.lacks(kind, "Send each worker's spans or phase durations, with `ml.rank`.");
        }
    } else {
        let balance = Balance::of(&operations, &paces.timed);
        if balance.stages.len() < 2 {
            diagnosis.lacks(Kind::StageImbalance, "In a pipeline, give each worker's spans `ml.stage`.");
        }
        diagnosis.findings.extend(straggler::detect(id, &balance));
        diagnosis.findings.extend(stage_imbalance::detect(id, &balance));
        diagnosis.findings.extend(workload_imbalance::detect(id, &balance));
    }

    let batches = rollout_tail::batches(&operations, &paces.timed);
    if !batches.is_empty() {
        diagnosis.findings.extend(rollout_tail::detect(id, &batches));
    } else if let Some(longest) = Signal::first_of(run, &[rollout_tail::LONGEST])?
        && let Some(mean) = Signal::first_of(run, &[rl::EPISODE_LENGTH])?
    {
        diagnosis.findings.extend(rollout_tail::detect_by_length(id, &paces.timed, &mean, &longest));
    } else {
        let needs = format!("Send a span for each rollout or sampling worker, or log `{}`.", rollout_tail::LONGEST);
        diagnosis.lacks(Kind::RolloutTail, needs);
    }
    Ok(())
}
