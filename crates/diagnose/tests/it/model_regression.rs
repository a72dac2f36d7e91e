//! Seeded models that got worse, beside those that only had bad luck.

use loopscope_diagnose::{Finding, Severity, diagnose_model};
use loopscope_model::{TimeRange, UnixMillis};
use loopscope_quality::{Model, Prediction, Task, Version};

use crate::dice::Dice;

/// Predictions are ten seconds apart.
const PACE: i64 = 10_000;

/// Gives the prediction and the label of the row at a place.
type Draw<'a> = &'a mut dyn FnMut(usize) -> (f64, f64);

fn version(name: &str, rows: std::ops::Range<usize>, draw: Draw<'_>) -> Version {
    let prediction = |place: usize| {
        let (predicted, label) = draw(place);
        Prediction { time: UnixMillis(place as i64 * PACE), predicted, label: Some(label) }
    };
    Version { name: name.to_owned(), predictions: rows.map(prediction).collect(), business: Default::default() }
}

fn findings(task: Task, versions: Vec<Version>) -> Vec<Finding> {
    let range = versions.iter().map(Version::extent).reduce(TimeRange::hull).unwrap();
    let classes = (0..10).map(|class| format!("c{class}")).collect();
    diagnose_model(&Model { name: "m".to_owned(), task, threshold: None, range, classes, versions }, range).findings
}

/// Low classes are the commoner.
fn classified(dice: &mut Dice, classes: usize, accuracy: f64) -> (f64, f64) {
    let label = dice.index(0..classes).min(dice.index(0..classes));
    let predicted = if dice.chance(accuracy) { label } else { (label + dice.index(1..classes)) % classes };
    (predicted as f64, label as f64)
}

fn classifier(name: &str, rows: std::ops::Range<usize>, accuracy: impl Fn(usize) -> f64) -> Version {
    let mut dice = Dice::new(name.bytes().map(u64::from).sum());
    version(name, rows, &mut |place| classified(&mut dice, 3, accuracy(place)))
}

#[track_caller]
fn only(findings: Vec<Finding>) -> Finding {
    let [finding] = findings.try_into().unwrap();
    finding
}

fn row_of(time: Option<f64>) -> f64 {
    time.unwrap() * 1000.0 / PACE as f64
}

#[test]
fn at_most_one_in_a_hundred_healthy_models_raises_a_finding() {
    const MODELS: u64 = 1000;
    let raises = |&seed: &u64| {
        let mut dice = Dice::new(seed);
        let task = dice.pick(&[Task::Classification, Task::Regression]);
        let (classes, accuracy, tail) = (dice.index(2..11), 1.0 - dice.scale(0.005..0.5), dice.uniform(0.2..1.5));
        let [first, second] = [(); 2].map(|()| dice.scale(30.0..2000.0) as usize);
        let start = dice.pick(&[0, first]);
        let mut draw = |_| match task {
            Task::Classification => classified(&mut dice, classes, accuracy),
            Task::Regression => (dice.around(1.0, tail) * dice.pick(&[-1.0, 1.0]), 0.0),
        };
        let versions = vec![version("v1", 0..first, &mut draw), version("v2", start..start + second, &mut draw)];
        !findings(task, versions).is_empty()
    };
    let alarms: Vec<u64> = (0..MODELS).filter(raises).collect();
    println!("{} of {MODELS} healthy models raised a finding", alarms.len());
    assert!(alarms.len() as u64 <= MODELS / 100, "the seeds {alarms:?}");
}

#[test]
fn a_fall_of_ten_points_is_nearly_always_found_in_a_thousand_labels() {
    let is_found = |is_release: bool, seed: u64| {
        let mut dice = Dice::new(seed);
        let mut draw = |place| classified(&mut dice, 3, if place < 1000 { 0.9 } else { 0.8 });
        let versions = if is_release {
            vec![version("v1", 0..1000, &mut draw), version("v2", 1000..2000, &mut draw)]
        } else {
            vec![version("v1", 0..2000, &mut draw)]
        };
        !findings(Task::Classification, versions).is_empty()
    };
    let found = [true, false].map(|is_release| (0..100).filter(|&seed| is_found(is_release, seed)).count());
    println!("of 100 falls, found between versions and over time: {found:?}");
    assert!(found.iter().all(|&found| found >= 90), "{found:?}");
}

