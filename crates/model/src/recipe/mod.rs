//! What the user asks for, and the [`Rules`] that it is checked into.

mod importance;
mod patterns;
mod request;
mod restore;
mod rules;

pub(crate) use importance::Columns;
pub use importance::Importance;
pub(crate) use patterns::Patterns;
pub(crate) use request::GgufOptions;
pub use request::Recipe;
pub use restore::Restore;
pub(crate) use rules::{Choice, Rules};
