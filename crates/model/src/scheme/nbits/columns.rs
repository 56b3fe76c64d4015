//! A byte for each value, and a scale for each column.

use std::ops::Range;

use fewbits::Executor;
use fewbits::nbits::Columns;

use crate::base::{Buffer, Dtype, Error, Floats, Result, RunOptions, with_slice};
use crate::scheme::codec::{Codec, Part, Parts};
use crate::scheme::method::{Encoder, Method};

#[derive(Clone, Copy)]
pub(crate) struct ByteColumns {
    pub rows: u64,
    pub columns: u64,
}

impl Codec for ByteColumns {
    fn parts(&self) -> Vec<Part> {
        vec![
            Part { role: "codes", dtype: Dtype::U8, shape: vec![self.rows, self.columns] },
            Part { role: "scales", dtype: Dtype::F16, shape: vec![self.columns] },
        ]
    }

    fn values_per_scale(&self) -> Option<u64> {
        None
    }

    fn unit(&self) -> u64 {
        self.columns
    }

    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        vec![chunk.clone(), 0..self.columns]
    }

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        Columns::new(self.columns as usize)?.with_executor(executor).decode(
            parts.get(0),
            parts.get(1),
            values,
        )
    }
}

impl Method for ByteColumns {
    fn surveys(&self) -> bool {
        true
    }

    fn has_f16_scales(&self) -> bool {
        true
    }

    fn encoder(&self, _: &str, _: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        let kernel = Columns::new(self.columns as usize)
            .expect("an empty tensor is kept")
            .with_executor(options.executor);
        Box::new(ColumnsEncoder { kernel, peaks: vec![0.0; self.columns as usize] })
    }
}

struct ColumnsEncoder {
    kernel: Columns,
    peaks: Vec<f32>,
}

impl Encoder for ColumnsEncoder {
    fn survey(&mut self, values: Floats<'_>, first: u64) -> Result<()> {
        with_slice!(values => self.kernel.raise_peaks(values, &mut self.peaks))
            .map_err(|error| Error::from_encoder(error, first))
    }

    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let [codes, scales] = parts else { unreachable!("the codec has two parts") };
        let outcome = self.kernel.scales_for(&self.peaks, scales.view_mut());
        outcome
            .and_then(|()| with_slice!(values => self.kernel.encode(values, scales.view(), codes.view_mut())))
            .map_err(|error| Error::from_encoder(error, first))
    }
}
