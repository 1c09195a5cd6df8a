//! Inputs that other tools get wrong, and the edges of the contracts.

use spectile::reduce::{self, *};
use spectile::{Axis, Error, ShapeError, View};

type Outcome = Result<(), Error>;

#[test]
fn the_mean_of_twenty_million_ones_is_one() -> Outcome {
    let ones = vec![1.0f32; 40_000_000];
    assert_eq!(*axes(View::new(&ones, &[20_000_000, 2])?, &[Axis(0)], Mean)?, [1.0, 1.0]);
    assert_eq!(*axes(View::new(&ones, &[2, 20_000_000])?, &[Axis(1)], Mean)?, [1.0, 1.0]);
    Ok(())
}

#[test]
fn many_tenths_sum_within_a_millionth() -> Outcome {
    let tenths = vec![0.1f32; 1 << 24];
    let is_close =
        |sum: f32, count: usize| (f64::from(sum) / (count as f64 * f64::from(0.1f32)) - 1.0).abs() < 1e-6;
    assert!(
        is_close(sum_2d(&tenths, 4096, 4096)?, 1 << 24) && is_close(sum_2d(&tenths, 1 << 24, 1)?, 1 << 24)
    );
    for dims in [[4096, 4096], [1 << 22, 4], [1 << 16, 256], [4, 1 << 22]] {
        for axis in 0..2 {
            assert!(
                axes(View::new(&tenths, &dims)?, &[Axis(axis)], Sum)?
                    .iter()
                    .all(|&sum| is_close(sum, dims[axis]))
            );
        }
    }
    Ok(())
}

#[test]
fn a_variance_survives_an_offset_and_a_leading_spike() -> Outcome {
    let mut data: Vec<f32> = (0..1_000_000).map(|at| 9_999.5 + (at % 2) as f32).collect();
    assert!((all(&data[..], Variance)? - 0.25).abs() < 0.25e-4);
    data.fill(0.1);
    data[0] = 1e4;
    let truth = (1e4 - 0.1f64).powi(2) * 1e-6 * (1.0 - 1e-6);
    assert!((f64::from(all(&data[..], Variance)?) / truth - 1.0).abs() < 1e-4);
    Ok(())
}

#[test]
fn positions_are_exact_and_the_first_wins() -> Outcome {
    let mut data = vec![0.0f32; (1 << 24) + 100];
    assert_eq!(all(&data[..2001], ArgMax)?, 0);
    data[(1 << 24) + 1] = 1.0;
    data[(1 << 24) + 77] = 1.0;
    assert_eq!(all(&data[..], ArgMax)?, (1 << 24) + 1);
    assert_eq!(all(View::from(&data[..]).step(Axis(0), -1)?, ArgMax)?, 22);
    assert_eq!(all(&[-0.0f32, 0.0], ArgMax)?, 0);
    Ok(())
}

#[test]
fn nan_propagates_from_any_place() -> Outcome {
    assert!(all(&[f32::NAN, 1.0], Max)?.is_nan() && all(&[-1.0, f32::NAN, 2.0], Max)?.is_nan());
    for len in [1, 9, 31, 32, 47, 200, 1000] {
        for at in 0..len {
            let mut data = vec![1.0f32; len];
            data[at] = -f32::NAN;
            let x = &data[..];
            let results = [all(x, Min)?, all(x, Max)?, all(x, Sum)?, all(x, Variance)?, all(x, NormMax)?];
            assert_eq!(results.map(f32::to_bits), [f32::NAN.to_bits(); 5]);
            assert_eq!([all(x, ArgMin)?, all(x, ArgMax)?], [at; 2]);
        }
    }
    Ok(())
}

