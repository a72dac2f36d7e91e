//! Tells a classification from a regression, and turns what was sent into classes or numbers.

use foldhash::HashMap;
use loopscope_conventions::predictions as names;

use super::join::{Answer, Joined};
use super::stored::Stored;
use super::versions::natural_order;
use super::{Prediction, Task, Version};

/// Whole numbers in this range are taken for classes: from the -1 of an outlier to the last of ImageNet.
const CLASS_NUMBERS: std::ops::RangeInclusive<f64> = -1.0..=1000.0;
/// A probability counts as the class 1 from here on.
const THRESHOLD: f64 = 0.5;

pub struct Meaning {
    pub task: Task,
    pub threshold: Option<f64>,
    pub classes: Vec<String>,
    pub versions: Vec<Version>,
}

pub fn interpret(mut joined: Vec<Joined<'_>>, stored: &Stored) -> Meaning {
    let declared = declared(stored);
    let threshold = are_probabilities(&joined, declared).then_some(THRESHOLD);
    if threshold.is_some() {
        for row in joined.iter_mut().flat_map(|version| &mut version.rows) {
            if let Some(chance) = probability(row.predicted) {
                row.predicted = Answer::Number(f64::from(chance >= THRESHOLD));
            }
        }
    }
    let task = declared.unwrap_or_else(|| inferred(&joined));
    let classes = if task == Task::Classification { Classes::of(&joined) } else { Classes::default() };
    let value = |answer| match (task, answer) {
        (Task::Classification, _) => classes.places.get(&Class::of(answer)).map(|&place| place as f64),
        (Task::Regression, Answer::Number(number)) => Some(number),
        (Task::Regression, Answer::Text(text)) => number_in(text),
    };
    let version = |Joined { version, rows, business }| {
        let predictions: Vec<_> = (rows.into_iter())
            .filter_map(|row| {
                Some(Prediction { time: row.time, predicted: value(row.predicted)?, label: row.label.and_then(value) })
            })
            .collect();
        (!predictions.is_empty()).then(|| Version { name: version.to_owned(), predictions, business })
    };
    let versions = joined.into_iter().filter_map(version).collect();
    Meaning { task, threshold, classes: classes.names, versions }
}

fn probability(answer: Answer<'_>) -> Option<f64> {
    match answer {
        Answer::Number(number) => Some(number).filter(|number| (0.0..=1.0).contains(number)),
        Answer::Text(_) => None,
    }
}

/// Fractions against labels of 0 and 1, but for a stray row. With no label they may as well be a regression's.
fn are_probabilities(joined: &[Joined<'_>], declared: Option<Task>) -> bool {
    let rows = || joined.iter().flat_map(|version| &version.rows);
    let labels = || rows().filter_map(|row| row.label);
    let chances = || rows().filter_map(|row| probability(row.predicted));
    let is_binary = |label: &Answer<'_>| match *label {
        Answer::Number(_) => probability(*label).is_some_and(|number| number.fract() == 0.0),
        Answer::Text(text) => matches!(Class::Text(text).name().as_str(), "0" | "1"),
    };
    let is_nearly_all = |some: usize, all: usize| 100 * some >= 99 * all;
    declared.map_or_else(|| labels().next().is_some(), |task| task == Task::Classification)
        && chances().any(|chance| chance.fract() != 0.0)
        && is_nearly_all(chances().count(), rows().count())
        && is_nearly_all(labels().filter(is_binary).count(), labels().count())
}

/// What the latest row that named a task said.
fn declared(stored: &Stored) -> Option<Task> {
    let said =
        stored.own.iter().filter_map(|column| Some((column.records.last()?.time, column.labels.get(names::TASK)?)));
    said.max().map(|(_, task)| if task == names::REGRESSION { Task::Regression } else { Task::Classification })
}

fn inferred(joined: &[Joined<'_>]) -> Task {
    let rows = || joined.iter().flat_map(|version| &version.rows);
    let may_be_class = |answer| match answer {
        Answer::Number(number) => number.fract() == 0.0 && CLASS_NUMBERS.contains(&number),
        Answer::Text(_) => true,
    };
    // By the majority, so that a stray row does not change what all the others mean.
    let classes = rows().filter(|row| may_be_class(row.predicted) && row.label.is_none_or(may_be_class)).count();
    if 2 * classes > rows().count() { Task::Classification } else { Task::Regression }
}

fn number_in(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.abs() <= 1e100)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class<'a> {
    Number(u64),
    Text(&'a str),
}

impl<'a> Class<'a> {
    fn of(answer: Answer<'a>) -> Self {
        match answer {
            Answer::Number(number) => Self::Number(number.to_bits()),
            Answer::Text(text) => Self::Text(text),
        }
    }

    /// `1`, `1.0`, `"1.0"`, `true` and `"True"` are one class, since labels often come from another system.
    fn name(self) -> String {
        match self {
            Self::Number(bits) => f64::from_bits(bits).to_string(),
            Self::Text(text) if text.eq_ignore_ascii_case("true") => "1".to_owned(),
            Self::Text(text) if text.eq_ignore_ascii_case("false") => "0".to_owned(),
            Self::Text(text) => {
                text.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(text).to_owned()
            }
        }
    }
}

#[derive(Default)]
struct Classes<'a> {
    names: Vec<String>,
    places: HashMap<Class<'a>, usize>,
}

impl<'a> Classes<'a> {
    fn of(joined: &[Joined<'a>]) -> Self {
        let rows = joined.iter().flat_map(|version| &version.rows);
        let answers = rows.flat_map(|row| [Some(row.predicted), row.label]).flatten();
        let mut places: HashMap<Class<'a>, usize> = HashMap::default();
        for answer in answers {
            places.entry(Class::of(answer)).or_default();
        }
        let mut names: Vec<String> = places.keys().map(|class| class.name()).collect();
        names.sort_by(|a, b| natural_order(a, b));
        names.dedup();
        for (class, place) in &mut places {
            let name = class.name();
            *place = names.partition_point(|other| natural_order(other, &name).is_lt());
        }
        Self { names, places }
    }
}
