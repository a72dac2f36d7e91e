use loopscope_model::UnixNanos;
use loopscope_store::MemoryStore;

use super::*;

/// Sends the rows at so many seconds after 1970.
fn send(store: &MemoryStore, seconds: i64, rows: &str) {
    let now = UnixNanos(seconds * 1_000_000_000);
    let decoded = loopscope_formats::predictions::decode("m", rows.as_bytes(), seconds.cast_unsigned(), now).unwrap();
    assert!(decoded.rejections.is_empty(), "{}", decoded.rejections);
    store.write(decoded.batch).unwrap();
}

fn read(store: &MemoryStore, start: i64, end: i64) -> Model {
    Model::read(store, "m", TimeRange::new(UnixMillis(start * 1000), UnixMillis(end * 1000))).unwrap()
}

fn model_of(rows: &str) -> Model {
    let store = MemoryStore::default();
    send(&store, 1, rows);
    read(&store, 0, 1_000_000)
}

/// Each as `version: prediction/label`.
fn pairs(model: &Model) -> Vec<String> {
    let class = |place: f64| &*model.classes[place as usize];
    let of_version = |version: &Version| -> Vec<String> {
        let said =
            |one: &Prediction| format!("{}: {}/{}", version.name, class(one.predicted), one.label.map_or("?", class));
        version.predictions.iter().map(said).collect()
    };
    model.versions.iter().flat_map(of_version).collect()
}

