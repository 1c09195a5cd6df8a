//! Batches and 2-D bins.

use std::f32::consts::TAU;
use std::hint::black_box;

use bytemuck::cast_slice;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use spectile::{Axis, Bins, Complex, Cpu, View};

use super::signals::Tones;
use crate::fft::compare::one_thread;
use crate::fft::fftw::Fftw;
use crate::fft::vector::TopK;
use crate::report::{Report, Row};
use crate::timing::{Contender, race};

pub fn run(report: &mut Report) {
    batch(report);
    plane(report, true);
    plane(report, false);
}

fn batch(report: &mut Report) {
    const SIDE: usize = 4096;
    const K: usize = 5;
    let names = ["batch 4096 × 4096 real, k=5", "batch, along the first axis", "batch, all threads"];
    if !names.iter().any(|name| report.wants(name)) {
        return;
    }
    let tones = Tones { len: SIDE, count: K, on_bins: false, snr_db: 0.0 };
    let rows: Vec<f32> = (0..SIDE).flat_map(|seed| tones.real(seed as u64)).collect();
    let columns: Vec<f32> = (0..SIDE * SIDE).map(|at| rows[at % SIDE * SIDE + at / SIDE]).collect();
    let ours = |cpu: Cpu, values, axis| -> Contender<'_> {
        let (mut batch, view) =
            (cpu.batch(SIDE, Bins::top(K)).expect("a plan"), View::new(values, &[SIDE; 2]).expect("a view"));
        Box::new(move || _ = black_box(batch.run(view, Axis(axis)).expect("bins")))
    };
    let (mut fftw, mut top, mut lists) = (Fftw::<f32>::new(&[SIDE], false), TopK::new(K), Vec::new());
    let peer = || {
        lists.clear();
        for row in rows.chunks(SIDE) {
            top.run(fftw.transform_from(row));
            lists.extend_from_slice(&top.found);
        }
        black_box(&lists);
    };
    let times = race(&mut [
        ours(one_thread(), &rows, 1),
        ours(one_thread(), &columns, 0),
        ours(Cpu::new(), &rows, 1),
        Box::new(peer),
    ]);
    for ((name, ours), target) in names.into_iter().zip(&times).zip([2.0, 0.0, 0.0]) {
        report.row(&Row { name, ours: *ours, peer: times[3], target, further: &["FFTW, on rows".into()] });
    }
}

/// Plane waves on bins, in noise of the same total power.
fn plane(report: &mut Report, complex: bool) {
    const SIDE: usize = 2048;
    const K: usize = 50;
    let name = &format!("2-D 2048 × 2048 {}, k=50", if complex { "complex" } else { "real" });
    if !report.wants(name) {
        return;
    }
    let (mut random, mut samples) = (SmallRng::seed_from_u64(0), vec![Complex::<f32>::ZERO; SIDE * SIDE]);
    for _ in 0..K {
        let [down, across] = [0; 2].map(|_| {
            let bin = random.random_range(0..SIDE);
            Vec::from_iter((0..SIDE).map(|at| Complex::cis(TAU * (bin * at % SIDE) as f32 / SIDE as f32)))
        });
        let value = Complex::from_polar(random.random_range(0.5..1.0), random.random_range(0.0..TAU));
        for (row, down) in samples.chunks_mut(SIDE).zip(down) {
            row.iter_mut().zip(&across).for_each(|(sample, across)| *sample += value * down * across);
        }
    }
    let parts = cast_slice::<_, f32>(&samples).iter().step_by(if complex { 1 } else { 2 });
    let values: Vec<f32> = parts.map(|part| part + 3.8 * random.sample::<f32, _>(StandardNormal)).collect();

    fn ours<S: spectile::Sample<Real = f32>>(values: &[f32]) -> Contender<'_> {
        let mut plan = one_thread().plan_nd::<S>(&[SIDE; 2], K).expect("a plan");
        let view = View::new(cast_slice(values), &[SIDE; 2]).expect("a view");
        Box::new(move || _ = black_box(plan.run(view).expect("bins")))
    }
    let (mut fftw, mut top) = (Fftw::<f32>::new(&[SIDE; 2], complex), TopK::new(K));
    fftw.input().copy_from_slice(&values);
    let ours = if complex { ours::<Complex<f32>>(&values) } else { ours::<f32>(&values) };
    let times = race(&mut [ours, Box::new(|| top.run(fftw.transform()))]);
    report.row(&Row { name, ours: times[0], peer: times[1], target: 4.0, further: &["FFTW".into()] });
}
