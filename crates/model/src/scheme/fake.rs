//! `fake2` to `fake16`: the fake quantization of TensorFlow. The result is F32, and no smaller.

use std::ops::Range;
use std::sync::Arc;

use fewbits::fake::{Fake, View};
use fewbits::{Executor, min_max};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::channels::{PER_CHANNEL, TensorRange, channel_length};
use super::codec::{Codec, Part, Parts, row_length};
use super::definition::{Definition, Scheme};
use super::method::{Encoder, Method};
use super::setting::{Setting, Settings};
use crate::base::{Buffer, Dtype, Error, Floats, Result, RunOptions};

/// Grids take seven numbers a row, which for a whole chunk of short rows would outweigh the chunk.
const BATCH_ROWS: usize = 1024;

const NARROW_RANGE: Setting = Setting::flag("narrow-range", "Leave out the lowest level");

macro_rules! schemes {
    ($($bits:literal)*) => {
        &[$(Scheme {
            name: concat!("fake", $bits),
            origin: "TensorFlow",
            summary: concat!("F32 values on a grid of ", $bits, " bits: shows the effect, and saves nothing"),
            settings: &[PER_CHANNEL, NARROW_RANGE],
            definition: &Bits($bits),
        }),*]
    };
}

pub(super) const SCHEMES: &[Scheme] = schemes!(2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);

struct Bits(u32);

/// Decoding needs neither; they say what was done.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    narrow_range: bool,
    per_channel: bool,
}

impl Definition for Bits {
    fn method(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        let parameters = Parameters {
            narrow_range: settings.flag(&NARROW_RANGE),
            per_channel: settings.flag(&PER_CHANNEL),
        };
        let fake =
            Fake::new(self.0).expect("the list has valid widths").with_narrow_range(parameters.narrow_range);
        Ok(Arc::new(FakeMethod { fake, parameters }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
        let Parameters { per_channel, .. } =
            Parameters::deserialize(parameters).map_err(|error| error.to_string())?;
        Ok(Arc::new(FakeCodec { shape: shape.to_vec(), columns: channel_length(per_channel, shape)? }))
    }
}

struct FakeMethod {
    fake: Fake,
    parameters: Parameters,
}

impl Method for FakeMethod {
    fn parameters(&self) -> Value {
        json!(self.parameters)
    }

    fn surveys(&self) -> bool {
        !self.parameters.per_channel
    }

    fn encoder(&self, _: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        Box::new(FakeEncoder {
            fake: self.fake.with_executor(options.executor),
            columns: self.parameters.per_channel.then(|| row_length(shape) as usize),
            executor: options.executor,
            range: TensorRange::default(),
            scratch: Buffer::default(),
        })
    }
}

struct FakeEncoder {
    fake: Fake,
    columns: Option<usize>,
    executor: Executor,
    range: TensorRange,
    scratch: Buffer,
}

impl Encoder for FakeEncoder {
    fn survey(&mut self, values: Floats<'_>, first: u64) -> Result<()> {
        self.range.add(values, first, self.executor)
    }

    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let output: &mut [f32] = parts[0].view_mut();
        values.widen_into(output);
        if let Some(columns) = self.columns {
            let batch_len = BATCH_ROWS * columns;
            for (index, batch) in output.chunks_mut(batch_len).enumerate() {
                self.snap_rows(batch, columns, first + (index * batch_len) as u64)?;
            }
            return Ok(());
        }
        let shape = [output.len()];
        let grids = self.fake.per_tensor(self.range.min, self.range.max);
        grids
            .and_then(|grids| grids.apply(View::new(output, &shape)?))
            .map_err(|error| Error::from_encoder(error, first))
    }
}

impl FakeEncoder {
    fn snap_rows(&mut self, values: &mut [f32], columns: usize, first: u64) -> Result<()> {
        let rows = values.len() / columns;
        let shape = [rows, columns];
        let (mins, rest) = self.scratch.resize(2 * rows + Fake::scratch_len(rows)).split_at_mut(rows);
        let (maxes, scratch) = rest.split_at_mut(rows);
        for (row, values) in values.chunks(columns).enumerate() {
            let first = first + (row * columns) as u64;
            let mut range = TensorRange::default();
            range.add(Floats::F32(values), first, self.executor)?;
            // Tried alone, so that the row can be named.
            self.fake
                .per_tensor(range.min, range.max)
                .map_err(|error| Error::unfit_row(first / columns as u64, error))?;
            mins[row] = range.min;
            maxes[row] = range.max;
        }
        let grids = self.fake.per_channel(0, mins, maxes, scratch);
        grids
            .and_then(|grids| grids.apply(View::new(values, &shape)?))
            .map_err(|error| Error::from_encoder(error, first))
    }
}

struct FakeCodec {
    shape: Vec<u64>,
    /// The length of a channel, if there is one for each row.
    columns: Option<u64>,
}

impl Codec for FakeCodec {
    fn values_per_scale(&self) -> Option<u64> {
        self.columns
    }

    fn parts(&self) -> Vec<Part> {
        vec![Part { role: "values", dtype: Dtype::F32, shape: self.shape.clone() }]
    }

    fn may_grow(&self) -> bool {
        true
    }

    fn unit(&self) -> u64 {
        self.columns.unwrap_or(1)
    }

    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        vec![chunk.clone()]
    }

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        values.copy_from_slice(parts.get(0));
        // No encoder writes a value that is not finite.
        min_max(values, executor).map(drop)
    }
}
