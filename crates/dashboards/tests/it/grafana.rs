use loopscope_dashboards::{Import, Panel, PanelKind, Reduction, Remark, Tone, VariableKind, import};
use serde_json::{Value, json};

fn imported(document: &Value) -> Import {
    import(document.to_string().as_bytes()).unwrap()
}

fn only_panel(panel: Value) -> Panel {
    imported(&json!({"panels": [panel]})).dashboard.sections.remove(0).panels.remove(0)
}

fn chart(title: &str, x: u8, y: u8) -> Value {
    let place = json!({"x": x, "y": y, "w": 12, "h": 8});
    json!({"type": "timeseries", "title": title, "gridPos": place, "targets": [{"expr": "up"}, {"expr": " "}]})
}

/// Each section as `title: panels`, with a `+` before one that is collapsed.
fn outline(import: &Import) -> Vec<String> {
    let sections = import.dashboard.sections.iter().map(|section| {
        let titles: Vec<_> = section.panels.iter().map(|panel| panel.title.as_str()).collect();
        format!("{}{}: {}", if section.collapsed { "+" } else { "" }, section.title, titles.join(" "))
    });
    sections.collect()
}

fn subjects(remarks: &[Remark]) -> Vec<&str> {
    remarks.iter().map(|remark| remark.subject.as_str()).collect()
}

#[test]
fn panels_are_read_by_position_into_their_rows_in_any_wrapper() {
    let row = |title, y, panels: &[Value]| json!({"type": "row", "title": title, "gridPos": {"y": y}, "collapsed": !panels.is_empty(), "panels": panels});
    let panels = [
        chart("c", 0, 9),
        row("Shut", 17, &[chart("d", 0, 18)]),
        chart("b", 12, 0),
        chart("a", 0, 0),
        row("Open", 8, &[]),
    ];
    let bare = json!({"title": "T", "time": {"from": "now-2M/M"}, "panels": panels});
    let first = imported(&bare);
    assert_eq!(outline(&first), [": a b", "Open: c", "+Shut: d"]);
    assert_eq!((first.report.panels, first.report.queries, first.dashboard.range.as_str()), (4, 4, "60d"));
    for wrapped in [json!({"meta": {}, "dashboard": bare}), json!({"kind": "Dashboard", "spec": bare})] {
        assert_eq!(imported(&wrapped), first);
    }
}

#[test]
fn old_rows_graphs_and_singlestats() {
    let graph = json!({"type": "graph", "title": "g", "span": 8, "stack": true, "targets": [{"expr": "up"}],
        "yaxes": [{"format": "decmbytes", "min": "0", "logBase": 10}]});
    let stat = json!({"type": "singlestat", "title": "s", "format": "percentunit", "valueName": "avg",
        "gauge": {"show": true, "maxValue": 1}, "thresholds": "0.5, 0.9", "targets": [{"expr": "up"}],
        "colors": ["#299c46", "rgba(237, 129, 40, 0.89)", "#d44a3a"], "valueMaps": [{"value": "1", "text": "full"}]});
    let import = imported(&json!({"rows": [{"title": "New row", "height": "300px", "panels": [graph, stat]}]}));
    assert_eq!(outline(&import), [": g s"]);
    let [graph, stat] = &import.dashboard.sections[0].panels[..] else { panic!() };
    assert_eq!((graph.width, graph.height, &*graph.unit, graph.scale), (16, 8, "By", 1e6));
    assert_eq!((graph.min, graph.log), (Some(0.0), true));
    assert_eq!((stat.kind, stat.reduce, &*stat.unit), (PanelKind::Gauge, Reduction::Mean, "ratio"));
    let thresholds: Vec<_> = stat.thresholds.iter().map(|step| (step.from, step.tone)).collect();
    assert_eq!(thresholds, [(None, Tone::Good), (Some(0.5), Tone::Warning), (Some(0.9), Tone::Bad)]);
    assert_eq!(stat.value_names["1"], "full");
    assert_eq!(subjects(&import.report.simplified), ["g"]);
}