#[test]
fn integers_widen_and_never_wrap() -> Outcome {
    assert_eq!(all(&[20i16; 4], Rms)?, 20.0);
    assert_eq!(all(&[i16::MIN], NormMax)?, 32_768.0);
    let count = 3_000_001;
    assert_eq!(all(&vec![255u8; count][..], Sum)?, 255 * count as u64);
    assert_eq!(all(&vec![i16::MIN; count][..], Sum)?, -32_768 * count as i64);
    assert_eq!(all(&vec![i32::MAX; count][..], Sum)?, i64::from(i32::MAX) * count as i64);

    assert_eq!(all(&vec![i8::MIN; count][..], AllStats)?.sum, -128 * count as i64);
    let loudest = all(&vec![u16::MAX; count][..], AllStats)?;
    assert_eq!((loudest.mean, loudest.variance, loudest.argmax), (65_535.0, 0.0, 0));

    let (x, y) = ([i32::MIN; 4], [i32::MIN, i32::MIN, i32::MAX, 12_345]);
    let exact: i128 = x.iter().zip(y).map(|(&x, y)| i128::from(x) * i128::from(y)).sum();
    assert_eq!(all(&x, Dot(&View::from(&y))).map(i128::from), Ok(exact));
    assert_eq!(all(&x, Dot(&View::from(&x))), Err(Error::Overflow));

    // Doubling a stream reaches lengths that no test could store.
    let mut stream = all(&[i32::MAX; 2], Unfinished(Sum))?;
    (0..33).for_each(|_| stream.merge(&stream.clone()));
    assert!(stream.finish().is_err());
    let mut stream = all(&[i16::MAX; 2], Unfinished(Sum))?;
    (0..50).for_each(|_| stream.merge(&stream.clone()));
    assert!(matches!(stream.finish(), Err(Error::TooLong { .. })));
    Ok(())
}

#[test]
fn f32_results_in_range_survive_steps_that_are_not() -> Outcome {
    assert_eq!(all(&[3e38f32, 3e38, -3e38], Sum)?, 3e38);
    assert_eq!(all(&[3e38f32; 100], Mean)?, 3e38);
    assert_eq!(all(&[1e-25f32, -1e-25], StdDev)?, 1e-25);
    assert_eq!(
        [all(&[1e-25f32; 99], Rms)?, all(&[1e20f32; 99], Rms)?, all(&[0.0f32; 99], Rms)?],
        [1e-25, 1e20, 0.0]
    );
    Ok(())
}

#[test]
fn nothing_has_a_sum_but_no_extreme_or_mean() -> Outcome {
    let nothing: &[f32] = &[];
    assert_eq!(all(nothing, Sum)?, 0.0);
    assert_eq!([all(nothing, Min), all(nothing, Max), all(nothing, Mean)], [Err(Error::Empty); 3]);
    assert_eq!(all(&[f32::NAN], SkipNan(Mean))?, None);
    assert_eq!(Partial::<f32, _>::new(Max).finish(), Err(Error::Empty));
    Ok(())
}

#[test]
fn plain_helpers_take_a_width_and_a_height() -> Outcome {
    let image = [1u8, 2, 3, 4, 5, 9];
    assert_eq!((sum_2d(&image, 3, 2)?, mean_2d(&image, 3, 2)?), (24, 4.0));
    assert_eq!((min_2d(&image, 3, 2)?, max_2d(&image, 3, 2)?, stats_2d(&image, 3, 2)?.argmax), (1, 9, 5));
    assert_eq!(sum_2d(&image, 4, 2), Err(ShapeError::WrongCount { expected: 8, given: 6 }.into()));
    let half = 1 << (usize::BITS / 2);
    assert_eq!(sum_2d(&image, half, half), Err(ShapeError::TooLarge { axis: 1, len: half }.into()));
    Ok(())
}

#[test]
fn bad_axes_and_outputs_are_named() -> Outcome {
    let view = View::new(&[0.0f32; 6], &[2, 3])?;
    let errors = [
        (axes(view, &[Axis(2)], Sum).err(), ShapeError::NoSuchAxis { axis: 2, rank: 2 }),
        (axes(view, &[Axis(1), Axis(1)], Sum).err(), ShapeError::RepeatedAxis { axis: 1 }),
        (all(view, Dot(&view.transpose())).err(), ShapeError::Mismatch { axis: 0, len: 3, wanted: 2 }),
        (all(view, Dot(&View::from(&[0.0; 6]))).err(), ShapeError::RanksDiffer { first: 2, second: 1 }),
        (
            Reducer::new().axes_into(view, &[Axis(0)], Sum, &mut [0.0; 2]).err(),
            ShapeError::WrongCount { expected: 3, given: 2 },
        ),
        (
            Reducer::new().tiles_into(&view.tiles(), Sum, &mut [0.0; 2]).err(),
            ShapeError::WrongCount { expected: 1, given: 2 },
        ),
    ];
    errors.into_iter().for_each(|(got, expected)| assert_eq!(got, Some(expected.into())));
    let vast = View::from(&[0.0f32]).broadcast(&[isize::MAX as usize])?;
    assert!(matches!(reduce::axes(vast, &[], Sum), Err(Error::OutOfMemory { .. })));
    let hollow = View::new(&[0.0f32; 0], &[0, isize::MAX as usize])?;
    assert_eq!(reduce::axes(hollow, &[Axis(0)], Mean), Err(Error::Empty));
    Ok(())
}
