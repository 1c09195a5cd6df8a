//! The suite that every back end must pass. To add a back end, implement [`Rig`] and call [`run_suite`].

use std::f64::consts::FRAC_PI_2;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use spectile::{Bin, Complex, Error, Evidence, Found, Peak, Peaks, Sample, Window};

use crate::oracle::{CLEAN, assert_bins, assert_peaks};
use crate::signals::{C64, Shape, Signal, TestSample, Tone};

pub trait Rig {
    /// Whether `bins` takes this length. `peaks` takes any.
    fn takes_bins(&self, _len: usize) -> bool {
        true
    }
    /// The longest signal that it has the time and the memory for. Longer cases are halved to fit.
    fn longest(&self) -> usize {
        usize::MAX
    }
    fn bins<S: Sample>(&self, samples: &[S], k: usize) -> Result<Found<Vec<Bin<S::Real>>>, Error>;
    fn peaks<S: Sample>(&self, samples: &[S], job: Peaks) -> Result<Found<Vec<Peak>>, Error>;
}

pub const WINDOWS: [Window; 6] = [
    Window::Hann,
    Window::Rectangular,
    Window::Hamming,
    Window::Blackman,
    Window::FlatTop,
    Window::Kaiser { beta: 8.6 },
];

pub fn run_suite(rig: &impl Rig) {
    bins_at_each_length(rig);
    bins_of_hard_signals(rig);
    bins_of_each_type_and_scale(rig);
    equal_bins_come_in_order(rig);
    bad_samples_are_named(rig);
    separate_tones(rig);
    tones_between_bins(rig);
    close_tones(rig);
    tones_of_each_type_and_window(rig);
    no_tones(rig);
}

/// A length that fits the rig, and the share of `len` that it is.
fn sized(rig: &impl Rig, len: usize) -> (usize, f64) {
    let halvings = len.div_ceil(rig.longest()).next_power_of_two().ilog2();
    (len >> halvings, 0.5_f64.powi(halvings as i32))
}

fn check_bins<S: TestSample>(rig: &impl Rig, signal: &Signal, k: usize, case: &str) {
    let (samples, len) = (signal.to::<S>(), signal.0.len());
    let case = format!("{case}, n = {len}, k = {k}, {}", std::any::type_name::<S>());
    if !rig.takes_bins(len) {
        return assert_eq!(rig.bins(&samples, k).unwrap_err(), Error::UnsupportedLength { len }, "{case}");
    }
    let found = rig.bins(&samples, k).unwrap();
    assert_bins(&samples, k, &found, &case);
    assert_eq!((found.report.samples_read, found.report.evidence), (len, Evidence::Exact), "{case}");
}

fn bins_at_each_length(rig: &impl Rig) {
    for len in (1..=18).chain([49, 97, 1000, 1024, 6000, 7919, 12_288, 30_375, 55_296, 108_420]) {
        let len = sized(rig, len).0;
        let signal = Shape::Tones.signal(len, 7);
        for k in [1, 10, if len < 2000 { usize::MAX } else { 300 }] {
            check_bins::<f32>(rig, &signal, k, "tones");
            check_bins::<Complex<f32>>(rig, &signal, k, "tones");
        }
    }
}

fn bins_of_hard_signals(rig: &impl Rig) {
    for (shape, seed) in Shape::ALL.into_iter().zip(500..) {
        let signal = shape.signal(sized(rig, 1 << 15).0, seed);
        check_bins::<f32>(rig, &signal, 10, &format!("{shape:?}"));
        check_bins::<Complex<f64>>(rig, &signal, 10, &format!("{shape:?}"));
    }
    let (len, share) = sized(rig, 1 << 20);
    let harmonics: Vec<Tone> =
        (1..=20).map(|h| (1024.0 * share.sqrt() * f64::from(h), 1.0 / f64::from(h), 0.3)).collect();
    check_bins::<Complex<f32>>(rig, &Signal::tones(len, &harmonics), 20, "harmonics in one bucket");
}

