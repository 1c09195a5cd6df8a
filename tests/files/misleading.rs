//! Tables that invite a wrong reading. Each gives the right one, or a refusal that names the cause.

use spectile::{Config, Cpu, FileError, Loader, Mode, Peaks, Recording};

use crate::made::{assert_fails, csv, file, reals};

const ROWS: usize = 1000;

fn value(row: usize) -> f64 {
    (row * row % 17) as f64 + 0.5
}

fn text(heading: &str, cells: impl Fn(usize) -> String) -> String {
    (0..ROWS).fold(format!("{heading}\n"), |text, row| text + &cells(row) + "\n")
}

/// A table with one channel, after these times.
fn timed(heading: &str, time: impl Fn(usize) -> String) -> Recording {
    csv(text(heading, |row| format!("{},{}", time(row), value(row)))).unwrap()
}

fn names(recording: &Recording) -> Vec<&str> {
    (0..recording.channels()).map(|channel| recording.header().channel_name(channel).unwrap_or("")).collect()
}

fn rates(mut recording: Recording) -> Vec<Option<f64>> {
    (0..recording.channels())
        .map(|channel| recording.set_channel(channel).ok().and(recording.rate()))
        .collect()
}

#[track_caller]
fn assert_needs_rate(recording: &Recording, words: &str) {
    assert_fails(Config::new().peaks(recording, 1), &[words, "or give the rate"]);
    assert!(Config::new().peaks(recording, Peaks::top(1).rate(10.0)).is_ok());
}

#[test]
fn a_column_with_unreadable_cells_keeps_its_place() {
    type Cell = fn(usize) -> String;
    let cases: [(Cell, &str); 8] = [
        (|row| if row % 5 == 4 { "1.07".into() } else { format!("{}m", value(row)) }, "\"0.5m\" is no plain"),
        (|row| if row == 700 { "1.07".into() } else { format!("{}m", value(row)) }, "line 702: 1.07 lacks"),
        (|row| format!("{}{}", value(row), if row % 4 == 0 { "" } else { "-" }), "line 3: \"1.5-\""),
        (|row| format!("{}-", value(row)), "line 2: \"0.5-\""),
        (|row| format!("({})", value(row)), "line 2: \"(0.5)\""),
        (|row| format!("{:#X}", row + 500), "line 2: \"0x1F4\""),
        (|row| if row < 3 { "1.5".into() } else { "OVER".into() }, "line 5: \"OVER\""),
        (|row| if row < 100 { String::new() } else { "1.5".into() }, "line 2: a cell is missing"),
    ];
    for (cell, words) in cases {
        let middle = csv(text("time (s),a,b", |row| format!("{row},{},{}", cell(row), value(row)))).unwrap();
        let mut last =
            csv(text("time (s),b,a", |row| format!("{row},{},{}", value(row), cell(row)))).unwrap();
        assert_eq!((names(&middle)[1], names(&last)[0], last.channels()), ("b", "b", 2), "{words}");
        assert_eq!(reals(&middle, 1), reals(&last, 0));
        last.set_channel(1).unwrap();
        assert_fails(Config::new().bins(&middle, 1), &[words]);
        assert_fails(Config::new().bins(&last, 1), &[words]);
    }
}

#[test]
fn a_column_of_words_is_a_channel_only_if_numbers_follow() {
    let late = |row: usize| if row < 100 { "OVER" } else { "2.5" };
    let last = csv(text("time (s),b,a,note", |row| format!("{row},{},{},", value(row), late(row)))).unwrap();
    assert!(names(&last) == ["b", "a"] && reals(&last, 1)[100..] == [2.5; ROWS - 100]);
    let middle = text("time (s),a,b", |row| format!("{row},{},{}", late(row), value(row)));
    assert_fails(csv(middle), &["line 102: column 2 has a number"]);
}

#[test]
fn the_time_is_never_the_channel() {
    let flags = csv(text("time,a", |row| format!("{row}.5,True"))).unwrap();
    assert_fails(Config::new().bins(&flags, 1), &["line 2: \"True\""]);
    assert_fails(csv(text("time", |row| format!("{row}.5"))), &["no column of samples"]);
    let rolled = text("time,a", |row| format!("{row}.5,{}", if row < 100 { "" } else { "7" }));
    assert_eq!(reals(&csv(rolled).unwrap(), 0), [7.0; ROWS - 100]);
    let stamp = |row| 1_700_000_000_000_000_000 + 10_000_000 * row as u64;
    let ros =
        timed("%time,field.header.stamp,field.x", |row| format!("{},{}", stamp(row), stamp(row) - 5000));
    assert_eq!(names(&ros), ["field.x"]);
}

