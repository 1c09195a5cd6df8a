//! Turns a table's lines into frames.

use super::lines::SPACES;
use super::numbers::{self, Kind};
use super::preamble;
use super::table::Table;
use super::timeline::Standing;
use crate::files::header::Hole;
use crate::files::{Header, Problem};

pub(super) struct Rows {
    table: Table,
    pub frame: Vec<f64>,
    /// The row's time in each timeline of numbers.
    times: Vec<f64>,
    /// Whether each stored column has had a hole.
    has_hole: Vec<bool>,
    /// The decimal mark, if the quick reading can take the numbers.
    mark: Option<char>,
    scratch: Vec<u8>,
    count: u64,
    /// A line that holds no samples. It is a footer unless more follow it.
    stray: Option<u64>,
    /// Why a column that was passed over should have been a channel.
    late_channel: Option<String>,
    /// Empty lines since the last row, empty lines between rows, and the first of those.
    empty: (u64, u64, Option<u64>),
}

impl Rows {
    pub fn new(table: Table, numbers: usize) -> Self {
        let mut marks =
            table.columns.iter().filter(|column| column.kind == Kind::Number).map(|column| column.style.mark);
        let is_plain = table.splitter.affixes.is_empty()
            && !table.timelines.iter().skip(1).any(|timeline| timeline.has_stamps());
        let mark = marks.next().filter(|&mark| marks.all(|other| other == mark));
        Self {
            mark: mark.filter(|&mark| is_plain && mark as u8 != table.splitter.separator),
            frame: vec![f64::NAN; numbers],
            times: vec![0.0; table.timelines.len()],
            has_hole: vec![false; numbers],
            table,
            scratch: Vec::new(),
            count: 0,
            stray: None,
            late_channel: None,
            empty: (0, 0, None),
        }
    }

    /// Puts in the header what the rows so far have shown.
    pub fn review(&self, header: &mut Header, has_ended: bool) {
        let Rows { table, count, stray, empty: (_, empty, first_empty), .. } = self;
        table.judge(header, has_ended);
        header.gap = self.late_channel.clone().or(header.gap.take());
        let is_timed = table
            .timelines
            .first()
            .is_some_and(|timeline| timeline.standing == Standing::Certain || header.lead > 0);
        // An empty line after every row is a matter of style.
        if let Some(line) = first_empty.filter(|_| has_ended && !is_timed && empty + 1 != *count) {
            header.warn(format!("{empty} empty rows, the first at line {line}, are skipped; if they stand for missing samples, the later ones are shifted"));
        }
        if let Some(line) = stray.filter(|_| has_ended) {
            header.warn(format!("the samples end before line {line}, which is not read"));
        }
    }

    /// Reads a line into the frame, and says whether it was a row of samples.
    #[inline]
    pub fn take(&mut self, line: u64, text: &[u8], header: &mut Header) -> Result<bool, Problem> {
        // The first row goes the long way, which notes the holes of idle columns.
        if (self.count == 0 || self.take_plain(line, text).is_none()) && !self.take_any(line, text, header)? {
            return Ok(false);
        }
        if let Some(stray) = self.stray {
            return Err(Problem::line(stray, "it lies among the samples, but does not begin with a number"));
        }
        if self.empty.0 > 0 {
            self.empty = (0, self.empty.1 + self.empty.0, self.empty.2.or(Some(line - self.empty.0)));
        }
        self.count += 1;
        Ok(true)
    }

    /// The quick way, for a row whose cells are plainly written.
    #[inline]
    fn take_plain(&mut self, line: u64, text: &[u8]) -> Option<()> {
        let (separator, mut rest) = (self.table.splitter.separator, text);
        if self.mark? == ',' {
            // The marks swap, so that a stray point is not read as one.
            self.scratch.clear();
            self.scratch.extend(text.iter().map(|&byte| if byte & !2 == b',' { byte ^ 2 } else { byte }));
            rest = &self.scratch;
        }
        let skip_spaces = |rest: &mut &[u8]| {
            while let [byte @ (b' ' | b'\t'), later @ ..] = rest
                && (*byte != separator || separator == SPACES)
            {
                *rest = later;
            }
        };
        let (mut stored, mut timed, mut stamps, mut stamp_count) = (0, 0, [&text[..0]; 2], 0);
        let mut has_number = false;
        for column in &self.table.columns {
            skip_spaces(&mut rest);
            let is_quoted = rest.first() == Some(&b'"');
            rest = &rest[usize::from(is_quoted)..];
            let len = if column.kind == Kind::Number {
                let (value, len) = match numbers::leading(rest) {
                    Some(number) => number,
                    // A column's first hole is noted by the other way.
                    None if column.is_stored
                        && !column.is_timed
                        && has_number
                        && self.has_hole[stored]
                        && separator != SPACES =>
                    {
                        (
                            f64::NAN,
                            if rest.get(..3).is_some_and(|word| word.eq_ignore_ascii_case(b"nan")) {
                                3
                            } else {
                                0
                            },
                        )
                    }
                    None => return None,
                };
                has_number = true;
                if column.is_stored {
                    self.frame[stored] = value;
                    stored += 1;
                }
                if column.is_timed {
                    self.times[timed] = value;
                    timed += 1;
                }
                len
            } else {
                let end = if is_quoted { b'"' } else { separator };
                let len = memchr::memchr(end, rest).unwrap_or(rest.len());
                if column.is_timed {
                    stamps[stamp_count] = text[text.len() - rest.len()..][..len].trim_ascii();
                    stamps[stamp_count].first().filter(|byte| byte.is_ascii_digit())?;
                    stamp_count += 1;
                } else if column.is_idle {
                    let cell = rest[..len].trim_ascii();
                    if cell.last().is_some_and(u8::is_ascii_digit)
                        && numbers::leading(cell).is_some_and(|number| number.1 == cell.len())
                    {
                        return None;
                    }
                    stored += usize::from(column.is_stored);
                }
                len
            };
            rest = if is_quoted { rest[len..].strip_prefix(b"\"")? } else { &rest[len..] };
            if separator != SPACES && rest.first() != Some(&separator) {
                skip_spaces(&mut rest);
            }
            rest = match rest {
                [byte, later @ ..] if *byte == separator || (separator == SPACES && *byte == b'\t') => later,
                [] => rest,
                _ => return None,
            };
        }
        if text.first() == Some(&b'#') || rest.iter().any(|&byte| byte != separator && byte != b' ') {
            return None;
        }
        match &mut self.table.timelines[..] {
            [timeline] if stamp_count > 0 => timeline.stamps(&stamps[..stamp_count], line),
            timelines => timelines
                .iter_mut()
                .zip(&self.times)
                .for_each(|(timeline, &time)| timeline.number(time, line)),
        }
        Some(())
    }

