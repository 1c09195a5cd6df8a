//! Balancing, scaling and advice, on a simulated clock and with stated speeds. No figure here is a measurement.

use std::f64::consts::TAU;

use spectile::devices::{BackendKind, DeviceInfo, Location, Speeds, Unfit, Workload, advise};
use spectile::{Api, Bins, Complex, Device, Error, View};
use spectile_core::backend::{Converted, Searcher};
use spectile_gpu::internals::{Balancer, Cut, Effort, Loading, Merger, Panels, divide};

/// One run on devices of these speeds, each with a fixed cost. It gives its time over the best split's.
fn run(balancer: &mut Balancer, speeds: [f64; 3]) -> f64 {
    const UNITS: usize = 512;
    const FIXED: f64 = 0.005;
    let ranges = divide(0..UNITS, &balancer.weights(0, &[0, 1, 2]));
    let shares = ranges.iter().map(|range| range.len() as f64 / UNITS as f64);
    let efforts: Vec<_> = shares
        .zip(speeds)
        .map(|(share, speed)| Effort { share, seconds: FIXED + share / speed, was_warming_up: false })
        .collect();
    balancer.learn(0, 1e9, &efforts);
    efforts.iter().map(|effort| effort.seconds).fold(0.0, f64::max)
        / (FIXED + 1.0 / speeds.iter().sum::<f64>())
}

#[test]
fn adaptive_finds_the_best_split_and_follows_a_device_that_slows_down() {
    let mut balancer = Balancer::default();
    for speeds in [[1.0, 2.0, 5.0], [1.0, 2.0, 0.5], [1.0, 2.0, 5.0]] {
        let ratios = [(); 5].map(|()| run(&mut balancer, speeds));
        println!("{speeds:?}: {ratios:.3?}");
        assert!(ratios[0] > 1.5 && ratios[4] < 1.1, "{speeds:?}: {ratios:?}");
    }
    (0..40).for_each(|_| _ = run(&mut balancer, [1.0, 2.0, 5.0]));
    let share = balancer.share(2, Device::Cpu);
    assert!(
        share.runs == 32 && (share.share - 0.625).abs() < 0.01 && share.least <= share.greatest,
        "{share:?}"
    );
}

const LEN: usize = 1 << 30;
const MEMORY_RATE: f64 = 3e12;
const LINK_RATE: f64 = 25e9;
const ROUND_TRIP: f64 = 15e-6;

/// Equal panels of tones that lie on bins, whose transforms are known in closed form.
struct Cards {
    cut: Cut,
    count: usize,
    tones: Vec<(usize, f64)>,
    held: Vec<u32>,
    seconds: f64,
    merged_bytes: usize,
}

impl Cards {
    /// All work at once. Each moves this share of its samples' bytes, and has `bytes` read in `reads`.
    fn step<T: Clone>(
        &mut self,
        share: f64,
        (reads, bytes): (usize, usize),
        answers: Vec<T>,
    ) -> Result<Vec<T>, Error> {
        let moved = share * (8 * LEN / self.count) as f64;
        self.seconds += reads as f64 * ROUND_TRIP + moved / MEMORY_RATE + bytes as f64 / LINK_RATE;
        self.merged_bytes += self.count * bytes;
        Ok(answers)
    }

    /// One panel's share of the energy of the bins that are `residue` modulo `modulus`.
    fn energy(&self, residue: usize, modulus: usize) -> f64 {
        let tones = self.tones.iter().filter(|tone| tone.0 % modulus == residue);
        1.001 * tones.map(|tone| (tone.1 * LEN as f64).powi(2)).fold(0.0, |sum, power| sum + power)
            / self.count as f64
    }
}

impl Panels for Cards {
    fn probe(&mut self, _: Loading) -> Result<Vec<Vec<f64>>, Error> {
        let rows = self.cut.geometry.rows;
        let energies: Vec<_> = (0..rows).map(|bucket| self.energy(bucket, rows)).collect();
        self.step((256 * rows * self.count) as f64 / LEN as f64, (1, 4 * rows), vec![energies; self.count])
    }

    fn sweep(&mut self, _: Loading, keep: &[u32]) -> Result<Vec<Vec<f64>>, Error> {
        let (rows, parts) = (self.cut.geometry.rows, self.cut.parts);
        let of_parts = keep
            .iter()
            .flat_map(|&bucket| (0..parts).map(move |part| (bucket as usize + rows * part, rows * parts)));
        let energies: Vec<_> = (0..rows)
            .map(|bucket| (bucket, rows))
            .chain(of_parts)
            .map(|(residue, modulus)| self.energy(residue, modulus))
            .collect();
        self.held = keep.to_vec();
        // A kept row is written, read and written by its pass, and read for its energies.
        self.step(
            1.0 + 4.0 * keep.len() as f64 / rows as f64,
            (2, 4 * energies.len()),
            vec![energies; self.count],
        )
    }

