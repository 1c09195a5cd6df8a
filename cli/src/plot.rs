//! `--plot`: a spectrum with its peaks labelled, or the peaks' tracks over time, as SVG.

use std::error::Error;
use std::ops::Range;
use std::path::Path;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use spectile::Peak;
use spectile::files::Envelope;

use crate::output::Failure;
use crate::readout::Readout;

const SIZE: (u32, u32) = (1100, 600);
/// About one for each pixel.
pub const POINTS: usize = 1000;
/// A plot of tracks keeps every other frame once it has more dots than this.
const MOST_DOTS: usize = 20_000;
/// The levels that the colours of the tracks span, in dB.
const DEPTH: f64 = 60.0;
const FONT: &str = "sans-serif";
const LINE: RGBColor = RGBColor(31, 100, 170);
const MARK: RGBColor = RGBColor(200, 60, 30);
const NOTE: RGBColor = RGBColor(90, 90, 90);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn<T = ()> = Result<T, Box<dyn Error>>;

/// An axis, with its values divided by a power of 1000 so that its labels are short.
struct Scale {
    range: Range<f64>,
    factor: f64,
    title: String,
}

impl Scale {
    fn new(name: &str, unit: Option<&str>, low: f64, high: f64) -> Self {
        let largest = low.abs().max(high.abs());
        let thousands = if unit.is_some() && largest > 0.0 {
            (largest / 5.0).log10().div_euclid(3.0) as i32 + i32::from(largest < 5.0 && largest > 0.5)
        } else {
            0
        };
        let prefixes = ["p", "n", "µ", "m", "", "k", "M", "G", "T"];
        let prefix = prefixes
            .get((thousands + 4) as usize)
            .map_or(format!("1e{} ", 3 * thousands), |&prefix| prefix.to_owned());
        let factor = 1000_f64.powi(thousands);
        // An axis of no length has no labels to find.
        let pad = if high - low > 1e-9 * largest { 0.0 } else { (1e-6 * largest / factor).max(1e-6) };
        let title = unit.map_or(name.into(), |unit| format!("{name} ({prefix}{unit})"));
        Self { range: low / factor - pad..high / factor + pad, factor, title }
    }

    fn of_frequency(readout: &Readout, low: f64, high: f64) -> Self {
        let name =
            readout.centre().map_or("frequency".into(), |centre| format!("offset from {} MHz", centre / 1e6));
        match readout.rate {
            Some(_) => Self::new(&name, Some("Hz"), low, high),
            None => Self::new("cycles per sample", None, low, high),
        }
    }

    /// A value to a ten-thousandth of the axis or so, without trailing zeros.
    fn label(&self, value: f64) -> String {
        let digits = (4.0 - (self.range.end - self.range.start).log10()).ceil().clamp(0.0, 15.0) as usize;
        let text = format!("{value:.digits$}");
        let text = if digits > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
        if text == "-0" { "0".into() } else { text.into() }
    }
}

fn decibels(amplitude: f64) -> f64 {
    20.0 * amplitude.max(f64::MIN_POSITIVE).log10()
}

