//! Files made for the tests, and ways to look at what was read.

use std::f64::consts::TAU;
use std::path::PathBuf;

use spectile::{Complex, FileError, Loader, Mode, Recording};

pub const MODES: [Mode; 5] = [Mode::Auto, Mode::Eager, Mode::Mapped, Mode::Streaming, Mode::Lazy];

pub fn file(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("files-{name}"));
    std::fs::write(&path, bytes).unwrap();
    path
}

pub fn samples(recording: &Recording, channel: usize) -> Vec<Complex<f64>> {
    let (mut recording, mut samples) = (recording.clone(), vec![Complex::ZERO; recording.frames()]);
    recording.set_channel(channel).unwrap();
    recording.read(0, &mut samples).unwrap();
    samples
}

pub fn reals(recording: &Recording, channel: usize) -> Vec<f64> {
    samples(recording, channel).iter().map(|sample| sample.re).collect()
}

pub fn csv(text: impl AsRef<[u8]>) -> Result<Recording, FileError> {
    Loader::new().format("csv".parse().unwrap()).read(text.as_ref(), "table")
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T, FileError>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|words| message.contains(words)), "{message}");
}

/// Three tones, at 0.1, 0.23 and 0.37 cycles a sample, in a little noise.
pub fn tones(len: usize) -> Vec<f32> {
    let mut state = 1_u32;
    let sample = |t: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let tones = [(0.1, 0.4), (0.23, 0.2), (0.37, 0.1)]
            .map(|(cycles, size)| size * (TAU * cycles * t as f64).cos());
        (tones.iter().sum::<f64>() + 0.01 * (f64::from(state) / 4e9 - 0.5)) as f32
    };
    (0..len).map(sample).collect()
}

pub fn bytes_of(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
}

/// A WAV file of 16-bit samples at 8 kHz, whose header claims `data_len` bytes.
pub fn wav(channels: u16, data_len: u32, samples: &[i16]) -> Vec<u8> {
    let mut bytes =
        [b"RIFF", &data_len.saturating_add(36).to_le_bytes()[..], b"WAVEfmt \x10\0\0\0\x01\0"].concat();
    bytes.extend(channels.to_le_bytes());
    bytes.extend([8000, 16_000 * u32::from(channels)].map(u32::to_le_bytes).concat());
    bytes.extend([2 * channels, 16].map(u16::to_le_bytes).concat());
    bytes.extend([*b"data", data_len.to_le_bytes()].concat());
    bytes.extend(samples.iter().flat_map(|sample| sample.to_le_bytes()));
    bytes
}

pub fn npy(descr: &str, is_fortran: bool, shape: &str, values: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header =
        format!("{:<117}\n", format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\0\x76\0", header.as_bytes(), values].concat()
}
