//! Learns from a file's first lines where its samples begin, and what each column is.

use super::headings::Heading;
use super::lines::Splitter;
use super::numbers::{Kind, Style, complaint, is_dressed};
use super::preamble::{Row, first_sample, is_data, is_numbered};
use super::timeline::{Timeline, tidy};
use super::{Line, dialect, titles};
use crate::files::encoding::Encoding;
use crate::files::{Header, MOST_CHANNELS, Problem};

/// What is done with a column's cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    pub kind: Kind,
    pub style: Style,
    pub is_stored: bool,
    pub is_timed: bool,
    /// Whether it has a heading, but no number yet.
    pub is_idle: bool,
}

pub(super) struct Table {
    pub splitter: Splitter,
    pub columns: Vec<Column>,
    /// The columns that hold numbers or stamps.
    pub used: Vec<usize>,
    /// The column that orders the rows, and then any that do so for later channels.
    pub timelines: Vec<Timeline>,
    /// The rate that a setting gives, for a table with no times.
    pub rate: Option<f64>,
    /// The line of the first row of samples.
    pub first_line: u64,
}

/// What most of a column's cells are.
fn kind_of(rows: &[Vec<String>], column: usize) -> Kind {
    let kinds: Vec<_> =
        rows.iter().filter_map(|cells| cells.get(column)).map(|cell| Kind::of(cell)).collect();
    let count = |kind: &Kind| kinds.iter().filter(|&other| other == kind).count();
    [Kind::Text, Kind::Stamp, Kind::Number]
        .into_iter()
        .filter(|kind| count(kind) > 0)
        .max_by_key(count)
        .unwrap_or(Kind::Missing)
}

/// Whether a column that is mostly text is meant to hold numbers, and not labels.
fn is_spoilt(rows: &[Row], column: usize) -> bool {
    let cells = || rows.iter().filter_map(|row| row.1.get(column));
    let dressed: Vec<_> = cells().filter(|cell| is_dressed(cell)).collect();
    cells().any(|cell| Kind::of(cell) == Kind::Number)
        || (2 * dressed.len() > rows.len() && dressed.iter().any(|cell| *cell != dressed[0]))
}

