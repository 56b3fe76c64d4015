//! Quantizes whole models in bounded memory, and leaves the I/O to its caller.
//!
//! An [`Opener`] asks for headers and gives a [`Model`]. A model and a [`Recipe`] give a [`Plan`], which
//! knows every tensor's treatment and the exact output size. A plan runs as a series of [`Step`]s:
//! the caller fills a step's reads, hands it to the [`Job`], and carries out its writes.
//!
//! ```
//! use fewbits_model::{Dtype, Plan, Recipe, RunOptions, Step};
//!
//! let source: Vec<u8> = (0..4096).flat_map(|i| (i as f32).sin().to_le_bytes()).collect();
//! let plan = Plan::quantize_tensor(Dtype::F32, &[64, 64], &Recipe::new().scheme("nf4"))?;
//!
//! let mut output = vec![0; plan.report().output_bytes as usize];
//! let (mut steps, mut job) = plan.start(RunOptions::new());
//! let mut step = Step::new();
//! while steps.advance(&mut step) {
//!     for (extent, buffer) in step.reads() {
//!         buffer.copy_from_slice(&source[extent.offset as usize..][..extent.len]);
//!     }
//!     job.run(&mut step)?;
//!     for (extent, bytes) in step.writes() {
//!         output[extent.offset as usize..][..extent.len].copy_from_slice(bytes);
//!     }
//! }
//! assert_eq!(job.finish()?.bits_per_weight, 4.5);
//! # Ok::<(), fewbits_model::Error>(())
//! ```

#![warn(missing_debug_implementations)]

#[cfg(target_endian = "big")]
compile_error!("tensor data is used in place, which needs a little-endian target");

#[macro_use]
mod floats;

mod architecture;
mod buffer;
mod comparison;
mod dtype;
mod error;
mod format;
mod gguf;
mod importance;
mod inspect;
mod job;
mod limits;
mod memory;
mod names;
mod plan;
mod preview;
mod recipe;
mod report;
mod safetensors;
mod scheme;
mod source;
mod step;
mod task;
mod text;
mod zip;

pub use comparison::{Candidate, Comparison};
pub use dtype::Dtype;
pub use error::{Error, ErrorKind, Result};
pub use format::Format;
pub use importance::Importance;
pub use inspect::{Inspection, TensorInfo};
pub use job::{Job, Progress, RunOptions};
pub use names::{ModelId, OutputName};
pub use plan::Plan;
pub use preview::Preview;
pub use recipe::{Recipe, Restore};
pub use report::{Accuracy, OutputFile, Report, TensorReport};
pub use scheme::{Scheme, Setting, SettingKind};
pub use source::{Model, Opener, SourceFile};
pub use step::{Extent, Step, Steps};
pub use text::printable;

use text::parse_json;

/// What these hold is not part of the API.
macro_rules! opaque {
    ($($name:ident),*) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque!(Comparison, Job, Opener, Plan, Preview, Steps);
