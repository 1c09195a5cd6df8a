//! Queues the column pass, and the passes that open the rows it kept. Nothing here waits for the device.

use spectile_core::{Complex, Error};

use super::feed::{Feed, Input, Panel, Strides, gather_chunked};
use super::layout::Layout;
use super::tables::{Table, fine_bits};
use crate::context::Context;
use crate::kernels::{Launch, THREADS};
use crate::kind::Kind;
use crate::pool::Buffer;

/// What is done to each sample as it is loaded, as in core's `Load`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loading {
    /// A power of two.
    pub scale: f64,
    /// What is then subtracted.
    pub offset: Complex<f64>,
}

impl Loading {
    pub(crate) const PLAIN: Self = Self { scale: 1.0, offset: Complex::ZERO };

    pub(crate) fn of<T: spectile_core::Real>(load: &spectile_core::backend::Load<'_, T>) -> Self {
        Self { scale: load.scale.into(), offset: Complex::new(load.offset.re.into(), load.offset.im.into()) }
    }
}

/// Rows on the device. Each signal has `slots`, which it fills from the first.
pub struct Rows {
    pub values: Buffer,
    /// The slot of each bucket, and the bucket in each slot. None is all ones.
    pub slot_of: Buffer,
    pub bucket_in: Buffer,
    pub slots: usize,
}

/// One job's kernels.
#[derive(Clone, Copy)]
pub struct Sweeper<'a> {
    pub context: &'a Context,
    pub layout: &'a Layout,
    pub signals: usize,
}

/// What a sweep gives besides energies.
#[derive(Clone, Copy)]
pub enum Keep<'a> {
    /// Nothing, and the energies are estimates from a few columns.
    Probe,
    /// Rows. If there is a list of found bins, with its length for one signal, it gets the bound on the others.
    Rows(&'a Rows, Option<(&'a Buffer, usize)>),
}

