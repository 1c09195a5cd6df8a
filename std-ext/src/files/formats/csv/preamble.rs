//! Tells rows of samples from the settings, headings and totals around them.

use super::numbers::Kind;
use crate::files::{Header, Problem};

/// A line's number, and its cells.
pub(super) type Row = (u64, Vec<String>);

/// Whether a row holds samples, and is no heading, setting or total.
pub(super) fn is_data(cells: &[String], used: &[usize]) -> bool {
    let kinds = || used.iter().filter_map(|&column| cells.get(column)).map(|cell| Kind::of(cell));
    let has = |wanted: &[Kind]| kinds().any(|kind| wanted.contains(&kind));
    kinds().next().is_some_and(|first| first != Kind::Text)
        && (has(&[Kind::Number, Kind::Stamp]) || !has(&[Kind::Text]))
}

/// The place in `rows` of the first sample. `used` are the columns that hold values, of these `kinds`.
pub(super) fn first_sample(
    rows: &[Row],
    used: &[usize],
    kinds: &[Kind],
    header: &mut Header,
) -> Option<usize> {
    let is_full = |row: &Row| row.1.len() > used[used.len() - 1] && is_data(&row.1, used);
    let has_value = |row: &Row| {
        used.iter().any(|&column| row.1.get(column).is_some_and(|cell| Kind::of(cell) == kinds[column]))
    };
    let is_sample = |row: &Row| is_full(row) && has_value(row);
    // LabVIEW's settings have a number for each channel, as its samples do.
    let start = rows.iter().rposition(|row| row.1[0] == "***End_of_Header***").unwrap_or(0);
    let mut first = start + rows[start..].iter().position(is_sample)?;
    // A line or two of numbers above a heading are settings.
    while let Some(run) = rows[first..].iter().take(3).position(|row| !is_data(&row.1, used))
        && let Some(next) = rows[first + run..].iter().position(is_sample)
        && rows[first + run + next..].iter().take(run + 1).filter(|row| is_data(&row.1, used)).count() > run
        && rows[first + run..][..next].iter().any(|row| !has_value(row) && !row.1[0].starts_with('#'))
    {
        header
            .warn(format!("line {} holds numbers, but is above the heading and is not read", rows[first].0));
        first += run + next;
    }
    // Cells that are missing in the first rows are missing all the same. Dashes may be a rule or a unit.
    let is_marker =
        |cell: &String| cell.len() > 1 && Kind::of(cell) == Kind::Missing && !cell.starts_with('-');
    first -= rows[..first].iter().rev().take_while(|row| is_full(row) && row.1.iter().any(is_marker)).count();
    if first > 1
        && rows[first - 1].1.len() == rows[first].1.len()
        && is_spoilt(&rows[first - 1].1, used, kinds)
    {
        return Some(first - 1);
    }
    Some(first)
}

/// Whether a full row is a sample with words beside its first number. It is no heading, and will be refused.
fn is_spoilt(cells: &[String], used: &[usize], kinds: &[Kind]) -> bool {
    let is_decimal = |word: &str| {
        let digits = word.chars().filter(|letter| letter.is_numeric()).count();
        !word.contains(char::is_alphabetic) && (2..word.chars().count()).contains(&digits)
    };
    !cells[0].starts_with('#')
        && Kind::of(&cells[used[0]]) == Kind::Text
        && cells[used[0]].split(' ').any(is_decimal)
        && used[1..].iter().all(|&column| Kind::of(&cells[column]) == kinds[column])
}

/// Whether the first of `rows` is `,0,1` or `0,1`, as pandas heads columns that have no names, and no sample.
/// `is_top` says that it has no heading above it.
pub(super) fn is_numbered(rows: &[Row], is_top: bool) -> Result<bool, Problem> {
    let ((line, cells), later) = (&rows[0], &rows[1..]);
    let cells = cells.strip_suffix(&[String::new()]).unwrap_or(cells);
    let numbers = cells.strip_prefix(&[String::new()]).unwrap_or(cells);
    if later.is_empty() || !numbers.iter().zip(0_usize..).all(|(cell, index)| *cell == index.to_string()) {
        return Ok(false);
    }
    if numbers.len() < cells.len() || !is_top {
        return Ok(numbers.len() < cells.len());
    }
    // A program that writes 0.0 or 1.50 would not have written a sample as 0 or 1.
    let is_padded =
        |cell: &String| cell.contains(['.', ',']) && cell.ends_with('0') && !cell.contains(['e', 'E']);
    let column = |column: usize| later.iter().filter_map(move |row| row.1.get(column));
    let is_fractional = |at: usize| column(at).all(|cell| cell.parse::<i64>().is_err());
    if (0..cells.len()).any(|at| is_fractional(at) && column(at).any(is_padded))
        || (cells.len() > 2 && (0..cells.len()).all(is_fractional))
    {
        return Ok(true);
    }
    let firsts = rows.iter().map(|row| row.1[0].replace(',', ".").parse::<f64>().ok());
    if cells.len() == 1
        || firsts.is_sorted_by(|earlier, later| earlier < later)
        || later.iter().any(|row| row.1.starts_with(cells))
    {
        return Ok(false);
    }
    Err(Problem::line(
        *line,
        "it could be a sample, or the columns' numbers; put the columns' names above it, or in its place",
    ))
}
