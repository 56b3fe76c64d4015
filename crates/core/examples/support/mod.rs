//! Seeded data, so that the examples print the same everywhere.

use fewbits::rowwise::Noise;

/// Nearly normal numbers with a deviation of 1.
pub fn normal(seed: u64, count: usize) -> Vec<f32> {
    let noise = Noise::new(seed, 0);
    (0..count as u64)
        .map(|index| (0..12).map(|draw| noise.at(12 * index + draw)).sum::<f32>() - 6.0)
        .collect()
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
