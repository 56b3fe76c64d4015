//! Quantizes a tensor, and measures the error.

use std::sync::Arc;

use fewbits::Distortion;

use super::{Sample, Scratch, Task, Worker, bytes_of, decode_finite};
use crate::buffer::Buffer;
use crate::floats::Float;
use crate::scheme::{Codec, Encoder, Method, Part, row_length};
use crate::source::Place;
use crate::step::{Chunk, Regions};
use crate::{Error, Result, RunOptions};

pub(crate) struct Encode {
    pub name: String,
    pub source: Place,
    pub float: Float,
    pub shape: Vec<u64>,
    pub count: u64,
    pub method: Arc<dyn Method>,
    pub codec: Arc<dyn Codec>,
    /// One for each part.
    pub targets: Vec<Target>,
}

/// Enough for the shortest digits that tell any `f64` apart.
pub(crate) const DECIMAL_WIDTH: usize = 24;

/// Where a part starts in the output, and in what form.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Bytes(u64),
    /// A part of one `f32`, as a JSON number that is filled up with spaces.
    Decimal(u64),
}

impl Task for Encode {
    fn len(&self) -> u64 {
        self.count
    }

    fn surveys(&self) -> bool {
        self.method.surveys()
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        self.codec.chunk_end(start, size)
    }

    fn reads(&self, chunk: &Chunk, input: &mut Regions) {
        input.push(self.source.file, bytes_of(self.source.offset, &chunk.range, self.float.bytes()));
    }

    fn start(self: Arc<Self>, options: RunOptions) -> Box<dyn Worker> {
        Box::new(Encoding {
            encoder: self.method.encoder(&self.name, &self.shape, options),
            parts: self.codec.parts(),
            written: vec![0; self.targets.len()],
            distortion: options.measure.then(Distortion::default),
            options,
            task: self,
        })
    }

    fn sample(&self, values: u64) -> Option<Sample> {
        let values = self.codec.chunk_end(0, values).min(self.count);
        let (source_bytes, columns) = (values * self.float.bytes(), row_length(&self.shape));
        Some(Sample { units: values, source_bytes, values, columns, group: self.codec.group() })
    }
}

struct Encoding {
    task: Arc<Encode>,
    encoder: Box<dyn Encoder>,
    parts: Vec<Part>,
    /// How many elements of each part are out.
    written: Vec<u64>,
    distortion: Option<Distortion>,
    options: RunOptions,
}

impl Worker for Encoding {
    fn run(
        &mut self,
        chunk: &Chunk,
        input: &[Buffer],
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<()> {
        let (values, first) = (self.task.float.view(&input[0]), chunk.range.start);
        if chunk.survey {
            return self.encoder.survey(values, first);
        }
        let spans = self.task.codec.spans(&chunk.range);
        scratch.parts.resize_with(spans.len(), Buffer::default);
        for ((buffer, span), part) in scratch.parts.iter_mut().zip(&spans).zip(&self.parts) {
            buffer.resize::<u8>(((span.end - span.start) * part.element_bytes()) as usize);
        }
        self.encoder.encode(values, first, &mut scratch.parts)?;

        if let Some(distortion) = &mut self.distortion {
            // The reader's own decoder, so this is the error of what is stored.
            let (executor, decoded) = (self.options.executor, scratch.values.resize(chunk.len()));
            let outcome =
                decode_finite(&*self.task.codec, &scratch.parts, decoded, &mut scratch.codec, executor);
            let outcome =
                outcome.and_then(|()| with_slice!(values => Distortion::between(values, decoded, executor)));
            *distortion += outcome.map_err(|error| Error::from_encoder(error, first))?;
            if let Some(originals) = &mut scratch.originals {
                values.widen_into(originals.resize(chunk.len()));
            }
        }

        for (index, span) in spans.iter().enumerate() {
            // Chunks can share a span, such as the tensor's table.
            if span.end > self.written[index] {
                let part = &scratch.parts[index];
                match self.task.targets[index] {
                    Target::Bytes(start) => {
                        output.put(0, start + span.start * self.parts[index].element_bytes(), part.view())
                    }
                    Target::Decimal(start) => {
                        output.put(
                            0,
                            start,
                            format!("{:<DECIMAL_WIDTH$e}", f64::from(part.view::<f32>()[0])).as_bytes(),
                        );
                    }
                }
                self.written[index] = span.end;
            }
        }
        Ok(())
    }

    fn measurements(&self) -> Vec<Result<Distortion>> {
        self.distortion.map(Ok).into_iter().collect()
    }
}
