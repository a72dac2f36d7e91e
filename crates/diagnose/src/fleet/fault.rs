//! `gpu_fault`: the driver reported an error, or the GPU's memory failed.
//!
//! Each Xid is one finding at its own time, graded by what the code does to the GPU. Counts of memory errors that rise
//! with it are its evidence, and a burst of one code is one fault. One that leaves the GPU unfit lasts until the GPU shows
//! life again.
//!
//! These are fine: an Xid gauge that still shows an old code; counts that are above zero and do not rise; errors that
//! ECC corrected. Codes that need no action, such as 43, are only noted.

use loopscope_conventions::fleet::xid::{self, Harm};
use loopscope_fleet::gpu::{Cause, Fault, Gpu};
use loopscope_fleet::{Period, Reading, Signal};

use super::parts::{self, drawn};
use crate::words::{capitalized, count, duration};
use crate::{Finding, Kind, Severity};

/// Repeats of a code that are less than this many seconds apart are one burst.
const BURST_SECONDS: f64 = 45.0;
/// Slow counters tell of a fault up to this long before or after its Xid.
const SAME_CAUSE_SECONDS: f64 = 120.0;
const MEMORY_ADVICE: &str = "Drain the node and reset the GPU, then resume from a checkpoint made before this time. If it \
                             happens again, have the GPU replaced.";

pub fn detect(gpu: &Gpu) -> Vec<Finding> {
    let (xids, others): (Vec<&Fault>, Vec<&Fault>) =
        gpu.faults.iter().partition(|it| matches!(it.cause, Cause::Xid(_)));
    let mut groups: Vec<Vec<&Fault>> = Vec::new();
    for fault in xids {
        let repeats = |last: &&Fault| last.cause == fault.cause && fault.time - last.time < BURST_SECONDS;
        match groups.iter_mut().rfind(|group| group.last().is_some_and(repeats)) {
            Some(burst) => burst.push(fault),
            None => groups.push(vec![fault]),
        }
    }
    for fault in others {
        match groups.iter_mut().find(|group| group.iter().any(|it| (it.time - fault.time).abs() <= SAME_CAUSE_SECONDS))
        {
            Some(group) => group.push(fault),
            None => groups.push(vec![fault]),
        }
    }
    groups.iter().map(|group| finding(gpu, group)).collect()
}

fn finding(gpu: &Gpu, group: &[&Fault]) -> Finding {
    let first = group[0];
    let (repeats, companions): (Vec<&Fault>, Vec<&Fault>) = group.iter().partition(|it| it.cause == first.cause);
    let period = Period::new(first.time, repeats.last().map_or(first.time, |last| last.time));
    let severity = group.iter().map(|fault| severity(fault.cause)).max().unwrap_or(Severity::Warning);
    let how_often = match repeats.len() {
        1 => String::new(),
        times => format!(" {} in {}", count(times, "time"), duration(period.seconds())),
    };
    let holder = gpu.holder_at(first.time);
    let whose = holder.map(|holder| format!(", held by {holder},")).unwrap_or_default();
    let mut finding = Finding::new(Kind::GpuFault, severity, format!("{}{whose} had {}", gpu.identity, first.cause))
        .about(parts::subject(gpu, holder))
        .began(None, first.time)
        .evidence(
            format!("{} was reported{how_often}", capitalized(&first.cause.to_string())),
            drawn(first.query.clone(), period),
        )
        .advice(advice(first.cause));
    for fault in companions {
        finding = finding.evidence(format!("With it came {}", fault.cause), drawn(fault.query.clone(), period));
    }
    let has = |cause| group.iter().any(|fault| fault.cause == cause);
    let end = match severity {
        _ if has(Cause::RemapFailed) => None,
        _ if has(Cause::Lost) => answers_again(gpu),
        Severity::Critical => next_sign_of_life(gpu, period.end)
            .map(|time| if time - period.end > SAME_CAUSE_SECONDS { time } else { period.end }),
        _ => Some(period.end),
    };
    if let Some(end) = end {
        finding = finding.ended(None, end);
    }
    match first.cause {
        // These are first seen wherever a window begins.
        Cause::RemapFailed | Cause::Lost => finding.identified_by(first.cause),
        _ => finding.identified_by(format_args!("{} {}", first.cause, first.time)),
    }
}

/// When the driver had the GPU back for good.
fn answers_again(gpu: &Gpu) -> Option<f64> {
    let since_lost = gpu.trace(Signal::Up).readings.iter().rev().take_while(|reading| reading.value > 0.0);
    since_lost.last().map(|reading| reading.time)
}

/// An exporter may repeat a dead GPU's last values, so a reading counts only if it moves or follows a silence.
fn next_sign_of_life(gpu: &Gpu, after: f64) -> Option<f64> {
    let is_alive = |before: &Reading, reading: &Reading| {
        let has_moved = before.time > after && before.value != reading.value;
        has_moved || (reading.time > after && reading.time > before.until)
    };
    let first_in = |signal| {
        let pair = gpu.trace(signal).readings.windows(2).find(|pair| is_alive(&pair[0], &pair[1]))?;
        Some(pair[1].time)
    };
    [Signal::Utilization, Signal::Power, Signal::Temperature].into_iter().filter_map(first_in).reduce(f64::min)
}

fn severity(cause: Cause) -> Severity {
    match cause {
        Cause::Xid(code) => match xid::describe(code).harm {
            Harm::None => Severity::Info,
            Harm::Application => Severity::Warning,
            Harm::Hardware => Severity::Critical,
        },
        Cause::UncorrectedRows => Severity::Warning,
        Cause::UncorrectedErrors | Cause::RemapFailed | Cause::Lost => Severity::Critical,
    }
}

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::Xid(code) => xid::describe(code).action,
        Cause::UncorrectedErrors | Cause::UncorrectedRows => MEMORY_ADVICE,
        Cause::RemapFailed => "Drain the node and have the GPU replaced: it has no spare rows left.",
        Cause::Lost => "Drain the node and reboot it. The kernel's log should have an Xid that says why.",
    }
}
