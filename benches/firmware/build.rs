//! Links CMSIS-DSP, and writes the peers' window.

use std::{env, error::Error, f64::consts::PI, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    for name in ["CMSIS", "LEN"] {
        println!("cargo::rerun-if-env-changed={name}");
    }
    if let Ok(folder) = env::var("CMSIS") {
        println!("cargo::rustc-link-search={folder}");
        println!("cargo::rustc-link-lib=static=cmsis");
    }
    println!("cargo::rustc-link-arg=-Tlink.x");
    let len: u32 = env::var("LEN").map_or(Ok(4096), |len| len.parse())?;
    // It is symmetric, so half will do.
    let weights = (0..len / 2).map(|t| (PI * (f64::from(t) + 0.5) / f64::from(len)).sin().powi(2) as f32);
    fs::write(
        PathBuf::from(env::var("OUT_DIR")?).join("hann.rs"),
        format!("{:?}", weights.collect::<Vec<_>>()),
    )?;
    Ok(())
}
