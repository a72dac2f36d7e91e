//! `loopscope logs`: searches a server's logs, and follows them.

use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use crate::client::{Client, Target, encoded};
use crate::escape::printable;
use crate::query::Moment;

const POLL: Duration = Duration::from_secs(1);
/// Lines reach the server late and out of order, so this much of the past is asked for again.
const OVERLAP_SECONDS: f64 = 15.0;
const PAGE: usize = 10_000;

#[derive(Debug, Clone, clap::Args)]
pub struct Arguments {
    /// Words that each line must have, in any case. Double quotes make a phrase, and a minus rules one out
    #[arg(value_name = "SEARCH")]
    search: Vec<String>,

    #[command(flatten)]
    source: Source,

    /// This level or worse
    #[arg(long, value_parser = ["trace", "debug", "info", "warning", "error", "fatal"], ignore_case = true)]
    level: Option<String>,

    /// From when: `-1h`, Unix seconds or RFC 3339
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    start: Option<Moment>,

    /// Until when
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, conflicts_with = "follow")]
    end: Option<Moment>,

    /// How many of the latest lines to print
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 100)]
    lines: usize,

    /// Go on printing lines as they arrive
    #[arg(long, short)]
    follow: bool,

    /// Print each record as a line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    target: Target,
}

#[derive(Debug, Clone, clap::Args)]
struct Source {
    /// Only the lines of this run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Only those of this rank
    #[arg(long)]
    rank: Option<String>,
    /// Only those of this service
    #[arg(long, value_name = "NAME")]
    service: Option<String>,
    /// Only those of this pod
    #[arg(long, value_name = "NAME")]
    pod: Option<String>,
    /// Only those of this trace
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    logs: Vec<Value>,
    older: Option<String>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    match print_and_follow(&arguments) {
        // A reader such as `head` has had enough.
        Err(error) if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe) => {
            Ok(())
        }
        outcome => outcome,
    }
}

fn print_and_follow(arguments: &Arguments) -> anyhow::Result<()> {
    let (client, now) = (arguments.target.client()?, Timestamp::now());
    let start = arguments.start.map(|start| start.millis(now) as f64 / 1e3);
    let records = latest(&client, arguments, start, arguments.lines)?;
    let mut printer = Printer { as_json: arguments.json, printed: HashMap::new() };
    printer.print(&records)?;
    if !arguments.follow {
        if records.is_empty() && arguments.lines > 0 {
            eprintln!("no line matches");
        }
        return Ok(());
    }
    // What came before the first line that was printed was left out on purpose.
    let floor = records.first().filter(|_| records.len() >= arguments.lines).map(time_of).or(start);
    let floor = if arguments.lines == 0 { Some(now.as_duration().as_secs_f64()) } else { floor };
    let (mut newest, mut is_away) = (records.last().map(time_of), false);
    loop {
        std::thread::sleep(POLL);
        // A sender whose clock runs ahead must not hide the others.
        let recent = newest.map(|time| time.min(Timestamp::now().as_duration().as_secs_f64()) - OVERLAP_SECONDS);
        let since = [recent, floor].into_iter().flatten().reduce(f64::max);
        let answer = latest(&client, arguments, since, usize::MAX);
        match &answer {
            Ok(records) => {
                printer.print(records)?;
                newest = records.last().map(time_of).or(newest);
            }
            Err(error) if !is_away => eprintln!("warning: {error:#}; trying again"),
            Err(_) => {}
        }
        is_away = answer.is_err();
    }
}

/// The earliest first.
fn latest(client: &Client, arguments: &Arguments, start: Option<f64>, count: usize) -> anyhow::Result<Vec<Value>> {
    let Source { run, rank, service, pod, trace } = arguments.source.clone();
    let end = arguments.end.map(|end| end.millis(Timestamp::now()) as f64 / 1e3);
    let parameters = [
        ("contains", Some(arguments.search.join(" "))),
        ("except_event", Some("rl.rollout".into())),
        ("level", arguments.level.clone()),
        ("start", start.map(|time| time.to_string())),
        ("end", end.map(|time| time.to_string())),
        ("run", run),
        ("rank", rank),
        ("service", service),
        ("pod", pod),
        ("trace_id", trace),
    ];
    let query = parameters.map(|(name, value)| format!("{name}={}", encoded(&value.unwrap_or_default()))).join("&");
    let (mut records, mut before) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = before.filter(|_| records.len() < count) {
        let route = format!("api/v1/logs?{query}&before={cursor}&limit={}", PAGE.min(count - records.len()));
        let page: Page = client.json(client.request(Method::GET, &route))?;
        records.extend(page.logs);
        before = page.older;
    }
    records.reverse();
    Ok(records)
}

fn time_of(record: &Value) -> f64 {
    record["time"].as_f64().unwrap_or_default()
}

struct Printer {
    as_json: bool,
    /// How many lines of each record of the latest answer have been printed. A traceback may grow.
    printed: HashMap<String, usize>,
}

impl Printer {
    fn print(&mut self, records: &[Value]) -> std::io::Result<()> {
        let (mut out, before) = (String::new(), std::mem::take(&mut self.printed));
        for record in records {
            let text = |key: &str| record[key].as_str().unwrap_or_default();
            let lines: Vec<&str> = text("body").split('\n').collect();
            let known = before.get(text("id")).copied().unwrap_or_default();
            self.printed.insert(text("id").to_owned(), lines.len().max(known));
            if self.as_json && lines.len() > known {
                out += &format!("{record}\n");
                continue;
            }
            let time = Timestamp::from_millisecond((time_of(record) * 1e3) as i64).unwrap_or_default();
            let writer =
                printable([text("pod"), text("service")].into_iter().find(|it| !it.is_empty()).unwrap_or_default());
            for (place, line) in lines.iter().enumerate().skip(known) {
                let head = if place == 0 { format!("{time:.3} {writer} ") } else { String::new() };
                out += &format!("{head}{}\n", printable(&line.replace('\t', "    ")));
            }
        }
        std::io::stdout().lock().write_all(out.as_bytes())
    }
}
