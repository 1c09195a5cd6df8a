//! Standard input and output.

use std::io::{Read, Write, stdin, stdout};
pub use std::process::exit;

/// Fills `bytes`, or exits at the end of the input.
pub fn read(bytes: &mut [u8]) {
    stdin().read_exact(bytes).unwrap_or_else(|_| exit(0));
}

pub fn write(bytes: &[u8]) {
    stdout().write_all(bytes).and_then(|()| stdout().flush()).unwrap_or_else(|_| exit(3));
}
