//! What this machine can run, and which device suits a small, a medium and a large job.
//!
//! `cargo run --release -p spectile-gpu --all-features --example readiness`

use spectile::devices::{Location, Workload};
use spectile::{Complex, Cpu};
use spectile_gpu::Readiness;

fn main() {
    let readiness = Readiness::measure(&Cpu::new());
    print!("{readiness}");
    let large = Workload::search::<Complex<f32>>(1 << 28);
    let workloads = [
        ("small: the tones in 4096 samples", Workload::search::<i16>(4096)),
        ("medium: the sum of 64 MiB", Workload::reduction::<f32>(1 << 24)),
        ("large: the bins of 2 GiB, from the host", large),
        ("large: the same, already on the device", large.at(Location::Device)),
    ];
    for (name, workload) in workloads {
        let advice = readiness.advise(&workload);
        println!("\n{name}\n  use {}", advice.recommended);
        advice.reasons.iter().for_each(|reason| println!("  {reason}"));
        for each in advice.candidates {
            let batch =
                each.batch.map_or_else(|unfit| unfit.to_string(), |count| format!("{count} fit at once"));
            println!(
                "  {}: score {:.0}, {:.3} ms, {:.2}× the CPU; {batch}",
                each.device,
                each.score,
                1e3 * each.seconds,
                each.speed_up
            );
        }
    }
}
