//! The labels of a vector's series, and groups of series by their labels.

use std::sync::Arc;

use foldhash::HashMap;
use loopscope_model::{Labels, label};

use super::budget::{Budget, Held};
use super::{Result, Scope};
use crate::expr::Grouping;

/// The labels that say what a metric is. An operation that changes what it measures drops all of them.
pub(super) fn names_the_metric(label: &str) -> bool {
    matches!(label, label::NAME | "__type__" | LAST_OF_THE_NAME)
}

const LAST_OF_THE_NAME: &str = "__unit__";
/// Looking at the clock costs a third as much as grouping a row.
const ROWS_BETWEEN_CHECKS: usize = 16;

/// One row for each series, no two with the same labels. Cloning is cheap.
#[derive(Clone)]
pub(super) struct Rows<'a> {
    labels: Arc<Held<'a, Vec<Labels>>>,
    /// Most operations drop the metric's name. Ignoring it from then on saves building new labels for every series.
    hides_name: bool,
    /// How many stored series it takes to compute all rows.
    pub cost: usize,
}

impl<'a> Rows<'a> {
    /// For labels whose text is shared with the source, or is no longer than that of other rows.
    pub fn new(scope: Scope<'a>, labels: Vec<Labels>, cost: usize) -> Result<Self> {
        Ok(Self::from_held(scope.budget().hold(labels.len())?.with(labels), cost))
    }

    pub fn from_held(labels: Held<'a, Vec<Labels>>, cost: usize) -> Self {
        Self { labels: Arc::new(labels), hides_name: false, cost }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// The cost of computing that many of the rows.
    pub fn cost_of(&self, rows: usize) -> usize {
        rows * self.cost / self.len().max(1)
    }

    pub fn labels(&self, row: usize) -> Labels {
        if self.hides_name { Labels::from_sorted(self.pairs(row)) } else { self.labels[row].clone() }
    }

    pub fn pairs(&self, row: usize) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.labels[row].iter().filter(|(name, _)| !(self.hides_name && names_the_metric(name)))
    }

    /// A missing label reads as `""`.
    pub fn get(&self, row: usize, name: &str) -> &str {
        if self.hides_name && names_the_metric(name) { "" } else { self.labels[row].get(name).unwrap_or_default() }
    }

    pub fn name(&self, row: usize) -> &str {
        self.get(row, label::NAME)
    }

    /// The same rows with no name, where that surely leaves them distinct.
    pub fn nameless(&self) -> Option<Self> {
        let name = |row| {
            let leading = self.pairs(row).take_while(|(name, _)| *name <= LAST_OF_THE_NAME);
            leading.filter(|(name, _)| names_the_metric(name))
        };
        let is_one_name = self.hides_name || (1..self.len()).all(|row| name(row).eq(name(0)));
        is_one_name.then(|| Self { hides_name: true, ..self.clone() })
    }

    /// Some of the rows, in the order given.
    pub fn pick(&self, scope: Scope<'a>, rows: &[usize]) -> Result<Self> {
        let labels = rows.iter().map(|&row| self.labels[row].clone()).collect();
        Ok(Self { hides_name: self.hides_name, ..Self::new(scope, labels, self.cost_of(rows.len()))? })
    }

    /// All rows, in order of labels.
    pub fn sorted(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by(|&a, &b| self.pairs(a).cmp(self.pairs(b)));
        order
    }

    /// Groups the rows that agree on the labels whose names pass, in order of first appearance.
    pub fn partition(&self, budget: &Budget, keep: impl Fn(&str) -> bool) -> Result<Partition> {
        let mut partition = Partition::default();
        let mut key = Vec::new();
        for row in 0..self.len() {
            if row.is_multiple_of(ROWS_BETWEEN_CHECKS) {
                budget.check_time()?;
            }
            let pairs = self.pairs(row).filter(|(name, _)| keep(name));
            write_key(&mut key, pairs.clone());
            if let Some(&group) = partition.groups.get(&key) {
                partition.members[group].push(row);
            } else {
                partition.groups.insert(key.clone(), partition.members.len());
                partition.members.push(vec![row]);
                partition.labels.push(Labels::from_sorted(pairs));
            }
        }
        Ok(partition)
    }
}

#[derive(Default)]
pub(super) struct Partition {
    /// What the members of each group have in common.
    pub labels: Vec<Labels>,
    pub members: Vec<Vec<usize>>,
    groups: HashMap<Vec<u8>, usize>,
}

impl Partition {
    /// For each of some other rows, the group that it would belong to.
    pub fn groups_of(&self, rows: &Rows, budget: &Budget, keep: impl Fn(&str) -> bool) -> Result<Vec<Option<usize>>> {
        let mut key = Vec::new();
        let group_of = |row| {
            budget.check_time()?;
            write_key(&mut key, rows.pairs(row).filter(|(name, _)| keep(name)));
            Ok(self.groups.get(&key).copied())
        };
        (0..rows.len()).map(group_of).collect()
    }
}

fn write_key<'a>(key: &mut Vec<u8>, pairs: impl Iterator<Item = (&'a str, &'a str)>) {
    /// Occurs in no UTF-8 text.
    const SEPARATOR: u8 = 0xff;
    key.clear();
    for text in pairs.flat_map(<[&str; 2]>::from) {
        key.extend_from_slice(text.as_bytes());
        key.push(SEPARATOR);
    }
}

impl Grouping {
    #[inline]
    pub(super) fn keeps(&self, name: &str) -> bool {
        match self {
            Self::Only(names) => names.iter().any(|other| other == name),
            Self::AllBut(names) => name != label::NAME && names.iter().all(|other| other != name),
        }
    }
}
