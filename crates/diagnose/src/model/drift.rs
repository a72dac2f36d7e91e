//! `drift`: a model's inputs are no longer like its reference, or a service's prompts or outputs have changed in length.
//!
//! It is recognised by a window in which some feature differs by more than chance allows, after a correction for the
//! number of features. Against a large reference the difference must be large as well. So is one in which a feature
//! has stopped coming or changed type. Neighbouring windows make one finding.
//!
//! These are fine: the noise of a small window; ids and timestamps, which always differ; a column of the reference
//! that is never sent, such as the label. Inputs that follow the time of day are a false alarm, unless windows last a
//! day.

use std::collections::{BTreeSet, HashSet};

use loopscope_conventions::features::{CATEGORIES, VALUES, key};
use loopscope_drift::{ColumnDrift, Description, Kind as FeatureKind, Status};
use loopscope_model::{TimeRange, UnixNanos};
use loopscope_quality::Error;
use loopscope_quality::drift::{Inputs, Lengths, Reference, SCORE_METRIC, Window};
use loopscope_serving::Period;
use loopscope_store::Store;

use crate::stats::stretches;
use crate::words::{count, list, number, percent};
use crate::{Diagnosis, EvidenceQuery, Finding, Kind, Severity, Subject};

/// This many clean windows between two drifted ones do not part them.
const LULL_WINDOWS: usize = 1;
/// A finding is over once nothing has come for two windows, or for this long if that is longer.
const LEAST_SILENCE_SECONDS: f64 = 900.0;
const MOST_NAMED: usize = 4;
const MOST_SHOWN: usize = 5;
/// A smaller share outside the reference's range is not worth a word.
const NOTABLE_UNSEEN: f64 = 0.02;
/// A feature that has not come for this long is taken never to have been an input.
const MEMORY_SECONDS: f64 = 30.0 * 86_400.0;

#[derive(Clone, Copy)]
enum Watched<'a> {
    Model(&'a str),
    Service(&'a str),
}

/// The findings of every model that has a reference, and of every service that reports lengths, settled.
pub fn diagnose_drift(store: &dyn Store, range: TimeRange) -> Result<Diagnosis, Error> {
    let (range, now) = (Period::from(range), UnixNanos::now().seconds());
    let mut findings = Vec::new();
    for (model, reference) in Reference::all(store)? {
        let inputs = Inputs { store, model: &model, reference: Some(&reference) };
        let windows = inputs.windows(range)?;
        let sent = match windows.iter().any(|window| window.broken().next().is_some()) {
            true => inputs.features(Period::new(range.start - MEMORY_SECONDS, range.end))?,
            false => BTreeSet::new(),
        };
        findings.extend(detect(Watched::Model(&model), &windows, &sent, range.end.min(now)));
    }
    for Lengths { service, windows } in Lengths::find(store, range, None, now)? {
        findings.extend(detect(Watched::Service(&service), &windows, &BTreeSet::new(), range.end.min(now)));
    }
    Ok(Diagnosis { findings, unchecked: Vec::new() }.settled())
}

/// Of the features that the model has been `sent`, those that the window lacks or has in another type.
fn broken<'a>(window: &'a Window, sent: &BTreeSet<String>) -> Vec<&'a ColumnDrift> {
    window.broken().filter(|column| sent.contains(&key(&column.name))).collect()
}

fn detect(watched: Watched<'_>, windows: &[Window], sent: &BTreeSet<String>, end: f64) -> Vec<Finding> {
    let is_broken = |window: &Window| !broken(window, sent).is_empty();
    let scored: Vec<&Window> = windows.iter().filter(|window| window.is_scored() || is_broken(window)).collect();
    let has_drifted = scored.iter().map(|window| window.comparison.drifted_columns > 0 || is_broken(window));
    let finding = |episode: std::ops::Range<usize>| {
        let (first, last) = (scored[episode.start].period, scored[episode.end - 1].period);
        // A window that is still filling may only have too few rows to show it.
        let has_recovered = scored[episode.end..].iter().any(|later| later.period.end <= end);
        let is_silent = end - last.end > LEAST_SILENCE_SECONDS.max(2.0 * last.seconds());
        let period = Period::new(first.start, last.end);
        let finding = describe(watched, &scored[episode], sent, period).began(None, first.start);
        if has_recovered || is_silent { finding.ended(None, last.end) } else { finding }
    };
    stretches(has_drifted, LULL_WINDOWS).into_iter().map(finding).collect()
}

