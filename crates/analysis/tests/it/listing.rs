//! Which runs there are, and their state.

use loopscope_analysis::Runs;
use loopscope_analysis::views::RunState;
use loopscope_store::Store;
use serde_json::json;

use crate::harness::*;

#[test]
fn a_run_is_described_by_its_resource_and_its_points() {
    let world = World::with_fixtures(&["metrics-iteration-attr-1.pb", "metrics-iteration-attr-2.pb"]);
    let summary = &world.list()[0];
    assert_eq!(summary.attributes["rl.environment.name"], ["Acrobot-v1"]);
    assert_eq!(summary.attributes["service.name"], ["rl-training-service"]);
    assert!(!summary.attributes.contains_key("rl.loop.iteration"));
    assert_eq!(summary.sparkline.as_ref().unwrap().metric, "rl.environment.reward.mean");
    assert_eq!(world.detail().signals.len(), 18);
}

#[test]
fn an_application_with_no_run_id_is_named_for_its_service_and_instance() {
    let world = World::new();
    let resource = json!({"service.name": "ppo", "service.instance.id": "pod-1"});
    world.metrics_of(
        resource.clone(),
        [gauge("rl.train.loss", 1.0, 0.5, json!({})), gauge("entropy", 1.0, 0.7, json!({}))],
    );
    world.spans_of(resource, [span("rl.loop", [1, 1, 0], 0.0, 3.0, json!({}))]);
    world.metrics_of(json!({"service.name": "web"}), [gauge("http.requests", 1.0, 5.0, json!({}))]);
    assert_eq!(world.run().id(), "ppo/pod-1");
    assert_eq!((world.curve("entropy"), world.breakdown().loop_seconds), (vec![(0, 0.7)], 3.0));
}

#[test]
fn spans_with_no_run_id_belong_to_the_one_run_of_their_sender() {
    let world = World::new();
    world.metrics_of(json!({"service.name": "ppo"}), [gauge("rl.train.loss", 1.0, 0.5, json!({"rl.run.id": "r"}))]);
    world.spans_of(json!({"service.name": "ppo"}), [span("rl.loop", [1, 1, 0], 0.0, 3.0, json!({}))]);
    assert_eq!((world.run().id(), world.breakdown().iterations), ("r", 1));
}

#[test]
fn two_runs_of_one_process_stay_apart() {
    let world = World::new();
    for (run, value) in [("a", 1.0), ("b", 2.0)] {
        world.metrics_of(
            json!({"service.name": "sweep"}),
            [gauge("rl.train.loss", value, value, json!({"rl.run.id": run}))],
        );
    }
    let curves: Vec<_> = world.list().into_iter().map(|run| (run.id, run.sparkline.unwrap().value[0].0)).collect();
    assert_eq!(curves, [("b".to_owned(), 2.0), ("a".to_owned(), 1.0)]);
}

#[test]
fn a_run_goes_silent_after_missing_a_few_of_its_own_reports() {
    let world = World::new();
    world.rows((0..5).map(|step| row(step, 600.0 * step as f64, json!({"loss": 1}))));
    let state = |seconds| world.runs.list(at(seconds)).unwrap()[0].state;
    assert_eq!(
        [state(2400.0 + 1700.0), state(2400.0 + 1900.0), state(-1e6)],
        [RunState::Running, RunState::Silent, RunState::Silent]
    );
    assert_eq!(world.list()[0].step_seconds, Some(600.0));
}

#[test]
fn a_declared_end_holds_until_the_run_is_resumed() {
    let world = World::new();
    world.rows(losses(0..10, 0.0, 1.0));
    world.rows([json!({"step": 9, "time": T0 + 95.0, "end": "failed"})]);
    assert_eq!(world.list()[0].state, RunState::Failed);
    world.rows(losses(5..20, 1000.0, 1.0));
    assert_eq!(world.runs.list(at(1150.0)).unwrap()[0].state, RunState::Running);
    world.rows([json!({"step": 19, "time": T0 + 1145.0, "end": "finished"})]);
    assert_eq!(world.list()[0].state, RunState::Finished);
    assert_eq!(world.detail().metrics.len(), 1);
}

