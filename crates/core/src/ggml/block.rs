//! What a type of block must say about itself. Nothing here has a default.
//!
//! A *block* is what a file stores. It holds one or more *groups* of values. Each value has a *code*, which stands
//! for a *level*, and decodes to `scale * level + offset` with the scale and the offset of its group. The encoder
//! works on a *tile* of sixteen groups, one for each lane.

use bytemuck::Pod;

use super::levels::Levels;
use super::scales::Fits;
use super::trials::Sweep;
use super::weights::{ByImportance, ByValue};
use crate::simd::{LANES, Lanes};

/// The most values that a block has.
pub(super) const MOST_VALUES: usize = 256;

/// One block, as a `#[repr(C)]` struct of its bytes.
///
/// Scales and codes are written apart, and neither touches the other's bytes. So codes can be chosen anew for scales
/// that are already stored. Every method must be `#[inline(always)]`, to be compiled for each backend.
pub(super) trait Block: Pod + Send + Sync {
    /// The size that ggml gives it. [`Shape::of`] holds the struct to that.
    const BYTES: usize;
    /// The number of values in the block.
    const VALUES: usize;
    /// The number of values in a group.
    const GROUP: usize;
    const LEVELS: Levels;
    const WITHOUT_IMPORTANCE: WithoutImportance;
    const WITH_IMPORTANCE: WithImportance;

    /// Stores the scales and offsets of a tile as nearly as the type can. The last tile may be short of blocks.
    fn write_scales<L: Lanes>(lanes: L, fits: &Fits, blocks: &mut [Self]);
    /// Whether each `f16` in the block is finite.
    fn is_finite(&self) -> bool;
    /// Gives each group of a finite block its scale and, if the levels have one, its offset.
    fn read_scales(&self, scales: &mut [f32], offsets: &mut [f32]);

    /// Packs `VALUES` codes, which come in a byte each.
    fn write_codes(&mut self, codes: &[u8]);
    /// The reverse, which overwrites all of `codes`.
    fn read_codes(&self, codes: &mut [u8]);
}

/// How a group gets its scale when nothing is known about the columns.
pub(super) enum WithoutImportance {
    /// By ggml's reference rule, which gives ggml's exact bytes.
    Stretch,
    Search(ByValue, Sweep),
}

/// How a group gets its scale when each column has an importance.
pub(super) enum WithImportance {
    /// As without.
    Ignore,
    Search(ByImportance, Sweep),
}

/// Something that can be done with any type. [`BlockType::apply`](super::BlockType::apply) supplies the type.
pub(super) trait Operation {
    type Output;

    /// `N` is `B::GROUP`, which generic code cannot use as the length of an array.
    fn run<B: Block, const N: usize>(self) -> Self::Output;
}

/// A type's sizes.
pub(super) struct Shape {
    pub bytes: usize,
    pub values: usize,
    pub group: usize,
}

impl Shape {
    /// Evaluated for every listed type as the crate compiles, so a type that breaks a rule does not build.
    pub const fn of<B: Block>() -> Self {
        assert!(size_of::<B>() == B::BYTES, "the struct has ggml's size");
        assert!(align_of::<B>() == 1, "a block may start at any byte");
        assert!(B::VALUES <= MOST_VALUES, "the decoder has room for a block");
        assert!(B::GROUP.is_multiple_of(LANES), "a group is whole vectors");
        assert!(B::VALUES.is_multiple_of(B::GROUP), "a block is whole groups");
        assert!((LANES * B::GROUP).is_multiple_of(B::VALUES), "a tile is whole blocks");
        if matches!(B::WITHOUT_IMPORTANCE, WithoutImportance::Stretch) {
            assert!(B::GROUP == super::stretch::GROUP, "the reference rule knows one size of group");
        }
        Self { bytes: B::BYTES, values: B::VALUES, group: B::GROUP }
    }
}
