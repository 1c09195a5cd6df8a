//! The `load` suite.

use crate::report::Report;

pub fn run(_: &mut Report) {}
