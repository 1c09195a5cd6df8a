//! `benches/run sampled`: the sampled mode, batches and 2-D bins beside a dense FFT and a top-k.

mod arrays;
mod signals;

use std::hint::black_box;
use std::time::Instant;

use signals::Tones;
use spectile::{Bins, Complex, Evidence, Peaks, SampledJob, SampledPlan};

use crate::fft::compare::{one_thread, time_oxifft};
use crate::fft::peers::{Input, Peer};
use crate::report::{Report, Row};
use crate::timing::{Contender, duration, mean_over, race};

const SIGNALS: usize = 20;
const K: usize = 50;
const CLEAN: Tones = Tones { len: 1 << 22, count: K, on_bins: true, snr_db: f64::INFINITY };

type Signal = Vec<Complex<f32>>;

pub fn run(report: &mut Report) {
    println!("One thread each, {}. Means over {SIGNALS} signals.\n", spectile::best_level());
    report.table(&["in rotation", "cold", "read", "sampled", "exact mode", "oxifft", "it finds"]);
    let between = Tones { on_bins: false, ..CLEAN };
    for (name, target, tones) in [
        ("bins clean", 820.0, CLEAN),
        ("bins 20 dB", 100.0, Tones { snr_db: 20.0, ..CLEAN }),
        ("bins 0 dB", 20.0, Tones { snr_db: 0.0, ..CLEAN }),
        ("bins clean, between bins", 20.0, between),
        ("bins 0 dB, between bins", 20.0, Tones { snr_db: 0.0, ..between }),
    ] {
        compare(report, name, target, tones, Bins::top(K));
    }
    compare(report, "peaks 20 dB, between bins", 0.0, Tones { snr_db: 20.0, ..between }, Peaks::top(K));
    println!();
    report.table(&["the peer"]);
    growth(report);
    [16, 18, 20, 22].into_iter().for_each(|bits| not_sparse(report, bits));
    arrays::run(report);
}

fn plan<J: SampledJob>(len: usize, job: J) -> SampledPlan<Complex<f32>, J> {
    one_thread().sampled_plan(len, job, 0).expect("a plan")
}

fn sample<J: SampledJob>(
    plan: &mut SampledPlan<Complex<f32>, J>,
    signal: &Signal,
    seed: usize,
) -> spectile::Report {
    plan.set_seed(seed as u64);
    black_box(plan.run(black_box(signal)).expect("a result")).report
}

/// The time of a run whose samples are in the cache, as a mean over `signals`.
fn warm<J: SampledJob>(
    plan: &mut SampledPlan<Complex<f32>, J>,
    signals: impl Iterator<Item = impl AsRef<Signal>>,
) -> f64 {
    let time = |(seed, signal): (usize, _)| {
        race(&mut [Box::new(|| _ = sample(plan, AsRef::as_ref(&signal), seed))])[0]
    };
    signals.enumerate().map(time).sum::<f64>() / SIGNALS as f64
}

fn compare<J: SampledJob>(report: &mut Report, name: &str, target: f64, tones: Tones, job: J) {
    let name = &format!("sampled {name}");
    if !report.wants(name) {
        return;
    }
    let signals: Vec<_> = (0..SIGNALS).map(|seed| tones.complex(seed as u64)).collect();
    let plan = &mut plan(tones.len, job);
    let reports: Vec<_> =
        signals.iter().enumerate().map(|(seed, signal)| sample(plan, signal, seed)).collect();
    let sampled = reports.iter().filter(|report| report.evidence != Evidence::Exact).count();
    let read = reports.iter().map(|report| report.samples_read).sum::<usize>() / SIGNALS;

    let ours = warm(plan, signals.iter());
    let in_turn = || signals.iter().enumerate().for_each(|(seed, signal)| _ = sample(plan, signal, seed));
    let rotating = race(&mut [Box::new(in_turn)])[0] / SIGNALS as f64;
    let mut evictor = vec![0_u64; 16 << 20];
    let cold = signals.iter().enumerate().map(|(seed, signal)| {
        black_box(&mut evictor).iter_mut().for_each(|word| *word += 1);
        let start = Instant::now();
        sample(plan, signal, seed);
        start.elapsed().as_secs_f64()
    });
    let cold = cold.sum::<f64>() / SIGNALS as f64;

    let values = bytemuck::cast_slice(&signals[0]);
    let mut peer = Peer::<f32>::fastest(Input { values, complex: true, window: None }, K);
    check(&signals[0], &peer.top.found);
    // It takes many seconds to plan, and as long on one signal as on another.
    let oxifft =
        (target >= 100.0).then(|| time_oxifft(values, 2, &peer.top.found)).flatten().unwrap_or_default();
    let mut exact = one_thread().plan(tones.len, job).expect("a plan");
    let exact = mean_over(&mut || _ = black_box(exact.run(&signals[0])), 0.03);
    let peer = race(&mut [Box::new(|| peer.run())])[0];
    let ratio = |time: f64| format!("{}, {:.0}×", duration(time), peer / time);
    let further =
        [ratio(rotating), ratio(cold), read.to_string(), format!("{sampled} of {SIGNALS}"), duration(exact)];
    report.row(&Row { name, ours, peer, target, further: &[&further[..], &oxifft].concat() });
}

/// A fast wrong answer is no result: each of the peer's bins is listed within its bound, or under the limit.
fn check(signal: &Signal, dense: &[(usize, Complex<f32>)]) {
    let found = one_thread().sampled_bins(signal, K, 0).expect("bins");
    let Evidence::Sampled { limit } = found.report.evidence else { return };
    assert_eq!(found.len(), K);
    for &(index, value) in dense {
        let (error, allowed) = match found.iter().find(|bin| bin.index == index) {
            Some(bin) => ((bin.value - value).norm(), bin.bound),
            None => (value.norm(), limit),
        };
        assert!(f64::from(error) <= allowed, "bin {index} is off by {error}, over {allowed}");
    }
}

/// The time for long signals beside that for 2^18 samples.
fn growth(report: &mut Report) {
    let time = |bits: u32| {
        let tones = Tones { len: 1 << bits, ..CLEAN };
        warm(&mut plan(tones.len, Bins::top(K)), (0..SIGNALS).map(|seed| tones.complex(seed as u64)))
    };
    let mut shortest = None;
    for bits in [20, 24, 26] {
        let name = &format!("growth, clean, n=2^{bits}");
        if report.wants(name) {
            let times = [time(bits), *shortest.get_or_insert_with(|| time(18))];
            report.judged(name, times, "0.33×", times[0] < 3.0 * times[1], &["n=2^18".into()]);
        }
    }
}

fn not_sparse(report: &mut Report, bits: u32) {
    let name = &format!("not sparse: noise, n=2^{bits}");
    if !report.wants(name) {
        return;
    }
    let signal = Tones { len: 1 << bits, count: 0, ..CLEAN }.complex(0);
    let (mut sampled, mut exact) =
        (plan(signal.len(), Bins::top(K)), one_thread().plan(signal.len(), Bins::top(K)).expect("a plan"));
    let mut seeds = 0..;
    let mut contenders: [Contender<'_>; 2] = [
        Box::new(|| _ = sample(&mut sampled, &signal, seeds.next().unwrap_or(0))),
        Box::new(|| _ = black_box(exact.run(&signal))),
    ];
    let times = race(&mut contenders);
    report.row(&Row { name, ours: times[0], peer: times[1], target: 0.87, further: &["exact mode".into()] });
}
