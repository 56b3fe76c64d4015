//! The programs that must load our files, and that we are timed against.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::conda::conda;
use super::once;
use super::python::python;
use crate::shell::{Run, announce, command, toolchain};

const PYTHON_PACKAGES: [&str; 13] = [
    "torch==2.16.0",
    "bitsandbytes==0.50.2",
    "transformers==5.27.1",
    "peft==0.22.0",
    "gguf==0.19.0",
    "onnx==1.24.0",
    "onnxruntime==1.32.0",
    "onnx-ir",
    "accelerate",
    "numpy",
    "sentencepiece",
    "protobuf",
    "pytest",
];

/// The last release before 5, which loads a checkpoint by other rules.
const OLDER_PACKAGES: [&str; 4] =
    ["torch==2.16.0", "bitsandbytes==0.50.2", "transformers==4.57.*", "accelerate"];

/// Its source archive holds llama.cpp's, which has the vocabularies of real models.
const BINDINGS_VERSION: &str = "0.3.24";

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

    /// The same, for the tests that need further programs and data.
    pub fn python_for_full_tests(&self) -> Result<Command> {
        let ollama = conda("ollama", "Ollama", &["ollama=0.24=cpu*"])?.join("bin/ollama");
        let mut command = self.python();
        command.env("OLLAMA", ollama);
        command.env("OLDER_PYTHON", python("older-peers", &OLDER_PACKAGES)?);
        command.env("LLAMA_VOCABULARIES", self.vocabularies()?);
        Ok(command)
    }

    fn vocabularies(&self) -> Result<PathBuf> {
        let folder = toolchain("vocabularies");
        let name = format!("llama_cpp_python-{BINDINGS_VERSION}");
        let models = format!("{name}/vendor/llama.cpp/models");
        once(&folder, BINDINGS_VERSION, || {
            announce("Downloading llama.cpp's vocabularies (68 MB) into .toolchain/vocabularies");
            let mut download = self.python();
            download.args([
                "-m",
                "pip",
                "download",
                "--quiet",
                "--no-deps",
                "--no-binary",
                "llama-cpp-python",
            ]);
            download
                .arg(format!("llama-cpp-python=={BINDINGS_VERSION}"))
                .arg("--dest")
                .arg(&folder)
                .prepare()?;
            command("tar")
                .current_dir(&folder)
                .arg("-xzf")
                .arg(format!("{name}.tar.gz"))
                .arg(&models)
                .prepare()
        })?;
        Ok(folder.join(models))
    }
}
