//! Times the GPU back ends beside their peers.

fn main() {}
