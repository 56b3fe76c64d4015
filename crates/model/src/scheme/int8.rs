//! `int8`: LLM.int8 of bitsandbytes.

use std::ops::Range;
use std::sync::Arc;

use fewbits::Executor;
use fewbits::blockwise::Int8;
use serde_json::Value;

use super::{Codec, Encoder, Fit, Method, Part, Scheme, Settings, Variant, row_length, rows_of, whole_units};
use crate::buffer::Buffer;
use crate::floats::Floats;
use crate::{Dtype, Error, Result, RunOptions};

pub(super) const SCHEMES: &[Scheme] = &[Scheme {
    name: "int8",
    origin: "bitsandbytes",
    summary: "8 bits with a scale for each row, as LLM.int8 multiplies them",
    settings: &[],
    variant: &LlmInt8,
}];

struct LlmInt8;

impl Variant for LlmInt8 {
    fn configure(&self, _: &Settings<'_>) -> Result<Arc<dyn Method>> {
        Ok(Arc::new(Self))
    }

    fn codec(&self, _: &Value, shape: &[u64]) -> Fit {
        let (rows, columns) = rows_of(shape)?;
        Ok(Arc::new(Matrix { rows, columns }))
    }
}

impl Method for LlmInt8 {
    fn surveys(&self) -> bool {
        false
    }

    fn encoder(&self, _: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        Box::new(RowEncoder { columns: row_length(shape) as usize, executor: options.executor })
    }
}

struct RowEncoder {
    columns: usize,
    executor: Executor,
}

impl Encoder for RowEncoder {
    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let (codes, absmax) = parts.split_at_mut(1);
        let outcome = Int8::new(self.columns).and_then(|scheme| {
            let scheme = scheme.with_executor(self.executor);
            with_slice!(values => scheme.encode(values, codes[0].view_mut(), absmax[0].view_mut()))
        });
        outcome.map_err(|error| Error::from_row_encoder(error, first, self.columns))
    }
}

struct Matrix {
    rows: u64,
    columns: u64,
}

impl Codec for Matrix {
    fn group(&self) -> Option<u64> {
        Some(self.columns)
    }

    fn parts(&self) -> Vec<Part> {
        vec![
            Part { role: "codes", dtype: Dtype::I8, shape: vec![self.rows, self.columns] },
            Part { role: "absmax", dtype: Dtype::F32, shape: vec![self.rows] },
        ]
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        whole_units(start, size, self.columns)
    }

    fn spans(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        vec![chunk.clone(), chunk.start / self.columns..chunk.end / self.columns]
    }

    fn decode(
        &self,
        parts: &[Buffer],
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        Int8::new(self.columns as usize)?.with_executor(executor).decode(
            parts[0].view(),
            parts[1].view(),
            values,
        )
    }
}
