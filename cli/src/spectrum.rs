//! The `peaks` and `bins` commands, on a whole signal.

use std::io::Write;
use std::time::Instant;

use serde_json::{Value, json};
use spectile::files::Search;
use spectile::{Bins, FileError, Found, Peaks, Recording};

use crate::args::{BinsCommand, Common, MODES, PeaksCommand};
use crate::input::Input;
use crate::output::Failure;
use crate::plot;
use crate::readout::{Readout, peak_json, write_json};
use crate::table::{significant, table};

impl PeaksCommand {
    pub fn job(&self) -> Peaks {
        let job = Peaks::top(self.k).window(self.window).min_amplitude(self.min_amplitude.unwrap_or(0.0));
        let job = self.band.map_or(job, |(low, high)| job.band(low, high));
        self.common.rate.map_or(job, |rate| job.rate(rate))
    }
}

pub fn peaks(command: &PeaksCommand, out: &mut impl Write) -> Result<(), Failure> {
    let run =
        Run::new(&command.common, |recording, input| recording.search_peaks(&input.compute, command.job()))?;
    let readout = &run.readout;
    command.band.into_iter().for_each(|band| readout.warn_if_unreachable(band));
    // The plot is made even if the reader has left.
    let printed =
        run.print(out, "peaks", peak_json, readout.peak_headings(), |peak| readout.peak_cells(peak));
    if let Some(path) = &command.plot {
        let span = plot::span(readout, command.band, &run.found);
        let envelope =
            run.input.watch("drawing", || run.recording.envelope(command.window, span, plot::POINTS))?;
        plot::spectrum(path, readout, &envelope, &run.found)?;
    }
    printed
}

pub fn bins(command: &BinsCommand, out: &mut impl Write) -> Result<(), Failure> {
    let run = Run::new(&command.common, |recording, input| {
        recording.search_bins(&input.compute, Bins::top(command.k))
    })?;
    let (readout, len) = (&run.readout, run.recording.frames());
    let headings = [
        vec!["bin".into()],
        readout.frequency_headings(),
        ["magnitude", "re", "im"].map(String::from).into(),
    ];
    let entry =
        |bin: &spectile::Bin<f64>| json!({"index": bin.index, "re": bin.value.re, "im": bin.value.im});
    run.print(out, "bins", entry, headings.concat(), |bin| {
        let negative = run.recording.is_complex() && 2 * bin.index >= len;
        let frequency = (bin.index as f64 / len as f64 - f64::from(negative)) * readout.rate.unwrap_or(1.0);
        let values = [bin.value.norm(), bin.value.re, bin.value.im].map(significant);
        [vec![bin.index.to_string()], readout.frequency_cells(frequency), values.into()].concat()
    })
}

/// A finished search.
struct Run<'a, Item> {
    common: &'a Common,
    input: Input<'a>,
    recording: Recording,
    readout: Readout,
    found: Found<Vec<Item>>,
    seconds: f64,
}

impl<'a, Item> Run<'a, Item> {
    fn new(
        common: &'a Common,
        plan: impl FnOnce(&Recording, &Input<'_>) -> Result<Search<Item>, FileError>,
    ) -> Result<Self, Failure> {
        let mut input = Input::new(common)?;
        let recording = input.recording()?;
        let readout = Readout::new(common, recording.header(), recording.channel(), recording.frames());
        let (found, seconds) = input.watch("searching", || {
            let (mut search, start) = (plan(&recording, &input)?, Instant::now());
            search.run(&recording).map(|found| (found, start.elapsed().as_secs_f64()))
        })?;
        Ok(Self { common, input, recording, readout, found, seconds })
    }

    fn print(
        &self,
        out: &mut impl Write,
        name: &str,
        entry: impl Fn(&Item) -> Value,
        headings: Vec<String>,
        cells: impl Fn(&Item) -> Vec<String>,
    ) -> Result<(), Failure> {
        let report = &self.found.report;
        if self.common.json {
            let mut fields = self.readout.fields(report, self.seconds);
            fields["load"] =
                json!(MODES.iter().find(|mode| mode.1 == self.recording.mode()).map(|mode| mode.0));
            write_json(out, &fields, name, self.found.iter().map(entry))?;
        } else {
            let body = if self.found.is_empty() {
                format!("no {name}")
            } else {
                table(headings, self.found.iter().map(cells))
            };
            let (title, milliseconds) = (self.readout.title(""), 1e3 * self.seconds);
            writeln!(
                out,
                "{title}\n{} on {} in {milliseconds:.3} ms\n\n{body}",
                report.evidence, report.device
            )?;
        }
        Ok(out.flush()?)
    }
}
