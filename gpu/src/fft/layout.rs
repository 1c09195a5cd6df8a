//! How a search is laid out on a device: its geometry, its tiles, and its shares of the memory.

use spectile_core::backend::{Geometry, Request};
use spectile_core::{Error, Window};

use super::feed::Panel;
use super::tile::{Tile, Tiler, is_smooth};
use crate::context::Context;
use crate::kind::Kind;

/// Kernels count samples in words.
const MOST_LEN: u64 = 1 << 32;
/// A sixteenth of this holds any of the small buffers.
const LEAST_ROOM: usize = 512 << 10;

/// A search's transform, or one panel's share of it.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Of the whole signal.
    pub geometry: Geometry,
    pub panel: Panel,
    pub window: Option<Window>,
    pub tiler: Tiler,
    pub sweep: Tile,
    /// What is done to a kept row. For a whole signal that gives its bins.
    pub passes: Vec<Tile>,
    /// Whether two real columns are transformed as one complex one.
    pub is_paired: bool,
    /// The most rows that fit, counting every signal's.
    pub slots: usize,
    /// What any one buffer but the rows and the panels may take.
    pub small_bytes: usize,
}

/// Refuses a length that no GPU takes.
pub fn check_length(request: &Request, len: usize) -> Result<(), Error> {
    match request.padded() {
        padded if !is_smooth(padded) => Err(Error::UnsupportedLength { len }),
        padded if padded as u64 > MOST_LEN => Err(Error::TooLong { limit: MOST_LEN as usize }),
        _ => Ok(()),
    }
}

pub fn tiler(context: &Context, kind: Kind) -> Tiler {
    // CUDA allows no more without asking, and more would leave room for fewer workgroups.
    Tiler { is_double: kind.transforms_in_double(), shared_bytes: context.limits.shared_bytes.min(48 << 10) }
}

impl Layout {
    /// The layout for `signals` of `len` samples within `room`.
    pub fn choose(
        context: &Context,
        request: &Request,
        (kind, len): (Kind, usize),
        signals: usize,
        room: usize,
    ) -> Result<Self, Error> {
        let (tiler, padded) = (tiler(context, kind), request.padded());
        let is_short = padded.saturating_mul(signals) < context.options.short_len;
        // With sixteen buckets to a tone, few rows need opening. `peaks` opens several for each.
        let wanted = if request.window().is_some() {
            usize::MAX
        } else {
            request.k().max(16).saturating_mul(32 / kind.width)
        };
        let mut lengths = tiler.lengths(padded);
        lengths.retain(|&rows| rows == 1 || rows <= padded / 16);
        let best =
            if is_short { 0 } else { lengths.partition_point(|&rows| rows < wanted).min(lengths.len() - 1) };
        let geometry = |rows| Geometry { len, rows, columns: padded / rows, complex: kind.width == 2 };
        let mut needed = usize::MAX;
        for geometry in lengths[best..].iter().map(|&rows| geometry(rows)) {
            let passes = tiler.passes(geometry.columns, is_short);
            match Self::new(context, (request, geometry), Panel::WHOLE, (tiler, passes), room) {
                Ok(layout) => return Ok(layout),
                Err(least) => needed = least,
            }
        }
        Err(context.too_little(needed))
    }

    /// A layout, or the least room that it would fit in.
    pub fn new(
        context: &Context,
        (request, geometry): (&Request, Geometry),
        panel: Panel,
        (tiler, passes): (Tiler, Vec<Tile>),
        room: usize,
    ) -> Result<Self, usize> {
        let (columns, window) = (panel.within(geometry.columns), request.window());
        let is_paired = !geometry.complex && geometry.rows > 1 && columns.is_multiple_of(2);
        // A short job has tiles of one width, so that they are compiled once.
        let width = if geometry.rows == 1 { usize::MAX >> 1 } else { columns >> u32::from(is_paired) };
        let sweep = tiler.tile(geometry.rows, width).ok_or(usize::MAX)?;
        // Half of the room is for rows, in two buffers that passes go between, and for the window and the gates.
        let (row_bytes, extra_rows) = (columns * tiler.complex_bytes(), 2 * usize::from(window.is_some()));
        let least_slots = request.least_slots(&geometry);
        let slots = ((room / 2 / row_bytes).saturating_sub(extra_rows) / 2)
            .min(context.limits.binding_bytes / row_bytes)
            .min((1 << 31) / columns);
        if slots < least_slots.min(context.limits.binding_bytes / row_bytes).max(1) || room < LEAST_ROOM {
            return Err(row_bytes.saturating_mul(2 * (2 * least_slots + extra_rows)).max(LEAST_ROOM));
        }
        let small_bytes = (room / 16).min(context.limits.binding_bytes).min(16 << 20);
        Ok(Self { geometry, panel, window, tiler, sweep, passes, is_paired, slots, small_bytes })
    }

    /// The length of a kept row.
    pub fn row_len(&self) -> usize {
        self.panel.within(self.geometry.columns)
    }

    pub fn is_double(&self) -> bool {
        self.tiler.is_double
    }

    /// The size of a real number, and of a complex one.
    pub fn real_bytes(&self) -> usize {
        self.complex_bytes() / 2
    }

    pub fn complex_bytes(&self) -> usize {
        self.tiler.complex_bytes()
    }
}
