//! LLM.int8: a block is a row, and the levels are evenly spaced.

use half::f16;

use crate::error::{check_length, check_parameter, product, range_error};
use crate::extremes::Extremes;
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{Floats, Kernel, LANES, Simd, load_window, round_small, store_some, window};
use crate::{Element, Error, Executor, Result};

/// The weights of bitsandbytes' `Linear8bitLt`: signed codes, and each row's greatest magnitude, which 127
/// stands for. As upstream does, it first rounds the values to `f16`.
///
/// ```
/// use fewbits::blockwise::Int8;
///
/// let mut codes = [0; 4];
/// let mut absmax = [0.0; 2];
/// Int8::new(2)?.encode(&[1.0_f32, -0.25, 0.0, -8.0], &mut codes, &mut absmax)?;
/// assert_eq!((codes, absmax), ([127, -32, 0, -127], [1.0, 8.0]));
/// # Ok::<(), fewbits::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Int8 {
    columns: usize,
    executor: Executor,
}

impl Int8 {
    /// Rows of `columns` values.
    ///
    /// # Errors
    /// If that is 0.
    pub fn new(columns: usize) -> Result<Self> {
        check_parameter(columns > 0, "the row length", columns as f64, "at least 1")?;
        Ok(Self { columns, executor: Executor::new() })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Writes a code for each value, and an entry of `absmax` for each row.
    ///
    /// # Errors
    /// If a value is not finite or overflows `f16`, or a buffer has the wrong length.
    pub fn encode<T: Element>(&self, values: &[T], codes: &mut [i8], absmax: &mut [f32]) -> Result<()> {
        let rows = self.rows(values.len(), codes.len(), absmax.len())?;
        let columns = self.columns;
        let buffers = ((InRows(values, columns), InRows(codes, columns)), InRows(absmax, 1));
        self.executor.for_rows(&Encode, rows, columns, buffers)
    }

    /// Writes `code * absmax * (1 / 127)` for each code.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or an entry of `absmax` is not finite.
    pub fn decode(&self, codes: &[i8], absmax: &[f32], values: &mut [f32]) -> Result<()> {
        let rows = self.rows(values.len(), codes.len(), absmax.len())?;
        let columns = self.columns;
        if let Some(index) = absmax.iter().position(|absmax| !absmax.is_finite()) {
            return Err(Error::Corrupt { field: "scale", index, problem: "not finite" });
        }
        let buffers = (InRows(codes, columns), InRows(values, columns));
        self.executor.for_rows(&Decode { absmax }, rows, columns, buffers)
    }

    /// Checks the lengths of the three buffers, and gives the number of rows.
    fn rows(&self, values: usize, codes: usize, absmax: usize) -> Result<usize> {
        check_length("values", values, product(absmax, self.columns)?)?;
        check_length("codes", codes, values)?;
        Ok(absmax)
    }
}

struct Encode;

/// A row's values, its codes, and its `absmax`.
type Row<'a, T> = (InOut<'a, T, i8>, InRows<&'a mut [f32]>);

/// Stores the row's greatest magnitude, and returns the factor that makes it 127.
#[inline(always)]
fn factor<T: Element>(
    index: usize,
    values: &[T],
    extremes: Option<(f32, f32)>,
    absmax: &mut f32,
) -> Result<f32> {
    *absmax = match extremes {
        Some((low, high)) => f16::from_f32(low.abs().max(high.abs())).to_f32(),
        None => f32::INFINITY,
    };
    if absmax.is_infinite() {
        return Err(range_error("row", index, values));
    }
    // PyTorch divides a number by a tensor in these two steps.
    Ok(if *absmax == 0.0 { 0.0 } else { 1.0 / *absmax * 127.0 })
}

impl<T: Element> RowKernel<Row<'_, T>> for Encode {
    fn scalar(
        &self,
        index: usize,
        ((InRows(values, _), InRows(codes, _)), InRows(absmax, _)): Row<'_, T>,
    ) -> Result<()> {
        let factor = factor(index, values, Extremes(values).scalar(), &mut absmax[0])?;
        for (code, x) in codes.iter_mut().zip(values) {
            *code = round_small(f16::from_f32(x.widen()).to_f32() * factor) as i8;
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        ((InRows(values, _), InRows(codes, _)), InRows(absmax, _)): Row<'_, T>,
    ) -> Result<()> {
        let factor = simd.splat(factor(index, values, Extremes(values).vector(simd), &mut absmax[0])?);
        let bytes: &mut [u8] = bytemuck::must_cast_slice_mut(codes);
        for start in (0..bytes.len()).step_by(LANES) {
            let x = simd.load_f16(&simd.to_array_f16(load_window(simd, values, start)));
            let low_bytes = simd.round_small(x * factor) & simd.splat_i32(0xff);
            store_some(simd.to_array_u8(simd.narrow(low_bytes)), &mut bytes[start..]);
        }
        Ok(())
    }
}

struct Decode<'a> {
    absmax: &'a [f32],
}

impl RowKernel<InOut<'_, i8, f32>> for Decode<'_> {
    fn scalar(&self, index: usize, (InRows(codes, _), InRows(values, _)): InOut<'_, i8, f32>) -> Result<()> {
        for (y, &code) in values.iter_mut().zip(codes) {
            *y = f32::from(code) * self.absmax[index] * (1.0 / 127.0);
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        (InRows(codes, _), InRows(values, _)): InOut<'_, i8, f32>,
    ) -> Result<()> {
        let bytes: &[u8] = bytemuck::must_cast_slice(codes);
        for start in (0..bytes.len()).step_by(LANES) {
            // Only unsigned bytes can be widened, so codes are raised by 128 for that step.
            let raised = simd.widen_u8(simd.offset_u8(simd.load_u8(&window(bytes, start)), 128));
            let code = simd.i32_to_f32(raised - simd.splat_i32(128));
            let y = code * simd.splat(self.absmax[index]) * simd.splat(1.0 / 127.0);
            store_some(y.to_array(), &mut values[start..]);
        }
        Ok(())
    }
}