fn describe(watched: Watched<'_>, episode: &[&Window], sent: &BTreeSet<String>, period: Period) -> Finding {
    // Each feature as it was in the window in which it was farthest, the farthest first.
    let each = episode.iter().flat_map(|window| window.comparison.drifted().map(move |column| (column, *window)));
    let mut drifted: Vec<(&ColumnDrift, &Window)> = each.collect();
    let distance = |column: &ColumnDrift| column.jensen_shannon.unwrap_or_default();
    drifted.sort_by(|a, b| distance(b.0).total_cmp(&distance(a.0)));
    let mut named = HashSet::new();
    drifted.retain(|&(column, _)| named.insert(&column.name));

    let mut unusable: Vec<&ColumnDrift> = episode.iter().rev().flat_map(|window| broken(window, sent)).collect();
    named.clear();
    unusable.retain(|&column| named.insert(&column.name));

    let with = |status: Status| names(unusable.iter().copied().filter(|column| column.status == status));
    let changes = [
        with(Status::Missing).map(|names| format!("lost {names}")),
        with(Status::TypeChanged).map(|names| format!("changed type in {names}")),
        names(drifted.iter().map(|(column, _)| *column))
            .map(|names| format!("moved from {} in {names}", watched.standard())),
    ];
    let mut finding = watched.finding(&list(&changes.into_iter().flatten().collect::<Vec<_>>()));
    for (column, window) in drifted.iter().take(MOST_SHOWN) {
        let context = period.seconds().max(3.0 * window.period.seconds());
        let query = watched.query(column, window.period.seconds());
        let chart = EvidenceQuery::Promql { query, start: period.start - context, end: period.end };
        finding = finding.evidence(change(watched, column, window), chart);
    }
    for column in unusable.iter().take(MOST_SHOWN) {
        let note = column.note.as_deref().unwrap_or_default();
        finding = finding.evidence(format!("`{}` could not be scored: {note}", column.name), None);
    }
    finding
}

fn names<'a>(columns: impl Iterator<Item = &'a ColumnDrift>) -> Option<String> {
    let mut names: Vec<String> = columns.map(|column| column.name.clone()).collect();
    let others = names.len().saturating_sub(MOST_NAMED);
    names.truncate(MOST_NAMED);
    names.extend((others > 0).then(|| count(others, "other feature")));
    (!names.is_empty()).then(|| list(&names))
}

fn change(watched: Watched<'_>, column: &ColumnDrift, window: &Window) -> String {
    let mean = |side: &Option<Description>| side.as_ref()?.mean.map(number);
    let deviation = |side: &Option<Description>| side.as_ref()?.deviation.map(number);
    let (before, now) = (&column.reference, &column.current);
    let mut parts = Vec::new();
    if let Some(((from, to), (spread, new))) = mean(before).zip(mean(now)).zip(deviation(before).zip(deviation(now))) {
        parts.push(format!("its mean went from {from} to {to}, and its deviation from {spread} to {new}"));
    } else if let Some(overlay) = &column.overlay {
        let shares = overlay.labels.iter().zip(overlay.reference.iter().zip(&overlay.current));
        let gain = |(_, (from, to)): &(_, (&f64, &f64))| *to - *from;
        let grown = shares.max_by(|a, b| gain(a).total_cmp(&gain(b)));
        parts.extend(
            grown.map(|(name, (from, to))| format!("`{name}` went from {} to {}", percent(*from), percent(*to))),
        );
    }
    if let Some(share) = column.unseen_share.filter(|share| *share >= NOTABLE_UNSEEN).map(percent) {
        parts.push(match column.new_categories.first() {
            Some(name) => format!("{share} are in new categories, such as `{name}`"),
            None => format!("{share} lie outside the earlier range"),
        });
    }
    let score = column.test.zip(column.score).map(|(test, score)| format!("{} {}", test.measure(), number(score)));
    let noun = if matches!(watched, Watched::Model(_)) { "row" } else { "request" };
    let rows = count(window.comparison.current_rows, noun);
    format!("`{}`: {} ({}, over {rows})", column.name, parts.join("; "), score.unwrap_or_default())
}

impl Watched<'_> {
    fn standard(self) -> &'static str {
        match self {
            Self::Model(_) => "its reference",
            Self::Service(_) => "that of the day before",
        }
    }

    fn finding(self, changes: &str) -> Finding {
        let warning = |summary: String| Finding::new(Kind::Drift, Severity::Warning, summary);
        match self {
            Self::Model(model) => warning(format!("The inputs of {model} have {changes}"))
                .about(Subject { model: Some(model.to_owned()), ..Subject::default() })
                .advice(
                    "Look first for a change upstream at that time: a unit, an encoding, a default or a join. If the \
                     world itself has changed, check the model's quality on the new rows, and retrain it or register \
                     this window as the reference.",
                ),
            Self::Service(service) => warning(format!("The traffic of {service} has {changes}"))
                .about(Subject { service: Some(service.to_owned()), ..Subject::default() })
                .advice(
                    "Look for a new client, prompt template or limit on tokens at that time. Longer prompts delay the \
                     first token and fill the KV cache, and longer outputs hold it for longer, so check the service's \
                     capacity.",
                ),
        }
    }

    /// A model's features are drawn from their values, since scores exist only for rows that came on time.
    fn query(self, column: &ColumnDrift, seconds: f64) -> String {
        let (owner, feature) = match self {
            Self::Model(model) => (("model", model), key(&column.name)),
            Self::Service(service) => (("service", service), column.name.clone()),
        };
        let quoted = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let labels = format!(r#"{{{}="{}", feature="{}"}}"#, owner.0, quoted(owner.1), quoted(&feature));
        match (self, column.kind) {
            (Self::Service(_), _) => format!("{SCORE_METRIC}{labels}"),
            (_, Some(FeatureKind::Numeric)) => format!("histogram_avg(sum(rate({VALUES}{labels}[{seconds}s])))"),
            _ => format!("topk(8, sum by (category) (histogram_count(rate({CATEGORIES}{labels}[{seconds}s]))))"),
        }
    }
}
