//! Where the samples are kept: in memory, in a mapping or in a file.

use std::fs::File;
use std::io::{self, Write};

use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::{Mmap, MmapOptions};
use spectile_core::Error;

use super::encoding::Encoding;
use super::stream::Region;
use super::temporary::temporary_file;
use super::{Header, Loader, Mode, Problem, Stream};

/// A file's samples, with what is known of them.
#[derive(Debug)]
pub(super) struct Store {
    pub header: Header,
    pub loader: Loader,
    pub bytes: Bytes,
    /// In bytes, and a whole number of frames.
    pub len: u64,
    /// The place and encoding of the samples in the user's file, unless they are packed there.
    pub origin: Option<(u64, Encoding)>,
    pub is_spooled: bool,
    /// Other memory that counts against the cap: the ring that a frame came from.
    pub beside: usize,
}

#[derive(Debug)]
pub(super) enum Bytes {
    /// Words, so that they are aligned for any type.
    Memory(Vec<u64>),
    Mapped(Mmap),
    File(Region),
}

impl Store {
    pub fn new(mut stream: Stream<'_>) -> Result<Self, Problem> {
        let (loader, encoding) = (stream.loader.clone(), stream.header.encoding);
        let decoded =
            |bytes: u64| (bytes / encoding.bytes as u64).saturating_mul(encoding.decoded().bytes as u64);
        let held = stream.region.as_ref().map(|region| decoded(region.len));
        let allowance = loader.allowance(held.is_some());
        let (mut bytes, len, is_spooled) = match stream.region.take() {
            Some(mut region) if held > Some(allowance as u64) => {
                region.len = stream.finish(region.len)?;
                let len = region.len;
                (Bytes::File(region), len, false)
            }
            _ => {
                let (bytes, len) = unpack(&mut stream, held.unwrap_or(0) as usize, allowance)?;
                stream.header.encoding = encoding.decoded();
                let is_spooled = matches!(bytes, Bytes::File(_));
                (bytes, len, is_spooled)
            }
        };
        if let (Mode::Mapped, Bytes::File(region), 1..) = (loader.mode, &bytes, len) {
            let len = usize::try_from(len).map_err(|_| io::Error::other("it is too large to map"))?;
            // SAFETY: any bytes are valid samples. `Mode::Mapped` states what another writer can cause.
            bytes =
                Bytes::Mapped(unsafe { MmapOptions::new().offset(region.start).len(len).map(&region.file) }?);
        }
        loader.progress.begin(if let Bytes::File(_) = bytes { len } else { 0 });
        let origin = stream.offset.map(|offset| (offset, encoding));
        Ok(Self { header: stream.header, loader, bytes, len, origin, is_spooled, beside: 0 })
    }

    /// The mode that was really used.
    pub fn mode(&self) -> Mode {
        match self.bytes {
            _ if self.loader.mode == Mode::Streaming => Mode::Streaming,
            Bytes::Memory(_) => Mode::Eager,
            Bytes::Mapped(_) => Mode::Mapped,
            Bytes::File(_) => Mode::Lazy,
        }
    }

    /// The bytes that count against the cap.
    pub fn counted_bytes(&self) -> usize {
        match &self.bytes {
            Bytes::Memory(words) if self.loader.mode != Mode::Eager => self.beside + size_of_val(&words[..]),
            _ => self.beside,
        }
    }

    /// What the cap leaves for a job.
    pub fn spare_bytes(&self) -> Option<usize> {
        self.loader.cap.map(|cap| cap.saturating_sub(self.counted_bytes()))
    }

    /// Restates a job's need for memory as the cap that would meet it.
    pub fn too_little(&self, needed: usize, given: usize) -> Error {
        let Some(cap) = self.loader.cap.filter(|_| self.spare_bytes() == Some(given)) else {
            return Error::TooLittleMemory { needed, given };
        };
        // A larger cap may bring the samples into memory, and then they count too.
        let encoding = self.header.encoding;
        let bytes = (self.len as usize / encoding.bytes).saturating_mul(encoding.decoded().bytes);
        let whole = needed.saturating_add(bytes).saturating_add(8);
        let would_hold = self.loader.mode != Mode::Eager
            && bytes <= self.loader.clone().max_memory(whole).allowance(!self.is_spooled);
        Error::TooLittleMemory {
            needed: needed.saturating_add(self.counted_bytes()).max(if would_hold { whole } else { 0 }),
            given: cap,
        }
    }

    pub fn as_slice(&self) -> Option<&[u8]> {
        match &self.bytes {
            Bytes::Memory(words) => Some(&cast_slice(words)[..self.len as usize]),
            Bytes::Mapped(map) => Some(map),
            Bytes::File(_) => None,
        }
    }

    /// The numbers themselves, if they need no decoding and are aligned.
    pub fn as_numbers<T: bytemuck::Pod>(&self) -> Option<&[T]> {
        bytemuck::try_cast_slice(self.as_slice().filter(|_| self.header.encoding.is_native())?).ok()
    }

