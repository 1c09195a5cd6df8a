//! Options, types of sample, and failures.

use crate::{PUMP, PUMP_TONES, assert_peaks, fails, file, json, npy, run, tone, wav};

#[test]
fn the_shipped_recording_gives_its_tones_under_any_settings() {
    let settings: [&[&str]; 7] = [
        &[],
        &["--load", "mapped", "--verify", "paranoid"],
        &["--load", "lazy", "--max-memory", "96KiB", "--verify", "skip"],
        &["--load", "streaming", "--ring", "1KiB", "--verify", "checksum"],
        &["--threads", "1", "--device", "cpu"],
        &["--max-memory", "96KiB", "--load", "eager"],
        &["--window", "blackman"],
    ];
    for setting in settings {
        let output = json(&[&["peaks", PUMP], setting].concat(), b"");
        assert_peaks(&output, &PUMP_TONES, 0.1);
        let fields = ["device", "samples", "samples_read", "rate_hz", "evidence", "channel"]
            .map(|name| output[name].to_string());
        assert_eq!(fields, ["\"cpu\"", "32000", "32000", "8000.0", "\"exact\"", "0"]);
        assert!(output["seconds"].as_f64().unwrap() > 0.0);
    }
    assert_peaks(&json(&["peaks", PUMP, "-k", "2"], b""), &PUMP_TONES[..2], 0.01);
    assert_peaks(
        &json(&["peaks", PUMP, "--band", "55:"], b""),
        &[PUMP_TONES[1], PUMP_TONES[3], PUMP_TONES[4]],
        0.1,
    );
    assert_peaks(&json(&["peaks", PUMP, "--min-amplitude", "0.1"], b""), &PUMP_TONES[..3], 0.01);
    assert_peaks(&json(&["peaks", PUMP, "-k", "0"], b""), &[], 0.0);
}

#[test]
fn tables_name_the_channel_and_the_units() {
    let peaks = run(&["peaks", PUMP], b"").out;
    assert!(
        ["channel 0 of 1", "8000 Hz", "frequency (Hz)", "24.700"].iter().all(|words| peaks.contains(words)),
        "{peaks}"
    );
    let bins = run(&["bins", "-", "--format", "cs8", "-k", "1"], &[64, 0, 0, 192, 192, 0, 0, 64]).out;
    let last: Vec<_> = bins.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(last, ["3", "-0.250", "2.00000", "2.00000", "0"], "{bins}");
}

#[test]
fn a_given_rate_wins_with_a_warning() {
    let outcome = run(&["peaks", PUMP, "--rate", "16000", "-k", "1"], b"");
    assert!(
        outcome.out.contains("49.40") && outcome.err.contains("16000") && outcome.err.contains("8000"),
        "{}",
        outcome.err
    );
}

#[test]
fn each_raw_type_is_scaled_to_one() {
    type Encode = fn(f64) -> Vec<u8>;
    let types: [(&str, Encode); 6] = [
        ("u8", |x| vec![(128.0 + 128.0 * x).round() as u8]),
        ("s8", |x| vec![(128.0 * x).round() as i8 as u8]),
        ("s16", |x| ((32768.0 * x).round() as i16).to_le_bytes().into()),
        ("s32", |x| ((2_147_483_648.0 * x).round() as i32).to_le_bytes().into()),
        ("f32", |x| (x as f32).to_le_bytes().into()),
        ("f64", |x| x.to_le_bytes().into()),
    ];
    for (name, encode) in types {
        let parts = |t: usize| [0.5 * tone(0.05, t), 0.5 * tone(0.05, t + 5)];
        let real: Vec<u8> = (0..5000).flat_map(|t| encode(parts(t)[0])).collect();
        assert_peaks(&json(&["peaks", "-", "--format", name], &real), &[(0.05, 0.5)], 0.01);
        let complex: Vec<u8> = (0..5000).flat_map(parts).flat_map(encode).collect();
        let path = file(&format!("tone.C{}", name.to_uppercase()), &complex);
        assert_peaks(
            &json(&["peaks", &path, "--rate", "2e6", "--band", "-200e3:0"], b""),
            &[(-100e3, 0.5)],
            0.01,
        );
    }
}

#[test]
fn wav_channels_and_pipes() {
    let frames = (0..4000).flat_map(|t| [0.5 * tone(0.1, t), 0.25 * tone(0.2, t)]);
    let samples: Vec<u8> =
        frames.flat_map(|x| ((8_388_608.0 * x).round() as i32).to_le_bytes()[..3].to_vec()).collect();
    for data_len in [samples.len() as u32, u32::MAX, 0] {
        let bytes = wav(1, 2, 24, data_len, &samples);
        assert_peaks(&json(&["peaks", "-"], &bytes), &[(800.0, 0.5)], 1e-3);
        let output = json(&["peaks", "-", "--channel", "1"], &bytes);
        assert_peaks(&output, &[(1600.0, 0.25)], 1e-3);
        assert_eq!((output["samples"].as_u64(), output["channel"].as_u64()), (Some(4000), Some(1)));
    }
}

