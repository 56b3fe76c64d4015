//! The types of ggml that we encode and decode. In ggml a row is the last axis alone, which must be whole blocks.

use std::ops::Range;
use std::sync::Arc;

use fewbits::ggml::{BlockType, Ggml};
use fewbits::{Executor, min_max};

use super::codec::{Codec, Part, Parts, checked_row_length};
use super::method::{Encoder, Method};
use crate::base::{Buffer, Dtype, Error, Float, Floats, Result, RunOptions, with_slice};
use crate::container::gguf::{Kind, TensorType};

/// A [`TensorType`] that we have kernels for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Storage {
    Blocks(BlockType),
    Floats(Float),
}

impl Storage {
    pub fn of(tensor_type: &TensorType) -> Option<Self> {
        match tensor_type.kind {
            Kind::Plain(dtype) => Float::of(dtype).map(Self::Floats),
            Kind::Blocks { block, .. } => Some(Self::Blocks(block)),
            Kind::Opaque { .. } => None,
        }
    }

    pub fn tensor_type(self) -> &'static TensorType {
        match self {
            Self::Blocks(block) => TensorType::of_block(block),
            Self::Floats(float) => TensorType::of_float(float),
        }
    }

    /// `importance` has one valid entry for each column.
    pub fn method(self, importance: Option<Arc<[f32]>>) -> Arc<dyn Method> {
        Arc::new(GgmlMethod { storage: self, importance })
    }

    pub fn codec(self, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
        let columns = checked_row_length(&[last_axis(shape)])?;
        Ok(Arc::new(GgmlCodec { storage: self, count: shape.iter().product(), columns }))
    }
}

fn last_axis(shape: &[u64]) -> u64 {
    shape.last().copied().unwrap_or(1)
}

struct GgmlMethod {
    storage: Storage,
    importance: Option<Arc<[f32]>>,
}

impl Method for GgmlMethod {
    fn surveys(&self) -> bool {
        false
    }

    fn has_f16_scales(&self) -> bool {
        !matches!(self.storage, Storage::Floats(Float::F32 | Float::BF16))
    }

    fn encoder(&self, _: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        let columns = last_axis(shape);
        let executor = options.executor;
        match self.storage {
            Storage::Blocks(block) => {
                Box::new(BlockEncoder { block, importance: self.importance.clone(), columns, executor })
            }
            Storage::Floats(float) => {
                Box::new(FloatEncoder { float, columns, executor, widened: Buffer::default() })
            }
        }
    }
}

struct BlockEncoder {
    block: BlockType,
    importance: Option<Arc<[f32]>>,
    columns: u64,
    executor: Executor,
}

impl BlockEncoder {
    fn pack(&self, values: Floats<'_>, packed: &mut [u8]) -> fewbits::Result<()> {
        let mut kernel = Ggml::new(self.block).with_executor(self.executor);
        if let Some(importance) = &self.importance {
            kernel = kernel.with_importance(importance)?;
        }
        with_slice!(values => kernel.encode(values, packed))
    }
}

impl Encoder for BlockEncoder {
    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let block = self.block;
        self.pack(values, parts[0].view_mut()).map_err(|error| match error {
            fewbits::Error::Overflow { index, .. } => {
                let row = (first + (index * block.values()) as u64) / self.columns;
                let cause =
                    format!("its values are too large for the f16 scale of {block:?}, but not for bf16");
                Error::unfit_row(row, cause)
            }
            other => Error::from_encoder(other, first),
        })
    }
}

struct FloatEncoder {
    float: Float,
    columns: u64,
    executor: Executor,
    widened: Buffer,
}

impl Encoder for FloatEncoder {
    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let float = self.float;
        let widened = self.widened.resize(values.len());
        values.widen_into(widened);
        // This fails on a value that is not finite.
        min_max(widened, self.executor).map_err(|error| Error::from_encoder(error, first))?;
        float.narrow(widened, &mut parts[0]).map_err(|index| {
            let row = (first + index as u64) / self.columns;
            Error::unfit_row(row, format!("{:e} is too large for {float:?}, but not for f32", widened[index]))
        })
    }
}

struct GgmlCodec {
    storage: Storage,
    count: u64,
    columns: u64,
}

impl GgmlCodec {
    fn bytes_before(&self, value: u64) -> u64 {
        let tensor_type = self.storage.tensor_type();
        value / tensor_type.block_values() * tensor_type.block_bytes()
    }
}

impl Codec for GgmlCodec {
    fn parts(&self) -> Vec<Part> {
        vec![Part { role: "blocks", dtype: Dtype::U8, shape: vec![self.bytes_before(self.count)] }]
    }

    fn values_per_scale(&self) -> Option<u64> {
        match self.storage {
            Storage::Blocks(block) => Some(block.group() as u64),
            Storage::Floats(_) => None,
        }
    }

    fn unit(&self) -> u64 {
        self.columns
    }

    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        let blocks = self.bytes_before(chunk.start)..self.bytes_before(chunk.end);
        vec![blocks]
    }

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        match self.storage {
            Storage::Blocks(block) => {
                Ggml::new(block).with_executor(executor).decode(parts.get(0), values)?
            }
            Storage::Floats(float) => float.view(parts.get(0)).widen_into(values),
        }
        Ok(())
    }
}
