//! The rate from a table's time column, and the faults that it can show.

use spectile::{FileError, Loader, Recording, Verify};

use crate::made::{assert_fails, csv};

/// A table whose first columns are `time(row)`, without the rows in `dropped`.
fn text(heading: &str, rows: usize, dropped: &[usize], time: impl Fn(usize) -> String) -> String {
    let rows = (0..rows)
        .filter(|row| !dropped.contains(row))
        .map(|row| format!("{},{}.5\n", time(row), row * row % 17));
    format!("{heading}\n{}", rows.collect::<String>())
}

fn table(heading: &str, time: impl Fn(usize) -> String) -> Result<Recording, FileError> {
    csv(text(heading, 1000, &[], time))
}

#[track_caller]
fn assert_rate(heading: &str, rate: f64, time: impl Fn(usize) -> String) {
    let recording = table(heading, time).unwrap();
    assert_eq!((recording.channels(), recording.frames()), (1, 1000), "{heading}");
    assert!(
        recording.rate().is_some_and(|found| (found / rate - 1.0).abs() < 2e-4),
        "{heading}: {:?}",
        recording.rate()
    );
    assert!(recording.header().time_column().is_some());
}

fn clock(milliseconds: usize) -> String {
    let seconds = milliseconds / 1000;
    format!(
        "{:02}:{:02}:{:02}.{:03}",
        seconds / 3600 % 24,
        seconds / 60 % 60,
        seconds % 60,
        milliseconds % 1000
    )
}

#[test]
fn units_are_read_from_the_heading() {
    let headings = [
        ("Time (s),v", 0.5),
        ("t [ms],v", 500.0),
        ("time_us,v", 5e5),
        ("timems,v", 500.0),
        ("Time,Flow\nms,litres", 500.0),
        ("Zeit (µs),v", 5e5),
        ("elapsedMillis,v", 500.0),
        ("timestamp_ns,v", 5e8),
        ("x-axis,1\nsecond,Volt", 0.5),
        ("Time,Channel A\n(ms),(V)\n", 500.0),
        ("time (min),v", 1.0 / 120.0),
    ];
    for (heading, rate) in headings {
        assert_rate(heading, rate, |row| (2 * row).to_string());
    }
    let latin = [&b"Time (\xB5s),v\n"[..], b"0,1\n2,5\n4,2\n"].concat();
    assert_eq!(csv(latin).unwrap().rate(), Some(5e5));
    assert_rate("X,CH1,Start,Increment\nSequence,Volt,-6e-3,1e-5", 1e5, |row| row.to_string());
    let unstated = table("time,v", |row| (10 * row).to_string()).unwrap();
    assert!(unstated.rate() == Some(0.1) && unstated.header().warnings()[0].contains("taken as seconds"));
    assert_eq!(table("time (ticks),v", |row| (10 * row).to_string()).unwrap().rate(), None);
}

#[test]
fn timestamps_give_the_rate() {
    assert_rate("timestamp,v", 100.0, |row| (1_700_000_000_000 + 10 * row as u64).to_string());
    assert_rate("time,v", 100.0, |row| (1_700_000_000_000_000_000 + 10_000_000 * row as u64).to_string());
    assert_rate("", 100.0, |row| format!("{:.2}", 1.7e9 + row as f64 / 100.0));
    // Each passes midnight, and the end of February in a leap year.
    let at = |row: usize| 86_395_000 + 10 * row;
    let day = |row| if at(row) < 86_400_000 { (2, 29) } else { (3, 1) };
    assert_rate("when,v", 100.0, |row| clock(at(row)));
    assert_rate("when,v", 100.0, |row| clock(at(row))[3..].into());
    assert_rate("", 100.0, |row| format!("2024-{:02}-{:02}T{}Z", day(row).0, day(row).1, clock(at(row))));
    assert_rate("date,time,v", 100.0, |row| format!("{}.{}.2024,{}", day(row).1, day(row).0, clock(at(row))));
    assert_rate("when,v", 100.0, |row| format!("{}/{}/2024 {}", day(row).0, day(row).1, clock(at(row))));
    // Either order makes a date of 1/2, but only one makes the times even.
    assert_rate("when,v", 100.0, |row| format!("{}/2/2024 {}", 1 + at(row) / 86_400_000, clock(at(row))));
    assert_rate("when,v", 100.0, |row| format!("2/{}/2024 {}", 1 + at(row) / 86_400_000, clock(at(row))));
    assert_rate("time,v", 100.0, |row| format!("{} days {}", at(row) / 86_400_000, clock(at(row))));
    assert_rate("time,v", 100.0, |row| {
        format!("\"Jan {}, 2024 {}\"", 1 + at(row) / 86_400_000, clock(at(row)))
    });
    assert!(
        table("time,v", |row| format!("tick{row}")).unwrap().header().warnings()[0].contains("no known form")
    );
    // The clocks go back.
    assert_rate("when,v", 1.0, |row| {
        format!("2024-10-27 {}+0{}:00", clock(1000 * (row + 10_300 - row / 500 * 3600)), 2 - row / 500)
    });
}

