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

    pub fn input(&self, number: usize) -> &Input {
        &self.inputs[number]
    }

    pub fn read(&mut self, extent: Extent) -> Result<Vec<u8>> {
        let mut bytes = vec![0; extent.len];
        self.read_into(extent, &mut bytes)?;
        Ok(bytes)
    }

    /// Fails rather than give bytes of a file that has changed.
    pub fn read_into(&mut self, extent: Extent, buffer: &mut [u8]) -> Result<()> {
        let input = &mut self.inputs[extent.file];
        let open = match self.last.take() {
            Some(last) if last.number == extent.file => last,
            _ => OpenFile { number: extent.file, file: input.open()? },
        };
        let file = &mut self.last.insert(open).file;
        let outcome = file.seek(SeekFrom::Start(extent.offset)).and_then(|_| file.read_exact(buffer));
        // Only a look after the reading vouches for what was read.
        input.check_open(file)?;
        outcome.map_err(|cause| input.unreadable(cause))
    }
}

/// The files of several folders, numbered through.
pub struct Shelf<'a>(pub Vec<&'a mut Files>);

impl Shelf<'_> {
    pub fn read_into(&mut self, mut extent: Extent, buffer: &mut [u8]) -> Result<()> {
        for files in &mut self.0 {
            match extent.file.checked_sub(files.inputs.len()) {
                None => return files.read_into(extent, buffer),
                Some(among_the_rest) => extent.file = among_the_rest,
            }
        }
        unreachable!("a job reads only the files that were listed")
    }
}
