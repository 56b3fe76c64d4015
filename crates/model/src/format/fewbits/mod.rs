//! The `fewbits` format, which `docs/format.md` defines.

mod assemble;
mod quantize;
mod record;

pub(super) use assemble::assemble;
pub(super) use quantize::{Selection, quantize, refuse_own};
pub(super) use record::is_own;
