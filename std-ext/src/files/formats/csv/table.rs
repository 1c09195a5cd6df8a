//! Learns from a file's first lines where its samples begin, and what each column is.

use super::headings::{self, Heading};
use super::lines::Splitter;
use super::numbers::{Kind, Style};
use super::stamp::{DAY, Stamp};
use super::timeline::{Scale, Standing, Timeline};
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

type Row = (u64, Vec<String>);

/// Whether a row holds samples, and is no heading, setting or total.
pub(super) fn is_data(cells: &[String], used: &[usize]) -> bool {
    let kinds = || used.iter().filter_map(|&column| cells.get(column)).map(|cell| Kind::of(cell));
    let has = |wanted: &[Kind]| kinds().any(|kind| wanted.contains(&kind));
    kinds().next().is_some_and(|first| first != Kind::Text)
        && (has(&[Kind::Number, Kind::Stamp]) || !has(&[Kind::Text]))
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

/// The place in `rows` of the first sample.
fn first_sample(rows: &[Row], used: &[usize], kinds: &[Kind], header: &mut Header) -> Option<usize> {
    let is_full = |row: &Row| row.1.len() > used[used.len() - 1] && is_data(&row.1, used);
    let has_number = |row: &Row| {
        used.iter().any(|&column| row.1.get(column).is_some_and(|cell| Kind::of(cell) == kinds[column]))
    };
    let mut first = rows.iter().position(|row| is_full(row) && has_number(row))?;
    // A line or two of numbers above a heading are settings.
    while let Some(run) = rows[first..].iter().take(3).position(|row| !is_data(&row.1, used))
        && let Some(next) = rows[first + run..].iter().position(|row| is_full(row) && has_number(row))
        && rows[first + run + next..].iter().take_while(|row| is_data(&row.1, used)).count() > run
        && rows[first + run..][..next].iter().any(|row| !has_number(row) && !row.1[0].starts_with('#'))
    {
        header
            .warn(format!("line {} holds numbers, but is above the heading and is not read", rows[first].0));
        first += run + next;
    }
    // Cells that are missing in the first rows are missing all the same.
    first -= rows[..first]
        .iter()
        .rev()
        .take_while(|row| {
            is_full(row)
                && row
                    .1
                    .iter()
                    .any(|cell| cell.len() > 1 && Kind::of(cell) == Kind::Missing && !cell.starts_with('-'))
        })
        .count();
    // Nor is a row whose first number is spoilt a heading: it will be refused.
    let is_decimal = |word: &str| {
        word.chars().all(|letter| !letter.is_alphabetic())
            && word.chars().filter(|letter| letter.is_numeric()).count() > 1
            && !word.chars().all(char::is_numeric)
    };
    let is_spoilt = |cells: &[String]| {
        let is_right = |&column: &usize| Kind::of(&cells[column]) == kinds[column];
        cells.len() == rows[first].1.len()
            && used[1..].iter().all(is_right)
            && Kind::of(&cells[used[0]]) == Kind::Text
            && cells[used[0]].split(' ').any(is_decimal)
    };
    if first > 1 && is_spoilt(&rows[first - 1].1) && !rows[first - 1].1[0].starts_with('#') {
        return Some(first - 1);
    }
    // pandas heads columns that have no names with their numbers.
    let cells = &rows[first].1;
    let numbers = cells.strip_prefix(&[String::new()]).unwrap_or(cells);
    let has_fractions =
        rows.get(first + 1).is_some_and(|row| row.1.iter().all(|cell| cell.parse::<i64>().is_err()));
    let is_numbered = numbers.iter().zip(0_usize..).all(|(cell, index)| *cell == index.to_string());
    Some(
        first
            + usize::from(
                is_numbered && (numbers.len() < cells.len() || (numbers.len() > 2 && has_fractions)),
            ),
    )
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
        let first = first_sample(&rows, &used, &kinds, &mut header)
            .filter(|&first| first < rows.len())
            .ok_or(Problem::NoNumbers)?;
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

    /// Takes times and row counters out of the channels, and follows the best of them.
    fn find_time(&mut self, rows: &[Row], headings: &[Heading], step: Option<f64>) {
        let label = |column: usize| match headings.get(column).filter(|heading| !heading.text.is_empty()) {
            Some(heading) => format!("\"{}\"", heading.text),
            None => format!("column {}", column + 1),
        };
        let first_stored = self.columns.iter().position(|column| column.is_stored).unwrap_or(0);
        // The candidates, each with its rank: the lowest is best.
        let mut found = Vec::new();
        let mut channels = self.columns.iter().filter(|column| column.is_stored).count();
        let mut first_number = first_stored;
        for (index, column) in self.columns.iter_mut().enumerate().filter(|(_, column)| column.is_stored) {
            let values: Vec<_> = rows.iter().filter_map(|row| column.style.read(row.1.get(index)?)).collect();
            let is_first = index == first_number;
            let Some((rank, scale, standing, usual)) =
                weigh(&values, headings.get(index), is_first, step).filter(|_| channels > 1)
            else {
                continue;
            };
            column.is_stored = standing != Standing::Certain;
            channels -= usize::from(!column.is_stored);
            if scale == Scale::Counter && is_first && channels > 2 {
                first_number = index + 1;
            }
            found.push((rank, vec![index], Timeline::new(label(index), scale, standing, usual, &[true])));
        }

        let cell = |column: usize| {
            rows.iter().find_map(|row| row.1.get(column).filter(|cell| Kind::of(cell) == Kind::Stamp))
        };
        let stamp = |column| {
            cell(column)
                .and_then(|cell| Stamp::read(cell, true).or(Stamp::read(cell, false)))
                .unwrap_or_default()
        };
        let stamped = || (0..self.columns.len()).filter(|&column| self.columns[column].kind == Kind::Stamp);
        let time = stamped().find(|&column| stamp(column).seconds.is_some());
        let date = time.into_iter().chain(stamped()).find(|&column| stamp(column).days.is_some());
        if let Some(main) = time.or(date) {
            let is_iso =
                date.and_then(cell).is_none_or(|cell| cell.bytes().take(4).all(|byte| byte.is_ascii_digit()));
            let orders: &[bool] = if is_iso { &[true] } else { &[true, false] };
            let timeline = Timeline::new(label(main), Scale::Stamps, Standing::Certain, 0.0, orders);
            found.push((
                if time.is_some() { 1 } else { 3 },
                time.into_iter().chain(date).collect(),
                timeline,
            ));
        }

        found.sort_by_key(|candidate| candidate.0);
        let mut found = found.into_iter();
        if let Some((_, columns, timeline)) = found.next() {
            columns.into_iter().for_each(|column| self.columns[column].is_timed = true);
            self.timeline = Some(timeline);
        }
        // Beside a time column, a first column that counts the first rows is taken to count them all.
        if let Some((_, columns, _)) =
            found.find(|other| other.2.scale == Scale::Counter && other.1 == [first_stored])
            && self.columns.iter().filter(|column| column.is_stored).count() > 1
        {
            self.columns[columns[0]].is_stored = false;
        }
    }
}

/// Whether a column of numbers may order the rows: its rank, its scale, how sure that is, and its usual step.
fn weigh(
    values: &[f64],
    heading: Option<&Heading>,
    is_first: bool,
    step: Option<f64>,
) -> Option<(u8, Scale, Standing, f64)> {
    let mut steps: Vec<_> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    steps.sort_by(f64::total_cmp);
    let usual = steps.get(steps.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
    let falls = steps.iter().filter(|&&step| step < 0.0).count();
    let rises = steps.last().is_some_and(|&step| step > 0.0) && 16 * falls <= steps.len();
    let is_steady =
        |size: f64| rises && 10 * steps.iter().filter(|&&step| step == size).count() >= 8 * steps.len();
    let is_whole = values.iter().all(|value| value.fract() == 0.0);
    let counts = is_whole && is_steady(1.0);

    // Times since 1970 show their unit by their size.
    let epoch = [(1e18, 1e-9), (1e15, 1e-6), (1e12, 1e-3), (1e9, 1.0)];
    let first = *values.first()?;
    let epoch = epoch.iter().find(|(size, _)| (0.9 * size..4.0 * size).contains(&first));
    let unstated = epoch.map_or(Scale::Unstated, |&(_, unit)| Scale::Seconds(unit));
    let Some(heading) = heading else {
        let (rank, scale) = if counts && epoch.is_none() { (6, Scale::Counter) } else { (5, unstated) };
        return (is_first && rises).then_some((rank, scale, Standing::Doubtful, usual));
    };
    if heading.suggests_time() && (rises || (heading.is_just_time() && (is_first || falls == 0))) {
        let is_serial_date = heading.name.to_lowercase().contains("date") && (2e4..8e4).contains(&first);
        let is_round = |value: f64| (value - value.round()).abs() < 1e-3;
        let (rank, scale) = match heading.seconds() {
            Some(unit) => (0, Scale::Seconds(unit)),
            None if is_serial_date => (2, Scale::Seconds(DAY)),
            // A spreadsheet counts days from 1900, and a step of so many seconds is no round number of them.
            None if (36_526.0..55_000.0).contains(&first) && usual < 1.0 && !is_round(1e5 * usual) => {
                (2, Scale::SecondsOrDays)
            }
            None if heading.unit.is_some() && epoch.is_none() => (4, Scale::Foreign),
            None => (2, unstated),
        };
        return Some((rank, scale, Standing::Certain, usual));
    }
    match (counts, heading.suggests_counter(), is_first) {
        (true, true, _) => Some((4, step.map_or(Scale::Counter, Scale::Seconds), Standing::Certain, usual)),
        (true, false, true) => Some((6, Scale::Counter, Standing::Doubtful, usual)),
        (false, true, _) if is_whole && is_steady(usual) => {
            Some((6, Scale::Counter, Standing::Certain, usual))
        }
        // Instruments head their times "X" and the like.
        (false, _, true)
            if rises
                && (heading.text.is_empty()
                    || (heading.unit.is_none() && !is_whole && values.len() >= 16)) =>
        {
            Some((5, unstated, Standing::Doubtful, usual))
        }
        (false, _, true) if rises => Some((7, unstated, Standing::Channel, usual)),
        _ => None,
    }
}
