//! The sampled mode, cuts and devices.

use std::f64::consts::TAU;
use std::io::Write;

use serde_json::Value;

use crate::{PUMP, PUMP_TONES, assert_peaks, fails, file, json, run, tone};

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
