//! The column that orders the rows: times, timestamps or a row counter.

use super::clock::{Clock, Pace, Uneven};
use super::stamp::{DAY, Stamp};
use crate::files::Header;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scale {
    /// Numbers, each unit of which is this many seconds.
    Seconds(f64),
    /// Numbers with no unit, taken as seconds.
    Unstated,
    /// Numbers in a unit that is not known.
    Foreign,
    /// Numbers with no unit, which may be a spreadsheet's dates.
    SecondsOrDays,
    Counter,
    Stamps,
}

/// How sure it is that the column is no channel. A doubtful one is stored, and the whole file decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Certain,
    Doubtful,
    /// Its heading makes it a channel, but the user may not have meant that.
    Channel,
}

/// One way to read the column. Dates such as 01/02/2024 have two, until one proves wrong.
struct Reading {
    day_first: bool,
    clock: Clock,
    first_day: Option<i64>,
    last: f64,
    /// What has been added since a counter or a time of day started again.
    carried: f64,
}

pub(super) struct Timeline {
    pub label: String,
    pub scale: Scale,
    pub standing: Standing,
    readings: Vec<Reading>,
    /// The first line whose cell could not be read.
    unreadable: Option<u64>,
    is_whole: bool,
}

impl Timeline {
    /// `usual` is the step of the first rows, and `orders` the values of `day_first` to try.
    pub fn new(label: String, scale: Scale, standing: Standing, usual: f64, orders: &[bool]) -> Self {
        let reading = |&day_first| Reading {
            day_first,
            clock: Clock::new(usual),
            first_day: None,
            last: 0.0,
            carried: 0.0,
        };
        Self {
            label,
            scale,
            standing,
            readings: orders.iter().map(reading).collect(),
            unreadable: None,
            is_whole: true,
        }
    }

    #[inline]
    pub fn number(&mut self, value: f64, line: u64) {
        if !value.is_finite() {
            self.unreadable.get_or_insert(line);
            return;
        }
        self.is_whole = self.is_whole && value.fract() == 0.0;
        let reading = &mut self.readings[0];
        // A counter of a few bits or digits starts again from 0.
        if self.scale == Scale::Counter && value == 0.0 && reading.last >= 9.0 {
            let period = (reading.last + 1.0) as u64;
            if period.is_power_of_two() || 10_u64.pow(period.ilog10()) == period {
                reading.carried += period as f64;
            }
        }
        reading.last = value;
        reading.clock.tick(value + reading.carried, line);
    }

    /// Takes a row's stamp from one cell, or from a date and a time of day.
    pub fn stamps(&mut self, cells: &[&[u8]], line: u64) {
        let mut index = 0;
        while let Some(reading) = self.readings.get_mut(index) {
            let read = |stamp: Stamp, cell| Some(stamp.or(Stamp::read(cell, reading.day_first)?));
            let Some(stamp) = cells.iter().copied().try_fold(Stamp::default(), read) else {
                if self.readings.len() > 1 {
                    self.readings.remove(index);
                    continue;
                }
                self.unreadable.get_or_insert(line);
                return;
            };
            let days = stamp.days.map_or(0, |days| days - *reading.first_day.get_or_insert(days));
            let time = days as f64 * DAY + stamp.seconds.unwrap_or(0.0);
            let period = if stamp.is_hourly { 3600.0 } else { DAY };
            if stamp.days.is_none() && time < reading.last - 0.5 * period {
                reading.carried += period;
            }
            reading.last = time;
            reading.clock.tick(time + reading.carried, line);
            index += 1;
        }
    }

    /// Sets what the rows so far show: the rate, any fault, and whether a doubtful column is a channel.
    pub fn judge(&self, header: &mut Header, has_ended: bool) {
        let even =
            self.readings.iter().find(|reading| reading.clock.count > 1 && reading.clock.pace().is_ok());
        let (clock, label) = (&even.unwrap_or(&self.readings[0]).clock, &self.label);
        (header.rate, header.time_column, header.gap) = (None, None, None);
        if self.standing != Standing::Certain {
            header.lead = usize::from(self.standing == Standing::Doubtful && clock.is_mostly_even());
            if self.standing == Standing::Channel && has_ended && clock.is_mostly_even() {
                header.warn(format!("{label} rises in equal steps, and is read as channel 0; if it is the time, head it \"time (s)\""));
            }
            if header.lead == 0 {
                if let Some(Uneven { line, cause }) =
                    clock.steady_rise_fault().filter(|_| has_ended && self.standing == Standing::Doubtful)
                {
                    header.gap = Some(format!(
                        "line {line}: {label} rises as a time does, but {cause}; if it is a channel, head it with its unit"
                    ));
                }
                return;
            }
        }
        let is_time = self.scale != Scale::Counter;
        header.time_column = is_time.then(|| label.clone());
        let pace = match self.unreadable {
            Some(line) => Err(Uneven { line, cause: "is missing, or cannot be read".into() }),
            None if clock.count < 2 => return,
            None => clock.pace(),
        };
        let rate = pace.as_ref().map_or(clock.rate(), |pace| Some(pace.rate));
        header.rate = match self.scale {
            Scale::Seconds(unit) => rate.map(|rate| tidy(rate / unit)),
            Scale::Unstated | Scale::Stamps => rate,
            Scale::Foreign | Scale::SecondsOrDays | Scale::Counter => None,
        }
        .filter(|rate| rate.is_normal());
        match pace {
            Ok(Pace { is_coarse: true, .. }) if is_time && has_ended => {
                header.warn(format!(
                    "the times in {label} are too coarse to show a dropped row, so their mean rate is used"
                ));
            }
            Ok(Pace { is_coarse, .. }) if is_time || !is_coarse => {}
            Ok(_) => {
                header.gap =
                    Some(format!("line {}: the row counter, {label}, has a gap", clock.longest_line()))
            }
            Err(Uneven { line, cause }) => {
                let what = if is_time { "time" } else { "row counter" };
                header.gap = Some(format!("line {line}: the {what}, {label}, {cause}"));
            }
        }
        if !has_ended && self.standing == Standing::Doubtful {
            return;
        }
        if self.scale == Scale::SecondsOrDays {
            header.gap = Some(format!(
                "the times in {label} could be seconds, or a spreadsheet's days; add (s) or (days) to the heading"
            ));
        } else if self.scale == Scale::Foreign {
            header.warn(format!("the unit of time in {label} is not known, so it gives no rate"));
        } else if self.scale == Scale::Unstated && self.is_whole {
            header.warn(format!("the times in {label} have no unit, and are taken as seconds; head them \"time (ms)\" or the like if they are not"));
        }
    }
}

/// Drops the last digits, which a change of unit disturbs.
fn tidy(value: f64) -> f64 {
    format!("{value:.13e}").parse().unwrap_or(value)
}
