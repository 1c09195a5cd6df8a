//! A panel on a GPU.

use pollster::block_on;
use spectile_core::backend::Request;
use spectile_core::{Complex, Error};

use super::{Cut, OnDevice};
use crate::check::{self, Family};
use crate::context::Context;
use crate::fft::{
    Feed, Input, Keep, Layout, Loading, Panel, Rows, Strides, Sweeper, Tiler, fitting_signals, gather,
};
use crate::kind::Kind;
use crate::pool::Buffer;

/// Sends a panel's samples, if there is room to keep them.
pub fn send(context: &Context, feed: &Feed<'_>, cut: &Cut, panel: Panel) -> Result<Option<Buffer>, Error> {
    block_on(check::ensure(context, Family::Searches))?;
    let (len, capacity) = (panel.within(cut.geometry.len), panel.within(cut.geometry.padded()));
    let fits = fitting_signals(context, feed.kind(), capacity, context.room()) > 0;
    fits.then(|| Feed::Panel(feed, panel).upload(context, len, capacity)).transpose()
}

pub struct GpuPanel<'a> {
    context: &'a Context,
    layout: Layout,
    input: Input<'a>,
    parts: usize,
    rows: Option<Rows>,
}

impl<'a> GpuPanel<'a> {
    /// The device has `panels` of this signal, which share its memory.
    pub fn new(
        (context, panels): (&'a Context, usize),
        request: &Request,
        (cut, panel): (Cut, Panel),
        (feed, sent): (&'a Feed<'a>, Option<&'a Buffer>),
    ) -> Result<Self, Error> {
        let tiler = Tiler { is_double: feed.kind().transforms_in_double(), shared_bytes: cut.shared_bytes };
        let passes = (tiler, tiler.tile(cut.parts, usize::MAX >> 1).into_iter().collect());
        let layout = Layout::new(context, (request, cut.geometry), panel, passes, context.room() / panels);
        let layout = layout.map_err(|needed| context.too_little(needed.saturating_mul(panels)))?;
        let input = sent.map_or(Input::Fed(Feed::Panel(feed, panel)), |sent| {
            Input::Resident(sent, Strides::packed(feed.kind(), 0))
        });
        Ok(Self { context, layout, input, parts: cut.parts, rows: None })
    }

    fn sweeper(&self) -> Sweeper<'_> {
        Sweeper { context: self.context, layout: &self.layout, signals: 1 }
    }

    fn read(&self, buffer: &Buffer, len: usize) -> Result<Vec<f64>, Error> {
        match self.layout.is_double() {
            true => block_on(self.context.read(buffer, len)),
            false => block_on(self.context.read::<f32>(buffer, len))
                .map(|values| values.into_iter().map(f64::from).collect()),
        }
    }
}

impl OnDevice for GpuPanel<'_> {
    fn limits(&self) -> [usize; 2] {
        let Layout { slots, small_bytes, .. } = self.layout;
        [
            slots.min(small_bytes / (self.parts * self.layout.real_bytes())),
            small_bytes / (2 * self.layout.complex_bytes()),
        ]
    }

    fn probe(&mut self, loading: Loading) -> Result<Vec<f64>, Error> {
        self.read(&self.sweeper().sweep(self.input, loading, Keep::Probe)?, self.layout.geometry.buckets())
    }

    fn sweep(&mut self, loading: Loading, keep: &[u32]) -> Result<Vec<f64>, Error> {
        self.rows = None;
        let sweeper = self.sweeper();
        let mut rows = sweeper.rows_for(keep)?;
        let energies = sweeper.sweep(self.input, loading, Keep::Rows(&rows, None))?;
        sweeper.open(&mut rows)?;
        let of_parts = sweeper.part_energies(&rows, keep.len())?;
        let energies = [
            self.read(&energies, self.layout.geometry.buckets())?,
            self.read(&of_parts, keep.len() * self.parts)?,
        ];
        self.rows = Some(rows);
        Ok(energies.concat())
    }

    fn gather(&mut self, parts: &[usize]) -> Result<Vec<Complex<f64>>, Error> {
        let (layout, width, rows) =
            (&self.layout, self.layout.panel.width, self.rows.as_ref().ok_or(Error::Empty)?);
        let run = |(number, part): (usize, &usize)| {
            [part / self.parts * layout.row_len() + part % self.parts, width, number * width]
        };
        let runs: Vec<_> =
            parts.iter().enumerate().map(run).map(|run| run.map(|number| number as u32)).collect();
        let gathered = self.context.allocate(parts.len() * width * layout.complex_bytes())?;
        gather(
            self.context,
            (&rows.values, Kind::float(layout.is_double(), 2)),
            self.parts as isize,
            &runs,
            &gathered,
        )?;
        Ok(bytemuck::pod_collect_to_vec(&self.read(&gathered, 2 * parts.len() * width)?))
    }
}
