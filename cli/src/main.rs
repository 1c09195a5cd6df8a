//! The `spectile` program: parsing and printing only.

mod args;
mod input;
mod spectrum;
mod stats;
mod table;

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use args::{Arguments, Command};
use clap::Parser;

/// Bad input or a failed device, as the user will read it.
type Failure = String;

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Peaks(command) => spectrum::peaks(&command).and_then(print),
        Command::Bins(command) => spectrum::bins(&command).and_then(print),
        Command::Stats(command) => stats::stats(&command).and_then(print),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {failure}");
            ExitCode::FAILURE
        }
    }
}

fn print(output: impl Display) -> Result<(), Failure> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match writeln!(stdout, "{output}").and_then(|()| stdout.flush()) {
        // A reader that has seen enough, such as `head`, is no failure.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("could not write the result: {error}"))
        }
        _ => Ok(()),
    }
}
