//! The encoder of every type.
//!
//! ```text
//! for each tile of sixteen groups:
//!     fit a scale and an offset to each group, by the reference rule or by a search
//!     have the blocks store them
//!     give each value the code of the level nearest to (value - offset) / scale
//!     have the blocks pack the codes
//! ```

use core::ops::Range;

use super::block::{Block, Operation, WithImportance, WithoutImportance};
use super::scales::Fits;
use super::search::{Search, Weights};
use super::stretch::stretch;
use super::weights::{ByImportance, Importance};
use crate::elements::Elements;
use crate::executor::Divisible;
use crate::simd::{Floats, Kernel, LANES, Lanes, One, Simd, Sixteen};
use crate::{Error, Executor, Result};

/// A call whose lengths have been checked.
pub(super) struct Encode<'a> {
    pub executor: Executor,
    pub importance: Option<&'a [f32]>,
    /// Whether the importance is all that an error costs, so that the type's own rule for weights is left out.
    pub is_exact: bool,
    pub values: Elements<'a>,
    pub packed: &'a mut [u8],
}

impl Operation for Encode<'_> {
    type Output = Result<()>;

    fn run<B: Block, const N: usize>(self) -> Result<()> {
        let importance = match B::WITH_IMPORTANCE {
            WithImportance::Ignore => None,
            WithImportance::Search(..) => self.importance,
        };
        let blocks = bytemuck::cast_slice_mut(self.packed);
        self.executor.run(Piece::<B, N> {
            importance,
            is_exact: self.is_exact,
            first: 0,
            values: self.values,
            blocks,
        })
    }
}

/// Some of a call's values, and their blocks, whose groups have `N` values.
struct Piece<'a, B, const N: usize> {
    /// With it, `values` are whole rows.
    importance: Option<&'a [f32]>,
    is_exact: bool,
    /// The index of the first value in the whole input.
    first: usize,
    values: Elements<'a>,
    blocks: &'a mut [B],
}

impl<B: Block, const N: usize> Kernel for Piece<'_, B, N> {
    type Output = Result<()>;

    fn scalar(self) -> Result<()> {
        self.encode(One)
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Result<()> {
        self.encode(Sixteen(simd))
    }
}

impl<'a, B: Block, const N: usize> Piece<'a, B, N> {
    const TILE_VALUES: usize = LANES * N;
    const TILE_BLOCKS: usize = Self::TILE_VALUES / B::VALUES;
    const BLOCK_GROUPS: usize = B::VALUES / N;

    #[inline(always)]
    fn encode<L: Lanes>(self, lanes: L) -> Result<()> {
        let mut search = self.search(lanes);
        let Self { first, values, blocks, .. } = self;
        let mut widened = [[0.0; N]; LANES];
        let mut fits = Fits::default();
        let mut codes = [[0; N]; LANES];

        for (index, blocks) in blocks.chunks_mut(Self::TILE_BLOCKS).enumerate() {
            let start = index * Self::TILE_VALUES;
            let range = start..start + blocks.len() * B::VALUES;
            let tile = finite_tile(lanes, values, range.clone(), first, &mut widened)?;

            match &mut search {
                Some(search) => search.fit(tile, range, &mut fits),
                None => stretch(lanes, B::LEVELS, tile.as_flattened(), &mut fits),
            }
            B::write_scales(lanes, &fits, blocks);
            if let Some(overflowed) = blocks.iter().position(|block| !block.is_finite()) {
                return Err(Error::Overflow {
                    unit: "block",
                    index: (first + start) / B::VALUES + overflowed,
                });
            }
            // The reference rule rounds against each scale as it was before it became an `f16`.
            if search.is_some() {
                Self::read_scales(blocks, &mut fits);
            }

            Self::round(lanes, tile, &fits, values.ahead_of(start), &mut codes);
            for (block, codes) in blocks.iter_mut().zip(codes.as_flattened().chunks_exact(B::VALUES)) {
                block.write_codes(codes);
            }
        }
        Ok(())
    }

