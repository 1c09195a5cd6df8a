//! `benches/run fft`: `bins` and `peaks` beside a dense FFT and a top-k.

pub mod compare;
pub mod fftw;
pub mod peers;
mod signals;
pub mod vector;

use std::path::Path;

use compare::{FURTHER_HEADINGS, Goal, compare, contender, one_thread};
use signals::Tones;
use spectile::{Bins, Complex, Cpu, Peaks, Sample, Threads};
use vector::Value;

use crate::report::{Report, Row};
use crate::timing::race;

pub fn run(report: &mut Report) {
    println!("One thread each, {}.\n", spectile::best_level());
    report.table(&FURTHER_HEADINGS);
    for on_grid in [true, false] {
        for (k, len) in [10, 50].into_iter().flat_map(|k| [20, 22, 24].map(|bits| (k, 1 << bits))) {
            tones::<f32>(report, 6.0, Goal::Bins(k), len, k, on_grid);
        }
        for len in [1 << 16, 1 << 17, 1 << 18, 441_000, 1_000_000] {
            tones::<f32>(report, 3.0, Goal::Bins(10), len, 10, on_grid);
        }
    }
    for (count, target) in [(10, 3.0), (3, 1.2)] {
        for len in [1 << 18, 300_007, 1_000_000, 1 << 20, 1_000_003, 1 << 22] {
            tones::<f32>(report, target, Goal::Peaks(10), len, count, false);
        }
    }
    tones::<f32>(report, 3.0, Goal::Peaks(10), 1 << 20, 10, true);
    for (k, len) in [(10, 1 << 20), (50, 1 << 20), (50, 1 << 22)] {
        tones::<f64>(report, 4.0, Goal::Bins(k), len, k, false);
    }
    tones::<f64>(report, 4.0, Goal::Peaks(10), 1 << 20, 10, false);
    unfavourable(report);

    println!("\nSpectile beside itself.\n");
    report.table(&["the peer"]);
    threads(report);
    planning(report);
    capped(report);
}

/// What a sparse FFT has no edge on.
fn unfavourable(report: &mut Report) {
    const TARGET: f64 = 0.8;
    for len in [1 << 14, 1 << 16, 1 << 20, 1 << 22] {
        tones::<f32>(report, TARGET, Goal::Bins(10), len, 0, false);
        tones::<f32>(report, TARGET, Goal::Peaks(10), len, 0, false);
        tones::<f32>(report, TARGET, Goal::Bins(len / 8), len, 10, false);
    }
    for len in [64, 256, 1000, 1024, 4096] {
        tones::<f32>(report, TARGET, Goal::Bins(10), len, 10, false);
        tones::<f32>(report, TARGET, Goal::Peaks(10), len, 3, false);
    }
    for prime in [1009, 65_537, 1_000_003] {
        tones::<f32>(report, TARGET, Goal::Bins(10), prime, 10, false);
    }
    let folder = std::env::var_os("SPECTILE_SHARED").map(|shared| Path::new(&shared).join("recordings"));
    let Some(files) = folder.and_then(|folder| folder.read_dir().ok()) else {
        return eprintln!("skipped the recordings: SPECTILE_SHARED has no folder of them");
    };
    let mut paths: Vec<_> = files.flatten().map(|file| file.path()).collect();
    paths.sort();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "wav")) {
        for (job, goal) in [("bins", Goal::Bins(10)), ("peaks", Goal::Peaks(10))] {
            let name = format!("{job} {} k=10", path.file_name().unwrap_or_default().display());
            if report.wants(&name) {
                compare(report, &name, TARGET, goal, &signals::wav_channel(path), false);
            }
        }
    }
}

/// A real row and a complex one.
fn tones<T: Value + oxifft::Float>(
    report: &mut Report,
    target: f64,
    goal: Goal,
    len: usize,
    count: usize,
    on_grid: bool,
) where
    Complex<T>: Sample<Real = T>,
{
    let (job, k) = match goal {
        Goal::Bins(k) if k == len / 8 => ("bins", "n/8".into()),
        Goal::Bins(k) => ("bins", k.to_string()),
        Goal::Peaks(k) => ("peaks", k.to_string()),
    };
    let size =
        if len.is_power_of_two() && len > 4096 { format!("2^{}", len.ilog2()) } else { len.to_string() };
    let content = match count {
        0 => "noise".into(),
        _ => format!("{count} {}-grid", if on_grid { "on" } else { "off" }),
    };
    for complex in [true, false] {
        let kind = if complex { "complex" } else { "real" };
        let name = format!("{job} {kind} f{} n={size} k={k}, {content}", 8 * size_of::<T>());
        if report.wants(&name) {
            compare(
                report,
                &name,
                target,
                goal,
                &Tones { len, complex, count, on_grid }.values::<T>(),
                complex,
            );
        }
    }
}

/// Races two ways to do something with 50 complex tones.
fn duel(
    report: &mut Report,
    name: &str,
    bits: u32,
    (target, peer_is): (f64, &str),
    time: impl Fn(&[Complex<f32>]) -> Vec<f64>,
) {
    let name = &format!("{name} n=2^{bits}");
    if report.wants(name) {
        let values = Tones { len: 1 << bits, complex: true, count: 50, on_grid: false }.values::<f32>();
        let times = time(bytemuck::cast_slice(&values));
        report.row(&Row { name, ours: times[0], peer: times[1], target, further: &[peer_is.into()] });
    }
}

fn threads(report: &mut Report) {
    let both = [Cpu::new().threads(Threads::AtMost(2)), one_thread()];
    for bits in [22, 24] {
        duel(report, "two threads, bins k=50", bits, (1.6, "one thread"), |samples| {
            race(&mut both.each_ref().map(|cpu| contender(cpu, Bins::top(50), samples)))
        });
        duel(report, "two threads, peaks k=10", bits, (1.6, "one thread"), |samples| {
            race(&mut both.each_ref().map(|cpu| contender(cpu, Peaks::top(10), samples)))
        });
    }
}

fn planning(report: &mut Report) {
    fn plan_and_run<J: spectile::Job>(job: J, samples: &[Complex<f32>]) -> Vec<f64> {
        let plan = || drop(std::hint::black_box(one_thread().plan::<Complex<f32>, J>(samples.len(), job)));
        race(&mut [Box::new(plan), contender(&one_thread(), job, samples)])
    }
    duel(report, "planning bins k=50", 22, (1.0, "one run"), |samples| plan_and_run(Bins::top(50), samples));
    duel(report, "planning peaks k=10", 22, (1.0, "one run"), |samples| {
        plan_and_run(Peaks::top(10), samples)
    });
}

fn capped(report: &mut Report) {
    for (share, target) in [(8, 0.9), (16, 0.0), (32, 0.0)] {
        duel(
            report,
            &format!("cap of 1/{share} of the input, bins k=50"),
            24,
            (target, "no cap"),
            |samples| {
                let both = [one_thread().max_memory(size_of_val(samples) / share), one_thread()];
                race(&mut both.each_ref().map(|cpu| contender(cpu, Bins::top(50), samples)))
            },
        );
    }
}
