//! Takes the example's memory maps, with room for test signals and for every kind of plan.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    if env::var("CARGO_CFG_TARGET_OS")? != "none" {
        return Ok(());
    }
    let path = format!("../../examples/firmware/memory/{}.x", env::var("TARGET")?);
    let map =
        fs::read_to_string(&path)?.replace("256K", "1M").replace("= 16K", "= 1M").replace("= 64K", "= 1M");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("memory.x"), map)?;
    println!("cargo::rerun-if-changed={path}");
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rustc-link-arg=-Tlink.x");
    Ok(())
}
