//! What the output says of a table or a radio capture.

use crate::{assert_peaks, fails, file, json, run, table, tone};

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
