//! A job's side of a sampled run, and what it gives.

use core::borrow::Borrow;
use core::fmt::{self, Debug, Display};
use core::ops::Deref;

use bytemuck::Pod;

use super::Lattice;
use super::sampling::{Sampling, Survey};
use crate::{Error, Item, Job, Real};

/// A bin or a peak, which it dereferences to, and how far off it may be.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Bounded<Item, Bound> {
    /// The bin or peak.
    pub item: Item,
    /// For a bin, the greatest distance from its true value. It is zero in an exact result.
    pub bound: Bound,
}

impl<Item, Bound> Deref for Bounded<Item, Bound> {
    type Target = Item;

    fn deref(&self) -> &Item {
        &self.item
    }
}

impl<Item, Bound> Borrow<Item> for Bounded<Item, Bound> {
    fn borrow(&self) -> &Item {
        &self.item
    }
}

impl<Item: Display, Bound: fmt::LowerExp> Display for Bounded<Item, Bound> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ± {:.1e}", self.item, self.bound)
    }
}

/// A job that can be sampled: [`crate::Bins`] or [`crate::Peaks`].
pub trait SampledJob: Job + Listing {
    /// How far off an item may be.
    type Bound: Pod + Debug + Default + Send + Sync;
}

/// What job `J` finds by sampling samples of type `S`.
pub type Estimate<S, J> = Bounded<Item<S, J>, <J as SampledJob>::Bound>;

/// The last step of a search. It cannot be named outside the crate.
pub trait Listing {
    /// Lists what the tones give, and checks that on fresh samples. The list is left in `memory`.
    fn conclude<T: Real>(
        &self,
        sampling: &mut Sampling<'_, T>,
        check: &Check<T>,
        memory: &mut [u8],
    ) -> Result<Verdict<T>, Error>;

    /// The first `count` items of that list.
    fn list<T: Real>(memory: &mut [u8], count: usize) -> &[Bounded<Self::Item<T>, Self::Bound>]
    where
        Self: SampledJob;
}

/// How to check a list.
pub struct Check<T> {
    /// Scattered columns that the tones owe nothing to.
    pub(super) lattice: Lattice,
    /// The limit that they are expected to give.
    pub(super) forecast: T,
    /// Whether reading more would reveal no weaker tone, so that a short list may stand.
    pub(super) is_deepest: bool,
}

/// How a check ended.
pub enum Verdict<T> {
    /// The list has `count` items, and nothing that it leaves out is over `limit`.
    Stands { count: usize, limit: f64, left: Survey<T> },
    /// More samples may settle it.
    ReadMore,
    /// Only the exact method can.
    GiveUp,
}

impl<T: Real> Survey<T> {
    /// Whether a list of `count` may stand, given this survey of its check. A list that `is_full` has all
    /// that was asked for, and nothing that was missed could displace any of it.
    pub(super) fn supports(&self, count: usize, is_full: bool, check: &Check<T>) -> bool {
        // A check that finds much more than the last round did has met something brief.
        let is_as_expected = self.is_in_range() && self.limit() <= check.forecast * T::of(4.0);
        is_as_expected && (is_full || self.is_clean() || (check.is_deepest && self.is_flat() && count > 0))
    }
}

/// A sampled list has room for no more than this. A job that would fill it goes to the exact method.
pub(super) const fn listed(k: usize) -> usize {
    if k < 4096 { k } else { 4096 }
}
