//! Public recordings, from the folder that `SPECTILE_SHARED` names.

use std::io::Write;
use std::path::PathBuf;

use spectile::{Cpu, Peak};

use crate::oracle::assert_spectrum;
use crate::signals::C64;

/// The path of a public file, unless there are none to be had outside CI.
fn shared(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("SPECTILE_SHARED").map(PathBuf::from);
    if folder.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI must set SPECTILE_SHARED");
        // Not `eprintln!`, which the test harness would hide.
        std::io::stderr()
            .write_all(format!("skipped {name}: SPECTILE_SHARED is not set\n").as_bytes())
            .unwrap();
    }
    Some(folder?.join(name))
}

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

/// Files that hold one signal in different forms must agree, and each name states the file's layout.
#[test]
fn every_kind_of_wav_opens() {
    let Some(folder) = shared("wav-conformance") else { return };
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let names: Vec<_> = paths
        .filter_map(|path| path.file_name()?.to_str().filter(|name| name.ends_with(".wav")).map(String::from))
        .collect();
    let mut twins = 0;
    for name in &names {
        let recording = spectile::open(folder.join(name)).unwrap();
        let rate = format!("-{}Hz-", recording.rate().unwrap());
        assert!(name.contains(&rate) && name.contains(&format!("-{}ch-", recording.channels())), "{name}");
        let plain = name.replace("-be", "-le").replace("-rf64", "");
        if plain != *name {
            let plain = spectile::open(folder.join(plain)).unwrap();
            let [own, plain] = [&recording, &plain].map(|recording| spectile::bins(recording, 5).unwrap());
            assert!(
                own.iter().zip(&plain).all(|(a, b)| a.index == b.index && (a.value - b.value).norm() < 1e-4),
                "{name}"
            );
            twins += 1;
        }
    }
    assert!(twins >= 5);
}