impl Table {
    pub fn learn(lines: &[Line]) -> Result<(Self, Header), Problem> {
        let typical = dialect::typical(lines);
        let mut splitter = dialect::splitter(lines, &typical)?;
        let mut header = Header::new(Encoding::F64, 0);
        dialect::learn_affixes(&mut splitter, &typical);
        let typical: Vec<_> = typical.iter().map(|line| (line.number, splitter.cells(&line.text))).collect();
        let filled =
            |cells: &[String]| cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if let Some((line, _)) = typical.iter().find(|row| filled(&row.1) > MOST_CHANNELS + 1) {
            return Err(Problem::line(
                *line,
                format!(
                    "it is over the limit of {MOST_CHANNELS} channels; each sample needs a row of its own"
                ),
            ));
        }
        let dressed = typical
            .iter()
            .find_map(|(line, cells)| Some((line, cells.iter().find(|cell| is_dressed(cell))?)));
        let no_numbers =
            dressed.map_or(Problem::NoNumbers, |(line, cell)| Problem::line(*line, complaint(cell)));
        let typical: Vec<_> = typical.into_iter().map(|row| row.1).collect();
        let mut kinds: Vec<_> = (0..typical.iter().map(|cells| filled(cells)).max().unwrap_or(0))
            .map(|column| kind_of(&typical, column))
            .collect();
        let used: Vec<_> =
            (0..kinds.len()).filter(|&column| matches!(kinds[column], Kind::Number | Kind::Stamp)).collect();
        let &last = used.last().filter(|_| kinds.contains(&Kind::Number)).ok_or(no_numbers)?;

        let rows = lines.iter().map(|line| (line.number, splitter.cells(&line.text)));
        let mut rows: Vec<Row> = rows.filter(|row| filled(&row.1) > 0).collect();
        let first = first_sample(&rows, &used, &kinds, &mut header).ok_or(Problem::NoNumbers)?;
        let is_top = rows[..first].last().is_none_or(|row| filled(&row.1) < filled(&rows[first].1));
        let first = first + usize::from(is_numbered(&rows[first..], is_top)?);
        let mut samples = rows.split_off(first);
        let first_line = samples[0].0;
        samples.retain(|row| is_data(&row.1, &used));

        let above = lines.iter().rev().filter(|line| line.number < first_line);
        let above: Vec<_> = above.map(|line| &line.text[..]).collect();
        // Between spaces, headings are told by their count, which may take in the columns of text.
        let mut read = |width| titles::read(&above, &mut splitter, width, &used);
        let (mut headings, step) = read(last + 1).or_else(|| read(kinds.len())).unwrap_or_default();
        if let Some((line, names)) =
            rows.last().filter(|row| headings.is_empty() && (2..=last).contains(&filled(&row.1)))
            && splitter.separator == b','
            && names.iter().all(|name| Kind::of(name) != Kind::Number)
            && !samples.iter().flat_map(|row| &row.1).any(|cell| cell.contains('.'))
        {
            let cause = format!(
                "it has {} headings, but the rows have {} cells; if they have decimal commas, separate them by semicolons",
                filled(names),
                last + 1
            );
            return Err(Problem::line(*line, cause));
        }
        for (column, [label, unit]) in &splitter.affixes {
            headings.resize(headings.len().max(column + 1), Heading::default());
            let heading = &headings[*column];
            let name = if heading.name.is_empty() {
                label.trim_matches(|letter: char| !letter.is_alphanumeric())
            } else {
                &heading.name
            };
            headings[*column] = Heading::new(name, heading.unit.as_deref().or(Some(unit.trim())));
        }
        // A named column is a channel, though its first cells may be empty.
        let named = headings.iter().rposition(|heading| !heading.text.is_empty()).map_or(0, |last| last + 1);
        let width = samples.iter().map(|row| filled(&row.1)).chain([kinds.len(), named]).max().unwrap_or(0);
        kinds.resize(width, Kind::Missing);
        headings.resize(width.max(headings.len()), Heading::default());
        let is_time = |column: usize| headings[column].suggests_time();
        let styles = dialect::styles(&samples, width, splitter.separator)?;
        let column = |(index, (&kind, style)): (usize, (&Kind, Style))| {
            let is_named = !headings[index].text.is_empty();
            let is_stored = match kind {
                Kind::Number => true,
                Kind::Stamp => false,
                _ if headings[index].is_just_time() => false,
                _ if index < used[0] && (is_time(index) || (kind == Kind::Missing && is_time(used[0]))) => {
                    false
                }
                Kind::Text => is_spoilt(&samples, index),
                Kind::Missing => {
                    is_named
                        && (index < last
                            || samples
                                .iter()
                                .any(|row| row.1.get(index).is_some_and(|cell| !cell.is_empty())))
                }
            };
            let is_idle = is_named && !is_stored && kind != Kind::Stamp && !is_time(index);
            Column {
                kind: if is_stored { Kind::Number } else { kind },
                style,
                is_stored,
                is_timed: false,
                is_idle,
            }
        };
        let columns = kinds.iter().zip(styles).enumerate().map(column).collect();

        let rate = titles::step(&above, &mut splitter)
            .map(|step| tidy(step.recip()))
            .filter(|rate| rate.is_normal());
        let mut table = Self { splitter, columns, used, timelines: Vec::new(), rate, first_line };
        table.find_time(&samples, &headings, step);
        table.store_idle()?;
        let is_unread = |&(heading, &kind): &(&Heading, &Kind)| kind == Kind::Text && heading.is_just_time();
        if let Some((heading, _)) =
            headings.iter().zip(&kinds).find(is_unread).filter(|_| table.timelines.is_empty())
        {
            header.warn(format!(
                "the times in {:?} are in no known form, so they give no rate and show no gap",
                heading.text
            ));
        }
        let stored = headings.iter().zip(&table.columns).filter(|(_, column)| column.is_stored);
        header.names = stored.map(|(heading, _)| heading.text.clone()).collect();
        header.numbers = header.names.len();
        Ok((table, header))
    }

    /// Keeps room for the idle columns after the last channel, which become channels if a number turns up.
    /// With no channel, the first of them is one.
    fn store_idle(&mut self) -> Result<(), Problem> {
        let last = self.columns.iter().rposition(|column| column.is_stored);
        let mut idle = self.columns[last.unwrap_or(0)..].iter_mut().filter(|column| column.is_idle);
        if last.is_none() {
            let first =
                idle.next().ok_or(Problem::Content("it has times, but no column of samples".into()))?;
            (first.kind, first.is_stored, first.is_idle) = (Kind::Number, true, false);
        }
        idle.for_each(|column| column.is_stored = true);
        Ok(())
    }

    /// Sets what the rows so far show: the channels, their rates and any fault.
    pub fn judge(&self, header: &mut Header, has_ended: bool) {
        let stored = self.columns.iter().rev().filter(|column| column.is_stored);
        header.trail = stored.take_while(|column| column.is_idle).count();
        self.judge_times(header, has_ended);
        if header.time_column.is_none() {
            header.rate = self.rate;
        }
    }
}
