//! Queues the choice of rows and of bins, and reads the list that `select.wgsl` makes.

use spectile_core::backend::Geometry;
use spectile_core::{Complex, Error, Real};

use super::sweep::{Rows, Sweeper};
use super::tables::Table;
use crate::kernels::{Launch, THREADS};
use crate::pool::Buffer;

/// Ranking piles by counting takes time as the square of this.
pub const MOST_WANTED: usize = 1024;
/// How far the device sets its level below a power that it has found, in keys. The host may round otherwise.
pub const SLACK: u32 = 16;
const HEADER_WORDS: usize = 4;

/// As `size_key` in the kernels: the high word of a number that is not negative.
pub fn size_key(is_double: bool, size: f64) -> u32 {
    if is_double { (size.to_bits() >> 32) as u32 } else { (size as f32).to_bits() }
}

/// Which bins to list.
#[derive(Clone, Copy, Debug)]
pub struct Selection {
    /// List at least this many of the strongest, and few more. With none, list all.
    pub wanted: Option<usize>,
    /// The key of the least power of interest.
    pub floor: u32,
    /// The most that the list holds.
    pub capacity: usize,
}

impl Selection {
    /// With four piles to a wanted bin, few of those share one.
    pub fn piles(&self) -> usize {
        self.wanted.map_or(1, |wanted| (4 * wanted).next_power_of_two())
    }

    /// The words of a list of `bins`.
    pub fn words(bins: usize, is_double: bool) -> usize {
        HEADER_WORDS + bins * (4 + 2 * usize::from(is_double))
    }
}

/// One signal's list.
pub struct List<'a>(pub &'a [u32]);

impl List<'_> {
    /// How many bins reached the level, which may be more than it holds.
    pub fn count(&self) -> usize {
        self.0[0] as usize
    }

    /// The key of the power that they reached, if that is over the floor.
    pub fn level(&self) -> u32 {
        self.0[1]
    }

    /// No bin outside the kept rows has more power. None if all were kept.
    pub fn bound(&self, is_double: bool) -> Option<f64> {
        let key = self.0[2];
        // A key is rounded up, so that of the last NaN has carried into the sign.
        let key = key.min(i32::MAX as u32);
        (key > 0).then(|| {
            if is_double { f64::from_bits(u64::from(key) << 32) } else { f32::from_bits(key).into() }
        })
    }

    /// How many rows were opened.
    pub fn opened(&self) -> usize {
        self.0[3] as usize
    }

    /// Each bin's bucket, place and value.
    pub fn bins<T: Real>(&self, geometry: &Geometry) -> impl Iterator<Item = (usize, usize, Complex<T>)> {
        let entries = self.0[HEADER_WORDS..].chunks_exact(2 + size_of::<Complex<T>>() / 4).take(self.count());
        entries.map(|entry| {
            let (bucket, place) = (entry[0] as usize, entry[1] as usize);
            (
                bucket,
                place,
                tidy(
                    geometry,
                    bucket,
                    place,
                    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&entry[2..])),
                ),
            )
        })
    }
}

/// A real signal's first and middle bins are real, whatever the rounding.
pub fn tidy<T: Real>(geometry: &Geometry, bucket: usize, place: usize, value: Complex<T>) -> Complex<T> {
    let index = bucket + geometry.rows * place;
    if !geometry.complex && (index == 0 || 2 * index == geometry.padded()) {
        Complex::from(value.re)
    } else {
        value
    }
}

/// The buffers of a selection, for every signal.
pub struct Lists {
    pub selection: Selection,
    pub found: Buffer,
    pub piles: Buffer,
    /// The length of one signal's list.
    pub words: usize,
}

