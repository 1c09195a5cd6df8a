//! Finds the back ends, and makes a round trip through a buffer on each device.
//!
//! `cargo run --release -p spectile-gpu --all-features --example round_trip`

use std::time::Instant;

use spectile::reduce::Sum;
use spectile::{Device, Error};
use spectile_gpu::{Gpu, Options, discover};

const LEN: usize = 1 << 22;

fn round_trip(device: Device, values: &[f32]) -> Result<(), Error> {
    let start = Instant::now();
    let gpu = Gpu::open(device, Options::new())?;
    // The first job compiles its kernels, and the device's check.
    let tensor = gpu.upload(values)?;
    gpu.all(&tensor, Sum).and_then(|_| gpu.gather(&tensor, &[0]))?;
    drop(tensor);
    let ready = start.elapsed();

    let start = Instant::now();
    let tensor = gpu.upload(values)?;
    // An upload is only queued. A read waits for it.
    gpu.gather(&tensor, &[0])?;
    let sent = start.elapsed();
    let sum = gpu.all(&tensor, Sum)?;
    let summed = start.elapsed();
    let is_intact = *tensor.download()? == *values;
    println!(
        "  ready in {ready:.1?}; 16 MiB up in {sent:.1?}, summed to {sum} in {:.1?}, down in {:.1?}",
        summed - sent,
        start.elapsed() - summed
    );
    assert!(is_intact, "the buffer came back changed");
    Ok(())
}

fn main() {
    let (inventory, values): (_, Vec<f32>) = (discover(), (0..LEN).map(|index| (index % 3) as f32).collect());
    for info in inventory.devices.iter().filter(|info| info.backend().is_gpu()) {
        for &device in [&info.id].into_iter().chain(&info.aliases) {
            println!(
                "{device}: {}{}",
                info.name,
                if info.is_software { " (software: these are not a GPU's times)" } else { "" }
            );
            round_trip(device, &values).unwrap_or_else(|error| println!("  {error}"));
        }
    }
    inventory.unavailable.iter().for_each(|missing| println!("{}: {missing}", missing.api));
}
