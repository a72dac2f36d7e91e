//! Cuts a model's features into windows, and compares each with the reference.

use std::collections::{BTreeMap, BTreeSet};

use loopscope_drift::{Comparison, Profile};
use loopscope_serving::Period;
use loopscope_store::Store;

use super::shelf::Shelf;
use super::{LEAST_ROWS, MOST_WINDOWS, Reference, Window, policy, stream};
use crate::Result;

/// So that a row at the very end of a range is in it.
const MILLISECOND: f64 = 0.001;
/// The window that ends now is made this many times longer, in turn, while it has too few rows.
const STRETCHES: [f64; 3] = [1.0, 4.0, 24.0];

/// The inputs of one model. With no reference, its features are described and not scored.
pub struct Inputs<'a> {
    pub store: &'a dyn Store,
    pub model: &'a str,
    pub reference: Option<&'a Reference>,
}

/// Where the windows of a range lie.
struct Cut {
    step: f64,
    /// With their rows.
    periods: Vec<(Period, u64)>,
}

impl Inputs<'_> {
    /// In order. They lie on multiples of their length, so the first may begin before the range, and the last may
    /// still be filling when it ends.
    pub fn windows(&self, range: Period) -> Result<Vec<Window>> {
        self.read(self.cut(range)?, range)
    }

    /// The last that has enough rows, or else the last.
    pub fn latest(&self, range: Period) -> Result<Option<Window>> {
        let mut cut = self.cut(range)?;
        let latest = cut.periods.iter().rfind(|(_, rows)| *rows >= LEAST_ROWS).or(cut.periods.last());
        cut.periods = latest.copied().into_iter().collect();
        Ok(self.read(cut, range)?.pop())
    }

    /// The one that ends now, if it has enough rows.
    pub fn trailing(&self, now: f64) -> Result<Option<Window>> {
        for stretch in STRETCHES {
            let period = Period::new(now - stretch * f64::from(self.window_seconds()), now + MILLISECOND);
            stream::check_cost(self.model, stream::readings(self.store, self.model, period)?)?;
            match stream::profile(self.store, self.model, period)? {
                Profile { rows: 0, .. } => break,
                Profile { rows: ..LEAST_ROWS, .. } => {}
                profile => return Ok(Some(self.compare(period, &profile))),
            }
        }
        Ok(None)
    }

    /// The features that came in the period, as the store spells them.
    pub fn features(&self, period: Period) -> Result<BTreeSet<String>> {
        stream::features(self.store, self.model, period)
    }

    fn window_seconds(&self) -> u32 {
        self.reference.map_or(Reference::USUAL_WINDOW_SECONDS, |reference| reference.window_seconds)
    }

    fn cut(&self, range: Period) -> Result<Cut> {
        let mut step = f64::from(self.window_seconds());
        let whole = Period::new((range.start / step).floor() * step, range.end + MILLISECOND);
        let mut rows = stream::rows_by_step(self.store, self.model, whole, self.window_seconds())?;
        loop {
            let mut periods = gathered(&rows, step);
            if periods.len() <= MOST_WINDOWS {
                if let Some((first, _)) = periods.first_mut() {
                    first.start = first.start.max(whole.start);
                }
                return Ok(Cut { step, periods });
            }
            let mut doubled = BTreeMap::new();
            rows.into_iter().for_each(|(place, rows)| *doubled.entry(place.div_euclid(2)).or_default() += rows);
            (rows, step) = (doubled, 2.0 * step);
        }
    }

    fn read(&self, Cut { step, periods }: Cut, range: Period) -> Result<Vec<Window>> {
        let shelf = Shelf { store: self.store, model: self.model, step };
        let (mut windows, mut unread) = (Vec::new(), Vec::new());
        for (period, rows) in periods {
            match shelf.get(period, rows)? {
                Some(profile) => windows.push(self.compare(period, &profile)),
                None => unread.push((period, rows)),
            }
        }
        let width = stream::width(self.store, self.model, range)?;
        stream::check_cost(self.model, unread.iter().map(|(_, rows)| rows * width).sum())?;
        for (period, _) in unread {
            let so_far = Period::new(period.start, period.end.min(range.end + MILLISECOND));
            let profile = stream::profile(self.store, self.model, so_far)?;
            if so_far == period {
                shelf.put(period, &profile);
            }
            windows.push(self.compare(period, &profile));
        }
        windows.sort_by(|a, b| a.period.start.total_cmp(&b.period.start));
        Ok(windows)
    }

    fn compare(&self, period: Period, profile: &Profile) -> Window {
        let nothing = Profile::default();
        let reference = self.reference.map_or(&nothing, |reference| &reference.profile);
        Window { period, comparison: Comparison::of_profiles(reference, profile, &policy()) }
    }
}

/// Joins each step that has too few rows to those after it.
fn gathered(rows: &BTreeMap<i64, u64>, step: f64) -> Vec<(Period, u64)> {
    let mut periods: Vec<(Period, u64)> = Vec::new();
    for (&place, &rows) in rows {
        let own = Period::new(place as f64 * step, (place + 1) as f64 * step);
        match periods.last_mut() {
            Some((period, so_far)) if *so_far < LEAST_ROWS => (period.end, *so_far) = (own.end, *so_far + rows),
            _ => periods.push((own, rows)),
        }
    }
    periods
}
