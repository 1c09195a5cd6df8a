//! `peaks`: the strongest tones of a signal.

mod fit;
pub(crate) mod floor;
pub(crate) mod judge;
pub(crate) mod lines;
mod lobe;
mod noise;
mod opened;
mod outlook;
mod polish;
mod reading;
pub(crate) mod spectrum;
pub(crate) mod standards;
mod surroundings;
mod walk;

use core::fmt;

pub(crate) use fit::Sinusoid;
use floor::{Comb, Level};
use lines::{Line, Lines};
use opened::Opened;
use spectrum::{Reader, Spectrum};
use standards::{Prepared, Units};
use walk::Walk;

use crate::backend::{Backend, Load};
use crate::plan::{Goal, Job, Request, Search};
use crate::sample::Source;
use crate::scratch::{Arena, room};
use crate::sparse::{Buckets, Geometry};
use crate::{Error, Found, Real, Window};

/// A tone: `amplitude·cos(2π·frequency·t + phase)`, or `amplitude·e^(i(2π·frequency·t + phase))` in a
/// complex signal, with `t = 0` at the first sample.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Peak {
    /// In Hz, or in cycles per sample if no rate was given. It is signed for a complex signal.
    pub frequency: f64,
    /// In the units of the samples.
    pub amplitude: f64,
    /// In radians, from −π to π.
    pub phase: f64,
    /// Its power over that of the mean noise bin near it, in dB.
    pub snr_db: f64,
}

impl fmt::Display for Peak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frequency, amplitude, phase, snr_db } = self;
        write!(
            f,
            "frequency {frequency:.6}, amplitude {amplitude:.4e}, phase {phase:+.3}, {snr_db:.1} dB over the noise"
        )
    }
}

/// The job of finding a signal's strongest tones.
///
/// One tone is one peak, even if it drifts. The mean, side lobes, rounding and noise are not peaks,
/// so fewer than were asked for, or none, is a normal answer.
///
/// ```
/// # use spectile_core::{Peaks, Window};
/// let job = Peaks::top(5).rate(48_000.0).band(20.0, 2_000.0).window(Window::Blackman);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peaks {
    pub(crate) k: usize,
    window: Window,
    pub(crate) rate: Option<f64>,
    pub(crate) band: (f64, f64),
    pub(crate) min_amplitude: f64,
}

impl Peaks {
    /// Asks for at most `k` peaks, of any frequency and amplitude, with the Hann window.
    pub const fn top(k: usize) -> Self {
        Self {
            k,
            window: Window::Hann,
            rate: None,
            band: (f64::NEG_INFINITY, f64::INFINITY),
            min_amplitude: 0.0,
        }
    }

