//! Cases that other tools get wrong, and results that stay on the device.

use spectile::reduce::{
    self, AllStats, ArgMax, ArgMin, Custom, Dot, Max, Mean, Min, NormL2, Rms, StdDev, Sum, Variance,
};
use spectile::{Axis, Complex, Error, Fault, View};
use spectile_gpu::Options;

use crate::common::faulty::Script;
use crate::common::{CRAMPED, gpu, hobbled};
use crate::need;
use crate::oracle::samples;

#[test]
fn large_sums_keep_their_digits() {
    let gpu = need!(gpu());
    // Past lavapipe's limit on one binding.
    let ones = gpu.upload(View::from(&[1.0f32]).broadcast(&[20_000_000, 2]).unwrap()).unwrap();
    assert_eq!(*gpu.axes(&ones, &[Axis(0)], Mean).unwrap(), [1.0, 1.0]);
    let tenths = gpu.upload(&vec![0.1f32; 1 << 24]).unwrap();
    let truth = f64::from(0.1f32) * 4096.0;
    assert!((f64::from(gpu.all(&tenths, Sum).unwrap()) / (4096.0 * truth) - 1.0).abs() < 1e-6);
    let columns = gpu.axes(&tenths.reshape(&[4096, 4096]).unwrap(), &[Axis(0)], Sum).unwrap();
    assert!(columns.iter().all(|&sum| (f64::from(sum) / truth - 1.0).abs() < 1e-6));
}

#[test]
fn large_counts_of_results_and_positions_are_exact() {
    let gpu = need!(gpu());
    // One result more than 65,535 workgroups of 256 threads hold.
    let len = 65_535 * 256 + 1;
    let mut values = vec![0.0f32; len + 999];
    (values[len - 1], values[len + 500]) = (1.0, 2.0);
    let tensor = gpu.upload(&values).unwrap();
    assert_eq!(gpu.all(&tensor, ArgMax).unwrap(), len + 500);
    let copied = gpu.axes_on_device(&tensor.slice(Axis(0), ..len).unwrap(), &[], Max).unwrap();
    assert_eq!(*copied.slice(Axis(0), len - 2..).unwrap().download().unwrap(), [0.0, 1.0]);
}

#[test]
fn nans_ties_and_offsets_are_as_on_the_cpu() {
    let gpu = need!(gpu());
    assert!(
        gpu.all(&[f32::NAN, 1.0], Max).unwrap().is_nan()
            && gpu.all(&[-1.0, f32::NAN, 2.0], Max).unwrap().is_nan()
    );
    assert_eq!(gpu.all(&[0.0f32; 2001], ArgMax).unwrap(), 0);
    assert_eq!(gpu.all(&[-0.0f32, 0.0, -1.0], ArgMax).unwrap(), 0);
    assert_eq!(gpu.all(&[20i16; 4], Rms).unwrap(), 20.0);
    let values: Vec<f32> = (0..100_000).map(|index| if index % 2 == 0 { 9999.5 } else { 10_000.5 }).collect();
    assert!((gpu.all(&values, Variance).unwrap() - 0.25).abs() < 0.25e-4);
    assert_eq!((gpu.all::<f32, _>(&[], Sum), gpu.all::<f32, _>(&[], Max)), (Ok(0.0), Err(Error::Empty)));
    assert_eq!(gpu.all(&[i32::MIN; 3], Dot(&View::from(&[i32::MIN; 3]))), Err(Error::Overflow));
}

#[test]
fn results_survive_sums_and_squares_that_leave_the_range() {
    let gpu = need!(gpu());
    let is_close = |got: f64, truth: f64| (got / truth - 1.0).abs() < 1e-5;
    for size in [1e-40f32, 1e-25, 3e38] {
        let stats = gpu.all(&[size, size, -size, size], AllStats).unwrap();
        let size = f64::from(size);
        assert!(is_close(stats.mean.into(), 0.5 * size) && is_close(stats.rms.into(), size), "{stats:?}");
    }
    let faint = [Complex::new(1.0f32, 1e-30), Complex::new(1.0, -1e-30)];
    assert!(is_close(gpu.all(&faint, StdDev).unwrap().into(), 1e-30));
    for size in [1e-310, 1e-200, 1e300].into_iter().filter(|_| gpu.info().f64 == Some(true)) {
        assert!(is_close(gpu.all(&[3.0 * size, 4.0 * size], NormL2).unwrap(), 5.0 * size), "{size}");
    }
}

#[test]
fn a_sum_at_the_end_of_the_range_stays_finite() {
    let gpu = need!(gpu());
    for len in [7, 3001] {
        let values: Vec<f32> = [f32::MAX, -f32::MAX].into_iter().cycle().take(len).collect();
        assert_eq!(gpu.all(&values, Sum), Ok(f32::MAX), "{len}");
    }
}

#[test]
fn a_dot_keeps_an_infinity_with_a_tiny_factor() {
    let gpu = need!(gpu());
    let dot = |x: f32, y: [f32; 2]| gpu.dot(&[f32::INFINITY, x], &y, &[Axis(0)]).unwrap()[0];
    assert_eq!([dot(1e38, [1e-30, 1e38]), dot(1.0, [1e-44, 1e30])], [f32::INFINITY; 2]);
    assert_eq!(dot(1e38, [-1e-30, 1e38]), f32::NEG_INFINITY);
    assert!(dot(1.0, [0.0, 1.0]).is_nan() && dot(f32::INFINITY, [1e-30, -1e-30]).is_nan());
    let (x, y) = ([Complex::new(f32::INFINITY, 1.0)], [Complex::new(1e-30, -1e-30)]);
    assert_eq!(gpu.dot(&x, &y, &[Axis(0)]).unwrap()[0], Complex::new(f32::INFINITY, f32::NEG_INFINITY));
    if gpu.info().f64 == Some(true) {
        let dot = gpu.dot(&[f64::INFINITY, 1e308], &[-1e-300, 1e308], &[Axis(0)]).unwrap();
        assert_eq!(dot[0], f64::NEG_INFINITY);
    }
}

