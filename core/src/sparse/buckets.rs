//! The ledger of buckets: what bounds each, which rows the back end holds, and which are open.

use core::cmp::Reverse;
use core::ops::Range;

use num_complex::Complex;

use super::{Geometry, Shortlist, range};
use crate::backend::{Backend, Load, Row};
use crate::sample::Source;
use crate::scratch::{Arena, room};
use crate::{Device, Error, Evidence, Real, Report};

/// What is known of one bucket.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct State(u32);

impl State {
    /// A slot holds its row. The low bits say which.
    const HELD: u32 = 1 << 31;
    /// That row has been turned into bins.
    const OPEN: u32 = 1 << 30;
    /// The list being collected has seen its bins.
    const SEEN: u32 = 1 << 29;

    fn is(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    /// Marks a held row as open, and says whether it has yet to be opened.
    fn claim_opening(&mut self) -> bool {
        let is_due = self.is(Self::HELD) && !self.is(Self::OPEN);
        if is_due {
            self.0 |= Self::OPEN;
        }
        is_due
    }

    fn slot(self) -> u32 {
        self.0 & (Self::SEEN - 1)
    }
}

/// A signal's spectrum, computed only as far as it is asked for.
pub(crate) struct Buckets<'a, T> {
    backend: &'a mut dyn Backend<T>,
    pub load: Load<'a, T>,
    pub geometry: Geometry,
    /// No bin of a bucket has more power: its energy at first, its strongest bin once opened.
    bounds: &'a mut [T],
    states: &'a mut [State],
    /// The bucket in each slot, of which the first `held` are in use.
    kept: &'a mut [u32],
    held: usize,
    rows: &'a mut [Row],
    spare: &'a mut [T],
    /// The summed power of all the bins, less up to a fifth.
    pub energy: f64,
    /// Whether the job is `peaks`, which has no use for a large mean.
    for_tones: bool,
    pub is_remote: bool,
    passes: usize,
    opened: usize,
}

impl<'a, T: Real> Buckets<'a, T> {
    pub const fn scratch_bytes(buckets: usize, slots: usize) -> usize {
        2 * room(buckets, size_of::<T>())
            + room(buckets, size_of::<State>())
            + room(buckets, size_of::<Row>())
            + room(slots, size_of::<u32>())
    }

    #[inline]
    pub fn new(
        backend: &'a mut dyn Backend<T>,
        source: &'a dyn Source<T>,
        for_tones: bool,
        arena: &mut Arena<'a>,
    ) -> Self {
        let geometry = backend.geometry();
        let buckets = geometry.buckets();
        Self {
            load: Load { source, scale: T::one(), offset: Complex::new(T::zero(), T::zero()) },
            geometry,
            bounds: arena.take(buckets),
            spare: arena.take(buckets),
            states: arena.take(buckets),
            rows: arena.take(buckets),
            kept: arena.take(backend.slots()),
            is_remote: backend.remote().is_some(),
            backend,
            held: 0,
            energy: 0.0,
            for_tones,
            passes: 0,
            opened: 0,
        }
    }

