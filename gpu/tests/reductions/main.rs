//! Reductions on the device under test, against the CPU suite's oracle and checks.

mod cases;
#[allow(dead_code)]
#[path = "../../../tests/reduce/checks.rs"]
mod checks;
#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../../../tests/reduce/jobs.rs"]
mod jobs;
#[path = "../../../tests/reduce/oracle.rs"]
mod oracle;
mod properties;
mod rig;