    fn gather(&mut self, parts: &[usize]) -> Result<Vec<Vec<Complex<f64>>>, Error> {
        let (Cut { geometry, parts: all, columns, .. }, width) = (self.cut, self.cut.columns / self.count);
        let value = |part: usize, column: usize| {
            let residue = self.held[part / all] as usize + geometry.rows * (part % all);
            let tones = self.tones.iter().filter(|tone| tone.0 % (geometry.rows * all) == residue);
            tones
                .map(|&(index, size)| {
                    Complex::from_polar(
                        size * (LEN / columns) as f64,
                        TAU * (index * column % LEN) as f64 / LEN as f64,
                    )
                })
                .sum()
        };
        let panel = |card: usize| {
            parts
                .iter()
                .flat_map(|&part| (card * width..(card + 1) * width).map(move |column| value(part, column)))
                .collect()
        };
        let answers = (0..self.count).map(panel).collect();
        self.step(0.0, (1, 8 * parts.len() * width), answers)
    }
}

#[test]
fn eight_devices_with_resident_data_scale() {
    let tones: Vec<_> = (1..=50usize)
        .map(|number| (number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 34, 1.0 - 0.005 * number as f64))
        .collect();
    let (cut, searcher) = (
        Cut::new((LEN, LEN), true, false, 48 << 10),
        Searcher::<Complex<f32>, _>::new(LEN, Bins::top(50)).unwrap(),
    );
    let [one, eight] = [1, 8].map(|count| {
        let mut cards =
            Cards { cut, count, tones: tones.clone(), held: Vec::new(), seconds: 0.0, merged_bytes: 0 };
        let unread =
            Converted::new(View::from(&[Complex::ZERO]).broadcast(&[LEN]).unwrap(), spectile::best_level())
                .unwrap();
        let mut scratch = vec![0; searcher.request().search_bytes(&cut.geometry, 1024)];
        let found = searcher
            .run_on(
                &mut Merger::new(&mut cards, cut, 1024, 1 << 20),
                &unread as &Converted<'_, Complex<f32>>,
                &mut scratch,
            )
            .unwrap();
        assert_eq!(found.len(), 50);
        for (bin, &(index, size)) in found.iter().zip(&tones) {
            assert!(
                bin.index == index && (f64::from(bin.value.re) / (size * LEN as f64) - 1.0).abs() < 1e-6,
                "{bin}"
            );
        }
        cards
    });
    let efficiency = one.seconds / (8.0 * eight.seconds);
    println!(
        "{:.3} ms on one, {:.3} ms on eight, {} bytes merged: {efficiency:.3}",
        1e3 * one.seconds,
        1e3 * eight.seconds,
        eight.merged_bytes
    );
    assert!(efficiency >= 0.85 && eight.held.len() == tones.len());
}

#[test]
fn advice_counts_transfers_memory_and_precision() {
    let (cpu, mut card) = (DeviceInfo::cpu(), DeviceInfo::new(Device::Gpu(Api::Cuda, 0), "A card".into()));
    assert!(
        cpu.free_memory_bytes <= cpu.memory_bytes
            && cpu.memory_bytes > Some(0)
            && cpu.compute_units > Some(0)
    );
    (card.memory_bytes, card.f64) = (Some(8 << 30), Some(false));
    let speeds = [
        Speeds { memory: 2e10, cache: 1e11, transfer: None, latency: 1e-7, arithmetic: 1e11 },
        Speeds { memory: 1e12, cache: 1e12, transfer: Some(1e10), latency: 2e-5, arithmetic: 1e13 },
    ];
    let on = |card: &DeviceInfo, workload: Workload| advise(&workload, [&cpu, card].into_iter().zip(speeds));
    let sum = Workload::reduction::<f32>(1 << 28);
    let sent = on(&card, sum);
    assert!(sent.recommended == Device::Cpu && sent.reasons[0].contains("sending the data"), "{sent:?}");
    let resident = on(&card, sum.at(Location::Device));
    assert!(
        resident.recommended == card.id && (45.0..50.0).contains(&resident.candidates[1].speed_up),
        "{resident:?}"
    );
    assert_eq!((resident.candidates[1].batch, resident.candidates[1].score), (Ok(8), 100.0));
    assert_eq!(on(&card, Workload::with_intensity(1000.0, 1 << 30)).recommended, card.id);
    assert!(
        on(&card, Workload::reduction::<f32>(100).at(Location::Device)).reasons[0]
            .contains("starting the job")
    );

    let vast = on(&card, sum.times(9).at(Location::Device));
    assert_eq!(
        (vast.recommended, vast.candidates[1].batch),
        (Device::Cpu, Err(Unfit::Memory { needed: 9 << 30, free: 8 << 30 }))
    );
    assert_eq!(
        on(&card, Workload::search::<f64>(1 << 26).at(Location::Device)).candidates[1].batch,
        Err(Unfit::Precision)
    );
    card.is_software = true;
    assert_eq!(on(&card, sum.at(Location::Device)).recommended, Device::Cpu);

    let kind = card.backend();
    assert!(kind.is_gpu() && kind.needs_nvidia_driver() && kind.needs_std() && !kind.uses_simd());
    assert!(
        BackendKind::Simd.uses_simd()
            && !BackendKind::Simd.needs_std()
            && !BackendKind::Gpu(Api::Wgpu).needs_nvidia_driver()
    );
}
