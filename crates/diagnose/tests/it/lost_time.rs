//! Findings about time whose figures are known exactly, and those of real runs.

use std::collections::BTreeMap;

use loopscope_diagnose::{Finding, Kind, Severity};
use loopscope_formats::compression::gunzip;
use serde_json::{Value, json};

use crate::benchmark::time::{Course, Form, heartbeat};
use crate::corpus::{corpus, json_at};
use crate::dice::Dice;
use crate::world::{LATER, T0, World, counter, gauge, number, row, span};

fn warnings(world: &World, now: f64) -> Vec<Finding> {
    let mut findings = world.diagnose_at(now).findings;
    findings.retain(|finding| finding.severity > Severity::Info);
    findings
}

#[track_caller]
fn only(world: &World, now: f64, kind: Kind) -> Finding {
    let mut findings = warnings(world, now);
    assert_eq!(findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(), [kind], "{findings:#?}");
    findings.remove(0)
}

/// Rows ten seconds apart, the first at `start`.
fn losses(steps: impl IntoIterator<Item = i64>, start: f64) -> Vec<Value> {
    let loss = |step: i64| json!({"loss": 1.0 + 1.0 / (step + 1) as f64});
    (0..).zip(steps).map(|(place, step)| row(step, start + 10.0 * f64::from(place), loss(step))).collect()
}

#[test]
fn a_resume_is_one_restart_with_its_lost_steps_and_time() {
    let world = World::new();
    world.rows([losses(0..=212, 0.0), losses(201..=300, 2730.0)].concat());
    let restart = only(&world, LATER, Kind::Restart);
    assert_eq!(restart.summary, "The run stopped at step 212 and was resumed at step 201, losing 12 steps and 12 min");
    assert_eq!((restart.impact.lost_steps, restart.impact.lost_seconds), (Some(12), Some(720.0)));
}

#[test]
fn frozen_steps_are_a_stall_after_two_exports_and_keep_its_id_when_it_ends() {
    let world = World::new();
    let export = |export: u32, steps: u32| {
        let time = 45.0 * f64::from(export);
        world.metrics([counter("rl.train.steps", time, f64::from(3 * steps))]);
        time
    };
    let ends: Vec<f64> = (1..=41).map(|at| export(at, at.min(40))).collect();
    assert_eq!(warnings(&world, ends[40]), []);
    assert_eq!(warnings(&world, LATER), [], "a run that merely went silent");

    let stall = only(&world, export(42, 40), Kind::Stall);
    assert_eq!((stall.time, stall.ongoing, stall.severity), (Some(T0 + 1800.0), true, Severity::Critical));
    let ends: Vec<f64> = (43..80).map(|at| export(at, at.max(60) - 20)).collect();
    let over = only(&world, ends[36], Kind::Stall);
    assert_eq!((over.id, over.ongoing, over.impact.lost_seconds), (stall.id, false, Some(900.0)));
}

#[test]
fn a_phase_that_never_ends_is_named_with_its_rank() {
    let world = World::new();
    world.rows(losses(0..=50, 0.0));
    let phase = |rank| if rank == 2 { "reward" } else { "sync" };
    world.metrics((0..4).map(|rank| heartbeat(rank, 560.0, phase(rank), 504.0)));
    let stall = only(&world, 561.0, Kind::Stall);
    let whereabouts = "rank 2 is still in scoring rewards, and the others wait in weight sync";
    assert_eq!(stall.summary, format!("The run has made no progress for 60 s, after step 50: {whereabouts}"));
}

#[test]
fn a_rank_whose_heartbeats_stop_is_the_one_that_has_not_arrived() {
    let world = World::new();
    world.rows(losses(0..=50, 0.0));
    world.metrics((0..4).map(|rank| heartbeat(rank, if rank == 1 { 505.0 } else { 600.0 }, "train", 504.0)));
    let stall = only(&world, 601.0, Kind::Stall);
    assert!(stall.summary.ends_with("rank 1 has stopped reporting, and the others wait in training"), "{stall:?}");
}

#[test]
fn a_script_that_goes_on_under_other_names_is_not_stalled() {
    let world = World::new();
    world.rows(losses(0..=50, 0.0));
    world.rows((51..90).map(|step| row(step, 10.0 * step as f64, json!({"distill/agreement": step}))));
    assert_eq!(warnings(&world, 900.0), []);
}

