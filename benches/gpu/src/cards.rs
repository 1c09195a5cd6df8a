//! An NVIDIA card with its data resident: CUDA against PyTorch, which calls cuFFT and CUB, and wgpu against CUDA.

use std::collections::HashMap;
use std::process::{Command, Stdio};

use spectile::devices::Inventory;
use spectile::gpu::{Gpu, GpuTensor, Options};
use spectile::reduce::{AllStats, ArgMax, Max, Sum};
use spectile::{Api, Axis, Bin, Complex, Device, Error, View};

use crate::report::{Report, Row};
use crate::seconds;
use crate::signals::tones;
use crate::timing::duration;

/// A job on a tensor, with the name that `peers.py` has for it and the ratio that it must reach.
struct Case<'a, T> {
    name: String,
    target: f64,
    job: Box<Job<'a, T>>,
}

type Job<'a, T> = dyn Fn(&Gpu, &GpuTensor<T>) -> Result<(), Error> + 'a;

struct Table<'a> {
    report: &'a mut Report,
    /// The first is the one that is compared with the peers.
    gpus: Vec<Gpu>,
    peers: HashMap<String, f64>,
    /// Sizes are divided by 4 to this power. If it is not 0, nothing is timed.
    shrink: u32,
}

fn assert_found(found: &[Bin<f32>], bins: &[usize]) {
    let mut indices: Vec<_> = found.iter().map(|bin| bin.index).collect();
    indices.sort_unstable();
    assert_eq!(indices, bins);
}

impl Table<'_> {
    fn add<T: spectile::Sample>(&mut self, data: View<'_, T>, cases: &[Case<'_, T>]) -> Result<(), Error> {
        let tensors: Vec<_> = self.gpus.iter().map(|gpu| gpu.upload(data)).collect::<Result<_, _>>()?;
        for Case { name, target, job } in cases {
            job(&self.gpus[0], &tensors[0])?;
            let before = self.gpus[0].usage();
            job(&self.gpus[0], &tensors[0])?;
            let after = self.gpus[0].usage();
            let counts = [
                after.launches - before.launches,
                after.readbacks - before.readbacks,
                after.bytes_downloaded - before.bytes_downloaded,
            ];
            if self.shrink > 0 {
                println!("| {name} | {} | {} | {} |", counts[0], counts[1], counts[2]);
                continue;
            }
            let times: Vec<_> =
                self.gpus.iter().zip(&tensors).map(|(gpu, tensor)| seconds(|| job(gpu, tensor))).collect();
            let alone = self
                .peers
                .get(&format!("{name}, transform alone"))
                .map_or(String::new(), |&seconds| duration(seconds));
            let further = [counts.map(|count| count.to_string()).as_slice(), &[alone]].concat();
            let peer = self.peers.get(name).copied().unwrap_or(f64::NAN);
            self.report.row(&Row { name, ours: times[0], peer, target: *target, further: &further });
            if let Some(&ours) = times.get(1) {
                self.report.row(&Row {
                    name: &format!("{name}, wgpu against CUDA"),
                    ours,
                    peer: times[0],
                    target: 0.7,
                    further: &[],
                });
            }
        }
        drop(tensors);
        self.gpus.iter().for_each(Gpu::trim);
        Ok(())
    }

    fn reductions(&mut self) -> Result<(), Error> {
        let mut cases = Vec::new();
        let mut case = |name: String, target, job| cases.push(Case { name, target, job });
        macro_rules! each_way {
            ($($name:literal: $reduction:expr),*) => {$(
                case(format!("{} of 1 GiB, whole", $name), 0.95, Box::new(|gpu, x| gpu.all(x, $reduction).map(drop)));
                for axis in [0, 1] {
                    let job = move |gpu: &Gpu, x: &GpuTensor<f32>| gpu.axes_on_device(x, &[Axis(axis)], $reduction).map(drop);
                    case(format!("{} of 1 GiB, axis {axis}", $name), 0.95, Box::new(job));
                }
            )*};
        }
        each_way!("sum": Sum, "max": Max, "argmax": ArgMax);
        case("all statistics of 1 GiB".into(), 2.0, Box::new(|gpu, x| gpu.all(x, AllStats).map(drop)));
        cases.retain(|case| self.report.wants(&case.name));
        if cases.is_empty() {
            return Ok(());
        }
        let side = 16_384 >> self.shrink;
        let values: Vec<f32> =
            (0..side * side).map(|index: usize| (index.wrapping_mul(0x9E37_79B9) % 65_521) as f32).collect();
        self.add(View::new(&values, &[side, side])?, &cases)
    }

    fn searches(&mut self) -> Result<(), Error> {
        for power in [24, 26, 28] {
            let name = format!("bins of 2^{power}, k = 50");
            if self.report.wants(&name) {
                let (samples, bins) = tones(1 << (power - 2 * self.shrink), 50, power.into());
                let job = move |gpu: &Gpu, x: &GpuTensor<_>| {
                    gpu.bins(x, 50).map(|found| assert_found(&found, &bins))
                };
                self.add(View::from(&*samples), &[Case { name, target: 2.5, job: Box::new(job) }])?;
            }
        }
        let name = String::from("bins of 4096 × 16,384, k = 10");
        if self.report.wants(&name) {
            let (signals, bins): (Vec<_>, Vec<_>) =
                (0..4096 >> (2 * self.shrink)).map(|seed| tones(16_384, 10, seed)).unzip();
            let samples: Vec<Complex<f32>> = signals.concat();
            let job = |gpu: &Gpu, x: &GpuTensor<_>| {
                gpu.bins_batch(x, 10).map(|found| assert_found(&found[bins.len() - 1], &bins[bins.len() - 1]))
            };
            self.add(
                View::new(&samples, &[bins.len(), 16_384])?,
                &[Case { name, target: 2.0, job: Box::new(job) }],
            )?;
        }
        Ok(())
    }
}

/// The time of each of the peers' cases, or none if they cannot run.
fn time_peers() -> HashMap<String, f64> {
    let output =
        Command::new("python3").args(["-c", include_str!("peers.py")]).stderr(Stdio::inherit()).output();
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    text.lines()
        .filter_map(|line| line.split_once('\t'))
        .filter_map(|(name, time)| Some((name.into(), time.parse().ok()?)))
        .collect()
}

pub fn run(report: &mut Report, inventory: &Inventory) -> Result<(), Error> {
    let open = |id| Gpu::open(id, Options::new());
    let mut table = match inventory.get(Device::Gpu(Api::Cuda, 0)) {
        Some(card) => {
            let through_wgpu = card.aliases.iter().filter(|id| matches!(id, Device::Gpu(Api::Wgpu, _)));
            let gpus =
                [&card.id].into_iter().chain(through_wgpu).copied().map(open).collect::<Result<_, _>>()?;
            println!("{}, {}\n", card.name, card.driver.as_deref().unwrap_or_default());
            report.table(&["launches", "readbacks", "bytes back", "cuFFT alone"]);
            Table { report, gpus, peers: time_peers(), shrink: 0 }
        }
        None => {
            println!("There is no NVIDIA card, so the times against the peers are not measured.");
            let Some(other) = inventory.devices.iter().find(|device| device.backend().is_gpu()) else {
                return Ok(());
            };
            println!("These are the costs of a call on {}, at 1/64 of each size.\n", other.id);
            println!("| case | launches | readbacks | bytes back |\n| --- | ---: | ---: | ---: |");
            Table { report, gpus: vec![open(other.id)?], peers: HashMap::new(), shrink: 3 }
        }
    };
    table.reductions()?;
    table.searches()
}
