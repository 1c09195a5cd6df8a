//! The rows above the samples: names and units, and what they say of a column.

use super::lines::{SPACES, Splitter};
use super::numbers::Kind;

/// A column's name, and its unit if that stands in brackets or in a row of its own.
#[derive(Clone, Debug, Default)]
pub(super) struct Heading {
    pub name: String,
    pub unit: Option<String>,
    /// As it is shown.
    pub text: String,
}

const TIME_WORDS: [&str; 21] = [
    "time",
    "times",
    "timestamp",
    "timestamps",
    "datetime",
    "date",
    "ts",
    "t",
    "elapsed",
    "epoch",
    "uptime",
    "zeit",
    "zeitstempel",
    "temps",
    "tiempo",
    "tempo",
    "tijd",
    "tid",
    "czas",
    "время",
    "时间",
];
const COUNTER_WORDS: [&str; 16] = [
    "index", "idx", "i", "n", "no", "nr", "number", "row", "sample", "seq", "sequence", "count", "counter",
    "id", "frame", "unnamed",
];

/// The seconds in a unit of time. A µ that is not UTF-8 arrives as U+FFFD.
fn seconds_in(unit: &str) -> Option<f64> {
    let unit = unit.replace(['µ', 'μ', '\u{FFFD}'], "u").to_lowercase();
    let prefixes = [
        ("milli", 1e-3),
        ("micro", 1e-6),
        ("nano", 1e-9),
        ("m", 1e-3),
        ("u", 1e-6),
        ("n", 1e-9),
        ("p", 1e-12),
        ("", 1.0),
    ];
    let is_second = |word: &str| ["s", "sec", "secs", "second", "seconds", "sek", "sekunden"].contains(&word);
    match unit.trim_end_matches('.') {
        "min" | "mins" | "minute" | "minutes" => Some(60.0),
        "h" | "hr" | "hrs" | "hour" | "hours" => Some(3600.0),
        "d" | "day" | "days" => Some(86_400.0),
        unit => prefixes
            .iter()
            .find(|(prefix, _)| unit.strip_prefix(prefix).is_some_and(is_second))
            .map(|prefix| prefix.1),
    }
}

fn in_brackets(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix([')', ']'])?.rsplit_once(['(', '['])
}

impl Heading {
    pub fn new(name: &str, unit: Option<&str>) -> Self {
        let unit =
            unit.map(|unit| in_brackets(unit).map_or(unit, |parts| parts.1)).filter(|unit| !unit.is_empty());
        let text = unit.map_or(name.into(), |unit| format!("{name} ({unit})"));
        let text = text.split(char::is_control).collect::<Vec<_>>().join(" ").trim().to_owned();
        let (name, unit) =
            in_brackets(&text).map_or((&*text, None), |(name, unit)| (name, Some(unit.trim().into())));
        Self { name: name.trim().into(), unit, text }
    }

    /// The name's words in lower case, with camelCase parted.
    fn words(&self) -> Vec<String> {
        let mut spaced = String::new();
        for (letter, next) in self.name.chars().zip(self.name.chars().skip(1).chain([' '])) {
            spaced.extend(
                letter.to_lowercase().chain((letter.is_lowercase() && next.is_uppercase()).then_some(' ')),
            );
        }
        let words = spaced.split(|letter: char| !letter.is_alphanumeric() && letter != '\u{FFFD}');
        let words = words.flat_map(|word| match word.strip_prefix("time") {
            Some(unit) if unit.len() > 1 && seconds_in(unit).is_some() => ["time", unit],
            _ => [word, ""],
        });
        words.filter(|word| !word.is_empty()).map(String::from).collect()
    }

    /// The seconds in its unit, which may be a word of its name, as in `time_ms`.
    pub fn seconds(&self) -> Option<f64> {
        match &self.unit {
            Some(unit) => unit.split([' ', ',']).find_map(seconds_in),
            None => self.words().iter().rev().find_map(|word| seconds_in(word)),
        }
    }

    /// Whether it speaks of time. `T (°C)` and `Distance (m)` do not.
    pub fn suggests_time(&self) -> bool {
        let (words, has_unit) = (self.words(), self.seconds().is_some());
        let is_time = |word: &String| match word.as_str() {
            "t" | "ts" => has_unit || (words.len() == 1 && self.unit.is_none()),
            word => TIME_WORDS.contains(&word),
        };
        words.iter().any(is_time)
            || (has_unit && (self.unit.is_some() || (words.len() == 1 && words[0].len() > 1)))
    }

    /// Whether it is "time" or the like and nothing else, so that values which fall are a fault.
    pub fn is_just_time(&self) -> bool {
        let words: String = self.words().into_iter().filter(|word| seconds_in(word).is_none()).collect();
        TIME_WORDS.contains(&&*words) && (words != "t" || self.seconds().is_some())
    }

