//! Puts tracebacks that were stored line by line together again, even if a search found only one of their lines.

use std::collections::{BTreeMap, HashMap, HashSet};

use loopscope_model::{Log, TimeRange, UnixMillis, Value};
use loopscope_store::{LogFilter, LogTable, Result};

use crate::errors::is_caption;
use crate::line::rank_of;
use crate::origin::{is_standard_error, of_sender, of_writer, stream_of};
use crate::record::RecordId;
use crate::traceback::{HEADER, ONE_WRITE_SECONDS, PATIENCE_SECONDS, Tracebacks, is_of_rank, is_plain, may_be_part};

const REACH_MILLIS: i64 = (PATIENCE_SECONDS * 1e3) as i64;
const CAPTION_MILLIS: i64 = (ONE_WRITE_SECONDS * 1e3) as i64;
/// Each stretch of time costs a search. Past this many, only the earliest quarter and the latest are looked into.
const MOST_STRETCHES: usize = 200;
const MOST_NEIGHBOURS: usize = 50_000;

/// Replaces the lines of each traceback by one record. `found` is in order of time, and `matches` picked it.
///
/// A traceback comes with the last of its lines that matches, so that two pages never both give it.
pub(crate) fn with_whole_tracebacks(
    table: &dyn LogTable,
    matches: impl Fn(&Log) -> bool,
    found: Vec<Log>,
) -> Result<Vec<Log>> {
    let (mut parts, mut wholes) = (HashSet::new(), HashMap::<RecordId, Vec<Log>>::new());
    for stretch in stretches(&found) {
        for lines in tracebacks(stretch.lines(table)?).into_iter().filter(|lines| lines.len() > 1) {
            parts.extend(lines.iter().map(RecordId::of));
            if let Some(last) = lines.iter().rfind(|line| matches(line)) {
                wholes.entry(RecordId::of(last)).or_default().push(joined(&lines));
            }
        }
    }
    if parts.is_empty() {
        return Ok(found);
    }
    let mut logs = Vec::new();
    for log in found {
        let id = RecordId::of(&log);
        match parts.contains(&id) {
            true => logs.extend(wholes.remove(&id).into_iter().flatten()),
            false => logs.push(log),
        }
    }
    logs.sort_by_key(|log| log.time);
    Ok(logs)
}

/// The text of a record that is one line of a program's output.
pub(crate) fn line_of(log: &Log) -> Option<&str> {
    match &log.body {
        _ if !log.event_name.is_empty() => None,
        Value::String(text) => Some(text.trim_end_matches(['\r', '\n'])).filter(|line| !line.contains('\n')),
        Value::Empty => Some(""),
        _ => None,
    }
}

/// A time in which one sender logged lines that may be of tracebacks.
struct Stretch<'a> {
    range: TimeRange,
    suspects: Vec<&'a Log>,
}

fn stretches(found: &[Log]) -> Vec<Stretch<'_>> {
    // A page may begin in the middle of a message, whose exception is on the page before.
    let is_cut_off =
        |log: &Log, line: &str| log.time.seconds_since(found[0].time) <= ONE_WRITE_SECONDS && is_plain(line);
    let is_likely = |log: &Log, line: &str| may_be_part(line) || is_cut_off(log, line);
    let may_be_message = |log: &Log, line: &str| (is_standard_error(log) || is_of_rank(line)) && is_plain(line);
    let mut stretches = stretches_of(found, |log, line| is_likely(log, line) || may_be_message(log, line));
    if stretches.len() > MOST_STRETCHES {
        // Chatter on standard error must not crowd out the surer signs.
        stretches = stretches_of(found, is_likely);
    }
    if let Some(excess) = stretches.len().checked_sub(MOST_STRETCHES) {
        stretches.drain(MOST_STRETCHES / 4..MOST_STRETCHES / 4 + excess);
    }
    stretches
}

