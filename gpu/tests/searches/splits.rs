//! Several devices, one answer. `SPECTILE_TEST_DEVICES` names three GPUs, and the CPU is the fourth.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use spectile::reduce::{AllStats, Custom, Stats};
use spectile::{Axis, Bins, Complex, Cpu, Device, DeviceSet, Error, Fault, Peaks, View, Window};
use spectile_gpu::{Choice, Devices, Gpu, Options, Settings, Split};

use crate::cases::TONES;
use crate::common::faulty::{Faulty, Script};
use crate::common::{hobbled, named};
use crate::faults::fault;
use crate::need;
use crate::oracle::{CLEAN, assert_bins, assert_peaks};
use crate::signals::{Shape, Signal};

fn gpus(options: Options) -> Option<(Vec<Gpu>, Vec<Arc<Faulty>>)> {
    static GPUS: LazyLock<Option<Vec<Gpu>>> = LazyLock::new(|| {
        Some(
            named("SPECTILE_TEST_DEVICES")?
                .into_iter()
                .map(|id| Gpu::open(id, Options::new()).unwrap())
                .collect(),
        )
    });
    Some(GPUS.as_ref()?.iter().map(|gpu| hobbled(gpu, options, Script::SOUND)).unzip())
}

fn group(gpus: &[Gpu], with_cpu: bool, split: Split) -> Devices {
    Devices::from_gpus(gpus.to_vec(), with_cpu, Settings::default().split(split)).unwrap()
}

const DIMS: [usize; 2] = [1031, 67];

/// Small integers with many ties, so that the naive figures are exact.
fn grid() -> Vec<i16> {
    (0..DIMS[0] * DIMS[1]).map(|index| (index * index % 10_007 % 201) as i16 - 100).collect()
}

fn assert_stats<'a>(stats: &Stats<i16>, elements: impl IntoIterator<Item = &'a i16>) {
    let x: Vec<_> = elements.into_iter().map(|&value| i64::from(value)).collect();
    let (sum, count) = (x.iter().sum::<i64>(), x.len() as f64);
    let first = |value: Option<&i64>| x.iter().position(|each| Some(each) == value).unwrap();
    assert_eq!((stats.sum, stats.argmin, stats.argmax), (sum, first(x.iter().min()), first(x.iter().max())));
    let variance = x.iter().map(|&value| (value as f64 - sum as f64 / count).powi(2)).sum::<f64>() / count;
    assert!((stats.variance - variance).abs() <= 1e-9 * variance);
}

/// One job of each kind, with the devices that each names.
fn check_jobs(devices: &Devices) -> Result<[Device; 3], Error> {
    let (samples, grid) = (Shape::Tones.signal(55_296, 3).to::<Complex<f32>>(), grid());
    let (found, stats) = (devices.bins(&samples, 10)?, devices.all(&grid[..], AllStats)?);
    assert_bins(&samples, 10, &found, "a split signal");
    assert_stats(&stats, &grid);
    let batch = devices.bins_batch(View::new(&samples, &[27, 2048]).unwrap(), 3)?;
    assert_eq!(batch.len(), 27);
    samples
        .chunks(2048)
        .zip(&*batch)
        .for_each(|(signal, found)| assert_bins(signal, 3, found, "a split batch"));
    Ok([found.report.device, stats.device, batch.device])
}

#[test]
fn every_strategy_agrees_with_the_oracle_on_one_to_four_devices() {
    let (gpus, _) = need!(gpus(Options::new()));
    for count in 1..=4 {
        let weights = Split::Weights([3.0, 1.0, 2.5, 0.7][..count].to_vec());
        for split in [Split::Equal, Split::Memory, Split::Compute, Split::Adaptive, weights] {
            let (is_fixed, devices) = (
                matches!(split, Split::Equal | Split::Weights(_)),
                group(&gpus[..count.min(3)], count == 4, split),
            );
            for device in check_jobs(&devices).unwrap() {
                assert!(
                    device.failed().is_empty() && (!is_fixed || device.used().iter().count() == count),
                    "{device:?}"
                );
            }
            let shares = devices.shares();
            assert!((shares.iter().map(|share| share.share).sum::<f64>() - 1.0).abs() < 1e-9);
            assert!(
                shares.iter().all(|share| share.least <= share.mean
                    && share.mean <= share.greatest
                    && share.runs <= 3)
            );
        }
    }
}

