//! Bad input and bad settings get an error that says what is wrong.

use spectile::{Bins, Complex, Cpu, Error, FixedPlan, MAX_LEN, Peaks, Plan, Window};

use crate::signals::Shape;

#[test]
fn asking_for_nothing_gives_nothing() {
    let samples = Shape::Tones.signal(50_000, 1).to::<f32>();
    assert!(spectile::bins(&samples, 0).unwrap().is_empty());
    assert!(spectile::peaks(&samples, 0).unwrap().is_empty());
}

#[test]
fn a_cap_that_is_too_small_names_the_least_that_works() {
    for len in [1, 100, 65_537, 1 << 20] {
        let Err(Error::TooLittleMemory { needed, given: 9 }) =
            Cpu::new().max_memory(9).plan::<f32, _>(len, Peaks::top(3))
        else {
            panic!("9 bytes did for n = {len}");
        };
        assert!(Cpu::new().max_memory(needed - 1).plan::<f32, _>(len, Peaks::top(3)).is_err());
        let plan = Cpu::new().max_memory(needed).plan::<f32, _>(len, Peaks::top(3)).unwrap();
        assert_eq!((plan.scratch_bytes(), plan.least_scratch_bytes()), (needed, needed));
    }
}

#[test]
fn the_least_scratch_grows_as_the_root_of_a_length_with_factors() {
    let least = |len| Plan::<Complex<f32>, _>::new(len, Bins::top(10)).unwrap().least_scratch_bytes();
    assert!(least(1 << 28) < 32 * least(1 << 20) && least(1 << 24) < 1 << 20);
    assert!(least(1_000_003) > 8 * 1_000_003, "a prime needs O(n)");
}

#[test]
fn short_scratch_and_a_wrong_length_are_errors() {
    let plan = FixedPlan::<f32, _>::bins(256, Bins::top(3), usize::MAX).unwrap();
    let (needed, mut scratch) = (plan.scratch_bytes(), vec![0; plan.scratch_bytes()]);
    let error = plan.run(&[0.0; 256], &mut scratch[1..]).unwrap_err();
    assert_eq!(error, Error::TooLittleMemory { needed, given: needed - 1 });
    assert_eq!(
        plan.run(&[0.0; 255], &mut scratch).unwrap_err(),
        Error::WrongLength { planned: 256, given: 255 }
    );
}

#[test]
fn a_length_past_the_limit_is_refused_at_once() {
    for len in [MAX_LEN + 1, usize::MAX] {
        assert_eq!(
            Plan::<f64, _>::new(len, Peaks::top(usize::MAX)).unwrap_err(),
            Error::TooLong { limit: MAX_LEN }
        );
    }
    for len in [MAX_LEN - 87, MAX_LEN] {
        let error =
            Cpu::new().max_memory(1000).plan::<Complex<f64>, _>(len, Bins::top(usize::MAX)).unwrap_err();
        assert!(matches!(error, Error::TooLittleMemory { .. }), "{error}");
    }
}

#[test]
fn bad_settings_are_named() {
    let job = Peaks::top(1);
    let bad = [
        (job.rate(0.0), "rate"),
        (job.rate(f64::NAN), "rate"),
        (job.band(2.0, 1.0), "band"),
        (job.band(f64::NAN, 1.0), "band"),
        (job.min_amplitude(-1.0), "amplitude"),
        (job.window(Window::Kaiser { beta: 99.0 }), "beta"),
    ];
    for (job, word) in bad {
        assert!(spectile::peaks(&[0.0_f32; 64], job).unwrap_err().to_string().contains(word), "{job:?}");
    }
}

#[test]
fn a_bin_beyond_its_type_is_an_error() {
    assert_eq!(spectile::bins(&[f32::MAX; 64], 1).unwrap_err(), Error::Overflow);
}
