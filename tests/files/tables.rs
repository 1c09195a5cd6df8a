//! CSV as it is really saved.

use proptest::prelude::*;
use spectile::Loader;

use crate::made::{assert_fails, csv, reals};

const ROWS: usize = 200;

/// Multiples of 1/8, so that their decimals are exact.
fn value(row: usize, channel: usize) -> f64 {
    ((row * row + 37 * channel) % 401) as f64 / 8.0 - 25.0
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_way_of_saving_gives_the_same_samples(
        (separator, mark) in prop::sample::select(&[(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), ("   ", "."), ("  ", ","), ("|", ".")][..]),
        ending in prop::sample::select(&["\n", "\r\n", "\r", "\n\n"][..]),
        preamble in prop::sample::select(&["", "Pump test\n", "Model,DS1052E\nPoints,200,\n5\" probe,10,1\n\n", "# made on 2024-01-02\n", "2024-01-02\n200\n"][..]),
        headings in 0..3,
        (has_counter, is_trailing, is_quoted, has_footer) in any::<(bool, bool, bool, bool)>(),
        encoding in 0..3,
        ring in 1_usize..3000,
    ) {
        let has_counter = has_counter && headings > 0;
        let line = |cells: &[&str]| {
            let cells = cells[usize::from(!has_counter)..].iter().map(|cell| if is_quoted { format!("\"{cell}\"") } else { (*cell).into() });
            cells.collect::<Vec<_>>().join(separator) + if is_trailing { separator } else { "" } + ending
        };
        let mut text = preamble.replace('\n', ending);
        match headings {
            1 => text += &line(&["index", "time (ms)", "x", "y"]),
            2 => text += &(line(&["index", "time", "x", "y"]) + &line(&["-", "ms", "V", "V"])),
            _ => {}
        }
        for row in 0..ROWS {
            let time = if headings == 0 { row as f64 / 400.0 } else { 2.5 * row as f64 };
            let cells = [row as f64, time, value(row, 0), value(row, 1)].map(|number| number.to_string().replace('.', mark));
            text += &line(&cells.each_ref().map(String::as_str));
        }
        text += if has_footer { "End of data" } else { "" };
        let bytes: Vec<u8> = match encoding {
            0 => text.clone().into(),
            1 => format!("\u{FEFF}{text}").into(),
            _ => format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        };
        let recording = Loader::new().ring_size(ring).read(&bytes[..], "table").map_err(|error| TestCaseError::fail(error.to_string()))?;
        prop_assert_eq!((recording.channels(), recording.rate()), (2, Some(400.0)));
        prop_assert_eq!(recording.header().channel_name(1), [None, Some("y"), Some("y (V)")][headings as usize]);
        for channel in 0..2 {
            prop_assert!(reals(&recording, channel).into_iter().eq((0..ROWS).map(|row| value(row, channel))));
        }
    }
}

#[test]
fn numbers_are_rounded_as_the_standard_library_rounds_them() {
    let mut state = 1_u64;
    let cell = |row: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let value = (state >> 11) as f64 / 10_f64.powi(row as i32 % 19)
            * if row.is_multiple_of(3) { -1.0 } else { 1.0 };
        if row.is_multiple_of(7) { format!("{value:e}") } else { format!("{value:.*}", row % 17) }
    };
    let cells: Vec<_> = (0..5000).map(cell).collect();
    let read = reals(&csv(cells.join("\n")).unwrap(), 0);
    assert!(
        read.iter()
            .map(|value| value.to_bits())
            .eq(cells.iter().map(|cell| cell.parse::<f64>().unwrap().to_bits()))
    );
}

#[test]
fn a_sparse_column_keeps_its_holes() {
    let row = |row: usize| format!("{row},{},{}\n", ["", "NaN", "7"][row % 3], row % 5);
    let recording = csv(format!("time (s),a,b\n{}", (0..300).map(row).collect::<String>())).unwrap();
    assert!(reals(&recording, 0).iter().enumerate().all(|(row, &value)| if row % 3 == 2 {
        value == 7.0
    } else {
        value.is_nan()
    }));
    assert!(reals(&recording, 1).into_iter().eq((0..300).map(|row| f64::from(row % 5))));
}

