//! The output stages, which turn exact sums into results: their definitions, and the vector kernels.

use super::Gemm;
use crate::affine::Affine;
use crate::element::clamp;
use crate::simd::{Floats, LANES, Simd, padded, round_small};

/// What the stages need to know of sixteen output columns.
pub(super) struct Columns {
    /// The activations' zero point, times the sum of the column's weights less theirs.
    offsets: [i32; LANES],
    zero_points: [i32; LANES],
    /// The product of the two scales.
    scales: [f32; LANES],
    bias: Option<[f32; LANES]>,
}

impl Columns {
    /// `first` counts within the group. Lanes past the group's end hold anything.
    #[inline(always)]
    pub fn new(gemm: &Gemm<'_>, group: usize, first: usize) -> Self {
        let layout = gemm.weights.layout;
        let activations = gemm.activations.affine;
        let (sums, _) = gemm.weights.panel(group, first);
        let sums = sums.as_chunks().0;
        let output = group * layout.group_outputs + first;
        let weights: [Affine<i8>; LANES] = core::array::from_fn(|lane| gemm.weights.affine(output + lane));
        let zero_points = weights.map(|affine| i32::from(affine.zero_point()));
        let centred = |lane: usize| {
            i32::from_le_bytes(sums[lane]).wrapping_sub(layout.inputs as i32 * zero_points[lane])
        };
        Self {
            offsets: core::array::from_fn(|lane| centred(lane).wrapping_mul(activations.zero_point().into())),
            zero_points,
            scales: weights.map(|affine| activations.scale() * affine.scale()),
            bias: gemm.bias.map(|bias| padded(&bias[output..bias.len().min(output + LANES)])),
        }
    }

    /// The sum of the products of the codes less their zero points. Only intermediates can wrap.
    #[inline(always)]
    fn centred(&self, lane: usize, sum: i32, row_sum: i32) -> f32 {
        sum.wrapping_sub(self.offsets[lane]).wrapping_sub(self.zero_points[lane].wrapping_mul(row_sum)) as f32
    }

    #[inline(always)]
    fn centred_vector<S: Simd>(&self, simd: S, sums: S::I32, row_sum: i32) -> S::F32 {
        let from_row = simd.load_i32(&self.zero_points) * simd.splat_i32(row_sum);
        simd.i32_to_f32(sums - simd.load_i32(&self.offsets) - from_row)
    }
}

pub(super) trait Output: Copy + Send {
    type Element: Copy + Send;
    fn scalar(self, columns: &Columns, lane: usize, sum: i32, row_sum: i32) -> Self::Element;
    fn vector<S: Simd>(
        self,
        simd: S,
        columns: &Columns,
        sums: S::I32,
        row_sum: i32,
    ) -> [Self::Element; LANES];
}

#[derive(Clone, Copy)]
pub(super) struct Sums;

impl Output for Sums {
    type Element = i32;

    fn scalar(self, _: &Columns, _: usize, sum: i32, _: i32) -> i32 {
        sum
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S, _: &Columns, sums: S::I32, _: i32) -> [i32; LANES] {
        simd.to_array_i32(sums)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Rescale;

impl Output for Rescale {
    type Element = f32;

    fn scalar(self, columns: &Columns, lane: usize, sum: i32, row_sum: i32) -> f32 {
        let centred = columns.centred(lane, sum, row_sum);
        let scale = columns.scales[lane];
        match columns.bias {
            None => centred * scale,
            // Upstream fuses the bias in, and `f64` gives the same on every target.
            Some(bias) => (f64::from(centred) * f64::from(scale) + f64::from(bias[lane])) as f32,
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S, columns: &Columns, sums: S::I32, row_sum: i32) -> [f32; LANES] {
        let centred = columns.centred_vector(simd, sums, row_sum);
        let scales = simd.load(&columns.scales);
        match &columns.bias {
            None => (centred * scales).to_array(),
            Some(bias) => {
                let product = simd.widen(centred) * simd.widen(scales);
                simd.round_to_f32(product + simd.widen(simd.load(bias))).to_array()
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Requantize {
    pub affine: Affine<u8>,
    pub relu: bool,
}

impl Requantize {
    /// The lowest position and the highest, before the zero point is added.
    #[inline(always)]
    fn bounds(self) -> (f32, f32) {
        let zero_point = self.affine.zero_point();
        let low = if self.relu { 0.0 } else { -f32::from(zero_point) };
        (low, f32::from(255 - zero_point))
    }
}

impl Output for Requantize {
    type Element = u8;

    fn scalar(self, columns: &Columns, lane: usize, sum: i32, row_sum: i32) -> u8 {
        let scale = columns.scales[lane];
        let mut centred = columns.centred(lane, sum, row_sum);
        if let Some(bias) = &columns.bias {
            centred += bias[lane] / scale;
        }
        let position = centred * (scale / self.affine.scale());
        let (low, high) = self.bounds();
        let zero_point = i32::from(self.affine.zero_point());
        (round_small(clamp(position, low, high)) + zero_point) as u8
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S, columns: &Columns, sums: S::I32, row_sum: i32) -> [u8; LANES] {
        let mut centred = columns.centred_vector(simd, sums, row_sum);
        let scales = simd.load(&columns.scales);
        if let Some(bias) = &columns.bias {
            centred = centred + simd.load(bias) / scales;
        }
        let position = centred * (scales / simd.splat(self.affine.scale()));
        let (low, high) = self.bounds();
        let zero_point = i32::from(self.affine.zero_point());
        let clamped = position.max(simd.splat(low)).min(simd.splat(high));
        let codes = simd.round_small(clamped) + simd.splat_i32(zero_point);
        simd.to_array_u8(simd.narrow(codes))
    }
}
