//! The compact engine in either arithmetic.

use crate::compact::{Input, Layout, Needs, Program, Q, Stop};
use crate::real::Precision;
use crate::scratch::Arena;
use crate::{Bins, Error, Found, Item, Job, Peaks, Sample};

#[derive(Clone, Copy, Debug)]
pub(super) struct Engine<S: Sample, J: Job> {
    program: Either<S, J>,
    pub job: J,
    pub needs: Needs,
}

#[derive(Clone, Copy, Debug)]
#[allow(clippy::large_enum_variant, reason = "they differ only for `f64`, and there is no allocator")]
enum Either<S: Sample, J: Job> {
    Floats(Program<S, J, <S::Real as Precision>::Word>),
    FixedPoint(Program<S, J, Q>),
}

impl<S: Sample> Engine<S, Bins> {
    pub const fn in_floats(job: Bins, needs: Needs, layout: Layout) -> Self {
        Self { program: Either::Floats(Program::bins(layout, job)), job, needs }
    }

    pub const fn in_fixed_point(self) -> Self {
        Self { program: Either::FixedPoint(Program::bins(*self.layout(), self.job)), ..self }
    }
}

impl<S: Sample> Engine<S, Peaks> {
    pub const fn in_floats(job: Peaks, needs: Needs, layout: Layout) -> Self {
        Self { program: Either::Floats(Program::peaks(layout, job, &needs.request)), job, needs }
    }

    pub const fn in_fixed_point(self) -> Self {
        Self {
            program: Either::FixedPoint(Program::peaks(*self.layout(), self.job, &self.needs.request)),
            ..self
        }
    }
}

impl<S: Sample, J: Job> Engine<S, J> {
    #[inline(always)]
    pub const fn layout(&self) -> &Layout {
        match &self.program {
            Either::Floats(program) => &program.layout,
            Either::FixedPoint(program) => &program.layout,
        }
    }

    /// Checks a signal's length, and the scratch.
    #[inline(always)]
    pub fn arena<'s>(&self, len: usize, scratch: &'s mut [u8]) -> Result<Arena<'s>, Error> {
        self.needs.request.expect_len(len)?;
        let (needed, given) = (self.layout().bytes, scratch.len());
        if given < needed { Err(Error::TooLittleMemory { needed, given }) } else { Ok(Arena::new(scratch)) }
    }

    #[inline(always)]
    pub fn run<'s>(
        &self,
        input: &mut dyn Input<S>,
        arena: Arena<'s>,
    ) -> Result<Found<&'s [Item<S, J>]>, Stop> {
        match &self.program {
            Either::Floats(program) => program.run(input, arena),
            Either::FixedPoint(program) => program.run(input, arena),
        }
    }
}
