//! Feeds another task with values that the source does not hold in that order or form.

use std::sync::Arc;

use bytemuck::Pod;

use super::{Sample, Scratch, Task, Worker, bytes_of};
use crate::buffer::Buffer;
use crate::floats::Float;
use crate::scheme::{Codec, whole_units};
use crate::source::Place;
use crate::step::{Chunk, Regions};
use crate::{Error, ErrorKind, Result, RunOptions};
use fewbits::Distortion;

/// A matrix to transpose, or a head to reorder, is held whole.
const MAX_HELD_VALUES: u64 = 1 << 26;

#[derive(Clone)]
pub(crate) enum Preparation {
    /// Within each head of so many rows, takes the rows of its two halves in turn.
    Interleave { head_rows: u64, columns: u64 },
    /// Of a source with so many rows.
    Transpose { rows: u64 },
    /// From one part, to `f32`.
    Decode(Arc<dyn Codec>),
}

/// A transposition has twice the inner task's units: in the first half it gathers, in the second it hands on.
pub(crate) struct Prepare {
    preparation: Preparation,
    source: Place,
    float: Float,
    /// It counts values, reads them as `float`, and takes any chunk of whole rows.
    inner: Arc<dyn Task>,
}

impl Prepare {
    pub fn around(
        inner: Arc<dyn Task>,
        preparation: Option<Preparation>,
        source: Place,
        float: Float,
    ) -> Result<Arc<dyn Task>> {
        let Some(preparation) = preparation else { return Ok(inner) };
        let held = match preparation {
            Preparation::Interleave { head_rows, columns } => head_rows * columns,
            Preparation::Transpose { .. } => inner.len(),
            Preparation::Decode(_) => 0,
        };
        if held > MAX_HELD_VALUES {
            let message =
                format!("{held} values would be reordered at once, and the limit is {MAX_HELD_VALUES}");
            return Err(ErrorKind::TooLarge.because(message));
        }
        Ok(Arc::new(Self { preparation, source, float, inner }))
    }

    fn transposes(&self) -> bool {
        matches!(self.preparation, Preparation::Transpose { .. })
    }
}

impl Task for Prepare {
    fn len(&self) -> u64 {
        self.inner.len() << u32::from(self.transposes())
    }

    fn surveys(&self) -> bool {
        self.inner.surveys() && !self.transposes()
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        let count = self.inner.len();
        match self.preparation {
            Preparation::Interleave { head_rows, columns } => whole_units(start, size, head_rows * columns),
            Preparation::Transpose { rows } if start < count => {
                whole_units(start, size, count / rows).min(count)
            }
            Preparation::Transpose { .. } => count + self.inner.chunk_end(start - count, size),
            Preparation::Decode(_) => self.inner.chunk_end(start, size),
        }
    }

    fn reads(&self, chunk: &Chunk, input: &mut Regions) {
        let (units, unit_bytes) = match &self.preparation {
            Preparation::Decode(codec) => (codec.spans(&chunk.range).remove(0), 1),
            _ if chunk.range.start < self.inner.len() => (chunk.range.clone(), self.float.bytes()),
            _ => return,
        };
        input.push(self.source.file, bytes_of(self.source.offset, &units, unit_bytes));
    }

    fn start(self: Arc<Self>, options: RunOptions) -> Box<dyn Worker> {
        let inner = Arc::clone(&self.inner).start(options);
        Box::new(Preparing {
            task: self,
            inner,
            options,
            matrix: Buffer::default(),
            prepared: Buffer::default(),
        })
    }

    fn sample(&self, values: u64) -> Option<Sample> {
        let count = self.inner.len();
        match &self.preparation {
            Preparation::Interleave { .. } => self.inner.sample(self.chunk_end(0, values)),
            Preparation::Transpose { .. } => self.inner.sample(values).map(|inner| Sample {
                units: count + inner.units,
                source_bytes: count * self.float.bytes(),
                ..inner
            }),
            Preparation::Decode(codec) => self
                .inner
                .sample(values)
                .map(|inner| Sample { source_bytes: codec.spans(&(0..inner.units))[0].end, ..inner }),
        }
    }
}

