//! Public files, from the folder that `SPECTILE_SHARED` names.

use std::path::PathBuf;
use std::process::Command;

use spectile::{Config, Loader, Peaks, Verify};

use crate::made::{MODES, reals};
use crate::shared::shared;

/// A Python with libsndfile and SciPy, which is installed on first use.
fn python() -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("wav-oracle");
    let python = folder.join("bin/python");
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    if !succeeds(Command::new(&python).args(["-c", "import scipy, soundfile"])) {
        assert!(succeeds(
            Command::new("python3").args(["-m", "venv", "--system-site-packages"]).arg(&folder)
        ));
        assert!(succeeds(Command::new(&python).args(["-m", "pip", "install", "scipy", "soundfile"])));
    }
    python
}

#[test]
fn every_kind_of_wav_gives_the_samples_that_scipy_or_libsndfile_gives() {
    let Some(folder) = shared("wav-conformance") else { return };
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/wav_oracle.py");
    let output = Command::new(python()).arg(script).arg(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = String::from_utf8(output.stdout).unwrap();
    assert!(lines.lines().count() >= 18);
    for line in lines.lines() {
        let mut words = line.split(' ');
        let name = words.next().unwrap();
        let numbers: Vec<f64> = words.map(|word| word.parse().unwrap()).collect();
        for mode in MODES {
            let recording = Loader::new().mode(mode).open(folder.join(name)).unwrap();
            let samples = (0..recording.channels()).flat_map(|channel| reals(&recording, channel));
            let facts = [recording.rate().unwrap(), recording.channels() as f64];
            assert_eq!(Vec::from_iter(facts.into_iter().chain(samples)), numbers, "{name}");
        }
    }
}

#[test]
fn a_phone_gives_its_steps() {
    let Some(path) = shared("recordings/phyphox_walk.csv") else { return };
    let mut recording = spectile::open(path).unwrap();
    recording.set_channel(recording.header().find_channel("y").unwrap()).unwrap();
    assert!((recording.rate().unwrap() - 100.27).abs() < 0.005 && recording.header().warnings().is_empty());
    let found = spectile::peaks(&recording, 2).unwrap();
    assert!(
        found.len() == 2
            && found.iter().zip([1.67, 2.53]).all(|(peak, hz)| (peak.frequency - hz).abs() < 0.02),
        "{found:?}"
    );
}

#[test]
fn an_oscilloscope_gives_its_lines() {
    let Some(path) = shared("recordings/scope_rigol_ds1052e.csv") else { return };
    let recording = spectile::open(path).unwrap();
    assert_eq!((recording.frames(), recording.channels(), recording.rate()), (8192, 2, Some(5e8)));
    // The line at 22 MHz lies between two bins, which makes it look the weakest of the three.
    let found = spectile::peaks(&recording, 3).unwrap();
    let is_near = |(peak, hz): (&spectile::Peak, f64)| (peak.frequency - hz).abs() < 1e3;
    assert!(found.len() == 3 && found.iter().zip([20e6, 22e6, 18e6]).all(is_near), "{found:?}");
}

#[test]
fn the_sigmf_logo_matches_its_digest() {
    let Some(path) = shared("recordings/sigmf_logo.sigmf-meta") else { return };
    for mode in MODES {
        let recording = Loader::new().mode(mode).open(&path).unwrap();
        let facts = (recording.frames(), recording.channels(), recording.is_complex(), recording.rate());
        assert_eq!(facts, (288_000, 2, false, Some(48_000.0)));
    }
}

#[test]
fn real_recordings_pass_the_paranoid_level() {
    let config = Config::new().verify(Verify::Paranoid);
    for name in [
        "mains_50hz_400sps.wav",
        "violin_D4.wav",
        "phyphox_walk.csv",
        "scope_rigol_ds1052e.csv",
        "adsb_2msps.cu8",
    ] {
        let Some(path) = shared(&format!("recordings/{name}")) else { return };
        let recording = config.open(path).unwrap();
        config.bins(&recording, 5).unwrap();
        for window in ["hann", "rectangular", "flat-top"] {
            config.peaks(&recording, Peaks::top(20).window(window.parse().unwrap())).unwrap();
        }
    }
}
