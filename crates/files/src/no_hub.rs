//! Takes the place of `hub` when that feature is off.

use std::collections::BTreeSet;
use std::path::Path;

use fewbits_model::{Extent, ModelLink};

use crate::error::{ErrorKind, Result};
use crate::listing::{Listing, Sought};
use crate::observer::Observer;
use crate::reader::Files;

/// A name without an owner is far more likely a folder that is missing.
pub fn link_in(text: &str) -> Option<ModelLink> {
    ModelLink::parse(text).filter(|_| text.trim_end_matches('/').contains('/'))
}

pub fn open<T>(
    link: &ModelLink,
    _revision: &str,
    _: Sought,
    _: &mut Observer,
    _open: impl Fn(Listing, Option<Repository>, &mut Observer) -> Result<T>,
) -> Result<T> {
    let id = link.id();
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

    pub fn has_glimpsed(&self) -> bool {
        match *self {}
    }

    pub fn read_into(&mut self, _: Extent, _: &mut [u8], _: &mut Files, _: &mut Observer) -> Result<()> {
        match *self {}
    }

    pub fn finish_download(&mut self, _: &Files, _: &mut Observer) -> Result<()> {
        match *self {}
    }

    pub fn fetch_all(&mut self, _: &BTreeSet<usize>, _: &mut Files, _: &mut Observer) -> Result<()> {
        match *self {}
    }

    pub fn approve(&self, _: &mut Observer) {
        match *self {}
    }
}
