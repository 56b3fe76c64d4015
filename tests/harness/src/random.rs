//! Seeded test data that is the same on every target.

use fewbits::{bf16, f16};

/// Values in one of the three input types.
pub enum Input {
    F32(Vec<f32>),
    F16(Vec<f16>),
    BF16(Vec<bf16>),
}

/// Evaluates `body` with `values` bound to an [`Input`]'s values, whatever their type.
macro_rules! with_input {
    ($input:expr, $values:ident => $body:expr) => {
        match $input {
            $crate::random::Input::F32($values) => $body,
            $crate::random::Input::F16($values) => $body,
            $crate::random::Input::BF16($values) => $body,
        }
    };
}

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    /// Nearly normal, with a deviation near 1: a sum of four uniform numbers.
    pub fn bell(&mut self) -> f32 {
        let bits = self.bits();
        let sum: u64 = (0..4).map(|word| (bits >> (16 * word)) & 0xffff).sum();
        // The mean of that sum, and its deviation: 2^16 / sqrt(3).
        (sum as f32 - 131_070.0) / 37_837.0
    }

    /// Any finite float, subnormals included.
    pub fn finite(&mut self) -> f32 {
        let value = f32::from_bits(self.bits() as u32);
        if value.is_finite() { value } else { -0.0 }
    }

    /// `values` in any one of the input types, still finite.
    pub fn typed(&mut self, values: &[f32]) -> Input {
        match self.below(3) {
            0 => {
                Input::F16(values.iter().map(|value| f16::from_f32(value.clamp(-65504.0, 65504.0))).collect())
            }
            1 => Input::BF16(values.iter().map(|value| bf16::from_f32(value.clamp(-3e38, 3e38))).collect()),
            _ => Input::F32(values.to_vec()),
        }
    }

    /// Values of one of the kinds that trouble kernels in different ways.
    pub fn values(&mut self, count: usize) -> Vec<f32> {
        let kind = self.below(8);
        let value = |_| match kind {
            // Heavy tails, as in real weights.
            0 => self.bell() * self.bell() * self.bell() * 0.02,
            1 => self.finite(),
            // Subnormal.
            2 => self.bell() * 1e-39,
            // Near overflow.
            3 => self.bell() * 9e37,
            // Mostly zeros, of both signs.
            4 => [0.0, -0.0, 0.0, self.bell()][self.below(4)] * f32::from(self.below(16) == 0),
            // Each with a scale of its own, from 2^-27 to 1.
            5 => self.bell() * f32::from_bits((100 + self.below(28) as u32) << 23),
            _ => self.bell(),
        };
        (0..count).map(value).collect()
    }
}
