//! ggml's `block_q2_K`: sixteen groups of 16 codes of 2 bits, each with a scale and an offset of 4 bits.

use bytemuck::{Pod, Zeroable};

use crate::ggml::bits::Field;
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half, unsigned_multiples};
use crate::ggml::trials::Sweep;
use crate::ggml::weights::{ByImportance, ByValue};
use crate::simd::Lanes;

type Codes = Field<0, 2>;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q2_K {
    /// For each group, that of its scale in the low four bits, and that of its negated offset in the high four.
    multiples: [u8; 16],
    /// For each half of the block.
    codes: [[u8; 32]; 2],
    scale_step: Half,
    offset_step: Half,
}

impl Block for Q2_K {
    const BYTES: usize = 84;
    const VALUES: usize = 256;
    const GROUP: usize = 16;
    const LEVELS: Levels = Levels::FromZero { bits: 2 };
    /// The weights and the sweep of ggml's `quantize_row_q2_K_ref`, which adds up errors where we add up their squares.
    const WITHOUT_IMPORTANCE: WithoutImportance = WithoutImportance::Search(
        ByValue::Magnitude { floor: 0.0 },
        Sweep { first: -0.5, step: 0.1, trials: 16 },
    );
    /// As in ggml's `quantize_row_q2_K_impl`.
    const WITH_IMPORTANCE: WithImportance =
        WithImportance::Search(ByImportance::WithBlockSpread { factor: 1.0 }, Sweep::GGML_SCALE_AND_OFFSET);

    #[inline(always)]
    fn write_scales<L: Lanes>(_lanes: L, fits: &Fits, blocks: &mut [Self]) {
        let scales = unsigned_multiples(&fits.scales, fits.weights.as_ref(), 4);
        let offsets = unsigned_multiples(&fits.offsets.map(|offset| 0.0 - offset), fits.weights.as_ref(), 4);
        // A tile is one block.
        let block = &mut blocks[0];
        block.scale_step = scales.step;
        block.offset_step = offsets.step;
        block.multiples = each!(i in 16 => scales.multiples[i] | (offsets.multiples[i] << 4));
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.scale_step.is_finite() && self.offset_step.is_finite()
    }

    #[inline(always)]
    fn read_scales(&self, scales: &mut [f32], offsets: &mut [f32]) {
        let scale_step = self.scale_step.to_f32();
        let offset_step = -self.offset_step.to_f32();
        for ((scale, offset), multiples) in scales.iter_mut().zip(offsets).zip(self.multiples) {
            *scale = scale_step * f32::from(multiples & 15);
            *offset = offset_step * f32::from(multiples >> 4);
        }
    }

    #[inline(always)]
    fn write_codes(&mut self, codes: &[u8]) {
        for (codes, packed) in codes.chunks_exact(128).zip(&mut self.codes) {
            Codes::write(codes, packed);
        }
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        codes.fill(0);
        for (packed, codes) in self.codes.iter().zip(codes.chunks_exact_mut(128)) {
            Codes::add(packed, codes);
        }
    }
}
