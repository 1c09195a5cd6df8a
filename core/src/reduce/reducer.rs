//! The entry points: arguments are checked here, once.

use core::mem::MaybeUninit;
use core::slice;

use super::element::Element;
use super::engine::Engine;
use super::job::run;
use super::nest::Grouping;
use super::ops::Reduction;
use super::small;
use crate::{Axis, Error, Level, OneThread, Partition, Team, View};

/// Runs reductions on the CPU, with one instruction set and one team of threads. It never allocates.
///
/// ```
/// use spectile_core::reduce::{Max, Mean, Reducer};
/// use spectile_core::{Axis, View};
///
/// let frames = View::new(&[1i16, 10, 3, 20, 5, 60], &[3, 2])?;
/// let mut means = [0.0; 2];
/// Reducer::new().axes_into(frames, &[Axis(0)], Mean, &mut means)?;
/// assert_eq!((means, Reducer::new().all(frames, Max)?), ([3.0, 30.0], 60));
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reducer<W = OneThread> {
    level: Level,
    team: W,
}

/// A place for a result of type `O`: an `O`, or a `MaybeUninit<O>`.
pub trait Slot<O>: sealed::HoldsOne<O> {}

impl<O, S: sealed::HoldsOne<O>> Slot<O> for S {}

mod sealed {
    /// Has the layout of `O`, and may be given any `O`.
    pub trait HoldsOne<O> {}

    impl<O> HoldsOne<O> for O {}
    impl<O> HoldsOne<O> for core::mem::MaybeUninit<O> {}
}

impl Reducer {
    /// One thread, and the best instruction set that the build target guarantees.
    pub const fn new() -> Self {
        Self { level: Level::baseline(), team: OneThread }
    }
}

impl Default for Reducer {
    fn default() -> Self {
        Self::new()
    }
}

impl<W: Team> Reducer<W> {
    /// The given instruction set and threads. Neither changes any bit of a result.
    pub const fn with(level: Level, team: W) -> Self {
        Self { level, team }
    }

    /// Reduces a whole view, or a slice, to one result.
    #[inline]
    pub fn all<'a, T: Element, R: Reduction<T>>(
        &self,
        view: impl Into<View<'a, T>>,
        reduction: R,
    ) -> Result<R::Output, Error> {
        let view = view.into();
        if let Some(engine) = self.over_slices(&view, &reduction)
            // SAFETY: the views are slices of this length.
            && let Some(result) = unsafe { small::slice(&engine, reduction, view.len()) }
        {
            return Ok(result);
        }
        let mut result = MaybeUninit::uninit();
        run(
            self.level,
            &self.team,
            &{ view },
            Grouping::Axes(u32::MAX),
            reduction,
            slice::from_mut(&mut result),
        )?;
        // SAFETY: `run` has set every result.
        Ok(unsafe { result.assume_init() })
    }

    /// Reduces `axes`, and writes the results in the row-major order of the other axes.
    ///
    /// `results` must have the length of [`Shape::without`](crate::Shape::without). Each is set on `Ok`.
    #[inline]
    pub fn axes_into<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
        results: &mut [impl Slot<R::Output>],
    ) -> Result<(), Error> {
        let set = view.shape().axis_set(axes.iter().copied())?;
        view.shape().without_set(set).expect_len(results.len())?;
        let results = as_uninit(results);
        if let (&[height, width], &[Axis(axis)]) = (view.shape().dims(), axes)
            && let Some(engine) = self.over_slices(&view, &reduction)
            // SAFETY: the views are slices of this shape, and there is a place for each result.
            && unsafe { small::matrix(&engine, reduction, [height, width], axis, results) }
        {
            return Ok(());
        }
        run(self.level, &self.team, &{ view }, Grouping::Axes(set), reduction, results)
    }

    /// Reduces each tile (pooling), and writes the results in the tiles' order.
    ///
    /// `results` must have one place for each tile. Each is set on `Ok`.
    pub fn tiles_into<T: Element, R: Reduction<T>>(
        &self,
        tiles: &Partition<View<'_, T>>,
        reduction: R,
        results: &mut [impl Slot<R::Output>],
    ) -> Result<(), Error> {
        tiles.counts().expect_len(results.len())?;
        run(
            self.level,
            &self.team,
            tiles.view(),
            Grouping::Tiles(tiles.tiling()),
            reduction,
            as_uninit(results),
        )
    }

    /// An engine, if the view is a row-major slice and any second view is one of the same shape.
    #[inline(always)]
    fn over_slices<'a, T: Element, R: Reduction<T>>(
        &self,
        x: &View<'a, T>,
        reduction: &'a R,
    ) -> Option<Engine<'a, T, R::Fold, true>> {
        x.as_slice()?;
        let y = match reduction.other() {
            Some(y) => y.as_slice().filter(|_| y.shape() == x.shape()).map(|_| y)?,
            None => x,
        };
        Some(Engine::new(reduction.folds().0, self.level, x, y))
    }
}

fn as_uninit<O>(slots: &mut [impl Slot<O>]) -> &mut [MaybeUninit<O>] {
    // SAFETY: a slot has the layout of `O`, and `run` writes only valid values.
    unsafe { slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), slots.len()) }
}