impl Sweeper<'_> {
    fn launch(&self, template: &'static str) -> Launch<'static> {
        Launch::new(template, self.layout.is_double())
    }

    /// Room for `slots` rows of each signal, and for tables that say which.
    pub fn rows(&self, slots: usize) -> Result<Rows, Error> {
        let Self { context, layout, signals } = *self;
        Ok(Rows {
            values: context.allocate(signals * slots * layout.row_len() * layout.complex_bytes())?,
            slot_of: context.allocate(4 * signals * layout.geometry.buckets())?,
            bucket_in: context.allocate(4 * signals * slots)?,
            slots,
        })
    }

    /// The same for the rows of these buckets of one signal.
    pub fn rows_for(&self, keep: &[u32]) -> Result<Rows, Error> {
        // Few different sizes, so that the pool has one of them.
        let slots =
            keep.len().max(1).next_multiple_of(16).min(self.layout.slots).min(self.layout.geometry.buckets());
        let (rows, mut bucket_in) = (self.rows(slots)?, keep.to_vec());
        let mut slot_of = vec![u32::MAX; self.layout.geometry.buckets()];
        (0..).zip(keep).for_each(|(slot, &bucket)| slot_of[bucket as usize] = slot);
        bucket_in.resize(slots, u32::MAX);
        self.context.write(&rows.slot_of, &slot_of)?;
        self.context.write(&rows.bucket_in, &bucket_in).map(|()| rows)
    }

    /// Gives each signal's energies.
    pub fn sweep(&self, input: Input<'_>, loading: Loading, keep: Keep<'_>) -> Result<Buffer, Error> {
        let Self { context, layout, signals } = *self;
        let (rows, row_len) = (layout.geometry.rows, layout.row_len());
        let energies = context.allocate(signals * layout.geometry.buckets() * layout.real_bytes())?;
        let kind = match input {
            Input::Resident(buffer, strides) => {
                let whole = Panel { pitch: row_len, first: 0, width: row_len };
                return self
                    .sweep_panel((buffer, strides), whole, loading, keep, &energies)
                    .map(|()| energies);
            }
            Input::Chunked(_, strides) => Kind::float(layout.is_double(), strides.kind.width),
            Input::Fed(feed) => feed.kind(),
        };
        let most = if matches!(keep, Keep::Probe) { 256 } else { row_len };
        let panel_bytes = (2 * layout.small_bytes).min(context.limits.binding_bytes);
        let width = (panel_bytes / (rows * kind.bytes())).min(most).max(2).min(row_len);
        let width = if width < row_len { width / 2 * 2 } else { width };
        // The last panel is held while the next is sent, so that the copy need not wait for its kernel.
        let mut _last = None;
        for first in (0..if matches!(keep, Keep::Probe) { 1 } else { row_len }).step_by(width) {
            let panel = Panel { pitch: row_len, first, width: width.min(row_len - first) };
            let len = panel.within(layout.panel.within(layout.geometry.len));
            let buffer = match input {
                Input::Fed(feed) => Feed::Panel(&feed, panel).upload(context, len, rows * width)?,
                Input::Chunked(storage, strides) => {
                    let buffer = context.allocate(rows * width * kind.bytes())?;
                    let runs = (0..len)
                        .step_by(panel.width)
                        .map(|start| (panel.global(start), panel.width.min(len - start)));
                    gather_chunked((storage, strides), runs, &buffer).map(|()| buffer)?
                }
                Input::Resident(..) => unreachable!("it has been swept whole"),
            };
            self.sweep_panel((&buffer, Strides::packed(kind, 0)), panel, loading, keep, &energies)?;
            _last = Some(buffer);
        }
        Ok(energies)
    }

    fn sweep_panel(
        &self,
        (input, strides): (&Buffer, Strides),
        panel: Panel,
        loading: Loading,
        keep: Keep<'_>,
        energies: &Buffer,
    ) -> Result<(), Error> {
        let Self { context, layout, signals } = *self;
        let (geometry, tile, kind, is_double) =
            (layout.geometry, &layout.sweep, strides.kind, layout.is_double());
        let len = panel.within(layout.panel.within(geometry.len));
        let tile_width = tile.columns << u32::from(layout.is_paired);
        let all_tiles = panel.width.div_ceil(tile_width);
        let tiles = if matches!(keep, Keep::Probe) { all_tiles.div_ceil(8).min(64) } else { all_tiles };
        let groups = self.groups(tiles);
        let partial = context.allocate(signals * groups * geometry.rows * layout.real_bytes())?;

        let are_pairs_packed = layout.is_paired
            && strides.sample == 1
            && (strides.first | strides.signal | len as isize) & 1 == 0;
        let in_packs = |offset: isize| offset >> u32::from(are_pairs_packed);
        let offset = if geometry.complex {
            loading.offset
        } else {
            Complex::new(1.0, f64::from(layout.is_paired)) * loading.offset.re
        };
        let (roots, zero) =
            (context.table(Table::Roots { order: tile.rows, is_double })?, context.table(Table::Zero)?);
        let window = layout
            .window
            .map(|window| context.table(Table::Window { window, geometry, panel: layout.panel, is_double }));
        let (window, unused) = (window.transpose()?, context.allocate(0)?);
        let (slots, slot_of, values) = match keep {
            Keep::Probe => (0, &*zero, &unused),
            Keep::Rows(rows, _) => (rows.slots, &rows.slot_of, &rows.values),
        };
        let launch = kind
            .input(tile.constants(self.launch("sweep")), 1, kind.width << u32::from(are_pairs_packed))
            .scaled(loading.scale)
            .constant("PAIRED", layout.is_paired)
            .constant("PACKED_PAIRS", are_pairs_packed)
            .constant("WINDOWED", window.is_some())
            .constant("TERMS", layout.window.map_or(0, |window| window.polynomial_len()))
            .constant("RECOMPUTES", window.is_some() || is_double)
            .with("zero", 0u32)
            .with("first", in_packs(strides.first))
            .with("stride", strides.sample)
            .with("row_stride", in_packs(strides.sample.wrapping_mul(panel.width as isize)))
            .with("signal_stride", in_packs(strides.signal))
            .with("len", len.min(u32::MAX as usize))
            .with("columns", panel.width)
            .with("first_column", panel.first)
            .with("row_len", layout.row_len())
            .with("tiles", tiles)
            .with("tile_step", all_tiles / tiles)
            .with("groups", groups)
            .with("buckets", geometry.buckets())
            .with("slots", slots)
            .with_float("offset_re", offset.re)
            .with_float("offset_im", offset.im)
            .buffers(
                [input, &roots, slot_of, values, &partial]
                    .into_iter()
                    .chain(window.as_deref())
                    .map(|buffer| &**buffer),
            );
        context.launch(
            launch,
            signals * groups,
            tiles.div_ceil(groups) * tile_width * tile.rows * kind.bytes(),
        )?;

        // By Parseval. A pair's two rows hold twice its columns' energy, and a whole real signal has half its bins.
        let mut factor = geometry.columns as f64
            * if layout.is_paired || (geometry.rows == 1 && !geometry.complex) { 0.5 } else { 1.0 };
        let (mut launch, mut judged) = (self.launch("energies"), None);
        match keep {
            Keep::Probe => factor *= layout.row_len() as f64 / (tiles * tile_width).min(panel.width) as f64,
            Keep::Rows(rows, found) => {
                let terms = tiles.div_ceil(groups) + groups + layout.row_len() / panel.width;
                (factor, judged) = (
                    factor * self.margin(terms),
                    found.map(|(found, len)| ([&*rows.slot_of, &**found], len)),
                );
            }
        }
        launch = launch
            .constant("SQUARES", false)
            .constant("JUDGES", judged.is_some())
            .buffers([&*partial, &**energies]);
        launch = launch
            .with("found_len", judged.map_or(0, |judged| judged.1))
            .buffers(judged.into_iter().flat_map(|judged| judged.0));
        launch = launch.with("is_paired", layout.is_paired).with("adds", panel.first > 0);
        self.add_columns(launch, [signals, groups, geometry.rows, geometry.buckets()], factor)
    }

    /// Covers the rounding of a sum of this many energies, and of the transforms that open the rows.
    fn margin(&self, terms: usize) -> f64 {
        1.0 + (terms + 1024) as f64 * if self.layout.is_double() { f64::EPSILON } else { f32::EPSILON.into() }
    }

    /// How many workgroups share a signal's tiles. Each writes its energies once, so they should be few, and a
    /// whole number of the waves that fill the device.
    fn groups(&self, tiles: usize) -> usize {
        let wave = self.context.info.compute_units.map_or(1024, |units| 2 * units as usize);
        let waves = (tiles * self.signals / (32 * wave)).clamp(1, 8);
        let fitting =
            self.layout.small_bytes / (self.signals * self.layout.geometry.rows * self.layout.real_bytes());
        (waves * wave / self.signals).max(tiles.div_ceil(1024)).min(fitting).clamp(1, tiles)
    }

    fn add_columns(
        &self,
        launch: Launch<'_>,
        [signals, parts, rows, buckets]: [usize; 4],
        factor: f64,
    ) -> Result<(), Error> {
        let lanes = (parts / 8).next_power_of_two().min(32);
        let launch =
            launch.with("signals", signals).with("parts", parts).with("rows", rows).with("buckets", buckets);
        let launch = launch.with("lanes", lanes).with_float("factor", factor);
        self.context.launch(launch, (signals * buckets * lanes).div_ceil(THREADS), 0)
    }

    /// Runs the layout's passes on every row.
    pub fn open(&self, rows: &mut Rows) -> Result<(), Error> {
        let Self { context, layout, signals } = *self;
        let (all_slots, is_double) = (signals * rows.slots, layout.is_double());
        let order = layout.passes.iter().map(|tile| tile.rows).product::<usize>() * layout.geometry.rows;
        let (turns, mut opened) =
            (context.table(Table::Turns { order, is_double })?, context.allocate(rows.values.bytes())?);
        let mut done = 1;
        for (number, tile) in layout.passes.iter().enumerate() {
            let (roots, columns) =
                (context.table(Table::Roots { order: tile.rows, is_double })?, layout.row_len() / tile.rows);
            let launch = tile
                .constants(self.launch("open"))
                .constant("PAIRED", layout.is_paired && number == 0)
                .with("columns", columns)
                .with("done", done)
                .with("rows", layout.geometry.rows)
                .with("turn_step", order / (layout.geometry.rows * done * tile.rows))
                .with("fine_bits", fine_bits(order))
                .with("slots", rows.slots)
                .with("all_slots", all_slots)
                .buffers([&rows.values, &roots, &turns, &rows.bucket_in, &opened].map(|buffer| &**buffer));
            let group_bytes = 2 * tile.rows * tile.columns * layout.complex_bytes();
            context.launch(launch, (all_slots * columns).div_ceil(tile.columns), group_bytes)?;
            std::mem::swap(&mut rows.values, &mut opened);
            done *= tile.rows;
        }
        Ok(())
    }

    /// For the first `count` rows of a panel that have had their pass, the energy of each of their parts.
    pub fn part_energies(&self, rows: &Rows, count: usize) -> Result<Buffer, Error> {
        let (Panel { pitch, width, .. }, parts) =
            (self.layout.panel, self.layout.row_len() / self.layout.panel.width);
        let energies = self.context.allocate(count * parts * self.layout.real_bytes())?;
        let launch = self.launch("energies").constant("SQUARES", true).constant("JUDGES", false);
        let launch = launch.with("is_paired", false).with("adds", false).buffers([&*rows.values, &*energies]);
        self.add_columns(launch, [count, width, parts, parts], pitch as f64 * self.margin(width))
            .map(|()| energies)
    }
}