    /// Decodes samples of `width` numbers into `out`. The first is at byte `at`, and they are `stride` apart.
    pub fn decode(&self, mut at: u64, stride: usize, width: usize, out: &mut [u8]) -> Result<(), Problem> {
        let encoding = self.header.encoding;
        let (sample_bytes, out_bytes) = (width * encoding.bytes, width * encoding.decoded().bytes);
        let region = match &self.bytes {
            Bytes::File(region) => region,
            _ => {
                let raw = self.as_slice().and_then(|all| all.get(at as usize..)).unwrap_or_default();
                encoding.decode(raw, stride, width, out);
                return Ok(());
            }
        };
        if encoding.is_native() && stride == sample_bytes {
            return self.read(region, at, out);
        }
        // Clearing the larger buffer would cost a short read more than the read itself.
        let mut large;
        let mut small = [0; 256];
        let buffer: &mut [u8] = if out.len() / out_bytes * stride <= small.len() {
            &mut small
        } else {
            large = [0; 16 << 10];
            &mut large
        };
        let batch = 1 + (buffer.len() - sample_bytes) / stride;
        for out in out.chunks_mut(batch * out_bytes) {
            let raw = &mut buffer[..(out.len() / out_bytes - 1) * stride + sample_bytes];
            self.read(region, at, raw)?;
            encoding.decode(raw, stride, width, out);
            at += (batch * stride) as u64;
        }
        Ok(())
    }

    fn read(&self, region: &Region, mut at: u64, out: &mut [u8]) -> Result<(), Problem> {
        let longest = if self.loader.mode == Mode::Streaming { self.loader.ring_bytes() } else { usize::MAX };
        for out in out.chunks_mut(longest) {
            read_at(&region.file, region.start + at, out).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    let end = region.file.metadata().map_or(region.start + at, |facts| facts.len());
                    Problem::Content(format!("it was cut short at byte {end} while it was being read"))
                }
                _ => Problem::Io(io::Error::new(
                    error.kind(),
                    format!("at byte {}: {error}", region.start + at),
                )),
            })?;
            self.loader.progress.add(out.len());
            at += out.len() as u64;
        }
        Ok(())
    }
}

/// Decodes a stream into memory, or into a temporary file once it passes the `allowance`.
fn unpack(stream: &mut Stream<'_>, expected: usize, allowance: usize) -> Result<(Bytes, u64), Problem> {
    let (mut words, mut spool, mut len) = (Vec::<u64>::new(), None::<File>, 0);
    loop {
        let (raw, &Header { encoding, .. }) = stream.next_block()?;
        if raw.is_empty() {
            break;
        }
        let bytes = raw.len() / encoding.bytes * encoding.decoded().bytes;
        if spool.is_none() && len + bytes as u64 > allowance as u64 {
            let mut file = temporary_file().map_err(Problem::spooling)?;
            file.write_all(&cast_slice(&words)[..len as usize]).map_err(Problem::spooling)?;
            (words, spool) = (Vec::new(), Some(file));
        }
        // Once there is a file, the words are only a buffer.
        let start = if spool.is_some() { 0 } else { len as usize };
        let needed = (start + bytes).div_ceil(8);
        if needed > words.capacity() {
            let ample = if spool.is_some() { 0 } else { (2 * start).max(expected).min(allowance) / 8 };
            words.try_reserve_exact(needed.max(ample) - words.len()).map_err(io::Error::from)?;
            #[cfg(target_os = "linux")]
            crate::reduce::ask_for_huge_pages(words.spare_capacity_mut());
        }
        words.resize(needed, 0);
        let out = &mut cast_slice_mut(&mut words)[start..start + bytes];
        encoding.decode(raw, encoding.bytes, 1, out);
        spool.iter_mut().try_for_each(|file| file.write_all(out)).map_err(Problem::spooling)?;
        len += bytes as u64;
    }
    words.shrink_to_fit();
    Ok((spool.map_or(Bytes::Memory(words), |file| Bytes::File(Region { file, start: 0, len })), len))
}

#[cfg(unix)]
pub(super) fn read_at(file: &File, at: u64, out: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, at)
}

#[cfg(unix)]
pub(super) fn write_at(file: &File, at: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, at)
}

/// Elsewhere a file has one position, so threads take turns to use it.
#[cfg(not(unix))]
fn seeking(mut file: &File, at: u64, work: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    io::Seek::seek(&mut file, io::SeekFrom::Start(at))?;
    work(file)
}

#[cfg(not(unix))]
pub(super) fn read_at(file: &File, at: u64, out: &mut [u8]) -> io::Result<()> {
    seeking(file, at, |mut file| io::Read::read_exact(&mut file, out))
}

#[cfg(not(unix))]
pub(super) fn write_at(file: &File, at: u64, bytes: &[u8]) -> io::Result<()> {
    seeking(file, at, |mut file| file.write_all(bytes))
}