fn stretches_of(found: &[Log], is_suspect: impl Fn(&Log, &str) -> bool) -> Vec<Stretch<'_>> {
    let (mut stretches, mut latest) = (Vec::<Stretch<'_>>::new(), HashMap::new());
    for log in found.iter().filter(|log| line_of(log).is_some_and(|line| is_suspect(log, line))) {
        let [start, end] = [-REACH_MILLIS, REACH_MILLIS].map(|reach| UnixMillis(log.time.millis().0 + reach));
        let place = latest.entry((log.run(), log.resource.service())).or_insert(usize::MAX);
        match stretches.get_mut(*place).filter(|stretch| stretch.range.end >= start) {
            Some(stretch) => {
                stretch.range.end = end;
                stretch.suspects.push(log);
            }
            None => {
                *place = stretches.len();
                stretches.push(Stretch { range: TimeRange::new(start, end), suspects: vec![log] });
            }
        }
    }
    stretches
}

impl Stretch<'_> {
    /// What was logged from just before the first header on, in order. Most stretches have none, which the index tells at once.
    fn lines(&self, table: &dyn LogTable) -> Result<Vec<Log>> {
        let streams: HashSet<u64> = self.suspects.iter().map(|log| stream_of(log)).collect();
        let whose = if streams.len() == 1 { of_writer(self.suspects[0]) } else { of_sender(self.suspects[0]) };
        let headers = LogFilter { range: self.range, words: vec![HEADER.to_lowercase()], ..whose.clone() };
        let mut headers = table.find_earliest(&headers, MOST_NEIGHBOURS)?;
        headers.retain(|header| line_of(header).is_some() && streams.contains(&stream_of(header)));
        let Some((first, last)) = headers.first().zip(headers.last()) else { return Ok(Vec::new()) };
        let start = UnixMillis(first.time.millis().0 - CAPTION_MILLIS);
        let range = TimeRange::new(start, UnixMillis(last.time.millis().0 + REACH_MILLIS));
        table.find_earliest(&LogFilter { range, ..whose }, MOST_NEIGHBOURS)
    }
}

struct Stream {
    tracebacks: Tracebacks,
    previous: Option<RecordId>,
    /// The previous line, if it is of no traceback.
    loose: Option<Log>,
}

impl Stream {
    fn of(log: &Log) -> Self {
        let tracebacks = if is_standard_error(log) { Tracebacks::of_standard_error() } else { Tracebacks::default() };
        Self { tracebacks, previous: None, loose: None }
    }
}

/// The lines of each traceback, with the one that a logger wrote above it.
fn tracebacks(logs: Vec<Log>) -> Vec<Vec<Log>> {
    let mut streams: HashMap<u64, Stream> = HashMap::new();
    let mut lines: BTreeMap<(u64, usize), Vec<Log>> = BTreeMap::new();
    for log in logs {
        let Some(line) = line_of(&log) else { continue };
        let (key, id) = (stream_of(&log), RecordId::of(&log));
        let stream = streams.entry(key).or_insert_with(|| Stream::of(&log));
        // A request that was sent twice has put each line next to its copy.
        if stream.previous.replace(id) == Some(id) {
            continue;
        }
        let above = stream.loose.take();
        match stream.tracebacks.read(line, log.time.seconds()).map(|part| part.traceback) {
            Some(number) => {
                let caption = || above.filter(|above| introduces(above, &log)).into_iter().collect();
                let own = lines.entry((key, number)).or_insert_with(caption);
                own.push(log);
            }
            None => stream.loose = Some(log),
        }
    }
    lines.into_values().collect()
}

fn introduces(above: &Log, header: &Log) -> bool {
    let [caption, first] = [above, header].map(|log| line_of(log).unwrap_or_default());
    header.time.seconds_since(above.time) <= ONE_WRITE_SECONDS
        && rank_of(caption) == rank_of(first)
        && is_caption(caption)
}

fn joined(lines: &[Log]) -> Log {
    let text = lines.iter().filter_map(line_of).collect::<Vec<_>>().join("\n");
    let gravest = lines.iter().max_by_key(|line| line.severity).unwrap_or(&lines[0]);
    let (severity, severity_text) = (gravest.severity, gravest.severity_text.clone());
    Log { body: text.trim_end().into(), severity, severity_text, ..lines[0].clone() }
}