#[test]
fn what_is_added_to_an_old_run_is_no_sign_that_it_hung() {
    let world = World::new();
    world.rows(losses(0..=50, 0.0));
    world.rows((0..=50).map(|step| json!({"step": step, "values": {"untimed": 1.0}})));
    world.rows([row(50, 9000.0, json!({"test/accuracy": 0.9}))]);
    world.metrics((0..9).map(|export| gauge("benchmark.score", 9e4 + 60.0 * f64::from(export), 0.5)));
    assert_eq!(warnings(&world, 9.05e4), []);
}

#[test]
fn a_restore_over_the_usual_limit_is_told() {
    let world = World::new();
    world.rows(losses(1..=100, 130.0));
    world.spans([span("rl.checkpoint_restore", [1, 1, 0], 0.0, 120.0, json!({}))]);
    assert_eq!(only(&world, LATER, Kind::SlowCheckpoint).summary, "Restoring a checkpoint took 2 min");
}

#[test]
fn a_slowdown_keeps_its_id_while_it_lasts_and_afterwards() {
    let mut course = Course::new(&mut Dice::new(1), &[Form::Verl]);
    course.steps[40..70].iter_mut().for_each(|step| step.sync += course.seconds);
    let found = [100, 65, 50].map(|length| {
        let world = World::new();
        course.steps.truncate(length);
        course.send(&world);
        only(&world, LATER, Kind::Slowdown)
    });
    assert!(found.iter().all(|finding| finding.id == found[0].id && finding.step == Some(41)), "{found:#?}");
    assert_eq!(found.map(|finding| finding.end_step), [Some(70), None, None]);
}

#[test]
fn a_run_with_no_timing_says_what_to_log() {
    let world = World::new();
    world.rows((0..50).map(|step| json!({"step": step, "values": {"loss": 2.0 - f64::from(step) / 100.0}})));
    let diagnosis = world.diagnose();
    let unchecked: Vec<Kind> = diagnosis.unchecked.iter().map(|check| check.kind).collect();
    let all = [Kind::Slowdown, Kind::Stall, Kind::Straggler, Kind::RolloutTail, Kind::InputBound, Kind::LowMfu];
    assert!(diagnosis.findings.is_empty() && all.iter().all(|kind| unchecked.contains(kind)), "{diagnosis:?}");
}

#[test]
fn wild_durations_times_and_spans_cause_no_panic() {
    let wild = [0.0, 1.0, 30.0, -1.0, 1e-320, f64::MAX, f64::NAN, f64::INFINITY, 1e30];
    let timers = ["loop", "sample", "data", "checkpoint_save"].map(|name| format!("rl.{name}.duration"));
    let names = ["rl.loop", "rl.sample", "rl.data", "all_reduce", "forward-send", "forward-recv", "compute"];
    for seed in 0..60 {
        let (world, mut dice) = (World::new(), Dice::new(seed));
        let (change, mut level) = (dice.scale(0.02..1.0), 1.0);
        world.rows((0..dice.index(1..90) as i64).map(|step| {
            level = if dice.chance(change) { dice.pick(&wild) } else { level };
            let values = timers.iter().map(|name| (name.clone(), number(dice.around(level, 0.3)))).collect();
            let mut row =
                row(step / 2, 10.0 * step as f64 + dice.pick(&[0.0, 0.0, 0.0, -500.0, 9e4]), Value::Object(values));
            row["labels"] = json!({"rank": (step % 2).to_string()});
            row
        }));
        world.spans((1..dice.index(2..300) as i64).filter(|_| seed % 2 == 0).map(|id| {
            let place =
                json!({"ml.rank": dice.index(0..4), "ml.stage": dice.index(0..2), "rl.loop.iteration": id / 25});
            let (start, parent) = (dice.uniform(0.0..50.0).floor(), dice.index(0..600).saturating_sub(300) as i64);
            span(dice.pick(&names), [1, id, parent], start, start + dice.pick(&[0.0, 1.0, 20.0]), place)
        }));
        let mut findings = world.diagnose().findings;
        findings.retain(|finding| (Kind::Slowdown..=Kind::LowMfu).contains(&finding.kind));
        let text = serde_json::to_string(&findings).unwrap();
        assert!(!text.contains("NaN") && !text.contains("inf "), "seed {seed}: {text}");
    }
}

