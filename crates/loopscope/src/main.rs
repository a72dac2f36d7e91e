//! The command line.

#[cfg(target_os = "linux")]
mod agent;
mod alerting;
mod allocator;
mod capacity;
mod client;
mod completions;
mod config_file;
mod dashboards;
mod data;
mod demo;
mod diagnose;
mod drift;
mod engine;
mod escape;
mod export;
mod forwarding;
mod gpus;
mod greeting;
mod import;
mod keda;
mod logs;
mod migrate;
mod page;
mod query;
mod replicas;
mod retention;
mod rules;
#[cfg(unix)]
mod run;
mod scraping;
mod security;
mod serve;
mod settings;
mod signals;
mod sources;
mod text_file;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::settings::Settings;

/// The status with which clap exits, too.
const WRONG_USAGE: u8 = 2;

/// Tells ML teams where their GPU hours go and why a run is unwell.
#[derive(Debug, Parser)]
#[command(name = "loopscope", version, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Take telemetry in, and serve the UI and the API
    Serve(Settings),
    /// Serve, and train a small policy so that there is something to look at
    Demo(Settings),
    /// Send training logs to a server
    Import(import::Arguments),
    /// Run a training command, and keep its metrics, output, resources and end
    #[cfg(unix)]
    Run(run::Arguments),
    #[cfg(unix)]
    #[command(name = run::own_server::COMMAND, hide = true)]
    ServeForRuns(Settings),
    /// Send this machine's GPUs, containers and resources to a server
    #[cfg(target_os = "linux")]
    Agent(agent::Arguments),
    /// Say what is wrong with the runs in training logs, or with one on a server
    Diagnose(diagnose::Arguments),
    /// Say which columns of a table have drifted from a reference
    Drift(drift::Arguments),
    /// Write the points of runs as CSV or Parquet
    Export(export::Arguments),
    /// Show where GPU hours went, what they cost and what would save some
    Gpus(gpus::Arguments),
    /// Print a KEDA ScaledObject for an inference service
    Keda(keda::Arguments),
    /// Import, list and export dashboards
    #[command(subcommand)]
    Dashboards(dashboards::Command),
    /// Search a server's logs, or follow them
    Logs(logs::Arguments),
    /// Ask a server a PromQL question
    Query(query::Arguments),
    /// Check rule files, or run their unit tests
    #[command(subcommand)]
    Rules(rules::Command),
    /// Write all of a server's data to one file, while it runs
    Backup(data::backup::Arguments),
    /// Make a data directory of a backup
    Restore(data::restore::Arguments),
    /// Copy a data directory to ClickHouse
    Migrate(migrate::Arguments),
    /// Verify a data directory or a backup
    Check(data::check::Arguments),
    /// Print the script that completes commands and flags in a shell
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    let cli = match parse_with_config_file() {
        Ok(cli) => cli,
        Err(error) => return fail(&error, ExitCode::from(WRONG_USAGE)),
    };
    start_logging();
    match cli.command {
        Command::Serve(_) => allocator::be_frugal(),
        #[cfg(target_os = "linux")]
        Command::Agent(_) => allocator::be_frugal(),
        _ => {}
    }
    let outcome = match cli.command {
        Command::Serve(settings) => serve::run(settings),
        Command::Demo(settings) => demo::run(settings),
        Command::Import(arguments) => import::run(arguments),
        #[cfg(unix)]
        Command::Run(arguments) => return run::run(arguments).unwrap_or_else(|error| fail(&error, ExitCode::FAILURE)),
        #[cfg(unix)]
        Command::ServeForRuns(settings) => run::own_server::serve(settings),
        #[cfg(target_os = "linux")]
        Command::Agent(arguments) => agent::run(arguments),
        Command::Diagnose(arguments) => diagnose::run(arguments),
        Command::Drift(arguments) => drift::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Gpus(arguments) => gpus::run(arguments),
        Command::Keda(arguments) => keda::run(arguments),
        Command::Dashboards(command) => dashboards::run(command),
        Command::Logs(arguments) => logs::run(arguments),
        Command::Migrate(arguments) => migrate::run(arguments),
        Command::Query(arguments) => query::run(arguments),
        Command::Rules(command) => rules::run(command),
        Command::Backup(arguments) => data::backup::run(&arguments),
        Command::Restore(arguments) => data::restore::run(&arguments),
        Command::Check(arguments) => data::check::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, &Cli::command()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<query::WrongUsage>() => fail(&error, ExitCode::from(WRONG_USAGE)),
        Err(error) => fail(&error, ExitCode::FAILURE),
    }
}

/// Parses the command line and the environment; then, if they name a file, again with the flags that it adds.
fn parse_with_config_file() -> anyhow::Result<Cli> {
    let command = Cli::command();
    let matches = command.clone().get_matches();
    if let Some((name, given)) = matches.subcommand()
        && let Some(subcommand) = command.find_subcommand(name)
        && let Ok(Some(path)) = given.try_get_one::<PathBuf>("config")
    {
        let text =
            text_file::read(path).with_context(|| format!("cannot read the configuration {}", path.display()))?;
        let flags = config_file::flags(path, &text, subcommand, given)?;
        return Ok(Cli::parse_from(std::env::args_os().chain(flags)));
    }
    Ok(Cli::from_arg_matches(&matches)?)
}

fn fail(error: &anyhow::Error, status: ExitCode) -> ExitCode {
    eprintln!("error: {error:#}");
    status
}

fn start_logging() {
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(colour).with_target(false).init();
}
