//! Exact bins of an N-D DFT.
//!
//! The first axis is the sparse FFT's column transform, so a bucket is one frequency along it, and is
//! opened by a dense transform over the other axes. The bound and the proof are those of one dimension.

use std::fmt;

use spectile_core::backend::{
    Backend, Converted, CpuBackend, DenseLibrary, Geometry, Layout, Load, Resources, Row, Searcher,
    Shortlist, Source,
};
use spectile_core::{Bin, Bins, Complex, Device, Error, Found, Real, Sample, Shape, Team, View};

use super::axes::Axes;
use crate::memory::Memory;
use crate::{Cpu, Threads};

/// The lengths of a first axis that the column kernel is used for.
const ROWS: std::ops::RangeInclusive<usize> = 3..=1 << 16;

/// The search for the largest bins of arrays of one shape and sample type.
pub struct NdPlan<S: Sample> {
    shape: Shape,
    k: usize,
    searcher: Searchers<S>,
    layout: Layout,
    threads: Threads,
    axes: Axes<S::Real>,
    tables: Memory,
    scratch: Memory,
    rows: Vec<Row>,
    /// A row-major copy of a view that is not one, or the refusal if the cap leaves no room for it.
    copy: Result<Vec<S>, Error>,
}

/// A first axis that the kernel cannot take leaves one bucket, and real samples are then taken as complex.
enum Searchers<S: Sample> {
    Split(Searcher<S, Bins>),
    Whole(Searcher<Complex<S::Real>, Bins>),
}

impl Cpu {
    /// Plans the search for the `k` largest bins of arrays with these `dims`; see [`bins_nd`].
    ///
    /// # Errors
    /// If the shape is empty or too large, or there is too little memory.
    pub fn plan_nd<S: Sample>(&self, dims: &[usize], k: usize) -> Result<NdPlan<S>, Error>
    where
        Complex<S::Real>: Sample<Real = S::Real>,
    {
        let shape = Shape::new(dims)?;
        let (len, dims): (_, Vec<usize>) =
            (shape.len(), dims.iter().copied().filter(|&dim| dim > 1).collect());
        let is_smooth = |rows: usize| 210_u128.pow(16).is_multiple_of(rows as u128);
        let rows =
            dims.first().copied().filter(|&rows| dims.len() > 1 && ROWS.contains(&rows) && is_smooth(rows));
        // A real array can have a few more distinct bins than the search of a real signal has room for.
        let rows = rows.filter(|_| S::COMPLEX || k <= len / 2);
        let (searcher, request) = match rows {
            Some(_) => Searcher::new(len, Bins::top(k))
                .map(|searcher| (Searchers::Split(searcher), *searcher.request()))?,
            None => Searcher::new(len, Bins::top(k))
                .map(|searcher| (Searchers::Whole(searcher), *searcher.request()))?,
        };
        let (inner, is_turned) = (&dims[usize::from(rows.is_some())..], rows.is_some() && !S::COMPLEX);
        let rows = rows.unwrap_or(1);
        let value = size_of::<S::Real>();
        let own = usize::from(is_turned) * len / rows * 2 * value
            + rows * size_of::<Row>()
            + inner.iter().map(|&dim| DenseLibrary::Rustfft.table_bytes(dim, value)).sum::<usize>();
        let resources =
            Resources { rows: Some(rows), cap: self.cap.saturating_sub(own), ..self.resources(len, false) };
        // A layout for microfft would leave no scratch for the axes.
        let layout = Layout::choose(&request, &resources)
            .ok()
            .filter(|layout| layout.library() == DenseLibrary::Rustfft);
        let layout = layout.ok_or_else(|| Error::TooLittleMemory {
            needed: Layout::ample_bytes(&request, &Resources { workers: 1, ..resources }).saturating_add(own),
            given: self.cap,
        })?;
        let scratch =
            Memory::new(layout.scratch_bytes() + request.search_bytes(&layout.geometry(), layout.slots()))?;
        let mut tables = Memory::new(layout.table_bytes())?;
        CpuBackend::<S::Real>::fill_tables(&layout, &mut tables)?;
        let copy_bytes = len.saturating_mul(size_of::<S>());
        let copy = if copy_bytes <= resources.cap - layout.total_bytes(&request) {
            Ok(Vec::new())
        } else {
            // The search takes what a higher cap gives, until it has all that it can use.
            let most = Layout::choose(&request, &Resources { cap: usize::MAX, ..resources })?;
            let needed = (most.total_bytes(&request) + own).saturating_add(copy_bytes);
            Err(Error::TooLittleMemory { needed, given: self.cap })
        };
        Ok(NdPlan {
            axes: Axes::new(inner, is_turned.then_some(len)),
            threads: if layout.workers() == 1 { Threads::AtMost(1) } else { self.threads.clone() },
            rows: Vec::with_capacity(rows),
            copy,
            shape,
            k,
            searcher,
            layout,
            tables,
            scratch,
        })
    }
}

