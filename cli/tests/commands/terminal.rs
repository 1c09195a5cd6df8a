//! Frames, plots, progress and pipes.

use std::io::{BufRead, BufReader, Write};

use serde_json::Value;

use crate::{PUMP, assert_peaks, fails, file, run, start, table, tone, wav};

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
    use std::process::{Command, Stdio};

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
