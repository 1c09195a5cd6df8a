//! Finds the names, the units and the step among the rows above the samples.

use super::headings::{Heading, seconds_in};
use super::lines::{SPACES, Splitter};
use super::numbers::{Kind, leading};

/// The most rows that names, units and notes on the columns take.
const MOST_ROWS: usize = 4;

/// A line's cells as headings for `width` columns, if it has that many.
fn cells(line: &[u8], splitter: &mut Splitter, width: usize) -> Option<Vec<String>> {
    let is_comment = line.starts_with(b"# ") || line.starts_with(b"% ");
    let mut cells = splitter.cells(&line[usize::from(is_comment)..]);
    if let Some(first) = cells.first_mut().filter(|first| first.len() > 1) {
        *first = first.trim_start_matches(['#', '%']).into();
    }
    if splitter.separator == SPACES && cells.len() != width {
        // A heading with a space in it: its unit follows in brackets, or headings are two spaces apart.
        let spaced = String::from_utf8_lossy(&line[usize::from(is_comment)..]).replace('\t', "  ");
        cells = cells.into_iter().fold(Vec::new(), |mut cells: Vec<String>, cell| {
            match cells.last_mut().filter(|_| cell.starts_with(['(', '['])) {
                Some(name) => *name = format!("{name} {cell}"),
                None => cells.push(cell),
            }
            cells
        });
        if cells.len() != width {
            cells =
                spaced.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).map(String::from).collect();
        }
        return (cells.len() == width).then_some(cells);
    }
    (cells.len() >= width).then_some(cells)
}

fn is_unit(cell: &str) -> bool {
    const WORDS: [&str; 12] = [
        "volt", "volts", "ampere", "amps", "watt", "sequence", "count", "counts", "deg", "rad", "unit",
        "units",
    ];
    let has_symbol = cell.len() < 12 && cell.contains(['/', '°', '%', '^', '²']);
    let is_short = cell.chars().count() <= 3 && !cell.contains(|letter: char| letter.is_ascii_digit());
    cell.starts_with(['(', '['])
        || has_symbol
        || is_short
        || seconds_in(cell).is_some()
        || WORDS.contains(&&*cell.to_lowercase())
}

/// The headings of the first `width` columns, from the lines `above` the samples, nearest first.
/// `used` are the columns that hold values. Also gives the step in seconds that some oscilloscopes put there.
pub(super) fn read(
    above: &[&[u8]],
    splitter: &mut Splitter,
    width: usize,
    used: &[usize],
) -> Option<(Vec<Heading>, Option<f64>)> {
    let is_rule = |line: &[u8]| line.iter().all(|byte| b"-=+|:,; \t".contains(byte));
    let rows = above.iter().filter(|line| !is_rule(line)).take(MOST_ROWS);
    let rows: Vec<_> = rows.map_while(|line| cells(line, splitter, width)).collect();
    let (nearest, upper) = (rows.first()?, rows.get(1));
    let count = |row: &[String], test: &dyn Fn(&str) -> bool| {
        used.iter().filter(|&&column| test(&row[column])).count()
    };
    // Channels may be numbered, but a setting such as `Gain,10` names nothing.
    let is_setting = |row: &[String]| {
        let numbers = || {
            used.iter()
                .map(|&column| &row[column])
                .filter(|cell| matches!(Kind::of(cell), Kind::Number | Kind::Stamp))
        };
        let counts_from =
            |first: usize| numbers().zip(first..).all(|(cell, index)| *cell == index.to_string());
        !(counts_from(0) || counts_from(1) || Heading::new(&row[used[0]], None).is_just_time())
    };
    if is_setting(nearest) {
        return None;
    }
    if let Some(headings) = under_time(&rows, used) {
        return Some((headings, None));
    }
    // Short names such as t, x and y look like units, so a row of units must also have a sure one.
    let is_sure = |cell: &str| {
        cell.is_empty()
            || cell.len() > 3
            || ["s", "ms", "us", "µs", "ns", "sec", "V", "mV", "g", "-"].contains(&cell)
            || cell.starts_with(['(', '['])
    };
    let times_time = |(name, unit): (&String, &String)| {
        Heading::new(name, None).is_just_time() && seconds_in(unit).is_some()
    };
    let has_units = (count(nearest, &is_unit) == used.len() && count(nearest, &is_sure) > 0)
        || upper.into_iter().flatten().zip(nearest).any(times_time);
    let names = upper.filter(|row| {
        has_units && !is_setting(row) && count(row, &|cell| !cell.is_empty()) + 1 >= used.len().max(2)
    });
    let Some(names) = names else {
        return Some((nearest.iter().map(|name| Heading::new(name, None)).collect(), None));
    };
    let step = names
        .iter()
        .position(|name| name == "Increment")
        .and_then(|column| nearest.get(column)?.parse().ok());
    Some((paired(names, nearest), step))
}

fn paired(names: &[String], units: &[String]) -> Vec<Heading> {
    names.iter().zip(units).map(|(name, unit)| Heading::new(name, Some(unit))).collect()
}

/// The headings, if a row names the time and has other `rows` beside it, one of which has the units.
fn under_time(rows: &[Vec<String>], used: &[usize]) -> Option<Vec<Heading>> {
    let is_unit_of_time = |cell: &str| Heading::new("", Some(cell)).seconds().is_some();
    // Campbell's loggers give a timestamp the unit TS.
    let is_name = |cell: &str| {
        Heading::new(cell, None).suggests_time()
            && !is_unit_of_time(cell.trim_matches(['(', ')', '[', ']']))
            && cell != "TS"
    };
    let (at, column) = (0..rows.len())
        .find_map(|at| Some((at, *used.iter().find(|&&column| is_name(&rows[at][column]))?)))?;
    let is_value = |cell: &String| cell.is_empty() || cell.contains(':') || Kind::of(cell) != Kind::Text;
    let time = Heading::new(&rows[at][column], None);
    if !time.is_just_time()
        || time.may_have_unit()
        || time.name.eq_ignore_ascii_case("date")
        || used.iter().any(|&column| is_value(&rows[at][column]))
    {
        return None;
    }
    // The units may be above the names, if the row says no more than that.
    let above = rows.get(at + 1).filter(|row| used.iter().all(|&column| is_unit(&row[column])));
    let units = rows[..at].iter().chain(above).find(|row| is_unit_of_time(&row[column]));
    Some(paired(&rows[at], units.or(rows[..at].last())?))
}

/// The step in seconds that a setting gives: LabVIEW's `Delta_X` if its channels agree, or Rigol's `tInc`.
pub(super) fn step(above: &[&[u8]], splitter: &mut Splitter) -> Option<f64> {
    above.iter().find_map(|line| {
        let mut cells = splitter.cells(line);
        cells.retain(|cell| !cell.is_empty());
        cells.dedup();
        let value = match &cells[..] {
            [name, value] if name == "Delta_X" => value,
            _ => cells.iter().find_map(|cell| cell.strip_prefix("tInc ="))?,
        };
        let value = value.trim().trim_end_matches('s').replace(',', ".");
        leading(value.as_bytes()).filter(|&(step, len)| step > 0.0 && len == value.len()).map(|step| step.0)
    })
}
