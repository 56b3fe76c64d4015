//! A model in a folder, and what the tests share.

use std::fs;
use std::path::{Path, PathBuf};

use fewbits_files::{Error, ErrorKind, Format, Recipe, Report};
use fewbits_model::{Model, Opener, Plan, RunOptions, SourceFile};
use fewbits_tiny::{Sizes, Tiny};
use tempfile::TempDir;

/// A folder that holds a model as `tiny`.
pub struct Sandbox {
    folder: TempDir,
    files: Vec<(String, Vec<u8>)>,
}

impl Sandbox {
    /// The model has many more tensors than there are steps in flight, so that a job can be stopped half way.
    pub fn new() -> Self {
        Self::with(&Tiny::sized("llama", Sizes { layers: 3, inner: 256, ..Sizes::TINY }))
    }

    pub fn with(model: &Tiny) -> Self {
        let sandbox = Self { folder: tempfile::tempdir().unwrap(), files: model.files() };
        fs::create_dir(sandbox.source()).unwrap();
        for (name, bytes) in &sandbox.files {
            fs::write(sandbox.source().join(name), bytes).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn source(&self) -> PathBuf {
        self.path("tiny")
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        names_in(self.folder.path())
    }

    pub fn contents(&self) -> Vec<&[u8]> {
        self.files.iter().map(|(_, bytes)| bytes.as_slice()).collect()
    }

    pub fn model_in_memory(&self) -> Model {
        let mut listed = Vec::new();
        for (name, bytes) in &self.files {
            listed.push(SourceFile::new(format!("tiny/{name}"), bytes.len() as u64));
        }
        Opener::folder(listed).unwrap().read_from(&self.contents()).unwrap()
    }

    /// What the model crate gives by itself, with a folder as its archive.
    pub fn quantize_in_memory(&self, recipe: &Recipe, options: RunOptions) -> (Vec<u8>, Report) {
        let plan = Plan::quantize(&self.model_in_memory(), recipe).unwrap();
        plan.run_in_memory(&self.contents(), options).unwrap()
    }
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub fn checkpoint() -> Recipe {
    Recipe::new().format(Format::Transformers)
}

/// An output of each layout, with its recipe.
pub fn file_and_folder() -> [(&'static str, Recipe); 2] {
    [("out.gguf", Recipe::new()), ("out", checkpoint())]
}

#[track_caller]
pub fn assert_fails(outcome: Result<Report, Error>, kind: ErrorKind, words: &str) -> Error {
    let error = outcome.unwrap_err();
    let text = error.to_string();
    assert_eq!(error.kind(), kind, "{text}");
    assert!(text.contains(words), "`{text}` lacks `{words}`");
    assert!(!text.contains("--"), "`{text}` names a flag");
    error
}
