//! Chooses the values that stand for a model in a comparison.
//!
//! The tensors are laid end to end, and points are spread over them. Each is measured by a few rows where it falls, so no
//! part of a tensor counts more than another: the first rows of an embedding are unlike the rest.
//!
//! Tensors of one size are mostly of one kind, and kinds differ a lot. So the points in tensors of one size together
//! stand for exactly the values of those, however many points they happen to get, and however many values a scheme has
//! to take at once.

use std::collections::BTreeMap;

/// More would be more requests to a server.
const POINTS: u32 = 128;

/// 2^32 over the golden ratio. Steps of it cover the model evenly, and cannot fall in with the period of its layers.
const GOLDEN_STEP: u32 = 0x9e37_79b9;

pub(super) struct Sample {
    /// How many values each point takes.
    pub size: u64,
    /// By the index of their tensor.
    pub points: BTreeMap<usize, Points>,
}

pub(super) struct Points {
    /// In their tensor, ascending.
    pub positions: Vec<u64>,
    /// How many values each stands for.
    pub share: f64,
}

impl Sample {
    /// About `values` values of tensors that have `counts`, unless that is all of them.
    pub fn of(counts: &[u64], values: u64) -> Option<Self> {
        let mut total = 0;
        let mut ends = Vec::new();
        for &count in counts {
            total += u128::from(count);
            ends.push(total);
        }
        if total <= values.into() {
            return None;
        }
        let mut kinds: BTreeMap<u64, Kind> = BTreeMap::new();
        for &count in counts {
            kinds.entry(count).or_default().values += count as f64;
        }
        let mut positions: BTreeMap<usize, Vec<u64>> = BTreeMap::new();
        for point in 1..=POINTS {
            let position = (u128::from(point.wrapping_mul(GOLDEN_STEP)) * total) >> 32;
            let tensor = ends.partition_point(|&end| end <= position);
            let start = ends[tensor] - u128::from(counts[tensor]);
            positions.entry(tensor).or_default().push((position - start) as u64);
            kinds.entry(counts[tensor]).or_default().points += 1.0;
        }
        let mut points = BTreeMap::new();
        for (tensor, mut positions) in positions {
            positions.sort_unstable();
            let kind = &kinds[&counts[tensor]];
            points.insert(tensor, Points { positions, share: kind.values / kind.points });
        }
        Some(Self { size: values.div_ceil(POINTS.into()).max(1), points })
    }
}

/// All tensors of one size.
#[derive(Default)]
struct Kind {
    values: f64,
    points: f64,
}
