//! Numbers in columns, for people.

use spectile::files::Header;

/// A channel's index, and its name if it has one.
pub fn channel_label(header: &Header, channel: usize) -> String {
    header.channel_name(channel).map_or(channel.to_string(), |name| format!("{channel} \"{name}\""))
}

/// Right-aligns each column under its heading.
pub fn table(headings: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = [headings].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    rows.iter().map(|row| line(row, &widths)).collect::<Vec<_>>().join("\n")
}

pub fn line(cells: &[String], widths: &[usize]) -> String {
    cells.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}")).collect::<Vec<_>>().join("  ")
}

/// `value` to six significant digits, with an exponent only if it is very large or very small.
pub fn significant(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    if !value.is_finite() {
        return value.to_string();
    }
    match value.abs().log10().floor() as i32 {
        exponent @ -4..9 => format!("{value:.*}", (5 - exponent).max(0) as usize),
        _ => format!("{value:.5e}"),
    }
}
