//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use spectile::{Format, Window};

#[derive(Parser)]
#[command(name = "spectile", version, about = "Finds the strongest frequencies in a signal")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// The strongest tones: frequency, amplitude and phase
    Peaks(PeaksCommand),
    /// The largest bins of the DFT, as a dense FFT and a sort would give them
    Bins(BinsCommand),
    /// Sum, mean, variance, RMS and extremes: of a .npy tensor, or of each channel of a recording
    Stats(StatsCommand),
}

#[derive(Args)]
pub struct PeaksCommand {
    /// The most peaks to find
    #[arg(short, value_name = "N", default_value_t = 10)]
    pub k: usize,
    /// Keep to these frequencies; either end may be left out
    #[arg(long, value_name = "LO:HI", value_parser = band, allow_hyphen_values = true)]
    pub band: Option<(f64, f64)>,
    /// Keep to peaks of at least this amplitude
    #[arg(long, value_name = "A", value_parser = amplitude, allow_negative_numbers = true)]
    pub min_amplitude: Option<f64>,
    /// hann, rectangular, hamming, blackman, flat-top, kaiser or kaiser:BETA
    #[arg(long, value_name = "NAME", default_value_t)]
    pub window: Window,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct BinsCommand {
    /// How many bins to find
    #[arg(short, value_name = "N", default_value_t = 10)]
    pub k: usize,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(mut_arg("channel", |channel| channel.help("One channel, counting from 0 [default: each]")))]
pub struct StatsCommand {
    /// Reduce only these axes of the file's shape; -1 is the last. A recording is samples × channels
    #[arg(long, value_name = "A", value_delimiter = ',', allow_hyphen_values = true)]
    pub axis: Vec<isize>,
    /// Leave NaN out, where it would otherwise make every figure NaN; for real data only
    #[arg(long)]
    pub skip_nan: bool,
    #[command(flatten)]
    pub common: Common,
}

/// What every command that reads a file takes.
#[derive(Args)]
pub struct Common {
    /// A WAV, .npy or raw file, or - for standard input
    pub file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// The sample rate; it overrides the file's
    #[arg(long, value_name = "HZ", value_parser = rate, allow_negative_numbers = true)]
    pub rate: Option<f64>,
    /// The channel, counting from 0 [default: 0]
    #[arg(long, value_name = "C")]
    pub channel: Option<usize>,
    /// wav, npy, or a raw type: u8 s8 s16 s32 f32 f64, or the same after c for I/Q [default: from the extension]
    #[arg(long, value_name = "T")]
    pub format: Option<Format>,
    /// Where to run: auto or cpu
    #[arg(long, value_name = "D", value_delimiter = ',', default_value = "auto", value_parser = device)]
    pub device: Vec<String>,
    /// The most CPU threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub threads: Option<u32>,
    /// A cap, such as 64KiB or 4GiB, on the job's memory; the samples are not counted
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_memory: Option<usize>,
    /// How to load the file
    #[arg(long, value_name = "M", value_enum, default_value_t = Loading::Eager)]
    pub load: Loading,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Loading {
    /// Read it all into memory first
    Eager,
}

fn number(text: &str) -> Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| !number.is_nan())
        .ok_or_else(|| format!("'{text}' is not a number"))
}

fn band(text: &str) -> Result<(f64, f64), String> {
    let (low, high) = text.split_once(':').ok_or("expected two frequencies, such as 20:2000")?;
    let end = |text: &str, open: f64| if text.is_empty() { Ok(open) } else { number(text) };
    let (low, high) = (end(low, f64::NEG_INFINITY)?, end(high, f64::INFINITY)?);
    if low <= high { Ok((low, high)) } else { Err("the lower frequency comes first".into()) }
}

fn amplitude(text: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|&amplitude| amplitude >= 0.0).ok_or_else(|| "it must be zero or more".into())
}

fn rate(text: &str) -> Result<f64, String> {
    Some(number(text)?)
        .filter(|&rate| rate > 0.0 && rate.is_finite())
        .ok_or_else(|| "it must be positive and finite".into())
}

fn size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::parse_size(text).map_err(|_| "expected a size such as 64KiB or 4GiB")?;
    Ok(usize::try_from(bytes).unwrap_or(usize::MAX))
}

/// Checks the form of a device's name. Whether it is present is a matter for the run.
fn device(text: &str) -> Result<String, String> {
    let (kind, index) = text.split_once(':').unwrap_or((text, "0"));
    let known = ["auto", "cpu", "all", "wgpu", "cuda", "opencl", "hip", "sycl"].contains(&kind);
    if known && index.parse::<usize>().is_ok() { Ok(text.into()) } else { Err("expected auto or cpu".into()) }
}
