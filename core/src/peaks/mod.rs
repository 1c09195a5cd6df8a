//! `peaks`: the strongest tones of a signal.

mod fit;
mod floor;
mod judge;
mod lines;
mod lobe;
mod outlook;
mod polish;
mod spectrum;
mod standards;
mod surroundings;
mod walk;

use core::fmt;

use fit::Sinusoid;
use floor::Floor;
use lines::{Line, Lines};
use lobe::Lobe;
use spectrum::Spectrum;
use standards::{Prepared, Standards, rounding, shortest};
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

    /// How many peaks to make room for.
    const fn most(k: usize, geometry: &Geometry) -> usize {
        if k < geometry.bins() / 2 { k } else { geometry.bins() / 2 }
    }

    pub(crate) const fn scratch_bytes<T: Real>(k: usize, geometry: &Geometry, slots: usize) -> usize {
        let k = Self::most(k, geometry);
        room(k, size_of::<Peak>())
            + Buckets::<T>::scratch_bytes(geometry.buckets(), slots)
            + Floor::scratch_bytes(geometry)
            + Lines::scratch_bytes(k)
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
    type Prepared = Prepared;

    fn goal(&self) -> Result<Goal, Error> {
        Self::goal(self)
    }

    fn prepare(&self, request: &Request) -> Prepared {
        Prepared::new(self.window, request)
    }

    fn search<'s, T: Real>(
        &self,
        prepared: &Prepared,
        backend: &mut dyn Backend<T>,
        source: &dyn Source<T>,
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s mut [Peak]>, Error> {
        let (lobe, geometry, slots) = (&prepared.lobe, backend.geometry(), backend.slots());
        let k = Self::most(self.k, &geometry);
        let mut arena = Arena::new(scratch);
        let peaks: &mut [Peak] = arena.take(k);
        let mut arena = Arena::new(arena.rest());

        // A real tone puts half its amplitude at each of two frequencies.
        let unit = |load: &Load<'_, T>| load.scale.wide() * lobe.gain * if lobe.real { 0.5 } else { 1.0 };
        let mut buckets = Buckets::new(backend, source, true, &mut arena);
        buckets.measure(|load, estimates, priorities| {
            let least_size = self.min_amplitude * unit(load);
            let energy = estimates.iter().map(|estimate| estimate.wide()).sum();
            let least_power = (least_size * least_size).max(rounding(lobe, load, energy));
            outlook::choose_rows(lobe, geometry, (k, least_power), estimates, priorities)
        })?;
        if k == 0 || geometry.len < shortest(self.window) || buckets.energy == 0.0 {
            return Ok(Found { list: &mut [], report: buckets.report() });
        }

        let unit = unit(&buckets.load);
        let standards = prepared
            .standards(&buckets, [self.band.0, self.band.1].map(|edge| edge / self.rate.unwrap_or(1.0)));
        let floor = Floor::measure(&mut buckets, &mut arena)?;
        let mut spectrum = Spectrum { buckets, lobe, floor, lines: Lines::new(lobe, k, &mut arena) };
        let value = spectrum.mean_value(num_complex::Complex::ZERO)?;
        spectrum.lines.insert(Line {
            sinusoid: Sinusoid { position: 0.0, value },
            size: libm::sqrt(value.norm_sqr()),
            extent: [0.9 * lobe.pitch as f64; 2],
            flags: Line::STEADY | Line::MEAN,
            ..bytemuck::Zeroable::zeroed()
        });
        let least_size = self.min_amplitude * unit;
        Walk::new(&geometry, slots, &mut arena).run(&mut spectrum, &standards, k, least_size)?;
        spectrum.polish(least_size.max(spectrum.lines.kth_size), &standards)?;

        let report = spectrum.buckets.report();
        let lines = spectrum.lines.all_mut();
        lines.sort_unstable_by_key(|line| {
            (core::cmp::Reverse(line.size.to_bits()), line.position().to_bits())
        });
        // Polishing may have moved a line over one of the limits.
        let (low, high, least_db) = (self.band.0, self.band.1, 10.0 * libm::log10(standards.ratio));
        let found = lines
            .iter()
            .filter(|line| line.is(Line::WANTED))
            .map(|line| self.peak(lobe, &standards, line, unit));
        let found = found.filter(|peak| {
            (low..=high).contains(&peak.frequency)
                && peak.amplitude >= self.min_amplitude
                && peak.snr_db >= least_db
        });
        let count = peaks.iter_mut().zip(found).map(|(entry, peak)| *entry = peak).count();
        if peaks[..count].iter().any(|peak| peak.amplitude.is_infinite()) {
            return Err(Error::Overflow);
        }
        Ok(Found { list: &mut peaks[..count], report })
    }
}

impl Peaks {
    fn peak(&self, lobe: &Lobe, standards: &Standards, line: &Line, unit: f64) -> Peak {
        let (position, power) = (line.position(), line.size * line.size);
        let mut start = line.sinusoid.value * lobe.turn_to_centre(position).conj();
        if lobe.real && !(0.0..=0.5 * lobe.period).contains(&position) {
            start = start.conj();
        }
        // Among crowded tones the floor is other tones; then a clean line's own error is the better guide.
        let noise =
            if power >= standards.ratio * line.noise { line.noise } else { line.noise.min(line.error / 2.5) };
        let noise = noise.max(standards.rounding / standards.ratio);
        Peak {
            frequency: lobe.signed(position) / lobe.period * self.rate.unwrap_or(1.0),
            amplitude: line.size / unit,
            phase: libm::atan2(start.im, start.re),
            snr_db: 10.0 * libm::log10(power / noise),
        }
    }
}
