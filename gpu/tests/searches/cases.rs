//! One device: every way for a signal to reach it, and what a call costs.

use spectile::{Axis, Bin, Bins, Complex, Error, Fault, Found, Peak, Peaks, Sample, View, Window};
use spectile_gpu::{Gpu, Options, Usage};

use crate::common::faulty::Script;
use crate::common::{CRAMPED, gpu, hobbled};
use crate::conformance::{Rig, run_suite};
use crate::need;
use crate::oracle::{CLEAN, assert_bins, assert_peaks};
use crate::signals::{C64, Shape, Signal, TestSample, Tone};

pub const TONES: [Tone; 3] = [(1000.3, 1.0, 0.5), (5000.0, 0.3, 1.0), (7777.7, 0.1, -2.0)];

pub fn is_smooth(len: usize) -> bool {
    [2, 3, 5, 7]
        .iter()
        .find(|&&factor| len.is_multiple_of(factor))
        .map_or(len == 1, |factor| is_smooth(len / factor))
}

/// Uploads each signal first, so that the host has no copy for the search to fall back on.
struct Resident<'a>(&'a Gpu);

impl Rig for Resident<'_> {
    fn takes_bins(&self, len: usize) -> bool {
        is_smooth(len)
    }

    fn bins<S: Sample>(&self, samples: &[S], k: usize) -> Result<Found<Vec<Bin<S::Real>>>, Error> {
        self.0.bins(&self.0.upload(samples)?, k)
    }

    fn peaks<S: Sample>(&self, samples: &[S], job: Peaks) -> Result<Found<Vec<Peak>>, Error> {
        self.0.peaks(&self.0.upload(samples)?, job)
    }
}

#[test]
fn the_device_conforms() {
    run_suite(&Resident(&hobbled(need!(gpu()), Options::new(), Script::SOUND).0));
}

fn cost(gpu: &Gpu, job: impl Fn()) -> Usage {
    job();
    let (before, mut after) = (gpu.usage(), (job(), gpu.usage()).1);
    (after.launches, after.readbacks) =
        (after.launches - before.launches, after.readbacks - before.readbacks);
    after.bytes_downloaded -= before.bytes_downloaded;
    after
}

#[test]
fn a_sparse_signal_takes_one_round_trip() {
    let gpu = hobbled(need!(gpu()), Options::new(), Script::SOUND).0;
    let samples = Shape::Tones.signal(1 << 20, 1).to::<Complex<f32>>();
    let tensor = gpu.upload(&samples).unwrap();
    let found = gpu.bins(&tensor, 10).unwrap();
    assert_bins(&samples, 10, &found, "sparse");
    assert!(
        found.report.passes == 1 && found.report.buckets_opened < found.report.buckets / 8,
        "{:?}",
        found.report
    );
    assert_eq!(found.report.device, gpu.info().id);
    let usage = cost(&gpu, || drop(gpu.bins(&tensor, 10).unwrap()));
    assert!(usage.readbacks == 1 && usage.launches <= 10 && usage.bytes_downloaded < 1024, "{usage:?}");
    let usage = cost(&gpu, || assert_eq!(gpu.peaks(&tensor, 10).unwrap().len(), 10));
    assert!(usage.readbacks <= 24 && usage.bytes_downloaded < 1 << 20, "{usage:?}");
}

