//! The steps of `cargo xtask test`, and what each waits for.

use anyhow::Result;

use super::Part::{self, Api, App, Cli, Core, Files, Full, Interop, Lint, Model, Parity, Run, Tools, Web};
use super::{Context, full, lints, suites};
use crate::harness::Harness;
use crate::setup::{self, Peers, SMOLLM2};
use crate::{surface, web};

pub struct Step {
    pub name: &'static str,
    pub lane: Lane,
    /// The steps that must have passed.
    pub needs: &'static [&'static str],
    /// The parts that ask for it. With none, it runs only for a step that needs it.
    pub parts: &'static [Part],
    pub work: fn(&Context) -> Result<()>,
}

/// The steps of one lane take turns, in the order of the list. Lanes run side by side.
#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    /// apt-get locks its database.
    Browsers,
    /// These mostly wait for the network.
    Downloads,
    /// Cargo locks a target folder, and these share the main one.
    Native,
    /// These share the folders of the two modules.
    Wasm,
    /// cargo-semver-checks has a folder of its own.
    Semver,
    /// Short work in Node and Python.
    Scripts,
    /// As many of these run at once as there are cores.
    Tests,
    /// These fill the disk or measure memory.
    Large,
    /// These keep every core busy for a long time.
    Long,
}

impl Lane {
    pub fn has_deadlines(self) -> bool {
        matches!(self, Self::Tests | Self::Large)
    }
}

impl Step {
    /// Whether it needs the WebAssembly target or clippy, which a plain Rust may lack.
    pub fn needs_complete_rust(&self) -> bool {
        self.lane == Lane::Wasm || self.parts.contains(&Lint)
    }
}

/// What `--full` adds waits for these, so that the other tests do not miss their deadlines.
const BEFORE_FULL: &[&str] =
    &["browser tests", "interop tests", "parity", "package tests", "Rust tests", "WebKit"];

