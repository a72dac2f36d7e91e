mod cases;
mod rig;

use std::ops::Range;

use loopscope_diagnose::{Finding, Kind, Severity};
use serde_json::json;

use self::rig::{Exporter, HOUR, MINUTE, POD, Rig, began, line};
use crate::world::{RUN, T0};

/// Each case that went wrong, and how many were tried.
fn mistakes(seeds: Range<u64>) -> (Vec<String>, usize) {
    let trials: Vec<_> = seeds.flat_map(|seed| (0..).zip(cases::ALL.concat()).map(move |it| (seed, it))).collect();
    let mistake = |&(seed, (place, (name, case))): &(u64, (u64, cases::Case))| {
        let mut rig = Rig::new(seed * 1000 + place);
        let truth = case(&mut rig);
        let mut found = rig.findings_from(0.0);
        found.retain(|finding| finding.severity > Severity::Info);
        found.sort_by(|a, b| began(a).total_cmp(&began(b)));
        let is_it = |(finding, (kind, onset)): (&Finding, &(Kind, Option<f64>))| {
            let explains_itself = !finding.advice.is_empty() && finding.evidence.iter().any(|it| it.query.is_some());
            finding.kind == *kind
                && explains_itself
                && onset.is_none_or(|at| (began(finding) - at).abs() <= rig.interval)
        };
        let summaries: Vec<_> = found.iter().map(|finding| (&finding.summary, began(finding))).collect();
        let is_right = found.len() == truth.len() && found.iter().zip(&truth).all(is_it);
        (!is_right)
            .then(|| format!("{name}, seed {seed}, {:?}, {}: {summaries:?}, not {truth:?}", rig.exporter, rig.model.0))
    };
    (trials.iter().filter_map(mistake).collect(), trials.len())
}

