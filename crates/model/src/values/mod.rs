//! The values of a tensor, however they come about.
//!
//! Whoever wants some of a tensor's floats asks its [`Values`] twice: which source bytes it `needs` for that range, and
//! later, with those bytes at hand, to `read` it. Three kinds make floats of source bytes: [`Stored`], [`Fp8`] with
//! its twin [`Doubles`], and [`Decoded`]. A transform, such as [`Reorder`] or [`Transpose`], wraps any other values, and
//! passes both questions on to them. None keeps any state. A new transform is one file that implements [`Values`], as
//! `mapped.rs` does, and a family applies it with `Module::then`.

mod decoded;
mod doubles;
mod fp8;
mod interface;
mod mapped;
mod needs;
mod reorder;
mod slice;
mod stored;
mod transpose;
mod twin;

pub(crate) use decoded::Decoded;
pub(crate) use doubles::Doubles;
pub(crate) use fp8::{Fp8, Scales};
#[cfg(doc)]
pub(crate) use interface::Values;
pub(crate) use interface::{Input, Room, SharedValues};
pub(crate) use mapped::Mapped;
pub(crate) use needs::Needs;
pub(crate) use reorder::{HeadGroups, Reorder};
pub(crate) use slice::Slice;
pub(crate) use stored::Stored;
pub(crate) use transpose::Transpose;
pub(crate) use twin::Twin;
