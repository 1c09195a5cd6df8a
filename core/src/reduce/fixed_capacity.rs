//! Results in `heapless` vectors, for programs with no allocator.

use core::mem::MaybeUninit;

use heapless::vec::VecView;

use super::{Element, Reducer, Reduction};
use crate::{Axis, Error, Partition, Team, View};

impl<W: Team> Reducer<W> {
    /// As [`Reducer::axes_into`], but `results` is emptied and then takes as many as there are.
    ///
    /// # Errors
    /// Also if its capacity is too small.
    pub fn axes_into_heapless<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
        results: &mut VecView<R::Output>,
    ) -> Result<(), Error> {
        let count = view.shape().without(axes)?.len();
        // SAFETY: it sets every result, or fails.
        unsafe { fill(results, count, |places| self.axes_into(view, axes, reduction, places)) }
    }

    /// As [`Reducer::tiles_into`], but `results` is emptied and then takes as many as there are.
    ///
    /// # Errors
    /// Also if its capacity is too small.
    pub fn tiles_into_heapless<T: Element, R: Reduction<T>>(
        &self,
        tiles: &Partition<View<'_, T>>,
        reduction: R,
        results: &mut VecView<R::Output>,
    ) -> Result<(), Error> {
        // SAFETY: it sets every result, or fails.
        unsafe { fill(results, tiles.counts().len(), |places| self.tiles_into(tiles, reduction, places)) }
    }
}

/// # Safety
/// `set` initialises all that it is given, unless it fails.
unsafe fn fill<O>(
    results: &mut VecView<O>,
    count: usize,
    set: impl FnOnce(&mut [MaybeUninit<O>]) -> Result<(), Error>,
) -> Result<(), Error> {
    results.clear();
    let (needed, given) = (count.saturating_mul(size_of::<O>()), results.capacity() * size_of::<O>());
    // SAFETY: the storage holds this many items, and an empty vector uses none of them.
    let places = unsafe { core::slice::from_raw_parts_mut(results.as_mut_ptr().cast(), results.capacity()) };
    set(places.get_mut(..count).ok_or(Error::TooLittleMemory { needed, given })?)?;
    // SAFETY: the caller's promise.
    unsafe { results.set_len(count) };
    Ok(())
}