#[test]
fn a_copy_counts_once_and_in_the_window_of_the_first() {
    let store = MemoryStore::default();
    send(&store, 10, r#"{"id": 1, "prediction": "a", "business": {"paid": 2}}"#);
    send(&store, 70, r#"{"id": 1, "prediction": "a", "label": "b", "business": {"paid": 2}}"#);
    let model = read(&store, 0, 100);
    assert_eq!(pairs(&model), [": a/b"]);
    assert_eq!(model.versions[0].business["paid"], [(UnixMillis(10_000), 2.0)]);
    assert!(read(&store, 60, 100).versions.is_empty());
}

#[test]
fn a_late_label_holds_for_every_version_and_the_latest_wins() {
    let store = MemoryStore::default();
    send(&store, 5, r#"{"id": 1, "label": "early"}"#);
    send(&store, 10, r#"{"id": 1, "version": "v1", "prediction": "a", "label": "own"}"#);
    send(&store, 11, r#"{"id": 1, "version": "v2", "prediction": "b"}"#);
    assert_eq!(pairs(&read(&store, 10, 20)), ["v1: a/early", "v2: b/early"]);
    send(&store, 9_000_000, r#"{"id": 1, "label": "b", "business": {"paid": true}}"#);
    let model = read(&store, 10, 20);
    assert_eq!(pairs(&model), ["v1: a/b", "v2: b/b"]);
    assert_eq!(model.versions[1].business["paid"], [(UnixMillis(11_000), 1.0)]);
}

#[test]
fn an_id_may_be_scored_again_after_an_hour() {
    let rows =
        r#"[{"id": 1, "time": 1, "prediction": 0, "label": 0}, {"id": 1, "time": 3602, "prediction": 0, "label": 1}]"#;
    assert_eq!(pairs(&model_of(rows)), [": 0/0", ": 0/1"]);
}

#[test]
fn a_class_is_the_same_however_it_is_written() {
    let rows = ["1.0", "true", r#""1""#, r#""1.0""#, r#"" 1""#, r#""True""#]
        .map(|label| format!(r#"{{"prediction": 1, "label": {label}}}"#));
    assert_eq!(model_of(&rows.join("\n")).classes, ["1"]);
    assert_eq!(model_of(r#"[{"prediction": 10, "label": 9}, {"prediction": "007"}]"#).classes, ["9", "10", "007"]);
}

#[test]
fn the_task_is_told_from_the_values_unless_it_is_declared() {
    for (rows, task) in [
        (r#"{"prediction": 3, "label": 4}"#, Task::Classification),
        (r#"{"prediction": 3, "label": 4.5}"#, Task::Regression),
        (r#"{"prediction": 250000}"#, Task::Regression),
        (r#"{"prediction": 3, "task": "regression"}"#, Task::Regression),
        (r#"{"prediction": 94110, "task": "classification"}"#, Task::Classification),
        (r#"[{"prediction": 0}, {"prediction": 1}, {"prediction": 0.5}]"#, Task::Classification),
    ] {
        assert_eq!(model_of(rows).task, task, "{rows}");
    }
}

#[test]
fn probabilities_against_labels_of_0_and_1_are_classes() {
    let model =
        model_of(r#"[{"prediction": 0.2, "label": 0}, {"prediction": 0.5, "label": "False"}, {"prediction": 0.9}]"#);
    assert_eq!((model.task, model.threshold), (Task::Classification, Some(0.5)));
    let mut scored = pairs(&model);
    scored.sort();
    assert_eq!(scored, [": 0/0", ": 1/0", ": 1/?"]);
    assert_eq!(model_of(r#"{"prediction": 0.2, "task": "classification"}"#).classes, ["0"]);
    for rows in [
        r#"{"prediction": 0.2}"#,
        r#"{"prediction": 0.2, "label": 1, "task": "regression"}"#,
        r#"[{"prediction": 0.2, "label": 1}, {"prediction": 0.3, "label": 0.4}]"#,
        r#"[{"prediction": 0.2, "label": 1}, {"prediction": 1.3, "label": 1}]"#,
    ] {
        let model = model_of(rows);
        assert_eq!((model.task, model.threshold), (Task::Regression, None), "{rows}");
    }
}

#[test]
fn versions_go_by_their_beginning_and_if_they_began_together_by_name() {
    let order = |times: &[(&str, i64)]| {
        let row =
            |(version, time): &(&str, i64)| format!(r#"{{"version": "{version}", "time": {time}, "prediction": 1}}"#);
        let model = model_of(&times.iter().map(row).collect::<Vec<_>>().join("\n"));
        model.versions.into_iter().map(|version| version.name).collect::<Vec<_>>()
    };
    assert_eq!(order(&[("old", 1), ("new", 2)]), ["old", "new"]);
    assert_eq!(order(&[("v10", 1), ("v9", 2), ("v10", 500), ("v9", 501)]), ["v9", "v10"]);
}

#[test]
fn of_too_many_business_figures_the_commonest_stay() {
    let row = |place| format!(r#"{{"prediction": 1, "business": {{"paid": 1, "made up {place}": 1}}}}"#);
    let model = model_of(&(0..150).map(row).collect::<Vec<_>>().join("\n"));
    let business = &model.versions[0].business;
    assert_eq!((business.len(), business["paid"].len()), (100, 150));
}

#[test]
fn a_gauge_goes_stale_when_its_window_has_no_label_left() {
    let (store, mut gauges) = (MemoryStore::default(), crate::Gauges::default());
    send(&store, 10, r#"{"prediction": 1.5, "label": 3}"#);
    let mut mae_at = |seconds: i64| {
        let batch = gauges.measure(&store, UnixMillis(seconds * 1000)).unwrap();
        let wanted = Selector::named("loopscope_model_mae").and_equal("window", "1h");
        let sample = batch.samples.iter().find(|entry| wanted.matches(&batch.labels(entry.series).parse().unwrap()));
        sample.map(|entry| entry.record.value)
    };
    assert_eq!(mae_at(20), Some(1.5));
    assert!(mae_at(4000).is_some_and(loopscope_model::is_stale));
    assert_eq!(mae_at(4010), None);
}

#[test]
fn a_window_that_holds_too_much_is_refused_or_cut_to_its_end() {
    let store = MemoryStore::default();
    for day in 1..=8 {
        send(&store, day * 86_400, &format!(r#"{{"version": "v{day}", "prediction": 1}}"#));
    }
    let range = TimeRange::new(UnixMillis(0), UnixMillis(8 * 86_400_000));
    assert!(matches!(Model::read_at_most(&store, "m", range, 3), Err(Error::TooManyReadings { found: 8, .. })));
    let latest = Model::read_latest(&store, "m", range, 3).unwrap();
    assert_eq!(pairs(&latest), ["v6: 1/?", "v7: 1/?", "v8: 1/?"]);
    assert_eq!(latest.range.start, UnixMillis(6 * 86_400_000));
}
