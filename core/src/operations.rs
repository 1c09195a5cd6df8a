//! The bulk operations that a device supplies. Core decides what to ask for; a back end measures.

use num_complex::Complex;

use crate::sample::Source;
use crate::sparse::{Geometry, Shortlist};
use crate::{Bin, Device, Error, Real};

/// A signal and what to do to each sample as it is loaded: `(sample·scale − offset)·window`.
/// The window is the one that the back end was set up with.
#[derive(Clone, Copy)]
pub struct Load<'a, T> {
    /// The samples.
    pub source: &'a dyn Source<T>,
    /// A power of two that keeps squares in range.
    pub scale: T,
    /// An estimate of the scaled mean. It is zero where there is no window.
    pub offset: Complex<T>,
}

/// A bucket whose row the back end holds.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Row {
    /// The bucket.
    pub bucket: u32,
    /// Where its row is held.
    pub slot: u32,
}

/// A device set up for one [`Geometry`] and window.
///
/// It has a fixed number of slots, each of which holds one bucket's row, and then its bins.
/// Results must not depend on which rows are kept, or on the pass that made them.
pub trait Backend<T: Real> {
    /// The device, for reports.
    fn device(&self) -> Device;

    /// How the signal is viewed as a matrix.
    fn geometry(&self) -> Geometry;

    /// How many rows it can hold at once: at least one.
    fn slots(&self) -> usize;

    /// Estimates each bucket's energy from a few columns.
    /// A [`Backend::sweep`] of the same load follows, and may reuse the work.
    fn probe(&mut self, load: Load<'_, T>, energies: &mut [T]) -> Result<(), Error>;

    /// Transforms every column, and keeps the row of bucket `keep[i]` in slot `i`.
    /// If asked, gives for each bucket at least the summed power of its bins.
    fn sweep(&mut self, load: Load<'_, T>, keep: &[u32], energies: Option<&mut [T]>) -> Result<(), Error>;

    /// Turns `rows`, which are in rising order of slot, into bins.
    /// Writes the greatest power in each to `strongest[bucket]`.
    fn open(&mut self, rows: &[Row], strongest: &mut [T]) -> Result<(), Error>;

    /// Offers `shortlist` each bin of an opened row whose power reaches both its threshold and,
    /// if given, the `gates` entry at the bin's place in the row.
    fn select(
        &mut self,
        row: Row,
        gates: Option<&[T]>,
        shortlist: &mut Shortlist<'_, T>,
    ) -> Result<(), Error>;

    /// The bins of an opened row.
    fn bins(&mut self, row: Row) -> Result<&[Complex<T>], Error>;

    /// The back end itself, if it is [`Remote`].
    #[inline(always)]
    fn remote(&mut self) -> Option<&mut dyn Remote<T>> {
        None
    }
}

/// What a search asks instead of a back end whose every answer costs a round trip to another memory.
///
/// Its [`Backend::open`] may leave `strongest` as it is, and it is never asked to [`Backend::select`].
pub trait Remote<T: Real> {
    /// As [`Backend::select`], for all of `rows`, which are held but need not have been opened.
    fn select_all(
        &mut self,
        rows: &[Row],
        gates: Option<&[T]>,
        shortlist: &mut Shortlist<'_, T>,
    ) -> Result<(), Error>;

    /// One bin of an opened row.
    fn bin(&mut self, row: Row, place: usize) -> Result<Complex<T>, Error>;

    /// If only the back end has the signal: the greatest magnitude of a value, or [`Error::NotFinite`].
    fn largest(&mut self) -> Result<Option<T>, Error>;

    /// If only the back end has the signal: reads the samples at `indices`, and says so.
    fn samples(&mut self, indices: &[usize], samples: &mut [Complex<T>]) -> Result<bool, Error>;
}

impl Geometry {
    /// The bin at `place` in the opened row of `bucket`. A real signal's later ones stand for their mirror images.
    #[inline(always)]
    pub fn bin<T: Real>(&self, bucket: usize, place: usize, value: Complex<T>) -> Bin<T> {
        let index = bucket + self.rows * place;
        if self.complex || 2 * index <= self.padded() {
            Bin::new(index, value)
        } else {
            Bin::new(self.padded() - index, value.conj())
        }
    }
}

/// The proof for a device that chose the rows to open by itself, to save round trips.
///
/// `candidates` are the strongest bins of those rows, in any order and with no gaps, and no bin of another row
/// has more power than `unopened`. They are sorted, and if the first `wanted` are the signal's strongest, returned.
pub fn prove<T: Real>(candidates: &mut [Bin<T>], wanted: usize, unopened: Option<f64>) -> Option<&[Bin<T>]> {
    let power = |bin: &Bin<T>| bin.value.norm_sqr();
    candidates.sort_unstable_by_key(|bin| (core::cmp::Reverse(power(bin).rank()), bin.index));
    let list = candidates.get(..wanted)?;
    // Out of this range, the search scales the signal or names a sample that is not finite.
    let is_in_range = (T::SAFE_ENERGY.0..=T::SAFE_ENERGY.1).contains(&power(list.first()?).wide());
    let weakest = power(list.last()?).wide();
    (is_in_range && unopened.is_none_or(|bound| bound < weakest)).then_some(list)
}
