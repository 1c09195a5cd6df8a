//! CSV and TSV, as instruments and spreadsheets save them.
//!
//! The first lines teach the `dialect` and the `table`. After that each row becomes a frame of `f64`,
//! and the `timeline` checks that the rows are evenly spaced.

mod clock;
mod dialect;
mod headings;
mod lines;
mod numbers;
mod order;
mod preamble;
mod stamp;
mod table;
mod timeline;

use std::collections::VecDeque;
use std::io::Read;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use lines::{Lines, SPACES};
use numbers::Kind;
use table::Table;
use timeline::{Scale, Standing};

use super::Opened;
use crate::files::header::Hole;
use crate::files::stream::Body;
use crate::files::{Header, Problem};

/// The table is learnt once this many lines in a row begin with a number, or at either of the limits.
const ENOUGH_ROWS: usize = 64;
const MOST_FIRST_LINES: usize = 4096;
const MOST_FIRST_BYTES: usize = 1 << 20;

struct Line {
    number: u64,
    text: Vec<u8>,
}

struct Csv<R> {
    lines: Lines<DecodeReaderBytes<R, Vec<u8>>>,
    /// The frames of the lines that the table was learnt from, until they are read.
    first_frames: VecDeque<u8>,
    rows: Rows,
}

/// Turns lines into frames.
struct Rows {
    table: Table,
    frame: Vec<f64>,
    /// Whether each stored column has had a hole.
    has_hole: Vec<bool>,
    /// The decimal mark, if the quick reading can take the numbers.
    mark: Option<char>,
    scratch: Vec<u8>,
    count: u64,
    /// A line that holds no samples. It is a footer unless more follow it.
    stray: Option<u64>,
    /// Empty lines since the last row, empty lines between rows, and the first of those.
    empty: (u64, u64, Option<u64>),
}

/// Whether a stream of no known format begins as text does.
pub(super) fn is_text(start: &[u8]) -> bool {
    let is_printable = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    matches!(start, [0xFF, 0xFE, _, 0, ..] | [0xFE, 0xFF, 0, ..]) || start.iter().all(is_printable)
}

pub(super) fn open<'a>(stream: impl Read + 'a, buffer_len: usize) -> Result<Opened<'a>, Problem> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    let (mut lines, mut first) = (Lines::new(text, buffer_len), Vec::new());
    let (mut run, mut bytes) = (0, 0);
    while run < ENOUGH_ROWS && first.len() < MOST_FIRST_LINES && bytes < MOST_FIRST_BYTES {
        if let Some((number, text)) = lines.next() {
            if !text.trim_ascii().is_empty() {
                run = if dialect::starts_with_digit(text) { run + 1 } else { 0 };
            }
            bytes += text.len();
            first.push(Line { number, text: text.into() });
        } else if lines.has_ended {
            break;
        } else {
            lines.refill()?;
        }
    }
    let (table, mut header) = Table::learn(&first)?;
    let mut marks =
        table.columns.iter().filter(|column| column.kind == Kind::Number).map(|column| column.style);
    let style = marks.next().filter(|&style| !style.grouped && marks.all(|other| other == style));
    let mut rows = Rows {
        mark: style.map(|style| style.mark).filter(|&mark| mark as u8 != table.splitter.separator),
        table,
        frame: vec![0.0; header.numbers],
        has_hole: vec![false; header.numbers],
        scratch: Vec::new(),
        count: 0,
        stray: None,
        empty: (0, 0, None),
    };
    let (mut first_frames, first_line) = (VecDeque::new(), rows.table.first_line);
    for line in first.iter().filter(|line| line.number >= first_line) {
        if rows.take(line.number, &line.text, &mut header)? {
            first_frames.extend(bytemuck::cast_slice::<f64, u8>(&rows.frame));
        }
    }
    let csv = Csv { lines, first_frames, rows };
    csv.review(&mut header, false);
    Ok((header, Box::new(csv)))
}

