//! Whether a source is a path, or a model on the hub.

use std::io;
use std::path::Path;

use fewbits_model::{Adapter, ModelLink};

use crate::error::{ErrorKind, Result};
use crate::hub;

pub enum Origin<'a> {
    Disk(&'a Path),
    Hub { link: ModelLink, revision: String },
}

impl<'a> Origin<'a> {
    /// A path that exists is never taken for a model's id, nor is one that the cache has no folder name for.
    pub fn of(source: &'a Path, revision: Option<&str>) -> Result<Self> {
        let is_absent =
            source.symlink_metadata().is_err_and(|cause| cause.kind() != io::ErrorKind::PermissionDenied);
        if is_absent && let Some(text) = source.to_str() {
            if let Some(link) = hub::link_in(text).filter(|link| link.id().cache_folder().is_some()) {
                // A link from a browser's address bar names a revision whether or not one was meant.
                let revision = revision.or(link.revision()).unwrap_or("main").to_owned();
                return Ok(Self::Hub { link, revision });
            }
            if text.starts_with("https://") || text.starts_with("http://") {
                let message = format!(
                    "{text} is no link to a model on Hugging Face, or to one of its files; download the model, \
                     and give its path"
                );
                return Err(ErrorKind::Read.because(message).at(source));
            }
        }
        if revision.is_some() {
            let message = format!("a revision needs a model id, and {} is a path", source.display());
            return Err(ErrorKind::RevisionOfPath.because(message).at(source));
        }
        Ok(Self::Disk(source))
    }

    /// The base that an adapter from `own` names. One from the hub has no say about this machine's files.
    pub fn of_base(adapter: &'a Adapter, own: &Origin) -> Option<Self> {
        let name = adapter.base.as_deref()?;
        if matches!(own, Origin::Disk(_)) && Path::new(name).exists() {
            return Some(Self::Disk(Path::new(name)));
        }
        let is_id = |link: &ModelLink| link.id().as_str() == name && link.id().cache_folder().is_some();
        let revision = adapter.revision.clone().unwrap_or_else(|| "main".to_owned());
        Some(Self::Hub { link: ModelLink::parse(name).filter(is_id)?, revision })
    }
}
