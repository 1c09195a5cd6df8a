//! Times Spectile beside its peers. `benches/run` starts it.

mod fft;
mod load;
mod reduce;
mod report;
mod sampled;
mod timing;

use std::process::ExitCode;

use report::Report;

type Suite = fn(&mut Report);

const SUITES: &[(&str, Suite)] =
    &[("fft", fft::run), ("reduce", reduce::run), ("load", load::run), ("sampled", sampled::run)];

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let wanted = arguments.next();
    let mut report = Report::new(arguments.collect());
    let mut suites =
        SUITES.iter().filter(|(name, _)| wanted.as_deref().is_none_or(|wanted| wanted == *name)).peekable();
    if suites.peek().is_none() {
        let names: Vec<_> = SUITES.iter().map(|(name, _)| *name).collect();
        eprintln!("usage: benches/run [{} [WORD...]]", names.join("|"));
        return ExitCode::from(2);
    }
    suites.for_each(|(_, run)| run(&mut report));
    report.finish()
}
