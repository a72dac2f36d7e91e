//! Aggregations that take in each series as it is read, and keep only a running summary for each step.

use loopscope_model::Histogram;

use super::Groups;
use crate::catalog::Aggregator;
use crate::eval::Result;
use crate::eval::budget::{Hold, histogram_size, size_of_bytes};
use crate::eval::column::{Cell, Column};
use crate::eval::vector::Vector;
use crate::histogram::{self, Mismatch};
use crate::note::Note;
use crate::statistics::Fold;

/// `finish` gets a step's fold and the number of values in it.
pub(super) fn apply<'a, F: Fold + 'a>(groups: Groups<'a>, finish: fn(F, f64) -> f64) -> Result<Vector<'a>> {
    Ok(Vector::new(groups.input.scope, groups.rows()?, move |group, column, worker| {
        let blocks = groups.in_blocks(group, worker, |rows, worker| {
            let mut summary = Summary::<F>::new(&groups)?;
            groups.input.scan(rows.iter().copied(), worker, |_, column| summary.add(&groups, column))?;
            Ok(summary)
        })?;
        let mut blocks = blocks.into_iter();
        let Some(mut summary) = blocks.next() else { return Ok(()) };
        blocks.try_for_each(|block| summary.merge(block))?;
        summary.write(&groups, group, finish, column);
        Ok(())
    }))
}

struct Summary<'a, F> {
    folds: Vec<F>,
    counts: Vec<u32>,
    /// Empty until there is a histogram to add, and then one for each step.
    histograms: Vec<HistogramSum>,
    hold: Hold<'a>,
}

#[derive(Clone, Default)]
enum HistogramSum {
    #[default]
    Empty,
    Of(Box<Histogram>, u32),
    Failed(Mismatch),
}

impl<'a, F: Fold> Summary<'a, F> {
    fn new(groups: &Groups<'a>) -> Result<Self> {
        let scope = groups.input.scope;
        let hold = scope.budget().hold(scope.grid.len * size_of_bytes(size_of::<F>()))?;
        Ok(Self {
            folds: vec![F::EMPTY; scope.grid.len],
            counts: vec![0; scope.grid.len],
            histograms: Vec::new(),
            hold,
        })
    }

    fn add(&mut self, groups: &Groups, column: &Column) -> Result<()> {
        for ((fold, count), value) in self.folds.iter_mut().zip(&mut self.counts).zip(column.float_at_each_step()) {
            if let Some(value) = value {
                (*fold, *count) = (fold.add(value), *count + 1);
            }
        }
        match groups.aggregator {
            _ if !column.has_histograms() => {}
            Aggregator::Sum | Aggregator::Avg => {
                column.histograms().try_for_each(|(step, histogram)| self.add_histograms(step, histogram, 1))?;
            }
            Aggregator::Count | Aggregator::Group => column.histograms().for_each(|(step, _)| self.counts[step] += 1),
            _ => groups.note_ignored_histogram(),
        }
        Ok(())
    }

    fn histogram_sum(&mut self, step: usize) -> &mut HistogramSum {
        self.histograms.resize(self.folds.len(), HistogramSum::Empty);
        &mut self.histograms[step]
    }

    /// Adds what is the sum of `count` histograms.
    fn add_histograms(&mut self, step: usize, addend: &Histogram, count: u32) -> Result<()> {
        let slot = self.histogram_sum(step);
        let mut growth = 0;
        match slot {
            HistogramSum::Empty => {
                *slot = HistogramSum::Of(Box::new(addend.clone()), count);
                growth = histogram_size(addend);
            }
            HistogramSum::Of(sum, so_far) => {
                let size = histogram_size(sum);
                *so_far += count;
                match histogram::add(sum, addend) {
                    Ok(()) => growth = histogram_size(sum).saturating_sub(size),
                    Err(mismatch) => *slot = HistogramSum::Failed(mismatch),
                }
            }
            HistogramSum::Failed(_) => {}
        }
        self.hold.grow(growth)
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        for step in 0..self.folds.len() {
            self.folds[step] = self.folds[step].merge(other.folds[step]);
            self.counts[step] += other.counts[step];
        }
        for (step, sum) in other.histograms.into_iter().enumerate() {
            match sum {
                HistogramSum::Empty => {}
                HistogramSum::Of(sum, count) => self.add_histograms(step, &sum, count)?,
                HistogramSum::Failed(_) => *self.histogram_sum(step) = sum,
            }
        }
        Ok(())
    }

    fn write(self, groups: &Groups, group: usize, finish: fn(F, f64) -> f64, column: &mut Column) {
        for (step, &count) in self.counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
            column.set_float(step, finish(self.folds[step], count.into()));
        }
        let give_up = |note| -> Option<Cell> {
            groups.input.scope.notes().add(note);
            None
        };
        for (step, sum) in self.histograms.into_iter().enumerate() {
            let cell = match sum {
                HistogramSum::Empty => continue,
                HistogramSum::Failed(mismatch) => {
                    give_up(mismatch.note(groups.input.rows.name(groups.partition.members[group][0])))
                }
                HistogramSum::Of(..) if column.has(step) => give_up(Note::FloatsAndHistogramsAggregated),
                HistogramSum::Of(sum, count) if groups.aggregator == Aggregator::Avg => {
                    Some(histogram::divided(*sum, count.into()).into())
                }
                HistogramSum::Of(sum, _) => Some((*sum).into()),
            };
            column.set(step, cell);
        }
    }
}
