//! ggml's `block_q5_K`: Q4_K with a fifth bit for each code.

use bytemuck::{Pod, Zeroable};

use super::q4_k::SixBitScales;
use crate::ggml::bits::{Field, read_nibbles, write_nibbles};
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::Fits;
use crate::ggml::trials::Sweep;
use crate::ggml::weights::{ByImportance, ByValue};
use crate::simd::Lanes;

type FifthBit = Field<4, 1>;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q5_K {
    scales: SixBitScales,
    fifth_bits: [u8; 32],
    /// For each two groups.
    nibbles: [[u8; 32]; 4],
}

impl Block for Q5_K {
    const BYTES: usize = 176;
    const VALUES: usize = 256;
    const GROUP: usize = 32;
    const LEVELS: Levels = Levels::FromZero { bits: 5 };
    /// ggml's weights. The sweep is our own, for speed: wider and coarser than ggml's 16 trials from -0.5 to 1.
    const WITHOUT_IMPORTANCE: WithoutImportance = WithoutImportance::Search(
        ByValue::Magnitude { floor: 1.0 },
        Sweep { first: -1.0, step: 0.2, trials: 11 },
    );
    /// As in ggml's `quantize_row_q5_K_impl`.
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
        FifthBit::write(codes, &mut self.fifth_bits);
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        for (nibbles, codes) in self.nibbles.iter().zip(codes.chunks_exact_mut(64)) {
            read_nibbles(nibbles, codes);
        }
        FifthBit::add(&self.fifth_bits, codes);
    }
}
