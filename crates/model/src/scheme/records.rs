//! What the schemes share that turn each row into one record of bytes.

use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use fewbits::Executor;
use serde_json::{Value, json};

use super::codec::{Codec, Part, Parts, checked_row_length, row_length};
use super::definition::Definition;
use super::method::{Encoder, Method};
use super::setting::Settings;
use crate::base::{Buffer, Dtype, Error, Floats, Result, RunOptions};

pub(super) trait RecordScheme: Copy + Send + Sync + RefUnwindSafe + 'static {
    /// The settings, which only the encoder needs.
    type Options: Copy + Send + Sync;

    fn options(settings: &Settings<'_>) -> Result<Self::Options>;
    fn parameters() -> Value {
        json!({})
    }
    fn has_f16_scales(self) -> bool {
        false
    }
    fn errs_by_outliers(self) -> bool {
        false
    }
    fn record_len(self, columns: usize) -> fewbits::Result<usize>;
    fn encode(self, options: Self::Options, chunk: RowChunk<'_>, records: &mut [u8]) -> fewbits::Result<()>;
    fn decode(
        self,
        columns: usize,
        records: &[u8],
        values: &mut [f32],
        executor: Executor,
    ) -> fewbits::Result<()>;
}

/// A chunk of whole rows.
pub(super) struct RowChunk<'a> {
    pub tensor: &'a str,
    pub values: Floats<'a>,
    pub columns: usize,
    /// The index of its first value in the tensor.
    pub first: u64,
    pub executor: Executor,
}

impl<S: RecordScheme> Definition for S {
    fn method(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        Ok(Arc::new(RecordMethod { scheme: *self, options: S::options(settings)? }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
        if *parameters != S::parameters() {
            return Err(format!(
                "its parameters are {:.80}, but must be {}",
                parameters.to_string(),
                S::parameters()
            ));
        }
        let columns = checked_row_length(shape)?;
        let rows = shape.iter().product::<u64>() / columns;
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

    fn has_f16_scales(&self) -> bool {
        self.scheme.has_f16_scales()
    }

    fn errs_by_outliers(&self) -> bool {
        self.scheme.errs_by_outliers()
    }

    fn surveys(&self) -> bool {
        false
    }

    fn encoder(&self, name: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        Box::new(RecordEncoder {
            method: *self,
            tensor: name.to_owned(),
            columns: row_length(shape) as usize,
            executor: options.executor,
        })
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
        let chunk = RowChunk { tensor, values, columns, first, executor };
        let outcome = method.scheme.encode(method.options, chunk, parts[0].view_mut());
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
    fn values_per_scale(&self) -> Option<u64> {
        Some(self.columns)
    }

    fn parts(&self) -> Vec<Part> {
        vec![Part { role: "rows", dtype: Dtype::U8, shape: vec![self.rows, self.record_len] }]
    }

    fn unit(&self) -> u64 {
        self.columns
    }

    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        let bytes_before = |value: u64| value / self.columns * self.record_len;
        let records = bytes_before(chunk.start)..bytes_before(chunk.end);
        vec![records]
    }

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        self.scheme.decode(self.columns as usize, parts.get(0), values, executor)
    }
}
