//! Dates and times of day, as loggers and spreadsheets write them.

pub(super) const DAY: f64 = 86_400.0;

/// A date, a time of day, or both.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Stamp {
    /// From an arbitrary first day.
    pub days: Option<i64>,
    /// From midnight, in UTC if a zone was given.
    pub seconds: Option<f64>,
    /// Whether it has minutes and seconds alone, and so starts again each hour.
    pub is_hourly: bool,
    /// Whether it is just a pair such as 12:30, whose units are not known.
    pub is_pair: bool,
}

fn day_number(year: i64, month: i64, day: i64) -> Option<i64> {
    if !(1..=12).contains(&month) || !(1..=31).contains(&day) {
        return None;
    }
    // With years that start in March, a leap day is a year's last.
    let (year, month) = (year + if year < 100 { 2000 } else { 0 } - i64::from(month < 3), (month + 9) % 12);
    Some(365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day)
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| test(byte)).count());
        taken
    }

    fn take_one(&mut self, choices: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| choices.contains(first))?;
        self.0 = rest;
        Some(first)
    }

    /// A number of up to 12 digits, and how many it has.
    fn number(&mut self) -> Option<(i64, usize)> {
        let digits = self.take_while(u8::is_ascii_digit);
        let value = || digits.iter().fold(0, |value, digit| 10 * value + i64::from(digit - b'0'));
        (1..=12).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    fn date(&mut self, day_first: bool) -> Option<i64> {
        const MONTHS: [&[u8]; 12] =
            [b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec"];
        let named =
            |name: &[u8]| Some(1 + MONTHS.iter().position(|month| month.eq_ignore_ascii_case(name))? as i64);
        if self.0.first()?.is_ascii_alphabetic() {
            let name = self.take_while(u8::is_ascii_alphabetic).get(..3)?;
            let [day, year] =
                [(); 2].map(|()| (self.take_while(|byte| b" ,.".contains(byte)), self.number()).1);
            return day_number(year.filter(|year| year.1 == 4)?.0, named(name)?, day?.0);
        }
        let (first, first_len) = self.number()?;
        let separator = self.take_one(b"-/. ")?;
        let name = self.take_while(u8::is_ascii_alphabetic);
        let middle = match name.get(..3) {
            // pandas writes a span of time so.
            Some(b"day") => return Some(first),
            Some(name) => named(name)?,
            None => self.number().filter(|_| name.is_empty() && separator != b' ')?.0,
        };
        self.take_one(&[separator])?;
        let (year, month, day) = match (first_len, self.number()?) {
            (4, (day, 1 | 2)) => (first, middle, day),
            (1 | 2, (year, 2 | 4)) if day_first || separator == b'.' || !name.is_empty() => {
                (year, middle, first)
            }
            (1 | 2, (year, 2 | 4)) => (year, first, middle),
            _ => return None,
        };
        day_number(year, month, day)
    }

    /// The seconds from midnight, and whether they have no hours.
    fn time_of_day(&mut self) -> Option<(f64, bool)> {
        let first = self.number()?.0;
        let sixtieths = |cursor: &mut Self| cursor.number().filter(|&(value, len)| value <= 60 && len <= 2);
        self.take_one(b":")?;
        let second = sixtieths(self)?.0;
        let third = if self.take_one(b":").is_some() { Some(sixtieths(self)?.0) } else { None };
        let fraction = if self.take_one(b".,:").is_some() { Some(self.number()?) } else { None };
        let is_hourly = third.is_none() && fraction.is_some();
        let mut whole =
            if is_hourly { 60 * first + second } else { 3600 * first + 60 * second + third.unwrap_or(0) };

        self.take_while(|&byte| byte == b' ');
        // Any other word is a zone's name, which is taken to stay the same.
        let word = self.take_while(u8::is_ascii_alphabetic);
        if let Some(half) = [b"am", b"pm"].iter().position(|half| half.eq_ignore_ascii_case(word)) {
            whole = whole % 43_200 + 43_200 * half as i64;
        }
        if let Some(sign) = self.take_one(b"+-") {
            let offset = match self.number()? {
                (both, 4) => 60 * (both / 100) + both % 100,
                (hours, _) if self.take_one(b":").is_some() => 60 * hours + self.number()?.0,
                (hours, _) => 60 * hours,
            };
            whole += if sign == b'+' { -60 * offset } else { 60 * offset };
        }
        let fraction = fraction.map_or(0.0, |(value, len)| value as f64 / 10_u64.pow(len as u32) as f64);
        Some((whole as f64 + fraction, is_hourly))
    }
}

impl Stamp {
    /// `day_first` says how to take a date such as 01/02/2024. A pair is read as hours and minutes.
    pub fn read(cell: &(impl AsRef<[u8]> + ?Sized), day_first: bool) -> Option<Self> {
        let (mut cursor, mut stamp) = (Cursor(cell.as_ref()), Self::default());
        stamp.days = cursor.date(day_first);
        if stamp.days.is_none() {
            cursor.0 = cell.as_ref();
        } else if cursor.take_while(|byte| b"T ,_".contains(byte)).is_empty() {
            return cursor.0.is_empty().then_some(stamp);
        }
        let is_pair = stamp.days.is_none()
            && cursor.0.iter().filter(|byte| !byte.is_ascii_digit()).take(2).count() == 1;
        let (seconds, is_hourly) = cursor.time_of_day()?;
        cursor.0.is_empty().then_some(Self { seconds: Some(seconds), is_hourly, is_pair, ..stamp })
    }

    /// A pair, read as minutes and seconds.
    pub fn in_minutes(self) -> Self {
        Self { seconds: self.seconds.map(|seconds| seconds / 60.0), is_hourly: true, ..self }
    }

    /// Takes whichever part this one lacks from another column's.
    pub fn or(self, other: Self) -> Self {
        let time = if self.seconds.is_some() { self } else { other };
        Self { days: self.days.or(other.days), ..time }
    }
}
