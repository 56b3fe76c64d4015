//! Quantizes a tensor, and measures the error.

use std::ops::Range;
use std::sync::Arc;

use fewbits::{Distortion, Executor};

use super::chunk::{Chunk, Pass, Scratch};
use super::concern::Concern;
use super::faint::Faintness;
use super::lines::Lines;
use crate::base::{
    Buffer, Dtype, Error, ErrorKind, Floats, Place, Regions, Result, RunOptions, bits_per_weight,
};
use crate::scheme::{Codec, Encoder, Method, Part, Parts, distortion_of, row_length, whole_units};
use crate::values::{Input, Needs, SharedValues, Slice};

/// Enough for the shortest digits that tell any `f64` apart.
pub(crate) const DECIMAL_WIDTH: usize = 24;

const SURVEYED_PER_SAMPLED: u64 = 6;

#[derive(Clone)]
pub(crate) struct Encode {
    /// Random numbers depend on it.
    name: String,
    pub values: SharedValues,
    pub method: Arc<dyn Method>,
    pub codec: Arc<dyn Codec>,
    /// How many values it takes, from the first on.
    pub count: u64,
    /// How many a survey looks at.
    pub surveyed: u64,
    pub purpose: Purpose,
}

#[derive(Clone)]
pub(crate) enum Purpose {
    /// Each of the codec's parts is written to its target.
    Store(Vec<Target>),
    /// Nothing is written. If the scheme cannot hold the values, that is the measurement, and the job goes on.
    Measure,
    /// The values are written here as `f32`, and after them what they decode to.
    Preview(Place),
}

/// Where a part starts in the output, and in what form.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Bytes(Place),
    /// A part of one `f32`, as a JSON number that is filled up with spaces.
    Decimal(Place),
    Lines(Lines),
}

/// A task's error if it was measured, or why its scheme cannot hold the values.
pub(crate) type Measurement = Result<Option<Distortion>>;

impl Encode {
    pub fn new(
        name: &str,
        values: SharedValues,
        method: Arc<dyn Method>,
        codec: Arc<dyn Codec>,
        targets: Vec<Target>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            count: values.count(),
            surveyed: values.count(),
            values,
            method,
            codec,
            purpose: Purpose::Store(targets),
        }
    }

    pub fn only_to_measure(self) -> Self {
        Self { purpose: Purpose::Measure, ..self }
    }

    /// The same for about so many of the first values, as if there were no more.
    pub fn sample(self, size: u64) -> Self {
        let count = self.chunk_end(0, size).min(self.count);
        Self { count, surveyed: count, ..self }
    }

    /// The fewest values, from about `size` on, that its scheme can take.
    pub fn least_sample(&self, size: u64) -> u64 {
        self.codec.chunk_end(0, size).min(self.count)
    }

    /// The same for about `size` values from the start of a row at or before value `near`, as if there were no others.
    pub fn sample_near(self, near: u64, size: u64) -> Self {
        let count = self.least_sample(size);
        let row = row_length(self.values.shape());
        let step = if self.codec.unit() == self.values.grain() { row.max(self.codec.unit()) } else { row };
        let start = near.min(self.count - size.max(count).min(self.count)) / step * step;
        // To look is cheap, and the more values it sees, the nearer is their range to the tensor's.
        let surveyed =
            if self.has_one_range() { (SURVEYED_PER_SAMPLED * count).min(self.count - start) } else { count };
        Self { values: Slice::shifted(self.values, start), count, surveyed, ..self }
    }

    /// The source bytes that its first row is made from.
    pub fn bytes_for_one_row(&self) -> u64 {
        let mut needs = Needs::default();
        self.values.needs(&(0..row_length(self.values.shape())), &mut needs);
        needs.size()
    }

    /// Whether its scheme gives all values one range, which a sample of them understates.
    pub fn has_one_range(&self) -> bool {
        self.method.surveys() && self.codec.values_per_scale().is_none()
    }

    /// The codec decides where a chunk may end. It is asked for a size that suits the values.
    pub(super) fn chunk_end(&self, start: u64, size: u64) -> u64 {
        self.codec.chunk_end(start, whole_units(size, self.values.grain()))
    }
}

/// An [`Encode`] under way.
pub(crate) struct Encoding {
    task: Encode,
    encoder: Box<dyn Encoder>,
    parts: Vec<Part>,
    /// How many elements of each part are out.
    written: Vec<u64>,
    /// For each part, what its target holds back.
    held: Vec<Buffer>,
    pub measurement: Measurement,
    faintness: Faintness,
}

