//! Models by their id on Hugging Face. A file is downloaded, into the cache that its own tools use, only when all
//! of it is needed.

mod api;
mod cache;
mod download;
mod environment;
mod http;
mod repository;
mod waiting;

pub use repository::Repository;

use fewbits_model::ModelId;

use api::{Api, is_hash, stays_inside};
use cache::Cache;

use crate::disk::Listing;
use crate::error::{ErrorKind, Result};
use crate::observer::Observer;

/// Lists a model's files. If the hub cannot be asked, they are those in the cache, and there is no repository to
/// fetch more from.
pub fn find(id: &ModelId, revision: &str, observer: &mut Observer) -> Result<(Listing, Option<Repository>)> {
    if !stays_inside(revision) {
        return Err(ErrorKind::Hub.because(format!("\"{revision}\" cannot be a branch, a tag or a commit")));
    }
    let cache = Cache::of(id)?;
    let cancel = observer.cancel.clone();
    let mut from_cache = |cause: &str, advice: &str| {
        let Some(folder) = cache.recall(revision) else {
            let message = format!("{id} is not in the cache, and {cause}; {advice}");
            return Err(ErrorKind::HubUnavailable.because(message));
        };
        observer.warn(&[format!("{cause}, so only the files of {id} that are in the cache are used")]);
        Ok((Listing::of(&folder)?, None))
    };
    if environment::is_offline() {
        return from_cache("HF_HUB_OFFLINE is set", "unset it to download the model");
    }

    let api = Api::new(id, cancel)?;
    let commit = match api.commit(revision) {
        Ok(commit) => commit,
        Err(error) if error.kind() == ErrorKind::HubUnavailable => {
            return from_cache(&error.to_string(), "if you are offline, connect and run again");
        }
        Err(error) => return Err(error.prefixed(format!("{id} is not a file or a folder here, and "))),
    };
    if !is_hash(&commit.hash) {
        let message =
            format!("the hub gave \"{:.60}\" as the commit of {id}; check HF_ENDPOINT", commit.hash);
        return Err(ErrorKind::Hub.because(message));
    }
    cache.remember(revision, &commit.hash);
    let repository = Repository::new(api, cache, commit);
    Ok((repository.listing()?, Some(repository)))
}
