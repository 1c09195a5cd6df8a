//! The samples that a stream's lattices want, kept as they go by.

use super::gather::lay_out;
use super::{COLUMNS, Gather, Lattice};
use crate::{Error, Sample};

/// A lattice that is being filled.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Track {
    pub lattice: Lattice,
    /// It wants no sample before this one.
    pub next: usize,
}

/// The samples of each lattice, row by row.
pub(super) struct Kept<'s, S> {
    pub tracks: &'s mut [Track],
    pub samples: &'s mut [S],
    pub rows: usize,
}

impl<S: Sample> Kept<'_, S> {
    /// Keeps what is wanted of `block`, which begins at sample `first`.
    pub fn sift(&mut self, first: usize, block: &[S]) {
        let stores = self.samples.chunks_mut((self.rows * COLUMNS).max(1));
        for (track, store) in
            self.tracks.iter_mut().zip(stores).filter(|(track, _)| track.next < first + block.len())
        {
            let Lattice { rows, stride, starts } = track.lattice;
            track.next = usize::MAX;
            for (column, start) in starts.into_iter().enumerate() {
                for row in first.saturating_sub(start).div_ceil(stride.max(1))..rows {
                    let index = start + row * stride;
                    match (store.get_mut(row * COLUMNS + column), block.get(index - first)) {
                        (Some(kept), Some(&sample)) => *kept = sample,
                        _ => {
                            track.next = track.next.min(index);
                            break;
                        }
                    }
                }
            }
        }
    }
}

impl<S: Sample> Gather<S::Real> for &Kept<'_, S> {
    fn gather(&mut self, lattice: &Lattice, out: &mut [S::Real]) -> Result<(), Error> {
        let first = self.tracks.iter().take_while(|track| track.lattice != *lattice).count() * self.rows;
        lay_out(lattice.rows, out, |row, column| {
            self.samples.get((first + row) * COLUMNS + column).copied().ok_or(Error::Unreadable { index: 0 })
        })
    }
}
