//! Reductions. It is one program, so that each kernel is compiled once.

mod cases;
mod checks;
mod jobs;
mod oracle;
mod properties;
mod range;
mod rig;
