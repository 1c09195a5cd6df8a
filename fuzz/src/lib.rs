//! What the fuzz targets do with their bytes. No input may panic or hang a reader, and the samples must not
//! depend on how the input is cut into reads, or on the mode.

use spectile_core::Complex;
use spectile_std::files::{FileError, Loader, Mode, Recording, Stream, Verify};

/// The length, the rate, and the bits of the last channel's first samples.
type Contents = (usize, Option<f64>, Vec<[u64; 2]>);

fn contents(recording: Result<Recording, FileError>) -> Option<Contents> {
    let mut recording = recording.map_err(|error| error.to_string()).ok()?;
    recording.set_channel(recording.channels() - 1).unwrap();
    let _ = recording.header().find_channel("x");
    let mut samples = vec![Complex::ZERO; recording.frames().min(4096)];
    recording.read(0, &mut samples).unwrap();
    Some((
        recording.frames(),
        recording.rate(),
        samples.iter().map(|x| [x.re.to_bits(), x.im.to_bits()]).collect(),
    ))
}

/// The input's length picks the settings, so that any real file is a good seed.
fn loader(format: &str, bytes: &[u8]) -> Loader {
    let verify = if bytes.len().is_multiple_of(2) { Verify::Skip } else { Verify::Standard };
    Loader::new().format(format.parse().unwrap()).verify(verify).iq(bytes.len().is_multiple_of(7))
}

pub fn stream(format: &str, bytes: &[u8]) {
    let loader = loader(format, bytes);
    let cramped = loader.clone().ring_size(5 + bytes.len() % 50);
    assert_eq!(contents(loader.read(bytes, "input")), contents(cramped.read(bytes, "input")));
    match bytes.len() % 3 {
        0 => drop(loader.stream(bytes, "input").and_then(Stream::into_array)),
        _ => {
            let frames = loader.stream(bytes, "input").and_then(|stream| stream.into_frames(0, 3, 2));
            frames.into_iter().flatten().take(64).for_each(|frame| drop(contents(frame)));
        }
    }
}

/// The bytes are metadata, or an archive if they have its signature.
pub fn sigmf(bytes: &[u8]) {
    let stem = std::env::temp_dir().join(format!("spectile-fuzz-{}", std::process::id()));
    let is_archive = bytes.get(257..262) == Some(b"ustar");
    let (path, dataset) = (
        stem.with_extension(if is_archive { "sigmf" } else { "sigmf-meta" }),
        stem.with_extension("sigmf-data"),
    );
    std::fs::write(&path, bytes).unwrap();
    std::fs::write(&dataset, Vec::from_iter(0..96)).unwrap();
    let read = |mode| contents(loader("sigmf", bytes).mode(mode).open(&path));
    assert_eq!(read(Mode::Eager), read(Mode::Lazy));
    [path, dataset].into_iter().for_each(|path| std::fs::remove_file(path).unwrap());
}
