//! What every plan has, whichever back end it is for: a job, and a signal's length and type.

use core::fmt::Debug;

use crate::backend::Backend;
use crate::sample::{Converted, Sample, Samples, Source};
use crate::scratch::ALIGN;
use crate::sparse::Geometry;
use crate::{Bins, Error, Found, Level, Peaks, Real, Window};

/// The longest signal that a plan takes: 2^40 samples, or 2^24 on a 32-bit target.
pub const MAX_LEN: usize = 1 << if usize::BITS >= 64 { 40 } else { 24 };

/// What a plan finds: [`Bins`] or [`Peaks`].
pub trait Job: Search {
    /// One entry of the result, for a transform in `T`.
    type Item<T: Real>: Copy + Debug + Send + Sync;
}

/// What job `J` finds in samples of type `S`: a [`crate::Bin`] or a [`crate::Peak`].
pub type Item<S, J> = <J as Job>::Item<<S as Sample>::Real>;

/// A job's side of a run. It cannot be named outside the crate, which seals [`Job`].
pub trait Search: Copy + Debug + Send + Sync {
    type Prepared: Copy + Debug + Send + Sync;

    fn goal(&self) -> Result<Goal, Error>;
    fn prepare(&self, request: &Request) -> Self::Prepared;
    fn search<'s, T: Real>(
        &self,
        prepared: &Self::Prepared,
        backend: &mut dyn Backend<T>,
        source: &dyn Source<T>,
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s mut [Self::Item<T>]>, Error>
    where
        Self: Job;
}

/// What a layout needs to know of a job.
#[derive(Clone, Copy, Debug)]
pub enum Goal {
    Bins { k: usize },
    Peaks { k: usize, window: Window },
}

/// A job and a signal's length and type, checked: all that a back end is laid out from.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub(crate) goal: Goal,
    pub(crate) len: usize,
    pub(crate) padded: usize,
    pub(crate) complex: bool,
    pub(crate) integer: bool,
    pub(crate) value_bytes: usize,
}

impl Request {
    pub(crate) const fn new<S: Sample>(len: usize, goal: Result<Goal, Error>) -> Result<Self, Error> {
        let goal = match goal {
            Ok(goal) => goal,
            Err(error) => return Err(error),
        };
        let padded = match goal {
            _ if len == 0 => return Err(Error::Empty),
            _ if len > MAX_LEN => return Err(Error::TooLong { limit: MAX_LEN }),
            Goal::Bins { .. } => len,
            Goal::Peaks { .. } => Peaks::padded(len),
        };
        Ok(Self {
            goal,
            len,
            padded,
            complex: S::COMPLEX,
            integer: S::INTEGER,
            value_bytes: size_of::<S::Real>(),
        })
    }

    /// Checks a signal's length.
    ///
    /// # Errors
    /// If it is not the planned one.
    #[inline]
    pub const fn expect_len(&self, given: usize) -> Result<(), Error> {
        if given == self.len { Ok(()) } else { Err(Error::WrongLength { planned: self.len, given }) }
    }

    /// The transform's length.
    pub const fn padded(&self) -> usize {
        self.padded
    }

    /// How many results the job asks for.
    pub const fn k(&self) -> usize {
        match self.goal {
            Goal::Bins { k } | Goal::Peaks { k, .. } => k,
        }
    }

    /// The window that the back end must apply, if any.
    pub const fn window(&self) -> Option<Window> {
        match self.goal {
            Goal::Bins { .. } => None,
            Goal::Peaks { window, .. } => Some(window),
        }
    }

    /// The fewest slots to give a back end. `peaks` would work with one, but at a pass for each bin it reads.
    pub const fn least_slots(&self, geometry: &Geometry) -> usize {
        match self.goal {
            Goal::Bins { .. } => 1,
            Goal::Peaks { .. } if geometry.buckets() < 8 => geometry.buckets(),
            Goal::Peaks { .. } => 8,
        }
    }

    /// The scratch that [`Searcher::run`] needs, with a back end of this geometry and this many slots.
    pub const fn search_bytes(&self, geometry: &Geometry, slots: usize) -> usize {
        ALIGN
            + match (self.goal, self.value_bytes) {
                (Goal::Bins { k }, 4) => Bins::scratch_bytes::<f32>(k, geometry, slots),
                (Goal::Bins { k }, _) => Bins::scratch_bytes::<f64>(k, geometry, slots),
                (Goal::Peaks { k, .. }, 4) => Peaks::scratch_bytes::<f32>(k, geometry, slots),
                (Goal::Peaks { k, .. }, _) => Peaks::scratch_bytes::<f64>(k, geometry, slots),
            }
    }
}

/// Runs a job on any back end that was laid out for its [`Request`].
#[derive(Clone, Copy, Debug)]
pub struct Searcher<S, J: Job> {
    job: J,
    request: Request,
    prepared: J::Prepared,
    sample: core::marker::PhantomData<fn(S)>,
}

impl<S: Sample, J: Job> Searcher<S, J> {
    /// Prepares `job` for signals of `len` samples.
    ///
    /// # Errors
    /// If `len` is 0 or over [`MAX_LEN`], or one of the job's settings is out of range.
    pub fn new(len: usize, job: J) -> Result<Self, Error> {
        let request = Request::new::<S>(len, job.goal())?;
        Ok(Self { job, request, prepared: job.prepare(&request), sample: core::marker::PhantomData })
    }

    /// What a back end must be laid out for.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Runs the job, converting samples with `level`. The result lies in `scratch`.
    ///
    /// # Errors
    /// If the samples or the back end are not what was planned, `scratch` is shorter than
    /// [`Request::search_bytes`], a sample is not finite, or the back end fails.
    #[inline]
    pub fn run<'s>(
        &self,
        backend: &mut dyn Backend<S::Real>,
        samples: &(impl Samples<S> + ?Sized),
        level: Level,
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s [Item<S, J>]>, Error> {
        let source = Converted::new(samples.as_view(), level)?;
        self.request.expect_len(source.len())?;
        self.run_on(backend, &source, scratch)
    }

    /// Runs the job on a source that has the planned length.
    ///
    /// # Errors
    /// As for [`Searcher::run`], and if the source fails.
    #[inline]
    pub fn run_on<'s>(
        &self,
        backend: &mut dyn Backend<S::Real>,
        source: &dyn Source<S::Real>,
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s [Item<S, J>]>, Error> {
        let (request, geometry) = (&self.request, backend.geometry());
        if (geometry.len, geometry.padded(), geometry.complex)
            != (request.len, request.padded, request.complex)
        {
            return Err(Error::BadSetting { name: "back end", expected: "laid out for this request" });
        }
        let needed = request.search_bytes(&geometry, backend.slots());
        if scratch.len() < needed {
            return Err(Error::TooLittleMemory { needed, given: scratch.len() });
        }
        let found = self.job.search(&self.prepared, backend, source, scratch);
        source.check()?;
        Ok(found?.map(|list| &*list))
    }
}
