//! The `stats` command.

use std::time::Instant;

use serde_json::{Map, Value, json};
use spectile::reduce::Tensor;
use spectile::{Array, Axis, Device, Error, Figure, Shape, Summary};

use crate::Failure;
use crate::args::StatsCommand;
use crate::table::{significant, table};

const NAMES: [&str; 9] = ["count", "sum", "mean", "variance", "rms", "min", "max", "argmin", "argmax"];

/// The most rows of a table; `--json` has no limit.
const MOST_ROWS: usize = 1000;

pub fn stats(command: &StatsCommand) -> Result<String, Failure> {
    let common = &command.common;
    let (host, mut array) = (common.cpu()?.reducer(), common.array()?);
    if let Some(channel) = common.channel {
        array = array.into_channel(channel).map_err(|error| common.failure(error))?;
    }
    let axes = axes(command, &array).map_err(|error| common.failure(error))?;
    let start = Instant::now();
    let results = within_cap(array.shape(), &axes, common.max_memory)
        .and_then(|()| array.stats(&host, &axes, command.skip_nan))
        .map_err(|error| common.failure(error))?;
    let seconds = start.elapsed().as_secs_f64();

    if common.json {
        return Ok(json(&results, common.channel, seconds));
    }
    let by_channel = array.is_recording() && array.shape().rank() == 2 && axes == [Axis(0)];
    let rows = results.iter().take(MOST_ROWS).enumerate().map(|(position, summary)| {
        let figures = figures(summary);
        std::array::from_fn(|column| {
            if column == 0 { index(results.shape(), position) } else { text(figures[column - 1]) }
        })
    });
    let headings: [_; 10] = std::array::from_fn(|column| match column {
        0 if by_channel => "channel",
        0 => "index",
        _ => NAMES[column - 1],
    });
    Ok(format!(
        "{}: {}shape {}\non {} in {:.3} ms\n\n{}{}",
        common.name(),
        common.channel.map_or(String::new(), |channel| format!("channel {channel}, ")),
        array.shape(),
        Device::Cpu,
        1e3 * seconds,
        table(headings, rows),
        match results.len().saturating_sub(MOST_ROWS) {
            0 => String::new(),
            more => format!("\n{more} more rows; --json gives them all"),
        },
    ))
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
    command.axis.iter().map(from_either_end).collect()
}

/// The results are all that a reduction allocates. Each is held in up to three forms on its way.
fn within_cap(shape: &Shape, axes: &[Axis], cap: Option<usize>) -> Result<(), Error> {
    let needed = shape.without(axes)?.len().saturating_mul(3 * size_of::<Summary>());
    cap.filter(|&given| given < needed).map_or(Ok(()), |given| Err(Error::TooLittleMemory { needed, given }))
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

fn json(results: &Tensor<Summary>, channel: Option<usize>, seconds: f64) -> String {
    let mut object = Map::from_iter([
        ("device".into(), json!(Device::Cpu.to_string())),
        ("seconds".into(), json!(seconds)),
    ]);
    object.extend(channel.map(|channel| ("channel".into(), json!(channel))));
    let is_scalar = results.shape().rank() == 0;
    if !is_scalar {
        object.insert("shape".into(), json!(results.shape().dims()));
    }
    for (column, name) in NAMES.into_iter().enumerate() {
        let mut values = results.iter().map(|summary| value(figures(summary)[column]));
        object.insert(name.into(), if is_scalar { values.next().into() } else { values.collect() });
    }
    Value::Object(object).to_string()
}

fn value(figure: Option<Figure>) -> Value {
    let real = |value: f64| match value {
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        _ if value.is_nan() => json!("NaN"),
        _ => json!(value),
    };
    match figure {
        None => Value::Null,
        Some(Figure::Integer(value)) => json!(value),
        Some(Figure::Real(value)) => real(value),
        Some(Figure::Complex(value)) => json!({"re": real(value.re), "im": real(value.im)}),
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
