//! A file whose header has been read, and whose samples come front to back, checked on the way.

use std::cell::Cell;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::rc::Rc;

use super::digest::Check;
use super::formats::Opened;
use super::header::Extent;
use super::tap::Tap;
use super::{Format, Header, Loader, Problem, Verify};

/// Reads the samples that follow a header.
pub(super) trait Body {
    /// Gives some samples in the header's encoding, or none at the end. `out` has room for a frame.
    fn read(&mut self, out: &mut [u8], header: &mut Header) -> Result<usize, Problem>;

    /// Puts in the header what the samples so far have shown.
    fn review(&self, _header: &mut Header, _has_ended: bool) {}

    /// Whether the samples lie in the file just as they are given.
    fn is_plain(&self) -> bool {
        false
    }
}

/// Samples that need no unpacking.
pub(super) struct Plain<R>(pub R);

impl<R: BufRead> Body for Plain<R> {
    fn read(&mut self, out: &mut [u8], _: &mut Header) -> Result<usize, Problem> {
        Ok(self.0.read(out)?)
    }

    fn is_plain(&self) -> bool {
        true
    }
}

pub(super) fn read_some(reader: &mut impl Read, out: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(out) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Part of a file that can be read at random.
#[derive(Debug)]
pub(super) struct Region {
    pub file: File,
    pub start: u64,
    pub len: u64,
}

impl Region {
    pub fn whole(file: File) -> io::Result<Self> {
        Ok(Self { start: 0, len: file.metadata()?.len(), file })
    }
}

/// Counts what a header's reader takes, which is where the samples begin.
struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|&count| self.1.set(self.1.get() + count as u64))
    }
}

impl<R: BufRead> BufRead for Counted<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.1.set(self.1.get() + count as u64);
        self.0.consume(count);
    }
}

/// A file or pipe whose header has been read. It becomes a [`Recording`](super::Recording), an
/// [`Array`](super::Array), or [`Frames`](super::Frames) that follow it as it arrives.
pub struct Stream<'a> {
    pub(super) loader: Loader,
    pub(super) header: Header,
    /// Where the samples lie, if they can be read there.
    pub(super) region: Option<Region>,
    pub(super) is_file: bool,
    /// The byte at which they begin, unless they are packed.
    pub(super) offset: Option<u64>,
    body: Box<dyn Body + 'a>,
    tap: Tap<'a>,
    /// Of the samples as they are unpacked.
    check: Option<Check>,
    block: Vec<u8>,
    /// The part of the block that is an unfinished frame.
    left_over: std::ops::Range<usize>,
    bytes: u64,
}

impl<'a> Stream<'a> {
    pub(super) fn open(loader: &Loader, path: &Path, name: &str) -> Result<Self, Problem> {
        let by_name = Format::from_extension(path);
        #[cfg(feature = "sigmf")]
        if loader.format.or(by_name) == Some(Format::SIGMF) {
            let (header, region) = super::formats::sigmf::locate(path)?;
            return Self::from_region(loader, region, name, Known::Header(Box::new(header)));
        }
        let file = File::open(path)?;
        // Files such as those of /proc say that they are empty.
        match file.metadata()? {
            facts if facts.is_file() && facts.len() > 0 => {
                Self::from_region(loader, Region::whole(file)?, name, Known::Name(by_name))
            }
            _ => Self::new(loader, Box::new(file), None, name, Known::Name(by_name)),
        }
    }

    pub(super) fn from_reader(
        loader: &Loader,
        reader: Box<dyn Read + 'a>,
        name: &str,
    ) -> Result<Self, Problem> {
        #[cfg(feature = "sigmf")]
        if loader.format == Some(Format::SIGMF) {
            // An archive's metadata may follow its samples.
            let mut file = super::temporary::temporary_file().map_err(Problem::spooling)?;
            io::copy(&mut { reader }, &mut file).and_then(|_| file.rewind()).map_err(Problem::spooling)?;
            let (header, region) = super::formats::sigmf::unpack(file)?;
            return Self::from_region(loader, region, name, Known::Header(Box::new(header)));
        }
        Self::new(loader, reader, None, name, Known::Name(None))
    }