#[test]
fn v2_and_its_alpha_give_the_same() {
    let document = |viz: Value, query: Value| {
        let data = json!({"spec": {"queries": [{"spec": {"refId": "A", "query": query}}]}});
        let element = |title| json!({"kind": "Panel", "spec": {"title": title, "vizConfig": viz, "data": data}});
        let grid = json!({"kind": "AutoGridLayout", "spec": {"items": [{"spec": {"element": {"name": "one"}}}]}});
        let tabs = json!({"kind": "TabsLayout", "spec": {"tabs": [{"spec": {"title": "Inner", "layout": grid}}]}});
        let layout = json!({"spec": {"rows": [{"spec": {"title": "Outer", "collapse": true, "layout": tabs}}]}});
        let asked = json!({"group": "prometheus", "spec": {"query": "label_values(job)"}});
        let variables = json!([{"kind": "QueryVariable", "spec": {"name": "job", "query": asked}}]);
        json!({"spec": {"elements": {"one": element("a"), "two": element("stray")}, "layout": layout, "variables": variables}})
    };
    let up = json!({"expr": "up"});
    let v2 = document(
        json!({"kind": "VizConfig", "group": "stat"}),
        json!({"kind": "DataQuery", "group": "prometheus", "spec": up}),
    );
    let v2 = imported(&v2);
    assert_eq!(v2, imported(&document(json!({"kind": "stat"}), json!({"kind": "prometheus", "spec": up}))));
    assert_eq!(outline(&v2), ["+Outer / Inner: a", ": stray"]);
    assert!(v2.dashboard.panels().all(|panel| panel.kind == PanelKind::Stat && panel.queries[0].expr == "up"));
    assert_eq!(v2.dashboard.variables[0].label, "job");
}

#[test]
fn what_cannot_be_drawn_is_counted_and_listed() {
    let panel = |kind, title, source, expr| json!({"type": kind, "title": title, "datasource": source, "targets": [{"expr": expr}]});
    let import = imported(&json!({
        "__inputs": [{"name": "DS_LOGS", "type": "datasource", "pluginId": "loki"}],
        "__elements": {"u": {"uid": "u", "model": chart("shared", 0, 0)}},
        "panels": [
            panel("geomap", "map", "Main", "up"),
            panel("timeseries", "logs", "${DS_LOGS}", "{app=\"a\"} |= \"b\""),
            panel("timeseries", "typo", "Main", "rate(up{a=\"$a\"}[$__interval]"),
            panel("timeseries", "fine", "Main", "$how(rate(${prefix}up[${__range_s}s] offset $ago))"),
            {"libraryPanel": {"uid": "u"}},
            {"libraryPanel": {"uid": "v", "name": "absent"}},
        ],
    }));
    assert_eq!((import.report.panels, import.report.queries), (6, 5));
    assert_eq!(subjects(&import.report.unsupported), ["map", "logs", "typo", "absent"]);
    let drawn = import.dashboard.panels().filter(|panel| panel.kind != PanelKind::Unsupported);
    assert_eq!(drawn.map(|panel| panel.title.as_str()).collect::<Vec<_>>(), ["typo", "fine", "shared"]);
}

#[test]
fn links_and_the_limits_of_an_axis_are_listed() {
    let link = json!([{"title": "Runbook", "url": "/runbook"}]);
    let panel = |kind, title, field: Value| json!({"type": kind, "title": title, "fieldConfig": field});
    let import = imported(&json!({"links": link, "panels": [
        panel("timeseries", "from zero", json!({"defaults": {"min": 0, "links": []}})),
        panel("gauge", "keeps its limits", json!({"defaults": {"min": 1, "max": 9}})),
        panel("timeseries", "top", json!({"defaults": {"max": 100}})),
        panel("timeseries", "bottom", json!({"defaults": {"min": -1}})),
        panel("stat", "of values", json!({"defaults": {"links": link}})),
        panel("table", "of a column", json!({"overrides": [{"properties": [{"id": "links", "value": link}]}]})),
        {"type": "graph", "title": "its own", "links": link},
    ]}));
    assert_eq!(
        subjects(&import.report.simplified),
        ["top", "bottom", "of values", "of a column", "its own", "Runbook"]
    );
}

#[test]
fn arithmetic_on_queries_becomes_promql() {
    let panel = only_panel(json!({"type": "stat", "targets": [
        {"refId": "A", "expr": "a + 1", "hide": true},
        {"refId": "B", "expr": "b", "hide": true},
        {"refId": "C", "datasource": {"type": "__expr__"}, "type": "math", "expression": "$A / ${B} * 100"},
    ]}));
    assert_eq!((panel.queries[2].expr.as_str(), panel.notes.len()), ("(a + 1) / (b) * 100", 0));
}

