//! SigMF: a dataset with its metadata beside it, or an archive of the two.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::Deserialize;

use super::stamp::{DAY, Stamp};
use crate::files::encoding::{Encoding, Kind};
use crate::files::header::Extent;
use crate::files::stream::Region;
use crate::files::{Header, MOST_CHANNELS, Problem};

/// Annotations, which may be many, are passed over and not kept.
#[derive(Deserialize)]
struct Metadata {
    global: Global,
    #[serde(default)]
    captures: Vec<Capture>,
}

#[derive(Deserialize)]
struct Global {
    #[serde(rename = "core:datatype")]
    datatype: String,
    #[serde(rename = "core:sample_rate")]
    rate: Option<f64>,
    #[serde(rename = "core:num_channels")]
    channels: Option<usize>,
    #[serde(rename = "core:sha512")]
    sha512: Option<String>,
    #[serde(rename = "core:dataset")]
    dataset: Option<String>,
    #[serde(rename = "core:trailing_bytes", default)]
    trailing_bytes: u64,
}

#[derive(Deserialize)]
struct Capture {
    #[serde(rename = "core:sample_start", default)]
    start: u64,
    #[serde(rename = "core:global_index")]
    global_index: Option<u64>,
    #[serde(rename = "core:datetime")]
    datetime: Option<String>,
    #[serde(rename = "core:frequency")]
    frequency: Option<f64>,
    #[serde(rename = "core:header_bytes", default)]
    header_bytes: u64,
}

/// Finds the dataset, given its own path, its metadata's, the name that they share, or an archive's.
pub(in crate::files) fn locate(path: &Path) -> Result<(Header, Region), Problem> {
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or("");
    let is_part = extension.to_ascii_lowercase().starts_with("sigmf-");
    if !is_part && path.exists() {
        return unpack(File::open(path)?);
    }
    let beside = |extension: &str| match is_part {
        true => path.with_extension(extension),
        false => [path.as_os_str(), ".".as_ref(), extension.as_ref()]
            .into_iter()
            .collect::<std::ffi::OsString>()
            .into(),
    };
    let open = |path: &Path| {
        File::open(path).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    };
    let metadata = parse(open(&beside("sigmf-meta"))?)?;
    let dataset = match &metadata.global.dataset {
        Some(name) if Path::new(name).file_name() == Some(name.as_ref()) => path.with_file_name(name),
        Some(name) => return Err(Problem::Content(format!("its dataset, {name:?}, is not a file's name"))),
        None => beside("sigmf-data"),
    };
    let region = Region::whole(open(&dataset)?)?;
    Ok((describe(&metadata, region.len)?, region))
}

/// The first recording of an archive.
pub(in crate::files) fn unpack(file: File) -> Result<(Header, Region), Problem> {
    let damaged = |_| Problem::Content("it is not a SigMF archive, or is cut short".into());
    let (mut recordings, mut datasets) = (Vec::new(), Vec::new());
    for entry in tar::Archive::new(&file).entries_with_seek().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let path = entry.path().map_err(damaged)?.into_owned();
        // macOS adds a hidden twin of each file.
        let is_twin = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
        match path.extension().and_then(|extension| extension.to_str()).filter(|_| !is_twin) {
            Some("sigmf-meta") => recordings.push((path.with_extension("sigmf-data"), parse(entry)?)),
            Some("sigmf-data") => datasets.push((path, entry.raw_file_position(), entry.size())),
            _ => {}
        }
    }
    let missing = || Problem::Content("the archive has no metadata with its dataset".into());
    let (path, metadata) = recordings.first().ok_or_else(missing)?;
    let &(_, start, len) = datasets.iter().find(|dataset| dataset.0 == *path).ok_or_else(missing)?;
    let mut header = describe(metadata, len)?;
    if recordings.len() > 1 {
        header.warn(format!("it holds {} recordings, of which {path:?} is read", recordings.len()));
    }
    let len = len.min(file.metadata()?.len().saturating_sub(start));
    Ok((header, Region { file, start, len }))
}

