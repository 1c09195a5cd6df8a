//! The `stats` command, on files that are piped to it.

use std::io::Write;
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};

fn npy(descr: &str, is_fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header =
        format!("{:117}\n", format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(header.bytes()).chain(data).collect()
}

fn floats(shape: &str, values: &[f32]) -> Vec<u8> {
    npy("<f4", false, shape, values.iter().flat_map(|value| value.to_le_bytes()))
}

fn start(file: &[u8], options: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spectile"));
    command.args(["stats", "-"]).args(options.split_whitespace());
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The program may refuse its options before it reads.
    let _ = child.stdin.take().unwrap().write_all(file);
    child
}

fn run(file: &[u8], options: &str) -> Output {
    start(file, options).wait_with_output().unwrap()
}

/// Checks the fields that `expected` has.
#[track_caller]
fn assert_fields(file: &[u8], options: &str, expected: Value) {
    let output = run(file, &format!("--json {options}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let got: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(got["device"] == "cpu" && got["seconds"].is_f64());
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&got[name], value, "{name} with `{options}`");
    }
}

#[test]
fn a_tensor_is_reduced_whole() {
    let expected = json!({"shape": null, "count": 4, "sum": 4.0, "mean": 1.0, "variance": 24.0, "rms": 5.0,
        "min": -7.0, "max": 5.0, "argmin": 1, "argmax": 0});
    assert_fields(&floats("(2, 2)", &[5.0, -7.0, 5.0, 1.0]), "", expected);
    assert_fields(&floats("()", &[2.5]), "", json!({"count": 1, "sum": 2.5}));
}

#[test]
fn c_and_fortran_order_give_the_same_lists() {
    // The element at (i, j, k) of 2 × 3 × 2 is 100·i + 10·j + k.
    let c = [0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121];
    let fortran = [0, 100, 10, 110, 20, 120, 1, 101, 11, 111, 21, 121];
    for (is_fortran, values) in [(false, c), (true, fortran)] {
        let file = npy(">i2", is_fortran, "(2, 3, 2)", values.into_iter().flat_map(i16::to_be_bytes));
        let expected = json!({"shape": [2, 2], "count": [3, 3, 3, 3], "sum": [30, 33, 330, 333], "argmax": [2, 2, 2, 2]});
        assert_fields(&file, "--axis 1", expected);
        assert_fields(
            &file,
            "--axis 0,-1",
            json!({"shape": [3], "max": [101, 111, 121], "argmax": [3, 3, 3]}),
        );
        assert_fields(&file, "", json!({"sum": 726, "argmax": 11}));
    }
}

#[test]
fn a_recording_is_scaled_and_reduced_channel_by_channel() {
    let mut wav =
        b"RIFF\x2c\0\0\0WAVEfmt \x10\0\0\0\x01\0\x02\0\x40\x1f\0\0\0\x7d\0\0\x04\0\x10\0data\x08\0\0\0"
            .to_vec();
    wav.extend([16_384, -32_768, -16_384, 0].into_iter().flat_map(i16::to_le_bytes));
    let expected = json!({"shape": [2], "mean": [0.0, -0.5], "variance": [0.25, 0.25], "min": [-0.5, -1.0], "argmin": [1, 0]});
    assert_fields(&wav, "", expected);
    assert_fields(&wav, "--channel 1", json!({"shape": null, "channel": 1, "sum": -1.0}));
    let text = String::from_utf8(run(&wav, "").stdout).unwrap();
    let rows: Vec<Vec<_>> =
        text.lines().skip(3).map(|line| line.split_whitespace().take(3).collect()).collect();
    assert_eq!(rows, [["channel", "count", "sum"], ["0", "2", "0"], ["1", "2", "-1.00000"]]);
}

#[test]
fn values_that_are_not_finite_are_strings() {
    let file = floats("(3, 2)", &[1.0, f32::NAN, f32::NEG_INFINITY, f32::INFINITY, f32::NAN, f32::NAN]);
    let expected =
        json!({"min": ["NaN", "-Infinity", "NaN"], "rms": ["NaN", "Infinity", "NaN"], "argmax": [1, 1, 0]});
    assert_fields(&file, "--axis 1", expected);
    let expected = json!({"count": [1, 2, 0], "max": [1.0, "Infinity", null], "mean": [1.0, "NaN", "NaN"]});
    assert_fields(&file, "--axis 1 --skip-nan", expected);
}

#[test]
fn complex_data_has_no_extremes() {
    let file = npy(
        "<c8",
        true,
        "(2, 2)",
        [3.0f32, 4.0, -3.0, 4.0, 0.0, 0.0, 0.0, 2.0].into_iter().flat_map(f32::to_le_bytes),
    );
    let expected = json!({"sum": {"re": 0.0, "im": 8.0}, "variance": 9.0, "rms": 5.0, "max": null});
    assert_fields(&file, "--channel 0", expected);
    assert_fields(&file, "--axis 0", json!({"variance": [9.0, 1.0]}));
}

#[test]
fn wide_integers_are_exact() {
    let signed = |shape, values: &[i64]| npy("<i8", true, shape, values.iter().flat_map(|x| x.to_le_bytes()));
    assert_fields(&signed("(4,)", &[1 << 53, 1, 1, -1 << 53]), "", json!({"sum": 2, "mean": 0.5}));
    let expected = json!({"argmin": 1, "min": i64::MAX - 1, "sum": u64::MAX - 2, "variance": 0.25});
    assert_fields(&signed("(2,)", &[i64::MAX, i64::MAX - 1]), "", expected);
    // The rows are [1, 7, 7] and [-5, -8, -2], past an offset that does or does not fit 32 bits.
    for offset in [0, -1 << 60] {
        let file = signed("(2, 3)", &[1, -5, 7, -8, 7, -2].map(|value| value + offset));
        let expected =
            json!({"sum": [3 * offset + 15, 3 * offset - 15], "variance": [8.0, 6.0], "argmax": [1, 2]});
        assert_fields(&file, "--axis 1", expected);
        assert_fields(&file, "--axis 0", json!({"min": [offset - 5, offset - 8, offset - 2]}));
        assert_fields(&file, "--axis 1,0", json!({"argmin": 4, "argmax": 1}));
        assert_fields(&file, "--channel 2", json!({"sum": 2 * offset + 5}));
    }

    let loudest = f64::from(u32::MAX);
    let expected = json!({"sum": 3_000_001 * u64::from(u32::MAX), "mean": loudest, "rms": loudest});
    assert_fields(&npy("<u4", false, "(3000001,)", vec![255; 4 * 3_000_001]), "", expected);
    let file = npy("<u4", false, "(4200001,)", i32::MAX.to_le_bytes().repeat(4_200_001));
    assert_fields(&file, "", json!({"mean": f64::from(i32::MAX)}));
    let text = String::from_utf8(run(&npy(">u8", false, "(3,)", [255; 24]), "--json").stdout).unwrap();
    assert!(text.contains(&format!(r#""sum":{},"#, 3 * u128::from(u64::MAX))), "{text}");
}

#[test]
fn the_table_prints_extremes_that_read_back() {
    let extremes = |file: &[u8]| {
        let text = String::from_utf8(run(file, "").stdout).unwrap();
        text.lines().last().unwrap().split_whitespace().skip(6).take(2).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(extremes(&floats("(2,)", &[1_000_000.5, 1_000_001.5])), "1000000.5 1000001.5");
    assert_eq!(extremes(&floats("(2,)", &[0.1, 3e38])), "0.1 3e38");
    let doubles = npy("<f8", false, "(2,)", [0.3, 0.1 + 0.2].into_iter().flat_map(f64::to_le_bytes));
    assert_eq!(extremes(&doubles), "0.3 0.30000000000000004");
}

#[test]
fn a_channel_leaves_the_axes_their_numbers() {
    let file = floats("(2, 3)", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    for axis in ["1", "-1"] {
        assert_fields(&file, &format!("--channel 1 --axis {axis}"), json!({"shape": [2], "sum": [2.0, 5.0]}));
    }
    for axis in ["0", "-2", "0,1"] {
        assert_fields(&file, &format!("--channel 1 --axis {axis}"), json!({"shape": null, "sum": 7.0}));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn json_stays_within_the_memory_that_the_job_asks_for() {
    use std::io::Read;

    /// The program itself, and its stacks.
    const SLACK: usize = 16 << 20;
    let results = 500_000;
    let file = npy("<c8", false, &format!("(2, {results})"), vec![0x3f; 16 * results]);
    let refusal = String::from_utf8(run(&file, "--axis 0 --load eager --max-memory 1").stderr).unwrap();
    let needed: usize = refusal.split_whitespace().find_map(|word| word.parse().ok()).unwrap();
    assert!(needed <= 128 * results, "{refusal}");

    let mut child = start(&file, &format!("--axis 0 --json --load eager --threads 1 --max-memory {needed}"));
    // More output is to come, so the program is still there to be measured.
    child.stdout.as_mut().unwrap().read_exact(&mut vec![0; 20 << 20]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak_kib = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    let peak = 1024 * peak_kib.parse::<usize>().unwrap();
    // The samples' buffer may be copied once as it grows.
    assert!((needed..needed + 2 * file.len() + SLACK).contains(&peak), "{peak} for a cap of {needed}");
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn blocks_give_what_the_whole_gives() {
    // Few values, so that extremes tie and the first must win. Sums of them are exact in any order.
    let value = |i: usize| (i * i % 1009 % 13) as u8;
    let floats = |i: usize| if i % 977 == 5 { f32::NAN } else { f32::from(value(i)) + 1e3 };
    let elements = 0..7 * 50 * 31;
    let types: [(_, Vec<u8>, _); 6] = [
        ("|u1", elements.clone().map(value).collect(), ""),
        (">i2", elements.clone().flat_map(|i| [255, value(i)]).collect(), ""),
        (
            "<u8",
            elements.clone().flat_map(|i| (u64::MAX >> 20 ^ u64::from(value(i))).to_le_bytes()).collect(),
            "",
        ),
        ("<f4", elements.clone().flat_map(|i| floats(i).to_le_bytes()).collect(), ""),
        ("<f4", elements.clone().flat_map(|i| floats(i).to_le_bytes()).collect(), "--skip-nan"),
        (
            "<c8",
            elements.flat_map(|i| [i, i + 1]).flat_map(|i| f32::from(value(i)).to_le_bytes()).collect(),
            "",
        ),
    ];
    fn is_close(a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.iter().all(|(name, a)| name == "seconds" || is_close(a, &b[name]))
            }
            _ if a.is_f64() => b.as_f64().is_some_and(|b| (a.as_f64().unwrap() - b).abs() <= 1e-5 * b.abs()),
            _ => a == b,
        }
    }
    for (descr, data, skip) in types {
        for (is_fortran, axes) in
            [(false, "0,1,2"), (false, "1"), (false, "0,2"), (true, "0,1,2"), (true, "1,2"), (true, "0")]
        {
            let file = npy(descr, is_fortran, "(7, 50, 31)", data.clone());
            let [whole, blocks] = ["eager", "streaming --ring 700"].map(|mode| {
                serde_json::from_slice(
                    &run(&file, &format!("--json --axis {axes} {skip} --load {mode}")).stdout,
                )
                .unwrap()
            });
            assert!(is_close(&whole, &blocks), "{descr} {is_fortran} {axes} {skip}");
        }
    }
}

#[test]
fn a_table_is_reduced_without_its_time() {
    let uneven = b"time,a,b\n0,1,4\n1,2,\n5,6,8\n";
    let expected = json!({"channel_names": ["a", "b"], "count": [3, 2], "mean": [3.0, 6.0]});
    assert_fields(uneven, "--skip-nan", expected);
    for mode in ["eager", "lazy"] {
        assert_fields(b"0,5\n1,-2\n2,6\n", &format!("--load {mode}"), json!({"shape": [1], "sum": [9.0]}));
        assert_fields(uneven, &format!("--load {mode} --channel b"), json!({"channel": 1, "sum": "NaN"}));
    }
}

#[test]
fn bad_input_is_named() {
    let matrix = floats("(2, 2)", &[0.0; 4]);
    let cases = [
        (&matrix, "--axis 2", "no axis 2 in its shape, 2 × 2"),
        (&matrix, "--axis -3", "no axis -3"),
        (&matrix, "--axis 1,-1", "axis 1 is named twice"),
        (&matrix, "--channel 2", "no channel 2"),
        (&matrix, "--device cuda:15", "cuda:15"),
        (&matrix, "--axis 0 --max-memory 10", "at least"),
        (&floats("(0, 3)", &[]), "", "no samples"),
        (&floats("(0, 1099511627776)", &[]), "--axis 0", "no samples"),
        (&floats("(0, 1099511627776)", &[]), "--axis 0 --skip-nan --max-memory 1MiB", "no samples"),
        (&matrix, "--channel 1 --axis 2", "no axis 2 in its shape, 2 × 2"),
        (&matrix, "--channel 1 --axis 1,-1", "axis 1 is named twice"),
        (&floats("(2, 3, 4)", &[0.0; 5]), "", "96"),
        (&floats("(1, 1, 1, 1, 1, 1, 1)", &[0.0]), "", "7 axes"),
    ];
    for (file, options, expected) in cases {
        let output = run(file, options);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains(expected),
            "`{options}` gave `{message}`"
        );
    }
    assert_eq!(run(&matrix, "--axis x").status.code(), Some(2));
}
