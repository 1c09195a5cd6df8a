//! Learns from a file's first lines how its cells are separated, and how its numbers are written.

use super::Line;
use super::lines::{SPACES, Splitter};
use super::numbers::{Clue, Kind, Style, affixes, other};
use crate::files::Problem;

/// How many of the last lines are taken as typical of the samples.
const TYPICAL: usize = 32;

/// Whether a line's first word begins as a number does.
pub(super) fn starts_with_digit(line: &[u8]) -> bool {
    line.iter().find(|byte| byte.is_ascii() && !b" \t,;|\"+-.".contains(byte)).is_some_and(u8::is_ascii_digit)
}

/// Lines that are surely samples, or mostly so, however long the preamble is.
pub(super) fn typical(lines: &[Line]) -> Vec<&Line> {
    let last = || lines.iter().rev().filter(|line| line.text.iter().any(u8::is_ascii_digit));
    let lead_with_digits = last().take(8).any(|line| starts_with_digit(&line.text));
    last().filter(|line| !lead_with_digits || starts_with_digit(&line.text)).take(TYPICAL).collect()
}

/// The separator that leaves the least text unexplained.
pub(super) fn splitter(lines: &[Line], typical: &[&Line]) -> Result<Splitter, Problem> {
    let mut best = (usize::MAX, b',');
    for separator in [b',', b';', b'\t', b'|', SPACES] {
        let mut splitter = Splitter::new(separator);
        let cells = typical.iter().flat_map(|line| splitter.cells(&line.text));
        let text: usize = cells
            .filter(|cell| Kind::of(cell) == Kind::Text)
            .map(|cell| affixes(&cell).map_or(cell.len(), |[before, after]| before.len() + after.len()))
            .sum();
        // Spaces part any text into words, so they must explain far more of it than a true separator does.
        let is_used = |separator| typical.iter().all(|line| line.text.contains(&separator));
        let cost = if separator == SPACES && is_used(best.1) { 3 * text } else { text };
        let wins_tie = separator == b'\t' && is_used(separator) && !is_used(best.1);
        best = if cost < best.0 + usize::from(wins_tie) { (cost, separator) } else { best };
    }
    // As one number or as two, `12 345` has nothing unexplained.
    let has_space = |line: &&Line| line.text.trim_ascii().contains(&b' ');
    let mut spaces = Splitter::new(SPACES);
    if typical.iter().all(|line| {
        has_space(line) && spaces.cells(&line.text).iter().all(|cell| cell.parse::<f64>().is_ok())
    }) {
        best.1 = if typical.iter().any(|line| line.text.contains(&b'\t')) { best.1 } else { SPACES };
    }
    let is_one_column = best.1 == b',' && has_decimal_commas(lines, typical)?;
    Ok(Splitter::new(if is_one_column { b';' } else { best.1 }))
}

/// Has `splitter` take off the unit or label that a column's numbers all have.
pub(super) fn learn_affixes(splitter: &mut Splitter, typical: &[&Line]) {
    let rows: Vec<_> = typical.iter().map(|line| splitter.cells(&line.text)).collect();
    for column in 0..rows.first().map_or(0, Vec::len) {
        let cells = |kind| {
            rows.iter().filter_map(|cells| cells.get(column)).filter(move |cell| Kind::of(cell) == kind)
        };
        let found: Vec<_> = cells(Kind::Text).filter_map(|cell| affixes(cell)).collect();
        if 2 * found.len() > rows.len()
            && found.iter().all(|affixes| *affixes == found[0])
            && cells(Kind::Number).next().is_none()
        {
            splitter.affixes.push((column, found[0].map(String::from)));
        }
    }
}

