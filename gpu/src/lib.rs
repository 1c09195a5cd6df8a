//! Spectile on GPUs.