/// A published trace as spans, with its sampled steps laid end to end.
fn published(name: &str) -> World {
    let table = gunzip(&std::fs::read(corpus(&format!("stragglers/trace-{name}.csv.gz"))).unwrap(), 1 << 26).unwrap();
    let mut steps: BTreeMap<i64, Vec<Vec<&str>>> = BTreeMap::new();
    for line in std::str::from_utf8(&table).unwrap().lines().skip(1) {
        let cells: Vec<&str> = line.split(',').collect();
        steps.entry(cells[3].parse().unwrap()).or_default().push(cells);
    }
    let (world, mut clock) = (World::new(), 0.0);
    for (step, operations) in steps {
        let (mut spans, mut end) = (Vec::new(), clock);
        for (cells, id) in operations.iter().zip(2..) {
            let [start, seconds] = [cells[5], cells[6]].map(|cell| cell.parse::<f64>().unwrap());
            let place = json!({"ml.replica": cells[0], "ml.stage": cells[1], "ml.rank": cells[2]});
            spans.push(span(cells[4], [step, id, 1], clock + start, clock + start + seconds, place));
            end = f64::max(end, clock + start + seconds);
        }
        spans.push(span("rl.loop", [step, 1, 0], clock, end, json!({"rl.loop.iteration": step})));
        world.spans(spans);
        clock = end;
    }
    world
}

#[test]
#[ignore = "needs the public corpus"]
fn the_replay_meets_the_published_slowdowns() {
    for (name, kind, rank) in [("AR", Kind::Straggler, Some("0")), ("SE", Kind::WorkloadImbalance, None)] {
        let finding = only(&published(name), LATER, kind);
        let want = json_at(&format!("stragglers/result-{name}.json"))["blocking_slowdown"].as_f64().unwrap();
        let got = finding.impact.slowdown.unwrap();
        println!("{name}: {got:.3}, published {want:.3}: {finding:#?}");
        assert!((got / want - 1.0).abs() < 0.03 && finding.subject.rank.as_deref() == rank);
    }
}

#[test]
#[ignore = "needs the public corpus"]
fn of_three_real_ppo_runs_only_the_slowed_one_is_warned_of() {
    for (name, onset) in [("acrobot", None), ("cartpole_a", None), ("cartpole_b", Some(17))] {
        let phases: BTreeMap<String, Vec<f64>> =
            serde_json::from_value(json_at(&format!("clients/sb3/{name}/phases.json"))).unwrap();
        let (world, mut clock) = (World::new(), 0.0);
        world.rows(phases["sample"].iter().zip(&phases["train"]).zip(1..).map(|((sample, train), step)| {
            clock += sample + train;
            row(step, clock, json!({"rl.sample.duration": 1e3 * sample, "rl.train.duration": 1e3 * train}))
        }));
        let found: Vec<_> =
            warnings(&world, LATER).into_iter().map(|found| (found.step, found.subject.phase)).collect();
        assert_eq!(found, Vec::from_iter(onset.map(|step| (Some(step), Some("sample".to_owned())))), "{name}");
    }
}

#[test]
fn steps_that_grow_with_episodes_are_no_fault_where_length_is_the_reward() {
    let slowdowns = |late_reward: f64, late_millis: f64| {
        let world = World::new();
        let mut time = 0.0;
        world.rows(
            (0..80)
                .map(|step| {
                    let (length, reward, millis) =
                        if step < 40 { (200.0, 200.0, 2e3) } else { (450.0, late_reward, late_millis) };
                    time += millis / 1e3;
                    row(step, time, json!({"episode_length": length, "reward": reward, "rl.loop.duration": millis}))
                })
                .collect::<Vec<_>>(),
        );
        warnings(&world, LATER).iter().filter(|finding| finding.kind == Kind::Slowdown).count()
    };
    assert_eq!([slowdowns(450.0, 4.5e3), slowdowns(450.0, 9e3), slowdowns(210.0, 4.5e3)], [0, 1, 1]);
}