    pub fn suggests_counter(&self) -> bool {
        let words = self.words();
        words.is_empty()
            || words.iter().chain(&self.unit).any(|word| COUNTER_WORDS.contains(&&*word.to_lowercase()))
    }
}

/// A line's cells as headings for `width` columns, if it has that many.
fn cells(line: &[u8], splitter: &mut Splitter, width: usize) -> Option<Vec<String>> {
    let is_comment = line.starts_with(b"# ") || line.starts_with(b"% ");
    let mut cells = splitter.cells(&line[usize::from(is_comment)..]);
    if let Some(first) = cells.first_mut().filter(|first| first.len() > 1) {
        *first = first.trim_start_matches(['#', '%']).into();
    }
    if splitter.separator == SPACES && cells.len() != width {
        // A heading with a space in it: its unit follows in brackets, or headings are two spaces apart.
        let spaced = String::from_utf8_lossy(&line[usize::from(is_comment)..]).replace('\t', "  ");
        cells = cells.into_iter().fold(Vec::new(), |mut cells: Vec<String>, cell| {
            match cells.last_mut().filter(|_| cell.starts_with(['(', '['])) {
                Some(name) => *name = format!("{name} {cell}"),
                None => cells.push(cell),
            }
            cells
        });
        if cells.len() != width {
            cells =
                spaced.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).map(String::from).collect();
        }
        return (cells.len() == width).then_some(cells);
    }
    (cells.len() >= width).then_some(cells)
}

fn is_unit(cell: &str) -> bool {
    const WORDS: [&str; 12] = [
        "volt", "volts", "ampere", "amps", "watt", "sequence", "count", "counts", "deg", "rad", "unit",
        "units",
    ];
    let has_symbol = cell.len() < 12 && cell.contains(['/', '°', '%', '^', '²']);
    let is_short = cell.chars().count() <= 3 && !cell.contains(|letter: char| letter.is_ascii_digit());
    cell.starts_with(['(', '['])
        || has_symbol
        || is_short
        || seconds_in(cell).is_some()
        || WORDS.contains(&&*cell.to_lowercase())
}

/// The headings of the first `width` columns, from the lines `above` the samples, nearest first.
/// `used` are the columns that hold values. Also gives the step in seconds that some oscilloscopes put there.
pub(super) fn read(
    above: &[&[u8]],
    splitter: &mut Splitter,
    width: usize,
    used: &[usize],
) -> Option<(Vec<Heading>, Option<f64>)> {
    let is_rule = |line: &[u8]| line.iter().all(|byte| b"-=+|:,; \t".contains(byte));
    let mut rows =
        above.iter().filter(|line| !is_rule(line)).take(2).map(|line| cells(line, splitter, width));
    let (nearest, upper) = (rows.next()??, rows.next().flatten());
    let count = |row: &[String], test: &dyn Fn(&str) -> bool| {
        used.iter().filter(|&&column| test(&row[column])).count()
    };
    // Channels may be numbered, but a setting such as `Gain,10` names nothing.
    let is_setting = |row: &[String]| {
        let numbers = || {
            used.iter()
                .map(|&column| &row[column])
                .filter(|cell| matches!(Kind::of(cell), Kind::Number | Kind::Stamp))
        };
        let counts_from =
            |first: usize| numbers().zip(first..).all(|(cell, index)| *cell == index.to_string());
        !(counts_from(0) || counts_from(1) || Heading::new(&row[used[0]], None).is_just_time())
    };
    if is_setting(&nearest) {
        return None;
    }
    // Short names such as t, x and y look like units, so a row of units must also have a sure one.
    let is_sure = |cell: &str| {
        cell.is_empty()
            || cell.len() > 3
            || ["s", "ms", "us", "µs", "ns", "sec", "V", "mV", "g", "-"].contains(&cell)
            || cell.starts_with(['(', '['])
    };
    let times_time = |(name, unit): (&String, &String)| {
        Heading::new(name, None).is_just_time() && seconds_in(unit).is_some()
    };
    let has_units = (count(&nearest, &is_unit) == used.len() && count(&nearest, &is_sure) > 0)
        || upper.iter().flatten().zip(&nearest).any(times_time);
    let names = upper.filter(|row| {
        has_units && !is_setting(row) && count(row, &|cell| !cell.is_empty()) + 1 >= used.len().max(2)
    });
    let Some(names) = names else {
        return Some((nearest.iter().map(|name| Heading::new(name, None)).collect(), None));
    };
    let step = names
        .iter()
        .position(|name| name == "Increment")
        .and_then(|column| nearest.get(column)?.parse().ok());
    Some((names.iter().zip(&nearest).map(|(name, unit)| Heading::new(name, Some(unit))).collect(), step))
}
