//! The `spectile` program: parsing and printing only.

mod args;
mod devices;
mod input;
mod output;
mod plot;
mod progress;
mod readout;
mod spectrum;
mod stats;
mod table;
mod tracks;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use args::{Arguments, Command};
use clap::Parser;
use output::Failure;

fn main() -> ExitCode {
    let out = &mut BufWriter::new(io::stdout().lock());
    let outcome = match Arguments::parse().command {
        Command::Peaks(command) => match command.frame {
            Some(len) => tracks::follow(&command, len, out),
            None => spectrum::peaks(&command, out),
        },
        Command::Bins(command) => spectrum::bins(&command, out),
        Command::Stats(command) => stats::stats(&command, out),
        Command::Devices(command) => devices::devices(&command, out),
    };
    // What was printed before a failure comes out before its message.
    match outcome.and(out.flush().map_err(Failure::from)) {
        Ok(()) | Err(Failure::ReaderLeft) => ExitCode::SUCCESS,
        Err(Failure::Message(message)) => {
            output::say("error", message);
            ExitCode::FAILURE
        }
        Err(Failure::Usage(message)) => {
            output::say("error", message);
            ExitCode::from(2)
        }
    }
}