impl Encoding {
    pub(super) fn new(task: Encode, options: RunOptions) -> Self {
        let parts = task.codec.parts();
        let measures = options.measure || !matches!(task.purpose, Purpose::Store(_));
        Self {
            encoder: task.method.encoder(&task.name, task.values.shape(), options),
            written: vec![0; parts.len()],
            held: parts.iter().map(|_| Buffer::default()).collect(),
            measurement: Ok(measures.then(Distortion::default)),
            faintness: Faintness::new(task.method.has_f16_scales()),
            parts,
            task,
        }
    }

    pub(super) fn run(
        &mut self,
        chunk: &Chunk,
        input: &Input<'_>,
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<Option<Concern>> {
        if self.measurement.is_err() {
            return Ok(None);
        }
        let Scratch { room, encoded, floats: decoded, codec: codec_scratch, spare } = scratch;
        spare.keep_larger(output.take_back());
        let values = self.task.values.read(&chunk.range, input, room)?;
        let first = chunk.range.start;
        if chunk.pass == Pass::Survey {
            return self.encoder.survey(values, first).map(|()| None);
        }

        let elements = self.task.codec.elements(&chunk.range);
        let outcome = self
            .encode(values, first, &elements, encoded)
            .and_then(|()| self.measure(values, first, encoded, decoded, codec_scratch, input.executor));
        if let Err(error) = outcome {
            return self.fail(error).map(|()| None);
        }
        let is_done = chunk.range.end == self.task.count;
        match &self.task.purpose {
            Purpose::Store(targets) => {
                if first == 0 && matches!(targets[0], Target::Lines(_)) {
                    self.held[0] = std::mem::take(spare);
                }
                for (index, elements) in elements.iter().enumerate() {
                    // Chunks can share elements, such as the tensor's table.
                    if elements.end > self.written[index] {
                        let offset = self.parts[index].bytes_of(elements).start;
                        targets[index].write(offset, &mut encoded[index], &mut self.held[index], output);
                        self.written[index] = elements.end;
                    }
                    if is_done && let Target::Lines(lines) = targets[index] {
                        output.give(lines.start, std::mem::take(&mut self.held[index]));
                    }
                }
            }
            Purpose::Measure => {}
            Purpose::Preview(start) => {
                let width = Dtype::F32.bytes();
                let before = start.plus(first * width);
                let after = before.plus(self.task.count * width);
                values.widen_into(output.push(before.extent(chunk.len() * width as usize)).view_mut());
                output.put(after, decoded.view());
            }
        }
        Ok((is_done && self.faintness.is_lost(self.bits_per_value())).then_some(Concern::Faint))
    }

    fn bits_per_value(&self) -> f64 {
        bits_per_weight(self.parts.iter().map(Part::size).sum(), self.task.values.count() as f64)
    }

    /// In a comparison, a scheme that cannot hold the values drops out, and the others go on.
    fn fail(&mut self, error: Error) -> Result<()> {
        if !matches!(self.task.purpose, Purpose::Measure) || error.kind() != ErrorKind::Overflow {
            return Err(error);
        }
        self.measurement = Err(error);
        Ok(())
    }

    fn encode(
        &mut self,
        values: Floats<'_>,
        first: u64,
        elements: &[Range<u64>],
        encoded: &mut Vec<Buffer>,
    ) -> Result<()> {
        encoded.resize_with(elements.len(), Buffer::default);
        for ((buffer, elements), part) in encoded.iter_mut().zip(elements).zip(&self.parts) {
            let bytes = part.bytes_of(elements);
            buffer.resize::<u8>((bytes.end - bytes.start) as usize);
        }
        self.encoder.encode(values, first, encoded)
    }

    /// With the reader's own decoder, so this is the error of what is stored.
    fn measure(
        &mut self,
        values: Floats<'_>,
        first: u64,
        encoded: &[Buffer],
        decoded: &mut Buffer,
        scratch: &mut Buffer,
        executor: Executor,
    ) -> Result<()> {
        let totals =
            [self.measurement.as_mut().ok().and_then(Option::as_mut), self.faintness.total_for(values)];
        if totals.iter().all(Option::is_none) {
            return Ok(());
        }
        let parts = Parts(encoded.iter().map(Buffer::view).collect());
        let decoded = decoded.resize(values.len());
        let distortion = distortion_of(values, &*self.task.codec, &parts, decoded, scratch, executor)
            .map_err(|error| Error::from_encoder(error, first))?;
        for total in totals.into_iter().flatten() {
            *total += distortion;
        }
        Ok(())
    }
}

impl Target {
    /// `offset` is that of the bytes within their part.
    fn write(self, offset: u64, part: &mut Buffer, held: &mut Buffer, output: &mut Regions) {
        match self {
            Self::Lines(lines) => lines.put(offset, part.view(), held),
            Self::Bytes(start) => output.exchange(start.plus(offset), part),
            Self::Decimal(start) => {
                let number = f64::from(part.view::<f32>()[0]);
                output.put(start, format!("{number:<DECIMAL_WIDTH$e}").as_bytes());
            }
        }
    }
}