    /// Sets the window.
    pub const fn window(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// Sets the sample rate, which puts frequencies and the band in Hz.
    pub const fn rate(self, hz: f64) -> Self {
        Self { rate: Some(hz), ..self }
    }

    /// Keeps to the frequencies from `low` to `high`. Either may be infinite.
    pub const fn band(self, low: f64, high: f64) -> Self {
        Self { band: (low, high), ..self }
    }

    /// Keeps to peaks of at least this amplitude. That is faster when there are fewer tones than were
    /// asked for, as it spares the search for ones that are barely above the noise.
    pub const fn min_amplitude(self, amplitude: f64) -> Self {
        Self { min_amplitude: amplitude, ..self }
    }

    /// The same job for samples that were recorded at `rate`, unless it has a rate of its own,
    /// and that read `unit` for an amplitude of 1.
    #[doc(hidden)]
    pub fn for_recording(self, rate: Option<f64>, unit: f64) -> Self {
        Self { rate: self.rate.or(rate), min_amplitude: self.min_amplitude * unit, ..self }
    }

    /// Its window and its rate, for checking its results.
    #[doc(hidden)]
    pub const fn window_and_rate(&self) -> (Window, Option<f64>) {
        (self.window, self.rate)
    }

    pub(crate) const fn goal(&self) -> Result<Goal, Error> {
        let (name, expected) = match self.rate {
            Some(rate) if !(rate > 0.0 && rate.is_finite()) => ("sample rate", "positive and finite"),
            _ if self.band.0.is_nan() || self.band.1.is_nan() || self.band.0 > self.band.1 => {
                ("band", "two numbers, the lower one first")
            }
            _ if self.min_amplitude.is_nan() || self.min_amplitude < 0.0 => {
                ("least amplitude", "zero or more")
            }
            _ => match self.window.check() {
                Ok(()) => return Ok(Goal::Peaks { k: self.k, window: self.window }),
                Err(error) => return Err(error),
            },
        };
        Err(Error::BadSetting { name, expected })
    }

    /// The length that `len` is padded to: even, within 17% of it, and mostly made of twos.
    pub(crate) const fn padded(len: usize) -> usize {
        if len <= 16 {
            return 16;
        }
        let shift = (len - 1).ilog2() - 3;
        let steps = len.div_ceil(1 << shift);
        (steps + (steps == 11 || steps == 13) as usize) << shift
    }

    /// How many peaks to make room for, in a spectrum of this many bins.
    pub(crate) const fn most(k: usize, bins: usize) -> usize {
        if k < bins / 2 { k } else { bins / 2 }
    }

    /// Room for the peaks, and for the neighbours that are fitted only to be subtracted.
    pub(crate) const fn ample_lines(k: usize) -> usize {
        4 * k + 24
    }

    pub(crate) const fn scratch_bytes<T: Real>(k: usize, geometry: &Geometry, slots: usize) -> usize {
        let (k, comb) = (Self::most(k, geometry.bins()), Comb::of(geometry));
        room(k, size_of::<Peak>())
            + Buckets::<T>::scratch_bytes(geometry.buckets(), slots)
            + Opened::<T>::scratch_bytes(&comb)
            + room(comb.segments, size_of::<Level>())
            + room(Self::ample_lines(k), size_of::<Line<f64>>())
            + Walk::<T>::scratch_bytes(geometry, slots)
    }
}

impl From<usize> for Peaks {
    fn from(k: usize) -> Self {
        Self::top(k)
    }
}

impl Job for Peaks {
    type Item<T: Real> = Peak;
}

impl Search for Peaks {
    type Prepared = Prepared<f64>;

    fn goal(&self) -> Result<Goal, Error> {
        Self::goal(self)
    }

    fn prepare(&self, request: &Request) -> Prepared<f64> {
        Prepared::new(self, request)
    }

    fn search<'s, T: Real>(
        &self,
        prepared: &Prepared<f64>,
        backend: &mut dyn Backend<T>,
        source: &dyn Source<T>,
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s mut [Peak]>, Error> {
        let (lobe, comb, geometry, slots) =
            (&prepared.lobe, prepared.comb, backend.geometry(), backend.slots());
        let k = Self::most(self.k, geometry.bins());
        let mut arena = Arena::new(scratch);
        let peaks: &mut [Peak] = arena.take(k);
        let mut arena = Arena::new(arena.rest());

        let standards = |load: &Load<'_, T>, energy: f64| {
            let rounded_offset = (T::epsilon() * load.offset.l1_norm()).wide();
            prepared.standards(
                &Units { scale: load.scale.wide(), gain: 1.0, rounded_offset, rounding: T::ROUNDING },
                energy,
            )
        };
        let mut buckets = Buckets::new(backend, source, true, &mut arena);
        buckets.measure(|load, estimates, priorities| {
            let least_bin = standards(load, estimates.iter().map(|estimate| estimate.wide()).sum()).least_bin;
            outlook::choose_rows(lobe, geometry, (k, least_bin / lobe.least_bin_share), estimates, priorities)
        })?;
        if k == 0 || prepared.is_too_short || buckets.energy == 0.0 {
            return Ok(Found { list: &mut [], report: buckets.report() });
        }

        let standards = &standards(&buckets.load, buckets.energy);
        let mut reader = Opened::new(buckets, comb, &mut arena)?;
        let mut lines = Lines::new(lobe, k, arena.take(Self::ample_lines(k)), 0);
        lines.insert(&Line::mean(lobe, reader.bin(0)?));
        let medians = arena.take(comb.segments);
        medians.fill(floor::UNKNOWN);
        let mut spectrum = Spectrum { reader, lines, standards, comb, medians };
        Walk::new(&geometry, slots, &mut arena).run(&mut spectrum, k)?;
        spectrum.polish()?;

        let list = prepared.read_peaks(spectrum.lines.all(), standards, peaks);
        if list.iter().any(|peak| peak.amplitude.is_infinite()) {
            return Err(Error::Overflow);
        }
        Ok(Found { list, report: spectrum.reader.buckets.report() })
    }
}
