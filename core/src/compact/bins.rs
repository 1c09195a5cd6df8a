//! `bins`: passes that open the strongest buckets, until the rest provably hold no winner.

use bytemuck::cast;
use num_complex::Complex;

use super::best::{sink, sort};
use super::held::Part;
use super::input::{Input, Stop};
use super::layout::Layout;
use super::sweep::{DONE, Rows, Sweeper, mark};
use super::word::Word;
use crate::cut::{self, Cut};
use crate::peaks::standards::Units;
use crate::real::Precision;
use crate::scalar::{Scalar, num};
use crate::scratch::Arena;
use crate::{Bin, Real, Sample};

#[inline(never)]
fn power<T: Real, F: Scalar>(bin: &Bin<T>) -> F {
    cast::<_, Complex<F>>(bin.value).norm_sqr()
}

fn sink_bin<T: Real, F: Scalar>(heap: &mut [Bin<T>], bin: Bin<T>) {
    sink(heap, 0, bin, is_worse::<T, F>);
}

fn is_worse<T: Real, F: Scalar>(a: &Bin<T>, b: &Bin<T>) -> bool {
    let (first, second) = (power::<T, F>(a), power::<T, F>(b));
    first < second || (first == second && a.index > b.index)
}

/// The bins of the scaled samples. `T` has the layout of the word's scalar.
pub(super) fn search<'s, T: Real, W: Word>(
    sweeper: &mut Sweeper<'_, W>,
    units: &Units<W::Scalar>,
    mut arena: Arena<'s>,
) -> Result<&'s mut [Bin<T>], Stop> {
    let layout = sweeper.layout;
    let list: &mut [Bin<T>] = arena.take(layout.k);
    list.fill(Bin::new(usize::MAX, bytemuck::Zeroable::zeroed()));
    let threshold = |list: &[Bin<T>]| list.first().map_or(num(f64::INFINITY), power::<T, W::Scalar>);
    let mut rows = Rows::new(layout, &mut arena);
    loop {
        let (held, energies) = sweeper.rows(&mut rows, false)?;
        held.scan(W::from_scalar(threshold(list)), &mut |place, _| {
            if let Some(index) = held.bin_at(place)
                && let Some(bin) =
                    held.get(index as isize).map(|value| Bin::new(index, cast(W::complex(value))))
                && list.first().is_some_and(|worst| is_worse::<T, W::Scalar>(worst, &bin))
            {
                sink_bin::<T, W::Scalar>(list, bin);
            }
            W::from_scalar(threshold(list))
        });
        let Part::Rows(kept) = held.part else { break };
        mark(energies, kept, |_| W::constant(DONE));
        if rows.greatest_bound(layout) < threshold(list) {
            break;
        }
    }
    sort(list, sink_bin::<T, W::Scalar>);
    list.iter_mut()
        .for_each(|bin| bin.value = cast(cast::<_, Complex<W::Scalar>>(bin.value).unscale(units.gain)));
    Ok(list)
}

/// Ends a list of bins, which are still scaled, where `cut` says.
pub(super) fn cut<'s, S: Sample, W: Word>(
    cut: &Cut,
    list: &'s mut [Bin<S::Real>],
    input: &mut dyn Input<S>,
    layout: &Layout,
    scale: W::Scalar,
) -> Result<&'s mut [Bin<S::Real>], Stop> {
    let (scale, mut sum, mut squares, mut first) = (scale.double(), Complex::new(0.0, 0.0), 0.0, 0);
    while cut.needs_energy() && first < layout.len {
        let strip = input.strip(first, 1, layout.order.len)?;
        for sample in (0..).map_while(|index| strip.get(index)) {
            let part = |part: usize| scale * sample.part(part).into().wide();
            let value = Complex::new(part(0), if S::COMPLEX { part(1) } else { 0.0 });
            (sum, squares) = (sum + value, squares + value.norm_sqr());
        }
        first += layout.order.len;
    }
    let mut energy = squares * layout.len as f64;
    // An offset counts as it was rounded, so that taking it away leaves just the rest.
    if let Some(offset) = list.first().filter(|bin| bin.index == 0 && cut.needs_energy()) {
        energy += cut::power(offset.value) - sum.norm_sqr();
    }
    let cut = Cut { least: cut.least.max(W::ROUNDING * libm::sqrt(energy) / scale), ..*cut };
    let count = cut.apply(list, scale, energy, None, layout.len, S::COMPLEX);
    Ok(list.get_mut(..count).unwrap_or_default())
}

/// Takes out the scale that the samples were given.
pub(super) fn unscaled<T: Real, F: Scalar>(list: &mut [Bin<T>], scale: F) -> Result<&[Bin<T>], Stop> {
    for bin in &mut *list {
        let value = cast::<_, Complex<F>>(bin.value).unscale(scale);
        if value.re.abs().max(value.im.abs()) >= num(f64::INFINITY) {
            return Err(Stop::Overflow);
        }
        bin.value = cast(value);
    }
    Ok(list)
}
