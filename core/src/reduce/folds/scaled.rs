//! The rescue of `f64` totals that leave its range: each carries a scale at which it fits.

use super::Fold;
use crate::reduce::fields::Whole;
use crate::reduce::scale::Scale;

/// The total of elements that were multiplied by `scale`.
#[derive(Clone, Copy)]
pub struct Scaled<V> {
    pub total: V,
    pub scale: Scale,
}

impl<V: Copy> Scaled<V> {
    /// What `total_at` gives at the largest scale, from `scale` down, at which it is in range.
    fn fit<T>(fold: impl Fold<T, Total = V>, mut scale: Scale, total_at: impl Fn(Scale) -> V) -> Self {
        loop {
            let total = total_at(scale);
            match scale.smaller() {
                Some(smaller) if !fold.is_in_range(total) => scale = smaller,
                _ => return Self { total, scale },
            }
        }
    }

    /// As [`Fold::merge`].
    #[inline(never)]
    pub fn merge<T>(self, fold: impl Fold<T, Total = V>, later: Self) -> Self {
        Self::fit(fold, self.scale.max(later.scale), |to| {
            fold.merge(fold.rescale(self.total, self.scale, to), fold.rescale(later.total, later.scale, to))
        })
    }

    /// As [`Fold::place`].
    pub fn place<T>(self, fold: impl Fold<T, Total = V>, first: usize, step: usize) -> Self {
        Self { total: fold.place(self.total, first, step), ..self }
    }
}

/// The fold `F`, one element at a time, with scaled totals.
#[derive(Clone, Copy)]
pub struct Scaling<F>(pub F);

impl<T: Copy, F: Fold<T>> Fold<T> for Scaling<F> {
    type Part = Whole<Option<Scaled<F::Total>>>;
    type Total = Whole<Scaled<F::Total>>;
    const ROWS: usize = 256;
    const IS_INDEXED: bool = F::IS_INDEXED;
    const IS_PAIRED: bool = F::IS_PAIRED;

    fn start(self, _: T) -> Self::Part {
        Whole(None)
    }

    fn step<const R: usize>(
        self,
        part: Self::Part,
        x: [T; R],
        y: [T; R],
        first: u32,
        gap: u32,
    ) -> Self::Part {
        Whole((0..R).fold(part.0, |earlier, at| {
            let one = Scaled::fit(self.0, Scale::UP, |scale| self.0.one_scaled(x[at], y[at], scale));
            let one = one.place(self.0, first as usize + at * gap as usize, 1);
            Some(earlier.map_or(one, |earlier| earlier.merge(self.0, one)))
        }))
    }

    fn close(self, part: Self::Part, _: usize) -> Self::Total {
        Whole(part.0.expect("a block has a row"))
    }

    fn merge(self, a: Self::Total, b: Self::Total) -> Self::Total {
        Whole(a.0.merge(self.0, b.0))
    }

    fn place(self, total: Self::Total, first: usize, step: usize) -> Self::Total {
        Whole(total.0.place(self.0, first, step))
    }
}
