//! Times each call beside its peer, on one thread, and ranks the gaps. `benches/run survey` starts it.

mod dense;
mod reductions;
mod searches;
mod signals;
mod spectra;
#[path = "../../src/timing.rs"]
mod timing;
#[allow(dead_code, reason = "the other suites use the rest")]
#[path = "../../src/fft/vector.rs"]
mod vector;

use std::hint::black_box;

use spectile::{Cpu, Threads};
use timing::{duration, race};

struct Survey {
    words: Vec<String>,
    ratios: Vec<(f64, String)>,
}

impl Survey {
    fn wants(&self, name: &str) -> bool {
        self.words.iter().all(|word| name.contains(word))
    }

    fn row<A, B>(&mut self, name: &str, mut ours: impl FnMut() -> A, mut peer: impl FnMut() -> B) {
        if self.wants(name) {
            let times =
                race(&mut [Box::new(|| drop(black_box(ours()))), Box::new(|| drop(black_box(peer())))]);
            let ratio = times[1] / times[0];
            println!("| {name} | {} | {} | {ratio:.2}× |", duration(times[0]), duration(times[1]));
            self.ratios.push((ratio, name.into()));
        }
    }
}

fn cpu() -> Cpu {
    Cpu::new().threads(Threads::AtMost(1))
}

fn main() {
    let mut survey = Survey { words: std::env::args().skip(1).collect(), ratios: Vec::new() };
    println!("| case | ours | peer | ratio |\n| --- | ---: | ---: | ---: |");
    searches::run(&mut survey);
    spectra::run(&mut survey);
    reductions::run(&mut survey);

    let mut ratios = survey.ratios;
    let mean = (ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("\nThe geometric mean of {} rows is {mean:.2}×. The widest gaps:", ratios.len());
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    ratios.iter().take(10).for_each(|(ratio, name)| println!("{ratio:.2}× {name}"));
}
