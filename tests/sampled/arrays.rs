//! Batches and N-D bins.

use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use spectile::{Axis, Bin, Bins, Complex, Cpu, Error, Shape, Threads, View};

use crate::judge::widened;
use crate::steady::{Number, dft};

fn random_values(len: usize, seed: u64) -> Vec<f32> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..len).map(|at| random.random_range(-1.0..1.0) + (seed % 3) as f32 * (0.7 * at as f32).sin()).collect()
}

fn dft_nd(mut values: Vec<Number>, dims: &[usize]) -> Vec<Number> {
    for (axis, &dim) in dims.iter().enumerate() {
        let stride: usize = dims[axis + 1..].iter().product();
        for first in (0..values.len()).filter(|at| (at / stride).is_multiple_of(dim)) {
            let line = dft((0..dim).map(|at| values[first + at * stride]));
            line.into_iter().enumerate().for_each(|(at, bin)| values[first + at * stride] = bin);
        }
    }
    values
}

fn assert_largest(found: &[Bin<f32>], samples: Vec<Number>, dims: &[usize], k: usize, is_real: bool) {
    let (spectrum, shape) = (dft_nd(samples, dims), Shape::new(dims).unwrap());
    let allowed = 2e-6 * spectrum.iter().map(Number::norm_sqr).sum::<f64>().sqrt();
    let is_listed = |index: usize| {
        let own = shape.unravel(index).unwrap()[..dims.len()].to_vec();
        let image: Vec<_> = own.iter().zip(dims).map(|(at, dim)| (dim - at) % dim).collect();
        !is_real || (own.last(), &own) <= (image.last(), &image)
    };
    let mut expected: Vec<_> =
        (0..spectrum.len()).filter(|&index| is_listed(index)).map(|index| spectrum[index].norm()).collect();
    expected.sort_by(|a, b| b.total_cmp(a));
    assert_eq!(found.len(), k.min(expected.len()));
    for (place, (bin, expected)) in found.iter().zip(expected).enumerate() {
        assert!(is_listed(bin.index) && found[..place].iter().all(|other| other.index != bin.index), "{bin}");
        assert!((widened(bin) - spectrum[bin.index]).norm() <= allowed, "{bin}");
        assert!((widened(bin).norm() - expected).abs() <= 2.0 * allowed, "{bin}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: prop::test_runner::RngSeed::Fixed(8), ..Default::default() })]

    #[test]
    fn nd_bins_are_those_of_a_dense_fft(
        dims in prop::collection::vec(prop::sample::select(vec![1, 2, 3, 4, 6, 11, 15, 16, 40]), 1..4),
        k in prop::sample::select(vec![0, 1, 7, 150, 700]),
        seed in 0..1000_u64,
        is_transposed: bool,
    ) {
        let values = random_values(2 * dims.iter().product::<usize>(), seed);
        let real = View::new(&values[..values.len() / 2], &dims).unwrap();
        let real = if is_transposed { real.transpose() } else { real };
        let samples = real.iter().map(|&value| f64::from(value).into()).collect();
        assert_largest(&spectile::bins_nd(real, k).unwrap(), samples, real.shape().dims(), k, true);

        let pairs: Vec<_> = values.chunks(2).map(|parts| Complex::new(parts[0], parts[1])).collect();
        let samples = pairs.iter().map(|pair| Number::new(pair.re.into(), pair.im.into())).collect();
        assert_largest(&spectile::bins_nd(View::new(&pairs, &dims).unwrap(), k).unwrap(), samples, &dims, k, false);
    }
}

#[test]
fn a_sparse_image_opens_few_buckets_under_any_cap_and_threads() {
    let dims = [512, 640];
    let wave = |at: usize| {
        (std::f64::consts::TAU * ((at / 640 * 37) as f64 / 512.0 - (at % 640 * 100) as f64 / 640.0)).cos()
    };
    let image: Vec<_> = random_values(512 * 640, 0)
        .into_iter()
        .enumerate()
        .map(|(at, noise)| noise + wave(at) as f32)
        .collect();
    let view = View::new(&image, &dims).unwrap();
    let found = spectile::bins_nd(view, 1).unwrap();
    assert!(
        view.shape().unravel(found[0].index).unwrap()[..2] == [512 - 37, 100]
            && found.report.buckets_opened < 5
    );
    for cpu in [Cpu::new(), Cpu::new().threads(Threads::AtMost(1)).max_memory(400 << 10)] {
        let samples = image.iter().map(|&value| f64::from(value).into()).collect();
        assert_largest(&cpu.plan_nd(&dims, 20).unwrap().run(view).unwrap(), samples, &dims, 20, true);
    }
    let Err(Error::TooLittleMemory { needed, .. }) = Cpu::new().max_memory(9).plan_nd::<f32>(&dims, 1) else {
        panic!("it fitted")
    };
    assert_eq!(
        Cpu::new().max_memory(needed).plan_nd(&dims, 1).unwrap().run(view).unwrap()[0].index,
        found[0].index
    );
}

#[test]
fn a_copy_that_does_not_fit_names_a_cap_that_does() {
    let values = random_values(512 * 640, 0);
    let view = View::new(&values, &[640, 512]).unwrap().transpose();
    let run = |cap: usize| Ok(Cpu::new().max_memory(cap).plan_nd(&[512, 640], 1)?.run(view)?[0].index);
    let Err(Error::TooLittleMemory { needed, given: 409_600 }) = run(400 << 10) else { panic!("it fitted") };
    assert_eq!(run(needed), Ok(spectile::bins_nd(view, 1).unwrap()[0].index));
}

#[test]
fn equal_nd_bins_come_in_order_and_bad_input_is_an_error() {
    let mut image = [Complex::<f32>::ZERO; 64];
    image[0].re = 1.0;
    let found = spectile::bins_nd(View::new(&image, &[8, 8]).unwrap(), 3).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|bin| bin.index)), [0, 1, 2]);
    image[21].im = f32::NAN;
    let view = View::new(&image, &[8, 8]).unwrap();
    assert_eq!(spectile::bins_nd(view, 3).unwrap_err(), Error::NotFinite { index: 21 });
    assert_eq!(spectile::bins_nd(view.slice(Axis(0), ..0).unwrap(), 3).unwrap_err(), Error::Empty);
    assert!(Cpu::new().plan_nd(&[4, 16], 3).unwrap().run(view).is_err());
}

