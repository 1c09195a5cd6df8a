//! Exports for the sampled mode, batches and reconstruction.
