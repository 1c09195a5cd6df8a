//! The advice against the clock, on every device present, and `auto` against the best of them.

use spectile::devices::{Inventory, Location, Speeds, Workload};
use spectile::gpu::{Choice, Devices, Gpu, Options, Settings};
use spectile::reduce::Sum;
use spectile::{Complex, Cpu, Device, Error};

use crate::report::Report;
use crate::seconds;
use crate::signals::tones;
use crate::timing::{Contender, race};

pub fn run(report: &mut Report, inventory: &Inventory) -> Result<(), Error> {
    println!("\nIn these rows the peer is the predicted time or, for auto, the best single device.\n");
    report.table(&[]);
    let mut singles = Vec::new();
    for info in &inventory.devices {
        let gpu = info.backend().is_gpu().then(|| Gpu::open(info.id, Options::new())).transpose()?;
        let probe = || gpu.as_ref().map_or_else(|| Speeds::of_cpu(&Cpu::new()), Gpu::probe);
        let (name, _) =
            (format!("{}{}", info.id, if info.is_software { " (software)" } else { "" }), probe()?);
        let start = std::time::Instant::now();
        let (speeds, spent) = (probe()?, start.elapsed().as_secs_f64());
        report.judged(&format!("{name}: the probe"), [spent, 0.5], "1×", spent < 0.5, &[]);
        singles.push((
            name,
            speeds,
            Devices::from_gpus(gpu.clone(), info.id == Device::Cpu, Settings::default())?,
            gpu,
        ));
    }
    let auto = Devices::open(Settings::new(Choice::Auto))?;
    auto.warm_up();

    // Software adapters would take minutes over the sizes that fill a card.
    let powers = if inventory.cards().next().is_some() { [20, 26] } else { [19, 23] };
    for (power, is_search) in powers.into_iter().flat_map(|power| [(power, false), (power, true)]) {
        let job = format!("{} of 2^{power}", if is_search { "bins" } else { "sum" });
        if !report.wants(&job) {
            continue;
        }
        let samples = tones(1 << power, 10, 1).0;
        let workload =
            if is_search { Workload::search::<Complex<f32>> } else { Workload::reduction::<Complex<f32>> }(
                samples.len(),
            );
        let from_host = |devices: &Devices| match is_search {
            true => devices.bins(&samples, 10).map(drop),
            false => devices.all(&samples[..], Sum).map(drop),
        };
        let mut best = (f64::INFINITY, &auto);
        for (name, speeds, devices, gpu) in &singles {
            let mut judge = |place: &str, measured: f64, workload: Workload| {
                let predicted = speeds.seconds(&workload);
                let is_close = (0.5..=2.0).contains(&(predicted / measured));
                report.judged(
                    &format!("{name}: {job}{place}"),
                    [measured, predicted],
                    "0.5–2×",
                    is_close,
                    &[],
                );
            };
            let measured = seconds(|| from_host(devices));
            best = if measured < best.0 { (measured, devices) } else { best };
            judge("", measured, workload);
            if let Some(gpu) = gpu {
                let tensor = gpu.upload(&samples)?;
                let measured = if is_search {
                    seconds(|| gpu.bins(&tensor, 10))
                } else {
                    seconds(|| gpu.all(&tensor, Sum))
                };
                judge(", resident", measured, workload.at(Location::Device));
            }
        }
        let contender =
            |devices| Box::new(move || from_host(devices).expect("a timed job failed")) as Contender<'_>;
        let times = race(&mut [&auto, best.1].map(contender));
        let (measured, best) = (times[0], times[1]);
        report.judged(&format!("auto: {job}"), [measured, best], "0.83×", measured <= 1.2 * best, &[]);
    }
    Ok(())
}
