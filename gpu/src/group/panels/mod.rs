//! One sparse FFT split by panels.
//!
//! Sending kept rows between devices would take longer than the sweep. So the signal is cut in two levels. A
//! device sweeps its panel, and transforms its share of each kept row once more, which parts every bucket into
//! up to 1024 smaller ones. Only their energies, and the few of them that can hold a winner, go to the host.

mod merger;
mod on_cpu;
mod on_gpu;

use std::ops::Range;

pub use merger::Merger;
use on_cpu::CpuPanel;
use on_gpu::GpuPanel;
use spectile_core::backend::{Geometry, Request, Searcher, Source};
use spectile_core::{Complex, Error, Found, Item, Job, Sample};
use spectile_std::Cpu;

use super::Member;
use super::crew::{Crew, Task};
use crate::fft::{Bytes, Feed, Loading, Panel, Tiler, tiler};
use crate::kind::Kind;
use crate::pool::Buffer;

/// How many times longer the CPU takes over a panel than over a whole signal of that size.
pub const CPU_HANDICAP: f64 = 3.0;

/// A signal as `rows · parts` rows of `columns`. Part `q` of bucket `b` holds the places `q + parts · m` of its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// As the search sees it.
    pub geometry: Geometry,
    /// How many parts a bucket has.
    pub parts: usize,
    /// How many bins a part has. Panels are ranges of these columns.
    pub columns: usize,
    shared_bytes: usize,
}

impl Cut {
    /// The cut for a signal that is padded to `padded`, and workgroups with this much shared memory.
    pub fn new((len, padded): (usize, usize), complex: bool, is_double: bool, shared_bytes: usize) -> Self {
        let longest = |len: usize, leaving: usize| {
            let lengths = Tiler { is_double, shared_bytes }.lengths(len);
            lengths.into_iter().rfind(|&rows| len / rows >= leaving).unwrap_or(1)
        };
        let rows = longest(padded, 64);
        let (geometry, parts) =
            (Geometry { len, rows, columns: padded / rows, complex }, longest(padded / rows, 1024));
        Self { geometry, parts, columns: geometry.columns / parts, shared_bytes }
    }

    /// One that all of a crew can do, unless the signal is too short.
    pub(super) fn for_crew(crew: &Crew<'_>, request: &Request, kind: Kind, len: usize) -> Option<Self> {
        let gpus = crew.places().filter_map(|place| crew.members[place].gpu.as_ref());
        let shared_bytes = gpus.map(|gpu| tiler(&gpu.0, kind).shared_bytes).min()?;
        Some(Self::new((len, request.padded()), kind.width == 2, kind.transforms_in_double(), shared_bytes))
            .filter(|cut| cut.geometry.rows > 1)
    }

    /// Panels start at even columns, so that real ones can be paired.
    fn units(&self) -> usize {
        self.columns.div_ceil(2)
    }

    fn panel(&self, units: &Range<usize>) -> Panel {
        Panel {
            pitch: self.columns,
            first: 2 * units.start,
            width: self.columns.min(2 * units.end) - 2 * units.start,
        }
    }
}

/// All the panels of a signal. Each answer has an entry for each panel, from left to right.
pub trait Panels {
    /// Estimates of each bucket's energy.
    fn probe(&mut self, loading: Loading) -> Result<Vec<Vec<f64>>, Error>;
    /// Keeps these buckets' rows, and gives each bucket's energy and then that of each part of those rows.
    fn sweep(&mut self, loading: Loading, keep: &[u32]) -> Result<Vec<Vec<f64>>, Error>;
    /// The panel's columns of each of these parts, which are numbered slot by slot.
    fn gather(&mut self, parts: &[usize]) -> Result<Vec<Vec<Complex<f64>>>, Error>;
}

/// One panel on its device, as in [`Panels`].
trait OnDevice: Send {
    /// How many rows it can keep, and how many values it can gather at once.
    fn limits(&self) -> [usize; 2];
    fn probe(&mut self, loading: Loading) -> Result<Vec<f64>, Error>;
    fn sweep(&mut self, loading: Loading, keep: &[u32]) -> Result<Vec<f64>, Error>;
    fn gather(&mut self, parts: &[usize]) -> Result<Vec<Complex<f64>>, Error>;
}

/// Who has which panel, each with its samples if they stay on its GPU.
#[derive(Default)]
pub struct Held {
    cut: Option<Cut>,
    pub tasks: Vec<Task<Option<Buffer>>>,
}

