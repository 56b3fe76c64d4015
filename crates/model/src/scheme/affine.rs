//! `affine8`: signed bytes with a scale and a zero point, as FBGEMM and `fewbits::gemm::Linear` take them.

use std::ops::Range;
use std::sync::Arc;

use fewbits::Executor;
use fewbits::affine::{Affine, Calibration};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::channels::{PER_CHANNEL, TensorRange, channel_length};
use super::codec::{Codec, Part, Parts, row_length};
use super::definition::{Definition, Scheme};
use super::method::{Encoder, Method};
use super::setting::{Setting, Settings};
use crate::base::{Buffer, Dtype, Error, Floats, Result, RunOptions, with_slice};

const SYMMETRIC: Setting = Setting::flag("symmetric", "Make the zero point 0, where values have both signs");

pub(super) const SCHEMES: &[Scheme] = &[Scheme {
    name: "affine8",
    origin: "FBGEMM",
    summary: "8-bit integers with a scale and a zero point, for integer matrix products",
    settings: &[PER_CHANNEL, SYMMETRIC],
    definition: &Affine8,
}];

struct Affine8;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    per_channel: bool,
}

impl Definition for Affine8 {
    fn method(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        let calibration = Calibration::new().symmetric(settings.flag(&SYMMETRIC));
        Ok(Arc::new(AffineMethod { per_channel: settings.flag(&PER_CHANNEL), calibration }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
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
            channels: Vec::new(),
        })
    }
}

struct AffineEncoder {
    columns: Option<usize>,
    calibration: Calibration,
    executor: Executor,
    range: TensorRange,
    channels: Vec<Affine<i8>>,
}

impl Encoder for AffineEncoder {
    fn survey(&mut self, values: Floats<'_>, first: u64) -> Result<()> {
        self.range.add(values, first, self.executor)
    }

    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let [codes, scales, zero_points] = parts else { unreachable!("the codec has three parts") };
        self.encode_codes(values, codes.view_mut())
            .map_err(|error| Error::from_row_encoder(error, first, self.columns.unwrap_or(1)))?;
        for (channel, affine) in self.channels.iter().enumerate() {
            scales.view_mut()[channel] = affine.scale();
            zero_points.view_mut()[channel] = affine.zero_point();
        }
        Ok(())
    }
}

impl AffineEncoder {
    /// Also chooses the scale and the zero point of each of the chunk's channels.
    fn encode_codes(&mut self, values: Floats<'_>, codes: &mut [i8]) -> fewbits::Result<()> {
        let Self { calibration, executor, .. } = *self;
        if let Some(columns) = self.columns {
            self.channels.resize(values.len() / columns, Affine::default());
            return with_slice!(values => Affine::encode_rows(values, calibration, codes, &mut self.channels, executor));
        }
        let affine = Affine::choose(self.range.min, self.range.max, calibration)?;
        self.channels = vec![affine];
        with_slice!(values => affine.encode(values, codes, executor))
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
    fn values_per_scale(&self) -> Option<u64> {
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

    fn unit(&self) -> u64 {
        self.columns.unwrap_or(1)
    }

    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        vec![chunk.clone(), self.channels(chunk), self.channels(chunk)]
    }

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        let length = self.columns.map_or(values.len(), |columns| columns as usize);
        let codes = parts.get::<i8>(0);
        let scales = parts.get(1);
        let zero_points = parts.get(2);
        for (channel, (codes, values)) in codes.chunks(length).zip(values.chunks_mut(length)).enumerate() {
            Affine::new(scales[channel], zero_points[channel])?.decode(codes, values, executor)?;
        }
        Ok(())
    }
}
