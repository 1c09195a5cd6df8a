//! Plans for core alone: one thread, the caller's memory, and all that can be done at compile time.

mod engine;
mod refusal;
mod source;
mod vectors;

use engine::Engine;
pub use refusal::refusal;
pub use source::SourcePlan;
use vectors::Vectors;

use crate::compact::{Layout, Needs, Strip};
use crate::plan::Request;
use crate::sample::NOT_ONE_AXIS;
use crate::{Bins, Error, Found, Item, Job, Peaks, Sample, Samples, ShortSample};

/// A plan that needs no allocator, and can be made at compile time by [`const_plan!`](crate::const_plan).
///
/// `peaks` takes any length, and `bins` any whose factors are 2, 3, 5 and 7. A `const` plan links only
/// the code that its length, window and arithmetic need.
///
/// ```
/// use spectile_core::{FixedPlan, Peaks, Scratch, const_plan};
///
/// const PLAN: FixedPlan<i16, Peaks> = const_plan!(FixedPlan::peaks(4096, Peaks::top(5), 6 * 1024));
/// let adc: [i16; 4096] = core::array::from_fn(|t| (1000.0 * (0.3 * t as f32).sin()) as i16);
/// let mut scratch = Scratch::<{ PLAN.scratch_bytes() }>::new();
/// let found = PLAN.run(&adc, &mut scratch)?;
/// assert!((found[0].amplitude - 1000.0).abs() < 1.0);
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FixedPlan<S: Sample, J: Job> {
    engine: Engine<S, J>,
    /// The faster engine, where there are vector instructions and memory enough for it.
    vectors: Option<Vectors>,
}

/// Gives a plan type a constructor, and a way to fixed point, for each job.
macro_rules! for_each_job {
    ($plan:ident, $staged_bytes:expr) => {
        $crate::fixed::for_each_job!(
            $plan,
            $staged_bytes,
            Bins,
            bins,
            "the length is not one that core takes"
        );
        $crate::fixed::for_each_job!(
            $plan,
            $staged_bytes,
            Peaks,
            peaks,
            "the length is 0, a setting is out of range"
        );
    };
    ($plan:ident, $staged_bytes:expr, $job:ident, $name:ident, $faults:literal) => {
        impl<S: Sample> $plan<S, $job> {
            /// Plans `job` for `len` samples within `cap` bytes of scratch.
            ///
            /// # Errors
            #[doc = concat!("If ", $faults, ", or the cap is too small; that error names the least.")]
            pub const fn $name(len: usize, job: $job, cap: usize) -> Result<Self, Error> {
                let needs = match Request::new::<S>(len, job.goal()) {
                    Ok(request) => Needs { request, staged_bytes: $staged_bytes },
                    Err(error) => return Err(error),
                };
                match Layout::choose(&needs, cap) {
                    Ok(layout) => Ok(Self::new(Engine::<S, $job>::in_floats(job, needs, layout), cap)),
                    Err(error) => Err(error),
                }
            }
        }

        impl<S: ShortSample> $plan<S, $job> {
            /// The same plan in fixed point, which is many times faster on a chip with no FPU.
            ///
            /// Each bin is then within `n·2e-4` times the largest part of any sample. `peaks` finds tones
            /// down to 60 to 70 dB below the signal's swing, whatever that is.
            pub const fn fixed_point(self) -> Self {
                Self::new(self.engine.in_fixed_point(), 0)
            }
        }
    };
}
use for_each_job;

for_each_job!(FixedPlan, 0);

impl<S: Sample, J: Job> FixedPlan<S, J> {
    const fn new(engine: Engine<S, J>, cap: usize) -> Self {
        Self { engine, vectors: Vectors::within(&engine.needs.request, cap) }
    }

    /// The scratch that [`FixedPlan::run`] needs: at most the cap.
    pub const fn scratch_bytes(&self) -> usize {
        match &self.vectors {
            Some(vectors) => vectors.bytes(&self.engine.needs.request),
            None => self.engine.layout().bytes,
        }
    }

    /// The least cap that this job can work in.
    pub const fn least_scratch_bytes(&self) -> usize {
        Layout::least_bytes(&self.engine.needs)
    }

    /// The cap at which the whole spectrum can be kept, so that no signal needs extra passes for want of memory.
    pub const fn ample_scratch_bytes(&self) -> usize {
        let (compact, request) = (Layout::ample_bytes(&self.engine.needs), &self.engine.needs.request);
        match Vectors::within(request, usize::MAX) {
            Some(vectors) if vectors.bytes(request) > compact => vectors.bytes(request),
            _ => compact,
        }
    }

    /// The most passes that any signal can take, for a real-time budget.
    pub const fn most_passes(&self) -> usize {
        if self.vectors.is_some() { Vectors::MOST_PASSES } else { self.engine.layout().most_passes() }
    }

    /// Runs the job. The result lies in `scratch`, and [`Found::to_heapless`] copies it out.
    ///
    /// # Errors
    /// If `samples` has another length than was planned, or one that is not finite, or `scratch` is
    /// shorter than [`FixedPlan::scratch_bytes`].
    #[inline(always)]
    pub fn run<'s>(
        &self,
        samples: &(impl Samples<S> + ?Sized),
        scratch: &'s mut [u8],
    ) -> Result<Found<&'s [Item<S, J>]>, Error> {
        let view = samples.as_view();
        if const { Vectors::EXIST }
            && let Some(vectors) = &self.vectors
        {
            return vectors.run(&self.engine.needs.request, self.engine.job, view, scratch);
        }
        let mut strip = Strip::of(&view).ok_or(NOT_ONE_AXIS)?;
        let arena = self.engine.arena(strip.len(), scratch)?;
        self.engine.run(&mut strip, arena).map_err(|stop| stop.error())
    }
}
