//! Reductions on other devices. A device measures a [`Tally`]; merging and finishing stay here.

use num_complex::Complex;

use super::folds::Fold;
use super::ops::Reduction;
use crate::{Error, Shape, ShapeError};

/// What a reduction needs of a [`Tally`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs(u16);

impl Needs {
    /// Only the count.
    pub const NOTHING: Self = Self(0);
    /// `added`, of the elements.
    pub const VALUES: Self = Self(1);
    /// `added`, of their magnitudes.
    pub const ABSOLUTE: Self = Self(1 << 1);
    /// `added`, of their squared magnitudes.
    pub const SQUARES: Self = Self(1 << 2);
    /// `added`, of their products with a second view's.
    pub const PRODUCTS: Self = Self(1 << 3);
    /// `pivot`, `excess` and `deviations`.
    pub const SPREAD: Self = Self(1 << 4);
    /// `extremes[0]`.
    pub const LEAST: Self = Self(1 << 5);
    /// `extremes[1]`.
    pub const GREATEST: Self = Self(1 << 6);
    /// The positions in `extremes`.
    pub const POSITIONS: Self = Self(1 << 7);
    /// `magnitude`.
    pub const MAGNITUDE: Self = Self(1 << 8);
    /// NaN is left out, and counted in `skipped`.
    pub const SKIPPING: Self = Self(1 << 9);
    /// The caller's own code, which only a CPU can run.
    pub const CUSTOM: Self = Self(1 << 10);

    /// What `R` needs.
    pub const fn of<T, R: Reduction<T>>() -> Self {
        <R::Fold as Fold<T>>::NEEDS
    }

    /// These and `other`.
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether any of `other` is needed.
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// What a device found in some elements. Only the fields that its [`Needs`] name are read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// How many elements there were, skipped ones included.
    pub count: usize,
    /// How many were NaN and left out.
    pub skipped: usize,
    /// `f64` elements were multiplied by 2⁶⁰⁰ to this power, -1, 0 or 1, in the sums and the spread.
    pub scale: i8,
    /// A sum.
    pub added: Complex<f64>,
    /// The same, if it is of integers.
    pub added_exactly: i128,
    /// A number near the mean.
    pub pivot: Complex<f64>,
    /// The mean less the pivot.
    pub excess: Complex<f64>,
    /// The sum of the squared deviations from the mean.
    pub deviations: f64,
    /// The least and the greatest element, or the first NaN, with their positions. None if all were skipped.
    pub extremes: [Option<(f64, usize)>; 2],
    /// The greatest magnitude, or NaN.
    pub magnitude: f64,
}

/// Checks that the second view of a paired reduction has the shape of the first.
pub fn check_paired(first: &Shape, second: &Shape) -> Result<(), Error> {
    if first.rank() != second.rank() {
        return Err(ShapeError::RanksDiffer { first: first.rank(), second: second.rank() }.into());
    }
    let mut axes = second.dims().iter().zip(first.dims()).enumerate();
    match axes.find(|(_, (len, wanted))| len != wanted) {
        Some((axis, (&len, &wanted))) => Err(ShapeError::Mismatch { axis, len, wanted }.into()),
        None => Ok(()),
    }
}
