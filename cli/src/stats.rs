//! The `stats` command.

use std::fmt;
use std::io::Write;

use serde_json::json;
use spectile::files::Stream;
use spectile::{Array, Axis, Device, Error, Figure, Shape, Summaries, Summary};

use crate::args::{Common, StatsCommand};
use crate::input::Input;
use crate::output::{Failure, warn_of_failures};
use crate::table::{channel_label, significant, table};

const NAMES: [&str; 9] = ["count", "sum", "mean", "variance", "rms", "min", "max", "argmin", "argmax"];

/// The most rows of a table; `--json` has no limit.
const MOST_ROWS: usize = 1000;

/// A finished job. It is written out figure by figure, so that the text is never held whole.
struct Report<'a> {
    common: &'a Common,
    array: Array,
    channel: Option<usize>,
    axes: Vec<Axis>,
    results: Summaries,
    seconds: f64,
}

pub fn stats(command: &StatsCommand, out: &mut impl Write) -> Result<(), Failure> {
    let common = &command.common;
    let mut input = Input::new(common, false)?;
    let mut array = input.load(Stream::into_array)?;
    input.warn_of(array.header());
    let mut axes = axes(command, &array).map_err(|error| input.failure(error))?;
    let channel = common.channel.as_ref().map(|channel| array.header().find_channel(channel)).transpose()?;
    if let Some(channel) = channel {
        array = array.into_channel(channel).map_err(|error| input.failure(error))?;
        // Axes are those of the file. With one channel left, reducing over channels changes nothing.
        axes.retain(|&axis| axis != Axis(1));
    }
    let results =
        input.watch("reducing", || input.time(|| array.stats(&input.compute, &axes, command.skip_nan)));
    let (results, seconds) = results.map_err(|error| match error.job_error() {
        Some(Error::OutOfMemory { .. }) => {
            Failure::Message(format!("{error} for the results; reduce more axes"))
        }
        _ => error.into(),
    })?;
    if results.device() == Device::Cpu && !common.device.allows_cpu() && !array.shape().is_empty() {
        return Err(input.failure("its integers are wider than 32 bits, and only the CPU reduces those"));
    }
    warn_of_failures(results.device());
    Ok(writeln!(out, "{}", Report { common, array, channel, axes, results, seconds })?)
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.common.json { self.write_json(f) } else { self.write_table(f) }
    }
}

