//! `bins`: the largest bins of the DFT.

use core::fmt;

use num_complex::Complex;

use super::{Buckets, Buffers, Forecast, Geometry, Shortlist};
use crate::backend::Backend;
use crate::cut::{Cut, copies, power};
use crate::plan::{Goal, Job, Request, Search};
use crate::sample::Source;
use crate::scratch::Arena;
use crate::{Error, Found, Real};

/// One bin of the DFT: `Σ x[t]·e^(−2πi·index·t/n)`, unscaled.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Bin<T> {
    /// Its frequency in cycles per signal: below `n`, or at most `n/2` for real samples.
    pub index: usize,
    filler: [u8; 8 - size_of::<usize>()],
    /// Its value.
    pub value: Complex<T>,
}

impl<T> Bin<T> {
    /// The bin at `index`.
    #[inline(always)]
    pub const fn new(index: usize, value: Complex<T>) -> Self {
        Self { index, filler: [0; _], value }
    }
}

// SAFETY: zero is a valid `usize` and a valid float.
unsafe impl<T: Real> bytemuck::Zeroable for Bin<T> {}
// SAFETY: every bit pattern is valid, and `filler` leaves no padding on a 32-bit target.
unsafe impl<T: Real> bytemuck::Pod for Bin<T> {}

impl<T: Real> fmt::Debug for Bin<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bin").field("index", &self.index).field("value", &self.value).finish()
    }
}

#[cfg(feature = "defmt")]
impl<T: defmt::Format> defmt::Format for Bin<T> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Bin {{ index: {}, re: {}, im: {} }}", self.index, self.value.re, self.value.im);
    }
}

impl<T: Real> fmt::Display for Bin<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bin {}: {}", self.index, self.value)
    }
}

/// The job of finding the largest bins of a signal's DFT.
///
/// The answer is that of a dense FFT and a sort, on any signal: by falling magnitude, and of equal
/// magnitudes the lower index first. Each value is within `2e-6·‖X‖₂` in `f32` and `1e-13·‖X‖₂` in `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bins {
    pub(crate) k: usize,
    pub(crate) cut: Cut,
}

impl Bins {
    /// Asks for the `k` largest bins, or all of them if there are fewer.
    pub const fn top(k: usize) -> Self {
        Self { k, cut: Cut::NONE }
    }

    pub(crate) const fn goal(&self) -> Result<Goal, Error> {
        match self.cut.check() {
            Ok(()) => Ok(Goal::Bins { k: self.k }),
            Err(error) => Err(error),
        }
    }

    const fn wanted(k: usize, geometry: &Geometry) -> usize {
        // Even with k = 0 the samples are checked, so a list of one is simplest.
        if k == 0 {
            1
        } else if k < geometry.bins() {
            k
        } else {
            geometry.bins()
        }
    }

    pub(crate) const fn scratch_bytes<T: Real>(k: usize, geometry: &Geometry, slots: usize) -> usize {
        Buckets::<T>::scratch_bytes(geometry.buckets(), slots)
            + Buffers::<T>::scratch_bytes(Self::wanted(k, geometry))
    }
}

impl Job for Bins {
    type Item<T: Real> = Bin<T>;
}

impl Search for Bins {
    type Prepared = ();

    fn goal(&self) -> Result<Goal, Error> {
        Self::goal(self)
    }

    fn prepare(&self, _: &Request) {}

    fn search<'s, T: Real>(
        &self,
        (): &(),
        backend: &mut dyn Backend<T>,
        source: &dyn Source<T>,
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s mut [Bin<T>]>, Error> {
        let geometry = backend.geometry();
        let wanted = Self::wanted(self.k, &geometry);
        let mut arena = Arena::new(scratch);
        let buffers = Buffers::new(wanted, &mut arena);
        let mut buckets = Buckets::new(backend, source, false, &mut Arena::new(arena.rest()));
        // A little under, as a bin that just reaches the least magnitude must not be lost to rounding.
        let least_power = |scale: T| (T::of(self.cut.least) * scale).powi(2) * T::of(0.9999);
        buckets.measure(|load, estimates, priorities| {
            priorities.copy_from_slice(estimates);
            let forecast = Forecast::new(priorities, wanted, 1, estimates);
            priorities.copy_from_slice(estimates);
            forecast.worth_keeping(forecast.weakest.max(least_power(load.scale)))
        })?;
        let energy = if self.cut.needs_energy() { whole_energy(&mut buckets)? } else { 0.0 };
        let least = least_power(buckets.load.scale);
        let is_guessed = least == T::zero();
        let first = if is_guessed { guess_threshold(&mut buckets, wanted, buffers.keys)? } else { least };
        let mut shortlist = Shortlist::new(buffers, wanted, first);
        buckets.collect(&mut shortlist, None)?;
        if is_guessed && shortlist.restart_if_short() {
            buckets.collect(&mut shortlist, None)?;
        }

        let list = shortlist.finish();
        let scale = buckets.load.scale.wide();
        let kept = |median| self.cut.apply(list, scale, energy, Some(median), geometry.len, geometry.complex);
        let mut count = kept(f64::INFINITY);
        // The median may cost a pass, so it is found only if it could matter.
        if self.cut.at_floor && count < kept(0.0) {
            count = kept(median_power(&mut buckets)?);
        }
        let list = &mut list[..count.min(self.k)];
        let unscale = buckets.load.scale.recip();
        list.iter_mut().for_each(|bin| bin.value = bin.value.scale(unscale));
        if unscale > T::one()
            && list.iter().any(|bin| !(bin.value.re.is_finite() && bin.value.im.is_finite()))
        {
            return Err(Error::Overflow);
        }
        Ok(Found { list, report: buckets.report() })
    }
}