    #[inline(never)]
    fn take_any(&mut self, line: u64, text: &[u8], header: &mut Header) -> Result<bool, Problem> {
        let Table { splitter, columns, used, timelines, .. } = &mut self.table;
        let cells = splitter.cells(text);
        // pandas writes a lone column's missing value as "".
        if cells.iter().all(String::is_empty) && text != b"\"\"" {
            self.empty.0 += 1;
            return Ok(false);
        }
        // A spreadsheet's error, such as #DIV/0!, is no comment.
        if text.starts_with(b"#") && Kind::of(&cells[0]) != Kind::Missing {
            return Ok(false);
        }
        if !preamble::is_data(&cells, used) {
            self.stray.get_or_insert(line);
            return Ok(false);
        }
        if cells.iter().skip(columns.len()).any(|cell| Kind::of(cell) == Kind::Number) {
            return Err(Problem::line(
                line,
                format!("it has more than the {} cells of the first rows", columns.len()),
            ));
        }
        // Filling out such rows would let a small file take vast memory.
        if 16 * cells.len() < columns.len() {
            return Err(Problem::line(
                line,
                format!("it has only {} of the table's {} cells", cells.len(), columns.len()),
            ));
        }
        // Between spaces, there is no telling which cell is the missing one.
        let is_short = splitter.separator == SPACES && cells.len() <= used[used.len() - 1];
        for (index, column) in columns.iter_mut().enumerate().filter(|(_, column)| column.is_idle) {
            if cells.get(index).is_some_and(|cell| Kind::of(cell) == Kind::Number) {
                column.is_idle = false;
                if column.is_stored {
                    column.kind = Kind::Number;
                    self.mark = self.mark.filter(|&mark| mark == column.style.mark);
                } else {
                    self.late_channel.get_or_insert(format!(
                        "line {line}: column {} has a number, but its first rows have none, so it is not counted as a channel; delete those rows, or the column",
                        index + 1
                    ));
                }
            }
        }
        let cell = |column: usize| {
            cells.get(column).filter(|_| !is_short || !columns[column].is_stored).map_or("", String::as_str)
        };
        let stored = || (0..columns.len()).filter(|&column| columns[column].is_stored);
        // Oscilloscopes and rolling means begin with times that have no samples.
        if self.count == 0
            && timelines.first().is_some_and(|timeline| timeline.standing == Standing::Certain)
            && !is_short
            && stored().all(|column| cell(column).is_empty())
        {
            header.warn("its first rows have no samples, and are skipped".into());
            return Ok(false);
        }
        let is_bare = |column: usize| splitter.lacking.binary_search(&column).is_ok();
        let number = |column: usize| columns[column].style.read(cell(column));
        let value = |column: usize| number(column).filter(|_| !is_bare(column)).unwrap_or(f64::NAN);
        for (stored, column) in stored().enumerate() {
            self.frame[stored] = value(column);
            if !self.frame[stored].is_finite() && !std::mem::replace(&mut self.has_hole[stored], true) {
                let cause = match number(column) {
                    Some(number) if number.is_finite() => format!(
                        "{number} lacks the unit or label of the column's other cells (save the column as plain decimals)"
                    ),
                    _ => numbers::complaint(cell(column)),
                };
                header.holes.push(Hole { number: stored, line, cause });
            }
        }
        for timeline in timelines {
            if timeline.has_stamps() {
                let cells: Vec<_> = timeline.columns.iter().map(|&column| cell(column).as_bytes()).collect();
                timeline.stamps(&cells, line);
            } else {
                timeline.number(value(timeline.columns[0]), line);
            }
        }
        Ok(true)
    }
}
