//! Temporary files: for input that cannot be read at random, and for the rows of a search far over its cap.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use spectile_core::backend::Shelf;

use super::store::{read_at, write_at};

/// A signal below this size is read again as quickly as its rows would be.
const LEAST_BYTES: u64 = 1 << 20;

/// The file is made when it is first needed, and has no name, so it goes with the program.
#[derive(Default)]
pub(super) struct TemporaryShelf(OnceLock<Option<File>>);

impl Shelf for TemporaryShelf {
    fn reserve(&self, bytes: u64) -> bool {
        bytes >= LEAST_BYTES && has_room(bytes) && self.0.get_or_init(|| temporary_file().ok()).is_some()
    }

    fn write(&self, at: u64, bytes: &[u8]) -> bool {
        matches!(self.0.get(), Some(Some(file)) if write_at(file, at, bytes).is_ok())
    }

    fn read(&self, at: u64, bytes: &mut [u8]) -> bool {
        matches!(self.0.get(), Some(Some(file)) if read_at(file, at, bytes).is_ok())
    }
}

/// Half of the free space is left to others. Files in memory would only evade the cap.
#[cfg(target_os = "linux")]
fn has_room(bytes: u64) -> bool {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types vary by target")]
    rustix::fs::statfs(folder()).is_ok_and(|disk| {
        !is_memory(&disk) && bytes <= (disk.f_bavail as u64).saturating_mul(disk.f_bsize as u64) / 2
    })
}

#[cfg(not(target_os = "linux"))]
fn has_room(_: u64) -> bool {
    true
}

#[cfg(target_os = "linux")]
fn is_memory(disk: &rustix::fs::StatFs) -> bool {
    const TMPFS: rustix::fs::FsWord = 0x0102_1994;
    disk.f_type == TMPFS
}

/// The system's temporary folder. Many Linux systems keep that in memory, and have another for large files.
pub(super) fn folder() -> PathBuf {
    #[cfg(target_os = "linux")]
    {
        let is_disk = |path: &str| rustix::fs::statfs(path).is_ok_and(|disk| !is_memory(&disk));
        if std::env::var_os("TMPDIR").is_none() && !is_disk("/tmp") && is_disk("/var/tmp") {
            return "/var/tmp".into();
        }
    }
    // WebAssembly has none, and `temp_dir` panics there.
    if cfg!(target_family = "wasm") { "/tmp".into() } else { std::env::temp_dir() }
}

pub(super) fn temporary_file() -> io::Result<File> {
    tempfile::tempfile_in(folder())
}
