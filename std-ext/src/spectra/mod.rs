//! Batches, N-D transforms, and uses of a result.
