//! Installs the command and the crates as users do, outside the checkout, and runs the main job. `tests/package` does so
//! for the npm library.

use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::setup::{self, Rust};
use crate::shell::{Run, announce, command, files_in, npm, root};
use crate::{native, web};

const CRATES: [&str; 5] = ["fewbits", "fewbits-model", "fewbits-run", "fewbits-files", "fewbits-cli"];

/// Has cargo take the unpacked crates in place of published ones.
const PATCHED: &str = "--config=patches.toml";

/// The source and the output that the first example of `docs/rust.md` names.
const EXAMPLE_SOURCE: &str = "\"SmolLM2-135M-Instruct\"";
const EXAMPLE_OUTPUT: &str = "small.gguf";

/// What only the feature `hub` may bring into a program.
const HUB_DEPENDENCIES: [&str; 3] = ["ureq", "rustls", "sha2"];

pub fn run(rust: &Rust, model: &Path) -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let user = User { rust, folder: temporary.path(), model };

    announce("cargo install --git");
    let url = format!("file://{}", root().display());
    user.cargo(&["install", "--locked", "--root=from-git", "--git", &url, "fewbits-cli"]).run()?;
    let expected = user.run_command("from-git")?;

    announce("cargo install, from the crates that cargo package makes");
    user.unpack_crates()?;
    user.cargo(&["install", PATCHED, "--root=from-crates", "--path=fewbits-cli"]).run()?;
    ensure!(user.run_command("from-crates")? == expected, "the two installs give different files");

    user.install_without_rust(&expected)?;

    announce("The manual's first example, with the packaged crates");
    ensure!(user.run_first_example()? == expected, "the example and the command give different files");

    announce("Each packaged library, alone");
    user.check_each_library()?;

    announce("The packaged core, in a program without std");
    user.build_without_std()
}

/// Somebody with a folder of their own, and a model to quantize.
struct User<'a> {
    rust: &'a Rust,
    folder: &'a Path,
    model: &'a Path,
}

