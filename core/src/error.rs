//! What can go wrong.

use core::fmt;

/// Why a plan could not be made or run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error {
    /// The input has no samples.
    Empty,
    /// A sample is NaN or infinite.
    NotFinite {
        /// The first such sample.
        index: usize,
    },
    /// The input is not as long as the plan expects.
    WrongLength {
        /// The length that the plan was made for.
        planned: usize,
        /// The length of the input.
        given: usize,
    },
    /// The input is longer than this target can index.
    TooLong {
        /// The most samples that a plan takes.
        limit: usize,
    },
    /// The back end has no dense transform for what is left of this length.
    UnsupportedLength {
        /// The length of the input.
        len: usize,
    },
    /// The memory cap, or the scratch given, is below the least that the plan can work in.
    TooLittleMemory {
        /// The least number of bytes that would do.
        needed: usize,
        /// The number of bytes allowed.
        given: usize,
    },
    /// The system refused an allocation.
    OutOfMemory {
        /// The number of bytes asked for.
        bytes: usize,
    },
    /// A result is too large for its type.
    Overflow,
    /// A recording has fewer channels than that.
    NoSuchChannel {
        /// The channel asked for, from 0.
        channel: usize,
        /// How many there are.
        channels: usize,
    },
    /// A setting is out of range.
    BadSetting {
        /// The setting's name.
        name: &'static str,
        /// What it must be.
        expected: &'static str,
    },
    /// A shape, stride, axis or tile size is wrong.
    Shape(crate::ShapeError),
    /// A file or source failed while the job was reading it. Its owner has the cause.
    Unreadable {
        /// The first sample of the read that failed.
        index: usize,
    },
    /// A result differs from the same value computed again, another way.
    Unconfirmed {
        /// Its place in the list.
        place: usize,
    },
    /// A GPU is absent, cannot do the job, or failed.
    Gpu {
        /// Its interface.
        api: crate::Api,
        /// Its index there.
        index: u8,
        /// What is wrong.
        fault: crate::Fault,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Empty => f.write_str("the input has no samples"),
            Self::NotFinite { index } => write!(f, "sample {index} is NaN or infinite"),
            Self::WrongLength { planned, given } => {
                write!(f, "the plan is for {planned} samples, but the input has {given}")
            }
            Self::TooLong { limit } => write!(f, "the input is over the limit of {limit} samples"),
            Self::UnsupportedLength { len } => {
                write!(
                    f,
                    "this back end takes lengths made of the factors 2, 3, 5 and 7, and {len} has another"
                )
            }
            Self::TooLittleMemory { needed, given } => {
                write!(f, "the job needs at least {needed} bytes of memory, but has {given}")
            }
            Self::OutOfMemory { bytes } => write!(f, "could not allocate {bytes} bytes"),
            Self::Overflow => f.write_str("a result is too large for its type"),
            Self::NoSuchChannel { channel, channels } => {
                write!(f, "there is no channel {channel}: they count from 0, and there are {channels}")
            }
            Self::BadSetting { name, expected } => write!(f, "the {name} must be {expected}"),
            Self::Shape(error) => error.fmt(f),
            Self::Unreadable { index } => write!(f, "the input could not be read from sample {index} on"),
            Self::Unconfirmed { place } => {
                write!(f, "result {place} differs from its independent recomputation")
            }
            Self::Gpu { api, index, fault } => write!(f, "{api}:{index}: {fault}"),
        }
    }
}

impl core::error::Error for Error {}
