//! Outputs as a user asks for them: with names, and several from one reading of a model.

mod naming;
mod plans;
mod request;
mod usage;

pub use plans::{Outcome, PlanSet};
pub use request::Request;
