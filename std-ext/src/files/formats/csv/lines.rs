//! From text to lines, and from a line to its cells.

use std::io::Read;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};
use memchr::{memchr, memchr3};

use crate::files::Problem;
use crate::files::stream::read_some;

pub(super) const LONGEST_LINE: usize = 1 << 20;
/// Runs of spaces and tabs, as a separator.
pub(super) const SPACES: u8 = b' ';

/// Cuts UTF-8 text at LF, CRLF or CR, except within a quoted cell.
pub(super) struct Lines<R> {
    text: R,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// How far the next line has been scanned, whether that is within quotes, and the breaks within it.
    scan: (usize, bool, u64),
    /// The number of the next line, from 1.
    number: u64,
    after_return: bool,
    pub has_ended: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(text: R, buffer_len: usize) -> Self {
        let buffer = vec![0; buffer_len];
        Self {
            text,
            buffer,
            start: 0,
            end: 0,
            scan: (0, false, 0),
            number: 1,
            after_return: false,
            has_ended: false,
        }
    }

    /// The next line and its number, if all of it has been read.
    #[inline]
    pub fn next(&mut self) -> Option<(u64, &[u8])> {
        if self.start < self.end && std::mem::take(&mut self.after_return) && self.buffer[self.start] == b'\n'
        {
            self.start += 1;
        }
        let rest = &self.buffer[self.start..self.end];
        let (mut at, mut quoted, mut breaks) = self.scan;
        let len = loop {
            let Some(step) = memchr3(b'\n', b'\r', b'"', &rest[at..]) else {
                if self.has_ended && !rest.is_empty() {
                    break rest.len();
                }
                self.scan = (rest.len(), quoted, breaks);
                return None;
            };
            at += step;
            match rest[at] {
                // A quote within a cell, as in 5", opens nothing.
                b'"' => quoted = !quoted && (at == 0 || b",;\t|\"".contains(&rest[at - 1])),
                _ if !quoted => break at,
                byte => breaks += u64::from(byte == b'\n'),
            }
            at += 1;
        };
        self.after_return = rest.get(len) == Some(&b'\r');
        self.start = self.end.min(self.start + len + 1);
        self.scan = (0, false, 0);
        self.number += 1 + breaks;
        Some((self.number - 1 - breaks, &rest[..len]))
    }

    /// Waits for more text.
    pub fn refill(&mut self) -> Result<(), Problem> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end > LONGEST_LINE {
            return Err(Problem::line(self.number, format!("it is over the limit of {LONGEST_LINE} bytes")));
        }
        if self.end == self.buffer.len() {
            self.buffer.resize((2 * self.end).min(LONGEST_LINE + 1), 0);
        }
        let count = read_some(&mut self.text, &mut self.buffer[self.end..])?;
        self.end += count;
        self.has_ended = count == 0;
        if self.has_ended && self.scan.1 {
            return Err(Problem::line(self.number, "a quote opens there, and is never closed"));
        }
        Ok(())
    }
}

/// Splits lines at one separator.
pub(super) struct Splitter {
    pub separator: u8,
    /// Made when a quote is first met.
    quoted: Option<Reader>,
    /// Columns whose cells all have the same text before and after their numbers.
    pub affixes: Vec<(usize, [String; 2])>,
    /// Those of them that lacked it in the last line, in order.
    pub lacking: Vec<usize>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self { separator, quoted: None, affixes: Vec::new(), lacking: Vec::new() }
    }

    /// A line's cells, without their quotes, their affixes and the spaces around them.
    pub fn cells(&mut self, line: &[u8]) -> Vec<String> {
        let mut cells = self.split(line);
        self.lacking.clear();
        for (column, [before, after]) in &self.affixes {
            if let Some(bare) =
                cells.get(*column).and_then(|cell| cell.strip_prefix(before)?.strip_suffix(after))
                && bare.ends_with(|letter: char| letter.is_ascii_digit())
            {
                cells[*column] = bare.into();
            } else {
                self.lacking.push(*column);
            }
        }
        cells
    }

    fn split(&mut self, line: &[u8]) -> Vec<String> {
        let mut line = line.to_vec();
        if self.separator == SPACES {
            line.iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = SPACES);
        }
        let mut cells = Vec::new();
        let mut push = |cell: &[u8]| {
            if self.separator != SPACES || !cell.is_empty() {
                cells.push(String::from_utf8_lossy(cell).trim().trim_matches('"').trim().to_owned());
            }
        };
        if memchr(b'"', &line).is_none() {
            line.split(|&byte| byte == self.separator).for_each(push);
            return cells;
        }
        let make = || ReaderBuilder::new().delimiter(self.separator).terminator(Terminator::Any(0)).build();
        let quoted = self.quoted.get_or_insert_with(make);
        quoted.reset();
        let (mut rest, mut cell, mut len) = (&line[..], vec![0; line.len()], 0);
        loop {
            let (result, read, written) = quoted.read_field(rest, &mut cell[len..]);
            (rest, len) = (&rest[read..], len + written);
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::Field { .. } => push(&cell[..std::mem::take(&mut len)]),
                ReadFieldResult::End | ReadFieldResult::OutputFull => return cells,
            }
        }
    }
}
