//! Finds the columns that order a table's rows, which are no channels.

use super::headings::Heading;
use super::numbers::Kind;
use super::preamble::Row;
use super::table::Table;
use super::timeline::{Scale, Standing, Timeline};
use crate::files::Header;
use crate::files::encoding::Encoding;
use crate::files::formats::stamp::{DAY, Stamp};
use crate::files::header::Timing;

impl Table {
    /// Takes times and row counters out of the channels, and follows the best of them.
    pub fn find_time(&mut self, rows: &[Row], headings: &[Heading], step: Option<f64>) {
        let label = |column: usize| match &*headings[column].text {
            "" => format!("column {}", column + 1),
            text => format!("\"{text}\""),
        };
        let last_idle = self.columns.iter().rposition(|column| column.is_idle);
        let has_names = headings.iter().any(|heading| !heading.text.is_empty());
        let first_stored = self.columns.iter().position(|column| column.is_stored).unwrap_or(0);
        // The candidates, each with its rank: the lowest is best.
        let mut found = Vec::new();
        let mut channels = self.columns.iter().filter(|column| column.is_stored).count();
        let mut first_number = first_stored;
        for (index, column) in self.columns.iter_mut().enumerate().filter(|(_, column)| column.is_stored) {
            let values = rows.iter().filter_map(|row| column.style.read(row.1.get(index)?));
            let values: Vec<_> = values.filter(|value| value.is_finite()).collect();
            let is_first = index == first_number;
            let heading = Some(&headings[index]).filter(|_| has_names);
            let Some((rank, scale, standing, usual)) = weigh(&values, heading, is_first, step) else {
                continue;
            };
            // The last column of numbers is a channel, unless it plainly orders the rows.
            let is_plain = standing == Standing::Certain
                && values.is_sorted()
                && usual > 0.0
                && (headings[index].is_just_time() || last_idle > Some(index));
            if channels == 1 && !is_plain {
                continue;
            }
            column.is_stored = standing != Standing::Certain;
            channels -= usize::from(!column.is_stored);
            if scale == Scale::Counter && is_first && channels > 2 {
                first_number = index + 1;
            }
            found.push((rank, Timeline::new(label(index), vec![index], scale, standing, usual, &[true])));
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
        let date = stamped().find(|&column| stamp(column).days.is_some());
        let times: Vec<_> = stamped().filter(|&column| stamp(column).seconds.is_some()).collect();
        for &main in times.iter().chain(date.iter().filter(|_| times.is_empty())) {
            let date = if stamp(main).days.is_some() { Some(main) } else { date };
            let is_iso =
                date.and_then(cell).is_none_or(|cell| cell.bytes().take(4).all(|byte| byte.is_ascii_digit()));
            let (scale, orders): (_, &[bool]) = match (stamp(main).is_pair, headings[main].has_hours_first())
            {
                (true, Some(false)) => (Scale::Pairs, &[false]),
                (true, None) if date.is_none() => (Scale::Pairs, &[true, false]),
                _ => (Scale::Stamps, if is_iso { &[true] } else { &[true, false] }),
            };
            let columns = [main].into_iter().chain(date.filter(|&date| date != main)).collect();
            let timeline = Timeline::new(label(main), columns, scale, Standing::Certain, 0.0, orders);
            found.push((if times.is_empty() { 3 } else { 1 }, timeline));
        }

        // Beside a time column, a first column that counts the first rows is taken to count them all.
        found.sort_by_key(|candidate| candidate.0);
        if found
            .iter()
            .skip(1)
            .any(|(_, other)| other.scale == Scale::Counter && other.columns == [first_stored])
            && self.columns.iter().filter(|column| column.is_stored).count() > 1
        {
            self.columns[first_stored].is_stored = false;
        }
        self.follow(found, headings);
        // The last column left is a channel, however it rises.
        let is_last = self.columns.iter().filter(|column| column.is_stored).count() < 2;
        if let Some(timeline) =
            self.timelines.first_mut().filter(|timeline| is_last && timeline.standing == Standing::Doubtful)
        {
            timeline.standing = Standing::Channel;
        }
    }

    /// Follows the best of the candidates, which is the first, and those like it that may time other channels.
    fn follow(&mut self, mut found: Vec<(u8, Timeline)>, headings: &[Heading]) {
        let is_time =
            |timeline: &Timeline| timeline.standing == Standing::Certain && timeline.scale != Scale::Counter;
        let mut kept: Vec<_> = found.drain(..found.len().min(1)).collect();
        found.retain(|(_, other)| {
            let best = &kept[0].1;
            is_time(best)
                && is_time(other)
                && best.has_stamps() == other.has_stamps()
                && headings[best.columns[0]].is_like(&headings[other.columns[0]])
        });
        kept.append(&mut found);
        let before = self.channels_before();
        kept.sort_by_key(|(rank, timeline)| (before(timeline), *rank));
        // Of times that stand side by side, only equals need be compared.
        kept.dedup_by(|worse, best| {
            before(&worse.1) == before(&best.1) && (worse.0 > best.0 || best.1.has_stamps())
        });
        self.timelines = kept.into_iter().map(|candidate| candidate.1).collect();
        for &column in self.timelines.iter().flat_map(|timeline| &timeline.columns) {
            self.columns[column].is_timed = true;
        }
    }

    /// Counts the stored columns that come before a time column.
    fn channels_before(&self) -> impl Fn(&Timeline) -> usize + use<> {
        let stored: Vec<_> =
            (0..self.columns.len()).filter(|&column| self.columns[column].is_stored).collect();
        move |timeline| stored.partition_point(|&column| column < timeline.columns[0])
    }

    /// Puts in the header what the first time column shows, and what each later one shows for its channels.
    pub fn judge_times(&self, header: &mut Header, has_ended: bool) {
        let Some((main, later)) = self.timelines.split_first() else { return };
        main.judge(header, has_ended);
        header.timings.clear();
        let Some(last) = later.last() else { return };
        let before = self.channels_before();
        let times_follow = before(main) > 0 && before(last) >= header.numbers - header.trail;
        let mut rate = header.rate;
        for (earlier, timeline) in self.timelines.iter().zip(later) {
            let mut own = Header::new(Encoding::F64, 0);
            timeline.judge(&mut own, has_ended);
            if before(earlier) < before(timeline) {
                rate = own.rate.filter(|_| own.gap.is_none());
                let doubt = own.gap.map(|gap| format!("{gap}; mend it")).or(own.doubt);
                let first = before(if times_follow { earlier } else { timeline });
                header.timings.push(Timing { first, rate, column: timeline.label.clone(), doubt });
            } else if rate.zip(own.rate).is_some_and(|(rate, own)| (rate / own - 1.0).abs() > 0.01)
                && own.gap.is_none()
            {
                // Side by side, there is no telling which channel is whose.
                let doubt =
                    format!("{} and {} give different rates; keep one", earlier.label, timeline.label);
                (header.rate, header.doubt) = (None, Some(doubt));
            }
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
            None if heading.may_have_unit() && epoch.is_none() => (3, Scale::Foreign),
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
