//! The commands and their options.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use spectile::files::Digest;
use spectile::gpu::Split;
use spectile::{Backend, Format, Mode, Verify, Window};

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
    /// The CPU and the GPUs: what each can do, how fast it is, and which to use
    Devices(DevicesCommand),
}

#[derive(Args)]
pub struct DevicesCommand {
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Exactly(usize),
    Auto,
}

#[derive(Args)]
pub struct Sampling {
    /// Read only a few of the samples. It is far quicker, but only for steady signals: a burst may be missed
    #[arg(long)]
    pub sampled: bool,
    /// Chooses which samples those are
    #[arg(long, value_name = "N", default_value_t = 0, requires = "sampled")]
    pub seed: u64,
}

#[derive(Args)]
pub struct PeaksCommand {
    /// The most peaks to find, or auto for all of them
    #[arg(short, value_name = "N|auto", default_value = "10", value_parser = how_many)]
    pub k: Count,
    /// Keep to these frequencies; either end may be left out
    #[arg(long, value_name = "LO:HI", value_parser = band, allow_hyphen_values = true)]
    pub band: Option<(f64, f64)>,
    /// Keep to peaks of at least this amplitude
    #[arg(long, value_name = "A", value_parser = amplitude, allow_negative_numbers = true)]
    pub min_amplitude: Option<f64>,
    /// hann, rectangular, hamming, blackman, flat-top, kaiser or kaiser:BETA
    #[arg(long, value_name = "NAME", default_value_t)]
    pub window: Window,
    /// Follow the peaks over time, in frames of this many samples
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "sampled")]
    pub frame: Option<usize>,
    /// Start a frame every so many samples [default: the frame's length]
    #[arg(long, value_name = "N", value_parser = count, requires = "frame")]
    pub hop: Option<usize>,
    /// Draw the spectrum with its peaks, or with --frame their tracks
    #[arg(long, value_name = "OUT.svg", value_parser = svg_path)]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct BinsCommand {
    /// How many bins to find, or auto for those above the noise [default: 10]
    #[arg(short, value_name = "N|auto", value_parser = how_many)]
    pub k: Option<Count>,
    /// Keep to bins of at least this magnitude
    #[arg(long, value_name = "M", value_parser = amplitude, allow_negative_numbers = true)]
    pub min_magnitude: Option<f64>,
    /// Keep to the fewest bins that hold this share of the energy, such as 0.99
    #[arg(long, value_name = "S", value_parser = share, allow_negative_numbers = true)]
    pub share: Option<f64>,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(mut_arg("channel", |channel| channel.help("One channel: an index from 0, or a column's name [default: each]")))]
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
    /// A WAV, FLAC, .npy, CSV, SigMF or raw file, or - for standard input
    pub file: PathBuf,
    /// Print one JSON object; with --frame, one a line
    #[arg(long)]
    pub json: bool,
    /// The sample rate; it overrides the file's
    #[arg(long, value_name = "HZ", value_parser = rate, allow_negative_numbers = true)]
    pub rate: Option<f64>,
    /// The channel: an index from 0, or a column's name [default: 0]
    #[arg(long, value_name = "C")]
    pub channel: Option<String>,
    /// Read each pair of channels as the I and Q of one
    #[arg(long)]
    pub iq: bool,
    /// wav, flac, npy, csv, sigmf, or a raw type: u8 s8 s16 s32 f32 f64, or the same after c for I/Q [default: from the extension]
    #[arg(long, value_name = "T")]
    pub format: Option<Format>,
    /// Where to run: auto, cpu, gpu, all, or a list of wgpu, cuda, opencl, hip and sycl, each with an optional :INDEX
    #[arg(long, value_name = "D", default_value = "auto")]
    pub device: Backend,
    /// How several devices share a job: equal, memory, compute, adaptive, or weights such as 3:1
    #[arg(long, value_name = "S", default_value = "adaptive")]
    pub split: Split,
    /// The most CPU threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub threads: Option<u32>,
    /// A cap, such as 64KiB or 4GiB, on the memory of the job and its input; an eager or mapped input is not counted
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_memory: Option<usize>,
    /// How to load the file
    #[arg(long, value_name = "M", value_parser = one_of(&MODES), default_value = "auto")]
    pub load: Mode,
    /// The size of the buffer that streamed samples pass through
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub ring: Option<usize>,
    /// How far to check the file and the result [default: standard]
    #[arg(long, value_name = "V", value_parser = one_of(&LEVELS))]
    pub verify: Option<Verify>,
    /// The file's expected MD5, SHA-256 or SHA-512, in hexadecimal
    #[arg(long, value_name = "DIGEST")]
    pub checksum: Option<Digest>,
}

/// A setting's names, each with its value and its help.
type Choices<T> = [(&'static str, T, &'static str)];

pub const MODES: [(&str, Mode, &str); 5] = [
    ("auto", Mode::Auto, "Eager for a small file, and otherwise lazy"),
    ("eager", Mode::Eager, "Read it all into memory first"),
    ("mapped", Mode::Mapped, "Map it, with no copy"),
    ("streaming", Mode::Streaming, "Pass it through a ring buffer"),
    ("lazy", Mode::Lazy, "Read each part as it is needed"),
];

const LEVELS: [(&str, Verify, &str); 4] = [
    ("skip", Verify::Skip, "The header only"),
    ("checksum", Verify::Checksum, "Also the file's own digest, and --checksum"),
    ("standard", Verify::Standard, "Also its structure, its length and the spacing of its times"),
    ("paranoid", Verify::Paranoid, "Also compute each result again, in f64"),
];

fn one_of<T: Copy + Send + Sync>(choices: &'static Choices<T>) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|&(name, _, help)| PossibleValue::new(name).help(help)))
        .try_map(|name| {
            choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or("no such choice")
        })
}

fn how_many(text: &str) -> Result<Count, String> {
    match text {
        "auto" => Ok(Count::Auto),
        _ => text.parse().map(Count::Exactly).map_err(|_| "expected a whole number, or auto".into()),
    }
}

fn share(text: &str) -> Result<f64, String> {
    Some(number(text)?)
        .filter(|&share| share > 0.0 && share <= 1.0)
        .ok_or_else(|| "it must be above 0 and at most 1".into())
}

fn count(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or_else(|| "expected a whole number of samples, 1 or more".into())
}

/// A mistaken name could otherwise overwrite a recording.
fn svg_path(text: &str) -> Result<PathBuf, String> {
    let is_svg =
        |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    Some(text.into()).filter(is_svg).ok_or_else(|| "plots are SVG, so the name must end in .svg".into())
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
