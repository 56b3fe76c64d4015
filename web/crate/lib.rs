//! Bindings of the model crate for the package's worker. Structured values cross as JSON text; a model's
//! data does not cross at all, because JavaScript reads and writes it in this module's memory.

mod failure;
mod job;
mod model;
mod request;
mod stateful;

use fewbits::{Backend, Executor};
use fewbits_model::{Extent, Format, Scheme};
use serde_json::json;
use wasm_bindgen::prelude::*;
#[cfg(feature = "threads")]
pub use wasm_bindgen_rayon::init_thread_pool;

pub use job::Job;
pub use model::{Comparison, Model, Opener, Plan, Preview};
pub use request::Recipe;
pub use stateful::{Compressor, Linear};

/// The backend, the formats and the schemes, as JSON.
#[wasm_bindgen]
pub fn capabilities() -> String {
    let describe = |format: Format| {
        json!({
            "name": format.name(),
            "summary": format.summary(),
            "extension": format.extension(),
            "schemes": format.schemes().map(Scheme::name).collect::<Vec<_>>(),
            "defaultScheme": format.default_scheme(),
        })
    };
    let (formats, schemes): (Vec<_>, Vec<_>) =
        (Format::all().map(describe).collect(), Scheme::all().collect());
    json!({ "backend": Backend::detect().name(), "formats": formats, "schemes": schemes }).to_string()
}

/// In the threaded module, the pool must have been started.
fn executor() -> Executor {
    let executor = Executor::new();
    #[cfg(feature = "threads")]
    let executor = executor.parallel();
    executor
}

/// No file is large enough for an `f64` to lose a byte of it.
fn numbers(extent: Extent) -> [f64; 3] {
    [extent.file as f64, extent.offset as f64, extent.len as f64]
}
