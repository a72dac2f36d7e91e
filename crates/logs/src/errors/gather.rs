//! Reads the errors of logs and spans, each once however many of them tell of it.

use std::collections::{BTreeSet, HashMap, HashSet};

use loopscope_conventions::event::{RECORD_ID, ROLLOUT};
use loopscope_model::{Log, Span, Status, TimeRange};
use loopscope_store::{AttributeFilter, LogFilter, Result, SpanFilter, Store};

use super::known::CLUES;
use super::occurrence::{Occurrence, Witness, is_caption};
use crate::join::{line_of, with_whole_tracebacks};
use crate::line::Level;
use crate::origin::{NAMESPACE, POD, first_of, having};
use crate::record::RecordId;
use crate::traceback::{HEADER, may_be_part};

/// So many lines wait to be joined, and so many errors to be matched with other witnesses. The rest count as they are.
const MOST_HELD: usize = 20_000;
/// How far apart a log and a span may tell of one exception, and how long a process may take to die of it.
const TOGETHER_SECONDS: f64 = 5.0;
pub(super) const DYING_SECONDS: f64 = 60.0;

/// Whose errors are wanted. All that is set must hold.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub range: TimeRange,
    /// With `""` for those of no run.
    pub run: Option<String>,
    pub service: Option<String>,
    /// A span is held to these by its attributes and its resource's.
    pub attributes: Vec<AttributeFilter>,
    /// What the run's pods printed counts as the run's, though it names none.
    pub pods: Option<RunPods>,
}

#[derive(Debug, Clone)]
pub struct RunPods {
    /// Each with its namespace, if that is known.
    pub names: BTreeSet<(Option<String>, String)>,
    pub lasted: TimeRange,
}

impl RunPods {
    fn printed(&self, log: &Log) -> bool {
        let [namespace, pod] =
            [NAMESPACE, POD].map(|keys| first_of(keys, &log.attributes, &log.resource).map(String::from));
        let is_among =
            |pod: String| self.names.contains(&(None, pod.clone())) || self.names.contains(&(namespace, pod));
        log.event_name.is_empty() && pod.is_some_and(is_among)
    }

    /// As narrow as one filter can be.
    fn filter(&self, of_run: &LogFilter) -> LogFilter {
        let mut filter = LogFilter { run: Some(String::new()), ..of_run.clone() };
        filter.range = TimeRange::new(of_run.range.start.max(self.lasted.start), of_run.range.end.min(self.lasted.end));
        match (self.names.first(), self.names.last()) {
            (Some((_, pod)), _) if self.names.len() == 1 => filter.attributes.push(having(POD, pod)),
            (Some((Some(first), _)), Some((Some(last), _))) if first == last => {
                filter.attributes.push(having(NAMESPACE, first));
            }
            _ => {}
        }
        filter
    }
}

/// Visits each error in no promised order.
pub(super) fn each_error(store: &dyn Store, scope: &Scope, visit: &mut dyn FnMut(Occurrence)) -> Result<()> {
    let mut held = Vec::new();
    let mut hold = |mut error: Occurrence| {
        if scope.pods.is_some() {
            error.origin.run.clone_from(&scope.run);
        }
        if held.len() < MOST_HELD { held.push(error) } else { visit(error) }
    };
    let Scope { range, run, service, attributes, .. } = scope.clone();
    let filter =
        LogFilter { range, run, service, attributes, except_event_name: Some(ROLLOUT.into()), ..LogFilter::default() };
    of_logs(store, &filter, &|_| true, &mut hold)?;
    if let Some(pods) = &scope.pods {
        of_logs(store, &pods.filter(&filter), &|log| pods.printed(log), &mut hold)?;
    }
    of_spans(store, scope, &mut hold)?;
    once_each(held).into_iter().for_each(visit);
    Ok(())
}

