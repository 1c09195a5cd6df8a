//! Runs one search under each preset and on each back end, and compares them.
//!
//! `cargo run --release --example presets [FILE]`. Add `--features wgpu,cuda` or the like for the GPUs.

use std::time::Instant;

use spectile::files::Progress;
use spectile::{Api, Backend, Config, Device, FileError};

fn describe(config: &Config, path: &str) -> Result<String, FileError> {
    let (progress, start) = (Progress::new(), Instant::now());
    let recording = config.loader().progress(&progress).open(path)?;
    let found = config.peaks(&recording, 3)?;
    let milliseconds = 1e3 * start.elapsed().as_secs_f64();
    let (mode, device, read) =
        (format!("{:?}", recording.mode()), found.report.device.to_string(), progress.bytes_read());
    let frequencies: Vec<_> = found.iter().map(|peak| format!("{:.3}", peak.frequency)).collect();
    Ok(format!("{device:<9} {mode:<9} {read:>11} {milliseconds:>9.2}  {}", frequencies.join(", ")))
}

fn main() {
    let path =
        std::env::args().nth(1).unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/pump.wav").into());
    let presets = [
        ("default", Config::new()),
        ("server", Config::server()),
        ("wasm", Config::wasm()),
        ("embedded, 1 MiB", Config::embedded(1 << 20)),
        ("gpu", Config::gpu()),
        ("cuda", Config::cuda()),
    ];
    let on = |api: Api| {
        (format!("default, on {api}"), Config::new().backend(Backend::Devices(vec![Device::Gpu(api, 0)])))
    };
    println!("{:<19} {:<9} {:<9} {:>11} {:>9}  peaks", "configuration", "device", "mode", "bytes read", "ms");
    for (name, config) in
        presets.map(|(name, config)| (name.to_owned(), config)).into_iter().chain(Api::ALL.map(on))
    {
        let outcome = describe(&config, &path);
        let cause = |error: FileError| error.job_error().map_or(error.to_string(), |error| error.to_string());
        println!("{name:<19} {}", outcome.unwrap_or_else(cause));
    }
}
