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

// The floors, from the bottom up. Each imports only from those before it; `ARCHITECTURE.md` has the map.
mod base;

mod container;

mod scheme;

mod values;

mod source;

mod family;

mod adapter;

mod open;

mod recipe;

mod task;

mod format;

mod job;

mod names;

mod set;

pub use adapter::Adapter;
pub use base::{
    Accuracy, Dtype, Effort, Error, ErrorKind, Extent, Format, OutputFile, Report, RunOptions, TensorReport,
    printable,
};
pub use format::pre_tokenizers;
pub use job::{
    Basis, Candidate, Comparison, Inspection, Job, Network, Plan, Preview, Progress, Slot, Step, Steps,
    TensorInfo,
};
pub use names::{ModelId, ModelLink, OutputName, parse_size};
pub use open::Opener;
pub use recipe::{ChatTemplate, Ids, Importance, Recipe, Restore, Sensitivities};
pub use scheme::{Scheme, Setting, SettingKind};
pub use set::{Outcome, PlanSet, Request};
pub use source::{Model, SourceFile};

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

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

opaque!(Comparison, Job, Network, Opener, Plan, PlanSet, Preview, Steps);
