//! The sampled mode, k found for the user, batches, N-D bins and models, against independent oracles.

mod judge;
mod steady;
mod study;
