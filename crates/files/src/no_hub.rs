//! Takes the place of `hub` when that feature is off.

use std::collections::BTreeSet;
use std::path::Path;

use fewbits_model::{Extent, ModelId};

use crate::disk::{Files, Listing};
use crate::error::{ErrorKind, Result};
use crate::observer::Observer;

pub fn find(id: &ModelId, _revision: &str, _: &mut Observer) -> Result<(Listing, Option<Repository>)> {
    let message = format!(
        "{id} is not a file or a folder here; to download it from Hugging Face, turn on the feature \"hub\" of \
         fewbits-files"
    );
    Err(ErrorKind::HubDisabled.because(message).at(Path::new(id.as_str())))
}

/// It has no values, so its methods are never called.
pub enum Repository {}

impl Repository {
    pub fn read(&mut self, _: Extent, _: &mut Files, _: &mut Observer) -> Result<Vec<u8>> {
        match *self {}
    }

    pub fn fetch_all(&self, _: &BTreeSet<usize>, _: &mut Files, _: &mut Observer) -> Result<()> {
        match *self {}
    }
}