#[test]
fn companded_samples_have_their_standard_values() {
    for (tag, code, value) in
        [(7, 0x80, 32124.0), (7, 0x7E, -8.0), (7, 0xFF, 0.0), (6, 0xAA, 32256.0), (6, 0x55, -8.0)]
    {
        let output = json(&["bins", "-"], &wav(tag, 1, 8, 1, &[code]));
        assert_eq!(output["bins"][0]["re"].as_f64(), Some(value / 32768.0), "{tag} {code:#x}");
    }
}

#[test]
fn npy_values_stay_as_they_are() {
    let value = |t: usize, channel: usize| (300.0 * tone(0.125 * (channel + 1) as f64, t)).round();
    let by_rows: Vec<f64> = (0..64 * 3).map(|i| value(i / 3, i % 3)).collect();
    let by_columns: Vec<f64> = (0..64 * 3).map(|i| value(i % 64, i / 64)).collect();
    let files = [
        npy("<f8", false, "(64, 3)", &by_rows.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>()),
        npy(
            ">i2",
            false,
            "(64, 3)",
            &by_rows.iter().flat_map(|&x| (x as i16).to_be_bytes()).collect::<Vec<_>>(),
        ),
        npy(
            "<i8",
            true,
            "(64, 3)",
            &by_columns.iter().flat_map(|&x| (x as i64).to_le_bytes()).collect::<Vec<_>>(),
        ),
        npy(
            "<c8",
            true,
            "(64, 3)",
            &by_columns.iter().flat_map(|&x| [x as f32, 0.0]).flat_map(f32::to_le_bytes).collect::<Vec<_>>(),
        ),
    ];
    for bytes in files {
        let output = json(&["bins", "-", "-k", "1", "--channel", "1"], &bytes);
        assert_eq!(output["bins"], serde_json::json!([{"index": 16, "re": 9600.0, "im": 0.0}]));
        assert!(output["rate_hz"].is_null());
    }
}

#[test]
fn bad_input_exits_with_one_and_names_the_cause() {
    let nan: Vec<u8> = [0.0, 1.0, f32::NAN].iter().flat_map(|x| x.to_le_bytes()).collect();
    fails(&["peaks", "absent.wav"], b"", 1, "absent.wav");
    fails(&["peaks", env!("CARGO_TARGET_TMPDIR")], b"", 1, env!("CARGO_TARGET_TMPDIR"));
    fails(&["peaks", &file("capture.bin", &[1; 64])], b"", 1, "--format");
    fails(&["peaks", &file("text.wav", b"this is not a recording")], b"", 1, "WAV");
    fails(&["peaks", &file("empty.f32", b"")], b"", 1, "no samples");
    fails(&["bins", "-", "--format", "f32"], &nan, 1, "sample 2");
    fails(&["bins", "-", "--format", "cf32"], &nan, 1, "whole number");
    fails(&["bins", "-"], &wav(1, 1, 16, 1_000_000_000, &[0; 100]), 1, "cut short");
    fails(&["bins", "-"], &wav(1, 0, 16, 4, &[0; 4]), 1, "0 channels");
    fails(&["bins", "-"], &wav(2, 1, 8, 4, &[0; 4]), 1, "not PCM");
    fails(&["bins", "-"], &wav(1, 1, 16, 4, &[])[..30], 1, "ends before");
    fails(&["bins", "-"], &npy("<f4", false, "(1, 1, 1)", &[0; 4]), 1, "shape");
    fails(&["bins", "-"], &npy("<f8", false, "(4611686018427387904, 4)", &[0; 8]), 1, "standard input");
    fails(&["bins", "-"], &npy("<U1", false, "(1,)", &[0; 4]), 1, "type");
    fails(&["peaks", PUMP, "--channel", "1"], b"", 1, "channel 1");
    fails(&["peaks", PUMP, "--max-memory", "1KiB"], b"", 1, "needs at least");
    fails(&["peaks", PUMP, "--device", "cuda:15"], b"", 1, "cuda:15");
}

#[test]
fn bad_usage_exits_with_two() {
    for option in [
        "-k=x",
        "--rate=0",
        "--band=9:1",
        "--window=round",
        "--threads=0",
        "--format=mp3",
        "--max-memory=lots",
        "--device=tpu",
        "--load=soon",
        "--verify=maybe",
        "--frame=0",
        "--hop=5",
        "--plot=pump.wav",
        "--checksum=sha256:abc",
    ] {
        fails(&["peaks", PUMP, option], b"", 2, option.split('=').next().unwrap());
    }
}
