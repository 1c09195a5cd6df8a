//! The emulator's standard input and output, through semihosting.

use semihosting::io::{Read, Write, stdin, stdout};
pub use semihosting::process::exit;

/// Fills `bytes`, or exits at the end of the input.
pub fn read(mut bytes: &mut [u8]) {
    let Ok(mut input) = stdin() else { exit(3) };
    while !bytes.is_empty() {
        let Ok(count @ 1..) = input.read(bytes) else { exit(0) };
        bytes = bytes.get_mut(count..).unwrap_or_default();
    }
}

pub fn write(mut bytes: &[u8]) {
    let Ok(mut output) = stdout() else { exit(3) };
    while !bytes.is_empty() {
        let Ok(count) = output.write(bytes) else { exit(3) };
        bytes = bytes.get(count..).unwrap_or_default();
    }
}