#[test]
fn saved_summaries_serve_until_the_run_changes() {
    let world = World::new();
    world.rows([row(0, 0.0, json!({"loss": "NaN"})), row(1, 10.0, json!({"loss": 2}))]);
    world.list();
    let (id, saved) = world.store.catalog().list("run-summaries-1").unwrap().remove(0);
    let marked = saved.replace("\"last_step\":1", "\"last_step\":777");
    world.store.catalog().put("run-summaries-1", &[(&id, &marked)]).unwrap();

    let restarted = Runs::new(world.store.clone());
    assert_eq!(restarted.list(at(1e6)).unwrap()[0].last_step, Some(777));
    world.rows(losses([2], 20.0, 1.0));
    assert_eq!(restarted.list(at(1e6)).unwrap()[0].last_step, Some(2));
}

#[test]
fn a_deleted_run_leaves_nothing_behind_and_takes_nothing_else() {
    let world = World::new();
    world.metrics_of(json!({"service.name": "ppo"}), [gauge("rl.train.loss", 1.0, 0.5, json!({"rl.run.id": "r"}))]);
    world.spans_of(json!({"service.name": "ppo"}), [span("rl.loop", [1, 1, 0], 0.0, 3.0, json!({}))]);
    world.metrics_of(json!({"service.name": "nameless"}), [gauge("rl.train.loss", 1.0, 0.5, json!({}))]);
    world.runs.describe("r", serde_json::from_value(json!({"tags": ["old"]})).unwrap()).unwrap();
    world.runs.delete("r").unwrap();
    assert_eq!(world.run().id(), "nameless");

    world.runs.delete("nameless").unwrap();
    world.rows(losses([3], 0.0, 1.0));
    assert_eq!((world.curve("rl.train.loss"), world.list()[0].info.tags.len()), (vec![(3, 1.0)], 0));
}

#[test]
fn a_run_with_no_name_takes_no_stranger_for_its_own() {
    let world = World::new();
    world.scrape("rl_train_loss 0.5\nnode_load1 3\n", 0.0);
    assert_eq!((world.curve("rl.train.loss").len(), world.detail().metrics.len()), (1, 0));
}

#[test]
fn rows_with_no_time_do_not_bring_an_old_run_up_to_date() {
    let world = World::new();
    world.rows(losses(0..10, 0.0, 1.0));
    world.rows([json!({"step": 5, "values": {"eval/score": 1}}), row(9, 400.0, json!({"eval/late": 1}))]);
    let summary = &world.runs.list(at(1e6 + 5.0)).unwrap()[0];
    assert_eq!((summary.state, summary.updated), (RunState::Silent, Some(T0 + 400.0)));
}

#[test]
fn copies_of_an_environment_are_not_taken_for_gpus() {
    for (values, gpus) in [(json!({"r": 9, "l": 9}), None), (json!({"loss": 1}), Some(2.0))] {
        let world = World::new();
        for rank in ["0", "1"] {
            world.rows(with(vec![row(1, 0.0, values.clone())], "labels", json!({"rank": rank})));
        }
        assert_eq!(world.run().gpu_count().unwrap(), gpus);
    }
}

#[test]
fn an_imported_log_with_no_times_is_running_only_once_it_grows() {
    let world = World::new();
    let rows = written_by(timeless(losses(0..20, 0.0, 1.0)), "file");
    let state_after = |seconds: f64, rows: &[serde_json::Value]| {
        let body = serde_json::to_vec(rows).unwrap();
        world.store.write(loopscope_formats::steps::decode("r", &body, at(seconds)).unwrap().batch).unwrap();
        let now = at(seconds + 1.0);
        (world.runs.list(now).unwrap()[0].state, world.run().silent_after().unwrap().is_some())
    };
    assert_eq!(state_after(0.0, &rows[..15]), (RunState::Silent, false));
    assert_eq!(state_after(30.0, &rows[15..]), (RunState::Running, true));
}
