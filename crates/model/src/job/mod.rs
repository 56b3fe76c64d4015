//! Plans, and running them: the crate's face to a driver.
//!
//! `agenda.rs` orders the work of one plan or of several, `rounds.rs` cuts it into chunks,
//! `step.rs` turns what those need into reads, and `run.rs` runs them.

mod agenda;
mod comparison;
mod inspect;
mod ledger;
mod memory;
mod network;
mod plan;
mod preview;
mod rounds;
mod run;
mod sample;
mod slot;
mod step;
#[cfg(test)]
mod tests;
mod trials;
mod window;

pub use comparison::{Basis, Candidate, Comparison};
pub use inspect::{Inspection, TensorInfo};
pub use network::Network;
pub use plan::Plan;
pub use preview::Preview;
pub use run::{Job, Progress};
pub use slot::Slot;
pub use step::{Step, Steps};
