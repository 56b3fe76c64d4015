//! The blockwise kernels.

pub mod int8;
pub mod random;
pub mod vectors;
