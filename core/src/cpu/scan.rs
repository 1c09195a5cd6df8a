//! Kernels on an opened row: its power, and its strongest bins.
//!
//! A row is a whole number of groups, with zeros after its last bin.

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::butterfly::{Group, Pair};
use crate::Real;
use crate::simd::{Kernel, Lanes};
use crate::sparse::{Geometry, Shortlist};

/// Never fused, so that it has the same bits as `norm_sqr`, which ranks the bins.
#[inline(always)]
fn powers<T: Real, L: Lanes<T>>(lanes: L, group: &Group<T, L>) -> L::Vector {
    let bins = Pair::load(lanes, group).unzip(lanes);
    bins.re * bins.re + bins.im * bins.im
}

/// The greatest power in a row, and the sum of its powers.
pub(super) struct Measure<'a, T>(pub &'a [T]);

impl<T: Real> Kernel<T> for Measure<'_, T> {
    type Output = (T, T);

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> (T, T) {
        let (mut greatest, mut sum) = (lanes.splat(T::zero()), lanes.splat(T::zero()));
        for group in cast_slice(self.0) {
            let powers = powers(lanes, group);
            (greatest, sum) = (lanes.max(greatest, powers), sum + powers);
        }
        (lanes.max_lane(greatest), lanes.sum_lanes(sum))
    }
}

/// Offers a shortlist the bins of a row that reach its threshold and their gates.
pub(super) struct Select<'a, 'list, T> {
    pub geometry: &'a Geometry,
    pub bucket: usize,
    pub row: &'a [T],
    pub gates: Option<&'a [T]>,
    pub shortlist: &'a mut Shortlist<'list, T>,
}

impl<T: Real> Kernel<T> for Select<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { geometry, bucket, row, gates, shortlist } = self;
        let groups: &[Group<T, L>] = cast_slice(row);
        let bins = &cast_slice::<T, Complex<T>>(row)[..geometry.bins_in(bucket)];
        if geometry.is_whole() && gates.is_none() && shortlist.takes_all() {
            shortlist.raise(sure_power(lanes, groups, shortlist.wanted()));
        }
        let mut threshold = lanes.splat(shortlist.threshold());
        for (index, group) in groups.iter().enumerate() {
            let mut hits = lanes.at_least(powers(lanes, group), threshold);
            if let Some(gates) = gates.and_then(|gates| gates.get(index * L::LEN..(index + 1) * L::LEN)) {
                hits &= lanes.at_least(powers(lanes, group), lanes.load(&cast_slice(gates)[0]));
            }
            if hits == 0 {
                continue;
            }
            while hits != 0 {
                let place = index * L::LEN + hits.trailing_zeros() as usize;
                hits &= hits - 1;
                if let Some(&value) = bins.get(place) {
                    shortlist.offer(geometry, bucket, place, value);
                }
            }
            threshold = lanes.splat(shortlist.threshold());
        }
    }
}

/// A power that at least `wanted` bins reach, or zero. It deals the bins into a few dozen piles,
/// and takes the `wanted`th greatest of the piles' maxima, which is close to the true threshold.
#[inline(always)]
fn sure_power<T: Real, L: Lanes<T>>(lanes: L, groups: &[Group<T, L>], wanted: usize) -> T {
    const PILES: usize = 32;
    if wanted > PILES {
        return T::zero();
    }
    let mut maxima = [T::zero(); PILES];
    let blocks: &mut [L::Block] = cast_slice_mut(&mut maxima);
    for groups in groups.chunks(PILES / L::LEN) {
        for (block, group) in blocks.iter_mut().zip(groups) {
            *block = lanes.store(lanes.max(lanes.load(block), powers(lanes, group)));
        }
    }
    let mut sure = T::zero();
    for &power in &maxima {
        let mut reaching = 0;
        for block in cast_slice::<T, L::Block>(&maxima) {
            reaching += lanes.at_least(lanes.load(block), lanes.splat(power)).count_ones() as usize;
        }
        let claim = if reaching >= wanted { power } else { T::zero() };
        sure = if claim > sure { claim } else { sure };
    }
    sure
}
