//! `int8`: LLM.int8 of bitsandbytes.

use std::ops::Range;
use std::sync::Arc;

use fewbits::Executor;
use fewbits::blockwise::Int8;
use serde_json::Value;

use super::codec::{Codec, Part, Parts, checked_row_length, row_length};
use super::definition::{Definition, Scheme};
use super::method::{Encoder, Method};
use super::setting::Settings;
use crate::base::{Buffer, Dtype, Error, Floats, Result, RunOptions, with_slice};

pub(super) const SCHEMES: &[Scheme] = &[Scheme {
    name: "int8",
    origin: "bitsandbytes",
    summary: "8 bits with a scale for each output, which are multiplied as integers",
    settings: &[],
    definition: &LlmInt8,
}];

struct LlmInt8;

impl Definition for LlmInt8 {
    fn method(&self, _: &Settings<'_>) -> Result<Arc<dyn Method>> {
        Ok(Arc::new(Self))
    }

    fn codec(&self, _: &Value, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
        let columns = checked_row_length(shape)?;
        let rows = shape.iter().product::<u64>() / columns;
        Ok(Arc::new(Int8Codec { rows, columns }))
    }
}

impl Method for LlmInt8 {
    fn surveys(&self) -> bool {
        false
    }

    fn encoder(&self, _: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        Box::new(Int8Encoder { columns: row_length(shape) as usize, executor: options.executor })
    }
}

struct Int8Encoder {
    columns: usize,
    executor: Executor,
}

impl Encoder for Int8Encoder {
    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let [codes, absmax] = parts else { unreachable!("the codec has two parts") };
        let outcome = Int8::new(self.columns).and_then(|scheme| {
            let scheme = scheme.with_executor(self.executor);
            with_slice!(values => scheme.encode(values, codes.view_mut(), absmax.view_mut()))
        });
        outcome.map_err(|error| Error::from_row_encoder(error, first, self.columns))
    }
}

struct Int8Codec {
    rows: u64,
    columns: u64,
}

impl Codec for Int8Codec {
    fn values_per_scale(&self) -> Option<u64> {
        Some(self.columns)
    }

    fn parts(&self) -> Vec<Part> {
        vec![
            Part { role: "codes", dtype: Dtype::I8, shape: vec![self.rows, self.columns] },
            Part { role: "absmax", dtype: Dtype::F32, shape: vec![self.rows] },
        ]
    }

    fn unit(&self) -> u64 {
        self.columns
    }

    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        vec![chunk.clone(), chunk.start / self.columns..chunk.end / self.columns]
    }

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        Int8::new(self.columns as usize)?.with_executor(executor).decode(parts.get(0), parts.get(1), values)
    }
}
