//! Gives the linker the board's memory map. For your own board, change the file in `memory`.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let (map, out) = (format!("memory/{}.x", env::var("TARGET")?), PathBuf::from(env::var("OUT_DIR")?));
    fs::copy(&map, out.join("memory.x"))?;
    println!("cargo::rerun-if-changed={map}");
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    Ok(())
}
