//! Cuts a stream that arrives in chunks into overlapping frames.

use core::fmt;
use core::marker::PhantomData;

use crate::Error;

/// A ring buffer that takes chunks of any size, and gives frames of one size.
///
/// It lives in the storage that it is given: an array, a `&mut` slice or a `Vec`. That must hold a frame,
/// plus the most that is pushed between one draining and the next. A frame's samples are always
/// consecutive in time: where any were lost, frames are left out.
///
/// ```
/// use spectile_core::Ring;
///
/// let mut ring = Ring::new([0_i16; 4 + 3], 4, 2)?;
/// let mut starts = Vec::new();
/// for chunk in [[0, 1, 2], [3, 4, 5], [6, 7, 8]] {
///     ring.push(&chunk)?;
///     while let Some(frame) = ring.next_frame() {
///         assert_eq!(frame.samples[0], frame.start as i16);
///         starts.push(frame.start);
///     }
/// }
/// assert_eq!(starts, [0, 2, 4]);
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ring<S, Storage> {
    storage: Storage,
    frame_len: usize,
    hop: usize,
    /// Where in the storage the next frame starts, and how many samples are held from there on.
    head: usize,
    held: usize,
    /// The place in the stream where the next frame starts.
    start: u64,
    /// How many samples are yet to pass before it does.
    to_skip: usize,
    sample: PhantomData<S>,
}

/// Consecutive samples of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Frame<'a, S> {
    /// How many samples of the stream came before it, lost ones included.
    pub start: u64,
    /// The samples.
    pub samples: &'a [S],
}

/// A chunk did not fit in a [`Ring`], so the oldest frames were dropped. The chunk itself was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Overrun {
    /// How many frames were dropped.
    pub frames: usize,
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the ring buffer was full, and dropped {} of its frames", self.frames)
    }
}

impl core::error::Error for Overrun {}

impl<S: Copy, Storage: AsMut<[S]>> Ring<S, Storage> {
    /// A ring whose frames have `frame_len` samples, and start `hop` samples apart.
    ///
    /// # Errors
    /// If either is 0, or the storage is shorter than a frame.
    #[inline]
    pub fn new(mut storage: Storage, frame_len: usize, hop: usize) -> Result<Self, Error> {
        if frame_len == 0 || hop == 0 {
            return Err(Error::BadSetting { name: "frame length and hop", expected: "at least 1" });
        }
        let given = size_of_val(storage.as_mut());
        if storage.as_mut().len() < frame_len {
            return Err(Error::TooLittleMemory { needed: frame_len.saturating_mul(size_of::<S>()), given });
        }
        Ok(Self { storage, frame_len, hop, head: 0, held: 0, start: 0, to_skip: 0, sample: PhantomData })
    }

    /// How many samples can be pushed now with no overrun.
    pub fn room(&mut self) -> usize {
        (self.storage.as_mut().len() - self.held).saturating_add(self.to_skip)
    }

    /// Adds the next samples of the stream.
    ///
    /// # Errors
    /// If frames that had not been taken were dropped to make room.
    pub fn push(&mut self, chunk: &[S]) -> Result<(), Overrun> {
        let mut frames = 0;
        while self.room() < chunk.len() {
            self.advance();
            frames += 1;
        }
        let skipped = self.to_skip.min(chunk.len());
        self.to_skip -= skipped;
        let (chunk, storage) = (&chunk[skipped..], self.storage.as_mut());
        let tail = wrapped(self.head + self.held, storage.len()).min(storage.len());
        let (front, back) = storage.split_at_mut(tail);
        let copied = copy_what_fits(back, chunk);
        copy_what_fits(front, &chunk[copied..]);
        self.held += chunk.len();
        if frames == 0 { Ok(()) } else { Err(Overrun { frames }) }
    }

    /// Says that `lost` samples never arrived, as when a driver reports an overrun of its own.
    /// The next frame starts after them. Whatever is held is dropped, so take the waiting frames first.
    pub fn gap(&mut self, lost: u64) {
        self.start = (self.start + self.held as u64 - self.to_skip as u64).saturating_add(lost);
        (self.head, self.held, self.to_skip) = (0, 0, 0);
    }

    /// Takes the oldest frame, if all of it has arrived.
    pub fn next_frame(&mut self) -> Option<Frame<'_, S>> {
        if self.held < self.frame_len {
            return None;
        }
        let storage = self.storage.as_mut();
        if self.head < storage.len() && storage.len() - self.head < self.frame_len {
            storage.rotate_left(self.head);
            self.head = 0;
        }
        let (head, start) = (self.head, self.start);
        self.advance();
        Some(Frame { start, samples: self.storage.as_mut().get(head..)?.get(..self.frame_len)? })
    }

    fn advance(&mut self) {
        let dropped = self.hop.min(self.held);
        self.head = wrapped(self.head + dropped, self.storage.as_mut().len());
        self.held -= dropped;
        self.to_skip = self.to_skip.saturating_add(self.hop - dropped);
        self.start = self.start.saturating_add(self.hop as u64);
    }
}

fn wrapped(index: usize, len: usize) -> usize {
    index.checked_sub(len).unwrap_or(index)
}

fn copy_what_fits<S: Copy>(to: &mut [S], from: &[S]) -> usize {
    let count = to.len().min(from.len());
    to[..count].copy_from_slice(&from[..count]);
    count
}