#[test]
fn a_batch_gives_each_signal_its_own_answer() {
    let gpu = hobbled(need!(gpu()), Options::new(), Script::SOUND).0;
    let len = 16_384;
    let sparse: Vec<_> =
        (0..6).flat_map(|seed| Shape::Tones.signal(len, seed).to::<Complex<f32>>()).collect();
    let mut hard: Vec<_> =
        Shape::ALL.into_iter().flat_map(|shape| shape.signal(len, 9).to::<Complex<f32>>()).collect();
    for samples in [&sparse, &hard] {
        let batch = View::new(samples, &[samples.len() / len, len]).unwrap();
        for (signal, found) in samples.chunks(len).zip(gpu.bins_batch(batch, 10).unwrap()) {
            assert_bins(signal, 10, &found, "a batch");
        }
    }
    // Interleaved channels.
    let interleaved: Vec<_> = View::new(&sparse, &[6, len]).unwrap().transpose().iter().copied().collect();
    let channels = gpu.upload(View::new(&interleaved, &[len, 6]).unwrap()).unwrap().transpose();
    let found = gpu.bins_batch(&channels, 10).unwrap();
    assert_eq!(found.len(), 6);
    sparse.chunks(len).zip(found).for_each(|(signal, found)| assert_bins(signal, 10, &found, "channels"));
    assert_eq!(cost(&gpu, || drop(gpu.bins_batch(&channels, 10).unwrap())).readbacks, 1);

    hard[3 * len + 5].im = f32::NAN;
    assert_eq!(
        gpu.bins_batch(View::new(&hard, &[12, len]).unwrap(), 10).unwrap_err(),
        Error::NotFinite { index: 3 * len + 5 }
    );
    let tones = [Signal::tones(20_000, &TONES[..1]), Signal::tones(20_000, &TONES[1..])]
        .map(|signal| signal.to::<f32>())
        .concat();
    let found = gpu.peaks_batch(View::new(&tones, &[2, 20_000]).unwrap(), 5).unwrap();
    assert_peaks(20_000, &TONES[..1], &found[0], CLEAN, "the first");
    assert_peaks(20_000, &TONES[1..], &found[1], CLEAN, "the second");
}

fn check_both<S: TestSample>(gpu: &Gpu, signal: &Signal, step: isize, is_resident: bool) {
    let samples = signal.to::<S>();
    let mut stored: Vec<_> = samples.iter().flat_map(|&sample| vec![sample; step.unsigned_abs()]).collect();
    if step < 0 {
        stored.reverse();
    }
    let tensor = is_resident.then(|| gpu.upload(&stored).unwrap().step(Axis(0), step).unwrap());
    let data = tensor
        .as_ref()
        .map_or(View::from(&*stored).step(Axis(0), step).unwrap().into(), spectile_gpu::Data::from);
    let case = format!("{}, step {step}, resident: {is_resident}", std::any::type_name::<S>());
    assert_bins(&samples, 20, &gpu.bins(data, 20).unwrap(), &case);
    assert_peaks(samples.len(), &TONES, &gpu.peaks(data, 3).unwrap(), (2e-3, 2e-3, 1e-2), &case);
}

fn counts() -> Signal {
    Signal::tones(50_400, &TONES).plus(|_| C64::new(9.0, 0.0))
}

#[test]
fn data_past_a_binding_and_a_dispatch_is_tiled() {
    let (gpu, _) = hobbled(need!(gpu()), Options::new(), Script { shared_bytes: 16 << 10, ..CRAMPED });
    check_both::<Complex<f32>>(&gpu, &counts(), 1, true);
    check_both::<f32>(&gpu, &counts(), -3, true);
    check_both::<f32>(&gpu, &counts(), 2, false);
    let mut samples = counts().to::<f32>();
    (samples[40_000], samples[45_000]) = (f32::INFINITY, f32::NAN);
    assert_eq!(gpu.bins(&gpu.upload(&samples).unwrap(), 1).unwrap_err(), Error::NotFinite { index: 40_000 });
}

#[test]
fn strided_integers_are_converted_as_they_are_read() {
    let gpu = hobbled(need!(gpu()), Options::new(), Script::SOUND).0;
    let samples = counts().scaled(1000.0).to::<i16>();
    let tensor = gpu.upload(&samples).unwrap();
    for (start, step) in [(0, 1), (1, 2), (0, -1)] {
        let view = View::from(&samples[start..]).step(Axis(0), step).unwrap();
        let found =
            gpu.bins(&tensor.slice(Axis(0), start..).unwrap().step(Axis(0), step).unwrap(), 5).unwrap();
        assert_bins(&view.iter().copied().collect::<Vec<_>>(), 5, &found, "i16");
    }
    assert_eq!(
        gpu.gather(&tensor, &[7, 50_399]).unwrap(),
        [7, 50_399].map(|at| Complex::from(f32::from(samples[at])))
    );
    assert!(gpu.gather(&tensor, &[50_400]).is_err());
}