fn bins_of_each_type_and_scale(rig: &impl Rig) {
    let signal = Shape::Tones.signal(sized(rig, 20_000).0, 3);
    for scale in [1e-40, 1e-25, 1e20, 1e30] {
        check_bins::<f32>(rig, &signal.clone().scaled(scale), 10, &format!("scale {scale:e}"));
        check_bins::<Complex<f32>>(rig, &signal.clone().scaled(scale), 10, &format!("scale {scale:e}"));
    }
    for scale in [1e-140, 1e150] {
        check_bins::<f64>(rig, &signal.clone().scaled(scale), 10, &format!("scale {scale:e}"));
    }
    let counts = signal.scaled(12.0).plus(|_| C64::new(60.0, 60.0));
    macro_rules! each {
        ($($part:ty),*) => {$(
            check_bins::<$part>(rig, &counts, 10, "counts");
            check_bins::<Complex<$part>>(rig, &counts, 10, "counts");
        )*};
    }
    each!(i8, u8, i16, u16, i32);
}

fn equal_bins_come_in_order(rig: &impl Rig) {
    for len in [64, sized(rig, 1 << 16).0] {
        for first in [0.0_f32, 1.0] {
            let mut samples = vec![0.0; len];
            samples[0] = first;
            let expected: Vec<_> = (0..5).map(|index| Bin::new(index, first.into())).collect();
            assert_eq!(rig.bins(&samples, 5).unwrap().list, expected);
        }
    }
}

fn bad_samples_are_named(rig: &impl Rig) {
    for (len, index, bad) in [
        (1, 0, f32::NAN),
        (100, 99, f32::INFINITY),
        (100_000, 0, f32::NAN),
        (100_000, 77_777, f32::MIN / 0.5),
    ] {
        let (len, share) = sized(rig, len);
        let index = (index as f64 * share) as usize;
        let mut samples = Signal::noise(len, 1).to::<Complex<f32>>();
        (samples[index].im, samples[len - 1].im) = (bad, bad);
        let real: Vec<f32> = samples.iter().map(|sample| sample.im).collect();
        let error = Error::NotFinite { index };
        assert_eq!(rig.bins(&samples, 3).unwrap_err(), error);
        assert_eq!(rig.bins(&real, 0).unwrap_err(), error);
        assert_eq!(rig.peaks(&samples, Peaks::top(3)).unwrap_err(), error);
        assert_eq!(rig.peaks(&real, Peaks::top(3).window(Window::Blackman)).unwrap_err(), error);
    }
    assert_eq!(rig.bins::<f32>(&[], 3).unwrap_err(), Error::Empty);
    assert_eq!(rig.peaks::<i16>(&[], Peaks::top(3)).unwrap_err(), Error::Empty);
}

fn check_clean<S: TestSample>(rig: &impl Rig, len: usize, tones: &[Tone], case: &str) {
    let found = rig.peaks(&Signal::tones(len, tones).to::<S>(), Peaks::top(10)).unwrap();
    assert_peaks(len, tones, &found, CLEAN, &format!("{case}, n = {len}, {}", std::any::type_name::<S>()));
}

fn separate_tones(rig: &impl Rig) {
    let sines = [(50.0, 1.0), (120.0, 0.7), (200.0, 0.5), (350.0, 0.3), (500.0, 0.2)]
        .map(|(f, a)| (f, a, -FRAC_PI_2));
    let mut random = SmallRng::seed_from_u64(1);
    let signal = Signal::tones(8192, &sines).plus(|_| random.random_range(-0.05..0.05).into());
    let found = rig.peaks(&signal.to::<f32>(), Peaks::top(10)).unwrap();
    assert_peaks(8192, &sines, &found, (0.02, 0.02, 0.05), "five sines in noise");

    for len in [128, 1000, 4096] {
        for cycles in [5.0, 5.37] {
            let harmonics: Vec<Tone> = (1..=8).map(f64::from).map(|h| (cycles * h, 1.0 / h, h)).collect();
            check_clean::<f32>(rig, len, &harmonics, "eight harmonics");
        }
    }
    let (len, share) = sized(rig, 1 << 20);
    let comb: Vec<Tone> = (1..=10).map(f64::from).map(|h| (1024.0 * share.sqrt() * h, 1.0 / h, h)).collect();
    check_clean::<f32>(rig, len, &comb, "harmonics in one bucket");
}