fn extremes(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Draws the titles, lets `draw` do the rest, and writes the file.
fn save(
    path: &Path,
    [title, note]: [String; 2],
    draw: impl FnOnce(&Area<'_>) -> Drawn,
) -> Result<(), Failure> {
    let mut svg = String::new();
    let drawn = || {
        let page = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        page.fill(&WHITE)?;
        // XML has no way to write most control characters.
        let title = title
            .replace(|letter: char| letter.is_control() || matches!(letter, '\u{FFFE}' | '\u{FFFF}'), " ");
        let size = (2600 / title.chars().count().max(1)).clamp(9, 19) as u32;
        page.draw_text(&title, &(FONT, size).into_text_style(&page), (20, 12))?;
        page.draw_text(&note, &(FONT, 15).into_text_style(&page).color(&NOTE), (20, 36))?;
        draw(&page.margin(60, 10, 10, 30))?;
        Ok::<_, Box<dyn Error>>(page.present()?)
    };
    let saved = { drawn }().and_then(|()| Ok(std::fs::write(path, svg)?));
    saved
        .map_err(|error| Failure::Message(format!("could not write the plot to {}: {error}", path.display())))
}

fn axes<'a, 'b>(area: &'a Area<'b>, x: &Scale, y: &Scale) -> Drawn<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .x_label_area_size(48)
        .y_label_area_size(75)
        .build_cartesian_2d(x.range.clone(), y.range.clone())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style((FONT, 16))
        .axis_desc_style((FONT, 18))
        .x_desc(&x.title)
        .y_desc(&y.title)
        .x_label_formatter(&|&value| x.label(value))
        .y_label_formatter(&|&value| y.label(value))
        .draw()?;
    Ok(chart)
}

/// The frequencies to draw, in cycles per sample. With no band, a real signal's axis ends soon after its peaks.
pub fn span(readout: &Readout, band: Option<(f64, f64)>, peaks: &[Peak]) -> (f64, f64) {
    let highest =
        peaks.iter().map(|peak| peak.frequency).reduce(f64::max).filter(|_| !readout.header.is_complex());
    let (low, high) =
        band.unwrap_or((f64::NEG_INFINITY, highest.map_or(f64::INFINITY, |highest| 1.5 * highest)));
    let rate = readout.rate.unwrap_or(1.0);
    (low / rate, high / rate)
}

pub fn spectrum(path: &Path, readout: &Readout, envelope: &Envelope, peaks: &[Peak]) -> Result<(), Failure> {
    let rate = readout.rate.unwrap_or(1.0);
    let curve: Vec<_> =
        envelope.points.iter().map(|&(cycles, amplitude)| (cycles * rate, decibels(amplitude))).collect();
    let marks = || peaks.iter().map(|peak| (peak.frequency, decibels(peak.amplitude)));
    let all = || curve.iter().copied().chain(marks());
    let (low, high) = extremes(all().map(|point| point.0)).unwrap_or((0.0, 0.5 * rate));
    let x = Scale::of_frequency(readout, low, high);

    // The axis goes down to the noise, and not into the odd deep null. Silence gets an axis all the same.
    let mut levels: Vec<_> = all().map(|point| point.1).filter(|level| level.abs() < 6100.0).collect();
    levels.sort_by(f64::total_cmp);
    let top = levels.last().copied().unwrap_or(0.0);
    let weakest = marks().fold(
        levels.get(levels.len() / 50).map_or(-100.0, |&level| level.max(top - 160.0)),
        |least, mark| least.min(mark.1),
    );
    let bottom = weakest.min(top - 20.0) - 5.0;
    let y = Scale::new("amplitude (dB, where 1 is 0 dB)", None, bottom, top + 0.16 * (top - bottom));

    let note = match envelope.segments {
        1 => "the windowed spectrum, with its peaks".into(),
        segments => format!(
            "the peaks of the whole signal, over the RMS spectrum of {segments} segments of {} samples",
            envelope.segment_len
        ),
    };
    save(path, [readout.title(""), note], |area| {
        let mut chart = axes(area, &x, &y)?;
        chart.draw_series(LineSeries::new(
            curve.iter().map(|point| (point.0 / x.factor, point.1.max(bottom))),
            LINE,
        ))?;
        chart.draw_series(marks().map(|mark| Circle::new((mark.0 / x.factor, mark.1), 3, MARK.filled())))?;
        let base = area.get_base_pixel();
        let spots: Vec<_> = marks().map(|mark| chart.backend_coord(&(mark.0 / x.factor, mark.1))).collect();
        let texts = marks().map(|mark| x.label(mark.0 / x.factor));
        label(area, spots.iter().map(|spot| (spot.0 - base.0, spot.1 - base.1)).collect(), texts)
    })
}

/// Puts each text near its spot, strongest first, where it covers no other. One with no such place is left out.
fn label(area: &Area<'_>, spots: Vec<(i32, i32)>, texts: impl Iterator<Item = String>) -> Drawn {
    const MOST_LABELS: usize = 60;
    let style = (FONT, 15).into_text_style(area).color(&MARK).pos(Pos::new(HPos::Center, VPos::Center));
    let (width, _) = area.dim_in_pixel();
    // Each is a middle and half a width.
    let mut taken: Vec<_> = spots.iter().take(MOST_LABELS).map(|&spot| (spot, 2)).collect();
    for (spot, text) in spots.into_iter().zip(texts).take(MOST_LABELS) {
        let half = 4 * text.chars().count() as i32 + 3;
        let places = (0..12)
            .flat_map(|row| [0, 1, -1].map(|side| (spot.0 + side * (half + 10), spot.1 - 15 - 16 * row)));
        let mut places = places
            .map(|place| (place.0.clamp(80 + half, width as i32 - half), place.1))
            .filter(|place| place.1 > 6);
        let is_free = |place: &(i32, i32)| {
            taken.iter().all(|(other, reach)| {
                (other.0 - place.0).abs() > half + reach || (other.1 - place.1).abs() > 14
            })
        };
        let Some(place) = places.find(is_free) else { continue };
        if place != (spot.0, spot.1 - 15) {
            area.draw(&PathElement::new(
                [spot, (spot.0.clamp(place.0 - half, place.0 + half), place.1 + 6)],
                MARK.mix(0.5),
            ))?;
        }
        area.draw_text(&text, &style, place)?;
        taken.push((place, half));
    }
    Ok(())
}

/// The peaks of a stream's frames, thinned so that they take bounded memory.
#[derive(Default)]
pub struct Tracks {
    /// Each with its frame's number and first sample.
    dots: Vec<(u64, u64, Peak)>,
    frames: u64,
    last_start: u64,
    /// One frame in two to this power is kept.
    thinning: u32,
}

impl Tracks {
    pub fn add(&mut self, start: u64, peaks: &[Peak]) {
        if self.frames.trailing_zeros() >= self.thinning {
            self.dots.extend(peaks.iter().take(MOST_DOTS / 4).map(|&peak| (self.frames, start, peak)));
        }
        while self.dots.len() > MOST_DOTS {
            self.thinning += 1;
            self.dots.retain(|dot| dot.0.trailing_zeros() >= self.thinning);
        }
        (self.frames, self.last_start) = (self.frames + 1, start);
    }
}

/// From pale for the weakest to dark for the strongest.
fn shade(strength: f64) -> RGBColor {
    let stops = [[250.0, 215.0, 120.0], [215.0, 80.0, 70.0], [40.0, 15.0, 90.0]];
    let place = 2.0 * strength.clamp(0.0, 1.0);
    let (lower, share) = if place < 1.0 { (0, place) } else { (1, place - 1.0) };
    let part = |part: usize| (stops[lower][part] * (1.0 - share) + stops[lower + 1][part] * share) as u8;
    RGBColor(part(0), part(1), part(2))
}

pub fn tracks(path: &Path, readout: &Readout, tracks: &Tracks) -> Result<(), Failure> {
    let (rate, len) = (readout.rate.unwrap_or(1.0), readout.samples as f64);
    let name = if readout.rate.is_some() { "time" } else { "sample" };
    let x = Scale::new(name, readout.rate.map(|_| "s"), 0.0, (tracks.last_start as f64 + len) / rate);
    let (low, high) = extremes(tracks.dots.iter().map(|dot| dot.2.frequency)).unwrap_or((0.0, 0.5 * rate));
    let margin = (0.05 * (high - low)).max(0.05 * rate / len);
    let y = Scale::of_frequency(
        readout,
        if readout.header.is_complex() { low - margin } else { (low - margin).max(0.0) },
        high + margin,
    );
    let (weakest, top) =
        extremes(tracks.dots.iter().map(|dot| decibels(dot.2.amplitude))).unwrap_or((0.0, 0.0));
    let depth = (top - weakest).clamp(10.0, DEPTH);

    let mut note = format!("the peaks of {} frames, each at its frame's middle", tracks.frames);
    note.extend(
        (tracks.thinning > 0).then(|| format!("; one frame in {} is drawn", 1_u64 << tracks.thinning)),
    );
    save(path, [readout.title("frames of "), note], |area| {
        let (left, right) = area.split_horizontally(SIZE.0 - 130);
        // The strongest go on top.
        let mut dots: Vec<_> = tracks.dots.iter().collect();
        dots.sort_by(|a, b| a.2.amplitude.total_cmp(&b.2.amplitude));
        let radius = if tracks.frames > 300 { 2 } else { 3 };
        axes(&left, &x, &y)?.draw_series(dots.into_iter().map(|&(_, start, peak)| {
            let place = ((start as f64 + 0.5 * len) / rate / x.factor, peak.frequency / y.factor);
            Circle::new(place, radius, shade(1.0 + (decibels(peak.amplitude) - top) / depth).filled())
        }))?;
        let style = (FONT, 15).into_text_style(&right).pos(Pos::new(HPos::Left, VPos::Center));
        right.draw_text("amplitude", &style, (24, 8))?;
        for step in 0..5 {
            let (below, height) = (f64::from(step) / 4.0, 32 + 22 * step);
            right.draw(&Circle::new((30, height), 5, shade(1.0 - below).filled()))?;
            right.draw_text(&format!("{:.0} dB", top - below * depth), &style, (42, height))?;
        }
        Ok(())
    })
}
