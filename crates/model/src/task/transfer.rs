//! Passes a tensor through, byte for byte.

use std::sync::Arc;

use super::{Scratch, Task, Worker, bytes_of};
use crate::buffer::Buffer;
use crate::source::Place;
use crate::step::{Chunk, Regions};
use crate::{Result, RunOptions};

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub source: Place,
    pub size: u64,
    pub target: u64,
}

impl Task for Transfer {
    fn len(&self) -> u64 {
        self.size
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        start + size
    }

    fn reads(&self, chunk: &Chunk, input: &mut Regions) {
        input.push(self.source.file, bytes_of(self.source.offset, &chunk.range, 1));
    }

    fn start(self: Arc<Self>, _: RunOptions) -> Box<dyn Worker> {
        Box::new(*self)
    }
}

impl Worker for Transfer {
    fn run(&mut self, chunk: &Chunk, input: &[Buffer], _: &mut Scratch, output: &mut Regions) -> Result<()> {
        output.put(0, self.target + chunk.range.start, input[0].view());
        Ok(())
    }
}
