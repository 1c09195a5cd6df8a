//! Times one job on one signal beside the peers.

use std::hint::black_box;

use spectile::{Bins, Complex, Cpu, Job, Peaks, Sample, Threads};

use super::peers::{Input, Peer};
use super::vector::{Value, read};
use crate::report::{Report, Row};
use crate::timing::{Contender, duration, mean_over, race};

pub const FURTHER_HEADINGS: [&str; 5] = ["peer is", "with AVX2", "oxifft", "it finds", "one read"];

#[derive(Clone, Copy)]
pub enum Goal {
    Bins(usize),
    Peaks(usize),
}

pub fn one_thread() -> Cpu {
    Cpu::new().threads(Threads::AtMost(1))
}

/// Runs `job` on `samples` from a plan made now.
pub fn contender<'a, S: Sample, J: Job + 'a>(cpu: &Cpu, job: J, samples: &'a [S]) -> Contender<'a> {
    let mut plan = cpu.plan(samples.len(), job).expect("a plan");
    Box::new(move || {
        black_box(plan.run(black_box(samples)).expect("a result"));
    })
}

pub fn compare<T: Value + oxifft::Float>(
    report: &mut Report,
    name: &str,
    target: f64,
    goal: Goal,
    values: &[T],
    complex: bool,
) where
    Complex<T>: Sample<Real = T>,
{
    if complex {
        compare_as::<T, Complex<T>>(report, name, target, goal, values);
    } else {
        compare_as::<T, T>(report, name, target, goal, values);
    }
}

fn compare_as<T: Value + oxifft::Float, S: Sample<Real = T>>(
    report: &mut Report,
    name: &str,
    target: f64,
    goal: Goal,
    values: &[T],
) {
    let samples: &[S] = bytemuck::cast_slice(values);
    let width = values.len() / samples.len();
    let ours = |cpu: &Cpu| match goal {
        Goal::Bins(k) => contender(cpu, Bins::top(k), samples),
        Goal::Peaks(k) => contender(cpu, Peaks::top(k), samples),
    };
    let hann =
        |value: usize| (std::f64::consts::PI * (value / width) as f64 / samples.len() as f64).sin().powi(2);
    let window: Option<Vec<T>> =
        matches!(goal, Goal::Peaks(_)).then(|| (0..values.len()).map(|value| T::cast(hann(value))).collect());
    let avx2 = spectile::levels().find(|level| level.name() == "avx2");
    let mut contenders = vec![ours(&one_thread())];
    contenders.extend(avx2.map(|level| ours(&one_thread().level(level))));

    let (Goal::Bins(k) | Goal::Peaks(k)) = goal;
    let mut peer = Peer::fastest(Input { values, complex: width == 2, window: window.as_deref() }, k);
    let peer_name = peer.name;
    let mut oxifft = [String::new(), String::new()];
    if let Goal::Bins(k) = goal {
        check(&one_thread().bins(samples, k).expect("bins"), &peer.top.found);
        oxifft = time_oxifft(values, width, &peer.top.found).unwrap_or(oxifft);
    }

    contenders.push(Box::new(|| {
        black_box(read(black_box(values)));
    }));
    contenders.push(Box::new(move || {
        peer.run();
        black_box(&peer.top.found);
    }));
    let times = race(&mut contenders);
    let [ours, .., read, peer] = times[..] else { unreachable!("there are at least three") };
    let with_avx2 = avx2.map_or(String::new(), |_| format!("{:.2}×", peer / times[1]));
    let further = [&[peer_name.into(), with_avx2][..], &oxifft, &[duration(read)]].concat();
    report.row(&Row { name, ours, peer, target, further: &further });
}

/// A fast wrong answer is no result.
fn check<T: Value>(ours: &[spectile::Bin<T>], dense: &[(usize, Complex<T>)]) {
    assert_eq!(ours.len(), dense.len());
    for (ours, (_, dense)) in ours.iter().zip(dense) {
        let (ours, dense): (f64, f64) = (ours.value.norm_sqr().into(), dense.norm_sqr().into());
        assert!((ours - dense).abs() <= 1e-3 * dense, "power {ours} where the dense FFT has {dense}");
    }
}

/// The time of oxifft's sparse FFT, and how many of the true bins it gives. It takes complex samples only.
pub fn time_oxifft<T: Value + oxifft::Float>(
    values: &[T],
    width: usize,
    dense: &[(usize, Complex<T>)],
) -> Option<[String; 2]> {
    if width != 2 || dense.len() > 50 {
        return None;
    }
    let samples: Vec<_> =
        values.chunks_exact(2).map(|parts| oxifft::Complex::new(parts[0], parts[1])).collect();
    let plan = oxifft::SparsePlan::new(samples.len(), dense.len(), oxifft::Flags::MEASURE)?;
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| ()));
    let found = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| plan.execute(&samples).indices));
    std::panic::set_hook(hook);
    let Ok(found) = found else {
        return Some(["panics".into(), String::new()]);
    };
    let right = dense.iter().filter(|(index, _)| found.contains(index)).count();
    let seconds = mean_over(&mut || drop(black_box(plan.execute(&samples))), 0.02);
    Some([duration(seconds), format!("{right} of {}", dense.len())])
}
