//! Many threads, many calls, every cap and huge indices.

mod caps;
mod huge;
mod memory;
#[allow(dead_code, reason = "the suite of the sparse FFT uses the rest")]
#[path = "../fft/oracle.rs"]
mod oracle;
#[allow(dead_code, reason = "as above")]
#[path = "../fft/signals.rs"]
mod signals;
mod threads;