impl<S: Sample> NdPlan<S>
where
    Complex<S::Real>: Sample<Real = S::Real>,
{
    /// Runs the search. The result borrows the plan. A view that is not row-major is copied first.
    ///
    /// # Errors
    /// If `view` has another shape than was planned, a sample is not finite, a result overflows, or a copy
    /// would pass the cap; that error names a cap with room for it.
    pub fn run(&mut self, view: View<'_, S>) -> Result<Found<&[Bin<S::Real>]>, Error> {
        let Self { shape, k, searcher, layout, threads, axes, tables, scratch, rows, copy } = self;
        if view.shape() != shape {
            return Err(Error::BadSetting { name: "view's shape", expected: "the one that was planned" });
        }
        let samples = match view.as_slice() {
            Some(samples) => samples,
            None => {
                let (copy, bytes) = (copy.as_mut().map_err(|error| *error)?, view.len() * size_of::<S>());
                if copy.is_empty() {
                    *copy =
                        bytemuck::try_zeroed_vec(view.len()).map_err(|()| Error::OutOfMemory { bytes })?;
                }
                view.copy_to(copy)?;
                copy
            }
        };
        let source = Converted::new(View::from(samples), layout.level())?;
        let team: &Threads = threads;
        let found = team.install(|| {
            let (work, search) = { scratch }.split_at_mut(layout.scratch_bytes());
            let inner = CpuBackend::new(layout, tables, &*axes, team as &dyn Team, work)?;
            let backend = &mut Untwiddled { inner, dims: shape.dims(), is_real: !S::COMPLEX, rows };
            match searcher {
                Searchers::Split(searcher) => searcher.run_on(backend, &source, search),
                Searchers::Whole(searcher) if S::COMPLEX => searcher.run_on(backend, &source, search),
                Searchers::Whole(searcher) => searcher.run_on(backend, &Widened(&source), search),
            }
        })?;
        Ok(found.map(|list| &list[..list.len().min(*k)]))
    }
}

impl<S: Sample> fmt::Debug for NdPlan<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NdPlan").field("shape", &self.shape).field("k", &self.k).finish_non_exhaustive()
    }
}

/// The `k` largest bins of the DFT of `view` over all its axes, as exact as [`crate::bins`].
///
/// A bin's `index` is row-major in the view's shape, and [`Shape::unravel`] gives its frequencies.
/// Real samples give one of each two mirror images: that with the lower last frequency, or else the lower index.
///
/// # Errors
/// If the view is empty, a sample is not finite, or a bin overflows its type.
pub fn bins_nd<S: Sample>(view: View<'_, S>, k: usize) -> Result<Found<Vec<Bin<S::Real>>>, Error>
where
    Complex<S::Real>: Sample<Real = S::Real>,
{
    Ok(Cpu::new().plan_nd(view.shape().dims(), k)?.run(view)?.map(<[_]>::to_vec))
}

/// Real values as complex ones.
struct Widened<'a, T>(&'a dyn Source<T>);

impl<T: Real> Source<T> for Widened<'_, T> {
    fn values(&self) -> Option<&[T]> {
        None
    }

    fn read(&self, start: usize, out: &mut [T]) {
        let len = out.len() / 2;
        self.0.read(start / 2, &mut out[..len]);
        (0..len).rev().for_each(|at| (out[2 * at], out[2 * at + 1]) = (out[at], T::zero()));
    }

    fn expect(&self, _: usize, _: usize) {}
}

