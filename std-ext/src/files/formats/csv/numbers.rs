//! Numbers as people write them: with either decimal mark, and with their thousands set off.

use crate::files::formats::stamp::Stamp;

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Missing,
    Number,
    Stamp,
    Text,
}

impl Kind {
    pub fn of(cell: &str) -> Self {
        const MISSING: [&str; 20] = [
            "", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "nat", "-", "--", "---", "?",
            "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
        ];
        let is_number = |mark| Style { mark, grouped: true }.read(cell).is_some();
        match () {
            () if fast_float2::parse(cell).is_ok_and(f64::is_finite) => Self::Number,
            () if MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell)) => Self::Missing,
            () if is_number('.') || is_number(',') => Self::Number,
            () if [true, false].iter().any(|&day_first| Stamp::read(cell, day_first).is_some()) => {
                Self::Stamp
            }
            () => Self::Text,
        }
    }
}

/// The text before and after the number in a cell such as `1.5 V` or `x:1.5`, if that is a unit or a label.
pub(super) fn affixes(cell: &str) -> Option<[&str; 2]> {
    let start = cell
        .rfind([':', '=', '$', '€', '£'])
        .filter(|&at| cell[at..].contains(|letter: char| letter.is_ascii_digit()));
    let rest =
        start.map_or(cell, |at| cell[at..].trim_start_matches(|letter: char| ":=$€£ ".contains(letter)));
    let (number, after) = rest.split_at(rest.rfind(|letter: char| letter.is_ascii_digit())? + 1);
    // A label such as 5G has nothing to set its letters off.
    let is_set_off =
        start.is_some() || number.contains(['.', ',']) || !after.starts_with(char::is_alphabetic);
    // A minus after a number is its sign.
    (is_set_off && after.trim() != "-" && after.len() <= 12 && Kind::of(number) == Kind::Number)
        .then_some([&cell[..cell.len() - rest.len()], after])
}

/// Whether a cell is a number in some dress, such as `0x1F`, `(1.5)`, `880m` or `x:1.5`.
pub(super) fn is_dressed(cell: &str) -> bool {
    let number = cell
        .trim_start_matches(['(', '[', '<', '>'])
        .trim_end_matches(|letter: char| !letter.is_ascii_digit());
    Kind::of(cell) == Kind::Text
        && (cell.starts_with("0x") || Kind::of(number) == Kind::Number || affixes(cell).is_some())
}

/// Why a channel's cell gives no sample.
pub(super) fn complaint(cell: &str) -> String {
    let shown: String = cell.chars().take(40).collect();
    match () {
        () if cell.is_empty() => "a cell is missing".into(),
        () if is_dressed(cell) => format!(
            "{shown:?} is no plain number (save each channel as a column of plain decimals, or with one unit in every cell)"
        ),
        () => format!("{shown:?} cannot be read as a finite number"),
    }
}

/// How a column's numbers are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Style {
    /// The decimal mark.
    pub mark: char,
    /// Whether the other mark is known to set off thousands.
    pub grouped: bool,
}

/// What the marks in one number show.
pub(super) enum Clue {
    Bare,
    Shows(Style),
    /// As in 1,234: this mark could be either.
    Unclear(char),
}

pub(super) fn other(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

impl Clue {
    pub fn of(cell: &str) -> Self {
        let Some((before, after)) = cell.rsplit_once(['.', ',']) else { return Self::Bare };
        let mark = if cell[before.len()..].starts_with('.') { '.' } else { ',' };
        match () {
            () if before.contains(mark) => Self::Shows(Style { mark: other(mark), grouped: true }),
            () if before.contains(other(mark)) => Self::Shows(Style { mark, grouped: true }),
            () if is_grouping([before.trim_start_matches(['-', '+', '−']), after].into_iter()) => {
                Self::Unclear(mark)
            }
            () => Self::Shows(Style { mark, grouped: false }),
        }
    }
}

fn is_grouping<'a>(mut groups: impl Iterator<Item = &'a str>) -> bool {
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups
        .next()
        .is_some_and(|first| (1..=3).contains(&first.len()) && digits(first) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && digits(group))
}

impl Style {
    pub const PLAIN: Self = Self { mark: '.', grouped: false };

    /// A cell's value, unless it is no number or could be two.
    pub fn read(self, cell: &str) -> Option<f64> {
        let mark = match Clue::of(cell) {
            Clue::Shows(style) => style.mark,
            Clue::Unclear(mark) if mark != self.mark && !self.grouped => return None,
            _ => self.mark,
        };
        let text = cell.replace('−', "-");
        let (whole, fraction) =
            text.split_once(mark).map_or((&*text, None), |(whole, rest)| (whole, Some(rest)));
        let separators = [other(mark), ' ', '\u{A0}', '\u{202F}', '\'', '’'];
        let is_grouped = whole.contains(separators);
        if (is_grouped && !is_grouping(whole.trim_start_matches(['-', '+']).split(separators)))
            || (mark == ',' && fraction == Some(""))
        {
            return None;
        }
        let whole = whole.replace(separators, "");
        fast_float2::parse(fraction.map_or(whole.clone(), |fraction| format!("{whole}.{fraction}"))).ok()
    }
}

/// The finite number that `text` begins with, and its length.
#[inline(always)]
pub(super) fn leading(text: &[u8]) -> Option<(f64, usize)> {
    const POWERS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    // Most cells are short decimals, which one exact division rounds rightly, a little sooner than the library.
    let sign = usize::from(text.first() == Some(&b'-'));
    let (mut whole, mut end) = (0_u64, sign);
    let mut digits = |end: &mut usize| {
        let start = *end;
        while let Some(digit @ 0..10) = text.get(*end).map(|byte| byte.wrapping_sub(b'0')) {
            (whole, *end) = (whole.wrapping_mul(10).wrapping_add(digit.into()), *end + 1);
        }
        *end - start
    };
    let (before, mut after) = (digits(&mut end), 0);
    if text.get(end) == Some(&b'.') {
        end += 1;
        after = digits(&mut end);
    }
    if (1..POWERS.len()).contains(&(before + after)) && !matches!(text.get(end), Some(b'e' | b'E')) {
        let size = whole as i64 as f64 / POWERS[after];
        return Some((f64::from_bits(size.to_bits() | (sign as u64) << 63), end));
    }
    fast_float2::parse_partial::<f64, _>(text).ok().filter(|parsed| parsed.0.is_finite())
}