#[test]
fn cuts_and_the_sampled_mode_work_on_resident_data() {
    let gpu = hobbled(need!(gpu()), Options::new(), Script::SOUND).0;
    // The mean and the three tones have 47.8%, 47.8%, 4.3% and 0.1% of the energy.
    let tones = [(100.0, 1.0, 0.5), (500.0, 0.3, 1.0), (777.0, 0.05, 2.0)];
    for len in [2048, 1 << 20] {
        let tensor =
            gpu.upload(&Signal::tones(len, &tones).plus(|_| 0.5f64.sqrt().into()).to::<f32>()).unwrap();
        let indices = |job| gpu.bins(&tensor, job).unwrap().iter().map(|bin| bin.index).collect::<Vec<_>>();
        assert_eq!(indices(Bins::top(10).share(0.9)), [0, 100]);
        assert_eq!(indices(Bins::top(10).share(0.99)), [0, 100, 500]);
        assert_eq!(indices(Bins::top(10).above(0.02 * len as f64)), [0, 100, 500, 777]);
        let found = gpu.sampled_bins(&tensor, 4, 1).unwrap();
        assert!(found.iter().map(|bin| bin.index).eq([0, 100, 500, 777]), "{found:?}");
        assert!(found.report.device == gpu.info().id && (len == 2048 || found.report.samples_read < len / 4));
    }
}

#[test]
fn a_cap_holds_and_costs_only_passes() {
    let (samples, tones) =
        (Signal::noise(1 << 17, 1).to::<Complex<f32>>(), Signal::tones(300_001, &TONES).to::<f32>());
    let real = need!(gpu());
    let capped = |cap| hobbled(real, Options::new().max_memory(cap), Script::SOUND);
    let Err(Error::TooLittleMemory { needed, given: 1000 }) = capped(1000).0.bins(&samples, 5) else {
        panic!("1000 bytes did")
    };
    assert_eq!(capped(0).0.usage().peak_bytes, 0);
    let (gpu, driver) = capped(needed);
    let found = gpu.bins(&samples, 5).unwrap();
    assert_bins(&samples, 5, &found, "the least cap");
    assert!(found.report.passes > 4, "{:?}", found.report);
    assert_peaks(
        300_001,
        &TONES,
        &gpu.peaks(&tones, Peaks::top(3).window(Window::Blackman)).unwrap(),
        CLEAN,
        "the least cap",
    );
    assert!(driver.most_allocated.load(std::sync::atomic::Ordering::Relaxed) < needed);
    assert!(matches!(gpu.upload(&samples), Err(Error::TooLittleMemory { .. })));

    // The device has less than it said.
    let (gpu, _) = hobbled(real, Options::new(), Script { memory_bytes: 1 << 20, ..Script::SOUND });
    assert_bins(&samples, 5, &gpu.bins(&samples, 5).unwrap(), "a full device");
}

#[test]
fn what_a_device_cannot_do_is_an_error() {
    let (gpu, _) = hobbled(need!(gpu()), Options::new().without_f64(), Script::SOUND);
    for error in [gpu.bins(&[1.0f64; 8], 1).unwrap_err(), gpu.peaks(&[1i32; 8], 1).unwrap_err()] {
        assert!(matches!(error, Error::Gpu { fault: Fault::NoDoublePrecision, .. }), "{error}");
    }
    assert!(matches!(
        gpu.bins(View::from(&[0u8]).broadcast(&[1 << 33]).unwrap(), 1),
        Err(Error::TooLong { .. })
    ));
    assert!(
        gpu.bins(View::new(&[0u8; 4], &[2, 2]).unwrap(), 1).is_err() && gpu.bins_batch(&[0u8; 4], 1).is_err()
    );
    let endless = gpu.upload(&[1.0f32]).unwrap().broadcast(&[1 << 50, 2]).unwrap();
    assert!(matches!(gpu.bins_batch(&endless, 1), Err(Error::OutOfMemory { .. })));
    assert_eq!(gpu.bins(&[f32::MAX; 64], 1).unwrap_err(), Error::Overflow);
}
