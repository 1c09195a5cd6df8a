//! Where the public files are.

use std::io::Write;
use std::path::PathBuf;

/// The path of a public file, unless there are none to be had outside CI.
pub fn shared(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("SPECTILE_SHARED").map(PathBuf::from);
    if folder.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI must set SPECTILE_SHARED");
        // Not `eprintln!`, which the test harness would hide.
        std::io::stderr()
            .write_all(format!("skipped {name}: SPECTILE_SHARED is not set\n").as_bytes())
            .unwrap();
    }
    Some(folder?.join(name))
}
