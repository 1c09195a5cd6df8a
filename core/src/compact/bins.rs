//! `bins`: passes that open the strongest buckets, until the rest provably hold no winner.

use bytemuck::cast;
use num_complex::Complex;

use super::best::{sink, sort};
use super::held::Part;
use super::input::Stop;
use super::sweep::{DONE, Rows, Sweeper, mark};
use super::word::Word;
use crate::peaks::standards::Units;
use crate::scalar::{Scalar, num};
use crate::scratch::Arena;
use crate::{Bin, Real};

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

/// `T` has the layout of the word's scalar.
pub(super) fn search<'s, T: Real, W: Word>(
    sweeper: &mut Sweeper<'_, W>,
    units: &Units<W::Scalar>,
    mut arena: Arena<'s>,
) -> Result<&'s [Bin<T>], Stop> {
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
    for bin in &mut *list {
        let value = cast::<_, Complex<W::Scalar>>(bin.value).unscale(units.gain).unscale(units.scale);
        if value.re.abs().max(value.im.abs()) >= num(f64::INFINITY) {
            return Err(Stop::Overflow);
        }
        bin.value = cast(value);
    }
    Ok(list)
}
