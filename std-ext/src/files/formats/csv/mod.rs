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
mod rows;
mod table;
mod timeline;
mod titles;

use std::collections::VecDeque;
use std::io::Read;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use lines::Lines;
use rows::Rows;
use table::Table;

use super::Opened;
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
    let (mut first_frames, first_line) = (VecDeque::new(), table.first_line);
    let mut rows = Rows::new(table, header.numbers);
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
        self.rows.review(header, has_ended);
    }
}
