//! Installs the last commit as users do, outside the checkout, and runs the main job. `tests/package` does so for npm.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::setup::Rust;
use crate::shell::{Run, announce, command, root};

const CRATES: [&str; 3] = ["fewbits", "fewbits-model", "fewbits-cli"];

pub fn run(rust: &Rust, model: &Path) -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path();
    let cargo = |arguments: &[&str]| {
        let mut cargo = rust.cargo();
        cargo.current_dir(folder).args(arguments);
        cargo
    };
    let main_job = |prefix: &str| -> Result<Vec<u8>> {
        let output = folder.join(prefix).join("model.gguf");
        command(folder.join(prefix).join("bin/fewbits"))
            .arg("quantize")
            .arg(model)
            .arg("-o")
            .arg(&output)
            .run()?;
        Ok(fs::read(output)?)
    };

    announce("cargo install --git");
    let url = format!("file://{}", root().display());
    cargo(&["install", "--locked", "--root=from-git", "--git", &url, "fewbits-cli"]).run()?;

    announce("cargo install, from the crates that cargo package makes");
    rust.cargo().args(["package", "--locked", "--no-verify", "--allow-dirty"]).run()?;
    let mut patches = "[patch.crates-io]\n".to_owned();
    for name in CRATES {
        let stem = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let archive = File::open(rust.target_dir.join(format!("package/{stem}.crate")))?;
        command("tar").arg("-xz").current_dir(folder).stdin(archive).run()?;
        fs::rename(folder.join(stem), folder.join(name))?;
        patches += &format!("{name}.path = {:?}\n", folder.join(name));
    }
    fs::write(folder.join("patches.toml"), patches)?;
    cargo(&["install", "--config=patches.toml", "--root=from-crates", "--path=fewbits-cli"]).run()?;
    ensure!(main_job("from-git")? == main_job("from-crates")?, "the two installs give different files");

    announce("The packaged core, in a program without std");
    let (program, original) = (folder.join("bare"), root().join("tests/no-std"));
    fs::create_dir_all(program.join("src"))?;
    fs::copy(original.join("src/main.rs"), program.join("src/main.rs"))?;
    let manifest = fs::read_to_string(original.join("Cargo.toml"))?;
    fs::write(program.join("Cargo.toml"), manifest.replace("../../crates/core", "../fewbits"))?;
    cargo(&["build", "--manifest-path=bare/Cargo.toml", "--target=thumbv7em-none-eabihf", "-Zbuild-std=core"])
        .env("RUSTC_BOOTSTRAP", "1")
        .run()
}