struct Preparing {
    task: Arc<Prepare>,
    inner: Box<dyn Worker>,
    options: RunOptions,
    matrix: Buffer,
    prepared: Buffer,
}

impl Worker for Preparing {
    fn run(
        &mut self,
        chunk: &Chunk,
        input: &[Buffer],
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<()> {
        let (count, bytes) = (self.task.inner.len(), self.task.float.bytes() as usize);
        match self.task.preparation {
            Preparation::Interleave { head_rows, columns } => {
                let (rows, target) = (input[0].view(), self.prepared.resize(chunk.len() * bytes));
                interleave(rows, head_rows as usize, columns as usize * bytes, target);
            }
            Preparation::Decode(ref codec) => {
                let outcome = codec.decode(
                    input,
                    self.prepared.resize(chunk.len()),
                    &mut scratch.codec,
                    self.options.executor,
                );
                outcome.map_err(|error| Error::from_decoder(error, chunk.range.start))?;
            }
            Preparation::Transpose { rows } if chunk.range.start < count => {
                let (rows, first_row) = (rows as usize, (chunk.range.start / (count / rows)) as usize);
                self.matrix.resize::<u8>(count as usize * bytes);
                match bytes {
                    2 => transpose::<u16>(input[0].view(), first_row, rows, self.matrix.view_mut()),
                    _ => transpose::<u32>(input[0].view(), first_row, rows, self.matrix.view_mut()),
                }
                return Ok(());
            }
            Preparation::Transpose { .. } => {
                let range = chunk.range.start - count..chunk.range.end - count;
                let mut surveyed = if range.start == 0 && self.task.inner.surveys() { 0 } else { count };
                while surveyed < count {
                    let end = self.task.inner.chunk_end(surveyed, self.options.chunk_values).min(count);
                    self.hand_on(&Chunk { survey: true, range: surveyed..end }, scratch, output)?;
                    surveyed = end;
                }
                return self.hand_on(&Chunk { survey: false, range }, scratch, output);
            }
        }
        self.inner.run(chunk, std::slice::from_ref(&self.prepared), scratch, output)
    }

    fn measurements(&self) -> Vec<Result<Distortion>> {
        self.inner.measurements()
    }
}

impl Preparing {
    /// Runs the inner task on a chunk of the transposed matrix.
    fn hand_on(&mut self, chunk: &Chunk, scratch: &mut Scratch, output: &mut Regions) -> Result<()> {
        let bytes = bytes_of(0, &chunk.range, self.task.float.bytes());
        let bytes = &self.matrix.view::<u8>()[bytes.start as usize..bytes.end as usize];
        self.prepared.resize(bytes.len()).copy_from_slice(bytes);
        self.inner.run(chunk, std::slice::from_ref(&self.prepared), scratch, output)
    }
}

fn interleave(source: &[u8], head_rows: usize, row_bytes: usize, target: &mut [u8]) {
    for (row, target) in target.chunks_exact_mut(row_bytes).enumerate() {
        let within = row % head_rows;
        let from = row - within + within / 2 + within % 2 * (head_rows / 2);
        target.copy_from_slice(&source[from * row_bytes..][..row_bytes]);
    }
}

/// Puts some of a matrix's `rows` into its transpose.
fn transpose<T: Pod>(source: &[T], first_row: usize, rows: usize, target: &mut [T]) {
    // A band of rows at a time, so that each cache line of the target is filled at once.
    const BAND: usize = 32;
    let columns = target.len() / rows;
    for (index, band) in source.chunks(BAND * columns).enumerate() {
        for (column, target) in target.chunks_exact_mut(rows).enumerate() {
            for (target, row) in target[first_row + index * BAND..].iter_mut().zip(band.chunks_exact(columns))
            {
                *target = row[column];
            }
        }
    }
}