#[test]
fn a_pair_is_read_as_its_heading_or_its_turn_shows() {
    let pair = |first: usize, turn: usize| {
        move |row: usize| format!("{}:{:02}", (first + row / 60) % turn, row % 60)
    };
    for (heading, first, turn, step) in [
        ("Time (mm:ss),v", 0, 60, 1.0),
        ("Time (min:sec),v", 0, 60, 1.0),
        ("Time (hh:mm),v", 0, 24, 60.0),
        ("Time,v", 20, 24, 60.0),
        ("Time,v", 50, 60, 1.0),
    ] {
        let rate = timed(heading, pair(first, turn)).rate().unwrap();
        assert!((rate * step - 1.0).abs() < 1e-9, "{heading}: {rate}");
    }
    assert_needs_rate(&timed("Time,v", pair(0, 60)), "(hh:mm) or (mm:ss)");
}

#[test]
fn each_channel_has_the_rate_of_its_own_times() {
    let times = |row: usize| (row as f64 / 400.0, row as f64 / 100.0, value(row));
    let leading = |row| {
        let (fast, slow, value) = times(row);
        format!("{fast},{value},{slow},{value}")
    };
    for heading in ["Time - Plot 0,a,Time - Plot 1,b", "X_Value,a,X_Value,b", "time1,a,time2 (s),b"] {
        let table = text(heading, leading);
        assert_eq!(rates(csv(&table).unwrap()), [Some(400.0), Some(100.0)], "{heading}");
        let mut frames =
            Loader::new().stream(table.as_bytes(), "pipe").unwrap().into_frames(1, 100, 100).unwrap();
        assert_eq!(frames.next().unwrap().unwrap().rate(), Some(100.0));
    }
    let following = text("a,time (s),b,time (s)", |row| {
        let (fast, slow, value) = times(row);
        format!("{value},{fast},{value},{slow}")
    });
    assert_eq!(rates(csv(following).unwrap()), [Some(400.0), Some(100.0)]);
    let stamped =
        text("time a,a,time b,b", |row| format!("0:00:00.{row:03},1,0:00:0{}.{:02},2", row / 100, row % 100));
    assert_eq!(rates(csv(stamped).unwrap()), [Some(1000.0), Some(100.0)]);

    let spoilt =
        text("t,a,t,b", |row| format!("{},1,{row}.5,2", if row == 0 { f64::NAN } else { row as f64 }));
    assert_fails(csv(spoilt), &["line 2", "missing"]);
    let mut gap = csv(text("t,a,t,b", |row| format!("{row}.5,1,{}.5,2", row + row / 500))).unwrap();
    assert_eq!(gap.rate(), Some(1.0));
    gap.set_channel(1).unwrap();
    assert_needs_rate(&gap, "line 502");
    assert_needs_rate(&timed("a_time,b_time,v", |row| format!("{row}.5,{}.5", 2 * row)), "different rates");
}

#[test]
fn a_unit_is_understood_whole_or_not_at_all() {
    for (heading, rate) in [
        ("\"Время, мс\",v", 1000.0),
        ("\"Aika, ms\",v", 1000.0),
        ("Time (10 ms),v", 100.0),
        ("Time (1/100 s),v", 100.0),
        ("Time (s since 12:00),v", 1.0),
        ("Time,v\nms,V\nraw,raw", 1000.0),
        ("Time,v\nraw,raw\nms,V", 1000.0),
        ("ms,V\nTime,v", 1000.0),
    ] {
        let recording = timed(heading, |row| row.to_string());
        assert!(recording.rate() == Some(rate) && names(&recording)[0].starts_with('v'), "{heading}");
    }
    for heading in
        ["time_ticks,v", "time_10_ms,v", "Time (tenths of s),v", "Time of day,v", "Time,v\nStunden,Volt"]
    {
        assert_needs_rate(&timed(heading, |row| row.to_string()), "no known unit");
    }
    let campbell = timed("TOA5,site,CR1000\nTIMESTAMP,RECORD,v\nTS,RN,V\n,,Smp", |row| {
        format!("2024-03-05 11:{:02}:{:02},{}", row / 60, row % 60, row + 77)
    });
    assert!(names(&campbell) == ["v (V)"] && campbell.rate() == Some(1.0));
}

