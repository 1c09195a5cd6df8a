//! `bins` in one round trip, for one signal or thousands.
//!
//! The device chooses the rows to open by itself, and core then proves that no other could have mattered.
//! A signal for which that fails is searched in the usual way.

use rayon::prelude::*;
use spectile_core::backend::prove;
use spectile_core::{Bin, Error, Found, Real, Report};

use super::feed::Input;
use super::layout::Layout;
use super::select::{List, MOST_WANTED, Selection};
use super::sweep::{Keep, Loading, Sweeper};

pub struct Guess {
    selection: Selection,
    slots: usize,
}

impl Guess {
    /// A guess at the `k` largest bins that opens a few rows, or else every row.
    pub fn new(layout: &Layout, k: usize, opens_all: bool) -> Option<Self> {
        let (wanted, buckets) = (k.min(layout.geometry.bins()), layout.geometry.buckets());
        let selection = Selection { wanted: Some(wanted), floor: 0, capacity: 2 * wanted + 12 };
        let guess = Self { selection, slots: if opens_all { buckets } else { buckets.min(2 * wanted + 8) } };
        ((1..=MOST_WANTED).contains(&wanted) && guess.most_signals(layout) > 0).then_some(guess)
    }

    /// How many signals fit at once.
    pub fn most_signals(&self, layout: &Layout) -> usize {
        let words = Selection::words(self.selection.capacity, layout.is_double()).max(self.selection.piles());
        (layout.slots / self.slots)
            .min(layout.small_bytes / (4 * words).max(layout.geometry.rows * layout.real_bytes()))
    }

    pub fn opens_all(&self, layout: &Layout) -> bool {
        self.slots == layout.geometry.buckets()
    }

    /// Each signal's bins, if they have been proved.
    pub async fn run<T: Real>(
        &self,
        sweeper: Sweeper<'_>,
        input: Input<'_>,
    ) -> Result<Vec<Option<Found<Vec<Bin<T>>>>>, Error> {
        let Sweeper { context, layout, signals } = sweeper;
        let (mut rows, lists) = (sweeper.rows(self.slots)?, sweeper.lists(self.selection)?);
        let estimates = (!self.opens_all(layout))
            .then(|| sweeper.sweep(input, Loading::PLAIN, Keep::Probe))
            .transpose()?;
        sweeper.choose(estimates.as_ref(), &rows, &lists)?;
        drop(estimates);
        sweeper.sweep(input, Loading::PLAIN, Keep::Rows(&rows, Some((&lists.found, lists.words))))?;
        sweeper.open(&mut rows)?;
        sweeper.select(&rows, None, &lists)?;
        let words: Vec<u32> = context.read(&lists.found, signals * lists.words).await?;

        let (geometry, wanted) = (&layout.geometry, self.selection.wanted.unwrap_or(0));
        let proved = |words: &[u32]| {
            let list = Some(List(words)).filter(|list| list.count() <= self.selection.capacity)?;
            let mut bins: Vec<_> = list
                .bins(geometry)
                .map(|(bucket, place, value)| geometry.bin(bucket, place, value))
                .collect();
            prove(&mut bins, wanted, list.bound(layout.is_double()))?;
            bins.truncate(wanted);
            Some(Found { list: bins, report: Report::exact(context.info.id, geometry, 1, list.opened()) })
        };
        // Below this, waking the threads takes longer than sorting. A job with a turn must not wait for them.
        Ok(if signals < 512 || context.is_capped() {
            words.chunks_exact(lists.words).map(proved).collect()
        } else {
            words.par_chunks_exact(lists.words).with_min_len(128).map(proved).collect()
        })
    }
}
