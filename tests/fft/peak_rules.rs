//! What is one peak, what is two, and what is none.

use std::f64::consts::TAU;

use spectile::{Complex, Peak, Peaks, Window};

use crate::conformance::WINDOWS;
use crate::oracle::{CLEAN, assert_has, assert_peaks, dense};
use crate::signals::{C64, Signal, Tone};

const LENGTHS: [usize; 4] = [1000, 8192, 50_000, 300_000];

/// The peaks of a signal's real part, and of all of it.
fn both(signal: &Signal, job: impl Into<Peaks> + Copy) -> [Vec<Peak>; 2] {
    [
        spectile::peaks(&signal.to::<f32>(), job).unwrap().list,
        spectile::peaks(&signal.to::<Complex<f32>>(), job).unwrap().list,
    ]
}

/// White noise, shaped by `gain` at each frequency's size in cycles per sample.
fn coloured(len: usize, seed: u64, gain: impl Fn(f64) -> f64) -> Signal {
    let white = Signal::noise(len, seed).0;
    let frequency = |bin: usize| bin.min(len - bin).max(1) as f64 / len as f64;
    Signal(dense(white.iter().enumerate().map(|(bin, value)| value * gain(frequency(bin))).collect()))
        .scaled((len as f64).powf(-0.5))
}

#[test]
fn coloured_noise_has_no_peaks() {
    type Gain = fn(f64) -> f64;
    let colours: [(&str, Gain); 5] = [
        ("pink", |f| f.powf(-0.5)),
        ("brown", |f| f.recip()),
        ("violet", |f| f),
        ("low-pass", |f| if f < 0.21 { 1.0 } else { 1e-3 }),
        ("band-pass", |f| if (0.1..0.35).contains(&f) { 1.0 } else { 1e-3 }),
    ];
    for (name, gain) in colours {
        let signals = LENGTHS.into_iter().flat_map(|len| (0..5).map(move |seed| coloured(len, seed, gain)));
        let alarms: Vec<_> = signals.flat_map(|signal| both(&signal, 10)).flatten().collect();
        assert!(alarms.len() <= 1, "{name}: {alarms:#?}");
    }
}

#[test]
fn noise_that_rises_towards_zero_seldom_gives_a_peak() {
    for exponent in [-0.5, -1.0] {
        let signals = (0..200).map(|seed| coloured(1024, seed, |f| f.powf(exponent)));
        let alarms = signals.flat_map(|signal| both(&signal, 10)).flatten().count();
        assert!(alarms <= 10, "{alarms} in 400 signals that go as f^{exponent}");
    }
}

#[test]
fn a_weak_tone_is_found_under_the_side_lobes_of_a_short_signal() {
    for step in 0..20 {
        let tones =
            [(7.1 + 0.27 * f64::from(step), 30_000.0, 0.0), (25.3 - 0.31 * f64::from(step), 15.0, 1.0)];
        let found = spectile::peaks(&Signal::tones(64, &tones).to::<i16>(), 2).unwrap();
        assert_peaks(64, &tones, &found, (0.05, 0.05, 0.2), "");
    }
}

#[test]
fn two_tones_of_one_count_are_not_rounding() {
    let tones = [(1257.5, 1.0, 1.4), (1262.2, 1.0, 1.0)];
    let samples = Signal::tones(8192, &tones).to::<Complex<i16>>();
    assert_peaks(8192, &tones, &spectile::peaks(&samples, 2).unwrap(), (0.02, 0.05, 0.1), "");
}

#[test]
fn a_weak_tone_is_found_under_louder_noise_elsewhere() {
    for len in LENGTHS {
        let tone = (0.4 * len as f64 + 0.3, 100.0 / (len as f64).sqrt(), 1.0);
        let faint = Signal::tones(len, &[tone]);
        for found in both(&coloured(len, 1, f64::recip).plus(|t| faint.0[t]), 10) {
            assert_peaks(len, &[tone], &found, (0.2, 0.2, 0.7), &format!("n = {len}"));
        }
    }
}

#[test]
fn a_trend_is_no_peak() {
    for len in LENGTHS {
        for window in WINDOWS {
            let ramp = Signal::from_fn(len, |t| C64::new(5.0, 2.0) * (t as f64 / len as f64)).noisy(1e-3, 2);
            assert_eq!(both(&ramp, Peaks::top(10).window(window)), [[], []], "{window}, n = {len}");
        }
    }
}

