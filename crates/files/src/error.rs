//! Errors: a kind for programs, and for people the cause and the next step.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use fewbits_model::printable;

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The recipe is impossible, or does not go with the output's name.
    InvalidOption,
    /// A revision was given for a source that is a path.
    RevisionOfPath,
    /// The source is no model, is damaged, or does not fit the format. [`Error::model_error`] says which.
    Model,
    /// The source cannot be opened or read.
    Read,
    /// An input changed during the job, or arrived with other bytes than the hub lists.
    SourceChanged,
    /// The output, or the cache of downloads, cannot be written.
    Write,
    /// The output exists, and [`replace`](crate::Converter::replace) would allow it to be replaced.
    OutputExists,
    /// The output's path holds what is never replaced, such as an input or a folder of other things, or the output
    /// would hide a model's shards.
    OutputProtected,
    /// The source is no path but has the form of a model's id, and the Cargo feature `hub` is off.
    HubDisabled,
    /// The hub cannot be reached, is busy or may not be asked, and the cache lacks what is needed.
    HubUnavailable,
    /// The hub has no such model or denies it, or the request or a setting such as `HF_ENDPOINT` is wrong.
    Hub,
    /// The hub has the model, but not this revision.
    UnknownRevision,
    /// The system refused to start a thread.
    Threads,
    /// The call's [`CancelToken`](crate::CancelToken) was cancelled.
    Cancelled,
}

/// Why a call failed. Its text includes the causes, and is safe to print.
#[derive(Debug, thiserror::Error)]
#[error("{}", printable(.message))]
pub struct Error {
    kind: ErrorKind,
    message: String,
    path: Option<PathBuf>,
    // Neither is given as the error's `source`, because a report of the whole chain would then say it twice.
    model_error: Option<Box<fewbits_model::Error>>,
    io_error: Option<io::Error>,
}

impl ErrorKind {
    pub(crate) fn because(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string(), path: None, model_error: None, io_error: None }
    }
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file or folder that could not be used. For a fault inside a file, see [`model_error`](Self::model_error).
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What is wrong with the model or the recipe, with the file and the tensor at fault.
    pub fn model_error(&self) -> Option<&fewbits_model::Error> {
        self.model_error.as_deref()
    }

    /// What the system answered, if that is the cause.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.io_error.as_ref()
    }

    pub(crate) fn at(self, path: &Path) -> Self {
        Self { path: Some(path.to_owned()), ..self }
    }

    pub(crate) fn caused_by(self, cause: io::Error) -> Self {
        Self { message: format!("{}: {cause}", self.message), io_error: Some(cause), ..self }
    }

    /// Puts `words` in front of the text. A cancel is the same wherever it is noticed, and stays as it is.
    pub(crate) fn prefixed(self, words: impl Display) -> Self {
        if self.kind == ErrorKind::Cancelled {
            return self;
        }
        Self { message: format!("{words}{}", self.message), ..self }
    }

    /// Puts `words` after the text.
    #[cfg(feature = "hub")]
    pub(crate) fn followed_by(self, words: &str) -> Self {
        Self { message: self.message + words, ..self }
    }

    /// For a failure while an adapter's base is opened, which `was_given` or named by the adapter.
    pub(crate) fn about_base(self, was_given: bool) -> Self {
        use ErrorKind::{Hub, HubDisabled, HubUnavailable, UnknownRevision};
        let is_not_found = matches!(self.kind, Hub | HubDisabled | HubUnavailable | UnknownRevision);
        if was_given || !is_not_found {
            return self;
        }
        let advice = "; or give the base's id or folder with the option \"base\"";
        Self { message: format!("the adapter needs its base model: {}{advice}", self.message), ..self }
    }

    /// For an input that the system does not let us open, list or read.
    pub(crate) fn cannot(verb: &str, path: &Path, cause: io::Error) -> Self {
        ErrorKind::Read.because(format!("cannot {verb} {}", path.display())).caused_by(cause).at(path)
    }

    pub(crate) fn no_threads(cause: impl Display) -> Self {
        ErrorKind::Threads.because(format!("cannot start threads: {cause}"))
    }
}

impl From<fewbits_model::Error> for Error {
    fn from(error: fewbits_model::Error) -> Self {
        let kind = match error.kind() {
            fewbits_model::ErrorKind::InvalidOption => ErrorKind::InvalidOption,
            _ => ErrorKind::Model,
        };
        let described = kind.because(&error);
        Self { model_error: Some(Box::new(error)), ..described }
    }
}
