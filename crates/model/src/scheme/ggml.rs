//! `q4_k_m` and the other presets of llama.cpp, and the types that they give to tensors.

use std::ops::Range;
use std::sync::Arc;

use fewbits::ggml::BlockType::{self, *};
use fewbits::ggml::Ggml;
use fewbits::{Executor, min_max};
use serde_json::Value;

use super::{Codec, Encoder, Fit, Method, Part, Scheme, Settings, Variant, rows_of, whole_units};
use crate::buffer::Buffer;
use crate::floats::{Float, Floats};
use crate::{Dtype, Error, Result, RunOptions};
use Storage::Blocks;

#[rustfmt::skip]
pub(super) const SCHEMES: &[Scheme] = &[
    scheme("q4_k_m", "4.5 bits, and 6.6 where it matters most: the usual choice", &Preset(Blocks(Q4_K), 15, Mix::Medium)),
    scheme("q4_k_s", "4.5 bits, and 5.5 in the first layers", &Preset(Blocks(Q4_K), 14, Mix::Small)),
    scheme("q5_k_m", "5.5 bits, and 6.6 where it matters most", &Preset(Blocks(Q5_K), 17, Mix::Medium)),
    scheme("q5_k_s", "5.5 bits", &Preset(Blocks(Q5_K), 16, Mix::Even)),
    scheme("q6_k", "6.6 bits, close to the original", &Preset(Blocks(Q6_K), 18, Mix::Even)),
    scheme("q8_0", "8.5 bits, hard to tell from the original", &Preset(Blocks(Q8_0), 7, Mix::Even)),
    scheme("iq4_nl", "4.5 bits, for rows that are no multiple of 256", &Preset(Blocks(IQ4_NL), 25, Mix::NonLinear)),
    scheme("q4_0", "4.5 bits in the simplest blocks", &Preset(Blocks(Q4_0), 2, Mix::Guarded(Q4_1))),
    scheme("q4_1", "5 bits: q4_0 with an offset", &Preset(Blocks(Q4_1), 3, Mix::Even)),
    scheme("q5_0", "5.5 bits in simple blocks", &Preset(Blocks(Q5_0), 8, Mix::Guarded(Q5_1))),
    scheme("q5_1", "6 bits: q5_0 with an offset", &Preset(Blocks(Q5_1), 9, Mix::Even)),
    scheme("f16", "Not quantized: 16-bit floats", &Preset(Storage::Floats(Float::F16), 1, Mix::Even)),
    scheme("bf16", "Not quantized: 16-bit floats with the range of f32", &Preset(Storage::Floats(Float::BF16), 32, Mix::Even)),
    scheme("f32", "Not quantized: 32-bit floats", &Preset(Storage::Floats(Float::F32), 0, Mix::Even)),
];

const fn scheme(name: &'static str, summary: &'static str, variant: &'static Preset) -> Scheme {
    Scheme { name, origin: "llama.cpp", summary, settings: &[], variant }
}

/// The type of most matrices, the file's `general.file_type`, and the rule for the exceptions.
#[derive(Clone, Copy)]
pub(crate) struct Preset(pub Storage, pub u32, pub Mix);

/// Which matrices of the layers get more bits. `format/gguf/mix.rs` has the rules.
#[derive(Clone, Copy)]
pub(crate) enum Mix {
    Even,
    Small,
    Medium,
    NonLinear,
    Guarded(BlockType),
}

impl Variant for Preset {
    fn configure(&self, _: &Settings<'_>) -> Result<Arc<dyn Method>> {
        Ok(self.0.method(None))
    }

    fn codec(&self, _: &Value, shape: &[u64]) -> Fit {
        self.0.codec(shape)
    }

    fn preset(&self) -> Option<Preset> {
        Some(*self)
    }
}

/// A type of ggml's that we encode and decode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Storage {
    Blocks(BlockType),
    Floats(Float),
}

impl Storage {
    /// The values and the bytes of a block.
    pub fn block(self) -> (u64, u64) {
        match self {
            Self::Blocks(block) => (block.values() as u64, block.bytes() as u64),
            Self::Floats(float) => (1, float.bytes()),
        }
    }

    /// `importance` has one valid entry for each column.
    pub fn method(self, importance: Option<Arc<[f32]>>) -> Arc<dyn Method> {
        Arc::new(Weighted { storage: self, importance })
    }

    /// In ggml a row is the last axis alone, which must be whole blocks.
    pub fn codec(self, shape: &[u64]) -> Fit {
        let (_, columns) = rows_of(&[*shape.last().unwrap_or(&1)])?;
        Ok(Arc::new(Rows { storage: self, count: shape.iter().product(), columns }))
    }
}

#[derive(Clone)]
struct Weighted {
    storage: Storage,
    importance: Option<Arc<[f32]>>,
}

impl Method for Weighted {
    fn surveys(&self) -> bool {
        false
    }

    fn encoder(&self, _: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        let columns = *shape.last().unwrap_or(&1);
        Box::new(RowEncoder {
            method: self.clone(),
            columns,
            executor: options.executor,
            widened: Buffer::default(),
        })
    }
}

struct RowEncoder {
    method: Weighted,
    columns: u64,
    executor: Executor,
    widened: Buffer,
}

impl Encoder for RowEncoder {
    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let row_of = |index: usize| (first + index as u64) / self.columns;
        match self.method.storage {
            Storage::Blocks(block) => {
                let plain = Ggml::new(block).with_executor(self.executor);
                let scheme = self
                    .method
                    .importance
                    .as_ref()
                    .map_or(Ok(plain), |columns| plain.with_importance(columns));
                let outcome = scheme
                    .and_then(|scheme| with_slice!(values => scheme.encode(values, parts[0].view_mut())));
                outcome.map_err(|error| match error {
                    fewbits::Error::Overflow { index, .. } => {
                        let cause = format!(
                            "its values are too large for the f16 scale of {block:?}, but not for bf16"
                        );
                        Error::unfit_row(row_of(index * block.values()), cause)
                    }
                    other => Error::from_encoder(other, first),
                })
            }
            Storage::Floats(float) => {
                let widened = self.widened.resize(values.len());
                values.widen_into(widened);
                min_max(widened, self.executor).map_err(|error| Error::from_encoder(error, first))?;
                float.narrow(widened, &mut parts[0]).map_err(|index| {
                    Error::unfit_row(
                        row_of(index),
                        format!("{:e} is too large for {float:?}, but not for f32", widened[index]),
                    )
                })
            }
        }
    }
}

struct Rows {
    storage: Storage,
    count: u64,
    columns: u64,
}

impl Rows {
    fn bytes(&self, values: u64) -> u64 {
        let (block_values, block_bytes) = self.storage.block();
        values / block_values * block_bytes
    }
}

impl Codec for Rows {
    fn group(&self) -> Option<u64> {
        if let Blocks(block) = self.storage { Some(block.group() as u64) } else { None }
    }

    fn parts(&self) -> Vec<Part> {
        vec![Part { role: "blocks", dtype: Dtype::U8, shape: vec![self.bytes(self.count)] }]
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        whole_units(start, size, self.columns)
    }

    fn spans(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        std::iter::once(self.bytes(chunk.start)..self.bytes(chunk.end)).collect()
    }

    fn decode(
        &self,
        parts: &[Buffer],
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        match self.storage {
            Storage::Blocks(block) => {
                Ggml::new(block).with_executor(executor).decode(parts[0].view(), values)?
            }
            Storage::Floats(float) => float.view(&parts[0]).widen_into(values),
        }
        Ok(())
    }
}
