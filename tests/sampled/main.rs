//! The sampled mode, k found for the user, batches, N-D bins and models, against independent oracles.

mod arrays;
mod cuts;
mod judge;
mod models;
mod one_pass;
mod promises;
mod steady;
mod study;
