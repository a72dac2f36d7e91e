//! The v2 schema and its alpha and beta, rewritten in the classic schema's terms.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Row;
use super::classic::in_reading_order;
use super::json::{Loose, entries, first_text};
use crate::format::COLUMNS;
use crate::{Remark, Report};

/// Nested rows and tabs become one list, each titled with its path.
pub fn rows(root: &Value, report: &mut Report) -> Vec<Row> {
    let mut walk = Walk { elements: &root["elements"], placed: BTreeSet::new(), rows: Vec::new(), report };
    walk.layout(&root["layout"], Row::default());
    let Walk { elements, placed, mut rows, .. } = walk;
    let unplaced = entries(elements).filter(|(name, _)| !placed.contains(name.as_str()));
    rows.push(Row { panels: unplaced.map(|(_, element)| panel(element, &Value::Null)).collect(), ..Row::default() });
    rows
}

struct Walk<'a> {
    elements: &'a Value,
    placed: BTreeSet<&'a str>,
    rows: Vec<Row>,
    report: &'a mut Report,
}

impl<'a> Walk<'a> {
    fn layout(&mut self, layout: &'a Value, mut row: Row) {
        let spec = &layout["spec"];
        let mut panels = Vec::new();
        let mut inner_rows = Vec::new();
        for item in spec["items"].items() {
            match item["kind"] == "GridLayoutRow" {
                true => inner_rows.push(&item["spec"]),
                false => panels.extend(self.place(&item["spec"], spec)),
            }
        }
        // The alpha's rows hold their items in `elements`.
        panels.extend(layout["elements"].items().iter().filter_map(|item| self.place(&item["spec"], spec)));
        row.panels = in_reading_order(&panels).cloned().collect();
        inner_rows.extend(spec["rows"].items().iter().chain(spec["tabs"].items()).map(|inner| &inner["spec"]));
        let inner_rows: Vec<_> = inner_rows.into_iter().map(|inner| (inner, self.within(&row, inner))).collect();
        if inner_rows.is_empty() || !row.panels.is_empty() {
            self.rows.push(row);
        }
        for (inner, heading) in inner_rows {
            self.layout(inner.get("layout").unwrap_or(inner), heading);
        }
    }

    fn within(&mut self, outer: &Row, spec: &Value) -> Row {
        let own_title = if spec["hideHeader"].is_on() { "" } else { spec["title"].text() };
        let titles: Vec<_> = [outer.title.as_str(), own_title].into_iter().filter(|title| !title.is_empty()).collect();
        let (title, repeat) = (titles.join(" / "), spec["repeat"]["value"].text());
        for variable in spec["variables"].items() {
            let subject = format!("${}", variable["spec"]["name"].text());
            self.report.unsupported.push(Remark::new(subject, "a row cannot have variables of its own"));
        }
        if !repeat.is_empty() && !outer.repeat.is_empty() {
            self.report.unsupported.push(Remark::new(&title, "a repeated row cannot repeat within itself"));
        }
        if !spec["conditionalRendering"]["spec"]["items"].items().is_empty() {
            self.report.simplified.push(Remark::new(&title, "the row is shown whatever its condition"));
        }
        Row {
            title,
            collapsed: outer.collapsed || spec["collapse"].is_on() || spec["collapsed"].is_on(),
            repeat: if outer.repeat.is_empty() { repeat.into() } else { outer.repeat.clone() },
            panels: Vec::new(),
        }
    }

    /// An element is placed once, however often a layout names it.
    fn place(&mut self, item: &'a Value, grid: &Value) -> Option<Value> {
        let name = item["element"]["name"].as_str()?;
        let element = self.elements.get(name).filter(|_| self.placed.insert(name))?;
        let even_width = f64::from(COLUMNS) / grid["maxColumnCount"].number().unwrap_or(3.0).max(1.0);
        let even_height = match grid["rowHeightMode"].text() {
            "short" => 5.0,
            "tall" => 13.0,
            _ => 8.0,
        };
        let (width, height) = (item["width"].number().unwrap_or(even_width), item["height"].number());
        let mut panel = panel(element, &item["repeat"]["value"]);
        panel["gridPos"] =
            json!({"x": item["x"], "y": item["y"], "w": width.floor(), "h": height.unwrap_or(even_height)});
        Some(panel)
    }
}

fn panel(element: &Value, repeat: &Value) -> Value {
    let spec = &element["spec"];
    let (viz, data) = (&spec["vizConfig"], &spec["data"]["spec"]);
    let transformation = |step: &Value| {
        let id = first_text([&step["spec"]["id"], &step["group"], &step["kind"]]);
        json!({"id": id, "options": step["spec"]["options"], "disabled": step["spec"]["disabled"]})
    };
    json!({
        "type": plugin(viz),
        "title": spec["title"],
        "description": spec["description"],
        "libraryPanel": spec["libraryPanel"],
        "links": spec["links"],
        "repeat": repeat,
        "options": viz["spec"]["options"],
        "fieldConfig": viz["spec"]["fieldConfig"],
        "interval": data["queryOptions"]["interval"],
        "timeFrom": data["queryOptions"]["timeFrom"],
        "timeShift": data["queryOptions"]["timeShift"],
        "targets": data["queries"].items().iter().map(|query| target(&query["spec"])).collect::<Value>(),
        "transformations": data["transformations"].items().iter().map(transformation).collect::<Value>(),
    })
}

fn target(spec: &Value) -> Value {
    let query = &spec["query"];
    let mut target = object(&query["spec"]);
    target["refId"] = spec["refId"].clone();
    target["hide"] = spec["hidden"].clone();
    target["datasource"] = json!({"type": plugin(query)});
    target
}

pub fn variables(root: &Value) -> Vec<Value> {
    let classic = |variable: &Value| {
        let (spec, kind) = (&variable["spec"], variable["kind"].text().trim_end_matches("Variable").to_lowercase());
        let mut classic = object(spec);
        classic["hide"] = json!(if spec["hide"] == "hideVariable" { 2 } else { 0 });
        match kind.as_str() {
            "query" if spec["query"].is_object() => {
                classic["query"] = spec["query"]["spec"].clone();
                classic["datasource"] = json!({"type": plugin(&spec["query"])});
            }
            "datasource" => classic["query"] = spec["pluginId"].clone(),
            _ => {}
        }
        classic["type"] = json!(if kind == "text" { "textbox" } else { &kind });
        classic
    };
    root["variables"].items().iter().map(classic).collect()
}

/// The alpha names a plugin in `kind`; later versions do in `group`.
fn plugin(holder: &Value) -> &str {
    first_text([&holder["group"], &holder["kind"]]).filter(|name| *name != "DataQuery").unwrap_or_default()
}

fn object(value: &Value) -> Value {
    Value::Object(value.as_object().cloned().unwrap_or_default())
}
