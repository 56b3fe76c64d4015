//! The values of a tensor, however they come about.
//!
//! Whoever wants some of a tensor's floats asks its [`Values`] twice: which source bytes it `needs` for that range, and
//! later, with those bytes at hand, to `read` it. Five kinds make floats of source bytes: [`Stored`], [`Fp8`] with
//! its twin [`Doubles`], [`Packed`], [`Decoded`] and [`Bands`]. A transform, such as [`Reorder`] or [`Transpose`], wraps any other values, and
//! passes both questions on to them. None keeps any state. A new transform is one file that implements [`Values`], as
//! `mapped.rs` does, and a family applies it with `Module::then`.

mod bands;
mod decoded;
mod doubles;
mod factor;
mod fp8;
mod interface;
mod mapped;
mod merged;
mod needs;
mod packed;
mod patched;
mod reorder;
mod slice;
mod stored;
mod sum;
mod transpose;
mod twin;

pub(crate) use bands::Bands;
pub(crate) use decoded::Decoded;
pub(crate) use doubles::Doubles;
pub(crate) use factor::Factor;
pub(crate) use fp8::{Fp8, Scales};
#[cfg(doc)]
pub(crate) use interface::Values;
pub(crate) use interface::{Input, Room, SharedValues};
pub(crate) use mapped::Mapped;
pub(crate) use merged::Merged;
pub(crate) use needs::Needs;
pub(crate) use packed::{Nesting, Packed};
pub(crate) use patched::Patched;
pub(crate) use reorder::{HeadGroups, Reorder};
pub(crate) use slice::Slice;
pub(crate) use stored::Stored;
pub(crate) use sum::Sum;
pub(crate) use transpose::Transpose;
pub(crate) use twin::Twin;