/// Tells one column of `1,5` from two.
fn has_decimal_commas(lines: &[Line], typical: &[&Line]) -> Result<bool, Problem> {
    let text = |line: &Line| String::from_utf8_lossy(&line.text).trim().to_owned();
    let rows: Vec<_> = typical.iter().map(|line| text(line)).collect();
    let is_one_number =
        |row: &String| !row.contains(['.', ' ']) && Style { mark: ',', grouped: false }.read(row).is_some();
    let pairs: Vec<_> = rows.iter().filter_map(|row| row.split_once(',')).collect();
    if pairs.is_empty() || !rows.iter().all(|row| is_one_number(row) && row.matches(',').count() < 2) {
        return Ok(false);
    }
    let has_leading_zero =
        |&(whole, rest): &(&str, &str)| whole == "-0" || (rest.len() > 1 && rest.starts_with('0'));
    if pairs.len() < rows.len() || pairs.iter().any(has_leading_zero) {
        return Ok(true);
    }
    let heading = lines
        .iter()
        .take_while(|line| !starts_with_digit(&line.text))
        .map(text)
        .filter(|text| !text.is_empty());
    if let Some(heading) = heading.last() {
        return Ok(Splitter::new(b',').cells(heading.as_bytes()).len() < 2);
    }
    // One fraction in ten would begin with a zero, and whole parts would not rise at every row.
    let firsts: Vec<i64> = pairs.iter().filter_map(|pair| pair.0.parse().ok()).collect();
    let rises = firsts.len() > 2 && firsts.is_sorted_by(|later, earlier| later > earlier);
    let mut fractions: Vec<_> =
        lines.iter().filter_map(|line| Some(text(line).split_once(',')?.1.to_owned())).collect();
    fractions.retain(|fraction| fraction.len() > 1);
    let has_zero = fractions.iter().any(|fraction| fraction.starts_with('0'));
    if has_zero || rises || fractions.len() >= TYPICAL {
        return Ok(has_zero);
    }
    let cause =
        format!("{} could be one number or two; add a first line that names the column or columns", rows[0]);
    Err(Problem::line(typical[0].number, cause))
}

/// The style of each of the first `width` columns, from the `rows` of samples and their lines.
pub(super) fn styles(
    rows: &[(u64, Vec<String>)],
    width: usize,
    separator: u8,
) -> Result<Vec<Style>, Problem> {
    let clues = |column: usize| {
        let cells = rows.iter().filter_map(move |(line, cells)| Some((*line, cells.get(column)?)));
        cells
            .filter(|(_, cell)| Kind::of(cell) == Kind::Number)
            .map(|(line, cell)| (line, cell, Clue::of(cell)))
    };
    let shown = |column| {
        let styles =
            clues(column).filter_map(|clue| if let Clue::Shows(style) = clue.2 { Some(style) } else { None });
        styles.reduce(|first, next| if next.grouped { next } else { first })
    };
    let shown: Vec<_> = (0..width).map(shown).collect();
    let of_file = shown.iter().flatten().next().map(|style| style.mark);
    let usual = if separator == b';' { ',' } else { '.' };
    let style = |column: usize| {
        let unclear = clues(column).find_map(|clue| {
            if let Clue::Unclear(mark) = clue.2 { Some((clue.0, clue.1, mark)) } else { None }
        });
        let (None, Some((line, cell, mark))) = (shown[column], unclear) else {
            // Whole numbers beside others' decimals may yet reach the thousands.
            let grouped = of_file == Some(',') && separator == b';';
            return Ok(shown[column].unwrap_or(Style { mark: of_file.unwrap_or(usual), grouped }));
        };
        let has_bare = clues(column).any(|clue| matches!(clue.2, Clue::Bare));
        match of_file {
            Some(known) if known == mark => Ok(Style { mark, grouped: false }),
            Some(known) if has_bare || separator == b',' => Ok(Style { mark: known, grouped: true }),
            None if mark == '.' && separator != b';' => Ok(Style::PLAIN),
            None if mark == usual && !has_bare => Ok(Style { mark, grouped: false }),
            _ => Err(Problem::line(
                line,
                format!(
                    "{cell} could have a decimal mark or a thousands separator; save the numbers with no such separator, or as {}",
                    if mark == ',' {
                        cell.replace(mark, &other(mark).to_string())
                    } else {
                        format!("{cell}0")
                    }
                ),
            )),
        }
    };
    (0..width).map(style).collect()
}