/// The CPU back end, without the twiddles that join a column's transform to a row's in one dimension.
struct Untwiddled<'a, T> {
    inner: CpuBackend<'a, T>,
    dims: &'a [usize],
    is_real: bool,
    rows: &'a mut Vec<Row>,
}

impl<T: Real> Untwiddled<'_, T> {
    /// Every row is opened as bucket 0, whose twiddles are all one. In a real signal that bucket is cut in
    /// half, so there they are opened as bucket 1, and [`Axes`] undoes its twiddles.
    fn disguise(&self, row: Row) -> Row {
        Row { bucket: u32::from(!self.inner.geometry().complex), ..row }
    }

    /// Shows `visit` the index and value of each distinct bin of an opened row whose power reaches a
    /// threshold, which begins at `least` and is then what `visit` returns.
    fn scan(
        &mut self,
        row: Row,
        mut least: T,
        mut visit: impl FnMut(usize, Complex<T>) -> T,
    ) -> Result<(), Error> {
        let (Geometry { columns, .. }, dims, is_real) = (self.inner.geometry(), self.dims, self.is_real);
        let (first, last_dim) = (row.bucket as usize * columns, dims.last().copied().unwrap_or(1));
        for (values, start) in self.inner.bins(self.disguise(row))?.chunks(64).zip((first..).step_by(64)) {
            if !values.iter().fold(false, |any, value| any | (value.norm_sqr() >= least)) {
                continue;
            }
            for (&value, index) in values.iter().zip(start..) {
                if value.norm_sqr() < least {
                    continue;
                }
                let image = if is_real { mirror(index, dims) } else { index };
                if (index % last_dim, index) <= (image % last_dim, image) {
                    least =
                        visit(index, if is_real && image == index { Complex::from(value.re) } else { value });
                } else if !(first..first + columns).contains(&image) {
                    least = visit(image, value.conj());
                }
            }
        }
        Ok(())
    }
}

/// The index of the bin with the opposite frequencies.
fn mirror(mut index: usize, dims: &[usize]) -> usize {
    let (mut image, mut stride) = (0, 1);
    for &dim in dims.iter().rev() {
        image += (dim - index % dim) % dim * stride;
        (index, stride) = (index / dim, stride * dim);
    }
    image
}

impl<T: Real> Backend<T> for Untwiddled<'_, T> {
    fn device(&self) -> Device {
        self.inner.device()
    }

    fn geometry(&self) -> Geometry {
        self.inner.geometry()
    }

    fn slots(&self) -> usize {
        self.inner.slots()
    }

    fn probe(&mut self, load: Load<'_, T>, energies: &mut [T]) -> Result<(), Error> {
        self.inner.probe(load, energies)
    }

    fn sweep(&mut self, load: Load<'_, T>, keep: &[u32], energies: Option<&mut [T]>) -> Result<(), Error> {
        self.inner.sweep(load, keep, energies)
    }

    fn open(&mut self, rows: &[Row], strongest: &mut [T]) -> Result<(), Error> {
        let mut disguised = std::mem::take(self.rows);
        disguised.clear();
        disguised.extend(rows.iter().map(|&row| self.disguise(row)));
        self.inner.open(&disguised, &mut [T::zero(); 2])?;
        *self.rows = disguised;
        for &row in rows {
            let mut greatest = T::zero();
            self.scan(row, greatest, |_, value| {
                greatest = greatest.max(value.norm_sqr());
                greatest
            })?;
            strongest[row.bucket as usize] = greatest;
        }
        Ok(())
    }

    fn select(&mut self, row: Row, _: Option<&[T]>, shortlist: &mut Shortlist<'_, T>) -> Result<(), Error> {
        let len = self.geometry().len;
        let flat = Geometry { len, rows: 1, columns: len, complex: true };
        self.scan(row, shortlist.threshold(), |index, value| {
            shortlist.offer(&flat, 0, index, value);
            shortlist.threshold()
        })
    }

    fn bins(&mut self, row: Row) -> Result<&[Complex<T>], Error> {
        self.inner.bins(self.disguise(row))
    }
}