    /// Makes the first pass, and another if the signal needs scaling.
    ///
    /// `choose` is given estimates of the energies. It writes a priority for each bucket, and
    /// returns the least priority at which a row is worth keeping.
    pub fn measure(&mut self, choose: impl Fn(&Load<'_, T>, &[T], &mut [T]) -> T) -> Result<(), Error> {
        let mut scaled = false;
        loop {
            if self.for_tones {
                self.load.offset = range::large_offset(self.backend, &self.load)?;
            }
            self.states.fill(State(0));
            self.held = 0;
            if self.geometry.is_whole() {
                self.hold(0);
            } else {
                self.backend.probe(self.load, self.bounds)?;
                let least = choose(&self.load, self.bounds, self.spare);
                self.hold_best(least);
            }
            self.passes += 1;
            self.backend.sweep(self.load, &self.kept[..self.held], Some(self.bounds))?;
            let energy: f64 = self.bounds.iter().map(|energy| energy.wide()).sum();
            // Its last digits depend on the order in which threads summed it, and results must not.
            self.energy = f64::from_bits(energy.to_bits() & (u64::MAX << 50));
            if scaled || (T::SAFE_ENERGY.0..=T::SAFE_ENERGY.1).contains(&self.energy) {
                return Ok(());
            }
            self.load.scale = range::safe_scale(self.backend, self.load.source)?;
            if self.load.scale == T::one() {
                return Ok(());
            }
            scaled = true;
        }
    }

    /// The bounds, and a buffer of the same length to work in.
    pub fn bounds(&mut self) -> (&[T], &mut [T]) {
        (self.bounds, self.spare)
    }

    /// Offers `shortlist` every bin that can win, and leaves shut the buckets that provably hold none.
    pub fn collect(&mut self, shortlist: &mut Shortlist<'_, T>, gates: Option<&[T]>) -> Result<(), Error> {
        if self.geometry.is_whole() {
            let row = self.open_one(0)?;
            return match self.backend.remote() {
                Some(remote) => remote.select_all(&[row], gates, shortlist),
                None => self.backend.select(row, gates, shortlist),
            };
        }
        self.states.iter_mut().for_each(|state| state.0 &= !State::SEEN);
        // Small batches first: each raises the threshold, and may spare the next.
        let mut batch_len = shortlist.wanted();
        loop {
            let threshold = shortlist.threshold();
            let mut waiting = 0;
            for &bucket in &self.kept[..self.held] {
                let state = self.states[bucket as usize];
                self.rows[waiting] = Row { bucket, slot: state.slot() };
                waiting += usize::from(!state.is(State::SEEN) & (self.bounds[bucket as usize] >= threshold));
            }
            if waiting > 0 {
                self.offer_best(waiting, batch_len, shortlist, gates)?;
                batch_len = batch_len.saturating_mul(8);
                continue;
            }
            let mut proved = true;
            for ((priority, &bound), state) in self.spare.iter_mut().zip(&*self.bounds).zip(&*self.states) {
                *priority = if state.is(State::SEEN) { -T::one() } else { bound };
                proved &= *priority < threshold;
            }
            if proved {
                return Ok(());
            }
            if self.for_tones && self.kept.len() == self.states.len() {
                // The search will go on to read other bins, so this pass might as well be the last.
                self.fetch(core::iter::once(0))?;
            } else {
                self.release();
                self.hold_best(threshold);
                self.sweep_again()?;
            }
        }
    }

    /// Opens the `batch_len` most promising of the first `waiting` rows, and offers their bins.
    fn offer_best(
        &mut self,
        waiting: usize,
        batch_len: usize,
        shortlist: &mut Shortlist<'_, T>,
        gates: Option<&[T]>,
    ) -> Result<(), Error> {
        if let Some(remote) = self.backend.remote() {
            // One round trip costs more than all the rows that a first batch might spare.
            let rows = &self.rows[..waiting];
            remote.select_all(rows, gates, shortlist)?;
            rows.iter().for_each(|row| self.states[row.bucket as usize].0 |= State::SEEN);
            shortlist.settle();
            return Ok(());
        }
        let count = waiting.min(batch_len);
        best_first(&mut self.rows[..waiting], count, self.bounds);
        self.open_rows(count)?;
        let (rows, wanted) = (&mut self.rows[..count], shortlist.wanted());
        if count >= wanted && gates.is_none() && shortlist.takes_all() {
            // Each row has a bin of just its bound, so most rows need never be scanned.
            let weakest = rows.select_nth_unstable_by_key(wanted - 1, by_priority(self.bounds)).1;
            shortlist.raise(self.bounds[weakest.bucket as usize]);
        }
        for &row in &*rows {
            self.states[row.bucket as usize].0 |= State::SEEN;
            if self.bounds[row.bucket as usize] >= shortlist.threshold() {
                self.backend.select(row, gates, shortlist)?;
            }
        }
        shortlist.settle();
        Ok(())
    }

    /// Opens those of `buckets` that are held, in one batch that a back end can share out.
    pub fn open_held(&mut self, buckets: impl Iterator<Item = usize>) -> Result<(), Error> {
        let mut count = 0;
        for bucket in buckets {
            let state = &mut self.states[bucket];
            if state.claim_opening() {
                self.rows[count] = Row { bucket: bucket as u32, slot: state.slot() };
                count += 1;
            }
        }
        self.open_first(count)
    }

    /// Opens those of the first `count` rows that are shut.
    fn open_rows(&mut self, count: usize) -> Result<(), Error> {
        let mut shut = 0;
        for i in 0..count {
            if self.states[self.rows[i].bucket as usize].claim_opening() {
                self.rows.swap(shut, i);
                shut += 1;
            }
        }
        self.open_first(shut)
    }

    fn open_first(&mut self, count: usize) -> Result<(), Error> {
        self.rows[..count].sort_unstable_by_key(|row| row.slot);
        self.opened += count;
        self.backend.open(&self.rows[..count], self.bounds)
    }

    #[inline]
    fn open_one(&mut self, bucket: usize) -> Result<Row, Error> {
        let state = &mut self.states[bucket];
        let row = Row { bucket: bucket as u32, slot: state.slot() };
        if state.claim_opening() {
            self.opened += 1;
            self.backend.open(&[row], self.bounds)?;
        }
        Ok(row)
    }

    #[inline]
    pub fn holds_all(&self) -> bool {
        self.held == self.states.len()
    }

    /// Whether reading `bucket` would take another pass.
    #[inline]
    pub fn is_absent(&self, bucket: usize) -> bool {
        !self.states[bucket].is(State::HELD)
    }

    /// The open row of `bucket`. If it is absent, a pass fetches it along with its nearest neighbours.
    #[inline]
    fn open_row(&mut self, bucket: usize) -> Result<Row, Error> {
        if self.is_absent(bucket) {
            self.fetch(core::iter::once(bucket))?;
        }
        self.open_one(bucket)
    }

    #[inline]
    pub fn bins(&mut self, bucket: usize) -> Result<&[Complex<T>], Error> {
        let row = self.open_row(bucket)?;
        self.backend.bins(row)
    }

    #[inline]
    pub fn bin(&mut self, bucket: usize, place: usize) -> Result<Complex<T>, Error> {
        let row = self.open_row(bucket)?;
        if self.is_remote
            && let Some(remote) = self.backend.remote()
        {
            return remote.bin(row, place);
        }
        Ok(self.backend.bins(row)?[place])
    }

    /// Makes a pass that keeps as many of `wanted` as fit, the first ones first.
    /// Slots left over go to the rows that were held, and to the neighbours of the first.
    #[cold]
    pub fn fetch(&mut self, wanted: impl Iterator<Item = usize>) -> Result<(), Error> {
        let (geometry, before) = (self.geometry, self.held);
        self.rows.iter_mut().zip(&self.kept[..before]).for_each(|(row, &bucket)| row.bucket = bucket);
        self.release();
        let mut wanted = wanted.peekable();
        let first = wanted.peek().map_or(0, |&bucket| bucket as i64);
        let around = |steps: Range<i64>| {
            steps.flat_map(move |step| [first - step, first + step]).map(move |row| geometry.bucket_of(row))
        };
        self.hold_more(wanted.chain(around(1..3)));
        (0..before).for_each(|row| self.hold_more(core::iter::once(self.rows[row].bucket as usize)));
        self.hold_more(around(3..geometry.rows as i64 / 2 + 1));
        self.sweep_again()
    }

    fn release(&mut self) {
        for &bucket in &self.kept[..core::mem::take(&mut self.held)] {
            self.states[bucket as usize].0 &= State::SEEN;
        }
    }

    fn hold(&mut self, bucket: usize) {
        self.states[bucket].0 |= State::HELD | self.held as u32;
        self.kept[self.held] = bucket as u32;
        self.held += 1;
    }

    fn hold_more(&mut self, mut buckets: impl Iterator<Item = usize>) {
        while self.held < self.kept.len()
            && let Some(bucket) = buckets.next()
        {
            if self.is_absent(bucket) {
                self.hold(bucket);
            }
        }
    }

    /// Fills the empty slots with the buckets of greatest priority, down to `least`.
    fn hold_best(&mut self, least: T) {
        let mut count = 0;
        for (bucket, &priority) in self.spare.iter().enumerate() {
            self.rows[count].bucket = bucket as u32;
            count += usize::from(priority >= least);
        }
        best_first(&mut self.rows[..count], self.kept.len(), self.spare);
        for i in 0..count.min(self.kept.len()) {
            self.hold(self.rows[i].bucket as usize);
        }
    }

    fn sweep_again(&mut self) -> Result<(), Error> {
        self.passes += 1;
        self.backend.sweep(self.load, &self.kept[..self.held], None)
    }

    pub fn report(&self) -> Report {
        Report::exact(self.backend.device(), &self.geometry, self.passes, self.opened)
    }
}

impl Report {
    /// For back ends: the report of an exact search.
    #[doc(hidden)]
    pub const fn exact(device: Device, geometry: &Geometry, passes: usize, buckets_opened: usize) -> Self {
        Self {
            device,
            evidence: Evidence::Exact,
            samples_read: geometry.len,
            passes,
            buckets: geometry.buckets(),
            buckets_opened,
        }
    }
}

fn by_priority<T: Real>(priorities: &[T]) -> impl Fn(&Row) -> Reverse<u64> {
    |row| Reverse(priorities[row.bucket as usize].rank())
}

/// Moves the `count` rows of greatest priority to the front.
fn best_first<T: Real>(rows: &mut [Row], count: usize, priorities: &[T]) {
    if count < rows.len() {
        rows.select_nth_unstable_by_key(count, by_priority(priorities));
    }
}