#[test]
fn small_tables_give_their_channels() {
    let cases: [(&str, &[&[f64]]); 20] = [
        ("t,v\n0.1 s,5.5 V\n0.2 s,-2.0 V\n0.3 s,7.0 V\n", &[&[5.5, -2.0, 7.0]]),
        ("x:5,y:1\nx:-2,y:4\nx:7,y:2\n", &[&[5.0, -2.0, 7.0], &[1.0, 4.0, 2.0]]),
        ("a,index\n1,0\n2,2\n3,4\n", &[&[1.0, 2.0, 3.0]]),
        ("5\n-2\n7", &[&[5.0, -2.0, 7.0]]),
        ("1\n2\n3\n4\n", &[&[1.0, 2.0, 3.0, 4.0]]),
        ("0,5.5\n1,-2\n2,7\n", &[&[5.5, -2.0, 7.0]]),
        ("3,5.5\n1,-2\n2,7\n", &[&[3.0, 1.0, 2.0], &[5.5, -2.0, 7.0]]),
        (",0,1\n0,5.5,1\n1,-2,4\n2,7,2\n", &[&[5.5, -2.0, 7.0], &[1.0, 4.0, 2.0]]),
        ("\"x\"\n\"1\",5.5\n\"2\",-2\n\"3\",7\n", &[&[5.5, -2.0, 7.0]]),
        ("Messung;Wert\n1;5,5\n2;-2\n3;7\n", &[&[5.5, -2.0, 7.0]]),
        ("level\n1,5\n2,25\n1,5\n", &[&[1.5, 2.25, 1.5]]),
        ("1,5\n-0,25\n1,5\n", &[&[1.5, -0.25, 1.5]]),
        ("a,b\n1,5\n9,25\n1,5\n", &[&[1.0, 9.0, 1.0], &[5.0, 25.0, 5.0]]),
        ("a;b\n1.234,5;1\n−7;9\n2.000;1\n", &[&[1234.5, -7.0, 2000.0], &[1.0, 9.0, 1.0]]),
        ("a,b\n\"1,234.5\",1\n7,9\n\"2,000\",1\n", &[&[1234.5, 7.0, 2000.0], &[1.0, 9.0, 1.0]]),
        ("kind,v,note\nup,5,\"a, b\"\ndown,2,\"two\nlines\"\nup,7,\n", &[&[5.0, 2.0, 7.0]]),
        ("T (°C),v\n20.1,5\n20.4,2\n20.2,7\n", &[&[20.1, 20.4, 20.2], &[5.0, 2.0, 7.0]]),
        ("512 300\n100 200\n700 100\n", &[&[512.0, 100.0, 700.0], &[300.0, 200.0, 100.0]]),
        ("v\n5\n# paused\n2\nTotal,7\n", &[&[5.0, 2.0]]),
        (
            "Length,3,,0.1,5,\nInterval,0.1,,0.2,2,\n,,,0.3,7,\n,,,0.4,1,\n,,,0.5,1,\n",
            &[&[5.0, 2.0, 7.0, 1.0, 1.0]],
        ),
    ];
    for (text, expected) in cases {
        let recording = csv(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        let channels: Vec<_> = (0..recording.channels()).map(|channel| reals(&recording, channel)).collect();
        assert_eq!(channels, expected, "{text:?}");
    }
}

#[test]
fn what_is_unclear_is_refused_with_its_line() {
    let long = format!("1\n2\n{}\n", "7".repeat(2 << 20));
    let wide = "1,".repeat(70_000);
    let late = format!("a,b\n{}3,4,5\n", "1,2\n".repeat(100));
    let cases = [
        ("1,5\n9,25\n1,5\n", "line 3: 1,5 could be one number or two"),
        ("a\tb\n1,234\t1\n987\t5\n", "line 2: 1,234 could have a decimal mark or a thousands separator"),
        ("t,v\n0,001,1,5\n0,002,2,5\n", "line 1: it has 2 headings"),
        ("v\n1\n2\n3\n4\noverload\n5\n", "line 6"),
        ("v\n1\n\"2\n3\n", "line 3: a quote"),
        ("t,v\nabout 0.1,5\n0.2,2\n0.3,7\n0.4,1\n", "line 2"),
        ("t,v\n#DIV/0!,5\n0.2,2\n0.3,7\n0.4,1\n", "line 2"),
        ("only,words\n", "no samples"),
        (&long, "line 3: it is over the limit of 1048576 bytes"),
        (&wide, "line 1: it is over the limit of 65535 channels"),
        (&late, "line 102: it has more than the 2 cells"),
    ];
    for (text, words) in cases {
        assert_fails(csv(text), &["table", words]);
    }
}

#[test]
fn a_missing_cell_keeps_its_place_and_is_named() {
    for (row, words) in
        [("0.2,,9", "a cell is missing"), ("0.2,NaN,9", "\"NaN\""), ("0.2,OVER,9", "\"OVER\"")]
    {
        let recording = csv(format!("time,a,b\n0,1,4\n0.1,2,6\n{row}\n0.3,4,2\n")).unwrap();
        assert!(reals(&recording, 0)[2].is_nan() && reals(&recording, 1) == [4.0, 6.0, 9.0, 2.0]);
        assert_fails(spectile::Config::new().bins(&recording, 1), &["line 4", words, "sample 2"]);
    }
    // Between spaces, the 9 could be either channel's.
    let spaced = csv("time a b\n0 1 4\n0.1 2 6\n0.2   9\n0.3 4 2\n0.4 4 2\n").unwrap();
    assert!(reals(&spaced, 0)[2].is_nan() && reals(&spaced, 1)[2].is_nan());
    assert!(csv("v\n1\n2\n\n4\n").unwrap().header().warnings()[0].contains("line 4"));
}

#[test]
fn channels_are_found_by_name() {
    let recording = csv("t,Acc x (g),Acc y (g),y,Volt,Volt\n0,1,1,1,1,1\n1,2,2,2,2,2\n").unwrap();
    let find = |text| recording.header().find_channel(text);
    assert_eq!(["3", "Acc y (g)", "acc_y", "x", "y"].map(|text| find(text).unwrap()), [3, 1, 1, 0, 2]);
    assert_fails(find("Volt"), &["any of", "3 \"Volt\", 4 \"Volt\""]);
    assert_fails(find("t"), &["no channel \"t\"", "0 \"Acc x (g)\""]);
    assert_fails(find("5"), &["no channel 5"]);
}
