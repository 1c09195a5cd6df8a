//! The `spectile` program: parsing and printing only.

mod args;
mod input;
mod spectrum;
mod stats;
mod table;

use std::io::{self, Write};
use std::process::ExitCode;

use args::{Arguments, Command};
use clap::Parser;

/// Bad input or a failed device, as the user will read it.
type Failure = String;

fn main() -> ExitCode {
    let output = match Arguments::parse().command {
        Command::Peaks(command) => spectrum::peaks(&command),
        Command::Bins(command) => spectrum::bins(&command),
        Command::Stats(command) => stats::stats(&command),
    };
    match output.and_then(|text| print(&text)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {failure}");
            ExitCode::FAILURE
        }
    }
}

fn print(text: &str) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{text}") {
        // A reader that has seen enough, such as `head`, is no failure.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("could not write the result: {error}"))
        }
        _ => Ok(()),
    }
}