    /// `None` stands for the reference rule.
    #[inline(always)]
    fn search<L: Lanes>(&self, lanes: L) -> Option<Search<'a, L, N>> {
        let (sweep, weights) = match (self.importance, B::WITH_IMPORTANCE, B::WITHOUT_IMPORTANCE) {
            (Some(columns), WithImportance::Search(rule, sweep), _) => {
                let rule = if self.is_exact { ByImportance::Alone } else { rule };
                (sweep, Weights::ByImportance(Importance::new(rule, B::VALUES, columns, self.values)))
            }
            (_, _, WithoutImportance::Search(rule, sweep)) => (sweep, Weights::ByValue(rule)),
            (_, _, WithoutImportance::Stretch) => return None,
        };
        Some(Search::new(lanes, B::LEVELS, sweep, weights))
    }

    /// Replaces what the groups would like by what the blocks have stored.
    #[inline(always)]
    fn read_scales(blocks: &[B], fits: &mut Fits) {
        let scales = fits.scales.chunks_exact_mut(Self::BLOCK_GROUPS);
        let offsets = fits.offsets.chunks_exact_mut(Self::BLOCK_GROUPS);
        for ((block, scales), offsets) in blocks.iter().zip(scales).zip(offsets) {
            block.read_scales(scales, offsets);
        }
    }

    /// Gives each value its code, and meanwhile prefetches a tile's worth of input from `upcoming`.
    #[inline(always)]
    fn round<L: Lanes>(
        lanes: L,
        tile: &[[f32; N]; LANES],
        fits: &Fits,
        upcoming: *const f32,
        codes: &mut [[u8; N]; LANES],
    ) {
        let inverses = inverses(lanes, &fits.scales);
        for group in 0..LANES {
            let offset = lanes.splat(fits.offsets[group]);
            let inverse = lanes.splat(inverses[group]);
            for i in (0..N).step_by(L::COUNT) {
                let x = lanes.load(&tile[group][i..]);
                let x = if B::LEVELS.has_offset() { x - offset } else { x };
                lanes.prefetch(upcoming.wrapping_add(group * N + i));
                B::LEVELS.encode(lanes, x * inverse, &mut codes[group][i..]);
            }
        }
    }
}

/// [`Elements::tile`], unless a value is not finite. All types with groups of `N` share one copy.
#[inline(always)]
fn finite_tile<'a, L: Lanes, const N: usize>(
    lanes: L,
    values: Elements<'a>,
    range: Range<usize>,
    first: usize,
    buffer: &'a mut [[f32; N]; LANES],
) -> Result<&'a [[f32; N]; LANES]> {
    lanes.out_of_line(
        #[inline(always)]
        move || {
            let tile = values.tile(lanes, range.clone(), buffer);
            if !has_finite_sum(lanes, tile.as_flattened()) {
                values.check_finite(range, first)?;
            }
            Ok(tile)
        },
    )
}

/// A quick test that the values are finite, which the very largest also fail.
#[inline(always)]
fn has_finite_sum<L: Lanes>(lanes: L, values: &[f32]) -> bool {
    let mut total = lanes.splat(0.0);
    for four in values.chunks_exact(4 * L::COUNT) {
        let [a, b, c, d] = each!(i in 4 => lanes.load(&four[i * L::COUNT..]));
        total = total + ((a + b) + (c + d));
    }
    // Without an early exit, this is one comparison of vectors.
    let mut finite = true;
    for sum in total.to_array() {
        finite &= sum.is_finite();
    }
    finite
}

/// `1 / scale`, or 0 where that is not finite, so that such a group's values all round as 0 does.
#[inline(always)]
fn inverses<L: Lanes>(lanes: L, scales: &[f32; LANES]) -> [f32; LANES] {
    let mut inverses = [0.0; LANES];
    for first in (0..LANES).step_by(L::COUNT) {
        let inverse = lanes.splat(1.0) / lanes.load(&scales[first..]);
        let finite = lanes.abs(inverse).if_less(lanes.splat(f32::INFINITY), inverse, lanes.splat(0.0));
        lanes.store(finite, &mut inverses[first..]);
    }
    inverses
}

impl<B: Block, const N: usize> Divisible for Piece<'_, B, N> {
    fn len(&self) -> usize {
        self.values.len()
    }

    fn granule(&self) -> usize {
        self.importance.map_or(Self::TILE_VALUES, <[f32]>::len)
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let Self { importance, is_exact, first, values, blocks } = self;
        let (front, back) = blocks.split_at_mut(middle / B::VALUES);
        (
            Self { importance, is_exact, first, values: values.slice(0..middle), blocks: front },
            Self {
                importance,
                is_exact,
                first: first + middle,
                values: values.slice(middle..values.len()),
                blocks: back,
            },
        )
    }

    fn merge(front: Result<()>, back: Result<()>) -> Result<()> {
        front.and(back)
    }
}