#[test]
fn a_stat_shows_its_chosen_field_without_the_thresholds_that_nobody_chose() {
    let steps = json!([{"value": null, "color": "green"}, {"value": 80, "color": "red"}]);
    let stat = |unit| {
        only_panel(json!({"type": "stat", "options": {"reduceOptions": {"fields": "/^b$/"}},
        "fieldConfig": {"defaults": {"unit": unit, "thresholds": {"steps": steps}}},
        "targets": [{"expr": "a", "legendFormat": "a"}, {"expr": "b", "legendFormat": "b"}]}))
    };
    assert_eq!(stat("short").queries.iter().map(|query| query.hidden).collect::<Vec<_>>(), [true, false]);
    assert_eq!([stat("short").thresholds.len(), stat("percent").thresholds.len()], [0, 2]);
}

#[test]
fn a_tables_columns_are_hidden_and_renamed() {
    let organize = json!({"excludeByName": {"job": true, "pod": false}, "renameByName": {"Value #Z": "Up", "pod": ""}});
    let panel = only_panel(json!({"type": "table", "targets": [{"refId": "Z", "expr": "up"}],
        "transformations": [{"id": "organize", "options": organize}, {"id": "groupBy"}]}));
    assert_eq!(json!(panel.columns), json!({"job": "", "#1": "Up"}));
    assert_eq!(panel.notes, ["the transformation `groupBy` is not applied"]);
}

#[test]
fn markup_is_reduced_to_its_words() {
    let content =
        "# Title\n<script>x()</script><p onclick=\"y()\">**a** < b &amp; [c](http://localhost/)</p><img src=z>";
    let panel = only_panel(json!({"type": "text", "options": {"content": content}}));
    assert_eq!(panel.text, "Title\na < b & c (http://localhost/)");
}

#[test]
fn variables_of_each_type() {
    let import = imported(&json!({
        "__inputs": [{"name": "VAR_SITE", "type": "constant", "value": "eu"}],
        "panels": [],
        "templating": {"list": [
            {"type": "datasource", "name": "ds", "query": "prometheus"},
            {"type": "query", "name": "pod", "query": {"query": "label_values(up{a=\"1\", b=\"$b\"}, pod)"},
                "multi": true, "includeAll": true, "regex": "/a-(.*)/", "current": {"value": ["$__all"]}},
            {"type": "custom", "name": "list", "query": "a, b\\,c, Name : d"},
            {"type": "interval", "name": "step", "query": "1m", "auto": true, "current": {"value": "$__auto_interval_step"}},
            {"type": "constant", "name": "site", "query": "${VAR_SITE}"},
            {"type": "query", "name": "sql", "query": "SELECT 1"},
            {"type": "adhoc", "name": "filters"},
        ]},
    }));
    let [pod, list, step, site, sql] = &import.dashboard.variables[..] else { panic!() };
    assert_eq!(
        [&pod.label, &pod.query, &pod.filter, &pod.default[0]],
        ["pod", "up{a=\"1\", b=\"$b\"}", "a-(.*)", "$__all"]
    );
    assert!(pod.multiple && pod.all && site.hidden);
    assert_eq!(list.choices, ["a", "b,c", "d"]);
    assert_eq!([&step.choices[0], &step.default[0], &site.default[0]], ["$__rate_interval", "$__rate_interval", "eu"]);
    assert_eq!(sql.kind, VariableKind::Text);
    assert_eq!(subjects(&import.report.unsupported), ["$sql", "$filters"]);
}

#[test]
fn what_is_no_dashboard_is_refused_and_what_is_odd_is_read() {
    for (text, cause) in
        [("", "empty"), ("{\"panels\": [\n,", "line 2"), ("[1]", "not a dashboard"), ("{}", "not a dashboard")]
    {
        let message = import(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let odd = json!({"panels": [null, 3, {"type": "stat", "gridPos": {"w": 99, "h": -1}, "targets": [7], "options": []}], "rows": [1]});
    assert_eq!(
        imported(&odd).dashboard.panels().map(|panel| (panel.width, panel.height)).collect::<Vec<_>>(),
        [(24, 1)]
    );
}
