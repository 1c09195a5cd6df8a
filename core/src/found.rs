//! Results, and what they say about how they were made.

use core::fmt;
use core::ops::Deref;

use crate::Device;

/// The bins or peaks that a run found, strongest first. It dereferences to a slice of them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Found<List> {
    /// The bins or peaks.
    pub list: List,
    /// How they were found.
    pub report: Report,
}

/// How a result was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Report {
    /// The device that did the work.
    pub device: Device,
    /// What the result rests on.
    pub evidence: Evidence,
    /// How many of the signal's samples were read, each counted once; by sampling, a few may count twice.
    pub samples_read: usize,
    /// How many times they were transformed, or how many rounds of samples were read.
    pub passes: usize,
    /// How many buckets the spectrum was divided into.
    pub buckets: usize,
    /// How many times a bucket was opened, or how many tones sampling fitted.
    pub buckets_opened: usize,
}

/// What a result rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Evidence {
    /// Every sample was read, and nothing that was left out could have won.
    Exact,
    /// Only some samples were read, so it holds for a steady signal alone.
    Sampled {
        /// No bin that was left out has a greater magnitude, or no steady tone a greater amplitude.
        limit: f64,
    },
}

// A limit is never NaN.
impl Eq for Evidence {}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Exact => "exact",
            Self::Sampled { .. } => "sampled",
        })
    }
}

impl<List> Found<List> {
    /// Changes the list and keeps the report: `found.map(<[_]>::to_vec)` outlives its plan.
    pub fn map<Other>(self, change: impl FnOnce(List) -> Other) -> Found<Other> {
        Found { list: change(self.list), report: self.report }
    }
}

impl<Item: Copy> Found<&[Item]> {
    /// A copy of the strongest `K`, or of all if there are fewer, which frees the plan's scratch.
    pub fn to_heapless<const K: usize>(&self) -> Found<heapless::Vec<Item, K>> {
        let mut list = heapless::Vec::new();
        let _ = self.list.iter().try_for_each(|&item| list.push(item));
        Found { list, report: self.report }
    }
}

impl<List: Deref> Deref for Found<List> {
    type Target = List::Target;

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

impl<List: IntoIterator> IntoIterator for Found<List> {
    type Item = List::Item;
    type IntoIter = List::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl<'a, Item: 'a, List: Deref<Target = [Item]>> IntoIterator for &'a Found<List> {
    type Item = &'a Item;
    type IntoIter = core::slice::Iter<'a, Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.iter()
    }
}
