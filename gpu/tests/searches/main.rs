//! `bins` and `peaks` on the device under test, with the CPU suite's oracle and its conformance suite.

mod cases;
#[path = "../common/mod.rs"]
mod common;
#[path = "../../../tests/fft/conformance.rs"]
mod conformance;
mod drivers;
mod faults;
#[path = "../../../tests/fft/oracle.rs"]
mod oracle;
#[path = "../../../tests/fft/signals.rs"]
mod signals;
mod simulated;
mod splits;
mod tour;
mod turns;
