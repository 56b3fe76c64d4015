//! Downloads one file, from where an earlier try ended, and checks it.

use std::io::{self, Read, Seek, SeekFrom};

use sha2::digest::DynDigest;

use super::api::Api;
use super::cache::Partial;
use super::entry::Entry;
use super::transfer::Transfer;
use super::web_page;
use crate::error::{Error, ErrorKind, Result};
use crate::observer::Observer;
use crate::progress::{Phase, Progress};

/// How much of what an earlier try left is hashed between two looks at the cancel token.
const HASHED_AT_ONCE: usize = 1 << 20;

pub struct Download {
    held: Held,
    rest: Transfer,
}

/// What there is of a file.
struct Held {
    file: Entry,
    partial: Partial,
    /// Of the `done` bytes that `partial` holds.
    hasher: Option<Box<dyn DynDigest + Send>>,
    done: u64,
}

impl Download {
    /// Takes up what is there already.
    pub fn resume(
        api: &Api,
        commit: &str,
        file: &Entry,
        partial: Partial,
        observer: &mut Observer,
    ) -> Result<Self> {
        let mut held = Held { file: file.clone(), partial, hasher: file.hasher(), done: 0 };
        held.take_stock(observer)?;
        Ok(Self { rest: api.transfer(commit, file, held.done..file.size), held })
    }

    /// Goes on until it has the bytes before `end`. Returns whether the file is then whole.
    pub fn advance_to(&mut self, end: u64, observer: &mut Observer) -> Result<bool> {
        let Self { held, rest } = self;
        // After the last byte, it must still be seen that no more arrive.
        while held.done < end || held.done == held.file.size {
            match rest.next_piece(observer) {
                Ok(Some(piece)) => held.append(&piece, observer)?,
                Ok(None) => return Ok(true),
                Err(error) => return Err(held.after(error)),
            }
        }
        Ok(false)
    }

    /// For bytes that it has.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let mut contents = self.held.partial.contents.plain();
        let read = contents.seek(SeekFrom::Start(offset)).and_then(|_| contents.read_exact(buffer));
        read.map_err(|cause| ErrorKind::Read.because("cannot read from the cache").caused_by(cause))
    }

    /// Checks a file that is whole. If it is wrong, it is discarded.
    pub fn finish(self) -> Result<Partial> {
        let Held { file, mut partial, hasher, .. } = self.held;
        let is_right = hasher.zip(file.hash()).map(|(hasher, expected)| {
            let actual: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
            actual.eq_ignore_ascii_case(expected)
        });
        partial.contents.plain().rewind().map_err(unwritable)?;
        let cause = match is_right {
            Some(false) | None if web_page::is_in(&file.path, partial.contents.plain()) => web_page::CAUSE,
            Some(false) => "its checksum is wrong",
            Some(true) | None => return partial.contents.sync().map_err(unwritable).and(Ok(partial)),
        };
        discard(&partial)?;
        Err(ErrorKind::SourceChanged.because(format!("{cause}, so it was discarded; run again")))
    }
}

impl Held {
    fn take_stock(&mut self, observer: &mut Observer) -> Result<()> {
        let is_too_long =
            self.partial.contents.plain().metadata().map_err(unwritable)?.len() > self.file.size;
        // Without a checksum, what is there cannot be trusted.
        if self.hasher.is_none() || is_too_long {
            discard(&self.partial)?;
        }
        let mut buffer = vec![0; HASHED_AT_ONCE];
        loop {
            observer.cancel.check()?;
            match self.partial.contents.plain().read(&mut buffer).map_err(unwritable)? {
                0 => break,
                count => self.count(&buffer[..count]),
            }
        }
        self.tell(observer);
        Ok(())
    }

    fn append(&mut self, piece: &[u8], observer: &mut Observer) -> Result<()> {
        self.partial.contents.write_at(self.done, piece).map_err(unwritable)?;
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

    /// Keeps what the next run can go on with, and says so.
    fn after(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::SourceChanged || self.hasher.is_none() {
            return discard(&self.partial).err().unwrap_or(error);
        }
        match self.done {
            0 => error,
            done => error.prefixed(format!("{done} of {} bytes are kept for the next run: ", self.file.size)),
        }
    }

    fn tell(&self, observer: &mut Observer) {
        let Entry { path, size, .. } = &self.file;
        observer.tell(Progress { phase: Phase::Downloading, done: self.done, total: *size, name: path });
    }
}

fn discard(partial: &Partial) -> Result<()> {
    partial.contents.plain().set_len(0).map_err(unwritable)
}

fn unwritable(cause: io::Error) -> Error {
    ErrorKind::Write.because("cannot write to the cache").caused_by(cause)
}