#[test]
fn results_on_the_device_are_those_on_the_host() {
    let gpu = need!(gpu());
    // Noise, ties, NaNs and numbers whose sums overflow.
    for seed in [15 << 40, 0, 5 << 40, 11 << 40] {
        let values = samples::<f32>(600 * 40, seed);
        let (view, axes) = (View::new(&values, &[600, 40]).unwrap(), [Axis(0)]);
        let tensor = gpu.upload(view).unwrap();
        macro_rules! same {
            ($($reduction:expr),*) => {$(
                let results = gpu.axes_on_device(&tensor, &axes, $reduction).unwrap().download().unwrap();
                let both = [results, reduce::axes(view, &axes, $reduction).unwrap()];
                // As text, so that NaN equals NaN. Adding 0 drops the sign of a zero.
                let [ours, cpus] = both.map(|results| format!("{:?}", results.map(|x| x as f64 + 0.0)));
                assert_eq!(ours, cpus);
            )*};
        }
        same!(Min, Max, ArgMin);
        let (means, size) =
            (gpu.axes_on_device(&tensor, &axes, Mean).unwrap(), if seed >> 40 == 11 { 3e38 } else { 1.0 });
        for (got, truth) in means.download().unwrap().iter().zip(&*reduce::axes(view, &axes, Mean).unwrap()) {
            assert!(
                (got - truth).abs() <= 1e-6 * size || (got.is_nan() && truth.is_nan()),
                "{got} is not {truth}"
            );
        }
    }
    let image = gpu.upload(View::new(&[1u8; 100 * 100], &[100, 100]).unwrap()).unwrap();
    let sums = gpu.tiles_on_device(&image, &[16, 16], Sum).unwrap().download().unwrap();
    assert_eq!((sums.shape().dims(), sums[0], sums[48]), (&[7, 7][..], 256, 16));
}

#[test]
fn a_resident_reduction_takes_two_launches_and_reads_back_only_results() {
    let (gpu, _) = hobbled(need!(gpu()), Options::new(), Script::SOUND);
    let tensor = gpu.upload(&vec![1.0f32; 1 << 17]).unwrap();
    gpu.all(&tensor, AllStats).unwrap();
    let before = gpu.usage();
    assert_eq!(gpu.all(&tensor, AllStats).unwrap().sum, 131_072.0);
    let after = gpu.usage();
    assert_eq!((after.launches - before.launches, after.readbacks - before.readbacks), (2, 1));
    assert!(
        after.bytes_downloaded - before.bytes_downloaded <= 64
            && after.bytes_uploaded == before.bytes_uploaded
    );
    assert_eq!(after.peak_bytes, before.peak_bytes, "the pool has every buffer");
}

#[test]
fn tensors_check_their_lengths_and_keep_their_layout() {
    let (other, (gpu, _)) = (need!(gpu()), hobbled(need!(gpu()), Options::new(), CRAMPED));
    let values: Vec<u8> = (0..300_001u32).map(|index| (index % 251) as u8).collect();
    let mut tensor = gpu.upload(&vec![0u8; values.len()]).unwrap();
    assert!(matches!(tensor.write(&values[1..]), Err(Error::Shape(_))));
    assert!(matches!(tensor.write(&vec![0; values.len() + 1]), Err(Error::Shape(_))));
    tensor.write(&values).unwrap();
    assert_eq!(*tensor.download().unwrap(), values);
    let sliced = tensor
        .slice(Axis(0), 1..)
        .unwrap()
        .reshape(&[300, 1000])
        .unwrap()
        .step(Axis(1), -7)
        .unwrap()
        .transpose();
    let view = View::new(&values[1..], &[300, 1000]).unwrap().step(Axis(1), -7).unwrap().transpose();
    assert!(sliced.download().unwrap().iter().eq(view));
    assert!(tensor.write(&values).is_err(), "a slice shares its elements");
    let mut prefix = gpu.upload(&values[..4]).unwrap().slice(Axis(0), ..2).unwrap();
    assert!(matches!(prefix.write(&values[..2]), Err(Error::BadSetting { .. })));
    assert!(other.all(&tensor, Sum).unwrap_err().to_string().contains("on the GPU that is given the job"));
    assert!(gpu.upload::<f32>(&[]).unwrap().download().unwrap().is_empty());
    assert!(gpu.upload(View::from(&[0.0f32]).broadcast(&[1 << 30, 1 << 30]).unwrap()).is_err());
}

#[test]
fn what_a_device_cannot_do_is_an_error() {
    let (gpu, _) = hobbled(need!(gpu()), Options::new().without_f64(), Script::SOUND);
    assert!(matches!(gpu.all(&[1.0f64], Sum), Err(Error::Gpu { fault: Fault::NoDoublePrecision, .. })));
    assert_eq!(gpu.all(&[i32::MAX, i32::MAX - 2], AllStats).unwrap().variance, 1.0);
    assert!(
        gpu.all(&[1u8], Custom::new(0, |a: u8, b: u8| a ^ b)).unwrap_err().to_string().contains("built-in")
    );
    assert!(matches!(gpu.dot(&[1.0f32; 3], &[1.0; 4], &[Axis(0)]), Err(Error::Shape(_))));
}
