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

/// The greatest power in each of the piles that a row's bins are dealt into.
pub(super) type Maxima<T> = [T; PILES];
const PILES: usize = 32;

/// Finds a row's maxima, and gives its greatest power and the sum of its powers.
pub(super) struct Measure<'a, T>(pub &'a [T], pub &'a mut Maxima<T>);

impl<T: Real> Kernel<T> for Measure<'_, T> {
    type Output = (T, T);

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> (T, T) {
        let zero = lanes.splat(T::zero());
        let (mut maxima, mut sums) = ([zero; PILES], [zero; 2]);
        let maxima = &mut maxima[..PILES / L::LEN];
        let rounds = cast_slice::<T, Group<T, L>>(self.0).chunks_exact(maxima.len());
        for (maximum, group) in maxima.iter_mut().zip(rounds.remainder()) {
            *maximum = powers(lanes, group);
            sums[0] = sums[0] + *maximum;
        }
        for groups in rounds {
            for (index, (maximum, group)) in maxima.iter_mut().zip(groups).enumerate() {
                let powers = powers(lanes, group);
                (*maximum, sums[index % 2]) = (lanes.max(*maximum, powers), sums[index % 2] + powers);
            }
        }
        let mut greatest = zero;
        for (block, &maximum) in cast_slice_mut(self.1).iter_mut().zip(&*maxima) {
            (*block, greatest) = (lanes.store(maximum), lanes.max(greatest, maximum));
        }
        (lanes.max_lane(greatest), lanes.sum_lanes(sums[0] + sums[1]))
    }
}

/// Offers a shortlist the bins of a row that reach its threshold and their gates.
pub(super) struct Select<'a, 'list, T> {
    pub geometry: &'a Geometry,
    pub bucket: usize,
    pub row: &'a [T],
    pub gates: Option<&'a [T]>,
    /// The row's maxima, if they are at hand.
    pub maxima: Option<&'a Maxima<T>>,
    pub shortlist: &'a mut Shortlist<'list, T>,
}

impl<T: Real> Kernel<T> for Select<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { geometry, bucket, row, gates, maxima, shortlist } = self;
        let groups: &[Group<T, L>] = cast_slice(row);
        let bins = &cast_slice::<T, Complex<T>>(row)[..geometry.bins_in(bucket)];
        if let Some(maxima) = maxima
            && gates.is_none()
            && shortlist.takes_all()
        {
            shortlist.raise(sure_power(lanes, maxima, shortlist.wanted()));
        }
        // The few bins past the last whole vector of gates go without.
        let gates: &[L::Block] =
            gates.map_or(&[], |gates| cast_slice(&gates[..gates.len() / L::LEN * L::LEN]));
        let mut threshold = lanes.splat(shortlist.threshold());
        for (index, group) in groups.iter().enumerate() {
            let powers = powers(lanes, group);
            let least = gates.get(index).map_or(
                threshold,
                #[inline(always)]
                |gates| lanes.max(threshold, lanes.load(gates)),
            );
            let mut hits = lanes.at_least(powers, least);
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

/// The `wanted`th greatest of `maxima`, or zero: a power that so many bins reach, and few more.
#[inline(always)]
fn sure_power<T: Real, L: Lanes<T>>(lanes: L, maxima: &Maxima<T>, wanted: usize) -> T {
    let mut sure = T::zero();
    for &power in maxima {
        let mut reaching = 0;
        for block in cast_slice::<T, L::Block>(maxima) {
            reaching += lanes.at_least(lanes.load(block), lanes.splat(power)).count_ones() as usize;
        }
        let claim = if reaching >= wanted { power } else { T::zero() };
        sure = if claim > sure { claim } else { sure };
    }
    sure
}
