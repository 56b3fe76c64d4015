//! The encoder. It takes a tile of sixteen groups at a time: it fits a scale to each, stores the scales, and
//! rounds the values against them.

use core::ops::Range;

use half::f16;

use super::BlockType::{self, *};
use super::search::{Group, nearest, sum};
use super::stretch::stretch;
use super::{codes, scales};
use crate::elements::Elements;
use crate::executor::Divisible;
use crate::simd::{Floats, Kernel, LANES, Lanes, One, Simd, Sixteen};
use crate::{Error, Result};

const CODES: [f32; 16] = each!(i in 16 => i as f32);

pub(super) struct Encode<'a> {
    pub block: BlockType,
    /// With it, `values` are whole rows.
    pub importance: Option<&'a [f32]>,
    /// The index of the first value in the whole input.
    pub first: usize,
    pub values: Elements<'a>,
    pub packed: &'a mut [u8],
}

/// What is known of each group of a tile.
#[derive(Default)]
struct Fits {
    scales: [f32; LANES],
    offsets: [f32; LANES],
    /// With importance, the sum of its weights.
    weights: [f32; LANES],
}

/// The importance of a tile's values.
struct Weights<const N: usize> {
    importance: [[f32; N]; LANES],
    spreads: [f32; LANES],
    /// The values that the last spread was taken over, and that spread.
    last: (Range<usize>, f32),
}

impl Kernel for Encode<'_> {
    type Output = Result<()>;

    fn scalar(self) -> Result<()> {
        if self.block.group() == 16 { self.tiles::<_, 16>(One) } else { self.tiles::<_, 32>(One) }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Result<()> {
        let lanes = Sixteen(simd);
        if self.block.group() == 16 { self.tiles::<_, 16>(lanes) } else { self.tiles::<_, 32>(lanes) }
    }
}

impl Encode<'_> {
    /// A group has `N` values.
    #[inline(always)]
    fn tiles<L: Lanes, const N: usize>(self, lanes: L) -> Result<()> {
        let Self { block, importance, first, values, packed } = self;
        // Only one type has short groups, and saying so leaves the others out of its copy of this code.
        let block = if N == 16 { Q6_K } else { block };
        let searches = importance.is_some() || matches!(block, IQ4_NL | Q4_K | Q5_K | Q6_K);
        let (mut widened, mut codes) = ([[0.0; N]; LANES], [[0; N]; LANES]);
        let mut weights = Weights { importance: [[0.0; N]; LANES], spreads: [0.0; LANES], last: (0..0, 0.0) };
        let (mut columns, mut fits) = ([[lanes.splat(0.0); N]; 2], Fits::default());

        for (tile, bytes) in packed.chunks_mut(N * LANES / block.values() * block.bytes()).enumerate() {
            let range = tile * N * LANES..values.len().min((tile + 1) * N * LANES);
            let x = values.tile(lanes, range.clone(), &mut widened);
            if let Some(importance) = importance {
                weights.gather(lanes, block, importance, values, range.clone());
            }
            if !has_finite_sum(lanes, x.as_flattened()) {
                values.check_finite(range.clone(), first)?;
            }
            fits.choose(lanes, block, x, searches, importance.map(|_| &weights), &mut columns);
            let next = values.ahead_of(range.start);
            let stored = specialized!(block => {
                let stored = fits.store(lanes, block, searches, importance.is_some(), bytes);
                if stored.is_ok() {
                    fits.round(lanes, block, x, next, &mut codes);
                    let blocks = codes.as_flattened().chunks_exact(block.values());
                    for (codes, bytes) in blocks.zip(bytes.chunks_exact_mut(block.bytes())) {
                        codes::pack(block, codes, bytes);
                    }
                }
                stored
            });
            let first_block = (first + range.start) / block.values();
            stored.map_err(|index| Error::Overflow { unit: "block", index: first_block + index })?;
        }
        Ok(())
    }
}

/// A quick test that the values are finite, which the very largest also fail.
#[inline(always)]
fn has_finite_sum<L: Lanes>(lanes: L, values: &[f32]) -> bool {
    let mut total = lanes.splat(0.0);
    for four in values.chunks_exact(4 * L::COUNT) {
        let [a, b, c, d] = each!(i in 4 => lanes.load(&four[i * L::COUNT..]));
        total = total + ((a + b) + (c + d));
    }
    total.to_array().iter().fold(true, |finite, sum| finite & sum.is_finite())
}

impl<const N: usize> Weights<N> {
    #[inline(always)]
    fn gather<L: Lanes>(
        &mut self,
        lanes: L,
        block: BlockType,
        importance: &[f32],
        values: Elements<'_>,
        tile: Range<usize>,
    ) {
        // As in ggml, the mean square of the row, or for the newer types twice that of the block.
        let (span, factor) = match block {
            Q4_0 | Q4_1 | Q5_0 | Q5_1 => (importance.len(), 1.0),
            _ => (block.values(), 2.0),
        };
        for (group, start) in tile.step_by(N).enumerate() {
            self.importance[group].copy_from_slice(&importance[start % importance.len()..][..N]);
            if block != Q6_K && !self.last.0.contains(&start) {
                self.last = (start..start + span, factor * mean_square(lanes, values, start..start + span));
            }
            self.spreads[group] = self.last.1;
        }
    }
}

