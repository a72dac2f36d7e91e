//! One series at every step.

use std::sync::Arc;

use loopscope_model::{Histogram, HistogramSample, STALE_NAN, Sample, UnixMillis, is_stale};

use super::budget::histogram_size;
use super::grid::Grid;
use crate::SeriesData;

/// What a series has at one step.
#[derive(Debug, Clone)]
pub(super) enum Cell {
    Float(f64),
    Histogram(Arc<Histogram>),
}

impl From<Histogram> for Cell {
    fn from(histogram: Histogram) -> Self {
        Self::Histogram(Arc::new(histogram))
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Column {
    /// A step with no float has the staleness marker, a NaN that no arithmetic produces.
    floats: Vec<f64>,
    /// Empty until the series has a histogram, and then as long as `floats`.
    histograms: Vec<Option<Arc<Histogram>>>,
}

impl Column {
    /// Makes it `len` steps of nothing, in the same buffers.
    pub fn reset(&mut self, len: usize) {
        self.floats.clear();
        self.floats.resize(len, STALE_NAN);
        self.histograms.clear();
    }

    pub fn len(&self) -> usize {
        self.floats.len()
    }

    /// Against the budget.
    pub fn size(&self) -> usize {
        self.len() + self.histograms().map(|(_, histogram)| histogram_size(histogram)).sum::<usize>()
    }

    #[inline]
    pub fn float(&self, step: usize) -> Option<f64> {
        Some(self.floats[step]).filter(|&value| !is_stale(value))
    }

    #[inline]
    pub fn histogram(&self, step: usize) -> Option<&Arc<Histogram>> {
        self.histograms.get(step)?.as_ref()
    }

    #[inline]
    pub fn get(&self, step: usize) -> Option<Cell> {
        self.float(step).map(Cell::Float).or_else(|| self.histogram(step).cloned().map(Cell::Histogram))
    }

    #[inline]
    pub fn has(&self, step: usize) -> bool {
        self.float(step).is_some() || self.histogram(step).is_some()
    }

    /// The steps at which it has anything.
    pub fn steps(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&step| self.has(step))
    }

    pub fn is_blank(&self) -> bool {
        self.steps().next().is_none()
    }

    #[inline]
    pub fn float_at_each_step(&self) -> impl Iterator<Item = Option<f64>> {
        self.floats.iter().map(|&value| (!is_stale(value)).then_some(value))
    }

    pub fn floats(&self) -> impl Iterator<Item = (usize, f64)> {
        self.floats.iter().copied().enumerate().filter(|&(_, value)| !is_stale(value))
    }

    pub fn histograms(&self) -> impl Iterator<Item = (usize, &Arc<Histogram>)> {
        self.histograms.iter().enumerate().filter_map(|(step, histogram)| Some((step, histogram.as_ref()?)))
    }

    pub fn has_histograms(&self) -> bool {
        self.histograms().next().is_some()
    }

    /// The step must have no histogram.
    #[inline]
    pub fn set_float(&mut self, step: usize, value: f64) {
        self.floats[step] = value;
    }

    #[inline]
    pub fn set(&mut self, step: usize, cell: Option<Cell>) {
        let (float, histogram) = match cell {
            Some(Cell::Float(value)) => (value, None),
            Some(Cell::Histogram(histogram)) => {
                self.histograms.resize(self.floats.len(), None);
                (STALE_NAN, Some(histogram))
            }
            None => (STALE_NAN, None),
        };
        self.floats[step] = float;
        if let Some(slot) = self.histograms.get_mut(step) {
            *slot = histogram;
        }
    }

    /// Replaces or removes each float.
    #[inline]
    pub fn map_floats(&mut self, mut change: impl FnMut(usize, f64) -> Option<f64>) {
        for (step, value) in self.floats.iter_mut().enumerate().filter(|(_, value)| !is_stale(**value)) {
            *value = change(step, *value).unwrap_or(STALE_NAN);
        }
    }

    /// Replaces or removes each histogram.
    pub fn map_histograms(&mut self, mut change: impl FnMut(usize, Arc<Histogram>) -> Option<Cell>) {
        for step in 0..self.histograms.len() {
            if let Some(histogram) = self.histograms[step].take() {
                self.set(step, change(step, histogram));
            }
        }
    }

    pub fn drop_histograms(&mut self) {
        self.histograms.clear();
    }

    pub fn retain_steps(&mut self, keep: impl Fn(usize) -> bool) {
        (0..self.len()).filter(|&step| !keep(step)).for_each(|step| self.set(step, None));
    }

    /// Takes on what `other` has. Returns false if both have something at one step.
    #[must_use]
    pub fn absorb(&mut self, other: &Self) -> bool {
        other.steps().all(|step| {
            let was_free = !self.has(step);
            self.set(step, other.get(step));
            was_free
        })
    }

    /// Replaces the contents of `data`.
    pub fn write_samples(&self, grid: Grid, data: &mut SeriesData) {
        let time = |step| UnixMillis(grid.time(step));
        data.floats.clear();
        data.floats.reserve_exact(self.floats().count());
        data.floats.extend(self.floats().map(|(step, value)| Sample { time: time(step), value }));
        data.histograms.clear();
        for (step, histogram) in self.histograms() {
            data.histograms.push(HistogramSample { time: time(step), histogram: Histogram::clone(histogram) });
        }
    }
}
