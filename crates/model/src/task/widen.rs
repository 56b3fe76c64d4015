//! Answers another task's reads of an F32 tensor that is really stored in FP8 or F64.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::pod_read_unaligned as read;
use fewbits::Distortion;
use half::{bf16, f16};

use super::{Scratch, Task, Worker, bytes_of};
use crate::buffer::Buffer;
use crate::source::{Coding, Place};
use crate::step::{Chunk, Regions};
use crate::{Dtype, ErrorKind, Extent, Result, RunOptions};

pub(crate) struct Widen {
    pub coding: Arc<Coding>,
    pub source: Place,
    /// It reads one run of the tensor at a time, or nothing.
    pub inner: Arc<dyn Task>,
}

impl Widen {
    /// The values that the inner task's read touches, and how many bytes of the first it leaves out.
    fn values(&self, wanted: Extent) -> (Range<u64>, usize) {
        let start = wanted.offset - self.source.offset;
        (start / 4..(start + wanted.len as u64).div_ceil(4), (start % 4) as usize)
    }
}

impl Task for Widen {
    fn len(&self) -> u64 {
        self.inner.len()
    }

    fn surveys(&self) -> bool {
        self.inner.surveys()
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        self.inner.chunk_end(start, size)
    }

    fn reads(&self, chunk: &Chunk, input: &mut Regions) {
        self.inner.reads(chunk, input);
        let Some((values, _)) = input.pop().map(|wanted| self.values(wanted)) else { return };
        input.push(self.source.file, bytes_of(self.source.offset, &values, self.coding.dtype.bits() / 8));
        if let Some(scales) = &self.coding.scales {
            input.push(
                scales.place.file,
                bytes_of(scales.place.offset, &scales.span(&values), scales.dtype.bits() / 8),
            );
        }
    }

    fn start(self: Arc<Self>, options: RunOptions) -> Box<dyn Worker> {
        Box::new(Widening {
            inner: Arc::clone(&self.inner).start(options),
            table: std::array::from_fn(|code| fp8(self.coding.dtype, code as u8)),
            task: self,
            values: Buffer::default(),
            wanted: Regions::default(),
        })
    }
}

struct Widening {
    task: Arc<Widen>,
    inner: Box<dyn Worker>,
    table: [f32; 256],
    values: Buffer,
    wanted: Regions,
}

impl Worker for Widening {
    fn run(
        &mut self,
        chunk: &Chunk,
        input: &[Buffer],
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<()> {
        self.wanted.clear();
        self.task.inner.reads(chunk, &mut self.wanted);
        if let Some((extent, bytes)) = self.wanted.iter_mut().next() {
            let (range, skipped) = self.task.values(*extent);
            let values = self.values.resize((range.end - range.start) as usize);
            decode(&self.task.coding, &self.table, &range, input, values)?;
            bytes.copy_from_slice(&self.values.view()[skipped..][..extent.len]);
        }
        self.inner.run(chunk, self.wanted.buffers(), scratch, output)
    }

    fn measurements(&self) -> Vec<Result<Distortion>> {
        self.inner.measurements()
    }
}

fn decode(
    coding: &Coding,
    table: &[f32; 256],
    range: &Range<u64>,
    input: &[Buffer],
    values: &mut [f32],
) -> Result<()> {
    let Some(scales) = &coding.scales else {
        for (index, (value, &double)) in range.clone().zip(values.iter_mut().zip(input[0].view::<f64>())) {
            *value = double as f32;
            if value.is_infinite() && double.is_finite() {
                let message =
                    format!("value {index} is {double:e}, which is too large for F32; repair the model");
                return Err(ErrorKind::Overflow.because(message));
            }
        }
        return Ok(());
    };
    let (first_scale, width, mut done) = (scales.span(range).start, scales.dtype.bits() as usize / 8, 0);
    while done < values.len() {
        let (index, length) = scales.run_at(range.start + done as u64);
        let scale = scale(scales.dtype, &input[1].view()[(index - first_scale) as usize * width..][..width]);
        let end = done + length.min((values.len() - done) as u64) as usize;
        for (value, &code) in values[done..end].iter_mut().zip(&input[0].view::<u8>()[done..]) {
            *value = table[usize::from(code)] * scale;
        }
        done = end;
    }
    Ok(())
}

fn scale(dtype: Dtype, bytes: &[u8]) -> f32 {
    match dtype {
        Dtype::F64 => read::<f64>(bytes) as f32,
        Dtype::F32 => read(bytes),
        Dtype::F16 => read::<f16>(bytes).to_f32(),
        Dtype::BF16 => read::<bf16>(bytes).to_f32(),
        _ if bytes[0] == u8::MAX => f32::NAN,
        _ => libm::ldexpf(1.0, i32::from(bytes[0]) - 127),
    }
}

fn fp8(dtype: Dtype, code: u8) -> f32 {
    let (bits, bias) = dtype.fp8().unwrap_or_default();
    let (exponent, fraction) = (i32::from((code & 0x7f) >> bits), code & ((1 << bits) - 1));
    let magnitude = match (dtype, code & 0x7f) {
        (Dtype::F8_E4M3FNUZ | Dtype::F8_E5M2FNUZ, 0) if code != 0 => f32::NAN,
        (Dtype::F8_E4M3, 0x7f) | (Dtype::F8_E5M2, 0x7d..) => f32::NAN,
        (Dtype::F8_E5M2, 0x7c) => f32::INFINITY,
        _ if exponent == 0 => libm::ldexpf(fraction.into(), 1 - bias - bits as i32),
        _ => libm::ldexpf(f32::from(fraction | 1 << bits), exponent - bias - bits as i32),
    };
    if code < 0x80 { magnitude } else { -magnitude }
}
