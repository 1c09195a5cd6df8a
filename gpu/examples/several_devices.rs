//! One search over several devices: the strategies, scaling, and adaptive balancing.
//!
//! `cargo run --release -p spectile-gpu --all-features --example several_devices [-- cuda:0,cuda:1,cpu]`
//!
//! With no list it takes every device, software adapters too, whose times are not a GPU's.

use std::time::Instant;

use spectile::{Complex, Device, Error};
use spectile_gpu::{Devices, Gpu, Options, Settings, Split, discover};

const LEN: usize = 1 << 22;
const TONES: [usize; 3] = [1000, 654_321, 3_000_001];

/// Runs the search, checks it, and prints its time and the shares.
fn run(name: &str, devices: &Devices, samples: &[Complex<f32>]) -> Result<(), Error> {
    let (start, compiling) = (Instant::now(), devices.compiling());
    let found = devices.bins(samples, TONES.len())?;
    let time = start.elapsed().saturating_sub(devices.compiling() - compiling);
    assert!(found.iter().map(|bin| bin.index).eq(TONES), "{found:?}");
    let shares: Vec<_> =
        devices.shares().iter().map(|each| format!("{} {:.0}%", each.device, 100.0 * each.share)).collect();
    println!("  {name:<10} {time:>9.1?}  {}", shares.join(", "));
    Ok(())
}

fn main() -> Result<(), Error> {
    let ids: Vec<Device> = match std::env::args().nth(1) {
        Some(list) => list.split(',').map(str::parse).collect::<Result<_, _>>()?,
        None => discover().devices.iter().map(|info| info.id).collect(),
    };
    let gpus = ids.iter().filter(|&&id| id != Device::Cpu).map(|&id| Gpu::open(id, Options::new()));
    let (gpus, has_cpu) = (gpus.collect::<Result<Vec<_>, _>>()?, ids.contains(&Device::Cpu));
    gpus.iter()
        .filter(|gpu| gpu.info().is_software)
        .for_each(|gpu| println!("{} is software", gpu.info().id));
    let group = |split, count| {
        Devices::from_gpus(gpus.clone(), has_cpu, Settings::default().split(split).at_most(count))
    };

    let turn = |cycles: usize, time: usize| {
        std::f32::consts::TAU * (cycles as u64 * time as u64 % LEN as u64) as f32 / LEN as f32
    };
    let sample = |time| {
        TONES
            .into_iter()
            .zip([3.0, 2.0, 1.0])
            .map(|(cycles, size)| Complex::from_polar(size, turn(cycles, time)))
            .sum()
    };
    let samples: Vec<Complex<f32>> = (0..LEN).map(sample).collect();

    println!("strategies");
    let weights = Split::Weights((1..=ids.len()).map(|weight| weight as f64).collect());
    for (name, split) in
        [("equal", Split::Equal), ("memory", Split::Memory), ("compute", Split::Compute), ("1:2:…", weights)]
    {
        let devices = group(split, ids.len())?;
        devices.bins(&samples, TONES.len())?;
        run(name, &devices, &samples)?;
    }
    println!("scaling, with equal shares");
    for count in [1, 2, 4].into_iter().filter(|&count| count <= ids.len()) {
        let devices = group(Split::Equal, count)?;
        devices.bins(&samples, TONES.len())?;
        run(&format!("on {count}"), &devices, &samples)?;
    }
    println!("adaptive");
    let devices = group(Split::Adaptive, ids.len())?;
    (1..=5).try_for_each(|number| run(&format!("run {number}"), &devices, &samples))?;
    for each in devices.shares() {
        println!(
            "  {}: mean {:.1} ms, from {:.1} to {:.1}",
            each.device,
            1e3 * each.mean,
            1e3 * each.least,
            1e3 * each.greatest
        );
    }
    Ok(())
}
