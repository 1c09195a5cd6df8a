//! The binary formats, each in every mode.

use std::io::Cursor;

use flac_codec::encode::{FlacSampleWriter, Options};
use proptest::prelude::*;
use spectile::{Complex, Loader, Verify};

use crate::made::{MODES, assert_fails, file, npy, reals, samples, wav};

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn npy_gives_its_values_in_every_mode(
        descr in prop::sample::select(&["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "c8", "c16"][..]),
        (is_big, is_fortran) in any::<(bool, bool)>(),
        (frames, channels) in (1_usize..3000, 1_usize..5),
        ring in 1_usize..5000,
    ) {
        let (kind, size) = descr.split_at(1);
        let width = 1 + usize::from(kind == "c");
        let size = size.parse::<usize>().unwrap() / width;
        let value = |t: usize, channel: usize, part: usize| ((t * 7 + channel * 31 + part * 5) % 100) as i64 - if kind == "u" { 0 } else { 50 };
        let encode = |value: i64| {
            let mut bytes = match (kind, size) {
                ("i" | "u", _) => value.to_le_bytes()[..size].to_vec(),
                (_, 4) => (value as f32).to_le_bytes().into(),
                _ => (value as f64).to_le_bytes().into(),
            };
            if is_big { bytes.reverse() }
            bytes
        };
        let place = |i: usize| if is_fortran { (i % frames, i / frames) } else { (i / channels, i % channels) };
        let numbers = (0..frames * channels * width).map(|i| value(place(i / width).0, place(i / width).1, i % width));
        let order = if is_big { ">" } else { "<" };
        let bytes = npy(&format!("{order}{descr}"), is_fortran, &format!("({frames}, {channels})"), &numbers.flat_map(encode).collect::<Vec<_>>());
        let path = file("any.npy", &bytes);
        for loader in MODES.map(|mode| Loader::new().mode(mode).ring_size(ring.max(64))) {
            for recording in [loader.open(&path).unwrap(), loader.read(&bytes[..], "pipe").unwrap()] {
                let part = |t, part| if part < width { value(t, channels - 1, part) as f64 } else { 0.0 };
                let expected: Vec<_> = (0..frames).map(|t| Complex::new(part(t, 0), part(t, 1))).collect();
                prop_assert_eq!(samples(&recording, channels - 1), expected);
            }
        }
    }
}

#[test]
fn stereo_is_read_as_iq_on_request() {
    let path = file("iq.wav", wav(2, 8, &[16_384, -8192, 0, 4096]));
    for mode in MODES {
        let recording = Loader::new().mode(mode).iq(true).open(&path).unwrap();
        assert_eq!((recording.channels(), recording.is_complex()), (1, true));
        assert_eq!(samples(&recording, 0), [Complex::new(0.5, -0.25), Complex::new(0.0, 0.125)]);
    }
    assert_fails(
        Loader::new().iq(true).read(&wav(3, 6, &[0; 3])[..], "three"),
        &["two channels each", "has 3"],
    );
}

#[test]
fn a_wav_of_unknown_length_is_read_to_its_end() {
    for claimed in [u32::MAX, 0x7FFF_FFFF, 0] {
        let bytes = wav(1, claimed, &[1, 2, 3]);
        for recording in [spectile::read(&bytes[..], "pipe", None), spectile::open(file("open.wav", &bytes))]
        {
            assert_eq!(recording.unwrap().frames(), 3);
        }
    }
}

#[test]
#[cfg(all(unix, target_pointer_width = "64"))]
fn a_wav_whose_lengths_wrapped_at_4_gib_is_read_whole() {
    let path = file("long.wav", wav(1, 6, &[1, 2, 3]));
    // The rest is a hole, which takes no space.
    std::fs::File::options().write(true).open(&path).unwrap().set_len(44 + 6 + (1 << 32)).unwrap();
    let frames = spectile::open(&path).map(|recording| recording.frames());
    std::fs::remove_file(path).unwrap();
    assert_eq!(frames.unwrap(), 3 + (1 << 31));
}

#[test]
fn a_header_that_claims_too_much_is_refused() {
    let huge = npy("<f8", false, "(1099511627776,)", &[0; 16]);
    for mode in MODES {
        let loader = Loader::new().mode(mode);
        assert_fails(loader.open(file("huge.npy", &huge)), &["huge.npy", "cut short at byte 144"]);
        assert_fails(loader.read(&huge[..], "pipe"), &["pipe", "cut short at byte 144"]);
        assert_fails(loader.read(&wav(1, 2_000_000_000, &[0; 4])[..], "pipe"), &["byte 52"]);
    }
    assert_fails(
        spectile::read(&npy("<f4", false, "(2, 65536)", &[])[..], "wide", None),
        &["65535 channels"],
    );
    assert_fails(spectile::read(&npy("<f4", false, "(1,1,1,1,1,1,1)", &[])[..], "deep", None), &["7 axes"]);
}

fn flac(bits: u32, channels: u8, samples: &[i32]) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut writer =
        FlacSampleWriter::new(&mut bytes, Options::fast(), 44_100, bits, channels, None).unwrap();
    writer.write(samples).unwrap();
    writer.finalize().unwrap();
    bytes.into_inner()
}

#[test]
fn flac_gives_its_samples_at_every_depth() {
    for bits in [8, 12, 16, 20, 24] {
        let full = f64::from(1_u32 << (bits - 1));
        let values: Vec<_> =
            (0..6000).map(|i| (0.9 * full * (0.01 * f64::from(i * (1 + i % 2))).sin()) as i32).collect();
        let path = file("depths.flac", flac(bits, 2, &values));
        for mode in MODES {
            let recording = Loader::new().mode(mode).open(&path).unwrap();
            assert_eq!((recording.channels(), recording.rate()), (2, Some(44_100.0)));
            assert!(
                reals(&recording, 1)
                    .iter()
                    .copied()
                    .eq(values[1..].iter().step_by(2).map(|&value| f64::from(value) / full)),
                "{bits}"
            );
        }
    }
}

