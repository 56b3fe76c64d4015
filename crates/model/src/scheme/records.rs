//! What the schemes share that turn each row into one record of bytes.

use std::ops::Range;
use std::sync::Arc;

use fewbits::Executor;
use serde_json::{Value, json};

use super::{Codec, Encoder, Fit, Method, Part, Settings, Variant, row_length, rows_of, whole_units};
use crate::buffer::Buffer;
use crate::floats::Floats;
use crate::{Dtype, Error, Result, RunOptions};

pub(super) trait RecordScheme: Copy + Send + Sync + 'static {
    /// The settings, which only the encoder needs.
    type Options: Copy + Send + Sync;

    fn options(settings: &Settings<'_>) -> Result<Self::Options>;
    fn parameters() -> Value {
        json!({})
    }
    fn record_len(self, columns: usize) -> fewbits::Result<usize>;
    fn encode(self, options: Self::Options, rows: Rows<'_>, records: &mut [u8]) -> fewbits::Result<()>;
    fn decode(
        self,
        columns: usize,
        records: &[u8],
        values: &mut [f32],
        executor: Executor,
    ) -> fewbits::Result<()>;
}

/// A chunk of whole rows.
pub(super) struct Rows<'a> {
    pub tensor: &'a str,
    pub values: Floats<'a>,
    pub columns: usize,
    /// The index of its first value in the tensor.
    pub first: u64,
    pub executor: Executor,
}

impl<S: RecordScheme> Variant for S {
    fn configure(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        Ok(Arc::new(RecordMethod { scheme: *self, options: S::options(settings)? }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Fit {
        if *parameters != S::parameters() {
            return Err(format!(
                "its parameters are {parameters:.80}, but must be {}",
                S::parameters(),
                parameters = parameters.to_string()
            ));
        }
        let (rows, columns) = rows_of(shape)?;
        let record_len = self.record_len(columns as usize).map_err(|error| error.to_string())? as u64;
        Ok(Arc::new(RecordCodec { scheme: *self, rows, columns, record_len }))
    }
}

#[derive(Clone, Copy)]
struct RecordMethod<S: RecordScheme> {
    scheme: S,
    options: S::Options,
}

impl<S: RecordScheme> Method for RecordMethod<S> {
    fn parameters(&self) -> Value {
        S::parameters()
    }

    fn surveys(&self) -> bool {
        false
    }

    fn encoder(&self, name: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        let (tensor, columns) = (name.to_owned(), row_length(shape) as usize);
        Box::new(RecordEncoder { method: *self, tensor, columns, executor: options.executor })
    }
}

struct RecordEncoder<S: RecordScheme> {
    method: RecordMethod<S>,
    tensor: String,
    columns: usize,
    executor: Executor,
}

impl<S: RecordScheme> Encoder for RecordEncoder<S> {
    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let Self { method, ref tensor, columns, executor } = *self;
        let outcome = method.scheme.encode(
            method.options,
            Rows { tensor, values, columns, first, executor },
            parts[0].view_mut(),
        );
        outcome.map_err(|error| Error::from_row_encoder(error, first, columns))
    }
}

struct RecordCodec<S> {
    scheme: S,
    rows: u64,
    columns: u64,
    record_len: u64,
}

impl<S: RecordScheme> Codec for RecordCodec<S> {
    fn group(&self) -> Option<u64> {
        Some(self.columns)
    }

    fn parts(&self) -> Vec<Part> {
        vec![Part { role: "rows", dtype: Dtype::U8, shape: vec![self.rows, self.record_len] }]
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        whole_units(start, size, self.columns)
    }

    fn spans(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        let [start, end] = [chunk.start, chunk.end].map(|value| value / self.columns * self.record_len);
        std::iter::once(start..end).collect()
    }

    fn decode(
        &self,
        parts: &[Buffer],
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        self.scheme.decode(self.columns as usize, parts[0].view(), values, executor)
    }
}
