//! The column that orders the rows: times, timestamps or a row counter.

use super::clock::{Clock, Pace, Uneven};
use crate::files::Header;
use crate::files::formats::stamp::{DAY, Stamp};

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
    /// Stamps such as 12:30, which may be hours and minutes, or minutes and seconds.
    Pairs,
}

/// How sure it is that the column is no channel. A doubtful one is stored, and the whole file decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Certain,
    Doubtful,
    /// Its heading makes it a channel, but the user may not have meant that.
    Channel,
}

/// One way to read the column. Dates such as 01/02/2024 have two, and so do pairs, until one proves wrong.
struct Reading {
    /// For a pair, whether the hours are first.
    day_first: bool,
    clock: Clock,
    first_day: Option<i64>,
    last: f64,
    /// What has been added since a counter or a time of day started again.
    carried: f64,
}

pub(super) struct Timeline {
    pub label: String,
    /// Its column, and then that of its date if that stands apart.
    pub columns: Vec<usize>,
    pub scale: Scale,
    pub standing: Standing,
    readings: Vec<Reading>,
    /// The first line whose cell could not be read.
    unreadable: Option<u64>,
    is_whole: bool,
}

impl Timeline {
    /// `usual` is the step of the first rows, and `orders` the values of `day_first` to try.
    pub fn new(
        label: String,
        columns: Vec<usize>,
        scale: Scale,
        standing: Standing,
        usual: f64,
        orders: &[bool],
    ) -> Self {
        let reading = |&day_first| Reading {
            day_first,
            clock: Clock::new(usual),
            first_day: None,
            last: 0.0,
            carried: 0.0,
        };
        Self {
            label,
            columns,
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

    pub fn has_stamps(&self) -> bool {
        matches!(self.scale, Scale::Stamps | Scale::Pairs)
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
            let is_in_minutes = self.scale == Scale::Pairs && stamp.is_pair && !reading.day_first;
            let stamp = if is_in_minutes { stamp.in_minutes() } else { stamp };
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
        let clocks = self.readings.iter().map(|reading| &reading.clock);
        let mut even = clocks.filter(|clock| clock.count > 1 && clock.pace(has_ended).is_ok());
        let (clock, label) = (even.next().unwrap_or(&self.readings[0].clock), &self.label);
        (header.rate, header.time_column, header.gap, header.doubt) = (None, None, None, None);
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
            None => clock.pace(has_ended),
        };
        let rate = pace.as_ref().map_or(clock.rate(), |pace| Some(pace.rate));
        let doubt = match self.scale {
            Scale::Foreign => Some("are in no known unit; head them \"time (ms)\" or the like"),
            Scale::Pairs if even.next().is_some() => Some(
                "could be hours and minutes, or minutes and seconds; add (hh:mm) or (mm:ss) to the heading",
            ),
            scale
                if scale == Scale::SecondsOrDays
                    || (scale == Scale::Unstated && rate.is_some_and(suggests_days)) =>
            {
                Some("could be seconds, or a spreadsheet's days; add (s) or (days) to the heading")
            }
            _ => None,
        };
        header.doubt = doubt.map(|doubt| format!("the times in {label} {doubt}"));
        header.rate = match self.scale {
            Scale::Seconds(unit) => rate.map(|rate| tidy(rate / unit)),
            _ => rate.filter(|_| is_time && doubt.is_none()),
        }
        .filter(|rate| rate.is_normal());
        match pace {
            Ok(Pace { is_coarse: true, .. }) if is_time && has_ended => {
                header.warn(format!(
                    "the times in {label} are too coarse to show a dropped row, so a mean rate is used"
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
        if let Some(doubt) = header.doubt.clone() {
            // Later rows may yet settle it.
            if has_ended {
                header.warn(doubt);
            }
        } else if self.scale == Scale::Unstated && self.is_whole {
            header.warn(format!("the times in {label} have no unit, and are taken as seconds; head them \"time (ms)\" or the like if they are not"));
        }
    }
}

/// Whether rows at this rate a day would be a round number of seconds apart, up to a minute.
fn suggests_days(rate: f64) -> bool {
    let steps = [
        0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 20.0, 30.0,
        60.0,
    ];
    steps.iter().any(|step| (rate * step / DAY - 1.0).abs() < 3e-4)
}

/// Drops the last digits, which a change of unit disturbs.
pub(super) fn tidy(value: f64) -> f64 {
    format!("{value:.13e}").parse().unwrap_or(value)
}