#[test]
fn rounded_or_jittered_times_give_the_true_rate() {
    for rate in [300.0, 700.0, 900.0, 1500.0, 10_160.0] {
        assert_rate("time,v", rate, |row| {
            format!("{:.*}", if rate > 5e3 { 4 } else { 3 }, row as f64 / rate)
        });
    }
    assert_rate("time,v", 100.0, |row| (row as f64 / 100.0 + 0.003 * ((row * row) as f64).sin()).to_string());
    assert_rate("when,v", 10.0, |row| clock(100 * row)[..8].into());
    assert_eq!(
        table("time,v", |row| format!("{:.6e}", row as f64 / 10_160.0)).unwrap().rate(),
        Some(10_160.0)
    );
}

#[test]
fn a_counter_is_neither_time_nor_a_channel() {
    for heading in ["", "index,v", ",v", "Sample #,v", "reading,v"] {
        let recording = table(heading, |row| (row + 1).to_string()).unwrap();
        assert_eq!(
            (recording.channels(), recording.rate(), recording.header().time_column()),
            (1, None, None),
            "{heading}"
        );
    }
    assert_eq!(table("seq,v", |row| (row % 256).to_string()).unwrap().channels(), 1);
    assert_rate("n,time,v", 50.0, |row| format!("{row},{}", row as f64 / 50.0));
    assert_rate("time,index,v", 50.0, |row| format!("{},{row}", row as f64 / 50.0));
    assert_rate("", 50.0, |row| format!("{row},{}", row as f64 / 50.0));
}

#[test]
fn a_slow_signal_is_not_taken_for_time() {
    let recording = table("", |row| (0.01 * row as f64).sin().to_string()).unwrap();
    assert_eq!((recording.channels(), recording.rate()), (2, None));
    assert_rate("X_Value,v", 100.0, |row| (0.01 * row as f64).to_string());
    let named = table("distance (m),v", |row| (0.5 * row as f64).to_string()).unwrap();
    assert!(named.channels() == 2 && named.header().warnings()[0].contains("equal steps"));
}

#[test]
fn a_gap_is_an_error_that_names_its_line() {
    type Time = fn(usize) -> String;
    let times: [(&str, Time); 5] = [
        ("time,v", |row| format!("{:.3}", row as f64 / 1000.0)),
        ("", |row| format!("{:.3}", row as f64 / 1000.0)),
        ("time,v", |row| (row as f64 / 100.0 + 0.0005 * ((row * row) as f64).sin()).to_string()),
        ("index,v", |row| row.to_string()),
        ("when,v", |row| clock(10 * row)),
    ];
    let many: Vec<_> = (300..1000).filter(|row| row * row % 97 < 4 || *row == 300).collect();
    for (heading, time) in times {
        for dropped in [&[300][..], &[300, 301, 302], &[5], &[998], &Vec::from_iter(300..800)] {
            assert_fails(
                csv(text(heading, 1000, dropped, time)),
                &[&format!("line {}:", dropped[0] + 2), "gap"],
            );
        }
        assert_fails(csv(text(heading, 1000, &many, time)), &["gap"]);
    }
    assert_fails(
        table("", |row| format!("{}", (2 * row + row * row % 5 / 3 + row / 3 * 2) as f64 / 100.0)),
        &["line"],
    );
    // Bursts with pauses between them repeat, as rounding does, but their mean rate is not the true one.
    assert_fails(table("time,v", |row| format!("{:.3}", (row + row / 50 * 25) as f64 / 1000.0)), &["gap"]);
    assert_fails(
        table("time,v", |row| format!("{}", (row % 600) as f64 / 100.0)),
        &["line 602", "goes back"],
    );
    assert_fails(
        table("time,v", |row| format!("{}", (row - row / 500) as f64 / 100.0)),
        &["line 502", "steps by 0"],
    );
    assert_fails(table("time,v", |row| format!("{}", row as f64 * (1.0 + row as f64 / 1e4))), &["uneven"]);
    assert_fails(
        table("time,v", |row| if row == 700 { String::new() } else { format!("{row}.5") }),
        &["line 702", "missing"],
    );
}

#[test]
fn lower_levels_read_past_a_gap_with_a_warning() {
    let text = text("time,v", 1000, &[300], |row| format!("{row}.5"));
    let recording = Loader::new().verify(Verify::Skip).read(text.as_bytes(), "table").unwrap();
    assert!(recording.frames() == 999 && recording.header().warnings()[0].contains("line 302"));
}