fn parse(text: impl Read) -> Result<Metadata, Problem> {
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(text);
    serde_json::from_reader(BufReader::new(text))
        .map_err(|error| Problem::Content(format!("its SigMF metadata is not valid: {error}")))
}

fn datatype(name: &str) -> Option<(Encoding, bool)> {
    let (number, order) = name.split_once('_').unwrap_or((name, ""));
    let (complex, number) = number.split_at_checked(1).filter(|(form, _)| ["r", "c"].contains(form))?;
    let (kind, bits) = match number.split_at_checked(1)? {
        ("f", bits @ ("32" | "64")) => (Kind::Float, bits),
        ("i", bits @ ("8" | "16" | "32")) => (Kind::Signed, bits),
        ("u", bits @ ("8" | "16" | "32")) => (Kind::Biased, bits),
        _ => return None,
    };
    let encoding = Encoding { kind, bytes: bits.parse::<usize>().ok()? / 8, big_endian: order == "be" };
    (["le", "be"].contains(&order) || (order, bits) == ("", "8")).then_some((encoding, complex == "c"))
}

/// The seconds between two captures that their samples do not fill, if that is more than a computer's clock errs by.
fn pause(earlier: &Capture, later: &Capture, rate: f64) -> Option<f64> {
    let time = |capture: &Capture| {
        let stamp = Stamp::read(capture.datetime.as_ref()?, true)?;
        Some(stamp.days? as f64 * DAY + stamp.seconds?)
    };
    let filled = (later.start as f64 - earlier.start as f64) / rate;
    Some(time(later)? - time(earlier)? - filled).filter(|pause| pause.abs() > 1.0 + 1e-3 * filled)
}

fn describe(Metadata { global, captures }: &Metadata, size: u64) -> Result<Header, Problem> {
    let (encoding, complex) = datatype(&global.datatype).ok_or_else(|| {
        Problem::Content(format!("its datatype, {:?}, is not one of SigMF's", global.datatype))
    })?;
    let channels = global.channels.unwrap_or(1);
    if !(1..=MOST_CHANNELS).contains(&channels) {
        return Err(Problem::Content(format!("it has {channels} channels, and not 1 to {MOST_CHANNELS}")));
    }
    if captures.iter().skip(1).any(|capture| capture.header_bytes > 0) {
        return Err(Problem::Content("it has headers between its captures, which is not supported".into()));
    }
    let mut header = Header::scaled(encoding, channels, complex);
    header.rate = global.rate.filter(|&rate| rate > 0.0);
    let digest = global.sha512.as_ref().map(|hex| format!("sha512:{hex}").parse());
    header.digest = digest
        .transpose()
        .map_err(|_| Problem::Content("its core:sha512 is not 128 hexadecimal digits".into()))?;
    header.centre = captures.first().and_then(|capture| capture.frequency);
    header.skip = captures.first().map_or(0, |capture| capture.header_bytes);
    if global.trailing_bytes > 0 {
        header.extent = Extent::Bytes(size.saturating_sub(header.skip).saturating_sub(global.trailing_bytes));
    }
    for pair in captures.windows(2) {
        let lag = |capture: &Capture| {
            capture.global_index.map(|index| i128::from(index) - i128::from(capture.start))
        };
        let start = pair[1].start;
        if let (Some(before), Some(after)) = (lag(&pair[0]), lag(&pair[1]))
            && before != after
        {
            header
                .gap
                .get_or_insert(format!("it has a gap of {} samples before sample {start}", after - before));
        }
        if let Some(seconds) = header.rate.and_then(|rate| pause(&pair[0], &pair[1], rate)) {
            header.gap.get_or_insert(format!(
                "its core:datetime has a gap of {seconds:.1} s before sample {start}"
            ));
        }
        if let Some(frequency) =
            pair[1].frequency.filter(|&frequency| header.centre.is_some_and(|centre| centre != frequency))
        {
            header.centre = None;
            header.warn(format!("the radio was retuned to {frequency} Hz at sample {start}, so there is no one centre frequency"));
        }
    }
    Ok(header)
}