#[test]
fn a_batch_gives_the_result_of_each_signal_along_any_axis() {
    let (dims, values) = ([37, 64, 70], random_values(37 * 64 * 70, 1));
    let view = View::new(&values, &dims).unwrap().step(Axis(1), -1).unwrap();
    for (axis, cap) in (0..3).flat_map(|axis| [(axis, usize::MAX), (axis, 24 << 10)]) {
        let mut batch = Cpu::new().max_memory(cap).batch(dims[axis], Bins::top(3)).unwrap();
        let results = batch.run(view, Axis(axis)).unwrap();
        assert!(batch.scratch_bytes() <= cap && results.len() * dims[axis] == values.len());
        let [outer, inner] = [[1, 2], [0, 2], [0, 1]][axis];
        for (number, found) in results.iter().enumerate().step_by(7) {
            let signal = view.index_axis(Axis(inner), number % dims[inner]).unwrap();
            let signal = signal.index_axis(Axis(outer), number / dims[inner]).unwrap();
            assert_largest(
                found,
                signal.iter().map(|&value| f64::from(value).into()).collect(),
                &[dims[axis]],
                3,
                true,
            );
        }
    }
}

#[test]
fn a_batch_names_its_bad_sample_and_may_be_empty() {
    let mut values = random_values(3 * 50 * 4, 0);
    values[333] = f32::NAN;
    let view = View::new(&values, &[3, 50, 4]).unwrap();
    for axis in 0..3 {
        assert_eq!(spectile::peaks_along(view, Axis(axis), 2).unwrap_err(), Error::NotFinite { index: 333 });
    }
    assert!(matches!(spectile::bins_along(view, Axis(3), 2), Err(Error::Shape(_))));
    assert!(spectile::bins_along(view.slice(Axis(0), ..0).unwrap(), Axis(1), 2).unwrap().is_empty());
    let mut batch = Cpu::new().batch(49, Bins::top(1)).unwrap();
    assert_eq!(batch.run(view, Axis(1)).unwrap_err(), Error::WrongLength { planned: 49, given: 50 });
}
