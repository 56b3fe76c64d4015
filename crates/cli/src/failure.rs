//! Why the command fails, in its own words, and with which exit status.

use std::path::Path;
use std::process::ExitCode;

use fewbits_files::{Error, ErrorKind, ModelError};

pub type Result<T> = std::result::Result<T, Failure>;

pub enum Failure {
    /// The job failed, or was interrupted.
    Job(String),
    /// The call is wrong, whatever the files hold.
    Call(String),
}

impl Failure {
    pub fn message(&self) -> &str {
        match self {
            Self::Job(message) | Self::Call(message) => message,
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Job(_) => ExitCode::from(1),
            // As clap does for the mistakes that it finds.
            Self::Call(_) => ExitCode::from(2),
        }
    }
}

/// The library knows no flags and no signals, so the advice that names them is given here.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match (error.kind(), error.path().map(Path::display)) {
            (ErrorKind::InvalidOption, _) => Self::Call(error.to_string()),
            (ErrorKind::RevisionOfPath, Some(source)) => {
                Self::Call(format!("--revision needs a model id, and {source} is a path"))
            }
            (ErrorKind::OutputExists, Some(output)) => {
                Self::Job(format!("the output {output} exists; pass --force to replace it"))
            }
            (ErrorKind::UnknownRevision, _) => Self::Job(format!("{error}; check --revision")),
            (ErrorKind::Cancelled, _) => Self::Job("interrupted; nothing was written".to_owned()),
            _ => Self::Job(error.to_string()),
        }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Error::from(error).into()
    }
}
