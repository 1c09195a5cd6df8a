//! The `peaks` and `bins` commands, on a whole signal.

use std::f64::consts::PI;
use std::io::Write;

use serde_json::{Value, json};
use spectile::files::Search;
use spectile::{Bin, Bins, Bounded, Evidence, FileError, Found, Peak, PeakBounds, Peaks, Recording, Verify};

use crate::args::{BinsCommand, Common, Count, MODES, PeaksCommand, Sampling};
use crate::input::Input;
use crate::output::Failure;
use crate::plot;
use crate::readout::{Readout, peak_json, write_json};
use crate::table::{significant, table};

/// The most results, when their number is left to the signal.
const MOST_FOUND: usize = 1000;

impl PeaksCommand {
    pub fn job(&self) -> Peaks {
        let k = if let Count::Exactly(k) = self.k { k } else { MOST_FOUND };
        let job = Peaks::top(k).window(self.window).min_amplitude(self.min_amplitude.unwrap_or(0.0));
        let job = self.band.map_or(job, |(low, high)| job.band(low, high));
        self.common.rate.map_or(job, |rate| job.rate(rate))
    }
}

impl BinsCommand {
    fn job(&self) -> Bins {
        let job = match self.k {
            Some(Count::Exactly(k)) => Bins::top(k),
            Some(Count::Auto) => Bins::top(MOST_FOUND).above_floor(),
            None if self.min_magnitude.is_some() || self.share.is_some() => Bins::top(MOST_FOUND),
            None => Bins::top(10),
        };
        self.share.into_iter().fold(job.above(self.min_magnitude.unwrap_or(0.0)), Bins::share)
    }
}

pub fn peaks(command: &PeaksCommand, out: &mut impl Write) -> Result<(), Failure> {
    let run = Run::new(command, &command.common, &command.sampling)?;
    let readout = &run.readout;
    command.band.into_iter().for_each(|band| readout.warn_if_unreachable(band));
    // The plot is made even if the reader has left.
    let printed = run.print(out);
    if let Some(path) = &command.plot {
        let span = plot::span(readout, command.band, &run.found);
        let envelope =
            run.input.watch("drawing", || run.recording.envelope(command.window, span, plot::POINTS))?;
        plot::spectrum(path, readout, &envelope, &run.found)?;
    }
    printed
}

pub fn bins(command: &BinsCommand, out: &mut impl Write) -> Result<(), Failure> {
    Run::new(command, &command.common, &command.sampling)?.print(out)
}

type Sampled<C> = Option<Found<Vec<Bounded<<C as Searching>::Item, <C as Searching>::Bound>>>>;

/// What the two commands do differently.
trait Searching: Sized {
    type Item: Copy;
    type Bound: Copy;
    const NAME: &str;
    /// What the limit of a sampled result is of.
    const SIZE: &str;

