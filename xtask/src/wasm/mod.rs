//! Builds a crate as the two WebAssembly modules, with their JavaScript glue.

mod waits;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

use crate::setup::Rust;
use crate::shell::{Run, announce, files_in, together};

pub const TARGET: &str = "wasm32-unknown-unknown";

/// Without the linker's arguments the build succeeds, but its memory is not shared. The maximum is
/// 1 GiB because phones refuse to reserve more.
const THREAD_FLAGS: &str = "-Ctarget-feature=+simd128,+atomics,+bulk-memory \
    -Clink-arg=--shared-memory -Clink-arg=--import-memory -Clink-arg=--max-memory=1073741824 \
    -Clink-arg=--export=__wasm_init_tls -Clink-arg=--export=__tls_size \
    -Clink-arg=--export=__tls_align -Clink-arg=--export=__tls_base";

/// That of the engine's modules, which are built for size.
const PROFILE: &str = "web";

/// Without the texts of panics, which nothing would show, and with the one pass of level 3 that the kernels need.
const SIZE_FLAGS: &str = "-Zunstable-options -Cpanic=immediate-abort -Cpasses=slp-vectorizer";

/// In place of wasm-bindgen-rayon's own start-up script, which works either with a bundler or without
/// one. `web/src/worker/load.ts` starts the workers instead.
const WORKER_HELPERS: &str =
    "export const startWorkers = async (module, memory, builder) => ({ module, memory, builder });\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Module {
    Single,
    Threads,
}

impl Module {
    pub const BOTH: [Self; 2] = [Self::Single, Self::Threads];

    pub fn name(self) -> &'static str {
        match self {
            Self::Single => "single",
            Self::Threads => "threads",
        }
    }

    /// `cargo build` or `cargo clippy` for a package's library.
    pub fn cargo(self, rust: &Rust, verb: &str, package: &str, profile: &str) -> Command {
        let mut cargo = rust.cargo();
        cargo.args([
            verb,
            "--locked",
            "--profile",
            profile,
            "--lib",
            "--target",
            TARGET,
            "--package",
            package,
        ]);
        cargo
            .arg("--target-dir")
            .arg(rust.target_dir.join(self.name()))
            .env_remove("CARGO_ENCODED_RUSTFLAGS");
        let flags = if self == Self::Single { "-Ctarget-feature=+simd128" } else { THREAD_FLAGS };
        // Atomics, and rebuilding the standard library for them and for size, are not stable yet.
        cargo.envs((profile == PROFILE || self == Self::Threads).then_some(("RUSTC_BOOTSTRAP", "1")));
        if profile == PROFILE {
            cargo.env("RUSTFLAGS", format!("{flags} {SIZE_FLAGS}"));
            cargo.args(["-Zbuild-std=std,panic_abort", "-Zbuild-std-features=optimize_for_size"]);
        } else {
            cargo.env("RUSTFLAGS", flags);
        }
        if self == Self::Threads {
            cargo.args(["--features", "threads"]);
        }
        cargo
    }

    fn built(self, rust: &Rust, package: &str, profile: &str) -> PathBuf {
        let folder = rust.target_dir.join(self.name()).join(TARGET).join(profile);
        folder.join(package.replace('-', "_")).with_extension("wasm")
    }
}

/// Writes `single/fewbits.js`, `threads/fewbits.js` and what they load into `folder`.
pub fn build(rust: &Rust, package: &str, features: &str, folder: &Path) -> Result<()> {
    announce(format_args!("Building {package} for WebAssembly, with and without threads"));
    let build = |module: Module| {
        module.cargo(rust, "build", package, PROFILE).args(["--features", features]).prepare()?;
        let output = folder.join(module.name());
        bind(&module.built(rust, package, PROFILE), &output)?;
        if module == Module::Threads {
            let glue = fs::read_to_string(output.join("fewbits.js"))?;
            ensure!(glue.contains("shared:true"), "the threaded module's memory is not shared");
            for snippet in files_in(&output.join("snippets"), "")? {
                fs::write(snippet.join("src/workerHelpers.js"), WORKER_HELPERS)?;
            }
        }
        Ok(())
    };
    together(|| build(Module::Single), || build(Module::Threads)).map(drop)
}

/// Writes `decoders/fewbits.js` and its module into `folder`.
pub fn build_decoders(rust: &Rust, folder: &Path) -> Result<()> {
    const PACKAGE: &str = "fewbits-decoders";
    announce(format_args!("Building {PACKAGE} for WebAssembly"));
    Module::Single.cargo(rust, "build", PACKAGE, "small").prepare()?;
    bind(&Module::Single.built(rust, PACKAGE, "small"), &folder.join("decoders"))
}

fn bind(module: &Path, output: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(output);
    let mut bound = Bindgen::new()
        .input_path(module)
        .out_name("fewbits")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate_output()?;
    waits::isolate(bound.wasm_mut());
    bound.emit(output)
}
