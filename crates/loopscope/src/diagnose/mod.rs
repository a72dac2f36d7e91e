//! `loopscope diagnose`: says what is wrong with the runs in some logs, or with one on a server.
//!
//! `from_files` and `from_server` each make a [`Report`], which `text`, `html` and `json` write out.

mod figure;
mod from_files;
mod from_server;
mod html;
mod json;
mod last_words;
mod memory;
mod report;
mod spooled;
mod text;

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use loopscope_diagnose::{Severity, words};

use self::report::{Report, Wanted};
use crate::client::Target;
use crate::escape::printable;
use crate::import::Input;

#[derive(Debug, clap::Args)]
#[command(
    mut_arg("paths", |paths| paths.required(false).required_unless_present("run")),
    mut_arg("run", |run| run.help("With no PATH, the run to ask the server about; with one, the run that all of it makes up")),
)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,

    /// Print the findings as JSON
    #[arg(long)]
    json: bool,

    /// Also write the report with its charts, as one page that needs nothing else
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Exit with 1 if a finding that is not muted is this severe or worse
    #[arg(long, value_name = "SEVERITY", value_parser = severity())]
    fail_on: Option<Severity>,

    #[command(flatten)]
    target: Target,
}

pub fn run(Arguments { input, json, html, fail_on, target }: Arguments) -> anyhow::Result<()> {
    let wanted = if html.is_some() { Wanted::WithFigures } else { Wanted::WordsOnly };
    let (report, reading) = match input.run.as_deref().filter(|_| input.paths.is_empty()) {
        Some(run) => (from_server::report(&target.client()?, run, wanted)?, Ok(())),
        None => from_files::report(&input, wanted)?,
    };
    if report.runs.is_empty() && reading.is_err() {
        return reading;
    }

    let stdout = std::io::stdout();
    let text = if json { json::document(&report)? } else { text::report(&report, has_colour(&stdout)) };
    match stdout.lock().write_all(text.as_bytes()) {
        // A reader such as `head` has had enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
        outcome => outcome?,
    }
    if let Some(path) = html {
        let failure = || format!("cannot write {}", printable(&path.to_string_lossy()));
        std::fs::write(&path, html::page(&report)).with_context(failure)?;
    }
    reading?;
    fail_on.map_or(Ok(()), |severity| check(&report, severity))
}

/// Ends `loopscope run`. Whatever goes wrong here, the command's own outcome stands.
#[cfg(unix)]
pub fn after_command(client: &crate::client::Client, finished: &mut loopscope_launch::Finished) {
    use loopscope_launch::say;

    let (client, run) = (client.clone(), finished.run.clone());
    let asking = std::thread::Builder::new().spawn(move || from_server::report(&client, &run, Wanted::WordsOnly));
    let Ok(asking) = asking else { return };
    let command = format!("`loopscope diagnose --run {}`", crate::escape::printable(&finished.run));
    let began = std::time::Instant::now();
    // A job must not hold its GPUs for a server that hangs.
    finished.wait_until(|| asking.is_finished() || began.elapsed().as_secs() >= 30);
    if !asking.is_finished() {
        return say(format_args!("did not wait for the diagnosis; {command} gives it"));
    }
    match asking.join() {
        // A command that is no training has nothing to diagnose.
        Ok(Ok(report)) if report.runs.iter().all(|run| run.last_step.is_none() && run.findings.is_empty()) => {}
        Ok(Ok(mut report)) => {
            // The list of them would push the command's last words off the screen.
            let unchecked: usize = report.runs.iter_mut().map(|run| std::mem::take(&mut run.unchecked).len()).sum();
            say(text::report(&report, has_colour(&std::io::stderr())).trim_end());
            if unchecked > 0 {
                let checks = words::count(unchecked, "check");
                say(format_args!("{checks} lacked data; {command} says what to log"));
            }
        }
        Ok(Err(error)) => say(format_args!("no diagnosis: {error:#}")),
        Err(_) => {}
    }
}

fn check(report: &Report, least: Severity) -> anyhow::Result<()> {
    let failing = report.runs.iter().flat_map(|run| run.unmuted()).filter(|one| one.finding.severity >= least).count();
    ensure!(failing == 0, "--fail-on {least} is met by {}", words::count(failing, "finding"));
    Ok(())
}

fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none()
}

fn severity() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(["info", "warning", "critical"]).try_map(|name| serde_json::from_value(name.into()))
}