#[test]
fn hard_signals_survive_a_split() {
    let devices = group(&need!(gpus(Options::new())).0[..1], true, "2:1".parse().unwrap());
    for shape in Shape::ALL {
        let samples = shape.signal(30_375, 5).to::<f32>();
        assert_bins(&samples, 10, &devices.bins(&samples, 10).unwrap(), &format!("{shape:?}"));
    }
    // Long enough for buckets to have parts.
    let tones = Signal::tones(2_100_001, &TONES);
    let found = devices
        .peaks(&tones.clone().plus(|_| 50.0.into()).to::<f32>(), Peaks::top(3).window(Window::Blackman))
        .unwrap();
    assert_peaks(2_100_001, &TONES, &found, CLEAN, "a split signal");
    let samples = Shape::Tones.signal(3 << 20, 1).scaled(1e-140).to::<Complex<f64>>();
    assert_bins(&samples, 20, &devices.bins(&samples, 20).unwrap(), "a faint split signal");
    for len in [1, 2, 3, 6, 1000] {
        let mut samples = Shape::Tones.signal(len, 1).to::<f32>();
        assert_bins(
            &samples,
            usize::MAX,
            &devices.bins(&samples, usize::MAX).unwrap(),
            "a short split signal",
        );
        samples[len - 1] = f32::NAN;
        assert_eq!(devices.bins(&samples, 1).unwrap_err(), Error::NotFinite { index: len - 1 });
    }
}

#[test]
fn tight_caps_stream_the_panels() {
    let (gpus, _) = need!(gpus(Options::new().max_memory(1 << 20)));
    let settings = Settings::default().split(Split::Equal).cpu(Cpu::new().max_memory(2 << 20));
    let (devices, samples) = (
        Devices::from_gpus(gpus[..1].to_vec(), true, settings).unwrap(),
        Signal::noise(1 << 18, 1).to::<f32>(),
    );
    let found = devices.plan(samples.len(), Bins::top(5)).unwrap().run(&samples).unwrap();
    assert_bins(&samples, 5, &found, "tight caps");
    assert!(found.report.passes > 1 && gpus[0].usage().peak_bytes <= 1 << 20);
}

#[test]
fn reductions_split_along_any_axis_and_by_tiles() {
    let (devices, grid) = (group(&need!(gpus(Options::new())).0[..1], true, "2:3".parse().unwrap()), grid());
    let stored = View::new(&grid, &DIMS).unwrap();
    for view in [stored, stored.transpose()] {
        assert_stats(&devices.all(view, AllStats).unwrap(), view);
        for axis in 0..2 {
            let results = devices.axes(view, &[Axis(axis)], AllStats).unwrap();
            assert_eq!(
                (results.len(), results.device.used().iter().count()),
                (view.shape().dims()[1 - axis], 2)
            );
            results.iter().enumerate().for_each(|(index, stats)| {
                assert_stats(stats, view.index_axis(Axis(1 - axis), index).unwrap())
            });
        }
        let results = devices.tiles(view, &[16, 10], AllStats).unwrap();
        view.partition(&[16, 10])
            .unwrap()
            .into_iter()
            .enumerate()
            .for_each(|(index, tile)| assert_stats(&results[index], tile.view));
    }
}

#[test]
fn panels_stay_on_their_devices_between_searches() {
    let (gpus, _) = need!(gpus(Options::new()));
    let (devices, samples) =
        (group(&gpus[..2], false, Split::Equal), Shape::Tones.signal(55_296, 3).to::<Complex<f32>>());
    let mut spread = devices.spread(&samples);
    spread.bins(10).unwrap();
    let before = gpus[0].usage().bytes_uploaded;
    assert_bins(&samples, 3, &spread.bins(3).unwrap(), "spread");
    assert!(gpus[0].usage().bytes_uploaded - before < 16_384);
}

