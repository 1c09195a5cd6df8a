//! Public recordings, from the folder that `SPECTILE_SHARED` names.

use spectile::{Cpu, Peak};

use crate::oracle::assert_spectrum;
use crate::shared::shared;
use crate::signals::C64;

/// The same frequencies must come with any cap.
fn frequencies(name: &str, k: usize) -> Option<Vec<f64>> {
    let recording = spectile::open(shared(name)?).unwrap();
    let [found, capped] =
        [usize::MAX, 256 << 10].map(|cap| Cpu::new().max_memory(cap).peaks(&recording, k).unwrap());
    let same = |(a, b): (&Peak, &Peak)| {
        (a.frequency - b.frequency).abs() < 1e-3 && (a.amplitude / b.amplitude - 1.0).abs() < 1e-3
    };
    assert!(
        found.len() == k && capped.len() == k && found.iter().zip(&capped).all(same),
        "{found:#?} {capped:#?}"
    );
    Some(found.iter().map(|peak| peak.frequency).collect())
}

#[test]
fn drifting_mains_gives_its_harmonics() {
    let Some(found) = frequencies("recordings/mains_50hz_400sps.wav", 3) else { return };
    assert!(found.iter().zip([50.0, 150.0, 100.0]).all(|(found, hz)| (found - hz).abs() < 0.15), "{found:?}");
}

#[test]
fn a_violin_gives_its_harmonics() {
    let Some(mut found) = frequencies("recordings/violin_D4.wav", 6) else { return };
    found.sort_by(f64::total_cmp);
    assert!(
        found.iter().zip(1..).all(|(found, h)| (found / (293.7 * f64::from(h)) - 1.0).abs() < 0.015),
        "{found:?}"
    );
}

#[test]
fn dialling_gives_its_six_tones() {
    let Some(mut found) = frequencies("recordings/dtmf_stereo.wav", 6) else { return };
    found.sort_by(f64::total_cmp);
    let expected = [697.0, 770.0, 852.0, 1209.0, 1336.0, 1477.0];
    assert!(found.iter().zip(expected).all(|(found, hz)| (found - hz).abs() < 0.5), "{found:?}");
}

#[test]
fn a_radio_capture_gives_the_bins_of_a_dense_fft() {
    let Some(path) = shared("recordings/adsb_2msps.cu8") else { return };
    let part = |byte: u8| (f64::from(byte) - 128.0) / 128.0;
    let samples =
        std::fs::read(&path).unwrap().chunks(2).map(|pair| C64::new(part(pair[0]), part(pair[1]))).collect();
    let found = spectile::bins(&spectile::open(path).unwrap(), 50).unwrap();
    assert_spectrum(
        samples,
        true,
        2e-6,
        50,
        &found.iter().map(|bin| (bin.index, bin.value)).collect::<Vec<_>>(),
        "",
    );
}
