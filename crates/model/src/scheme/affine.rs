//! `affine8`: signed bytes with a scale and a zero point, as FBGEMM and `fewbits::gemm::Linear` take them.

use std::ops::Range;
use std::sync::Arc;

use fewbits::Executor;
use fewbits::affine::{Affine, Calibration};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::channels::{PER_CHANNEL, TensorRange, channel_length};
use super::{Codec, Encoder, Fit, Method, Part, Scheme, Setting, Settings, Variant, row_length, whole_units};
use crate::buffer::Buffer;
use crate::floats::Floats;
use crate::{Dtype, Error, Result, RunOptions};

const SYMMETRIC: Setting = Setting::flag("symmetric", "Make the zero point 0, where values have both signs");

pub(super) const SCHEMES: &[Scheme] = &[Scheme {
    name: "affine8",
    origin: "FBGEMM",
    summary: "8-bit integers with a scale and a zero point, for integer matrix products",
    settings: &[PER_CHANNEL, SYMMETRIC],
    variant: &Affine8,
}];

struct Affine8;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    per_channel: bool,
}

impl Variant for Affine8 {
    fn configure(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        let calibration = Calibration::new().symmetric(settings.flag(&SYMMETRIC));
        Ok(Arc::new(AffineMethod { per_channel: settings.flag(&PER_CHANNEL), calibration }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Fit {
        let Parameters { per_channel } =
            Parameters::deserialize(parameters).map_err(|error| error.to_string())?;
        Ok(Arc::new(AffineCodec { shape: shape.to_vec(), columns: channel_length(per_channel, shape)? }))
    }
}

struct AffineMethod {
    per_channel: bool,
    calibration: Calibration,
}

impl Method for AffineMethod {
    fn parameters(&self) -> Value {
        json!(Parameters { per_channel: self.per_channel })
    }

    fn surveys(&self) -> bool {
        !self.per_channel
    }

    fn encoder(&self, _: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        Box::new(AffineEncoder {
            columns: self.per_channel.then(|| row_length(shape) as usize),
            calibration: self.calibration,
            executor: options.executor,
            range: TensorRange::default(),
            affine: Vec::new(),
        })
    }
}

struct AffineEncoder {
    columns: Option<usize>,
    calibration: Calibration,
    executor: Executor,
    range: TensorRange,
    affine: Vec<Affine<i8>>,
}

impl Encoder for AffineEncoder {
    fn survey(&mut self, values: Floats<'_>, first: u64) -> Result<()> {
        self.range.add(values, first, self.executor)
    }

    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let Self { columns, calibration, executor, range, ref mut affine } = *self;
        affine.resize(columns.map_or(1, |columns| values.len() / columns), Affine::default());
        let codes = parts[0].view_mut();
        let outcome = match columns {
            Some(_) => {
                with_slice!(values => Affine::encode_rows(values, calibration, codes, affine, executor))
            }
            None => Affine::choose(range.min, range.max, calibration).and_then(|chosen| {
                affine[0] = chosen;
                with_slice!(values => chosen.encode(values, codes, executor))
            }),
        };
        outcome.map_err(|error| Error::from_row_encoder(error, first, columns.unwrap_or(1)))?;
        parts[1].view_mut().iter_mut().zip(&*affine).for_each(|(scale, affine)| *scale = affine.scale());
        parts[2]
            .view_mut()
            .iter_mut()
            .zip(&*affine)
            .for_each(|(zero_point, affine)| *zero_point = affine.zero_point());
        Ok(())
    }
}

struct AffineCodec {
    shape: Vec<u64>,
    /// The length of a channel, if there is one for each row.
    columns: Option<u64>,
}

impl AffineCodec {
    fn channels(&self, values: &Range<u64>) -> Range<u64> {
        self.columns.map_or(0..1, |columns| values.start / columns..values.end / columns)
    }
}

impl Codec for AffineCodec {
    fn group(&self) -> Option<u64> {
        self.columns
    }

    fn parts(&self) -> Vec<Part> {
        let channels = self.channels(&(0..self.shape.iter().product())).end;
        vec![
            Part { role: "codes", dtype: Dtype::I8, shape: self.shape.clone() },
            Part { role: "scale", dtype: Dtype::F32, shape: vec![channels] },
            Part { role: "zero_point", dtype: Dtype::I8, shape: vec![channels] },
        ]
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        whole_units(start, size, self.columns.unwrap_or(1))
    }

    fn spans(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        vec![chunk.clone(), self.channels(chunk), self.channels(chunk)]
    }

    fn decode(
        &self,
        parts: &[Buffer],
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        let length = self.columns.map_or(values.len(), |columns| columns as usize);
        let channels = parts[0].view::<i8>().chunks(length).zip(values.chunks_mut(length));
        for ((codes, values), (&scale, &zero_point)) in
            channels.zip(parts[1].view().iter().zip(parts[2].view()))
        {
            Affine::new(scale, zero_point)?.decode(codes, values, executor)?;
        }
        Ok(())
    }
}
