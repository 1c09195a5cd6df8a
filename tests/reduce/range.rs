//! Floats whose sums and squares leave their type's range on the way to a result.

use spectile::reduce::*;
use spectile::{Axis, Complex, Error, View};

use crate::oracle::{self, Wide, assert_close};

type Outcome = Result<(), Error>;

#[track_caller]
fn assert_near(name: &str, got: f64, truth: f64) {
    assert_close(name, false, got, truth.into(), 1e-12 * truth.abs() + 1e-323);
}

#[test]
fn f64_results_are_right_or_infinite() -> Outcome {
    let stats = all(&[0.0, 1e155], AllStats)?;
    assert_eq!((stats.variance, stats.std_dev), (f64::INFINITY, 5e154));
    assert_near("rms", stats.rms, 1e155 / 2f64.sqrt());
    let stats = all(&[1e308, -1e308, 1e308, -1e308], AllStats)?;
    assert_eq!((stats.sum, stats.variance), (0.0, f64::INFINITY));
    assert_near("rms", stats.rms, 1e308);
    let stats = all(&[1e308, 1e308], AllStats)?;
    assert_eq!((stats.sum, stats.mean, stats.variance, stats.rms), (f64::INFINITY, 1e308, 0.0, 1e308));
    for x in [5e-324, 1e-200, 1e200, f64::MAX] {
        assert_eq!([all(&[x; 2], AllStats)?.rms, all(&[x; 2], Rms)?, all(&[x; 2], Mean)?], [x; 3]);
    }
    let swings: Vec<f64> = (0..1000).map(|at| [1e153, -1e153][at % 2]).collect();
    assert_near("variance", all(&swings[..], Variance)?, 1e306);

    let stats = all(&[1e300, f64::NAN, 1e-300, 1e300], SkipNan(AllStats))?.unwrap();
    assert_eq!((stats.count, stats.min, stats.argmin, stats.argmax), (3, 1e-300, 2, 0));
    assert_near("std_dev", stats.std_dev, 1e300 * 2f64.sqrt() / 3.0);
    assert_eq!(all(&[f64::NAN, 1e-300, 1e300, f64::NAN], SkipNan(StdDev))?, Some(5e299));
    assert_eq!(all(&[1e308, 1e308, f64::NEG_INFINITY], Sum)?, f64::NEG_INFINITY);
    assert!(all(&[1e308, f64::NAN], Rms)?.is_nan());
    assert_near("dot", all(&[4.0, 3.0], Dot(&View::from(&[1e308, -1e308])))?, 1e308);
    Ok(())
}

#[test]
fn complex_magnitudes_keep_their_range() -> Outcome {
    for size in [1e-200, 1e200] {
        let x = [Complex::new(3.0 * size, 4.0 * size), Complex::new(-3.0 * size, -4.0 * size)];
        for got in [all(&x, NormMax)?, all(&x, NormL1)? / 2.0, all(&x, Rms)?, all(&x, StdDev)?] {
            assert_near("magnitude", got, 5.0 * size);
        }
    }
    assert_near("std_dev", all(&[Complex::new(1.0, 1e-200), Complex::new(1.0, -1e-200)], StdDev)?, 1e-200);
    Ok(())
}

/// A power of two changes no digit, so the oracle can work near 1. Each column has its own.
#[test]
fn columns_and_streams_of_any_size_match_the_oracle() -> Outcome {
    let sizes = [-1000, -600, -530, -400, 0, 400, 508, 600, 1016, 1023].map(|power| 2f64.powi(power));
    for height in [3, 50, 700] {
        let unit: Vec<f64> = oracle::samples::<f64>(height, 12 << 40).iter().map(|x| 0.5 + x).collect();
        let data: Vec<f64> = unit.iter().flat_map(|x| sizes.map(|size| x * size)).collect();
        let view = View::new(&data, &[height, sizes.len()])?;
        let unit: Vec<Wide> = unit.into_iter().map(Wide::from).collect();
        let (sum, variance) = (oracle::sum(&unit, &|x| x).re, oracle::variance(&unit));
        let rms = (oracle::energy(&unit) / height as f64).sqrt();

        let (columns, roots) = (axes(view, &[Axis(0)], AllStats)?, axes(view, &[Axis(0)], Rms)?);
        for (column, size) in sizes.into_iter().enumerate() {
            let alone: Vec<f64> = view.index_axis(Axis(1), column)?.iter().copied().collect();
            let mut stream = Partial::new(AllStats);
            for chunk in alone.chunks(1 + height / 40) {
                stream.merge(&all(chunk, Unfinished(AllStats))?);
            }
            assert_near("Rms", roots[column], rms * size);
            for stats in [columns[column], all(&alone[..], AllStats)?, stream.finish()?] {
                assert_near("sum", stats.sum, sum * size);
                assert_near("mean", stats.mean, sum / height as f64 * size);
                assert_near("variance", stats.variance, variance * size * size);
                assert_near("std_dev", stats.std_dev, variance.sqrt() * size);
                assert_near("rms", stats.rms, rms * size);
                assert_eq!(stats.argmax, oracle::position(&unit, |x| x.re));
                assert_eq!(stats.max, alone[stats.argmax]);
            }
        }
    }
    Ok(())
}

#[test]
fn a_dot_product_survives_underflow() -> Outcome {
    let count = 1_000_000;
    for (x, y) in [(1e-23f32, 1e-20f32), (1e-23, 1e-23)] {
        let truth = count as f64 * f64::from(x) * f64::from(y);
        let got = all(&vec![x; count][..], Dot(&View::from(&vec![y; count][..])))?;
        assert_close("f32", true, got, truth.into(), 1e-6 * truth);
    }
    assert_near("f64", all(&vec![1e-163; count][..], Dot(&View::from(&vec![1e-163; count][..])))?, 1e-320);
    Ok(())
}
