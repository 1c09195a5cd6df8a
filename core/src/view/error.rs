//! What can be wrong with a shape, a stride, an axis or a tile.

use core::fmt;

use super::MAX_RANK;
use crate::Error;

/// Why a view, a partition or the shape of a reduction was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum ShapeError {
    /// A shape has more than [`MAX_RANK`] axes.
    TooManyAxes {
        /// The number of axes asked for.
        rank: usize,
    },
    /// A shape has more elements than this target can index.
    TooLarge {
        /// The axis at which the count overflows.
        axis: usize,
        /// That axis's length.
        len: usize,
    },
    /// A shape does not have as many elements as the data, or the output, that goes with it.
    WrongCount {
        /// The number of elements in the shape.
        expected: usize,
        /// The number of elements given.
        given: usize,
    },
    /// A list does not have one entry for each axis.
    WrongRank {
        /// What the list holds, such as `strides`.
        list: &'static str,
        /// The number of axes.
        rank: usize,
        /// The number of entries.
        given: usize,
    },
    /// An axis does not exist.
    NoSuchAxis {
        /// The axis asked for.
        axis: usize,
        /// The number of axes.
        rank: usize,
    },
    /// A new axis would leave a gap after the last one.
    BadNewAxis {
        /// The place asked for.
        axis: usize,
        /// The number of axes so far.
        rank: usize,
    },
    /// Two views that are paired have different numbers of axes.
    RanksDiffer {
        /// The rank of the view that is reduced.
        first: usize,
        /// The rank of the other.
        second: usize,
    },
    /// An index is past the end of its axis.
    BadIndex {
        /// The axis.
        axis: usize,
        /// The index asked for.
        index: usize,
        /// The axis's length.
        len: usize,
    },
    /// An axis is named twice.
    RepeatedAxis {
        /// That axis.
        axis: usize,
    },
    /// A range runs backwards, or past the end of its axis.
    BadRange {
        /// The axis.
        axis: usize,
        /// The first index.
        start: usize,
        /// One past the last index.
        end: usize,
    },
    /// A step is 0.
    ZeroStep {
        /// The axis.
        axis: usize,
    },
    /// A tile has a length of 0.
    EmptyTile {
        /// The axis.
        axis: usize,
    },
    /// A shape and its strides reach outside the data.
    DataTooShort {
        /// The number of elements that they span, or `usize::MAX` if that overflows.
        needed: usize,
        /// The number of elements given.
        given: usize,
    },
    /// The strides of a mutable view could name one element twice.
    Overlap {
        /// The axis whose stride is too short.
        axis: usize,
    },
    /// An axis cannot be broadcast to, or paired with, the length asked for.
    Mismatch {
        /// The axis.
        axis: usize,
        /// Its length.
        len: usize,
        /// The length asked for.
        wanted: usize,
    },
    /// No strides give the new shape, so the elements have to be copied first.
    NeedsCopy,
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::TooManyAxes { rank } => write!(f, "the shape has {rank} axes, and the most is {MAX_RANK}"),
            Self::TooLarge { axis, len } => {
                write!(f, "the shape's element count overflows at axis {axis}, of length {len}")
            }
            Self::WrongCount { expected, given } => {
                write!(f, "the shape has {expected} elements, but {given} were given")
            }
            Self::WrongRank { list, rank, given } => {
                write!(f, "the shape has {rank} axes, but {given} {list} were given")
            }
            Self::NoSuchAxis { axis, rank } => write!(f, "there is no axis {axis} in a shape of rank {rank}"),
            Self::BadNewAxis { axis, rank } => {
                write!(f, "a shape of rank {rank} takes a new axis at 0 to {rank}, not at {axis}")
            }
            Self::RanksDiffer { first, second } => {
                write!(f, "the first view has rank {first}, but the second has rank {second}")
            }
            Self::BadIndex { axis, index, len } => {
                write!(f, "axis {axis} has length {len}, so it has no index {index}")
            }
            Self::RepeatedAxis { axis } => write!(f, "axis {axis} is named twice"),
            Self::BadRange { axis, start, end } => write!(f, "axis {axis} has no range {start}..{end}"),
            Self::ZeroStep { axis } => write!(f, "the step along axis {axis} is 0"),
            Self::EmptyTile { axis } => write!(f, "the tile size along axis {axis} is 0"),
            Self::DataTooShort { needed, given } => {
                write!(f, "the shape and strides need at least {needed} elements, but the data has {given}")
            }
            Self::Overlap { axis } => {
                write!(f, "the elements of a mutable view could overlap, given the stride of axis {axis}")
            }
            Self::Mismatch { axis, len, wanted } => {
                write!(f, "axis {axis} has length {len}, which does not match {wanted}")
            }
            Self::NeedsCopy => f.write_str("the view's strides do not allow that shape; copy it first"),
        }
    }
}

impl core::error::Error for ShapeError {}

impl From<ShapeError> for Error {
    fn from(error: ShapeError) -> Self {
        Self::Shape(error)
    }
}
