//! What happens to one tensor, chunk by chunk. A task knows no file format: it has values, and places to write to.

mod chunk;
mod concern;
mod convert;
mod copy;
mod encode;
mod faint;
mod kinds;
mod lines;
mod schedule;
mod verify;

pub(crate) use chunk::{Chunk, Pass, Scratch};
pub(crate) use concern::{Concern, NonFinite};
pub(crate) use encode::{DECIMAL_WIDTH, Encode, Measurement, Purpose, Target};
pub(crate) use kinds::{Task, Worker};
pub(crate) use lines::Lines;
pub(crate) use schedule::{Output, Portion, Reading, Schedule, Treatment};
pub(crate) use verify::Verify;
