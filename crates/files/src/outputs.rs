//! The paths that a request writes.

use std::path::{Path, PathBuf};

use fewbits_model::{Outcome, OutputFile, OutputName, Recipe, Request, Scheme};

use crate::error::{ErrorKind, Result};
use crate::output::OutputKind;

/// A file or a folder to write.
pub struct Target {
    pub path: PathBuf,
    pub kind: OutputKind,
    /// Of a folder.
    pub contents: Vec<OutputFile>,
}

impl Target {
    pub fn file(path: PathBuf) -> Self {
        Self { path, kind: OutputKind::File, contents: Vec::new() }
    }
}

pub struct Outputs<'a> {
    pub request: Request,
    /// As the caller gave it.
    path: Option<&'a Path>,
}

impl<'a> Outputs<'a> {
    pub fn new(path: Option<&'a Path>, recipe: &Recipe, schemes: &[&'static Scheme]) -> Result<Self> {
        let name = path.map_or_else(|| OutputName::new(""), OutputName::of_path);
        if let Some(path) = path {
            name.require(recipe.clone())?;
            if path.as_os_str().is_empty() {
                return Err(
                    ErrorKind::InvalidOption.because("the output's name is empty; give one, or none at all")
                );
            }
        }
        Ok(Self { request: Request::new(recipe, schemes, &name)?, path })
    }

    /// Those that can be told before the model is opened.
    pub fn known(&self) -> Result<Vec<Target>> {
        let target =
            |path: &String| Ok(Target { path: self.path_of(path)?, kind: self.kind(), contents: Vec::new() });
        self.request.known_paths().iter().map(target).collect()
    }

    /// In the order in which a job numbers their files. Each part of a split model is one.
    pub fn planned(&self, outcomes: &[Outcome]) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        for Outcome { output, report, .. } in outcomes {
            let path = self.path_of(output)?;
            if self.request.writes_folders() || report.files.is_empty() {
                targets.push(Target { path, kind: self.kind(), contents: report.files.clone() });
            } else {
                targets.extend(report.files.iter().map(|part| Target::file(path.with_file_name(&part.name))));
            }
        }
        Ok(targets)
    }

    fn kind(&self) -> OutputKind {
        if self.request.writes_folders() {
            OutputKind::Folder(self.request.format())
        } else {
            OutputKind::File
        }
    }

    /// The model crate has names as text, which not every path is.
    fn path_of(&self, name: &str) -> Result<PathBuf> {
        match self.path.filter(|given| given.to_str().is_none()) {
            None => Ok(name.into()),
            Some(given) if given.to_string_lossy() == name => Ok(given.to_owned()),
            Some(given) => {
                let message = format!(
                    "the names of several files cannot be made of {}, which is not UTF-8",
                    given.display()
                );
                Err(ErrorKind::InvalidOption.because(message).at(given))
            }
        }
    }
}
