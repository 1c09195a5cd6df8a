//! The signal as a matrix, and where each bin lies.

/// A signal, padded with zeros, as a row-major matrix.
///
/// After a transform down each column, row `b` holds bucket `b`: the bins `b + rows·place`.
/// A real signal has only the buckets up to `rows/2`; the upper half of each is the mirror image
/// of a bucket that is left out. With one row, the whole signal goes to the dense transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The signal's length.
    pub len: usize,
    /// The length of the column transforms.
    pub rows: usize,
    /// The length of the transforms that open buckets.
    pub columns: usize,
    /// Whether the samples are complex.
    pub complex: bool,
}

/// Where a bin is held.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub bucket: usize,
    pub place: usize,
    /// What is held is the bin's mirror image: its conjugate, with places running backwards.
    pub mirrored: bool,
}

impl Geometry {
    /// The transform's length, padding included.
    pub const fn padded(&self) -> usize {
        self.rows * self.columns
    }

    /// How many buckets there are.
    pub const fn buckets(&self) -> usize {
        if self.complex { self.rows } else { self.rows / 2 + 1 }
    }

    /// How many distinct bins there are.
    pub const fn bins(&self) -> usize {
        if self.complex { self.padded() } else { self.padded() / 2 + 1 }
    }

    /// How many distinct bins `bucket` has: the first ones of its row.
    pub const fn bins_in(&self, bucket: usize) -> usize {
        match bucket {
            _ if self.complex => self.columns,
            0 => self.columns / 2 + 1,
            _ if 2 * bucket == self.rows => self.columns.div_ceil(2),
            _ => self.columns,
        }
    }

    /// How many values make one sample.
    pub const fn width(&self) -> usize {
        1 + self.complex as usize
    }

    pub(crate) const fn is_whole(&self) -> bool {
        self.rows == 1
    }

    /// The bucket that holds the bins of `row`, which may be any number.
    #[inline]
    pub(crate) fn bucket_of(&self, row: i64) -> usize {
        let row = row.rem_euclid(self.rows as i64) as usize;
        if self.complex { row } else { row.min(self.rows - row) }
    }

    /// Where to find bin `index`, which is below [`Geometry::bins`].
    #[inline]
    pub(crate) fn locate(&self, index: usize) -> Place {
        let (place, row) = match self.rows.is_power_of_two() {
            true => (index >> self.rows.trailing_zeros(), index & (self.rows - 1)),
            false => (index / self.rows, index % self.rows),
        };
        if self.complex || 2 * row <= self.rows {
            Place { bucket: row, place, mirrored: false }
        } else {
            Place { bucket: self.rows - row, place: self.columns - 1 - place, mirrored: true }
        }
    }
}
