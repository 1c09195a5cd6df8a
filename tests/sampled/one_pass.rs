//! A window that is seen once, in 16 KB.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use spectile::{Bins, Complex, Error, OnePass, OnePassError, Peaks};

use crate::judge::{self, Score};
use crate::steady::{Steady, tone};

const CAP: usize = 16 * 1024;
const LEN: usize = 1 << 17;

fn counts(signal: &Steady) -> Vec<i16> {
    signal.samples().iter().map(|sample| sample.re.round() as i16).collect()
}

fn hum(len: usize) -> Steady {
    Steady::new(
        len,
        false,
        vec![tone(0.0, 9000.0, 0.0), tone(5000.3, 900.0, 1.0), tone(31_000.0, 200.0, 2.0)],
    )
}

fn listen(samples: &[i16], seed: u64, block: usize) -> Result<Vec<f64>, OnePassError> {
    let mut scratch = [0xFF; CAP];
    let mut listener = OnePass::peaks(samples.len(), Peaks::top(5), CAP)?.start(seed, &mut scratch)?;
    samples.chunks(block).for_each(|block| assert!(listener.push(block).is_empty()));
    Ok(listener.finish()?.iter().map(|peak| peak.amplitude).collect())
}

#[test]
fn a_million_samples_fit_in_16_kb_in_blocks_of_any_length() {
    let samples = counts(&hum(1 << 20));
    let amplitudes = listen(&samples, 0, 1).unwrap();
    assert!(
        amplitudes.len() == 2 && (amplitudes[0] - 900.0).abs() < 0.2 && (amplitudes[1] - 200.0).abs() < 0.2
    );
    for block in [7, 512, 1 << 20] {
        assert_eq!(listen(&samples, 0, block).unwrap(), amplitudes);
    }
}

#[test]
fn results_keep_their_bounds_and_most_signals_give_one() {
    let (mut score, mut refused) = (Score::default(), 0);
    let signals: u64 =
        std::env::var("SPECTILE_SIGNALS").map_or(100, |count| count.parse::<u64>().unwrap() / 5);
    for seed in 0..signals {
        let random = &mut SmallRng::seed_from_u64(seed);
        let (len, count) = (LEN + seed as usize % 2, random.random_range(1..=6));
        let tones = (0..count).map(|_| {
            tone(random.random_range(9.0..65_000.0), random.random_range(500.0..3000.0), random.random())
        });
        let signal = Steady::new(len, seed % 3 == 0, tones.collect())
            .with_noise(random.random_range(15.0..50.0), 99 * seed as usize);
        let mut scratch = [0; CAP];
        let outcome = if signal.complex {
            let samples =
                signal.samples().into_iter().map(|sample| Complex::new(sample.re as i16, sample.im as i16));
            let mut listener =
                OnePass::bins(len, Bins::top(count), CAP).unwrap().start(seed, &mut scratch).unwrap();
            listener.push(&Vec::from_iter(samples));
            listener.finish().map(|found| judge::bins(&signal, &found))
        } else {
            let mut listener =
                OnePass::peaks(len, Peaks::top(8), CAP).unwrap().start(seed, &mut scratch).unwrap();
            listener.push(&counts(&signal));
            listener.finish().map(|found| judge::peaks(&signal, &found))
        };
        refused += u64::from(outcome.is_err());
        score += outcome.unwrap_or_default();
    }
    println!("one pass: {refused} of {signals} refused; {score:?}");
    assert!(score.wrong == 0 && score.outside * 1000 <= score.values && refused * 20 <= signals);
}

#[test]
fn a_burst_between_the_samples_kept_is_not_sparse() {
    let steady = counts(&hum(LEN));
    for seed in 0..20 {
        assert!(listen(&steady, seed, 256).is_ok());
        let mut samples = steady.clone();
        samples[5000 * seed as usize + 17] = i16::MIN;
        assert_eq!(listen(&samples, seed, 256), Err(OnePassError::NotSparse));
    }
}

#[test]
fn noise_sweeps_and_crowds_are_not_sparse_but_silence_is() {
    let noise = Steady::new(LEN, false, vec![]).with_noise(-60.0, 0);
    let crowd = Steady::new(
        LEN,
        false,
        (1..200).map(|i| tone(f64::from(i * i) * 1.3, 100.0, f64::from(i))).collect(),
    );
    let sweep = (0..LEN).map(|t| (1000.0 * (1e-6 * (t * t) as f64).sin()) as i16).collect();
    for samples in [counts(&noise), counts(&crowd), sweep] {
        (0..5).for_each(|seed| assert_eq!(listen(&samples, seed, 256), Err(OnePassError::NotSparse)));
    }
    for level in [0, 512] {
        assert_eq!(listen(&vec![level; LEN], 0, 256), Ok(vec![]));
    }
}

#[test]
fn misuse_is_an_error() {
    let job = Peaks::top(1);
    assert!(matches!(OnePass::<f32, _>::peaks(100, job, CAP), Err(Error::BadSetting { .. })));
    let Err(Error::TooLittleMemory { needed, .. }) = OnePass::<f32, _>::peaks(4096, job, 0) else {
        panic!("no memory was enough")
    };
    let (plan, mut scratch) = (OnePass::peaks(4096, job, needed).unwrap(), vec![0; needed]);
    assert!(plan.start(0, &mut scratch[1..]).is_err());
    let outcome = plan.start(0, &mut scratch).unwrap().finish();
    assert_eq!(outcome.unwrap_err(), Error::WrongLength { planned: 4096, given: 0 }.into());

    let mut samples = [1.0_f32; 4100];
    samples[777] = f32::INFINITY;
    let mut listener = plan.start(0, &mut scratch).unwrap();
    assert_eq!(listener.push(&samples).len(), 4);
    assert_eq!(listener.finish().unwrap_err(), Error::NotFinite { index: 777 }.into());
}