    fn from_region(loader: &Loader, region: Region, name: &str, known: Known) -> Result<Self, Problem> {
        let mut file = region.file.try_clone()?;
        file.seek(io::SeekFrom::Start(region.start))?;
        Self::new(loader, Box::new(Exactly(file.take(region.len))), Some(region), name, known)
    }

    fn new(
        loader: &Loader,
        reader: Box<dyn Read + 'a>,
        region: Option<Region>,
        name: &str,
        known: Known,
    ) -> Result<Self, Problem> {
        let check = |digest: &Option<_>, origin| {
            Check::new(digest.as_ref().filter(|_| loader.verify >= Verify::Checksum)?, origin)
        };
        let own = match &known {
            #[cfg(feature = "sigmf")]
            Known::Header(header) if !loader.spares_digest => check(&header.digest, "its metadata says"),
            _ => None,
        };
        let checks = Vec::from_iter(check(&loader.checksum, "it should have").into_iter().chain(own));
        let (size, block) = (region.as_ref().map(|region| region.len), loader.block_bytes());
        loader.progress.begin(size.unwrap_or(0));
        let mut tap = Tap::new(reader, checks, loader.progress.clone(), block);

        // The first read of a file takes enough to tell text from samples, and a pipe's no more than has come.
        let mut start = Vec::new();
        let wanted = if size.is_some() { 512 } else { Format::SIGNATURE_LEN };
        (&mut tap).take(wanted).read_to_end(&mut start)?;
        let signature = start[..start.len().min(Format::SIGNATURE_LEN as usize)].to_vec();
        let taken = Rc::new(Cell::new(0));
        let stream = Counted(
            BufReader::with_capacity(block.min(4096), io::Cursor::new(start).chain(tap.clone())),
            Rc::clone(&taken),
        );
        let (mut header, body): Opened<'a> = match known {
            Known::Name(by_name) => {
                Format::open(loader.format.or(Format::detect(by_name, &signature)), stream, size, block)?
            }
            #[cfg(feature = "sigmf")]
            Known::Header(header) => {
                let mut stream = stream;
                io::copy(&mut (&mut stream).take(header.skip), &mut io::sink())?;
                (Header { digest: None, ..*header }, Box::new(Plain(stream)))
            }
        };
        header.name = name.into();
        if loader.iq {
            pair_channels(&mut header)?;
        }
        let (is_file, offset) = (region.is_some(), body.is_plain().then(|| taken.get()));
        let region = region.zip(offset).map(|(Region { file, start, len }, offset)| Region {
            file,
            start: start + offset,
            len: len - offset,
        });
        let check = check(&header.digest, "its header says that its samples have");
        let loader = loader.clone();
        Ok(Self {
            loader,
            header,
            region,
            is_file,
            offset,
            body,
            tap,
            check,
            block: Vec::new(),
            left_over: 0..0,
            bytes: 0,
        })
    }

    /// What is known so far. A table's rate comes from its first rows until it has been read.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The bytes that the buffers of the next reads will take.
    pub(super) fn buffer_bytes(&self) -> usize {
        self.loader.block_bytes().max(2 * self.header.frame_bytes())
    }

    /// The next whole frames, as they are encoded. None means the end, and that every check has passed.
    pub(super) fn next_block(&mut self) -> Result<(&[u8], &Header), Problem> {
        let frame_bytes = self.header.frame_bytes();
        self.block.resize(self.buffer_bytes(), 0);
        self.block.copy_within(self.left_over.clone(), 0);
        let mut filled = self.left_over.len();
        while filled < frame_bytes {
            let left = if let Extent::Bytes(all) = self.header.extent { all - self.bytes } else { u64::MAX };
            let room = &mut self.block[filled..];
            let len = left.min(room.len() as u64) as usize;
            let count = if len == 0 { 0 } else { self.body.read(&mut room[..len], &mut self.header)? };
            if count == 0 {
                self.finish(self.bytes)?;
                return Ok((&[], &self.header));
            }
            self.check.iter_mut().for_each(|check| check.update(&room[..count]));
            (filled, self.bytes) = (filled + count, self.bytes + count as u64);
        }
        self.left_over = filled - filled % frame_bytes..filled;
        Ok((&self.block[..self.left_over.start], &self.header))
    }

    /// Brings the header up to date with the rows read so far.
    pub(super) fn review(&mut self) {
        self.body.review(&mut self.header, false);
    }

    /// Runs the checks that wait for the end, given the bytes that there were. Gives those of whole frames.
    pub(super) fn finish(&mut self, found: u64) -> Result<u64, Problem> {
        let frame_bytes = self.header.frame_bytes() as u64;
        let (found, fault) = match self.header.extent {
            Extent::Bytes(promised) if found < promised => {
                let end = self.offset.map_or(format!("sample {}", found / frame_bytes), |offset| {
                    format!("byte {}", offset + found)
                });
                (
                    found,
                    Some(format!(
                        "it is cut short at {end}: the header promises {promised} bytes of samples, and there are {found}"
                    )),
                )
            }
            Extent::Bytes(promised) => (promised, None),
            Extent::Rest if !found.is_multiple_of(frame_bytes) => (
                found,
                Some(format!(
                    "its {found} bytes are not a whole number of {frame_bytes}-byte samples; is the format right?"
                )),
            ),
            Extent::Rest | Extent::Unknown => (found, None),
        };
        match fault {
            // Part of a tensor is no tensor, though the first rows of a recording are a recording.
            Some(fault)
                if self.header.planar
                    || self
                        .header
                        .dims
                        .as_ref()
                        .is_some_and(|dims| super::formats::npy::channels(dims).is_err()) =>
            {
                return Err(Problem::Content(fault));
            }
            Some(fault) => {
                self.header.refuse(fault, self.loader.verify)?;
                self.check = None;
                self.header.dims.iter_mut().for_each(|dims| dims[0] = (found / frame_bytes) as usize);
            }
            None => {}
        }
        self.tap.finish()?;
        self.check.take().map_or(Ok(()), Check::finish)?;
        self.body.review(&mut self.header, true);
        if self.loader.iq {
            pair_channels(&mut self.header)?;
        }
        Ok(found - found % frame_bytes)
    }
}

/// What is known of a file before any of it is read.
enum Known {
    /// The format that its name suggests.
    Name(Option<Format>),
    #[cfg(feature = "sigmf")]
    Header(Box<Header>),
}

/// A file of known length, which must not turn out shorter.
struct Exactly(io::Take<File>);

impl Read for Exactly {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.0.read(out)? {
            0 if self.0.limit() > 0 && !out.is_empty() => Err(io::Error::other(format!(
                "it lost its last {} bytes while it was being read",
                self.0.limit()
            ))),
            count => Ok(count),
        }
    }
}

fn pair_channels(header: &mut Header) -> Result<(), Problem> {
    let numbers = header.numbers - header.lead - header.trail;
    if header.planar && !header.complex {
        return Err(Problem::Content(
            "it is in Fortran order, so its columns cannot be read as I and Q".into(),
        ));
    }
    if !numbers.is_multiple_of(2) {
        return Err(Problem::Content(format!("I and Q take two channels each, and it has {numbers}")));
    }
    if !std::mem::replace(&mut header.complex, true) {
        header.dims.iter_mut().for_each(|dims| dims[1] /= 2);
    }
    Ok(())
}

impl fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("header", &self.header).finish_non_exhaustive()
    }
}
