//! Finds the column that orders a table's rows, which is no channel.

use super::headings::Heading;
use super::numbers::Kind;
use super::preamble::Row;
use super::stamp::{DAY, Stamp};
use super::table::Table;
use super::timeline::{Scale, Standing, Timeline};

impl Table {
    /// Takes times and row counters out of the channels, and follows the best of them.
    pub fn find_time(&mut self, rows: &[Row], headings: &[Heading], step: Option<f64>) {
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
        // The last column left is a channel, however it rises.
        let is_last = self.columns.iter().filter(|column| column.is_stored).count() < 2;
        if let Some(timeline) =
            self.timeline.as_mut().filter(|timeline| is_last && timeline.standing == Standing::Doubtful)
        {
            timeline.standing = Standing::Channel;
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