#[test]
fn fractions_of_a_day_are_not_taken_for_seconds() {
    for (first, step) in [(0.5, 1.0), (0.0, 0.1), (0.25, 60.0), (45_292.0, 3600.0)] {
        let days = |row: usize| format!("{:.10}", first + row as f64 * step / 86_400.0);
        assert_needs_rate(&timed("Time,v", days), "a spreadsheet's days");
        assert!((timed("Time (days),v", days).rate().unwrap() * step - 1.0).abs() < 1e-5);
    }
}

#[test]
fn a_point_between_semicolons_is_read_as_other_cells_show() {
    let unclear = text("Zeit [ms];Drehzahl", |row| format!("{};3.0{}", 10 * row, 10 + row % 7));
    assert_fails(csv(unclear), &["line 2: 3.010 could have a decimal mark"]);
    let time = |row: usize| {
        if row < 100 { (10 * row).to_string() } else { format!("{}.{:02}0", row / 100, row % 100) }
    };
    let shown = text("Zeit [ms];Druck", |row| format!("{};{},5", time(row), row % 7));
    assert_eq!(csv(shown).unwrap().rate(), Some(100.0));
}

#[test]
fn numbered_columns_are_told_from_a_sample() {
    assert_eq!(reals(&csv("0,1\n0.59,0.0\n1.15,0.34\n0.2,0.5\n").unwrap(), 0), [0.59, 1.15, 0.2]);
    assert_eq!(reals(&csv("0,1\n0.1,0.95\n0.2,0.81\n0.3,0.59\n").unwrap(), 0), [1.0, 0.95, 0.81, 0.59]);
    assert_eq!(csv("0,1,\n0.59,0.0,\n1.15,0.34,\n0.2,0.5,\n").unwrap().frames(), 3);
    assert_eq!(csv("a,b,c\n0,1,2\n0.5,0.1,0.2\n0.2,0.4,0.3\n").unwrap().frames(), 3);
    assert_fails(csv("0,1\n0.59,0.3\n1.15,0.34\n0.2,0.5\n"), &["line 1", "the columns' numbers"]);
}

#[test]
fn settings_give_the_rate_of_a_table_with_no_times() {
    let labview = "Samples\t1000\nDelta_X\t0.001\n***End_of_Header***\t\nX_Value\tv\tComment";
    let rigol = "v,t0 = -0.0005s, tInc = 1e-03,";
    for table in
        [text(labview, |row| format!("\t{}", value(row))), text(rigol, |row| format!("{},,", value(row)))]
    {
        let recording = csv(table).unwrap();
        assert_eq!(
            (names(&recording), recording.frames(), recording.rate()),
            (vec!["v"], ROWS, Some(1000.0))
        );
    }
}

/// The rate of each frame of a pipe that arrives in small pieces, once it has been searched.
fn followed(table: &str, len: usize) -> Result<Vec<f64>, FileError> {
    let stream = Loader::new().ring_size(8 * len).stream(table.as_bytes(), "pipe")?;
    let search = |frame: Result<Recording, FileError>| {
        let frame = frame?;
        frame.search_peaks(&Cpu::new(), Peaks::top(1))?.run(&frame).map(|_| frame.rate().unwrap())
    };
    stream.into_frames(0, len, len)?.map(search).collect()
}

#[test]
fn frames_have_the_mean_rate_of_rounded_times() {
    let table =
        |rate: f64| text("time_ms,v", |row| format!("{},{}", (1e3 * row as f64 / rate) as u64, value(row)));
    for rate in [700.0, 960.0, 990.0, 1010.0, 3000.0] {
        let rates = followed(&table(rate), 500).unwrap();
        assert!(rates.len() == 2 && rates.iter().all(|found| (found / rate - 1.0).abs() < 2e-3), "{rates:?}");
    }
    assert_fails(followed(&table(990.0), 32), &["first rows gave 1000 Hz", "give the rate"]);
    let stream = Loader::new().mode(Mode::Streaming).open_stream(file("rounded.csv", table(990.0))).unwrap();
    assert!((stream.into_frames(0, 32, 32).unwrap().header().rate().unwrap() - 990.0).abs() < 0.2);
    let dropped = text("time_ms,v", |row| format!("{},{}", row + row / 600, value(row)));
    assert_fails(followed(&dropped, 500), &["line 602", "gap"]);
}
