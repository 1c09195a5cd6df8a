//! The program, run as a user runs it, on files made here.

mod basics;
mod choices;
mod files;
mod terminal;

use std::f64::consts::TAU;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

fn start(arguments: &[&str]) -> Child {
    Command::new(env!("CARGO_BIN_EXE_spectile"))
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn run(arguments: &[&str], input: &[u8]) -> Outcome {
    let mut child = start(arguments);
    // The program may fail before it has read all.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

fn json(arguments: &[&str], input: &[u8]) -> Value {
    let outcome = run(&[arguments, &["--json"]].concat(), input);
    assert_eq!(outcome.status, 0, "{arguments:?}: {}", outcome.err);
    serde_json::from_str(&outcome.out).unwrap()
}

fn fails(arguments: &[&str], input: &[u8], status: i32, words: &str) {
    let outcome = run(arguments, input);
    assert!(
        outcome.status == status && outcome.err.contains(words),
        "{arguments:?}: {} {}",
        outcome.status,
        outcome.err
    );
    assert_eq!(outcome.out, "");
}

fn file(name: &str, bytes: &[u8]) -> String {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, bytes).unwrap();
    path.to_str().unwrap().into()
}

/// Asserts that the peaks are just these frequencies and amplitudes, within `tolerance` of each.
fn assert_peaks(output: &Value, expected: &[(f64, f64)], tolerance: f64) {
    let peaks = output["peaks"].as_array().unwrap();
    let near = |value: &Value, expected: f64, tolerance: f64| {
        (value.as_f64().unwrap() / expected - 1.0).abs() < tolerance
    };
    let right = |(peak, tone): (&Value, &(f64, f64))| {
        near(&peak["frequency"], tone.0, 1e-3) && near(&peak["amplitude"], tone.1, tolerance)
    };
    assert!(peaks.len() == expected.len() && peaks.iter().zip(expected).all(right), "{output}");
}

fn tone(cycles_per_sample: f64, t: usize) -> f64 {
    (TAU * cycles_per_sample * t as f64).cos()
}

/// A WAV file at 8 kHz with an odd-length chunk before its samples.
fn wav(tag: u16, channels: u16, bits: u16, data_len: u32, samples: &[u8]) -> Vec<u8> {
    let frame = channels * bits / 8;
    let sizes = [8000, 8000 * u32::from(frame)].map(u32::to_le_bytes).concat();
    let format =
        [&tag.to_le_bytes()[..], &channels.to_le_bytes(), &sizes, &frame.to_le_bytes(), &bits.to_le_bytes()]
            .concat();
    let riff_len = data_len.saturating_add(48).to_le_bytes();
    [
        b"RIFF",
        &riff_len[..],
        b"WAVEfmt \x10\0\0\0",
        &format,
        b"LIST\x03\0\0\0abc\0data",
        &data_len.to_le_bytes(),
        samples,
    ]
    .concat()
}

fn npy(descr: &str, fortran: bool, shape: &str, values: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header =
        format!("{:<117}\n", format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\0\x76\0", header.as_bytes(), values].concat()
}

const PUMP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/pump.wav");
const PUMP_TONES: [(f64, f64); 5] = [(24.7, 0.4), (172.9, 0.25), (49.4, 0.15), (60.0, 0.02), (1243.3, 0.004)];

/// A table at 10,160 Hz, with tones at a tenth and a fifth of that.
fn table(dropped: usize) -> String {
    let row =
        |t: usize| format!("{:.9},{:.5},{:.5}\n", t as f64 / 10_160.0, tone(0.1, t), 2.0 * tone(0.2, t));
    format!(
        "Time (s),left,<b>right</b> & co\n{}",
        (0..1000).filter(|&t| t != dropped).map(row).collect::<String>()
    )
}
