//! ggml's `block_q4_K`: eight groups of 32 codes of 4 bits, each with a scale and an offset of 6 bits.

use bytemuck::{Pod, Zeroable};

use crate::ggml::bits::{read_nibbles, write_nibbles};
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half, Multiples, unsigned_multiples};
use crate::ggml::trials::Sweep;
use crate::ggml::weights::{ByImportance, ByValue};
use crate::simd::Lanes;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q4_K {
    scales: SixBitScales,
    /// For each two groups.
    nibbles: [[u8; 32]; 4],
}

impl Block for Q4_K {
    const BYTES: usize = 144;
    const VALUES: usize = 256;
    const GROUP: usize = 32;
    const LEVELS: Levels = Levels::FromZero { bits: 4 };
    /// ggml's weights. The sweep is our own, for speed: about the span of ggml's 21 trials from -1 to 1, in 14.
    const WITHOUT_IMPORTANCE: WithoutImportance = WithoutImportance::Search(
        ByValue::Magnitude { floor: 1.0 },
        Sweep { first: -1.05, step: 0.15, trials: 14 },
    );
    /// As in ggml's `quantize_row_q4_K_impl`.
    const WITH_IMPORTANCE: WithImportance =
        WithImportance::Search(ByImportance::WithBlockSpread { factor: 2.0 }, Sweep::GGML_SCALE_AND_OFFSET);

    #[inline(always)]
    fn write_scales<L: Lanes>(_lanes: L, fits: &Fits, blocks: &mut [Self]) {
        for (index, block) in blocks.iter_mut().enumerate() {
            block.scales = SixBitScales::new(fits, index);
        }
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.scales.is_finite()
    }

    #[inline(always)]
    fn read_scales(&self, scales: &mut [f32], offsets: &mut [f32]) {
        self.scales.read(scales, offsets);
    }

    #[inline(always)]
    fn write_codes(&mut self, codes: &[u8]) {
        for (codes, nibbles) in codes.chunks_exact(64).zip(&mut self.nibbles) {
            write_nibbles(codes, nibbles);
        }
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        for (nibbles, codes) in self.nibbles.iter().zip(codes.chunks_exact_mut(64)) {
            read_nibbles(nibbles, codes);
        }
    }
}

/// The scales and the negated offsets of eight groups, as multiples of 6 bits. Q5_K has them too.
///
/// With `s` for the multiples of the scales and `o` for those of the offsets, and `j` below 4:
///
/// ```text
///               bits 7 and 6             bits 5 to 0
/// heads[0][j]   the top 2 of s[4 + j]    s[j]
/// heads[1][j]   the top 2 of o[4 + j]    o[j]
///
///               bits 7 to 4              bits 3 to 0
/// tails[j]      the low 4 of o[4 + j]    the low 4 of s[4 + j]
/// ```
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SixBitScales {
    /// For the scales, and for the offsets.
    steps: [Half; 2],
    heads: [[u8; 4]; 2],
    tails: [u8; 4],
}

impl SixBitScales {
    /// For the tile's block with this index.
    pub fn new(fits: &Fits, block: usize) -> Self {
        let scales = fits.scales.as_chunks::<8>().0[block];
        let negated_offsets = fits.offsets.as_chunks::<8>().0[block].map(|offset| 0.0 - offset);
        let weights = fits.weights.as_ref().map(|weights| &weights.as_chunks::<8>().0[block]);
        let mut packed = Self::zeroed();
        for (kind, values) in [scales, negated_offsets].iter().enumerate() {
            let Multiples { step, multiples } = unsigned_multiples(values, weights, 6);
            packed.steps[kind] = step;
            for j in 0..4 {
                let split = multiples[4 + j];
                packed.heads[kind][j] = multiples[j] | ((split >> 4) << 6);
                packed.tails[j] |= (split & 15) << (4 * kind);
            }
        }
        packed
    }

    #[inline(always)]
    pub fn is_finite(&self) -> bool {
        self.steps[0].is_finite() && self.steps[1].is_finite()
    }

    #[inline(always)]
    pub fn read(&self, scales: &mut [f32], offsets: &mut [f32]) {
        self.read_kind(0, self.steps[0].to_f32(), scales);
        self.read_kind(1, -self.steps[1].to_f32(), offsets);
    }

    #[inline(always)]
    fn read_kind(&self, kind: usize, step: f32, values: &mut [f32]) {
        for j in 0..4 {
            let head = self.heads[kind][j];
            let tail = (self.tails[j] >> (4 * kind)) & 15;
            values[j] = step * f32::from(head & 63);
            values[4 + j] = step * f32::from(((head >> 6) << 4) | tail);
        }
    }
}
