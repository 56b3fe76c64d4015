//! Models by their id on Hugging Face. A file is downloaded, into the cache that its own tools use, only when all
//! of it is needed, and can be read while it arrives.

// Each module imports only from the groups above its own.
mod entry;
mod environment;
mod fallback;
mod headers;
mod patience;
mod proxy;
mod web_page;

mod connection;

mod waiting;

mod cache;
mod http;

mod transfer;

mod api;

mod download;

mod repository;

pub use repository::Repository;

use fewbits_model::ModelLink;

use api::Api;
use cache::Cache;
use entry::stays_inside;
use fallback::Shortfall;
use patience::Patience;
use waiting::Retries;

use crate::error::{ErrorKind, Result};
use crate::listing::{Listing, Sought};
use crate::observer::Observer;

/// The model that `text` names, on the hub or on the mirror that is set.
pub fn link_in(text: &str) -> Option<ModelLink> {
    ModelLink::parse_at(text, &environment::endpoint().unwrap_or_default())
}

/// Gives a model's files to `open`. If the hub cannot be asked, they are those in the cache, and there is no
/// repository to fetch more from.
pub fn open<T>(
    link: &ModelLink,
    revision: &str,
    sought: Sought,
    observer: &mut Observer,
    open: impl Fn(Listing, Option<Repository>, &mut Observer) -> Result<T>,
) -> Result<T> {
    check_names(link, revision)?;
    let id = link.id();
    let cache = Cache::of(id)?;
    let cached = cache.recall(revision).map(|commit| cache.snapshot(&commit));
    let from_cache = |cause: &str, observer: &mut Observer| {
        let open = |listing, observer: &mut Observer| open(listing, None, observer);
        fallback::open_snapshot(cached.as_deref(), link, sought, cause, observer, open)
    };
    if let Some(variable) = environment::offline_by() {
        let cause = format!("{variable} is set");
        let explain = |shortfall: Shortfall| shortfall.explain(id, &cause, "unset it to download the model");
        return from_cache(&cause, observer).map_err(explain)?;
    }

    let api = Api::new(id)?;
    let mut retries = Retries::new(if cached.is_some() { Patience::brief() } else { Patience::default() });
    let mut answer = api.commit(revision, &mut retries, observer);
    let mut shortfall = Shortfall::NoSnapshot;
    if let Err(error) = &answer
        && error.kind() == ErrorKind::HubUnavailable
        && cached.is_some()
    {
        match from_cache(&error.to_string(), observer) {
            Ok(outcome) => return outcome,
            Err(lack) => shortfall = lack,
        }
        answer = answer.or_else(|error| {
            retries.insist(error, observer)?;
            api.commit(revision, &mut retries, observer)
        });
    }
    let commit = answer.map_err(|error| match error.kind() {
        ErrorKind::HubUnavailable => {
            shortfall.explain(id, &error.to_string(), "if you are offline, connect, or else run again later")
        }
        _ => error.prefixed(format!("{id} is not a file or a folder here, and ")),
    })?;

    // A revision that already has a snapshot only moves once a job has gone well with the new one.
    if cached.is_none() {
        cache.remember(revision, &commit.hash);
    }
    let repository = Repository::new(api, cache, link, revision, commit);
    open(repository.listing(sought)?, Some(repository), observer)
}

fn check_names(link: &ModelLink, revision: &str) -> Result<()> {
    if !stays_inside(revision) {
        return Err(ErrorKind::Hub.because(format!("\"{revision}\" cannot be a branch, a tag or a commit")));
    }
    match link.path().filter(|path| !stays_inside(path)) {
        Some(path) => Err(ErrorKind::Hub.because(format!("\"{path}\" cannot be a file of a model"))),
        None => Ok(()),
    }
}