impl Sweeper<'_> {
    /// Lists that must be cleared before they are used.
    pub fn lists(&self, selection: Selection) -> Result<Lists, Error> {
        let words = Selection::words(selection.capacity, self.layout.is_double());
        let [found, piles] =
            [words, selection.piles()].map(|words| self.context.allocate(4 * words * self.signals));
        Ok(Lists { selection, found: found?, piles: piles?, words })
    }

    /// Clears the lists of one signal.
    pub fn clear(&self, lists: &Lists) -> Result<(), Error> {
        self.context.write(&lists.found, &[0u32; HEADER_WORDS])?;
        self.context.write(&lists.piles, &vec![0u32; lists.selection.piles()])
    }

    fn rank(&self, launch: Launch<'_>, len: usize, compared: usize, lists: &Lists) -> Result<(), Error> {
        let lanes = (compared / 16).min((1 << 16) / (len * self.signals)).next_power_of_two().min(32);
        let launch = launch
            .with("len", len)
            .with("compared", compared)
            .with("signals", self.signals)
            .with("lanes", lanes);
        let launch = launch.with("found_len", lists.words).buffers([&*lists.piles, &*lists.found]);
        self.context.launch(
            launch,
            (self.signals * len * lanes).div_ceil(THREADS),
            THREADS * compared / lanes,
        )
    }

    /// Gives the slots to the buckets with the most energy, or with no `estimates` to all, and clears the lists.
    pub fn choose(&self, estimates: Option<&Buffer>, rows: &Rows, lists: &Lists) -> Result<(), Error> {
        let (buckets, k) = (self.layout.geometry.buckets(), lists.selection.wanted.unwrap_or(1));
        // Tones that share a bucket show as one, so the weakest is likely to be in a bucket of a better rank.
        let collisions = (k * (k - 1)) as f64 / (2 * buckets) as f64;
        let strong = k - ((collisions + 2.5 * collisions.sqrt() + 0.5) as usize).min(k / 2);
        let unused = estimates
            .is_none()
            .then(|| self.context.allocate(self.signals * buckets * self.layout.real_bytes()))
            .transpose()?;
        let buffers = estimates
            .into_iter()
            .chain(&unused)
            .chain([&rows.slot_of, &rows.bucket_in])
            .map(|buffer| &**buffer);
        let launch = Launch::new("rank", self.layout.is_double()).constant("CHOOSES", true).buffers(buffers);
        let launch =
            launch.with("wanted", strong).with("slots", rows.slots).with("piles", lists.selection.piles());
        self.rank(launch, buckets, estimates.map_or(0, |_| buckets), lists)
    }

    /// Lists the strongest bins of opened rows that reach their gates, which are keys.
    pub fn select(&self, rows: &Rows, gates: Option<&Buffer>, lists: &Lists) -> Result<(), Error> {
        let Self { context, layout, signals } = *self;
        let (geometry, selection, zero) = (layout.geometry, lists.selection, context.table(Table::Zero)?);
        // Enough threads to fill the piles several times, even if half of the slots are empty.
        let each = (rows.slots * geometry.columns / (8 * selection.piles())).clamp(1, 32);
        let row_threads = geometry.columns.div_ceil(each);
        let scan = |is_listing: bool| {
            let launch = Launch::new("select", layout.is_double())
                .constant("LISTS", is_listing)
                .with("row_threads", row_threads)
                .with("slots", rows.slots)
                .with("all_slots", signals * rows.slots)
                .with("rows", geometry.rows)
                .with("row_len", geometry.columns)
                .with("first_len", geometry.bins_in(0))
                .with("middle_len", geometry.bins_in(geometry.rows / 2))
                .with("floor", selection.floor)
                .with("is_gated", gates.is_some())
                .with("found_len", lists.words)
                .with("capacity", selection.capacity)
                .with("piles", selection.piles())
                .buffers([&*rows.values, &*rows.bucket_in, &**gates.unwrap_or(&zero), &*lists.found])
                .buffers((!is_listing).then_some(&*lists.piles));
            context.launch(
                launch,
                (signals * rows.slots * row_threads).div_ceil(THREADS),
                THREADS * each * layout.complex_bytes(),
            )
        };
        if let Some(wanted) = selection.wanted {
            scan(false)?;
            let launch = Launch::new("rank", false).constant("CHOOSES", false).with("wanted", wanted);
            self.rank(launch, selection.piles(), selection.piles(), lists)?;
        }
        scan(true)
    }
}
