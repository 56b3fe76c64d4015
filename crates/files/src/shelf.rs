//! The files that a job reads, some of which may still be on their way from the hub.

use std::collections::BTreeSet;

use fewbits_model::Extent;

use crate::error::Result;
use crate::hub::Repository;
use crate::observer::Observer;
use crate::reader::Files;

pub struct Folder {
    pub files: Files,
    /// The files that belong to the model, among all that lie in its folder.
    pub used: BTreeSet<usize>,
    /// For a model whose files may not be at their paths yet.
    pub repository: Option<Repository>,
}

/// The files of several folders, numbered through.
pub struct Shelf<'a>(pub Vec<&'a mut Folder>);

impl Shelf<'_> {
    /// Downloads as far as it must. Nothing vouches for such bytes until [`complete`](Self::complete) has succeeded.
    pub fn fill<'b>(
        &mut self,
        mut reads: impl Iterator<Item = (Extent, &'b mut [u8])>,
        observer: &mut Observer,
    ) -> Result<()> {
        reads.try_for_each(|(extent, buffer)| self.read_into(extent, buffer, observer))?;
        self.0.iter().try_for_each(|folder| folder.files.vouch())
    }

    fn read_into(&mut self, mut extent: Extent, buffer: &mut [u8], observer: &mut Observer) -> Result<()> {
        let mut owner = 0;
        while let Some(among_the_rest) = extent.file.checked_sub(self.0[owner].files.count()) {
            extent.file = among_the_rest;
            owner += 1;
        }
        // A download holds a lock, and two jobs that each held one could wait for each other.
        for (_, Folder { files, repository, .. }) in self.folders().filter(|&(index, _)| index != owner) {
            repository.iter_mut().try_for_each(|repository| repository.finish_download(files, observer))?;
        }
        match &mut self.0[owner] {
            Folder { files, repository: Some(repository), .. } => {
                repository.read_into(extent, buffer, files, observer)
            }
            Folder { files, .. } => files.read_into(extent, buffer),
        }
    }

    /// Downloads what is still missing, and checks it.
    pub fn complete(&mut self, observer: &mut Observer) -> Result<()> {
        for (_, Folder { files, repository, .. }) in self.folders() {
            repository.iter_mut().try_for_each(|repository| repository.finish_download(files, observer))?;
        }
        for (_, Folder { files, used, repository }) in self.folders() {
            repository.iter_mut().try_for_each(|repository| repository.fetch_all(used, files, observer))?;
        }
        Ok(())
    }

    fn folders(&mut self) -> impl Iterator<Item = (usize, &mut Folder)> {
        self.0.iter_mut().map(|folder| &mut **folder).enumerate()
    }
}