#[test]
fn damage_to_flac_is_found() {
    let whole = flac(16, 1, &Vec::from_iter((0..20_000).map(|i| i * i % 9973)));
    let read = |bytes: &[u8], verify| Loader::new().verify(verify).read(bytes, "song");
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    assert_fails(read(&flipped(whole.len() - 900), Verify::Skip), &["song", "cannot be decoded"]);
    assert_fails(read(&flipped(30), Verify::Checksum), &["checksum", "md5:"]);
    assert_eq!(read(&flipped(30), Verify::Skip).unwrap().frames(), 20_000);
    assert_fails(read(&flac(32, 1, &[0; 99]), Verify::Skip), &["32 bits"]);
    (200..400).for_each(|at| drop(read(&flipped(whole.len() - 40 * at), Verify::Standard).unwrap_err()));
    let short = &whole[..whole.len() - 900];
    assert_fails(read(short, Verify::Standard), &["cut short at sample"]);
    assert!(
        read(short, Verify::Checksum)
            .is_ok_and(|part| part.frames() < 20_000 && part.header().warnings().len() == 1)
    );
}

/// Writes a recording, and gives its metadata's path.
fn sigmf(name: &str, global: &str, captures: &str, data: &[u8]) -> std::path::PathBuf {
    file(&format!("{name}.sigmf-data"), data);
    file(
        &format!("{name}.sigmf-meta"),
        format!(r#"{{"global": {{{global}}}, "captures": [{captures}], "annotations": []}}"#),
    )
}

#[test]
fn sigmf_gives_its_types_and_its_centre() {
    let types: [(&str, &[u8]); 5] = [
        ("cu8", &[192, 96]),
        ("ci8", &[64, 224]),
        ("ci16_be", &[64, 0, 224, 0]),
        ("cu16_le", &[0, 192, 0, 96]),
        ("cu32_be", &[192, 0, 0, 0, 96, 0, 0, 0]),
    ];
    for (datatype, data) in types {
        let global =
            format!(r#""core:datatype": "{datatype}", "core:sample_rate": 2e6, "core:trailing_bytes": 1"#);
        let capture = r#"{"core:sample_start": 0, "core:frequency": 915e6, "core:header_bytes": 3}"#;
        let meta = sigmf("types", &global, capture, &[&[9; 3], data, &[9]].concat());
        for (mode, path) in MODES.into_iter().zip(
            [meta.clone(), meta.with_extension("sigmf-data"), meta.with_extension("sigmf-meta")]
                .into_iter()
                .cycle(),
        ) {
            let recording = Loader::new().mode(mode).open(path).unwrap();
            assert_eq!(samples(&recording, 0), [Complex::new(0.5, -0.25)], "{datatype}");
            assert_eq!((recording.rate(), recording.header().centre_frequency()), (Some(2e6), Some(915e6)));
        }
    }
}

#[test]
fn sigmf_faults_are_named() {
    let real = r#""core:datatype": "ri8""#;
    let open = |global: &str, captures: &str| spectile::open(sigmf("faults", global, captures, &[0; 8]));
    assert_fails(open(r#""core:datatype": "ri16""#, ""), &["datatype"]);
    assert_fails(open("", ""), &["core:datatype", "line 1"]);
    assert_fails(open(&format!(r#"{real}, "core:num_channels": 65536"#), ""), &["65535"]);
    assert_fails(open(&format!(r#"{real}, "core:dataset": "../other""#), ""), &["not a file's name"]);
    assert_fails(open(&format!(r#"{real}, "core:sha512": "{}""#, "0".repeat(128)), ""), &["checksum"]);
    let lost = r#"{"core:sample_start": 0, "core:global_index": 0}, {"core:sample_start": 4, "core:global_index": 104}"#;
    assert_fails(open(real, lost), &["gap of 100 samples before sample 4"]);
    let timed = format!(r#"{real}, "core:sample_rate": 2"#);
    let resumed = |time: &str| {
        format!(
            r#"{{"core:datetime": "2024-01-01T23:59:59Z"}}, {{"core:sample_start": 4, "core:datetime": "2024-01-02T{time}Z"}}"#
        )
    };
    assert_fails(open(&timed, &resumed("00:10:01")), &["gap of 600.0 s before sample 4"]);
    assert!(open(&timed, &resumed("00:00:01.02")).is_ok());
    let retuned =
        open(real, r#"{"core:frequency": 1e6}, {"core:sample_start": 4, "core:frequency": 2e6}"#).unwrap();
    assert!(
        retuned.header().centre_frequency().is_none() && retuned.header().warnings()[0].contains("retuned")
    );
}

#[test]
fn a_sigmf_archive_is_read_in_place() {
    let mut archive = tar::Builder::new(Vec::new());
    let entries: [(_, &[u8]); 2] =
        [("a/a.sigmf-data", &[64, 192]), ("a/a.sigmf-meta", br#"{"global": {"core:datatype": "ri8"}}"#)];
    for (name, bytes) in entries {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, bytes).unwrap();
    }
    let bytes = archive.into_inner().unwrap();
    for loader in MODES.map(|mode| Loader::new().mode(mode)) {
        let recording = loader.open(file("archive.sigmf", &bytes)).unwrap();
        assert!(reals(&recording, 0) == [0.5, -0.5] && !recording.is_spooled());
        assert_eq!(
            reals(&loader.format("sigmf".parse().unwrap()).read(&bytes[..], "pipe").unwrap(), 0),
            [0.5, -0.5]
        );
    }
}
