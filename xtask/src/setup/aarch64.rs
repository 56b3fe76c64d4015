//! Builds and runs programs for AArch64 on another Linux machine, under QEMU.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Rust, debian_packages};
use crate::shell::command;

const TARGET: &str = "aarch64-unknown-linux-gnu";
const LINKER: &str = "aarch64-linux-gnu-gcc";
const EMULATOR: &str = "qemu-aarch64";
const LIBRARIES: &str = "/usr/aarch64-linux-gnu";

pub struct Aarch64<'a>(&'a Rust);

impl<'a> Aarch64<'a> {
    pub fn set_up(rust: &'a Rust) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "QEMU only runs single programs on Linux");
        let has_programs = [LINKER, EMULATOR].iter().all(|program| which::which(program).is_ok());
        if !has_programs || !Path::new(LIBRARIES).join("lib/crt1.o").exists() {
            debian_packages(&["qemu-user", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"])?;
        }
        rust.add_target(TARGET)?;
        Ok(Self(rust))
    }

    /// `cargo build` or `cargo clippy` for a package.
    pub fn cargo(&self, verb: &str, package: &str) -> Command {
        let mut cargo = self.0.cargo();
        cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", LINKER);
        cargo.args([verb, "--locked", "--profile", "quick", "--target", TARGET, "--package", package]);
        cargo
    }

    /// Runs a program that was built.
    pub fn program(&self, name: &str) -> Command {
        let mut qemu = command(EMULATOR);
        qemu.args(["-L", LIBRARIES]).arg(self.0.target_dir.join(TARGET).join("quick").join(name));
        qemu
    }
}
