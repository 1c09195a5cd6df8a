//! Using a result.

use spectile::{Error, Model, Peak, Peaks};

use crate::steady::{Number, Steady, dft, tone};

fn assert_near(found: impl IntoIterator<Item = impl Into<Number>>, expected: &[Number], allowed: f64) {
    let found: Vec<Number> = found.into_iter().map(Into::into).collect();
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(a, b)| assert!((a - b).norm() <= allowed, "{a} for {b}"));
}

#[test]
fn all_the_bins_give_back_the_spectrum_and_the_signal() {
    for len in [1, 2, 15, 64, 1001, 2000] {
        let samples = Steady::new(len, true, vec![]).with_noise(0.0, 0).samples();
        let model = Model::complex(len, 3.0).with_bins(&spectile::bins(&samples, len).unwrap());
        assert_near(model.spectrum().unwrap(), &dft(samples.clone()), 1e-9);
        assert_near(model.rebuild::<Number>().unwrap(), &samples, 1e-10);
        assert!(model.unexplained(&samples).unwrap() < 1e-20);

        let real: Vec<_> = samples.iter().map(|sample| sample.re).collect();
        let samples: Vec<_> = real.iter().map(Number::from).collect();
        let model = Model::real(len, 44_100.0).with_bins(&spectile::bins(&real, len).unwrap());
        assert_near(model.spectrum().unwrap(), &dft(samples.clone())[..=len / 2], 1e-9);
        assert_near(model.rebuild::<f64>().unwrap(), &samples, 1e-10);
    }
}

#[test]
fn tones_between_bins_have_their_spectrum_and_any_rate() {
    let tones = [tone(40.3, 1.0, 0.5), tone(333.5, 0.5, -2.0)];
    let peak = |tone: &crate::steady::Tone| Peak {
        frequency: tone.position,
        amplitude: tone.value.norm(),
        phase: tone.value.arg(),
        snr_db: 0.0,
    };
    let model = Model::real(1000, 1000.0).with_peaks(&Vec::from_iter(tones.iter().map(peak)));
    let at = |len: usize, count: usize| Steady::new(len, false, tones[..count].to_vec()).samples();
    assert_near(model.spectrum().unwrap(), &dft(at(1000, 2))[..=500], 1e-9);
    assert_near(model.rebuild_at::<f64>(2500.0).unwrap(), &at(2500, 2), 1e-11);
    assert_near(model.rebuild_at::<f64>(600.0).unwrap(), &at(600, 1), 1e-11);
}

#[test]
fn a_tone_very_near_any_bin_has_its_spectrum_and_its_samples() {
    for (len, complex) in [(2, true), (7, false), (600, true), (1025, true), (4800, true), (4800, false)] {
        let half = (len / 2) as f64;
        for bin in [0.0, 1.0, -1.0, half - 1.0, half, -half, (-0.2 * half).round()] {
            for offset in [1e-300, 1e-13, -1e-11, 1e-9, -1e-7, 0.5] {
                let peak = Peak { frequency: bin + offset, amplitude: 1.0, phase: 0.3, snr_db: 0.0 };
                let model =
                    if complex { Model::complex } else { Model::real }(len, len as f64).with_peaks(&[peak]);
                let samples = Steady::new(len, complex, vec![tone(bin + offset, 1.0, 0.3)]).samples();
                if complex {
                    assert_near(model.rebuild::<Number>().unwrap(), &samples, 1e-11);
                    assert!(model.unexplained(&samples).unwrap() < 1e-22);
                } else {
                    assert_near(model.rebuild::<f64>().unwrap(), &samples, 1e-11);
                }
                let bins = if complex { len } else { len / 2 + 1 };
                assert_near(model.spectrum().unwrap(), &dft(samples)[..bins], 1e-11 * len as f64);
            }
        }
    }
}

#[test]
fn hum_is_removed_and_the_rest_is_left() {
    let (len, rest) = (1 << 18, vec![tone(14_417.6, 0.5, 0.0)]);
    let all =
        Steady::new(len, false, [&[tone(1638.4, 1.0, 0.3), tone(4915.2, 0.2, 1.0)], &rest[..]].concat());
    let mut samples = all.real_samples();
    let peaks = spectile::sampled_peaks(&samples, Peaks::top(5).rate(8000.0), 0).unwrap();
    let hum = Model::real(len, 8000.0).with_peaks(&peaks).keep(|tone| tone.frequency < 200.0);
    assert!((hum.unexplained(&samples).unwrap() - 0.25 / 1.29).abs() < 1e-4);
    hum.remove_from(&mut samples).unwrap();
    assert_near(samples.into_iter().map(f64::from), &Steady::new(len, false, rest).samples(), 1e-4);
}

#[test]
fn misuse_is_an_error() {
    let model = Model::real(4, 1.0);
    assert_eq!(model.unexplained(&[0_i16; 4]), Ok(0.0));
    let peak = Peak { frequency: 0.1, amplitude: 1.0, phase: 0.0, snr_db: 0.0 };
    assert_eq!(model.clone().with_peaks(&[peak]).unexplained(&[0_i16; 4]), Ok(0.0));
    assert_eq!(model.unexplained(&[1e300; 4]), Ok(1.0));
    assert_eq!(model.unexplained(&[0.0, 0.0, f64::NAN, 0.0]), Err(Error::NotFinite { index: 2 }));
    assert_eq!(model.remove_from(&mut [0.0; 5]), Err(Error::WrongLength { planned: 4, given: 5 }));
    assert!(
        model.rebuild::<Number>().is_err()
            && model.rebuild_at::<f64>(-1.0).is_err()
            && model.rebuild_at::<f64>(1e300).is_err()
    );
    assert_eq!(Model::real(0, 1.0).spectrum(), Err(Error::Empty));
}