#[test]
fn losing_one_device_at_any_step_loses_no_result() {
    let (gpus, drivers) = need!(gpus(Options::new()));
    check_jobs(&group(&gpus[..2], true, Split::Equal)).unwrap();
    for (lost, driver) in drivers[..2].iter().enumerate() {
        for (step, injected) in
            (0..driver.calls.load(Relaxed)).zip([Fault::Lost, Fault::Hung].into_iter().cycle())
        {
            let (gpus, drivers) = need!(self::gpus(Options::new()));
            drivers[lost].fail_in(step, injected);
            let [.., last] = check_jobs(&group(&gpus[..2], true, Split::Equal)).unwrap();
            assert_eq!(last.failed(), DeviceSet::from_iter([gpus[lost].info().id]), "step {step}");
            assert_eq!(last.used(), DeviceSet::from_iter([gpus[1 - lost].info().id, Device::Cpu]));
        }
    }
}

#[test]
fn losing_every_device_is_an_error() {
    let (gpus, drivers) = need!(gpus(Options::new()));
    let devices = group(&gpus[..2], false, Split::Adaptive);
    check_jobs(&devices).unwrap();
    drivers[0].fail_in(3, Fault::Lost);
    drivers[1].fail_in(9, Fault::Lost);
    assert_eq!(fault(check_jobs(&devices)), Fault::Lost);
    assert_eq!(fault(devices.all(&[1i16], AllStats)), Fault::Lost);
}

#[test]
fn a_named_device_that_cannot_do_a_job_is_an_error_and_auto_takes_the_cpu() {
    let (gpus, drivers) = need!(gpus(Options::new().without_f64()));
    let (named, auto) = (group(&gpus[..1], true, Split::Equal), Devices::open(Settings::default()).unwrap());
    assert_eq!(fault(named.bins(&[1.0f64; 64], 1)), Fault::NoDoublePrecision);
    assert_eq!(named.bins(&[1.0f32; 97], 1).unwrap_err(), Error::UnsupportedLength { len: 97 });
    let large = vec![1.0f32; 1 << 20];
    assert_eq!(auto.bins(&large, 1).unwrap().report.device, Device::Cpu);
    assert_eq!(auto.shares().len(), 1, "a small job starts no GPU");

    auto.warm_up_with(gpus[..1].to_vec());
    let calls = drivers[0].calls.load(Relaxed);
    assert_eq!(auto.bins(&[1.0f64; 97], 1).unwrap().report.device, Device::Cpu);
    assert_eq!(auto.all(&[3u8, 1], Custom::new(0, |a: u8, b: u8| a ^ b)).map(|done| *done), Ok(2));
    if gpus[0].info().is_software {
        assert_eq!(auto.bins(&large, 1).unwrap().report.device, Device::Cpu);
        assert_eq!(drivers[0].calls.load(Relaxed), calls);
    }
}

#[test]
fn settings_are_parsed_and_checked() {
    let open =
        |choice: &str, split: &str| Devices::open(Settings::new(choice.parse()?).split(split.parse()?));
    assert_eq!("CPU, cuda:1".parse(), Ok(Choice::Named(vec![Device::Cpu, "cuda:1".parse().unwrap()])));
    assert!(open("cpu", "2").is_ok() && open("auto", "adaptive").is_ok());
    let bad =
        [("cpu,cpu", "equal"), ("cpu", "1:1"), ("", "equal"), ("cpu,auto", "equal"), ("cuda:15", "equal")];
    for (choice, split) in
        bad.into_iter().chain(["0", "-1", "nan", "inf", "fast", ""].map(|split| ("cpu", split)))
    {
        assert!(open(choice, split).is_err(), "{choice} {split}");
    }
    let (gpus, _) = need!(gpus(Options::new()));
    let settings = Settings::default().split(Split::Equal).at_most(2).split_from(1 << 30);
    let devices = Devices::from_gpus(gpus.clone(), true, settings).unwrap();
    assert_eq!((devices.shares().len(), check_jobs(&devices)), (2, Ok([gpus[0].info().id; 3])));
}
