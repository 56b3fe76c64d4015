//! Downloads one file, from where an earlier try ended.

use std::fs::File;
use std::io::{self, Read, Write};

use sha2::{Digest, Sha256};

use super::api::{Api, Entry};
use crate::error::{Error, ErrorKind, Result};
use crate::observer::Observer;
use crate::progress::{Phase, Progress};

/// How much of what an earlier try left is hashed between two looks at the cancel token.
const HASHED_AT_ONCE: u64 = 1 << 24;

/// Adds to `partial` what it lacks of `file`, which is at `url`, and checks the whole.
pub fn complete(
    api: &Api,
    url: &str,
    file: &Entry,
    partial: &mut File,
    observer: &mut Observer,
) -> Result<()> {
    let mut download = Download { file, partial, observer, hasher: Sha256::new(), done: 0 };
    download.resume()?;
    // A try that gets anywhere is no failure, so a long download outlasts any number of breaks.
    while download.done < file.size {
        let (first, rest) = api.stream(url, download.done..file.size).map_err(|error| {
            error.prefixed(format!("{} of {} bytes are kept for the next run: ", download.done, file.size))
        })?;
        download.append(&first)?;
        while let Some(Ok(piece)) = rest.next_piece()? {
            download.append(&piece)?;
        }
    }
    download.finish()
}

struct Download<'a, 'callbacks> {
    file: &'a Entry,
    partial: &'a mut File,
    observer: &'a mut Observer<'callbacks>,
    /// Of the `done` bytes that `partial` holds.
    hasher: Sha256,
    done: u64,
}

impl Download<'_, '_> {
    /// Takes up what is there already, and leaves the file's position at its end.
    fn resume(&mut self) -> Result<()> {
        let is_too_long = self.partial.metadata().map_err(unwritable)?.len() > self.file.size;
        // Without a checksum, what is there cannot be trusted, and such files are small.
        if self.file.sha256().is_none() || is_too_long {
            self.discard()?;
        }
        loop {
            self.observer.cancel.check()?;
            let mut stretch = Read::by_ref(self.partial).take(HASHED_AT_ONCE);
            match io::copy(&mut stretch, &mut self.hasher).map_err(unwritable)? {
                0 => break,
                count => self.done += count,
            }
        }
        self.tell();
        Ok(())
    }

    fn append(&mut self, piece: &[u8]) -> Result<()> {
        self.partial.write_all(piece).map_err(unwritable)?;
        self.hasher.update(piece);
        self.done += piece.len() as u64;
        self.tell();
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        let actual = format!("{:x}", self.hasher.finalize_reset());
        if self.file.sha256().is_some_and(|expected| expected != actual) {
            self.discard()?;
            return Err(
                ErrorKind::SourceChanged.because("its checksum is wrong, so it was discarded; run again")
            );
        }
        self.partial.sync_all().map_err(unwritable)
    }

    fn discard(&mut self) -> Result<()> {
        self.partial.set_len(0).map_err(unwritable)
    }

    fn tell(&mut self) {
        let Entry { path, size, .. } = self.file;
        self.observer.tell(Progress { phase: Phase::Downloading, done: self.done, total: *size, name: path });
    }
}

fn unwritable(cause: io::Error) -> Error {
    ErrorKind::Write.because("cannot write to the cache").caused_by(cause)
}
