//! Learns from a file's first lines where its samples begin, and what each column is.

use super::headings::{self, Heading};
use super::lines::Splitter;
use super::numbers::{Kind, Style};
use super::preamble::{Row, first_sample, is_data};
use super::timeline::Timeline;
use super::{Line, dialect};
use crate::files::encoding::Encoding;
use crate::files::{Header, MOST_CHANNELS, Problem};

/// What is done with a column's cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    pub kind: Kind,
    pub style: Style,
    pub is_stored: bool,
    pub is_timed: bool,
}

pub(super) struct Table {
    pub splitter: Splitter,
    pub columns: Vec<Column>,
    /// The columns that hold numbers or stamps.
    pub used: Vec<usize>,
    pub timeline: Option<Timeline>,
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

impl Table {
    pub fn learn(lines: &[Line]) -> Result<(Self, Header), Problem> {
        let typical = dialect::typical(lines);
        let mut splitter = dialect::splitter(lines, &typical)?;
        let mut header = Header::new(Encoding::F64, 0);
        dialect::learn_affixes(&mut splitter, &typical).into_iter().for_each(|warning| header.warn(warning));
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
        let typical: Vec<_> = typical.into_iter().map(|row| row.1).collect();
        let mut kinds: Vec<_> = (0..typical.iter().map(|cells| filled(cells)).max().unwrap_or(0))
            .map(|column| kind_of(&typical, column))
            .collect();
        let used: Vec<_> =
            (0..kinds.len()).filter(|&column| matches!(kinds[column], Kind::Number | Kind::Stamp)).collect();
        let &last = used.last().filter(|_| kinds.contains(&Kind::Number)).ok_or(Problem::NoNumbers)?;

        let rows = lines.iter().map(|line| (line.number, splitter.cells(&line.text)));
        let mut rows: Vec<Row> = rows.filter(|row| filled(&row.1) > 0).collect();
        let first = first_sample(&rows, &used, &kinds, &mut header).ok_or(Problem::NoNumbers)?;
        let mut samples = rows.split_off(first);
        let first_line = samples[0].0;
        samples.retain(|row| is_data(&row.1, &used));

        let above = lines.iter().rev().filter(|line| line.number < first_line);
        let above: Vec<_> = above.map(|line| &line.text[..]).collect();
        let (mut headings, step) = headings::read(&above, &mut splitter, last + 1, &used).unwrap_or_default();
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
        let is_sparse = |column: usize| {
            let is_named = headings.get(column).is_some_and(|heading| !heading.text.is_empty());
            let has_marker = samples.iter().any(|row| row.1.get(column).is_some_and(|cell| !cell.is_empty()));
            is_named && column > used[0] && (column < last || has_marker)
        };
        let styles = dialect::styles(&samples, width, splitter.separator)?;
        let column = |(index, (&kind, style))| {
            let kind = if kind == Kind::Missing && is_sparse(index) { Kind::Number } else { kind };
            Column { kind, style, is_stored: kind == Kind::Number, is_timed: false }
        };
        let columns = kinds.iter().zip(styles).enumerate().map(column).collect();

        let mut table = Self { splitter, columns, used, timeline: None, first_line };
        table.find_time(&samples, &headings, step);
        let is_unread = |&(heading, &kind): &(&Heading, &Kind)| kind == Kind::Text && heading.is_just_time();
        if let Some((heading, _)) =
            headings.iter().zip(&kinds).find(is_unread).filter(|_| table.timeline.is_none())
        {
            header.warn(format!(
                "the times in {:?} are in no known form, so they give no rate and show no gap",
                heading.text
            ));
        }
        let stored = (0..width).filter(|&column| table.columns[column].is_stored);
        header.names = stored
            .map(|column| headings.get(column).map_or(String::new(), |heading| heading.text.clone()))
            .collect();
        header.numbers = header.names.len();
        Ok((table, header))
    }
}
