//! `peaks --frame`: the peaks of each frame, as soon as it has arrived.

use std::io::{self, IsTerminal, Write};

use serde_json::json;
use spectile::files::Frames;
use spectile::{Found, Peak};

use crate::args::PeaksCommand;
use crate::input::Input;
use crate::output::Failure;
use crate::plot::{self, Tracks};
use crate::readout::{Readout, peak_json, write_json};
use crate::table::line;

pub fn follow(command: &PeaksCommand, len: usize, out: &mut impl Write) -> Result<(), Failure> {
    let (mut input, hop) = (Input::new(&command.common, false)?, command.hop.unwrap_or(len));
    let (mut frames, channel) = input.load(|stream| {
        let channel = input.channel(stream.header())?;
        Ok((stream.into_frames(channel, len, hop)?, channel))
    })?;
    input.warn_of(frames.header());
    let readout = Readout::new(&command.common, frames.header(), channel, len);
    command.band.into_iter().for_each(|band| readout.warn_if_unreachable(band));

    let mut tracks = Tracks::default();
    let mut printer = Printer::new(command, &readout, hop);
    let mut run = || run(command, &input, &mut frames, &mut printer, &mut tracks, out);
    // Rows that scroll by are progress enough.
    let outcome = if io::stdout().is_terminal() { run() } else { input.watch("following", run) };
    input.warn_of(frames.header());
    if printer.frames == 0 {
        return outcome.and(Err(input.failure(format!("it has fewer samples than one frame of {len}"))));
    }
    command.plot.iter().try_for_each(|path| plot::tracks(path, &readout, &tracks))?;
    outcome
}

fn run(
    command: &PeaksCommand,
    input: &Input<'_>,
    frames: &mut Frames<'_>,
    printer: &mut Printer<'_>,
    tracks: &mut Tracks,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let (mut planned, is_live) = (None, input.may_be_live());
    for frame in frames {
        let frame = frame?;
        let search = match &mut planned {
            Some(search) => search,
            None => planned.insert(input.compute.search_peaks(&frame, command.job())?),
        };
        let (found, seconds) = input.time(|| search.run(&frame))?;
        printer.print(out, frame.start(), &found, seconds)?;
        if command.plot.is_some() {
            tracks.add(frame.start(), &found);
        }
        if is_live {
            out.flush()?;
        }
    }
    Ok(())
}

struct Printer<'a> {
    readout: &'a Readout,
    is_json: bool,
    hop: usize,
    headings: Vec<String>,
    widths: Vec<usize>,
    frames: u64,
}

impl<'a> Printer<'a> {
    fn new(command: &PeaksCommand, readout: &'a Readout, hop: usize) -> Self {
        let when = if readout.rate.is_some() { "start (s)" } else { "start" };
        let headings = [vec![when.into()], readout.peak_headings()].concat();
        // Rows are printed as they come, so the widths cannot follow them.
        let widths = headings
            .iter()
            .map(|heading| heading.len().max(if heading.starts_with("radio") { 14 } else { 12 }))
            .collect();
        Self { readout, is_json: command.common.json, hop, headings, widths, frames: 0 }
    }

    fn print(
        &mut self,
        out: &mut impl Write,
        start: u64,
        found: &Found<Vec<Peak>>,
        seconds: f64,
    ) -> io::Result<()> {
        let (readout, report, rate) = (self.readout, &found.report, self.readout.rate.unwrap_or(1.0));
        self.frames += 1;
        if self.is_json {
            let mut fields = readout.fields(report, seconds);
            fields["start"] = json!(start);
            fields["time"] = json!(readout.rate.map(|rate| start as f64 / rate));
            return write_json(out, &fields, "peaks", found.iter().map(peak_json));
        }
        if self.frames == 1 {
            let (title, headings) = (readout.title("frames of "), line(&self.headings, &self.widths));
            writeln!(
                out,
                "{title}\n{} on {}, a frame every {} samples\n\n{headings}",
                report.evidence, report.device, self.hop
            )?;
        }
        let digits = if readout.rate.is_some() {
            (1.0 - (self.hop as f64 / rate).log10()).ceil().clamp(0.0, 15.0)
        } else {
            0.0
        };
        let when = vec![format!("{:.*}", digits as usize, start as f64 / rate)];
        let rows = found
            .iter()
            .map(|peak| readout.peak_cells(peak))
            .chain(found.is_empty().then(|| vec!["-".into()]));
        rows.into_iter()
            .try_for_each(|cells| writeln!(out, "{}", line(&[when.clone(), cells].concat(), &self.widths)))
    }
}
