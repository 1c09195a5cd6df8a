//! What `peaks` and `bins` say of a signal and a search, for people and as JSON.

use std::io::{self, Write};

use serde_json::{Value, json};
use spectile::files::Header;
use spectile::{Peak, Report};

use crate::args::Common;
use crate::output::warn;
use crate::table::{channel_label, significant};

/// The channel that is searched, or one frame of it.
pub struct Readout {
    pub header: Header,
    pub channel: usize,
    pub samples: usize,
    pub rate: Option<f64>,
    is_rate_given: bool,
}

impl Readout {
    pub fn new(common: &Common, header: &Header, channel: usize, samples: usize) -> Self {
        if let (Some(given), Some(own)) = (common.rate, header.rate())
            && (given / own - 1.0).abs() > 1e-9
        {
            let column =
                header.time_column().map_or(String::new(), |column| format!(" in its time, {column}"));
            warn(format!("using --rate {given} Hz, though {} says {own} Hz{column}", header.name()));
        }
        Self {
            header: header.clone(),
            channel,
            samples,
            rate: common.rate.or(header.rate()),
            is_rate_given: common.rate.is_some(),
        }
    }

    /// A band in Hz for a file with no rate would otherwise just give no peaks.
    pub fn warn_if_unreachable(&self, (low, high): (f64, f64)) {
        let nyquist = 0.5 * self.rate.unwrap_or(1.0);
        let lowest = if self.header.is_complex() { -nyquist } else { 0.0 };
        if low > nyquist || high < lowest {
            let unit = match (self.rate, self.centre()) {
                (None, _) => "cycles per sample; give --rate to use Hz",
                (_, Some(_)) => "Hz from its centre",
                _ => "Hz",
            };
            warn(format!("the band is outside this signal's frequencies, {lowest} to {nyquist} {unit}"));
        }
    }

    /// The frequency that the others are offsets from, if they are in Hz.
    pub fn centre(&self) -> Option<f64> {
        self.header.centre_frequency().filter(|&centre| centre != 0.0 && self.rate.is_some())
    }

    /// The file, the channel and the rate. `each` comes before the number of samples.
    pub fn title(&self, each: &str) -> String {
        let header = &self.header;
        let mut title = format!(
            "{}: channel {} of {}, {each}{} {} samples",
            header.name(),
            channel_label(header, self.channel),
            header.channels(),
            self.samples,
            if header.is_complex() { "complex" } else { "real" },
        );
        title.extend(self.rate.map(|rate| format!(" at {rate} Hz")));
        title.extend(header.time_column().map(|column| match self.rate.is_some() && !self.is_rate_given {
            true => format!(", from the time in {column}"),
            false => format!(", beside the time in {column}"),
        }));
        title.extend(header.centre_frequency().map(|centre| format!(", centred on {centre} Hz")));
        title
    }

    pub fn frequency_headings(&self) -> Vec<String> {
        let own = if self.rate.is_some() { "frequency (Hz)" } else { "cycles/sample" };
        [own].into_iter().chain(self.centre().map(|_| "radio (Hz)")).map(String::from).collect()
    }

    /// To a hundredth of a bin or finer.
    pub fn frequency(&self, frequency: f64) -> String {
        let bin = self.rate.unwrap_or(1.0) / self.samples as f64;
        format!("{frequency:.*}", (2.0 - bin.log10()).ceil().clamp(0.0, 17.0) as usize)
    }

    pub fn frequency_cells(&self, frequency: f64) -> Vec<String> {
        [0.0].into_iter().chain(self.centre()).map(|centre| self.frequency(centre + frequency)).collect()
    }

    pub fn peak_headings(&self) -> Vec<String> {
        [self.frequency_headings(), ["amplitude", "phase (rad)", "SNR (dB)"].map(String::from).into()]
            .concat()
    }

    pub fn peak_cells(&self, peak: &Peak) -> Vec<String> {
        let rest = [significant(peak.amplitude), format!("{:.3}", peak.phase), format!("{:.1}", peak.snr_db)];
        [self.frequency_cells(peak.frequency), rest.into()].concat()
    }

    /// The fields that every result has.
    pub fn fields(&self, report: &Report, seconds: f64) -> Value {
        json!({
            "device": report.device.to_string(),
            "seconds": seconds,
            "samples": self.samples,
            "samples_read": report.samples_read,
            "passes": report.passes,
            "channel": self.channel,
            "channel_name": self.header.channel_name(self.channel),
            "rate_hz": self.rate,
            "time_column": self.header.time_column().map(|column| column.trim_matches('"')),
            "centre_hz": self.header.centre_frequency(),
            "evidence": report.evidence.to_string(),
        })
    }
}

pub fn peak_json(peak: &Peak) -> Value {
    json!({"frequency": peak.frequency, "amplitude": peak.amplitude, "phase": peak.phase, "snr_db": peak.snr_db})
}

/// Writes an object with one more field, a list. That goes an entry at a time, as a tree of them all would be
/// many times the size of the job's own memory.
pub fn write_json(
    out: &mut impl Write,
    fields: &Value,
    name: &str,
    list: impl Iterator<Item = Value>,
) -> io::Result<()> {
    let fields = fields.to_string();
    write!(out, r#"{},"{name}":["#, &fields[..fields.len() - 1])?;
    for (index, entry) in list.enumerate() {
        write!(out, "{}{entry}", if index == 0 { "" } else { "," })?;
    }
    writeln!(out, "]}}")
}
