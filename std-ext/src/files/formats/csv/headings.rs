//! What a heading says of its column.

/// A column's name, and its unit if that stands in brackets, after a comma or a slash, or in a row of its own.
#[derive(Clone, Debug, Default)]
pub(super) struct Heading {
    pub name: String,
    pub unit: Option<String>,
    /// As it is shown.
    pub text: String,
}

const TIME_WORDS: [&str; 22] = [
    "time",
    "stamp",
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
const LABVIEW_TIME: &str = "X_Value";
const COUNTER_WORDS: [&str; 17] = [
    "index", "idx", "i", "n", "no", "nr", "number", "row", "sample", "seq", "sequence", "count", "counter",
    "id", "frame", "unnamed", "record",
];
/// Words that may follow "time", and say nothing of its unit.
const IDLE_WORDS: [&str; 13] = [
    "abs", "absolute", "axis", "in", "local", "of", "rel", "relative", "since", "start", "unix", "utc",
    "value",
];

/// The seconds in a unit of time. A µ that is not UTF-8 arrives as U+FFFD.
pub(super) fn seconds_in(unit: &str) -> Option<f64> {
    let unit = unit.replace(['µ', 'μ', '\u{FFFD}'], "u").to_lowercase();
    let prefixes = [
        ("milli", 1e-3),
        ("micro", 1e-6),
        ("nano", 1e-9),
        ("m", 1e-3),
        ("u", 1e-6),
        ("n", 1e-9),
        ("p", 1e-12),
        ("м", 1e-3),
        ("мк", 1e-6),
        ("н", 1e-9),
        ("毫", 1e-3),
        ("微", 1e-6),
        ("", 1.0),
    ];
    let is_second = |word: &str| {
        ["s", "sec", "secs", "second", "seconds", "sek", "sekunden", "с", "сек", "秒"].contains(&word)
    };
    match unit.trim_end_matches('.') {
        "min" | "mins" | "minute" | "minutes" | "мин" => Some(60.0),
        "h" | "hr" | "hrs" | "hour" | "hours" | "ч" => Some(3600.0),
        "d" | "day" | "days" => Some(86_400.0),
        unit => prefixes
            .iter()
            .find(|(prefix, _)| unit.strip_prefix(prefix).is_some_and(is_second))
            .map(|prefix| prefix.1),
    }
}

/// The seconds in a unit such as `ms`, `10 ms`, `1/100 s` or `s since 1970`. Every word must be understood.
fn seconds_in_phrase(phrase: &str) -> Option<f64> {
    let phrase = phrase.split(" since ").next()?.split(" from ").next()?;
    let (factor, rest) = phrase.split_at(phrase.find(|letter: char| !"0123456789./ ".contains(letter))?);
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let factor = match factor.split_once('/') {
        _ if factor.is_empty() => 1.0,
        Some((above, below)) => number(above)? / number(below)?,
        None => number(factor)?,
    };
    let mut words = rest
        .split([' ', ','])
        .filter(|word| !word.is_empty() && !IDLE_WORDS.contains(&&*word.to_lowercase()));
    let unit = seconds_in(words.next()?)?;
    Some(factor * unit).filter(|seconds| seconds.is_normal() && words.next().is_none())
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
        let parts = in_brackets(&text).or(text.split_once(", ")).or(text.split_once(" / "));
        let (name, unit) = parts.map_or((&*text, None), |(name, unit)| (name, Some(unit.trim().into())));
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
            Some(rest) if rest.trim_start_matches("stamp").parse::<u8>().is_ok() => ["time", ""],
            _ => [word, ""],
        });
        words.filter(|word| !word.is_empty()).map(String::from).collect()
    }

    /// The seconds in its unit, which may be a word of its name, as in `time_ms`.
    pub fn seconds(&self) -> Option<f64> {
        match &self.unit {
            Some(unit) => seconds_in_phrase(unit),
            None => {
                let words = self.words();
                let at = words.iter().rposition(|word| seconds_in(word).is_some())?;
                // In `time_10_ms` the number could be a factor or a label, and a "time of day" has any unit.
                let is_unclear =
                    words[..at].last().is_some_and(|word| word == "of" || word.ends_with(char::is_numeric));
                seconds_in(&words[at]).filter(|_| !is_unclear)
            }
        }
    }

    /// Whether it has text where a unit would stand. LabVIEW puts a plot's name after a dash, and pandas
    /// numbers a repeated heading.
    pub fn may_have_unit(&self) -> bool {
        let words = Self::new(self.name.split(" - ").next().unwrap_or(""), None).words();
        let mut later = words.iter().rev().take_while(|word| !TIME_WORDS.contains(&word.as_str()));
        let is_idle = |word: &String| IDLE_WORDS.contains(&word.as_str()) || word.parse::<u8>().is_ok();
        self.unit.is_some() || (self.name != LABVIEW_TIME && !later.all(is_idle))
    }

    /// Whether it says that its stamps begin with hours, as in `hh:mm`, or with minutes.
    pub fn has_hours_first(&self) -> Option<bool> {
        let before = self.text.split_once(':')?.0.rsplit(|letter: char| !letter.is_alphabetic()).next()?;
        before.chars().next().and_then(|letter| match letter {
            'h' | 'H' => Some(true),
            'm' | 'M' => Some(false),
            _ => None,
        })
    }

    /// Whether the two could head the times of two channels, as `time_a` and `time_b` or `a_time` and `b_time` do.
    pub fn is_like(&self, other: &Self) -> bool {
        let (own, other) = (self.words(), other.words());
        own.first() == other.first() || (own.len() == other.len() && own.last() == other.last())
    }

    /// Whether it speaks of time. `T (°C)` and `Distance (m)` do not.
    pub fn suggests_time(&self) -> bool {
        let (words, has_unit) = (self.words(), self.seconds().is_some());
        let is_time = |word: &String| match word.as_str() {
            "t" | "ts" => has_unit || (words.len() == 1 && self.unit.is_none()),
            word => TIME_WORDS.contains(&word),
        };
        words.iter().any(is_time)
            || self.name == LABVIEW_TIME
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
