//! The programs that must load our files, and that we are timed against.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::conda::conda;
use super::python::python;
use crate::shell::command;

const PYTHON_PACKAGES: [&str; 7] = [
    "torch==2.16.0",
    "bitsandbytes==0.50.2",
    "transformers==5.27.1",
    "gguf==0.19.0",
    "accelerate",
    "numpy",
    "pytest",
];

pub struct Peers {
    python: PathBuf,
    llama: PathBuf,
}

impl Peers {
    pub fn set_up() -> Result<Self> {
        let llama = conda("llama", "llama.cpp (1 GB)", &["llama.cpp=9222=cpu*"])?;
        Ok(Self { python: python("peers", &PYTHON_PACKAGES)?, llama })
    }

    /// The program `llama-NAME`.
    pub fn llama_tool(&self, name: &str) -> PathBuf {
        self.llama.join(format!("bin/llama-{name}"))
    }

    /// A Python that has the packages, and knows where llama.cpp is.
    pub fn python(&self) -> Command {
        let mut python = command(&self.python);
        python.env("LLAMA_PREFIX", &self.llama);
        python
    }
}