fn tones_between_bins(rig: &impl Rig) {
    check_clean::<f32>(rig, 4096, &[(100.4, 1.0, 0.0), (300.5, 0.3, 1.0), (777.7, 0.1, -2.0)], "three tones");
    for step in 0..=20 {
        let tone = (20.0 + f64::from(step) / 20.0, 1.0, 0.3 * f64::from(step));
        check_clean::<f32>(rig, 256, &[tone], "a swept tone");
        check_clean::<Complex<f32>>(rig, 250, &[(-tone.0, tone.1, tone.2)], "a swept tone");
    }
    for len in [112, 1024, 116_496, 100_003].map(|len| sized(rig, len).0) {
        check_clean::<f32>(rig, len, &[(0.123 * len as f64, 0.8, 2.0)], "one tone");
    }
}

fn close_tones(rig: &impl Rig) {
    for start in [200.0, 200.25, 200.5, 200.75] {
        for (gap, weak) in [(4.0, 0.01), (-4.0, 0.01), (4.0, 0.95)] {
            check_clean::<f32>(
                rig,
                2048,
                &[(start, 1.0, 0.5), (start + gap, weak, start)],
                "four bins apart",
            );
        }
    }
}

fn tones_of_each_type_and_window(rig: &impl Rig) {
    let signal = Signal::tones(128, &[(42.24, 20.0, -FRAC_PI_2)]).plus(|_| 512.0.into());
    let found = rig.peaks(&signal.to::<u16>(), Peaks::top(10).rate(1000.0)).unwrap();
    assert_eq!(found.len(), 1, "{found:?}");
    assert!((found[0].frequency - 330.0).abs() < 0.1 && (found[0].amplitude - 20.0).abs() < 0.2, "{found:?}");

    for (len, loud) in [(4096, 512.0), (4096, 333.3), (50_000, 7001.7)] {
        let (len, share) = sized(rig, len);
        let tones = [(loud * share, 32_759.0, 0.4), (loud * share + 256.0, 8.0, 1.0)];
        let found = rig.peaks(&Signal::tones(len, &tones).to::<i16>(), Peaks::top(10)).unwrap();
        assert_peaks(len, &tones, &found, (0.02, 0.04, 0.06), "full scale and 8 counts");
    }

    let (len, share) = sized(rig, 40_000);
    let tones = [(1234.56 * share, 3.0, 1.0), (-4321.2 * share, 0.5, -1.0)];
    let signal = Signal::tones(len, &tones).plus(|_| C64::new(100.0, -50.0));
    for window in WINDOWS {
        let found = rig.peaks(&signal.to::<Complex<f32>>(), Peaks::top(10).window(window)).unwrap();
        assert_peaks(len, &tones, &found, CLEAN, &window.to_string());
        let found = rig.peaks(&signal.to::<f64>(), Peaks::top(10).window(window)).unwrap();
        assert_peaks(len, &[tones[0], (4321.2 * share, 0.5, 1.0)], &found, CLEAN, &window.to_string());
    }
    let (len, share) = sized(rig, 30_000);
    for scale in [1e-25, 1e20] {
        check_clean::<f32>(
            rig,
            len,
            &[(1000.3 * share, scale, 1.0), (5000.0 * share, 0.1 * scale, 2.0)],
            "an extreme scale",
        );
    }
}

fn no_tones(rig: &impl Rig) {
    for len in [1, 7, 128, 1000, sized(rig, 50_000).0] {
        let counts = Signal::noise(len, 4).plus(|_| 512.0.into());
        let signals =
            [counts.clone(), Shape::Silence.signal(len, 0), Shape::Constant.signal(len, 0).scaled(0.1)];
        for (signal, case) in signals.iter().zip(["noise", "silence", "a constant"]) {
            assert_eq!(rig.peaks(&signal.to::<f32>(), Peaks::top(10)).unwrap().list, [], "{case}, n = {len}");
        }
        assert_eq!(rig.peaks(&counts.to::<i16>(), Peaks::top(10)).unwrap().list, [], "n = {len}");
    }
}
