//! Runs the start of an encoder, and writes the values before and after in place of its output.

use std::sync::Arc;

use super::{Sample, Scratch, Task, Worker};
use crate::buffer::Buffer;
use crate::step::{Chunk, Regions};
use crate::{Result, RunOptions};

/// Its output is the sample's values as `f32`, and then what they decode to.
pub(crate) struct Reveal {
    pub inner: Arc<dyn Task>,
    pub sample: Sample,
}

impl Task for Reveal {
    fn len(&self) -> u64 {
        self.sample.units
    }

    fn surveys(&self) -> bool {
        self.inner.surveys()
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        self.inner.chunk_end(start, size)
    }

    fn reads(&self, chunk: &Chunk, input: &mut Regions) {
        self.inner.reads(chunk, input);
    }

    fn start(self: Arc<Self>, options: RunOptions) -> Box<dyn Worker> {
        let inner = Arc::clone(&self.inner).start(options.measure(true));
        Box::new(Revealing { inner, half: 4 * self.sample.values, written: 0 })
    }
}

struct Revealing {
    inner: Box<dyn Worker>,
    half: u64,
    written: u64,
}

impl Worker for Revealing {
    fn run(
        &mut self,
        chunk: &Chunk,
        input: &[Buffer],
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<()> {
        scratch.originals = Some(Buffer::default());
        self.inner.run(chunk, input, scratch, output)?;
        output.clear();
        // A survey, or the gathering of a matrix, leaves none.
        let originals = scratch.originals.take().unwrap_or_default();
        let before: &[u8] = originals.view();
        output.put(0, self.written, before);
        output.put(0, self.half + self.written, &scratch.values.view()[..before.len()]);
        self.written += before.len() as u64;
        Ok(())
    }
}
