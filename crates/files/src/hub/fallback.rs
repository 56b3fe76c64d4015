//! The cache in place of the hub.

use std::path::Path;

use fewbits_model::ErrorKind::{ForeignFile, IncompleteModel, InvalidConfig, NoModel, Truncated};
use fewbits_model::{ModelId, ModelLink};

use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::listing::{Listing, Sought};
use crate::observer::Observer;

/// Why the cache cannot stand in.
pub enum Shortfall {
    NoSnapshot,
    /// The whole model might open where the cache's part of it gives this error.
    Incomplete(Error),
}

impl Shortfall {
    /// The error for when the hub cannot be asked either, because of `cause`.
    pub fn explain(self, id: &ModelId, cause: &str, advice: &str) -> Error {
        match self {
            Self::NoSnapshot => ErrorKind::HubUnavailable.because(format!(
                "{id} is not a file or a folder here and not in the cache, and {cause}; {advice}"
            )),
            Self::Incomplete(error) => {
                error.prefixed(format!("{cause}, and what the cache has of {id} does not do ({advice}): "))
            }
        }
    }
}

/// Gives a snapshot's files to `open`, and says that this is because of `cause`. The inner error is one that the hub
/// would not mend.
pub fn open_snapshot<T>(
    snapshot: Option<&Path>,
    link: &ModelLink,
    sought: Sought,
    cause: &str,
    observer: &mut Observer,
    open: impl Fn(Listing, &mut Observer) -> Result<T>,
) -> std::result::Result<Result<T>, Shortfall> {
    let id = link.id();
    let mut place = snapshot.ok_or(Shortfall::NoSnapshot)?.to_owned();
    place.extend(link.path());
    let listing = disk::list(&place, sought).map(|listing| listing.with(|opener| opener.named_after(id)));
    match listing.and_then(|listing| open(listing, observer)) {
        Ok(opened) => {
            observer.warn(&[format!("{cause}, so only the files of {id} that are in the cache are used")]);
            Ok(Ok(opened))
        }
        Err(error) if may_be_for_want_of_files(&error) => Err(Shortfall::Incomplete(error)),
        Err(error) => Ok(Err(error)),
    }
}

fn may_be_for_want_of_files(error: &Error) -> bool {
    match error.model_error().map(fewbits_model::Error::kind) {
        Some(kind) => matches!(kind, NoModel | IncompleteModel | InvalidConfig | ForeignFile | Truncated),
        None => error.kind() == ErrorKind::Read,
    }
}