#[inline(always)]
fn mean_square<L: Lanes>(lanes: L, values: Elements<'_>, range: Range<usize>) -> f32 {
    let (mut sums, count) = ([0.0; LANES], range.len());
    for start in range.step_by(LANES) {
        let mut x = [0.0; LANES];
        values.widen(lanes, start, &mut x);
        for (sum, x) in sums.iter_mut().zip(x) {
            *sum += x * x;
        }
    }
    sums.iter().sum::<f32>() / count as f32
}

impl Fits {
    #[inline(always)]
    fn choose<L: Lanes, const N: usize>(
        &mut self,
        lanes: L,
        block: BlockType,
        tile: &[[f32; N]; LANES],
        searches: bool,
        given: Option<&Weights<N>>,
        [x, weights]: &mut [[L::F; N]; 2],
    ) {
        for first in (0..LANES).step_by(L::COUNT) {
            let fit = if searches {
                lanes.transpose(tile, first, x);
                let group = Group { lanes, x };
                if let Some(given) = given {
                    lanes.transpose(&given.importance, first, weights);
                    group.weigh_importance(block, lanes.load(&given.spreads[first..]), weights);
                    lanes.store(sum(lanes, weights), &mut self.weights[first..]);
                } else {
                    group.weigh_values(block, weights);
                }
                group.search(block, given.is_some(), weights)
            } else {
                stretch(lanes, block, tile[first..].as_flattened())
            };
            lanes.store(fit.scale, &mut self.scales[first..]);
            lanes.store(fit.offset, &mut self.offsets[first..]);
        }
    }

    /// Writes each block's scales, and takes back what was stored. Fails with the first block that overflows.
    #[inline(always)]
    fn store<L: Lanes>(
        &mut self,
        lanes: L,
        block: BlockType,
        searched: bool,
        weighted: bool,
        tile: &mut [u8],
    ) -> core::result::Result<(), usize> {
        let mut halves = [[f16::ZERO; LANES]; 2];
        for first in (0..LANES).step_by(L::COUNT) {
            lanes.store_f16(lanes.load(&self.scales[first..]), &mut halves[0][first..]);
            lanes.store_f16(lanes.load(&self.offsets[first..]), &mut halves[1][first..]);
        }
        let count = block.values() / block.group();
        for (index, bytes) in tile.chunks_exact_mut(block.bytes()).enumerate() {
            let groups = index * count..(index + 1) * count;
            let (scales, offsets) = (&mut self.scales[groups.clone()], &mut self.offsets[groups.clone()]);
            let (scale, offset) = (halves[0][index], halves[1][index]);
            match block {
                Q4_K | Q5_K => {
                    scales::write_six_bits(scales, offsets, weighted.then_some(&self.weights[groups]), bytes)
                }
                Q6_K => scales::write_eight_bits(scales, bytes),
                // Where a type has no offset, codes will take its place.
                _ => bytes[..4].copy_from_slice([scale, offset].map(f16::to_le_bytes).as_flattened()),
            }
            // ggml's reference rule rounds against the scale as it was before it became an `f16`.
            let finite = match searched {
                true => scales::read(block, bytes, scales, offsets),
                false => scale.is_finite() && offset.is_finite(),
            };
            if !finite {
                return Err(index);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn round<L: Lanes, const N: usize>(
        &self,
        lanes: L,
        block: BlockType,
        tile: &[[f32; N]; LANES],
        next: *const f32,
        codes: &mut [[u8; N]; LANES],
    ) {
        let (zero, mut inverses) = (lanes.splat(0.0), [0.0; LANES]);
        for first in (0..LANES).step_by(L::COUNT) {
            let inverse = lanes.splat(1.0) / lanes.load(&self.scales[first..]);
            lanes.store(
                lanes.abs(inverse).if_less(lanes.splat(f32::INFINITY), inverse, zero),
                &mut inverses[first..],
            );
        }
        let (bias, top_code) = (lanes.splat(block.zero_code() + 0.5), block.top_code());
        let half = lanes.splat(0.5_f32.next_down());
        for group in 0..LANES {
            let (offset, inverse) = (lanes.splat(self.offsets[group]), lanes.splat(inverses[group]));
            for i in (0..N).step_by(L::COUNT) {
                let level = (lanes.load(&tile[group][i..]) - offset) * inverse;
                let (code, least) = match block {
                    IQ4_NL => (nearest(lanes, level, &CODES), 0),
                    // Half away from zero. Adding a whole half would round the float just below it up.
                    Q8_0 => (level + level.if_less(zero, zero - half, half), -128),
                    _ => (lanes.clamp(level + bias, 0.0, top_code), 0),
                };
                lanes.prefetch(next.wrapping_add(group * N + i));
                lanes.store_bytes(code, -least, &mut codes[group][i..]);
            }
        }
    }
}

impl Divisible for Encode<'_> {
    fn len(&self) -> usize {
        self.values.len()
    }

    fn granule(&self) -> usize {
        self.importance.map_or(self.block.group() * LANES, <[f32]>::len)
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let Self { block, importance, first, values, packed } = self;
        let packed = packed.split_at_mut(middle / block.values() * block.bytes());
        let (front, back) = (values.slice(0..middle), values.slice(middle..values.len()));
        (
            Self { block, importance, first, values: front, packed: packed.0 },
            Self { block, importance, first: first + middle, values: back, packed: packed.1 },
        )
    }

    fn merge(front: Result<()>, back: Result<()>) -> Result<()> {
        front.and(back)
    }
}
