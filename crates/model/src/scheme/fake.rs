//! `fake2` to `fake16`: the fake quantization of TensorFlow. The result is F32, and no smaller.

use std::ops::Range;
use std::sync::Arc;

use fewbits::fake::{Fake, View};
use fewbits::{Executor, min_max};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::channels::{PER_CHANNEL, TensorRange, channel_length};
use super::{Codec, Encoder, Fit, Method, Part, Scheme, Setting, Settings, Variant, row_length, whole_units};
use crate::buffer::Buffer;
use crate::floats::Floats;
use crate::{Dtype, Error, Result, RunOptions};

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
            variant: &Bits($bits),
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

impl Variant for Bits {
    fn configure(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        let parameters = Parameters {
            narrow_range: settings.flag(&NARROW_RANGE),
            per_channel: settings.flag(&PER_CHANNEL),
        };
        let fake =
            Fake::new(self.0).expect("the list has valid widths").with_narrow_range(parameters.narrow_range);
        Ok(Arc::new(FakeMethod { fake, parameters }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Fit {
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

    fn encoder(&self, _: &str, shape: &[u64], RunOptions { executor, .. }: RunOptions) -> Box<dyn Encoder> {
        let columns = self.parameters.per_channel.then(|| row_length(shape) as usize);
        let (range, scratch) = Default::default();
        Box::new(FakeEncoder { fake: self.fake.with_executor(executor), columns, executor, range, scratch })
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
            let mut batches =
                output.chunks_mut(BATCH_ROWS * columns).zip((first..).step_by(BATCH_ROWS * columns));
            return batches.try_for_each(|(values, first)| self.snap_rows(values, columns, first));
        }
        let (grids, shape) = (self.fake.per_tensor(self.range.min, self.range.max), [output.len()]);
        grids
            .and_then(|grids| grids.apply(View::new(output, &shape)?))
            .map_err(|error| Error::from_encoder(error, first))
    }
}

impl FakeEncoder {
    fn snap_rows(&mut self, values: &mut [f32], columns: usize, first: u64) -> Result<()> {
        let shape @ [rows, _] = [values.len() / columns, columns];
        let (mins, rest) = self.scratch.resize(2 * rows + Fake::scratch_len(rows)).split_at_mut(rows);
        let (maxes, scratch) = rest.split_at_mut(rows);
        for (row, values) in values.chunks(columns).enumerate() {
            let (mut range, first) = (TensorRange::default(), first + (row * columns) as u64);
            range.add(Floats::F32(values), first, self.executor)?;
            // Tried alone, so that the row can be named.
            self.fake
                .per_tensor(range.min, range.max)
                .map_err(|error| Error::unfit_row(first / columns as u64, error))?;
            (mins[row], maxes[row]) = (range.min, range.max);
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
    fn group(&self) -> Option<u64> {
        self.columns
    }

    fn parts(&self) -> Vec<Part> {
        vec![Part { role: "values", dtype: Dtype::F32, shape: self.shape.clone() }]
    }

    fn may_grow(&self) -> bool {
        true
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        whole_units(start, size, self.columns.unwrap_or(1))
    }

    fn spans(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        vec![chunk.clone()]
    }

    fn decode(
        &self,
        parts: &[Buffer],
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        values.copy_from_slice(parts[0].view());
        // No encoder writes a value that is not finite.
        min_max(values, executor).map(drop)
    }
}