fn of_logs(
    store: &dyn Store,
    filter: &LogFilter,
    is_wanted: &dyn Fn(&Log) -> bool,
    visit: &mut dyn FnMut(Occurrence),
) -> Result<()> {
    let least = Level::Error.severity();
    let by_level = LogFilter { min_severity: least, ..filter.clone() };
    let by_words = LogFilter { any_words: CLUES.map(String::from).into(), ..filter.clone() };
    let (mut lines, mut captions, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut read = |log: &Log| {
        let is_copy =
            log.attributes.text(RECORD_ID).is_some_and(|id| !seen.insert((RecordId::of(log), id.into_owned())));
        if is_copy || !is_wanted(log) {
            return;
        }
        let (line, error) = (line_of(log).unwrap_or_default(), Occurrence::of_log(log));
        if lines.len() < MOST_HELD && (line.ends_with(HEADER) || (error.is_some() && may_be_part(line))) {
            lines.push(log.clone());
        } else if captions.len() < MOST_HELD && error.is_some() && is_caption(line) {
            captions.push(log.clone());
        } else if let Some(error) = error {
            visit(error);
        }
    };
    store.logs().scan(&by_level, &mut read)?;
    store.logs().scan(&by_words, &mut |log| {
        if log.severity < least {
            read(log);
        }
    })?;

    lines.append(&mut captions);
    lines.sort_by_key(|line| line.time);
    let found: HashSet<RecordId> = lines.iter().map(RecordId::of).collect();
    let whole = with_whole_tracebacks(store.logs(), |log| found.contains(&RecordId::of(log)), lines)?;
    whole.iter().filter_map(Occurrence::of_log).for_each(visit);
    Ok(())
}

fn of_spans(store: &dyn Store, scope: &Scope, visit: &mut dyn FnMut(Occurrence)) -> Result<()> {
    let Scope { range, run, service, .. } = scope.clone();
    let filter = SpanFilter { range, run, service, status: Some(Status::Error), ..SpanFilter::default() };
    let (mut errors, mut passed_on) = (Vec::new(), HashSet::new());
    store.spans().scan(&filter, &mut |span| {
        for error in Occurrence::of_span(span).into_iter().filter(|_| is_in_scope(span, scope)) {
            if errors.len() == MOST_HELD {
                visit(error);
                continue;
            }
            passed_on.extend(span.parent_id.map(|parent| ((span.trace_id, parent), error.gist().to_owned())));
            errors.push((span.id(), error));
        }
    })?;
    // An exception fails every span that it passes through, and counts in the innermost.
    let parents: HashSet<_> = passed_on.iter().map(|(span, _)| *span).collect();
    let is_passed_on = |span, error: &Occurrence| match error.is_exception() {
        true => passed_on.contains(&(span, error.gist().to_owned())),
        false => parents.contains(&span),
    };
    errors.into_iter().filter(|(span, error)| !is_passed_on(*span, error)).for_each(|(_, error)| visit(error));
    Ok(())
}

fn is_in_scope(span: &Span, scope: &Scope) -> bool {
    scope.attributes.iter().all(|AttributeFilter { keys, value, .. }| {
        keys.iter().any(|key| first_of(&[key], &span.attributes, &span.resource).is_some_and(|text| text == *value))
    })
}

/// An exception that is logged, recorded on a span and given as the run's end is one error.
fn once_each(mut errors: Vec<Occurrence>) -> Vec<Occurrence> {
    errors.sort_by_key(|error| error.inner.nanos);
    let (mut kept, mut alike) = (Vec::<Occurrence>::new(), HashMap::<_, Vec<usize>>::new());
    for error in errors {
        let witness = error.inner.witnesses[0];
        let owner = error.origin.run.clone().unwrap_or_else(|| error.origin.service.clone());
        // `loopscope run` cuts a long exception short.
        let places = alike.entry((owner, error.gist().chars().take(200).collect::<String>())).or_default();
        let reach = if witness == Witness::End { DYING_SECONDS } else { TOGETHER_SECONDS };
        let mut recent = places.iter().rev().take(256).take_while(|&&place| error.time - kept[place].time <= reach);
        let is_same = |&&place: &&usize| {
            let other = &kept[place];
            let agree = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
            // Both the script and its launcher may have last words, and a record may have been sent twice.
            let is_copy = error.record.is_some() && error.record == other.record && error.inner == other.inner;
            let is_launcher = witness == Witness::End && error.inner.attributes.get("process.exit.code").is_some();
            (is_copy || is_launcher || !other.inner.witnesses.contains(&witness))
                && agree(&error.origin.rank, &other.origin.rank)
                && agree(&error.trace_id, &other.trace_id)
        };
        match recent.find(is_same) {
            Some(&place) => kept[place].absorb(error),
            None => {
                places.push(kept.len());
                kept.push(error);
            }
        }
    }
    kept
}
