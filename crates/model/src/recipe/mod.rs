//! What the user asks for, and the [`Rules`] that it is checked into.

mod ids;
mod importance;
mod options;
mod patterns;
mod request;
mod restore;
mod rules;
mod sensitivities;
mod template;

pub use ids::Ids;
pub(crate) use importance::Columns;
pub use importance::Importance;
pub(crate) use options::OnnxOutput;
pub(crate) use options::{FormatOptions, Given};
pub(crate) use patterns::Patterns;
pub use request::Recipe;
pub use restore::Restore;
pub(crate) use rules::{Choice, Rules};
pub use sensitivities::Sensitivities;
pub use template::ChatTemplate;
