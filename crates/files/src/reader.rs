//! Reads a model's files by their number.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use fewbits_model::Extent;

use crate::error::Result;
use crate::input::Input;

pub struct Files {
    inputs: Vec<Input>,
    /// Only the last one is kept open, because a model can have more shards than a process can have files.
    last: Option<OpenFile>,
}

struct OpenFile {
    number: usize,
    file: File,
}

impl Files {
    pub fn new(inputs: Vec<Input>) -> Self {
        Self { inputs, last: None }
    }

    pub fn count(&self) -> usize {
        self.inputs.len()
    }

    pub fn input(&self, number: usize) -> &Input {
        &self.inputs[number]
    }

    /// Fails rather than give bytes of a file that has changed.
    pub fn read(&mut self, extent: Extent) -> Result<Vec<u8>> {
        let mut bytes = vec![0; extent.len];
        self.read_into(extent, &mut bytes)?;
        self.vouch().and(Ok(bytes))
    }

    /// The bytes must not be used until [`vouch`](Self::vouch) has succeeded.
    pub fn read_into(&mut self, extent: Extent, buffer: &mut [u8]) -> Result<()> {
        if self.last.as_ref().is_none_or(|last| last.number != extent.file) {
            self.vouch()?;
            self.last = None;
            let file = self.inputs[extent.file].open()?;
            self.last = Some(OpenFile { number: extent.file, file });
        }
        let file = &mut self.last.as_mut().expect("it has been opened").file;
        let outcome = file.seek(SeekFrom::Start(extent.offset)).and_then(|_| file.read_exact(buffer));
        outcome.or_else(|cause| self.vouch().and(Err(self.inputs[extent.file].unreadable(cause))))
    }

    /// Fails if what was read last may be from a file that has changed. Only a look after the reading tells.
    pub fn vouch(&self) -> Result<()> {
        self.last.iter().try_for_each(|last| self.inputs[last.number].check_open(&last.file))
    }
}
