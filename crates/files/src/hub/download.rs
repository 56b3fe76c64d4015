//! Downloads one file, from where an earlier try ended, and checks it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use sha2::digest::DynDigest;

use super::api::Api;
use super::entry::Entry;
use super::web_page;
use crate::error::{Error, ErrorKind, Result};
use crate::observer::Observer;
use crate::progress::{Phase, Progress};

/// How much of what an earlier try left is hashed between two looks at the cancel token.
const HASHED_AT_ONCE: usize = 1 << 20;

/// Adds to `partial` what it lacks of `file`, and checks the whole. If that is wrong, `partial` is left empty.
pub fn complete(
    api: &Api,
    commit: &str,
    file: &Entry,
    partial: &mut File,
    observer: &mut Observer,
) -> Result<()> {
    let mut download = Download { file, partial, hasher: file.hasher(), done: 0 };
    download.resume(observer)?;
    let missing = download.done..file.size;
    match api.fetch(commit, file, missing, observer, |piece, observer| download.append(piece, observer)) {
        Ok(()) => download.finish(),
        Err(error) if error.kind() == ErrorKind::SourceChanged || file.hash().is_none() => {
            download.discard().and(Err(error))
        }
        Err(error) if download.done == 0 => Err(error),
        Err(error) => {
            Err(error
                .prefixed(format!("{} of {} bytes are kept for the next run: ", download.done, file.size)))
        }
    }
}

struct Download<'a> {
    file: &'a Entry,
    partial: &'a mut File,
    /// Of the `done` bytes that `partial` holds.
    hasher: Option<Box<dyn DynDigest>>,
    done: u64,
}

impl Download<'_> {
    /// Takes up what is there already, and leaves the file's position at its end.
    fn resume(&mut self, observer: &mut Observer) -> Result<()> {
        let is_too_long = self.partial.metadata().map_err(unwritable)?.len() > self.file.size;
        // Without a checksum, what is there cannot be trusted.
        if self.hasher.is_none() || is_too_long {
            self.discard()?;
        }
        let mut buffer = vec![0; HASHED_AT_ONCE];
        loop {
            observer.cancel.check()?;
            match self.partial.read(&mut buffer).map_err(unwritable)? {
                0 => break,
                count => self.count(&buffer[..count]),
            }
        }
        self.tell(observer);
        Ok(())
    }

    fn append(&mut self, piece: &[u8], observer: &mut Observer) -> Result<()> {
        self.partial.write_all(piece).map_err(unwritable)?;
        self.count(piece);
        self.tell(observer);
        Ok(())
    }

    fn count(&mut self, piece: &[u8]) {
        if let Some(hasher) = &mut self.hasher {
            hasher.update(piece);
        }
        self.done += piece.len() as u64;
    }

    fn finish(mut self) -> Result<()> {
        let is_right = self.hasher.take().zip(self.file.hash()).map(|(hasher, expected)| {
            let actual: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
            actual.eq_ignore_ascii_case(expected)
        });
        self.partial.rewind().map_err(unwritable)?;
        let cause = match is_right {
            Some(false) | None if web_page::is_in(&self.file.path, &*self.partial) => web_page::CAUSE,
            Some(false) => "its checksum is wrong",
            Some(true) | None => return self.partial.sync_all().map_err(unwritable),
        };
        self.discard()?;
        Err(ErrorKind::SourceChanged.because(format!("{cause}, so it was discarded; run again")))
    }

    fn discard(&mut self) -> Result<()> {
        self.partial.set_len(0).map_err(unwritable)
    }

    fn tell(&self, observer: &mut Observer) {
        let Entry { path, size, .. } = self.file;
        observer.tell(Progress { phase: Phase::Downloading, done: self.done, total: *size, name: path });
    }
}

fn unwritable(cause: io::Error) -> Error {
    ErrorKind::Write.because("cannot write to the cache").caused_by(cause)
}
