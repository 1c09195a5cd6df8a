//! The program, run as a user runs it, on files made here.

use std::f64::consts::TAU;
use std::io::{BufRead, BufReader, Write};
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

/// A table at 10,160 Hz, with tones at a tenth and a fifth of that.
fn table(dropped: usize) -> String {
    let row =
        |t: usize| format!("{:.9},{:.5},{:.5}\n", t as f64 / 10_160.0, tone(0.1, t), 2.0 * tone(0.2, t));
    format!(
        "Time (s),left,<b>right</b> & co\n{}",
        (0..1000).filter(|&t| t != dropped).map(row).collect::<String>()
    )
}

#[test]
fn a_table_says_which_column_and_rate_were_used() {
    let path = file("table.csv", table(usize::MAX).as_bytes());
    let output = json(&["peaks", &path, "--channel", "right", "-k", "1"], b"");
    assert_peaks(&output, &[(2032.0, 2.0)], 1e-3);
    let fields =
        ["channel", "channel_name", "time_column", "rate_hz", "load"].map(|name| output[name].to_string());
    assert_eq!(fields.join(" "), r#"1 "<b>right</b> & co" "Time (s)" 10160.0 "eager""#);
    let text = run(&["peaks", &path], b"").out;
    assert!(
        text.contains(r#"channel 0 "left" of 2, 1000 real samples at 10160 Hz, from the time in "Time (s)""#),
        "{text}"
    );

    let given = run(&["peaks", &path, "--rate", "20000", "-k", "1", "--verify", "paranoid"], b"");
    assert!(
        given.out.contains("2000.0") && given.err.contains("20000") && given.err.contains("10160"),
        "{}",
        given.err
    );
    fails(&["peaks", "-"], table(500).as_bytes(), 1, "line 502");
    fails(&["peaks", "-", "--frame", "600"], table(500).as_bytes(), 1, "line 502");
    fails(&["peaks", &path, "--channel", "middle"], b"", 1, "0 \"left\"");
    fails(&["peaks", &path, "--checksum", &"0".repeat(64)], b"", 1, "checksum");
}

#[test]
fn a_radio_capture_shows_its_centre() {
    let samples: Vec<u8> =
        (0..4000).flat_map(|t| [t, t + 5]).map(|t| (64.0 * tone(0.05, t)).round() as i8 as u8).collect();
    file("radio.sigmf-data", &samples);
    let metadata = br#"{"global": {"core:datatype": "ci8", "core:sample_rate": 2e6}, "captures": [{"core:frequency": 433.92e6}]}"#;
    let path = file("radio.sigmf-meta", metadata);
    let output = json(&["peaks", &path, "-k", "1"], b"");
    assert_peaks(&output, &[(-100e3, 0.5)], 0.01);
    assert_eq!(output["centre_hz"], 433.92e6);
    assert!(run(&["bins", &path, "-k", "1"], b"").out.contains("433820000"));
}

/// A tone that starts at 500 Hz, and steps up by as much every 400 samples.
fn steps(samples: std::ops::Range<usize>) -> Vec<u8> {
    samples
        .flat_map(|t| ((16_384.0 * tone((t / 400 + 1) as f64 / 16.0, t)).round() as i16).to_le_bytes())
        .collect()
}

#[test]
fn frames_follow_a_live_pipe_and_end_quietly_when_the_reader_leaves() {
    let mut child = start(&["peaks", "-", "--frame", "200", "--hop", "400", "-k", "1", "--json"]);
    let (mut input, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    input.write_all(&wav(1, 1, 16, u32::MAX, &[])).unwrap();
    for step in 0..4 {
        // Each line must come before any more is written.
        input.write_all(&steps(400 * step..400 * step + 200)).unwrap();
        let frame: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        assert_peaks(&frame, &[(500.0 * (step + 1) as f64, 0.5)], 1e-3);
        assert_eq!(
            (frame["start"].as_u64(), frame["time"].as_f64()),
            (Some(400 * step as u64), Some(step as f64 / 20.0))
        );
        input.write_all(&steps(400 * step + 200..400 * step + 400)).unwrap();
    }
    drop(lines);
    while input.write_all(&steps(0..400)).is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn frames_of_a_file_make_a_table() {
    let path = file("steps.wav", &wav(1, 1, 16, 2600, &steps(0..1300)));
    let text = run(&["peaks", &path, "--frame", "400", "-k", "1"], b"").out;
    let rows: Vec<Vec<_>> =
        text.lines().skip(4).map(|line| line.split_whitespace().take(2).collect()).collect();
    assert_eq!(rows, [["0.000", "500.0"], ["0.050", "1000.0"], ["0.100", "1500.0"]], "{text}");
    fails(&["peaks", &path, "--frame", "2000"], b"", 1, "fewer samples than one frame");
}

#[test]
fn plots_label_their_peaks_and_keep_names_as_text() {
    let plot = |arguments: &[&str], input: &[u8]| {
        let path = file("plot.svg", b"");
        assert_eq!(run(&[&["peaks", "--plot", &path], arguments].concat(), input).status, 0, "{arguments:?}");
        let svg = std::fs::read_to_string(path).unwrap();
        assert!(svg.starts_with("<svg") && !svg.contains("NaN"), "{arguments:?}");
        svg
    };
    let pump = plot(&[PUMP], b"");
    assert!(
        ["24.7", "172.9", "1243.3", "frequency (Hz)"]
            .iter()
            .all(|text| pump.lines().any(|line| line == *text))
    );
    let named = plot(&["-", "--channel", "1"], table(usize::MAX).as_bytes());
    assert!(named.contains("&lt;b&gt;right&lt;/b&gt; &amp; co") && !named.contains("<b>"));
    // Ten frames with two peaks each, and the key's five dots.
    assert_eq!(plot(&[PUMP, "--frame", "3200", "-k", "2"], b"").matches("<circle").count(), 25);
    for odd in [
        &["--rate", "1e300"][..],
        &["--rate", "1e-300"],
        &["--band", "9:9"],
        &["--band", "1e9:"],
        &["--frame", "1"],
    ] {
        plot(&[&["-", "--format", "s8"], odd].concat(), &[0; 50]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_shows_progress_and_a_pipe_does_not() {
    // `script` gives the program a terminal.
    let slow = format!(
        "(head -c 1000 '{PUMP}'; sleep 1.2; tail -c +1001 '{PUMP}') | '{}' peaks -",
        env!("CARGO_BIN_EXE_spectile")
    );
    let children = [("script", vec!["-qec", &slow, "/dev/null"]), ("sh", vec!["-c", &slow])].map(
        |(program, arguments)| {
            let mut command = Command::new(program);
            command
                .args(arguments)
                .env("TERM", "xterm")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        },
    );
    let [terminal, pipe] = children.map(|child| child.wait_with_output().unwrap());
    let shown = String::from_utf8_lossy(&terminal.stdout);
    assert!(shown.contains("reading") && shown.contains("24.700") && pipe.stderr.is_empty(), "{shown}");
}

/// Tones on bins 1000, 20,000 and 77,777 of 2^21 complex samples, as `cs16`.
fn long_capture() -> Vec<u8> {
    let part = |t: usize, turn: f64| {
        let tones = [(1000, 0.5), (20_000, 0.25), (77_777, 0.125)];
        tones
            .map(|(bin, size)| {
                size * (TAU * ((bin * t % (1 << 21)) as f64 / f64::from(1 << 21) - turn)).cos()
            })
            .iter()
            .sum::<f64>()
    };
    (0..1 << 21)
        .flat_map(|t| [part(t, 0.0), part(t, 0.25)])
        .flat_map(|x| ((32768.0 * x).round() as i16).to_le_bytes())
        .collect()
}

fn indices(output: &Value) -> Vec<u64> {
    output["bins"].as_array().unwrap().iter().map(|bin| bin["index"].as_u64().unwrap()).collect()
}

#[test]
fn sampling_reads_little_and_bounds_its_errors() {
    let path = file("steady.cs16", &long_capture());
    for mode in ["auto", "mapped"] {
        let output = json(
            &["bins", &path, "-k", "3", "--sampled", "--seed", "5", "--load", mode, "--verify", "paranoid"],
            b"",
        );
        assert_eq!(
            (indices(&output), output["evidence"].as_str()),
            (vec![1000, 20_000, 77_777], Some("sampled"))
        );
        let (first, size) = (&output["bins"][0], f64::from(1 << 20));
        let bound = first["error_bound"].as_f64().unwrap();
        assert!((first["re"].as_f64().unwrap() - size).abs() <= bound && bound < 1e-3 * size, "{output}");
        assert!(
            output["samples_read"].as_u64() < Some(1 << 17) && output["limit"].as_f64() < Some(size / 4.0),
            "{output}"
        );
    }
    let peaks =
        json(&["peaks", &path, "-k", "2", "--sampled", "--rate", "2097152", "--verify", "paranoid"], b"");
    assert_peaks(&peaks, &[(1000.0, 0.5), (20_000.0, 0.25)], 1e-3);
    assert!(peaks["peaks"][0]["error_bound"]["amplitude"].is_f64());
    assert!(run(&["bins", &path, "-k", "3", "--sampled"], b"").out.contains("sampled on cpu"));

    // Noise is not sparse, and so gets the exact answer.
    let noise: Vec<u8> = (0..50_000_u64).map(|t| (t * t * t % 65_521) as u8).collect();
    let [sampled, exact] =
        [&["--sampled"][..], &[]].map(|how| json(&[&["bins", "-", "--format", "s8"], how].concat(), &noise));
    assert!(sampled["evidence"] == "exact" && sampled["bins"] == exact["bins"]);
    fails(&["bins", &path, "--seed", "1"], b"", 2, "--sampled");
    fails(&["bins", &path, "--sampled", "--device", "wgpu"], b"", 2, "--device");
}

#[test]
fn the_signal_can_say_how_many_there_are() {
    let samples =
        (0..4096).map(|t| 0.5 * tone(0.25, t) + 0.1 * tone(0.125, t) + 1e-3 * (t as f64).powf(1.7).sin());
    let bytes: Vec<u8> = samples.flat_map(|x| ((32768.0 * x) as i16).to_le_bytes()).collect();
    let cuts = [
        ("-k", "auto", &[1024, 512][..]),
        ("--min-magnitude", "300", &[1024]),
        ("--share", "0.9", &[1024]),
        ("--share", "0.99", &[1024, 512]),
    ];
    for (option, value, expected) in cuts {
        assert_eq!(
            indices(&json(&["bins", "-", "--format", "s16", option, value], &bytes)),
            expected,
            "{option}"
        );
    }
    assert_peaks(&json(&["peaks", PUMP, "-k", "auto"], b""), &PUMP_TONES, 0.1);
}

#[test]
fn devices_are_listed_and_each_can_be_named() {
    let listed = json(&["devices"], b"");
    let ids: Vec<_> =
        listed["devices"].as_array().unwrap().iter().map(|device| device["id"].as_str().unwrap()).collect();
    assert!(
        ids.contains(&"cpu")
            && ids.contains(&listed["recommended"].as_str().unwrap())
            && listed["reasons"][0].is_string()
    );
    for absent in listed["unavailable"].as_array().unwrap() {
        fails(
            &["peaks", PUMP, "--device", absent["backend"].as_str().unwrap()],
            b"",
            1,
            absent["backend"].as_str().unwrap(),
        );
    }
    fails(&["peaks", PUMP, "--device", "cpu", "--split", "3:1"], b"", 2, "weights");

    let Some(gpu) = ids.iter().find(|&&id| id != "cpu") else {
        // Not `eprintln!`, which the test harness would hide.
        return std::io::stderr().write_all(b"skipped the commands on a GPU: there is none\n").unwrap();
    };
    let both = format!("{gpu},cpu");
    for options in
        [&["--device", gpu][..], &["--device", gpu, "--load", "lazy"], &["--device", &both, "--split", "3:1"]]
    {
        let output = json(&[&["peaks", PUMP, "--verify", "paranoid"], options].concat(), b"");
        assert_peaks(&output, &PUMP_TONES, 0.1);
        assert_eq!(output["device"], options[1]);
    }
    let [on_gpu, on_cpu] = [gpu, "cpu"].map(|device| json(&["stats", PUMP, "--device", device], b""));
    assert!(
        on_gpu["device"] == *gpu && on_gpu["argmax"] == on_cpu["argmax"] && on_gpu["sum"] == on_cpu["sum"]
    );
}