/// The summed power of all n bins, from the energies of buckets that have just been measured.
fn whole_energy<T: Real>(buckets: &mut Buckets<'_, T>) -> Result<f64, Error> {
    let Geometry { len, rows, complex, .. } = buckets.geometry;
    let mut parts = buckets
        .bounds()
        .0
        .iter()
        .enumerate()
        .map(|(bucket, energy)| energy.wide() * copies(bucket, rows, complex));
    let (first, others) = (parts.next().unwrap_or(0.0), parts.sum::<f64>());
    if first < 100.0 * others {
        return Ok(first + others);
    }
    // The rounding of an offset's energy would drown all the rest, so its bucket is summed again, bin by bin.
    let count = buckets.geometry.bins_in(0);
    let parts = buckets.bins(0)?.iter().take(count).enumerate();
    Ok(others + parts.map(|(place, bin)| power(*bin) * copies(place * rows, len, complex)).sum::<f64>())
}

/// The median power of up to 256 bins that are spread over the spectrum.
#[inline(never)]
fn median_power<T: Real>(buckets: &mut Buckets<'_, T>) -> Result<f64, Error> {
    let (geometry, mut sample, mut len) = (buckets.geometry, [T::zero(); 256], 0);
    // Harmonics gather in bucket 0, and in those at simple fractions of the rows.
    let first = geometry.buckets() * 5 / 13;
    for bucket in (first..geometry.buckets()).chain(0..first) {
        let (count, bins) = (geometry.bins_in(bucket), buckets.bins(bucket)?);
        let powers =
            bins.iter().take(count).step_by(count.div_ceil(sample.len()).max(1)).map(Complex::norm_sqr);
        len += sample[len..].iter_mut().zip(powers).map(|(entry, power)| *entry = power).count();
        if 2 * len >= sample.len() {
            break;
        }
    }
    Ok(sample[..len].select_nth_unstable_by_key(len / 2, |power| power.rank()).1.wide())
}

/// When a large share of the bins is wanted, most of the work is sorting out those that lose.
/// This gives a power that a few more than `wanted` bins probably reach, from a sample of them, or zero.
#[inline]
fn guess_threshold<T: Real>(
    buckets: &mut Buckets<'_, T>,
    wanted: usize,
    sample: &mut [u64],
) -> Result<T, Error> {
    let geometry = buckets.geometry;
    if wanted < geometry.buckets().max(100) || !buckets.holds_all() || buckets.is_remote {
        return Ok(T::zero());
    }
    let share = wanted as f32 / geometry.bins() as f32;
    let len = sample.len().min((400.0 / share) as usize);
    let expected = share * len as f32;
    let place = (expected + 3.0 * libm::sqrtf(expected)) as usize;
    if expected < 16.0 || place >= len {
        return Ok(T::zero());
    }
    buckets.open_held(0..geometry.buckets())?;
    let mut power = |draw: u64| {
        // Multiples of the golden ratio spread evenly, and fall in step with no comb.
        let index = (u128::from(draw.wrapping_mul(0x9E37_79B9_7F4A_7C15)) * geometry.bins() as u128) >> 64;
        let at = geometry.locate(index as usize);
        Ok::<_, Error>(buckets.bins(at.bucket)?[at.place].norm_sqr().wide())
    };
    for (entry, draw) in sample[..len].iter_mut().zip(1..) {
        *entry = !power(draw)?.to_bits();
    }
    Ok(T::of(f64::from_bits(!*sample[..len].select_nth_unstable(place).1)))
}