    fn is_open_ended(&self) -> bool;
    fn plan(&self, input: &Input<'_>, recording: &Recording) -> Result<Search<Self::Item>, FileError>;
    fn sample(&self, input: &Input<'_>, recording: &Recording, seed: u64)
    -> Result<Sampled<Self>, FileError>;
    fn confirm(run: &Run<'_, Self>) -> Result<(), FileError>;
    fn headings(readout: &Readout, is_sampled: bool) -> Vec<String>;
    fn cells(readout: &Readout, item: &Self::Item, bound: Option<&Self::Bound>) -> Vec<String>;
    fn json(item: &Self::Item) -> Value;
    fn bound_json(bound: &Self::Bound) -> Value;
}

impl Searching for PeaksCommand {
    type Item = Peak;
    type Bound = PeakBounds;
    const NAME: &str = "peaks";
    const SIZE: &str = "steady tone left out has an amplitude";

    fn is_open_ended(&self) -> bool {
        self.k == Count::Auto
    }

    fn plan(&self, input: &Input<'_>, recording: &Recording) -> Result<Search<Peak>, FileError> {
        input.compute.search_peaks(recording, self.job())
    }

    fn sample(
        &self,
        input: &Input<'_>,
        recording: &Recording,
        seed: u64,
    ) -> Result<Sampled<Self>, FileError> {
        recording.sample_peaks(input.compute.cpu(), self.job(), seed)
    }

    fn confirm(run: &Run<'_, Self>) -> Result<(), FileError> {
        let duration = run.readout.samples as f64 / run.readout.rate.unwrap_or(1.0);
        let slack = |(peak, bound): (&Peak, &PeakBounds)| {
            bound.amplitude + peak.amplitude * (bound.phase + PI * duration * bound.frequency)
        };
        let slack = run.found.iter().zip(&run.bounds).map(slack).fold(0.0, f64::max);
        run.recording.confirm_peaks(&run.found, run.command.window, run.readout.rate, slack)
    }

    fn headings(readout: &Readout, is_sampled: bool) -> Vec<String> {
        let bounds =
            ["± frequency", "± amplitude", "± phase"].map(String::from).into_iter().filter(|_| is_sampled);
        readout.peak_headings().into_iter().chain(bounds).collect()
    }

    fn cells(readout: &Readout, peak: &Peak, bound: Option<&PeakBounds>) -> Vec<String> {
        let bounds = bound.into_iter().flat_map(|bound| [bound.frequency, bound.amplitude, bound.phase]);
        readout.peak_cells(peak).into_iter().chain(bounds.map(|bound| format!("{bound:.1e}"))).collect()
    }

    fn json(peak: &Peak) -> Value {
        peak_json(peak)
    }

    fn bound_json(bound: &PeakBounds) -> Value {
        json!({"frequency": bound.frequency, "amplitude": bound.amplitude, "phase": bound.phase})
    }
}

impl Searching for BinsCommand {
    type Item = Bin<f64>;
    type Bound = f64;
    const NAME: &str = "bins";
    const SIZE: &str = "bin left out has a magnitude";

    fn is_open_ended(&self) -> bool {
        !matches!(self.k, Some(Count::Exactly(_)))
    }

    fn plan(&self, input: &Input<'_>, recording: &Recording) -> Result<Search<Bin<f64>>, FileError> {
        input.compute.search_bins(recording, self.job())
    }

    fn sample(
        &self,
        input: &Input<'_>,
        recording: &Recording,
        seed: u64,
    ) -> Result<Sampled<Self>, FileError> {
        recording.sample_bins(input.compute.cpu(), self.job(), seed)
    }

    fn confirm(run: &Run<'_, Self>) -> Result<(), FileError> {
        run.recording.confirm_bins(&run.found, run.bounds.iter().copied().fold(0.0, f64::max))
    }

    fn headings(readout: &Readout, is_sampled: bool) -> Vec<String> {
        let values = ["magnitude", "re", "im"].into_iter().chain(is_sampled.then_some("±")).map(String::from);
        ["bin".into()].into_iter().chain(readout.frequency_headings()).chain(values).collect()
    }

    fn cells(readout: &Readout, bin: &Bin<f64>, bound: Option<&f64>) -> Vec<String> {
        let negative = readout.header.is_complex() && 2 * bin.index >= readout.samples;
        let frequency =
            (bin.index as f64 / readout.samples as f64 - f64::from(negative)) * readout.rate.unwrap_or(1.0);
        let values = [bin.value.norm(), bin.value.re, bin.value.im].map(significant);
        let cells =
            [bin.index.to_string()].into_iter().chain(readout.frequency_cells(frequency)).chain(values);
        cells.chain(bound.map(|bound| format!("{bound:.1e}"))).collect()
    }

    fn json(bin: &Bin<f64>) -> Value {
        json!({"index": bin.index, "re": bin.value.re, "im": bin.value.im})
    }

    fn bound_json(bound: &f64) -> Value {
        json!(bound)
    }
}

/// A finished search.
struct Run<'a, C: Searching> {
    command: &'a C,
    input: Input<'a>,
    recording: Recording,
    readout: Readout,
    found: Found<Vec<C::Item>>,
    /// One for each item, if they were sampled.
    bounds: Vec<C::Bound>,
    seconds: f64,
}

impl<'a, C: Searching> Run<'a, C> {
    fn new(command: &'a C, common: &'a Common, sampling: &Sampling) -> Result<Self, Failure> {
        if sampling.sampled && !common.device.allows_cpu() {
            return Err(Failure::Usage(
                "--sampled reads a file on the CPU, so --device must allow that".into(),
            ));
        }
        let mut input = Input::new(common, sampling.sampled)?;
        let recording = input.recording()?;
        let readout = Readout::new(common, recording.header(), recording.channel(), recording.frames());
        let (found, bounds, seconds) = input.watch("searching", || {
            let sample = || {
                if sampling.sampled { command.sample(&input, &recording, sampling.seed) } else { Ok(None) }
            };
            let (sampled, sampling) = input.time(sample)?;
            if let Some(sampled) = sampled {
                let bounds = sampled.iter().map(|entry| entry.bound).collect();
                return Ok((
                    sampled.map(|list| list.iter().map(|entry| entry.item).collect()),
                    bounds,
                    sampling,
                ));
            }
            let mut search = command.plan(&input, &recording)?;
            input
                .time(|| search.run(&recording))
                .map(|(found, seconds)| (found, Vec::new(), sampling + seconds))
        })?;
        let run = Self { command, input, recording, readout, found, bounds, seconds };
        if common.verify == Some(Verify::Paranoid) && !run.bounds.is_empty() {
            run.input.watch("confirming", || C::confirm(&run))?;
        }
        crate::output::warn_of_failures(run.found.report.device);
        if command.is_open_ended() && run.found.len() == MOST_FOUND {
            crate::output::warn(format!(
                "the list stops at {MOST_FOUND} {}; give -k a larger number for more",
                C::NAME
            ));
        }
        Ok(run)
    }

    fn print(&self, out: &mut impl Write) -> Result<(), Failure> {
        let Self { readout, found, .. } = self;
        let (report, entries) =
            (&found.report, found.iter().zip(0..).map(|(item, place)| (item, self.bounds.get(place))));
        let limit = if let Evidence::Sampled { limit } = report.evidence { Some(limit) } else { None };
        if self.input.common.json {
            let mut fields = readout.fields(report, self.seconds);
            fields["load"] =
                json!(MODES.iter().find(|mode| mode.1 == self.recording.mode()).map(|mode| mode.0));
            limit.into_iter().for_each(|limit| fields["limit"] = json!(limit));
            let entry = |(item, bound): (_, Option<_>)| {
                let mut entry = C::json(item);
                bound.into_iter().for_each(|bound| entry["error_bound"] = C::bound_json(bound));
                entry
            };
            write_json(out, &fields, C::NAME, entries.map(entry))?;
        } else {
            let (title, milliseconds) = (readout.title(""), 1e3 * self.seconds);
            write!(out, "{title}\n{} on {} in {milliseconds:.3} ms", report.evidence, report.device)?;
            if let Some(limit) = limit {
                write!(
                    out,
                    ", from {} samples; no {} over {}",
                    report.samples_read,
                    C::SIZE,
                    significant(limit)
                )?;
            }
            let rows = entries.map(|(item, bound)| C::cells(readout, item, bound));
            let body = if found.is_empty() {
                format!("no {}", C::NAME)
            } else {
                table(C::headings(readout, limit.is_some()), rows)
            };
            writeln!(out, "\n\n{body}")?;
        }
        Ok(out.flush()?)
    }
}
