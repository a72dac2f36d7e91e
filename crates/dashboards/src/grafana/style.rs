//! How a panel shows its numbers. New panels say so in `fieldConfig`, and each old one in its own way.

use serde_json::Value;

use super::json::{Loose, entries, first_text};
use super::units;
use crate::{Panel, PanelKind, Reduction, Threshold, Tone};

pub fn apply(source: &Value, panel: &mut Panel) {
    let old_options = &source["options"]["fieldOptions"];
    let field = old_options.get("defaults").unwrap_or(&source["fieldConfig"]["defaults"]);
    let axis = &source["yaxes"][0];
    let unit = match panel.kind {
        PanelKind::Heatmap => first_text([&source["options"]["yAxis"]["unit"], &source["yAxis"]["format"]]),
        _ => first_text([&axis["format"], &field["unit"], &source["format"]]),
    };
    (panel.unit, panel.scale) = units::convert(unit.unwrap_or_default());
    panel.min = [&axis["min"], &field["min"], &source["gauge"]["minValue"]].into_iter().find_map(Loose::number);
    panel.max = [&axis["max"], &field["max"], &source["gauge"]["maxValue"]].into_iter().find_map(Loose::number);
    panel.log = field["custom"]["scaleDistribution"]["type"] == "log" || axis["logBase"].number() > Some(1.0);
    panel.reduce = reduction(source).unwrap_or(Reduction::Last);
    if shows_thresholds(source, field, panel.kind) {
        panel.thresholds = thresholds(source, field, panel);
    }
    // Nobody chose these, and they would turn any count over 80 red.
    let untouched = [Threshold { from: None, tone: Tone::Good }, Threshold { from: Some(80.0), tone: Tone::Bad }];
    if panel.thresholds == untouched && panel.kind != PanelKind::Lines && !["%", "°C"].contains(&panel.unit.as_str()) {
        panel.thresholds.clear();
    }
    if let Some(legend) = chosen_legend(source, panel) {
        panel.queries.iter_mut().for_each(|query| query.hidden |= query.legend != legend);
    }
    for mapping in field["mappings"].items().iter().chain(source["valueMaps"].items()) {
        let by_value = entries(&mapping["options"]).map(|(value, result)| (value.as_str(), &result["text"]));
        let names = by_value.chain([(mapping["value"].text(), &mapping["text"])]);
        let names = names.filter(|(value, name)| value.parse::<f64>().is_ok() && !name.text().is_empty());
        panel.value_names.extend(names.map(|(value, name)| (value.to_owned(), name.text().to_owned())));
    }
}

/// A stat may show one field alone. Where a query's legend is that field's name, so can we.
fn chosen_legend<'a>(source: &'a Value, panel: &Panel) -> Option<&'a str> {
    let name = source["options"]["reduceOptions"]["fields"].text().strip_prefix("/^")?.strip_suffix("$/")?;
    panel.queries.iter().any(|query| query.legend == name && !query.hidden).then_some(name)
}

/// The ways in which the panel will look other than in Grafana, colours apart.
pub fn differences(source: &Value, panel: &Panel) -> impl Iterator<Item = &'static str> {
    let (field, is_lines) = (&source["fieldConfig"]["defaults"], panel.kind == PanelKind::Lines);
    let is_stacked =
        source["stack"].is_on() || ["normal", "percent"].contains(&field["custom"]["stacking"]["mode"].text());
    let overridden = source["fieldConfig"]["overrides"].items().iter().flat_map(|rule| rule["properties"].items());
    let changes_meaning =
        |id: &str| ["unit", "displayName", "mappings", "thresholds", "custom.transform"].contains(&id);
    let is_overridden = overridden.clone().any(|property| changes_meaning(property["id"].text()))
        || source["seriesOverrides"].items().iter().any(|rule| rule["yaxis"] == 2 || rule["transform"].is_string());
    let mapped_by_rule = |mapping: &Value| ["range", "regex"].contains(&mapping["type"].text());
    let chooses_a_field = !["", "/.*/", "/^Value$/"].contains(&source["options"]["reduceOptions"]["fields"].text());
    let shows_a_label =
        source["options"]["textMode"] == "name" || (chooses_a_field && chosen_legend(source, panel).is_none());
    let has_own_time = first_text([&source["timeFrom"], &source["timeShift"]]).is_some();
    let has_limits = panel.max.is_some() || panel.min.is_some_and(|min| min != 0.0);
    let links = [&source["links"], &field["links"], &source["options"]["dataLinks"]];
    let has_links = links.iter().any(|links| !links.items().is_empty())
        || overridden.clone().any(|property| property["id"] == "links" && !property["value"].items().is_empty());
    let differences = [
        (is_lines && has_limits, "the axis fits the data, in place of its set limits"),
        (has_links, "the panel's links are left out"),
        (is_lines && is_stacked, "stacked series are drawn as separate lines"),
        (is_overridden, "overrides of single series' units, names and thresholds are not applied"),
        (field["mappings"].items().iter().any(mapped_by_rule), "mappings of ranges and patterns are not applied"),
        (shows_a_label, "each series' value is shown, in place of a name or a chosen field"),
        (source["alert"].is_object(), "the panel's alert is left out"),
        (has_own_time, "the panel follows the dashboard's time range, not one of its own"),
        (!is_lines && reduction(source).is_none(), "the last value is shown, in place of the panel's calculation"),
    ];
    differences.into_iter().filter_map(|(applies, difference)| applies.then_some(difference))
}

