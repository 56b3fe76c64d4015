//! Bindings of the model crate for the package's worker. Structured values cross as JSON text; a model's
//! data does not cross at all, because JavaScript reads and writes it in this module's memory.

mod executor;
mod failure;
mod job;
mod memory;
mod model;
mod opener;
mod request;
#[cfg(feature = "full")]
mod running;
mod stateful;

use fewbits::Backend;
use fewbits_model::{Format, Scheme, pre_tokenizers};
use serde_json::json;
use wasm_bindgen::prelude::*;
#[cfg(feature = "threads")]
pub use wasm_bindgen_rayon::init_thread_pool;

pub use job::Job;
pub use memory::has_room;
pub use model::{Comparison, Model, Plan, PlanSet, Preview};
pub use opener::{Opener, looks_into, parse_link};
pub use request::{Recipe, check_dequantized_name};
#[cfg(feature = "full")]
pub use running::{Calibration, Sample, Session, evaluate, exercise};
pub use stateful::{Compressor, Linear};

/// The backend, the formats, the schemes and the pre-tokenizers, as JSON.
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
    let formats: Vec<_> = Format::all().map(describe).collect();
    let schemes: Vec<_> = Scheme::all().collect();
    let capabilities = json!({
        "backend": Backend::detect().name(),
        "formats": formats,
        "schemes": schemes,
        "preTokenizers": pre_tokenizers().collect::<Vec<_>>(),
    });
    capabilities.to_string()
}
