//! Writes a tensor as floats, from its quantized parts or from floats of another type.

use std::sync::Arc;

use fewbits::Executor;

use super::{Scratch, Task, Worker, bytes_of, decode_finite};
use crate::buffer::Buffer;
use crate::floats::Float;
use crate::scheme::Codec;
use crate::source::Place;
use crate::step::{Chunk, Regions};
use crate::{Error, ErrorKind, Result, RunOptions};

pub(crate) struct Decode {
    pub origin: Origin,
    pub count: u64,
    pub float: Float,
    pub target: u64,
}

pub(crate) enum Origin {
    Parts(Arc<dyn Codec>, Vec<Place>),
    Floats(Float, Place),
}

impl Task for Decode {
    fn len(&self) -> u64 {
        self.count
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        match &self.origin {
            Origin::Parts(codec, _) => codec.chunk_end(start, size),
            Origin::Floats(..) => start + size,
        }
    }

    fn reads(&self, chunk: &Chunk, input: &mut Regions) {
        match &self.origin {
            Origin::Parts(codec, places) => {
                for ((part, span), place) in codec.parts().iter().zip(codec.spans(&chunk.range)).zip(places) {
                    input.push(place.file, bytes_of(place.offset, &span, part.element_bytes()));
                }
            }
            Origin::Floats(float, place) => {
                input.push(place.file, bytes_of(place.offset, &chunk.range, float.bytes()));
            }
        }
    }

    fn start(self: Arc<Self>, options: RunOptions) -> Box<dyn Worker> {
        Box::new(Decoding { task: self, executor: options.executor })
    }
}

struct Decoding {
    task: Arc<Decode>,
    executor: Executor,
}

impl Worker for Decoding {
    fn run(
        &mut self,
        chunk: &Chunk,
        input: &[Buffer],
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<()> {
        let Decode { origin, float, target, .. } = &*self.task;
        let (values, first) = (scratch.values.resize(chunk.len()), chunk.range.start);
        match origin {
            Origin::Parts(codec, _) => {
                decode_finite(&**codec, input, values, &mut scratch.codec, self.executor)
                    .map_err(|error| Error::from_decoder(error, first))?
            }
            Origin::Floats(float, _) => float.view(&input[0]).widen_into(values),
        }
        float.narrow(values, output.push(0, bytes_of(*target, &chunk.range, float.bytes()))).map_err(
            |index| {
                ErrorKind::Overflow.because(format!(
                    "value {} is {:e}, which is too large for {float:?}; set the option \"dtype\" to f32",
                    first + index as u64,
                    values[index]
                ))
            },
        )
    }
}