impl<R: Read> Body for Csv<R> {
    fn read(&mut self, out: &mut [u8], header: &mut Header) -> Result<usize, Problem> {
        if !self.first_frames.is_empty() {
            return Ok(self.first_frames.read(out)?);
        }
        let (frame_bytes, mut filled) = (size_of_val(&*self.rows.frame), 0);
        while let Some(place) = out.get_mut(filled..filled + frame_bytes) {
            if let Some((number, text)) = self.lines.next() {
                if self.rows.take(number, text, header)? {
                    place.copy_from_slice(bytemuck::cast_slice(&self.rows.frame));
                    filled += frame_bytes;
                }
            } else if self.lines.has_ended || filled > 0 {
                // A live pipe's rows must not wait for the next ones.
                break;
            } else {
                self.lines.refill()?;
            }
        }
        Ok(filled)
    }

    fn review(&self, header: &mut Header, has_ended: bool) {
        let Rows { table, count, stray, empty: (_, empty, first_empty), .. } = &self.rows;
        table.timeline.iter().for_each(|timeline| timeline.judge(header, has_ended));
        let is_timed = table
            .timeline
            .as_ref()
            .is_some_and(|timeline| timeline.standing == Standing::Certain || header.lead > 0);
        // An empty line after every row is a matter of style.
        if let Some(line) = first_empty.filter(|_| has_ended && !is_timed && empty + 1 != *count) {
            header.warn(format!("{empty} empty rows, the first at line {line}, are skipped; if they stand for missing samples, the later ones are shifted"));
        }
        if let Some(line) = stray.filter(|_| has_ended) {
            header.warn(format!("the samples end before line {line}, which is not read"));
        }
    }
}

impl Rows {
    /// Reads a line into the frame, and says whether it was a row of samples.
    #[inline]
    fn take(&mut self, line: u64, text: &[u8], header: &mut Header) -> Result<bool, Problem> {
        if self.take_plain(line, text).is_none() && !self.take_any(line, text, header)? {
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
        let (mut stored, mut time, mut stamps, mut stamp_count) = (0, 0.0, [&text[..0]; 2], 0);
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
                time = if column.is_timed { value } else { time };
                len
            } else {
                let end = if is_quoted { b'"' } else { separator };
                let len = memchr::memchr(end, rest).unwrap_or(rest.len());
                if column.is_timed {
                    stamps[stamp_count] = text[text.len() - rest.len()..][..len].trim_ascii();
                    stamps[stamp_count].first().filter(|byte| byte.is_ascii_digit())?;
                    stamp_count += 1;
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
        match &mut self.table.timeline {
            Some(timeline) if stamp_count > 0 => timeline.stamps(&stamps[..stamp_count], line),
            Some(timeline) => timeline.number(time, line),
            None => {}
        }
        Some(())
    }

    #[inline(never)]
    fn take_any(&mut self, line: u64, text: &[u8], header: &mut Header) -> Result<bool, Problem> {
        let Table { splitter, columns, used, timeline, .. } = &mut self.table;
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
        let cell = |column: usize| {
            cells.get(column).filter(|_| !is_short || !columns[column].is_stored).map_or("", String::as_str)
        };
        let value = |column: usize| columns[column].style.read(cell(column)).unwrap_or(f64::NAN);
        for (stored, column) in (0..columns.len()).filter(|&column| columns[column].is_stored).enumerate() {
            self.frame[stored] = value(column);
            if !self.frame[stored].is_finite() && !std::mem::replace(&mut self.has_hole[stored], true) {
                header.holes.push(Hole {
                    number: stored,
                    line,
                    cell: cell(column).chars().take(40).collect(),
                });
            }
        }
        let mut timed = (0..columns.len()).filter(|&column| columns[column].is_timed);
        match timeline {
            Some(timeline) if timeline.scale == Scale::Stamps => {
                timeline.stamps(&timed.map(|column| cell(column).as_bytes()).collect::<Vec<_>>(), line);
            }
            Some(timeline) => timeline.number(timed.next().map_or(f64::NAN, value), line),
            None => {}
        }
        Ok(true)
    }
}
