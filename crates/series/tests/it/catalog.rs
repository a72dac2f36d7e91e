//! Finding metrics, and what they take up.

use loopscope_model::TimeRange;
use loopscope_series::catalog::{MetricEntry, MetricKind, MetricSource, metrics, usage};
use serde_json::json;

use crate::harness::*;

fn search(fixture: &Fixture, text: &str) -> Vec<MetricEntry> {
    metrics(&fixture.store, |_| Vec::new(), text, TimeRange::ALL, 100).unwrap().metrics
}

#[test]
fn any_spelling_finds_the_metric_first() {
    let fixture = Fixture::with_run("cumulative");
    fixture.scrape(10, "rl_loop_duration_limit 1\nother_rl_loop_duration 1\n");
    for spelling in [
        "rl.loop.duration",
        "rl_loop_duration",
        " RL Loop Duration ",
        "rl_loop_duration_seconds",
        "rl_loop_duration_milliseconds_bucket{le=\"5\"}",
        "{\"rl.loop.duration\", a=\"b\"}",
        "prometheus.googleapis.com/rl_loop_duration_histogram/",
        "prometheus.googleapis.com/rl_loop_duration_milliseconds/histogram",
        "workload.googleapis.com/rl.loop.duration",
        "workload_googleapis_com:rl_loop_duration",
    ] {
        let found = search(&fixture, spelling);
        assert_eq!(found.first().map(|entry| &*entry.name), Some("rl_loop_duration_milliseconds"), "{spelling}");
    }
    assert_eq!(search(&fixture, "loss train")[0].name, "rl_train_loss");
    assert_eq!(search(&fixture, "no such thing"), []);

    let entry = &search(&fixture, "rl.loop.duration")[0];
    assert_eq!((entry.kind, entry.source), (MetricKind::Histogram, MetricSource::Otlp));
    assert_eq!((entry.original_name.as_deref(), entry.unit.as_deref()), (Some("rl.loop.duration"), Some("ms")));
}

#[test]
fn series_are_listed_as_their_families_with_or_without_types() {
    let typed = String::from_utf8(file("prometheus/text.prom")).unwrap();
    let bare: String = typed.lines().filter(|line| !line.starts_with('#')).map(|line| format!("{line}\n")).collect();
    for (text, gauge) in [(typed, MetricKind::Gauge), (bare, MetricKind::Unknown)] {
        let fixture = Fixture::default();
        fixture.scrape(10, &text);
        fixture.log("r", &[json!({"step": 1, "end": "finished", "values": {"z/z": 1}})]);
        let found = search(&fixture, "");
        let want = [
            ("batch_size", MetricKind::Summary),
            ("checkpoint_restore_duration_seconds", MetricKind::Histogram),
            ("gpu_memory_usage_bytes", MetricKind::Histogram),
            ("inference_request_duration_seconds", MetricKind::Histogram),
            ("inference_requests_total", MetricKind::Counter),
            ("model_info", gauge),
            ("token_processing_duration_seconds", MetricKind::Histogram),
            ("train_loss", gauge),
            ("z_z", MetricKind::Gauge),
        ];
        assert_eq!(found.iter().map(|entry| (&*entry.name, entry.kind)).collect::<Vec<_>>(), want);
    }
}

#[test]
fn usage_adds_up_by_family_and_by_label() {
    let fixture = Fixture::default();
    for seconds in [0, 30, 60] {
        fixture.scrape(seconds, "t_bucket{le=\"1\"} 1\nt_bucket{le=\"+Inf\"} 1\nt_sum 1\nt_count 1\nup{pod=\"a\"} 1\n");
    }
    fixture.export(gauge("g", &[number(1, 40, json!({"pod": "b"}), 1.0)]));

    let all = usage(&fixture.store, None, during(30, 3600), 2).unwrap();
    assert_eq!((all.seconds, all.series, all.samples), (30.0, 6, 11));
    let by_metric: Vec<_> = all.metrics.iter().map(|one| (&*one.name, one.series, one.samples)).collect();
    let by_label: Vec<_> = all.labels.iter().map(|one| (&*one.name, one.values, one.samples)).collect();
    assert_eq!(by_metric, [("t", 4, 8), ("up", 1, 2)]);
    assert_eq!(by_label, [("le", 2, 4), ("pod", 2, 3)]);

    let one = usage(&fixture.store, Some("t"), during(30, 3600), 10).unwrap();
    assert_eq!((one.metrics, one.bytes), (vec![all.metrics[0].clone()], all.metrics[0].bytes));
}
