//! Quantizes a model from one path to another, in bounded memory.
//!
//! ```
//! use fewbits_files::{Recipe, quantize};
//!
//! # let folder = tempfile::tempdir()?;
//! # let model = folder.path().join("model");
//! # let output = folder.path().join("small.gguf");
//! # std::fs::create_dir(&model)?;
//! # for (name, bytes) in fewbits_tiny::Tiny::new("llama").files() {
//! #     std::fs::write(model.join(name), bytes)?;
//! # }
//! let report = quantize(&model, &output, &Recipe::new().scheme("q4_k_m"))?;
//! assert_eq!(report.output_bytes, output.metadata()?.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Converter`] adds progress, cancelling and the other options. It also plans, calibrates, evaluates,
//! dequantizes, inspects and compares. Nothing here prints or handles a signal, and calls may run on several threads at once.
//!
//! # Sources
//! A source is a model's folder, a safetensors or GGUF file, or an index of shards.
//! If one of its files changes during a job, the call fails with [`ErrorKind::SourceChanged`].
//!
//! With the Cargo feature `hub`, an id such as `owner/name` or a link is a model on Hugging Face, unless a path of
//! that name exists. What the job needs is downloaded into the cache of Hugging Face's own tools, and checked. Their
//! variables apply, such as `HF_TOKEN`, `HF_ENDPOINT`, `HF_HOME` and `HF_HUB_OFFLINE`, and so do those for proxies. A
//! call waits for minutes for a hub that is busy or cut off; [`Converter::on_warning`] is told why.
//!
//! # Outputs
//! An output is written beside its place and then renamed. After an error, a cancel or a panic in a callback, the
//! output's path is as it was, and no temporary file is left beside it. The outputs of a
//! [set](Converter::quantize_set), and the parts of a split model, are put in place all or none.

#![warn(missing_debug_implementations)]

// Each module imports only from the groups above its own.
mod error;

mod cancel;
mod eager;
mod progress;
mod stamp;

mod input;
mod observer;

mod output;
mod reader;

mod listing;

mod disk;
mod placing;

mod draft;
#[cfg_attr(not(feature = "hub"), path = "no_hub.rs")]
mod hub;

mod origin;
mod outputs;
mod shelf;

mod pipeline;
mod source;

mod converter;

pub use cancel::CancelToken;
pub use converter::{Converter, quantize};
pub use error::{Error, ErrorKind, Result};
pub use fewbits_model::{
    Accuracy, Adapter, Candidate, ChatTemplate, Dtype, Effort, Error as ModelError,
    ErrorKind as ModelErrorKind, Format, Ids, Importance, Inspection, Outcome, OutputFile, Recipe, Report,
    Restore, Scheme, Setting, SettingKind, TensorInfo, TensorReport, parse_size, printable,
};
pub use fewbits_run::{Loss, Sample};
pub use progress::{Phase, Progress};

/// Makes tests of the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