/// `HARDWARE_SEEDS=1000..1020` tries more, and takes minutes.
#[test]
fn faults_are_found_and_their_lookalikes_left_alone() {
    let seeds = std::env::var("HARDWARE_SEEDS").unwrap_or_else(|_| "0..1".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let (mistakes, trials) = mistakes(first.parse().unwrap()..end.parse().unwrap());
    println!("{} of {trials} cases went wrong\n{}", mistakes.len(), mistakes.join("\n"));
    assert!(mistakes.len() * 100 <= trials);
}

fn of_kind(findings: &[Finding], kind: Kind) -> Vec<&Finding> {
    findings.iter().filter(|finding| finding.kind == kind).collect()
}

#[test]
fn frozen_steps_at_a_fifth_of_the_power_are_a_stall_and_one_hang() {
    let mut rig = Rig { seconds: 2.0 * HOUR, ..Rig::new(1) };
    (0..4).for_each(|index| {
        rig.numbered_gpu(index, |time, gpu, _| {
            if time >= HOUR {
                gpu.wait()
            }
        })
    });
    rig.run(|time| time <= HOUR);
    let findings = rig.diagnosis_of(RUN).findings;
    let ([hung], [stall]) = (&of_kind(&findings, Kind::GpuHung)[..], &of_kind(&findings, Kind::Stall)[..]) else {
        panic!("{findings:#?}")
    };
    assert_eq!((hung.subject.run.as_deref(), hung.subject.pod.as_deref(), hung.ongoing), (Some(RUN), Some(POD), true));
    assert_eq!(hung.step, stall.step);
    for finding in [hung, stall] {
        assert!((finding.impact.gpu_hours.unwrap() - 4.0).abs() < 0.2, "{finding:#?}");
    }
    assert_eq!(of_kind(&rig.findings_from(0.5 * HOUR), Kind::GpuHung)[0].id, hung.id);
}

#[test]
fn a_run_gets_its_own_hardwares_faults_by_pod_or_by_host() {
    let mut rig = Rig::new(2);
    rig.gpu(|time, gpu, _| gpu.xid = if time >= HOUR { 79 } else { 0 });
    let places = [
        (json!({"k8s.pod.name": POD, "k8s.namespace.name": "ml"}), 1),
        (json!({"host.name": "N1.example.com"}), 1),
        (json!({"host.name": POD}), 1),
        (json!({"k8s.pod.name": POD, "k8s.namespace.name": "other"}), 0),
        (json!({"k8s.pod.name": "no-gpu", "k8s.node.name": "n1"}), 0),
        (json!({"host.name": "n2"}), 0),
    ];
    for (number, (mut resource, want)) in places.into_iter().enumerate() {
        resource["rl.run.id"] = json!(number.to_string());
        rig.run_at(resource.clone(), |_| true);
        assert_eq!(of_kind(&rig.diagnosis_of(&number.to_string()).findings, Kind::GpuFault).len(), want, "{resource}");
    }
}

#[test]
fn a_fault_is_in_the_window_of_its_change_alone() {
    for exporter in [Exporter::Agent, Exporter::OlderDcgm, Exporter::NewerDcgm] {
        let mut rig = Rig { exporter, ..Rig::new(3) };
        rig.gpu(|time, gpu, _| gpu.xid = if time >= HOUR { 31 } else { 0 });
        let ids = |start| rig.findings_from(start).into_iter().map(|finding| finding.id).collect::<Vec<_>>();
        assert_eq!((ids(0.0).len(), ids(HOUR), ids(HOUR + MINUTE).len()), (1, ids(0.0), 0), "{exporter:?}");
        assert_eq!(ids(1.9 * HOUR), [""; 0]);
    }
}

#[test]
fn a_gpu_that_fell_off_the_bus_is_at_fault_until_it_shows_life() {
    type Busy<'a> = &'a dyn Fn(f64) -> Option<f64>;
    const BACK: f64 = 1.5 * HOUR;
    let working = |time: f64| Some(80.0 + time / MINUTE % 7.0);
    let cases: [(&str, Busy<'_>, _); 5] = [
        ("silent", &|_| None, None),
        ("its last value repeats", &|_| Some(85.0), None),
        ("back after a reboot", &|time| (time >= BACK).then_some(0.0), Some(BACK)),
        ("back after repeats", &|time| if time >= BACK { working(time) } else { Some(0.0) }, Some(BACK)),
        ("unharmed", &working, Some(HOUR)),
    ];
    for (name, afterwards, end) in cases {
        let rig = Rig { seconds: 2.0 * HOUR, interval: MINUTE, ..Rig::new(6) };
        let scrape = |time: f64| {
            let (busy, xid) = if time < HOUR { (working(time), 0.0) } else { (afterwards(time), 79.0) };
            let field = |name, value| line(&format!("DCGM_FI_DEV_{name}"), r#"UUID="GPU-0""#, time, value);
            busy.map(|busy| field("GPU_UTIL", busy)).unwrap_or_default() + &field("XID_ERRORS", xid)
        };
        rig.world.scrape(&rig.times().map(scrape).collect::<String>(), 0.0);
        assert_eq!(ends_of_faults(&rig), [end], "{name}");
    }
}

#[test]
fn a_lost_gpu_is_at_fault_until_the_driver_has_it_back() {
    for back in [Some(1.5 * HOUR), None] {
        let rig = Rig { seconds: 2.0 * HOUR, interval: MINUTE, ..Rig::new(7) };
        let is_up = |time: f64| time < HOUR || back.is_some_and(|back| time >= back);
        let scrape = |time| line("loopscope_gpu_up", r#"uuid="GPU-0""#, time, f64::from(is_up(time)));
        rig.world.scrape(&rig.times().map(scrape).collect::<String>(), 0.0);
        assert_eq!(ends_of_faults(&rig), [back]);
    }
}

/// `None` for one that is ongoing.
fn ends_of_faults(rig: &Rig) -> Vec<Option<f64>> {
    let faults = rig.findings_from(0.0).into_iter().filter(|finding| finding.kind == Kind::GpuFault);
    faults.map(|fault| fault.end_time.filter(|_| !fault.ongoing).map(|time| time - T0)).collect()
}

#[test]
fn the_agent_shows_the_code_that_the_gauge_hides_and_neither_counts_twice() {
    let mut rig = Rig { exporter: Exporter::OlderDcgm, ..Rig::new(4) };
    rig.gpu(|time, gpu, _| gpu.xid = if time > HOUR { 45 } else { 0 });
    for code in [62, 45] {
        let labels = format!(r#"uuid="GPU-0",xid="{code}""#);
        let count = |(time, count)| line("loopscope_gpu_xid_errors_total", &labels, time, count);
        rig.world.scrape(&[(HOUR, 0.0), (HOUR + 1.0, 1.0)].map(count).concat(), 0.0);
    }
    let summaries: Vec<String> = rig.findings_from(0.0).into_iter().map(|finding| finding.summary).collect();
    let want = ["62 (microcontroller halt)", "45 (clean-up after another error)"];
    assert_eq!(summaries, want.map(|xid| format!("GPU 0 of n1, held by pod ml/trainer-0, had Xid {xid}")));
}

#[test]
fn a_pods_idle_gpus_are_one_finding_with_all_their_hours() {
    let mut rig = Rig { seconds: 2.0 * HOUR, ..Rig::new(5) };
    (0..4).for_each(|index| {
        rig.numbered_gpu(index, |_, gpu, _| {
            if index > 0 {
                gpu.rest()
            }
        })
    });
    let [finding] = &rig.findings_from(0.0)[..] else { panic!() };
    assert_eq!(finding.summary, "Pod ml/trainer-0 left GPU 1 of n1 idle for 2 h (and 2 more GPUs)");
    assert_eq!(finding.impact.gpu_hours, Some(6.0));
}
