//! Builds a crate as the two WebAssembly modules, with their JavaScript glue.

mod order;
mod waits;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

use crate::setup::Rust;
use crate::shell::{Run, announce, files_in, together};

pub const TARGET: &str = "wasm32-unknown-unknown";

/// Without the linker's arguments the build succeeds, but its memory is not shared.
const THREAD_FLAGS: &str = "-Ctarget-feature=+simd128,+atomics,+bulk-memory \
    -Clink-arg=--shared-memory -Clink-arg=--import-memory \
    -Clink-arg=--export=__wasm_init_tls -Clink-arg=--export=__tls_size \
    -Clink-arg=--export=__tls_align -Clink-arg=--export=__tls_base";

/// One for all that is compiled to WebAssembly, because cargo compiles the macros anew for each profile.
const PROFILE: &str = "web";

/// For the engine: without the texts of panics, which nothing would show, and with the one pass of level 3 that the
/// kernels need.
const SIZE_FLAGS: &str = "-Zunstable-options -Cpanic=immediate-abort -Cpasses=slp-vectorizer";

/// For the engine: a standard library that is built with those flags, and with atomics where there are threads.
const REBUILD_STD: [&str; 2] = ["-Zbuild-std=std,panic_abort", "-Zbuild-std-features=optimize_for_size"];

/// For `fewbits/decode` and `fewbits/vectors`, which must stay under 30 and 40 kB: there the core is built for size too,
/// and panics have no places.
const SMALL_SETTINGS: [&str; 3] = [
    "--config=profile.web.opt-level='s'",
    "--config=profile.web.package.fewbits.opt-level='s'",
    "--config=profile.web.panic='abort'",
];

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

    fn flags(self) -> &'static str {
        match self {
            Self::Single => "-Ctarget-feature=+simd128",
            Self::Threads => THREAD_FLAGS,
        }
    }

    /// Each has its own, so that both can be built at once.
    fn target_dir(self, rust: &Rust) -> PathBuf {
        rust.target_dir.join(self.name())
    }

    /// `cargo build`, `rustc` or `clippy` for a package's library.
    pub fn cargo(self, rust: &Rust, verb: &str, package: &str) -> Command {
        let mut cargo = rust.cargo();
        cargo.args([
            verb,
            "--locked",
            "--lib",
            "--profile",
            PROFILE,
            "--target",
            TARGET,
            "--package",
            package,
        ]);
        cargo.arg("--target-dir").arg(self.target_dir(rust));
        cargo.env("RUSTFLAGS", self.flags()).env_remove("CARGO_ENCODED_RUSTFLAGS");
        // Atomics and rebuilding the standard library are not stable yet. It is set for every call, because a change
        // of it has cargo compile the macros again.
        cargo.env("RUSTC_BOOTSTRAP", "1");
        if self == Self::Threads {
            cargo.arg("--features=threads");
        }
        cargo
    }

    fn built(self, rust: &Rust, package: &str) -> PathBuf {
        let folder = self.target_dir(rust).join(TARGET).join(PROFILE);
        folder.join(package.replace('-', "_")).with_extension("wasm")
    }
}

/// One build of a crate, as each of the two modules.
pub struct Edition<'a> {
    /// What the names of its two folders start with.
    pub prefix: &'a str,
    pub for_cargo: &'a [&'a str],
    /// Whether the threaded module may take all of the 4 GiB that an address reaches. Otherwise it has 1 GiB, because
    /// phones refuse to reserve more.
    pub has_all_memory: bool,
}

/// Writes `single/fewbits.js`, `threads/fewbits.js` and what they load into `folder`, for each edition.
pub fn build(rust: &Rust, package: &str, editions: &[Edition<'_>], folder: &Path) -> Result<()> {
    announce(format_args!("Building {package} for WebAssembly, with and without threads"));
    let build =
        |module: Module| editions.iter().try_for_each(|edition| edition.build(rust, package, module, folder));
    together(|| build(Module::Single), || build(Module::Threads))?;
    Ok(())
}

impl Edition<'_> {
    /// Writes one of the two modules into `folder`.
    pub fn build(&self, rust: &Rust, package: &str, module: Module, folder: &Path) -> Result<()> {
        let mut cargo = module.cargo(rust, "rustc", package);
        cargo.env("RUSTFLAGS", format!("{} {SIZE_FLAGS}", module.flags()));
        // With that in the manifest beside `rlib`, every dependency would be compiled to machine code that nothing uses.
        cargo.args(REBUILD_STD).args(self.for_cargo).arg("--crate-type=cdylib");
        if module == Module::Threads {
            let gibibytes: u64 = if self.has_all_memory { 4 } else { 1 };
            cargo.arg("--").arg(format!("-Clink-arg=--max-memory={}", gibibytes << 30));
        }
        cargo.prepare()?;
        let output = folder.join(format!("{}{}", self.prefix, module.name()));
        bind(&module.built(rust, package), &output)?;
        if module == Module::Threads {
            let glue = fs::read_to_string(output.join("fewbits.js"))?;
            ensure!(glue.contains("shared:true"), "the threaded module's memory is not shared");
            for snippet in files_in(&output.join("snippets"), "")? {
                fs::write(snippet.join("src/workerHelpers.js"), WORKER_HELPERS)?;
            }
        }
        Ok(())
    }
}

/// Writes `decoders/fewbits.js`, `vectors/fewbits.js` and their modules into `folder`.
pub fn build_small_modules(rust: &Rust, folder: &Path) -> Result<()> {
    let flags = format!("{} -Zlocation-detail=none", Module::Single.flags());
    for name in ["decoders", "vectors"] {
        let package = format!("fewbits-{name}");
        announce(format_args!("Building {package} for WebAssembly"));
        Module::Single
            .cargo(rust, "build", &package)
            .env("RUSTFLAGS", &flags)
            .args(SMALL_SETTINGS)
            .prepare()?;
        bind(&Module::Single.built(rust, &package), &folder.join(name))?;
    }
    Ok(())
}

fn bind(module: &Path, output: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(output);
    let mut bound = Bindgen::new()
        .input_path(module)
        .out_name("fewbits")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(false)
        .remove_producers_section(true)
        .generate_output()?;
    waits::isolate(bound.wasm_mut());
    bound.emit(output)?;
    let module = output.join("fewbits_bg.wasm");
    Ok(fs::write(&module, order::by_name(&fs::read(&module)?)?)?)
}