/// Within a lane, what the tests wait for comes first, and the longest tests before the others.
pub const STEPS: &[Step] = &[
    Step {
        name: "npm packages",
        lane: Lane::Scripts,
        needs: &[],
        parts: &[],
        work: |_| setup::node_packages(),
    },
    Step {
        name: "Chromium",
        lane: Lane::Browsers,
        needs: &["npm packages"],
        parts: &[],
        work: |_| setup::chromium().map(drop),
    },
    Step {
        name: "Firefox",
        lane: Lane::Browsers,
        needs: &[],
        parts: &[],
        work: |_| install("Firefox", setup::firefox()),
    },
    Step {
        name: "WebKit",
        lane: Lane::Browsers,
        needs: &[],
        parts: &[],
        work: |_| install("WebKit", setup::webkit_driver()),
    },
    Step {
        name: "Python tools",
        lane: Lane::Downloads,
        needs: &[],
        parts: &[],
        work: |_| install("Python's tools", setup::python_tools()),
    },
    Step {
        name: "peers",
        lane: Lane::Downloads,
        needs: &[],
        parts: &[],
        work: |_| install("the peers", Peers::set_up()),
    },
    Step {
        name: "SmolLM2",
        lane: Lane::Downloads,
        needs: &[],
        parts: &[],
        work: |_| install("SmolLM2", SMOLLM2.folder()),
    },
    Step {
        name: "ONNX models",
        lane: Lane::Downloads,
        needs: &["peers"],
        parts: &[],
        work: |context| {
            install("the models in ONNX", setup::models_in_onnx())?;
            if context.options.full {
                install("the decoder in ONNX", setup::export_decoder())
            } else {
                Ok(())
            }
        },
    },
    Step {
        name: "native programs",
        lane: Lane::Native,
        needs: &[],
        parts: &[],
        work: |context| context.rust.build_programs(),
    },
    Step {
        name: "modules",
        lane: Lane::Wasm,
        needs: &[],
        parts: &[],
        work: |context| web::build_modules(&context.rust),
    },
    Step {
        name: "package",
        lane: Lane::Scripts,
        needs: &["npm packages", "modules"],
        parts: &[],
        work: |_| web::compile_package(),
    },
    Step {
        name: "tarball and site",
        lane: Lane::Scripts,
        needs: &["package"],
        parts: &[],
        work: |_| web::write_dist(),
    },
    Step {
        name: "harness modules",
        lane: Lane::Wasm,
        needs: &[],
        parts: &[],
        work: |context| Harness::build_modules(&context.rust),
    },
    Step {
        name: "browser tests",
        lane: Lane::Tests,
        needs: &["tarball and site", "native programs", "Chromium", "Firefox", "SmolLM2", "ONNX models"],
        parts: &[App],
        work: suites::browser,
    },
    Step {
        name: "interop tests",
        lane: Lane::Tests,
        needs: &["native programs", "Python tools", "peers", "SmolLM2", "ONNX models"],
        parts: &[Interop],
        work: suites::interop,
    },
    Step {
        name: "parity",
        lane: Lane::Tests,
        needs: &["native programs", "harness modules", "package", "Chromium"],
        parts: &[Parity],
        work: suites::parity,
    },
    Step {
        name: "package tests",
        lane: Lane::Tests,
        needs: &["tarball and site", "native programs", "Chromium"],
        parts: &[Web],
        work: suites::package,
    },
    Step {
        name: "Rust tests",
        lane: Lane::Native,
        needs: &[],
        parts: &[Core, Model, Run, Files, Cli, Tools],
        work: suites::rust,
    },
    Step {
        name: "module sizes",
        lane: Lane::Scripts,
        needs: &["package"],
        parts: &[Web],
        work: |_| web::check_module_sizes(),
    },
    Step {
        name: "API of the crates",
        lane: Lane::Semver,
        needs: &[],
        parts: &[Api],
        work: |context| surface::crates::check(&context.rust),
    },
    Step {
        name: "API of the package",
        lane: Lane::Scripts,
        needs: &["package"],
        parts: &[Api],
        work: |_| surface::check_package(),
    },
    Step {
        name: "flags of the command",
        lane: Lane::Scripts,
        needs: &["native programs"],
        parts: &[Api],
        work: |context| surface::flags::check(&context.rust.program("fewbits")),
    },
    Step {
        name: "rustfmt, clippy and rustdoc",
        lane: Lane::Native,
        needs: &[],
        parts: &[Lint],
        work: lints::native,
    },
    Step { name: "bare-metal link", lane: Lane::Native, needs: &[], parts: &[Lint], work: lints::no_std },
    Step { name: "clippy for WebAssembly", lane: Lane::Wasm, needs: &[], parts: &[Lint], work: lints::wasm },
    Step {
        name: "Prettier, ESLint and tsc",
        lane: Lane::Scripts,
        needs: &["package"],
        parts: &[Lint],
        work: lints::javascript,
    },
    Step {
        name: "Ruff and mypy",
        lane: Lane::Scripts,
        needs: &["Python tools"],
        parts: &[Lint],
        work: lints::python,
    },
    Step { name: "actionlint", lane: Lane::Downloads, needs: &[], parts: &[Lint], work: lints::workflows },
    Step {
        name: "large jobs",
        lane: Lane::Large,
        needs: BEFORE_FULL,
        parts: &[Full],
        work: full::large_jobs,
    },
    Step {
        name: "waits and limits",
        lane: Lane::Large,
        needs: BEFORE_FULL,
        parts: &[Full],
        work: full::waits_and_limits,
    },
    Step {
        name: "peak memory",
        lane: Lane::Large,
        needs: BEFORE_FULL,
        parts: &[Full],
        work: full::peak_memory,
    },
    Step { name: "divergence", lane: Lane::Long, needs: BEFORE_FULL, parts: &[Full], work: full::loss },
    Step {
        name: "real models",
        lane: Lane::Long,
        needs: BEFORE_FULL,
        parts: &[Full],
        work: full::real_models,
    },
    // Last, because it writes the command and `dist` anew.
    Step { name: "installs", lane: Lane::Long, needs: &["large jobs"], parts: &[Full], work: full::installs },
];

/// The steps that use an optional tool find it installed, or else say what they skip.
fn install<T>(what: &str, installed: Result<T>) -> Result<()> {
    setup::optional(what, installed).map(drop)
}
