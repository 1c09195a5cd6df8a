//! `bins` and `peaks` through the library, against an f64 dense FFT and against known tones.

mod accuracy;
mod compact;
mod conformance;
mod emulated;
mod errors;
mod oracle;
mod peak_rules;
mod properties;
mod recordings;
mod rigs;
mod ring;
#[path = "../files/shared.rs"]
mod shared;
mod signals;
mod sources;