struct Working<'a, 'crew> {
    crew: &'a mut Crew<'crew>,
    tasks: Vec<Task<Box<dyn OnDevice + 'a>>>,
}

impl Panels for Working<'_, '_> {
    fn probe(&mut self, loading: Loading) -> Result<Vec<Vec<f64>>, Error> {
        self.crew.each(&mut self.tasks, |_, _, panel| panel.probe(loading))
    }

    fn sweep(&mut self, loading: Loading, keep: &[u32]) -> Result<Vec<Vec<f64>>, Error> {
        self.crew.each(&mut self.tasks, |_, _, panel| panel.sweep(loading, keep))
    }

    fn gather(&mut self, parts: &[usize]) -> Result<Vec<Vec<Complex<f64>>>, Error> {
        self.crew.each(&mut self.tasks, |_, _, panel| panel.gather(parts))
    }
}

/// Runs a search. If a device fails, its panel is sent to the others, and the search starts again.
pub fn search<S: Sample, J: Job>(
    crew: &mut Crew<'_>,
    searcher: &Searcher<S, J>,
    cut: Cut,
    (feed, source): (Feed<'_>, &dyn Source<S::Real>),
    cpu: &Cpu,
    held: &mut Held,
) -> Result<Found<Vec<Item<S, J>>>, Error> {
    let is_staffed = held.tasks.iter().all(|task| crew.places().any(|place| place == task.place));
    if held.cut != Some(cut) || !is_staffed || held.tasks.is_empty() {
        *held = Held { cut: Some(cut), tasks: crew.assign(0..cut.units(), true) };
    }
    let signal = (searcher.request(), Kind::of::<S>()?, &feed, &source as &dyn Bytes);
    loop {
        let outcome =
            start(crew, &mut held.tasks, cut, signal, cpu).and_then(|(mut working, [slots, gathered])| {
                let mut scratch = crate::zeroed(searcher.request().search_bytes(&cut.geometry, slots))?;
                let mut merger = Merger::new(&mut working, cut, slots, gathered.min(cpu.memory_cap() / 128));
                Ok(searcher.run_on(&mut merger, source, &mut scratch)?.map(<[_]>::to_vec))
            });
        match outcome {
            Err(error) => crew.recover(error, &mut held.tasks, true)?,
            found => return found,
        }
    }
}

/// Sends the panels that are not yet on their GPUs, and lays each out. Also gives the least of their limits.
fn start<'a, 'crew>(
    crew: &'a mut Crew<'crew>,
    tasks: &'a mut [Task<Option<Buffer>>],
    cut: Cut,
    (request, kind, feed, source): (&Request, Kind, &'a Feed<'a>, &'a dyn Bytes),
    cpu: &'a Cpu,
) -> Result<(Working<'a, 'crew>, [usize; 2]), Error> {
    let send = |member: &Member, units: &Range<usize>, samples: &mut Option<Buffer>| match &member.gpu {
        Some(gpu) if samples.is_none() => {
            on_gpu::send(&gpu.0, feed, &cut, cut.panel(units)).map(|sent| *samples = sent)
        }
        _ => Ok(()),
    };
    crew.each(tasks, send)?;
    let (tasks, members, mut limits) = (&*tasks, crew.members, [cut.geometry.buckets(), usize::MAX]);
    let lay_out = |task: &'a Task<Option<Buffer>>| {
        let (panel, panels) =
            (cut.panel(&task.units), tasks.iter().filter(|other| other.place == task.place).count());
        let state: Box<dyn OnDevice + 'a> = match &members[task.place].gpu {
            Some(gpu) => {
                Box::new(GpuPanel::new((&gpu.0, panels), request, (cut, panel), (feed, task.state.as_ref()))?)
            }
            None if kind.transforms_in_double() => {
                Box::new(CpuPanel::<f64>::new((cpu, panels), request, (cut, panel), source)?)
            }
            None => Box::new(CpuPanel::<f32>::new((cpu, panels), request, (cut, panel), source)?),
        };
        let [slots, values] = state.limits();
        limits = [limits[0].min(slots), limits[1].min(values / panel.width * cut.columns)];
        Ok(Task { place: task.place, units: task.units.clone(), state })
    };
    let tasks = tasks.iter().map(lay_out).collect::<Result<_, Error>>()?;
    Ok((Working { crew, tasks }, limits))
}
