//! A model's files, whether they are on the disk or on the hub.

use std::collections::BTreeSet;

use fewbits_model::{Format, Model};

use crate::disk;
use crate::error::Result;
use crate::hub::{self, Repository};
use crate::input::Input;
use crate::listing::Listing;
use crate::observer::Observer;
use crate::origin::Origin;
use crate::reader::Files;

pub struct Source {
    files: Files,
    /// The files that belong to the model, among all that lie in its folder.
    used: BTreeSet<usize>,
    /// For a model whose files may not be at their paths yet.
    repository: Option<Repository>,
}

impl Source {
    /// Reads the headers, and the configs that `formats` need, and gives what `prepare` makes of the model. That
    /// also tells whether the cache has enough to stand in for the hub.
    pub fn open<T>(
        origin: &Origin,
        formats: &[Format],
        observer: &mut Observer,
        prepare: impl Fn(&Model) -> std::result::Result<T, fewbits_model::Error>,
    ) -> Result<(Self, T)> {
        let open = |Listing { files, opener }, repository, observer: &mut Observer| {
            let mut source = Self { files, used: BTreeSet::new(), repository };
            let mut opener = opener.only_for(formats);
            while let Some(extent) = opener.wants() {
                observer.cancel.check()?;
                let bytes = match &mut source.repository {
                    Some(repository) => repository.read(extent, &mut source.files, observer)?,
                    None => source.files.read(extent)?,
                };
                // Once the weights are in the cache, it may read as much of them as it likes.
                if source.repository.as_ref().is_some_and(Repository::has_glimpsed) {
                    opener = opener.remote();
                }
                source.used.insert(extent.file);
                opener.feed(&bytes)?;
            }
            // The model holds its tokenizer, which is large, so it does not outlive this.
            Ok((source, prepare(&opener.finish()?)?))
        };
        match origin {
            Origin::Disk(path) => open(disk::list(path)?, None, observer),
            Origin::Hub { link, revision } => hub::open(link, revision, observer, open),
        }
    }

    /// The model's files.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.used.iter().map(|&number| self.files.input(number))
    }

    /// Downloads what is missing of the model, which a job needs and a plan does not.
    pub fn fetch(&mut self, observer: &mut Observer) -> Result<&mut Files> {
        if let Some(repository) = &self.repository {
            repository.fetch_all(&self.used, &mut self.files, observer)?;
        }
        Ok(&mut self.files)
    }

    /// Notes that a job has gone well with it.
    pub fn approve(&self, observer: &mut Observer) {
        if let Some(repository) = &self.repository {
            repository.approve(observer);
        }
    }
}