fn reduction(source: &Value) -> Option<Reduction> {
    let options = &source["options"];
    let name =
        first_text([&options["reduceOptions"]["calcs"][0], &options["fieldOptions"]["calcs"][0], &source["valueName"]]);
    Some(match name.unwrap_or("last") {
        "last" | "lastNotNull" | "current" => Reduction::Last,
        "first" | "firstNotNull" => Reduction::First,
        "mean" | "avg" => Reduction::Mean,
        "min" => Reduction::Min,
        "max" => Reduction::Max,
        "sum" | "total" => Reduction::Sum,
        _ => return None,
    })
}

/// Grafana gives every panel a threshold at 80, and most never show it.
fn shows_thresholds(source: &Value, field: &Value, kind: PanelKind) -> bool {
    let colours_by_them = ["", "thresholds"].contains(&field["color"]["mode"].text());
    match kind {
        PanelKind::Lines => !["", "off"].contains(&field["custom"]["thresholdsStyle"]["mode"].text()),
        PanelKind::Stat if source["thresholds"].is_string() => {
            source["colorValue"].is_on() || source["colorBackground"].is_on()
        }
        PanelKind::Stat => colours_by_them && source["options"]["colorMode"] != "none",
        PanelKind::Gauge | PanelKind::Bars => colours_by_them,
        _ => false,
    }
}

fn thresholds(source: &Value, field: &Value, panel: &Panel) -> Vec<Threshold> {
    let (min, max) = (panel.min.unwrap_or(0.0), panel.max.unwrap_or(100.0));
    let is_share = field["thresholds"]["mode"] == "percentage";
    let steps = field["thresholds"].get("steps").unwrap_or(&field["thresholds"]).items();
    // The first step has no lower bound, whatever it says.
    let steps = steps.iter().enumerate().map(|(index, step)| {
        let from = step["value"].number().filter(|_| index > 0);
        (from.map(|from| if is_share { min + (max - min) * from / 100.0 } else { from }), &step["color"])
    });
    let old_bounds = source["thresholds"].text().split(',').filter_map(|bound| Value::from(bound).number()).map(Some);
    let old_steps = [None].into_iter().chain(old_bounds).zip(source["colors"].items());
    steps.chain(old_steps).map(|(from, colour)| Threshold { from, tone: tone(colour.text()) }).collect()
}

/// A colour's name, `#rrggbb` or `rgb(…)`, by what it is nearest to meaning.
fn tone(colour: &str) -> Tone {
    let names = [("green", Tone::Good), ("yellow", Tone::Warning), ("orange", Tone::Warning), ("red", Tone::Bad)];
    if let Some((_, tone)) = names.iter().find(|(name, _)| colour.ends_with(name)) {
        return *tone;
    }
    let channels: Vec<u32> = match colour.strip_prefix('#') {
        Some(hex) => (0..3).filter_map(|at| u32::from_str_radix(hex.get(2 * at..2 * at + 2)?, 16).ok()).collect(),
        None => {
            colour.split(['(', ',', ')']).filter_map(|part| part.trim().parse::<u8>().ok()).map(u32::from).collect()
        }
    };
    match channels[..] {
        [red, green, blue, ..] if green > red + 30 && green > blue + 30 => Tone::Good,
        [red, green, blue, ..] if red > blue + 80 && green > blue + 40 => Tone::Warning,
        [red, _, blue, ..] if red > blue + 80 => Tone::Bad,
        _ => Tone::Neutral,
    }
}
