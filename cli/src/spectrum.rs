//! The `peaks` and `bins` commands.

use std::time::Instant;

use serde_json::{Value, json};
use spectile::{Bins, Error, Found, Peaks, Ready, Recording, Signal};

use crate::Failure;
use crate::args::{BinsCommand, Common, PeaksCommand};
use crate::table::{significant, table};

pub fn peaks(command: &PeaksCommand) -> Result<String, Failure> {
    let common = &command.common;
    let mut job =
        Peaks::top(command.k).window(command.window).min_amplitude(command.min_amplitude.unwrap_or(0.0));
    job = command.band.map_or(job, |(low, high)| job.band(low, high));
    job = common.rate.map_or(job, |rate| job.rate(rate));
    let (cpu, recording) = (common.cpu()?, common.recording()?);
    let run = Run::new(common, &recording, recording.plan_peaks(&cpu, job))?;
    if let Some((low, high)) = command.band {
        run.warn_if_unreachable(low, high);
    }

    if common.json {
        let peaks = run.found.iter().map(|peak| {
            json!({"frequency": peak.frequency, "amplitude": peak.amplitude, "phase": peak.phase, "snr_db": peak.snr_db})
        });
        return Ok(run.json("peaks", peaks));
    }
    let rows = run.found.iter().map(|peak| {
        let (phase, snr) = (format!("{:.3}", peak.phase), format!("{:.1}", peak.snr_db));
        [run.frequency(peak.frequency), significant(peak.amplitude), phase, snr]
    });
    Ok(run.text("peaks", table([run.frequency_heading(), "amplitude", "phase (rad)", "SNR (dB)"], rows)))
}

pub fn bins(command: &BinsCommand) -> Result<String, Failure> {
    let common = &command.common;
    let (cpu, recording) = (common.cpu()?, common.recording()?);
    let run = Run::new(common, &recording, recording.plan_bins(&cpu, Bins::top(command.k)))?;

    if common.json {
        let bins =
            run.found.iter().map(|bin| json!({"index": bin.index, "re": bin.value.re, "im": bin.value.im}));
        return Ok(run.json("bins", bins));
    }
    let rows = run.found.iter().map(|bin| {
        let negative = recording.is_complex() && 2 * bin.index >= recording.frames();
        let cycles = bin.index as f64 / recording.frames() as f64 - f64::from(negative);
        let [magnitude, re, im] = [bin.value.norm(), bin.value.re, bin.value.im].map(significant);
        [bin.index.to_string(), run.frequency(cycles * run.rate.unwrap_or(1.0)), magnitude, re, im]
    });
    Ok(run.text("bins", table(["bin", run.frequency_heading(), "magnitude", "re", "im"], rows)))
}

/// A finished search, and what both commands say about it.
struct Run<'a, Item> {
    common: &'a Common,
    recording: &'a Recording,
    rate: Option<f64>,
    found: Found<Vec<Item>>,
    seconds: f64,
}

impl<'a, Item: 'a> Run<'a, Item> {
    fn new(
        common: &'a Common,
        recording: &'a Recording,
        ready: Result<Ready<'a, Item>, Error>,
    ) -> Result<Self, Failure> {
        let mut ready = ready.map_err(|error| common.failure(error))?;
        if recording.channels() > recording.frames() {
            let (frames, channels) = (recording.frames(), recording.channels());
            eprintln!(
                "warning: {} is read as {frames} samples × {channels} channels; is it transposed?",
                common.name()
            );
        }
        let start = Instant::now();
        let found = ready.run().map_err(|error| common.failure(error))?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(Self { common, recording, rate: common.rate.or(recording.rate()), found, seconds })
    }

    /// A band in Hz for a file with no rate would otherwise just give no peaks.
    fn warn_if_unreachable(&self, low: f64, high: f64) {
        let nyquist = 0.5 * self.rate.unwrap_or(1.0);
        let lowest = if self.recording.is_complex() { -nyquist } else { 0.0 };
        if low > nyquist || high < lowest {
            let unit = if self.rate.is_some() { "Hz" } else { "cycles per sample; give --rate to use Hz" };
            eprintln!("warning: the band is outside this signal's frequencies, {lowest} to {nyquist} {unit}");
        }
    }

    fn json(&self, name: &str, list: impl Iterator<Item = Value>) -> String {
        let report = self.found.report;
        let object = json!({
        "device": report.device.to_string(),
        "seconds": self.seconds,
        "samples": self.recording.frames(),
        "samples_read": report.samples_read,
        "passes": report.passes,
        "channel": self.recording.channel(),
        "rate_hz": self.rate,
        "evidence": report.evidence.to_string(),
        });
        // One entry at a time, as a tree of them all would be many times the size of the job's own memory.
        let mut text = object.to_string();
        text.pop();
        text += &format!(r#","{name}":["#);
        text.extend(
            list.enumerate().map(|(index, entry)| format!("{}{entry}", if index == 0 { "" } else { "," })),
        );
        text + "]}"
    }

    fn text(&self, name: &str, table: String) -> String {
        let (recording, report) = (self.recording, self.found.report);
        format!(
            "{}: channel {} of {}, {} {} samples{}\n{} on {} in {:.3} ms\n\n{}",
            self.common.name(),
            recording.channel(),
            recording.channels(),
            recording.frames(),
            if recording.is_complex() { "complex" } else { "real" },
            self.rate.map_or(String::new(), |rate| format!(" at {rate} Hz")),
            report.evidence,
            report.device,
            1e3 * self.seconds,
            if self.found.is_empty() { format!("no {name}") } else { table },
        )
    }

    fn frequency_heading(&self) -> &'static str {
        if self.rate.is_some() { "frequency (Hz)" } else { "cycles/sample" }
    }

    /// To a hundredth of a bin or finer.
    fn frequency(&self, frequency: f64) -> String {
        let bin = self.rate.unwrap_or(1.0) / self.recording.frames() as f64;
        format!("{frequency:.*}", (2.0 - bin.log10()).ceil().clamp(0.0, 17.0) as usize)
    }
}