#[test]
fn a_line_that_drifts_or_decays_is_one_peak() {
    for len in LENGTHS {
        let (n, centre) = (len as f64, 0.23 * len as f64);
        for noise in [0.0, 1e-3, 0.1] {
            for width in [1.0, 4.0, 30.0] {
                let cycles = |x: f64| centre * x + 0.5 * width * (x - 0.5) * (x - 0.5);
                let drift = Signal::from_fn(len, |t| C64::cis(TAU * cycles(t as f64 / n)));
                let wander =
                    |x: f64| centre * x + width / 30.0 * ((9.0 * x).sin() + 0.4 * (17.0 * x * x).cos());
                let vibrato = Signal::from_fn(len, |t| C64::cis(TAU * wander(t as f64 / n)));
                let decay =
                    Signal::from_fn(len, |t| C64::new(-0.2 * width, TAU * centre).scale(t as f64 / n).exp());
                for (signal, name) in [(drift, "drift"), (vibrato, "vibrato"), (decay, "decay")] {
                    for found in both(&signal.noisy(noise, 3), 10) {
                        let case = format!("{name} of {width}, n = {len}, noise {noise}: {found:#?}");
                        assert!(
                            found.len() == 1 && (found[0].frequency * n - centre).abs() < width,
                            "{case}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn tones_a_hundred_decibels_apart_are_all_found() {
    for len in [1024, 30_000, 1 << 18] {
        for gap in [7.3, 20.0, 90.5] {
            let tones: Vec<Tone> = [0, 5, 2, 4]
                .into_iter()
                .zip(0..)
                .map(|(depth, i)| (40.4 + gap * f64::from(i), 0.1f64.powi(depth), 1.0))
                .collect();
            let found = spectile::peaks(&Signal::tones(len, &tones).to::<f64>(), 10).unwrap();
            assert_peaks(len, &tones, &found, CLEAN, &format!("n = {len}, gap {gap}"));
            let found = spectile::peaks(&Signal::tones(len, &tones).to::<f32>(), 10).unwrap();
            assert_peaks(len, &tones, &found, (0.02, 0.02, 0.05), &format!("f32, n = {len}, gap {gap}"));
        }
    }
}

#[test]
fn close_tones_in_noise_stay_apart() {
    for (seed, weak) in (0..20).zip([1.0, 0.1].into_iter().cycle()) {
        let tones = [(500.0 + 0.05 * seed as f64, 1.0, 0.0), (504.0 + 0.05 * seed as f64, weak, seed as f64)];
        for found in both(&Signal::tones(4096, &tones).noisy(1.2 * weak, seed), 10) {
            assert_peaks(4096, &tones, &found, (0.3, 0.25, 1.0), &format!("seed {seed}"));
        }
    }
}

#[test]
fn hundreds_of_tones_are_all_found() {
    let tones: Vec<Tone> = (1..=400).map(f64::from).map(|i| (i * 61.37, 1.0 / i.sqrt(), i)).collect();
    let signal = Signal::tones(60_000, &tones).noisy(1e-3, 1);
    for k in [7, 400, usize::MAX] {
        for found in both(&signal, k) {
            assert_peaks(60_000, &tones[..k.min(400)], &found, CLEAN, &format!("k = {k}"));
        }
    }
}

#[test]
fn a_band_and_a_least_amplitude_narrow_the_answer() {
    for len in LENGTHS {
        let n = len as f64;
        let tones = [
            (0.1 * n + 0.5, 10.0, 0.0),
            (0.1 * n + 12.0, 0.1, 1.0),
            (0.3 * n, 0.5, 2.0),
            (0.45 * n + 0.2, 0.02, 3.0),
        ];
        let signal = Signal::tones(len, &tones).noisy(1e-5, 1);
        let jobs: [(Peaks, &[Tone]); 5] = [
            (Peaks::top(10).band(0.1 + 2.0 / n, 0.4), &tones[1..3]),
            (Peaks::top(1).band(0.35, f64::INFINITY), &tones[3..]),
            (Peaks::top(10).band(0.15, 0.25), &[]),
            (Peaks::top(10).min_amplitude(0.09), &tones[..3]),
            (Peaks::top(10).min_amplitude(11.0), &[]),
        ];
        for (job, expected) in jobs {
            both(&signal, job)
                .iter()
                .for_each(|found| assert_peaks(len, expected, found, CLEAN, &format!("n = {len}, {job:?}")));
        }
        let mirrored: Vec<_> = signal.to::<Complex<f32>>().iter().map(Complex::conj).collect();
        let found = spectile::peaks(&mirrored, Peaks::top(10).rate(1000.0).band(-350.0, -250.0)).unwrap();
        assert!(found.len() == 1 && (found[0].frequency + 300.0).abs() < 1e-3, "{found:?}");
    }
}

#[test]
fn tones_at_the_ends_of_the_spectrum_read_right() {
    for len in [64, 1000, 40_000] {
        let half = len as f64 / 2.0;
        for tone in [(2.0, 1.0, 1.0), (3.3, 1.0, 1.0), (half - 2.6, 1.0, 1.0), (half, 1.0, 0.0)] {
            let found = spectile::peaks(&Signal::tones(len, &[tone]).to::<f32>(), 10).unwrap();
            assert_peaks(len, &[tone], &found, (0.01, 0.01, 0.03), &format!("n = {len}"));
        }
        for tone in [(-half + 0.3, 1.0, 1.0), (half - 0.3, 1.0, 1.0), (-3.0, 1.0, 1.0)] {
            let found = spectile::peaks(&Signal::tones(len, &[tone]).to::<Complex<f32>>(), 10).unwrap();
            assert_peaks(len, &[tone], &found, CLEAN, &format!("n = {len}"));
        }
    }
}

#[test]
fn a_tone_smaller_than_one_count_shows_through_dither() {
    let tone = (10_000.3, 0.2, 1.0);
    let samples = Signal::tones(100_000, &[tone]).noisy(0.6, 1).to::<i16>();
    assert_has(100_000, tone, &spectile::peaks(&samples, 10).unwrap(), (0.1, 0.1, 0.4), "");
}

#[test]
fn windows_parse_from_their_names() {
    for window in WINDOWS {
        assert_eq!(window.to_string().to_uppercase().parse(), Ok(window));
    }
    for bad in ["", "hanm", "kaiser:", "kaiser:-1", "kaiser:nan", "hann:2"] {
        assert!(bad.parse::<Window>().is_err(), "{bad}");
    }
}

#[test]
fn a_tone_that_starts_and_stops_is_one_peak() {
    for step in 0..40 {
        let (start, cycles) = (0.1 + 0.005 * f64::from(step), 4000.0 + 0.37 * f64::from(step));
        let tone = Signal::tones(20_000, &[(cycles, 1.0, 0.0)]);
        let gated =
            Signal::from_fn(20_000, |t| tone.0[t] * f64::from((start..0.8).contains(&(t as f64 / 20_000.0))));
        for found in both(&gated.noisy(1e-3, 1), 10) {
            assert!(
                found.len() == 1 && (found[0].frequency * 20_000.0 - cycles).abs() < 0.1,
                "{start}: {found:#?}"
            );
        }
    }
}

#[test]
fn notes_in_turn_are_a_peak_each() {
    let notes = [262.0, 330.0, 392.0];
    let tune =
        Signal::from_fn(48_000, |t| C64::cis(TAU * notes[t / 16_000] * t as f64 / 48_000.0)).noisy(1e-3, 1);
    for found in both(&tune, Peaks::top(10).rate(48_000.0)) {
        let is_found = |note: &f64| found.iter().any(|peak| (peak.frequency - note).abs() < 1.0);
        assert!(found.len() == 3 && notes.iter().all(is_found), "{found:#?}");
    }
}

#[test]
fn close_harmonics_that_fade_a_little_stay_apart() {
    for step in 0..10 {
        let harmonics: Vec<Tone> =
            (1..=5).map(f64::from).map(|h| ((5.0 + 0.1 * f64::from(step)) * h, 1.0 / h, h)).collect();
        let steady = Signal::tones(2000, &harmonics);
        let fading = Signal::from_fn(2000, |t| steady.0[t] * (0.25 - t as f64 / 4000.0).exp()).noisy(1e-3, 1);
        for found in both(&fading, 10) {
            assert_peaks(2000, &harmonics, &found, (0.05, 0.05, 0.2), &format!("step {step}"));
        }
    }
}

#[test]
fn a_logic_trace_is_not_rounding() {
    let samples: Vec<u8> = (0..4000).map(|t| u8::from(t % 100 < 50)).collect();
    let found = spectile::peaks(&samples, 2).unwrap();
    assert!(
        (found[0].amplitude - 4.0 / TAU).abs() < 1e-3 && (found[1].frequency - 0.03).abs() < 1e-6,
        "{found:?}"
    );
}
