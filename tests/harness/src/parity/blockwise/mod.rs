//! The blockwise kernels.

pub mod random;
pub mod vectors;
