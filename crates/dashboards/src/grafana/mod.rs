//! Turns Grafana's JSON into a [`Dashboard`].
//!
//! Grafana has written many shapes and checks none, so this reads loose JSON: a field that is missing or of another
//! type counts as not set. The v2 schema is first rewritten in the classic one's terms.

mod classic;
mod json;
mod panel;
mod sources;
mod style;
mod targets;
mod text;
mod units;
mod v2;
mod variables;

use serde_json::Value;

use self::json::Loose;
use self::sources::Sources;
use crate::{Dashboard, Error, Import, Remark, Report, Result, Section, check};

/// A row of either schema. Its panels are in reading order and in the classic shape.
#[derive(Default)]
struct Row {
    title: String,
    collapsed: bool,
    repeat: String,
    panels: Vec<Value>,
}

pub fn convert(document: &Value) -> Result<Import> {
    let root = unwrapped(document).ok_or_else(|| {
        Error::Invalid("this JSON is not a dashboard: it has no `panels`, `rows`, `elements` or `sections`".into())
    })?;
    let mut report = Report::default();
    let (rows, definitions, from) = match root["elements"].is_object() {
        true => (v2::rows(root, &mut report), v2::variables(root), &root["timeSettings"]["from"]),
        false => (classic::rows(root), root["templating"]["list"].items().to_vec(), &root["time"]["from"]),
    };
    let sources = Sources::new(root, &definitions);
    let variables = variables::convert(&definitions, &sources, &mut report);
    let sections = rows.into_iter().filter(|row| !(row.title.is_empty() && row.panels.is_empty())).map(|row| {
        let panels = row.panels.iter().map(|panel| panel::convert(panel, &sources, &mut report)).collect();
        Section { title: row.title, collapsed: row.collapsed, repeat: row.repeat, panels }
    });
    let sections = sections.collect();
    report.simplified.extend(annotations(root).chain(links(root)));
    let dashboard = Dashboard {
        title: json::first_text([&root["title"]]).unwrap_or("Imported dashboard").into(),
        description: text::plain(root["description"].text()),
        variables,
        sections,
        ..Dashboard::default()
    };
    let range = span(from.text()).unwrap_or(dashboard.range);
    Ok(Import { dashboard: Dashboard { range, ..dashboard }, report })
}

/// The HTTP API wraps a dashboard in `dashboard`, and a resource wraps it in `spec`.
fn unwrapped(document: &Value) -> Option<&Value> {
    let is_dashboard = document["panels"].is_array() || document["rows"].is_array() || document["elements"].is_object();
    if is_dashboard {
        Some(document)
    } else {
        ["dashboard", "spec"].iter().find_map(|key| unwrapped(document.get(key)?))
    }
}

/// `now-6h`, `now-1M/M` or `now/d` as a span. A fixed time has none.
fn span(from: &str) -> Option<String> {
    let from = from.strip_prefix("now")?;
    let (back, rounding) = from.split_once('/').unwrap_or((from, ""));
    let span = back.strip_prefix('-').map_or_else(|| format!("1{rounding}"), str::to_owned);
    let span = match span.strip_suffix('M') {
        Some(months) => format!("{}d", u32::from(months.parse::<u16>().ok()?) * 30),
        None => span,
    };
    check::is_span(&span).then_some(span)
}

fn annotations(root: &Value) -> impl Iterator<Item = Remark> {
    let v2 = root["annotations"].items().iter().map(|annotation| &annotation["spec"]);
    let all = root["annotations"]["list"].items().iter().chain(v2);
    all.filter(|annotation| annotation["enable"].is_on() && !annotation["builtIn"].is_on())
        .map(|annotation| Remark::new(annotation["name"].text(), "annotations are not drawn"))
}

fn links(root: &Value) -> impl Iterator<Item = Remark> {
    let title = |link| json::first_text([link]).unwrap_or("A link");
    let links = root["links"].items().iter();
    links.map(move |link| Remark::new(title(&link["title"]), "the dashboard's links are left out"))
}
