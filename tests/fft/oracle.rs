//! The contracts, checked against a dense f64 FFT and against the tones that were put in.

use std::f64::consts::{PI, TAU};

use spectile::{Bin, Peak};

use crate::signals::{C64, Signal, TestSample, Tone};

pub fn dense(mut samples: Vec<C64>) -> Vec<C64> {
    rustfft::FftPlanner::new().plan_fft_forward(samples.len()).process(&mut samples);
    samples
}

#[test]
fn the_dense_fft_is_the_definition() {
    let signal = Signal::noise(210, 1).0;
    for (f, bin) in dense(signal.clone()).into_iter().enumerate() {
        let sum: C64 =
            signal.iter().enumerate().map(|(t, x)| x * C64::cis(-TAU * (f * t % 210) as f64 / 210.0)).sum();
        assert!((bin - sum).norm() < 1e-12);
    }
}

/// Panics unless `found` is the `k` largest bins of `samples`, within the contract's error.
pub fn assert_bins<S: TestSample>(samples: &[S], k: usize, found: &[Bin<S::Real>], case: &str) {
    let found: Vec<_> =
        found.iter().map(|bin| (bin.index, C64::new(bin.value.re.into(), bin.value.im.into()))).collect();
    let error = if size_of::<S::Real>() == 4 { 2e-6 } else { 1e-13 };
    assert_spectrum(
        samples.iter().map(|sample| sample.exact()).collect(),
        S::IS_COMPLEX,
        error,
        k,
        &found,
        case,
    );
}

pub fn assert_spectrum(
    samples: Vec<C64>,
    complex: bool,
    error: f64,
    k: usize,
    found: &[(usize, C64)],
    case: &str,
) {
    let mut spectrum = dense(samples);
    let largest = spectrum.iter().map(|bin| bin.l1_norm()).fold(f64::MIN_POSITIVE, f64::max);
    let error = error * largest * spectrum.iter().map(|bin| (bin / largest).norm_sqr()).sum::<f64>().sqrt();
    spectrum.truncate(if complex { spectrum.len() } else { spectrum.len() / 2 + 1 });
    assert_eq!(found.len(), k.min(spectrum.len()), "{case}");

    let mut left_out = vec![true; spectrum.len()];
    for &(index, value) in found {
        assert!(std::mem::take(&mut left_out[index]), "{case}: bin {index} comes twice");
        assert!(
            (value - spectrum[index]).norm() <= error,
            "{case}: bin {index} is {value}, not {}",
            spectrum[index]
        );
    }
    for pair in found.windows(2) {
        let [(first, a), (second, b)] = [pair[0], pair[1]];
        assert!(a.norm() >= b.norm() * (1.0 - 2e-7) - 1e-6 * error, "{case}: {a} comes before {b}");
        assert!(a != b || first < second, "{case}: equal bins {first} and {second} are out of order");
    }
    if let Some(&(last, _)) = found.last() {
        for (index, bin) in spectrum.iter().enumerate().filter(|&(index, _)| left_out[index]) {
            assert!(bin.norm() <= spectrum[last].norm() + error, "{case}: bin {index} beats bin {last}");
        }
    }
}

/// How far a peak may be from its tone: in bins, as a share of its amplitude, and in radians.
pub type Tolerance = (f64, f64, f64);

/// What the contract promises of a clean tone under the Hann window.
pub const CLEAN: Tolerance = (1e-3, 1e-3, 1e-2);

/// Panics unless `found` is just `tones`, in order of falling amplitude.
pub fn assert_peaks(len: usize, tones: &[Tone], found: &[Peak], tolerance: Tolerance, case: &str) {
    assert_eq!(found.len(), tones.len(), "{case}: {found:#?}");
    assert!(found.is_sorted_by(|a, b| a.amplitude >= b.amplitude), "{case}: {found:#?}");
    tones.iter().for_each(|&tone| assert_has(len, tone, found, tolerance, case));
    let least = 10.0 * ((len as f64).ln() + 7.0).log10();
    assert!(found.iter().all(|peak| (least..400.0).contains(&peak.snr_db)), "{case}: {found:#?}");
}

pub fn assert_has(
    len: usize,
    (cycles, amplitude, phase): Tone,
    found: &[Peak],
    tolerance: Tolerance,
    case: &str,
) {
    let is_it = |peak: &Peak| {
        (peak.frequency * len as f64 - cycles).abs() <= tolerance.0
            && (peak.amplitude / amplitude - 1.0).abs() <= tolerance.1
            && ((peak.phase - phase + PI).rem_euclid(TAU) - PI).abs() <= tolerance.2
    };
    let frequency = cycles / len as f64;
    assert!(found.iter().any(is_it), "{case}: no ({frequency}, {amplitude}, {phase}) in {found:#?}");
}