#[test]
fn a_worse_version_is_named_and_a_better_one_is_not() {
    let release = |old: f64, new: f64| vec![classifier("v1", 0..1000, |_| old), classifier("v2", 1000..2000, |_| new)];
    let finding = only(findings(Task::Classification, release(0.95, 0.6)));
    assert!(finding.summary.starts_with("m v2 is worse than v1: accuracy is "), "{}", finding.summary);
    assert!(finding.evidence[0].text.contains("99.9% confidence interval"), "{:?}", finding.evidence);
    assert_eq!((finding.severity, finding.ongoing, row_of(finding.time)), (Severity::Critical, true, 1000.0));
    assert_eq!(findings(Task::Classification, release(0.6, 0.95)), []);
}

#[test]
fn neither_a_small_sample_nor_a_slight_difference_is_a_regression() {
    let small = vec![classifier("v1", 0..1000, |_| 0.95), classifier("v2", 1000..1020, |_| 0.3)];
    let slight = vec![classifier("v1", 0..60_000, |_| 0.8), classifier("v2", 60_000..120_000, |_| 0.788)];
    assert_eq!([small, slight].map(|versions| findings(Task::Classification, versions)), [[], []]);
}

#[test]
fn a_rolled_back_version_is_over() {
    let versions = vec![classifier("v1", 0..3000, |_| 0.95), classifier("v2", 1000..2000, |_| 0.7)];
    let finding = only(findings(Task::Classification, versions));
    assert_eq!((finding.subject.version.as_deref(), row_of(finding.end_time)), (Some("v2"), 1999.0));
}

#[test]
fn two_versions_that_fall_together_are_not_blamed_against_each_other() {
    let accuracy = |place| if place < 2000 { 0.95 } else { 0.7 };
    let found = findings(
        Task::Classification,
        vec![classifier("v1", 0..3000, accuracy), classifier("v2", 1500..3000, accuracy)],
    );
    assert_eq!(found.len(), 2, "{found:?}");
    for finding in found {
        assert!(finding.summary.starts_with("The accuracy of m v") && finding.ongoing, "{finding:?}");
        assert!((row_of(finding.time) - 2000.0).abs() < 40.0, "{finding:?}");
    }
}

#[test]
fn a_fall_that_passed_has_an_end() {
    let accuracy = |place| if (2000..3000).contains(&place) { 0.6 } else { 0.95 };
    let finding = only(findings(Task::Classification, vec![classifier("", 0..4000, accuracy)]));
    assert!(!finding.ongoing && (row_of(finding.end_time) - 3000.0).abs() <= 250.0, "{finding:?}");
}

#[test]
fn a_rare_class_that_is_no_longer_caught_is_found_though_accuracy_holds() {
    let mut dice = Dice::new(1);
    let mut draw = |place| {
        let of_rare_class = (if place < 6000 { 2.0 } else { 0.0 }, 2.0);
        if dice.chance(0.01) { of_rare_class } else { classified(&mut dice, 2, 0.8) }
    };
    let versions = vec![version("v1", 0..6000, &mut draw), version("v2", 6000..12_000, &mut draw)];
    let finding = only(findings(Task::Classification, versions));
    assert_eq!(finding.summary, "m v2 is worse than v1: F1 on class c2 is 0.0%, against 100.0%");
}

#[test]
fn errors_that_double_are_found() {
    let mut dice = Dice::new(1);
    let mut draw = |place| (dice.normal(100.0, if place < 1500 { 5.0 } else { 10.0 }), 100.0);
    let finding = only(findings(Task::Regression, vec![version("v1", 0..2000, &mut draw)]));
    assert!(finding.summary.starts_with("The mean absolute error of m v1 rose from "), "{}", finding.summary);
    assert!((row_of(finding.time) - 1500.0).abs() < 40.0, "{finding:?}");
}