impl User<'_> {
    fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = self.rust.cargo();
        cargo.current_dir(self.folder).args(arguments);
        cargo
    }

    /// Each into a folder of its name.
    fn unpack_crates(&self) -> Result<()> {
        self.rust.cargo().args(["package", "--locked", "--no-verify", "--allow-dirty"]).run()?;
        let mut patches = "[patch.crates-io]\n".to_owned();
        for name in CRATES {
            let stem = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
            let archive = File::open(self.rust.target_dir.join(format!("package/{stem}.crate")))?;
            command("tar").arg("-xz").current_dir(self.folder).stdin(archive).run()?;
            let unpacked = self.folder.join(name);
            fs::rename(self.folder.join(stem), &unpacked)?;
            patches += &format!("{name}.path = {unpacked:?}\n");
        }
        Ok(fs::write(self.folder.join("patches.toml"), patches)?)
    }

    /// Runs the main job with the command that was installed under `prefix`, and returns its output.
    fn run_command(&self, prefix: &str) -> Result<Vec<u8>> {
        let prefix = self.folder.join(prefix);
        self.run_job(command(prefix.join("bin/fewbits")))
    }

    fn run_job(&self, mut fewbits: Command) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir_in(self.folder)?;
        let output = folder.path().join("model.gguf");
        fewbits.arg("quantize").arg(self.model).arg("-o").arg(&output).run()?;
        Ok(fs::read(output)?)
    }

    /// From what `cargo xtask pack` makes, each way in an empty folder.
    fn install_without_rust(&self, expected: &[u8]) -> Result<()> {
        let dist = root().join("dist");
        web::pack(self.rust)?;
        native::pack(self.rust, &dist)?;
        let (wheel, python) = (native::only(&dist, ".whl")?, setup::maturin()?);

        let inherited = env::var_os("PATH").unwrap_or_default();
        let has_rust = |folder: &Path| ["cargo", "rustc"].iter().any(|tool| folder.join(tool).exists());
        let path = env::join_paths(env::split_paths(&inherited).filter(|folder| !has_rust(folder)))?;
        let within = |name: &str, mut program: Command| -> Result<Command> {
            let folder = self.folder.join(name);
            fs::create_dir_all(&folder)?;
            program.current_dir(folder).env("PATH", &path);
            Ok(program)
        };

        announce("npx, pip and uvx, with no Rust on the path");
        let mut install = within("npm", npm()?)?;
        install
            .args(["install", "--prefix=.", "--offline", "--no-audit"])
            .args(files_in(&dist, ".tgz")?)
            .run()?;
        let mut npx = within("npm", command("npx"))?;
        npx.args(["--offline", "fewbits"]);

        within("pip", command(&python))?.args(["-m", "venv", "."]).run()?;
        let installed = |program| within("pip", command(self.folder.join("pip/bin").join(program)));
        installed("pip")?.args(["install", "--no-index"]).arg(&wheel).run()?;

        let mut uvx = within("uv", command(python.with_file_name("uvx")))?;
        uvx.args(["--no-index", "--no-cache", "--from"]).arg(&wheel).arg("fewbits");

        for (way, fewbits) in [("npx", npx), ("pip", installed("fewbits")?), ("uvx", uvx)] {
            ensure!(self.run_job(fewbits)? == expected, "{way} and cargo give different files");
        }
        Ok(())
    }

    /// In the workspace, a crate can lean on a feature that only another one turns on.
    fn check_each_library(&self) -> Result<()> {
        for name in CRATES.into_iter().filter(|&name| name != "fewbits-cli") {
            for features in ["--no-default-features", "--all-features"] {
                self.cargo(&["check", PATCHED, features, &format!("--manifest-path={name}/Cargo.toml")])
                    .run()?;
            }
        }
        Ok(())
    }

    /// The same with a program whose one dependency is `fewbits-files`, without the hub.
    fn run_first_example(&self) -> Result<Vec<u8>> {
        let manual = fs::read_to_string(root().join("docs/rust.md"))?;
        let example = first_code_block(&manual).context("docs/rust.md has no example")?;
        let source = example.replace(EXAMPLE_SOURCE, &format!("{:?}", std::path::absolute(self.model)?));
        let manifest = format!(
            "[package]\nname = \"example\"\nedition = \"2024\"\n[dependencies]\nfewbits-files = \"{}\"\n",
            env!("CARGO_PKG_VERSION")
        );
        let project = self.new_project("example", &manifest, &source)?;

        let tree = self.cargo(&["tree", PATCHED, &project, "--prefix=none"]).capture()?;
        for line in String::from_utf8(tree)?.lines() {
            let name = line.split(' ').next().unwrap_or_default();
            ensure!(!HUB_DEPENDENCIES.contains(&name), "{name} is built without the feature hub");
        }
        self.cargo(&["run", PATCHED, &project, "--release"]).run()?;
        Ok(fs::read(self.folder.join(EXAMPLE_OUTPUT))?)
    }

    fn build_without_std(&self) -> Result<()> {
        let original = root().join("tests/no-std");
        let manifest =
            fs::read_to_string(original.join("Cargo.toml"))?.replace("../../crates/core", "../fewbits");
        let source = fs::read_to_string(original.join("src/main.rs"))?;
        let project = self.new_project("bare", &manifest, &source)?;
        self.cargo(&["build", &project, "--target=thumbv7em-none-eabihf", "-Zbuild-std=core"])
            .env("RUSTC_BOOTSTRAP", "1")
            .run()
    }

    /// Returns the argument that points cargo to it.
    fn new_project(&self, name: &str, manifest: &str, source: &str) -> Result<String> {
        let project = self.folder.join(name);
        fs::create_dir_all(project.join("src"))?;
        fs::write(project.join("Cargo.toml"), manifest)?;
        fs::write(project.join("src/main.rs"), source)?;
        Ok(format!("--manifest-path={name}/Cargo.toml"))
    }
}

fn first_code_block(markdown: &str) -> Option<&str> {
    let fenced = markdown.split("```").nth(1)?;
    let (_language, code) = fenced.split_once('\n')?;
    Some(code)
}
