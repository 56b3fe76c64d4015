//! A scale and a zero point for each row.

use super::kernel::Encode;
use super::{Affine, Calibration, Code};
use crate::error::{check_length, check_parameter, range_error, whole_rows};
use crate::extremes::Extremes;
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{Kernel, Simd, Writer};
use crate::{Element, Executor, Result};

impl<Q: Code> Affine<Q> {
    /// Quantizes per channel: [chooses](Self::choose) each row's own scale and zero point, and writes them
    /// to `affine` and the row's codes to `codes`.
    ///
    /// # Errors
    /// If a value is not finite, a row's range overflows, or the lengths do not make one row for each
    /// entry of `affine`.
    pub fn encode_rows<T: Element>(
        values: &[T],
        calibration: Calibration,
        codes: &mut [Q],
        affine: &mut [Self],
        executor: Executor,
    ) -> Result<()> {
        check_length("codes", codes.len(), values.len())?;
        let rows = affine.len();
        let columns = whole_rows("values", values.len(), affine.len().max(1))?;
        check_parameter(rows > 0 && columns > 0, "the number of rows and of columns", 0.0, "at least 1")?;
        let codes = InRows(bytemuck::cast_slice_mut(codes), columns);
        let buffers = ((InRows(values, columns), codes), InRows(affine, 1));
        executor.for_rows(&calibration, rows, columns, buffers)
    }
}

impl Calibration {
    #[inline(always)]
    fn for_row<T: Element, Q: Code>(
        self,
        index: usize,
        values: &[T],
        extremes: Option<(f32, f32)>,
    ) -> Result<Affine<Q>> {
        if let Some((min, max)) = extremes
            && let Ok(affine) = Affine::choose(min, max, self)
        {
            return Ok(affine);
        }
        Err(range_error("row", index, values))
    }
}

#[inline(always)]
fn encode_row<'a, T, Q: Code>(affine: Affine<Q>, values: &'a [T], codes: &'a mut [u8]) -> Encode<'a, T> {
    Encode { quantizer: affine.quantizer(), writer: Writer::CACHED, values, codes, ahead: Some(values.len()) }
}

/// A row's values, its codes, and its scale and zero point.
type Buffers<'a, T, Q> = (InOut<'a, T, u8>, InRows<&'a mut [Affine<Q>]>);

impl<T: Element, Q: Code> RowKernel<Buffers<'_, T, Q>> for Calibration {
    fn scalar(
        &self,
        index: usize,
        ((InRows(values, _), InRows(codes, _)), InRows(affine, _)): Buffers<'_, T, Q>,
    ) -> Result<()> {
        affine[0] = self.for_row(index, values, Extremes(values).scalar())?;
        encode_row(affine[0], values, codes).scalar();
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        ((InRows(values, _), InRows(codes, _)), InRows(affine, _)): Buffers<'_, T, Q>,
    ) -> Result<()> {
        affine[0] = self.for_row(index, values, Extremes(values).vector(simd))?;
        encode_row(affine[0], values, codes).vector(simd);
        Ok(())
    }
}