impl Report<'_> {
    fn write_json(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            r#"{{"device":{},"seconds":{}"#,
            json!(self.results.device().to_string()),
            json!(self.seconds)
        )?;
        if let Some(channel) = self.channel {
            write!(f, r#","channel":{channel}"#)?;
        }
        let header = self.array.header();
        if (0..header.channels()).any(|channel| header.channel_name(channel).is_some()) {
            let names = (0..header.channels()).map(|channel| header.channel_name(channel));
            write!(f, r#","channel_names":{}"#, json!(names.collect::<Vec<_>>()))?;
        }
        let shape = self.results.shape();
        let (open, close) = if shape.rank() == 0 { ("", "") } else { ("[", "]") };
        if shape.rank() > 0 {
            write!(f, r#","shape":{}"#, json!(shape.dims()))?;
        }
        for (column, name) in NAMES.into_iter().enumerate() {
            write!(f, r#","{name}":{open}"#)?;
            for (position, summary) in self.results.iter().enumerate() {
                f.write_str(if position == 0 { "" } else { "," })?;
                write_value(f, figures(&summary)[column])?;
            }
            f.write_str(close)?;
        }
        f.write_str("}")
    }

    fn write_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { array, channel, axes, results, seconds, .. } = self;
        let by_channel = array.is_recording() && array.shape().rank() == 2 && *axes == [Axis(0)];
        let rows = results.iter().take(MOST_ROWS).enumerate().map(|(position, summary)| {
            let figures = figures(&summary);
            Vec::from_iter((0..=NAMES.len()).map(|column| {
                match column.checked_sub(1).map(|at| (NAMES[at], figures[at])) {
                    None if by_channel => channel_label(array.header(), position),
                    None => index(results.shape(), position),
                    // An element of the data gets the digits that tell it from its neighbours.
                    Some(("min" | "max", Some(Figure::Real(value)))) => match array.is_single_precision() {
                        true => format!("{:?}", value as f32),
                        false => format!("{value:?}"),
                    },
                    Some((_, figure)) => text(figure),
                }
            }))
        });
        let headings = [if by_channel { "channel" } else { "index" }]
            .into_iter()
            .chain(NAMES)
            .map(String::from)
            .collect();
        write!(
            f,
            "{}: {}shape {}\non {} in {:.3} ms\n\n{}",
            array.header().name(),
            channel.map_or(String::new(), |channel| format!(
                "channel {}, ",
                channel_label(array.header(), channel)
            )),
            array.shape(),
            results.device(),
            1e3 * seconds,
            table(headings, rows),
        )?;
        match results.shape().len().saturating_sub(MOST_ROWS) {
            0 => Ok(()),
            more => write!(f, "\n{more} more rows; --json gives them all"),
        }
    }
}

/// The axes named, or else a recording's samples or a tensor's every axis.
fn axes(command: &StatsCommand, array: &Array) -> Result<Vec<Axis>, String> {
    let rank = array.shape().rank();
    if command.axis.is_empty() {
        return Ok((0..if array.is_recording() { 1 } else { rank }).map(Axis).collect());
    }
    let from_either_end = |&axis: &isize| {
        let index = usize::try_from(axis).ok().or(rank.checked_add_signed(axis));
        index
            .filter(|&index| index < rank)
            .map(Axis)
            .ok_or(format!("there is no axis {axis} in its shape, {}", array.shape()))
    };
    let axes = command.axis.iter().map(from_either_end).collect::<Result<Vec<_>, _>>()?;
    array.shape().without(&axes).map_err(|error| error.to_string())?;
    Ok(axes)
}

/// In the order of [`NAMES`].
fn figures(summary: &Summary) -> [Option<Figure>; 9] {
    let whole = |number: usize| Figure::Integer(number as i128);
    [
        Some(whole(summary.count)),
        Some(summary.sum),
        Some(summary.mean),
        Some(Figure::Real(summary.variance)),
        Some(Figure::Real(summary.rms)),
        summary.min.map(|(value, _)| value),
        summary.max.map(|(value, _)| value),
        summary.min.map(|(_, position)| whole(position)),
        summary.max.map(|(_, position)| whole(position)),
    ]
}

fn write_value(f: &mut fmt::Formatter<'_>, figure: Option<Figure>) -> fmt::Result {
    let real = |value: f64| match value {
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        _ if value.is_nan() => json!("NaN"),
        _ => json!(value),
    };
    match figure {
        None => f.write_str("null"),
        Some(Figure::Integer(value)) => write!(f, "{value}"),
        Some(Figure::Real(value)) => write!(f, "{}", real(value)),
        Some(Figure::Complex(value)) => write!(f, r#"{{"re":{},"im":{}}}"#, real(value.re), real(value.im)),
    }
}

fn text(figure: Option<Figure>) -> String {
    match figure {
        None => "-".into(),
        Some(Figure::Integer(value)) => value.to_string(),
        Some(Figure::Real(value)) => significant(value),
        Some(Figure::Complex(value)) => {
            format!(
                "{}{}{}i",
                significant(value.re),
                if value.im < 0.0 { '-' } else { '+' },
                significant(value.im.abs())
            )
        }
    }
}

fn index(shape: &Shape, position: usize) -> String {
    let index = shape.unravel(position).unwrap_or_default().map(|at| at.to_string());
    if shape.rank() == 0 { "all".into() } else { index[..shape.rank()].join(",") }
}
