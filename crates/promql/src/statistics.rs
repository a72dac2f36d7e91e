//! Summaries of floats, shared by aggregations across series and functions over time.

/// A summary that can take values one by one, and can be made from the summaries of two parts.
pub(crate) trait Fold: Copy + Send {
    const EMPTY: Self;

    fn add(self, value: f64) -> Self;

    fn merge(self, other: Self) -> Self;

    fn of(values: impl IntoIterator<Item = f64>) -> Self {
        values.into_iter().fold(Self::EMPTY, Self::add)
    }
}

/// For when only the number of values matters.
impl Fold for () {
    const EMPTY: Self = ();

    fn add(self, _: f64) {}

    fn merge(self, (): Self) {}
}

/// A sum that keeps what rounding takes from it, so that the order of the values all but stops mattering.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sum {
    rounded: f64,
    lost: f64,
}

impl Sum {
    #[inline]
    pub fn value(self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.lost } else { self.rounded }
    }
}

impl Fold for Sum {
    const EMPTY: Self = Self { rounded: 0.0, lost: 0.0 };

    /// Knuth's two-sum, which has no branches.
    #[inline]
    fn add(self, value: f64) -> Self {
        let rounded = self.rounded + value;
        let taken = rounded - self.rounded;
        Self { rounded, lost: self.lost + ((self.rounded - (rounded - taken)) + (value - taken)) }
    }

    #[inline]
    fn merge(self, other: Self) -> Self {
        Self { lost: self.lost + other.lost, ..self }.add(other.rounded)
    }
}

/// A mean that is finite whenever the values are, even where their sum is not.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mean {
    sum: Sum,
    shrunk: f64,
}

impl Mean {
    /// A power of two, so that scaling by it loses nothing.
    const SCALE: f64 = (1_u64 << 40) as f64;

    pub fn value(self, count: f64) -> f64 {
        let sum = self.sum.value();
        if sum.is_finite() { sum / count } else { self.shrunk / count * Self::SCALE }
    }
}

impl Fold for Mean {
    const EMPTY: Self = Self { sum: Sum::EMPTY, shrunk: 0.0 };

    #[inline]
    fn add(self, value: f64) -> Self {
        Self { sum: self.sum.add(value), shrunk: self.shrunk + value / Self::SCALE }
    }

    #[inline]
    fn merge(self, other: Self) -> Self {
        Self { sum: self.sum.merge(other.sum), shrunk: self.shrunk + other.shrunk }
    }
}

/// The greatest or the least value. It is NaN only if all are.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extreme<const GREATEST: bool>(pub f64);

pub(crate) type Max = Extreme<true>;
pub(crate) type Min = Extreme<false>;

impl<const GREATEST: bool> Fold for Extreme<GREATEST> {
    const EMPTY: Self = Self(f64::NAN);

    #[inline]
    fn add(self, value: f64) -> Self {
        Self(if GREATEST { self.0.max(value) } else { self.0.min(value) })
    }

    #[inline]
    fn merge(self, other: Self) -> Self {
        self.add(other.0)
    }
}

/// The population variance, by Welford's method.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Spread {
    pub fn variance(self) -> f64 {
        self.squares / self.count
    }
}

impl Fold for Spread {
    const EMPTY: Self = Self { count: 0.0, mean: 0.0, squares: 0.0 };

    #[inline]
    fn add(self, value: f64) -> Self {
        let (count, gap) = (self.count + 1.0, value - self.mean);
        let mean = self.mean + gap / count;
        Self { count, mean, squares: self.squares + gap * (value - mean) }
    }

    fn merge(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let (count, gap) = (self.count + other.count, other.mean - self.mean);
        let between = gap * gap * self.count * other.count / count;
        Self { count, mean: self.mean + gap * other.count / count, squares: self.squares + other.squares + between }
    }
}

/// A float as an integer of the same order, with NaN below all else.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ordered(i64);

impl Ordered {
    #[inline]
    pub fn new(value: f64) -> Self {
        Self(if value.is_nan() { i64::MIN } else { Self::flip(value.to_bits().cast_signed()) })
    }

    #[inline]
    pub fn value(self) -> f64 {
        f64::from_bits(Self::flip(self.0).cast_unsigned())
    }

    /// The bits of a negative float grow with its magnitude.
    #[inline]
    fn flip(bits: i64) -> i64 {
        if bits < 0 { bits ^ i64::MAX } else { bits }
    }
}

/// What PromQL answers for a quantile that is not between 0 and 1.
pub(crate) fn quantile_out_of_range(q: f64) -> Option<f64> {
    (!(0.0..=1.0).contains(&q)).then_some(q * f64::INFINITY)
}

/// Interpolates between the two nearest values. There must be at least one.
pub(crate) fn quantile(q: f64, sorted: &[Ordered]) -> f64 {
    quantile_out_of_range(q).unwrap_or_else(|| {
        let rank = q * (sorted.len() - 1) as f64;
        let below = rank as usize;
        let (above, weight) = ((below + 1).min(sorted.len() - 1), rank - below as f64);
        sorted[below].value() * (1.0 - weight) + sorted[above].value() * weight
    })
}
