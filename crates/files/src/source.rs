//! A model's files, whether they are on the disk or on the hub.

use std::collections::BTreeSet;
use std::path::Path;

use fewbits_model::{Format, Model, ModelLink};

use crate::disk::{Files, Listing};
use crate::error::{ErrorKind, Result};
use crate::hub::{self, Repository};
use crate::observer::Observer;

pub struct Source {
    files: Files,
    /// The files that belong to the model, among all that lie in its folder.
    used: BTreeSet<usize>,
    /// For a model whose files may not be at their paths yet.
    repository: Option<Repository>,
}

impl Source {
    /// Reads the headers, and the configs that `formats` need.
    pub fn open(
        path: &Path,
        revision: Option<&str>,
        formats: &[Format],
        observer: &mut Observer,
    ) -> Result<(Self, Model)> {
        let (Listing { files, opener }, repository) = locate(path, revision, observer)?;
        let mut source = Self { files, used: BTreeSet::new(), repository };
        let mut opener = opener.only_for(formats);
        while let Some(extent) = opener.wants() {
            observer.cancel.check()?;
            let bytes = match &mut source.repository {
                Some(repository) => repository.read(extent, &mut source.files, observer)?,
                None => source.files.read(extent)?,
            };
            source.used.insert(extent.file);
            opener.feed(&bytes)?;
        }
        Ok((source, opener.finish()?))
    }

    /// Whether `path` is one of the model's files or their folder, under any name.
    pub fn contains(&self, path: &Path) -> bool {
        self.used.iter().any(|&file| self.files.is_at(file, path))
    }

    /// Downloads what is missing of the model, which a job needs and a plan does not.
    pub fn fetch(mut self, observer: &mut Observer) -> Result<Files> {
        if let Some(repository) = &self.repository {
            repository.fetch_all(&self.used, &mut self.files, observer)?;
        }
        Ok(self.files)
    }
}

/// A path that exists is never taken for a model's id, nor is one that the cache has no folder name for.
fn locate(
    path: &Path,
    revision: Option<&str>,
    observer: &mut Observer,
) -> Result<(Listing, Option<Repository>)> {
    if let Some(link) = path.to_str().and_then(ModelLink::parse)
        && let id = link.id()
        && link.revision().is_none()
        && id.as_str().contains('/')
        && id.cache_folder().is_some()
        && path.symlink_metadata().is_err()
    {
        return hub::find(id, revision.unwrap_or("main"), observer);
    }
    if revision.is_some() {
        let message = format!("a revision needs a model id, and {} is a path", path.display());
        return Err(ErrorKind::RevisionOfPath.because(message).at(path));
    }
    Ok((Listing::of(path)?, None))
}
