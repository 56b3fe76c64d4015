//! In Qwen's vision models a position has three axes, for time, height and width, and each pair of a head turns by one
//! of them. In a text all three are the same. llama.cpp has a fourth axis, which stays 0, and takes that for any pair
//! that the sections leave out.

use super::description::Description;
use super::rope::Rope;
use crate::base::Result;
use crate::container::gguf::Value;
use crate::source::Config;

const KEY: &str = "mrope_section";

/// How the pairs are shared out.
pub(super) enum Axes {
    /// A run of them for each axis.
    InRuns,
    /// To each axis in turn.
    Interleaved,
}

impl Axes {
    /// All keys of rotary positions, for heads of `head_width` dimensions.
    pub fn describe(
        self,
        rope: &Rope,
        config: &Config<'_>,
        head_width: u32,
        gguf: &mut Description<'_>,
    ) -> Result<()> {
        let rotation = rope.read(config)?;
        let pairs = rope.dimensions(&rotation, config, head_width)? / 2;
        rotation.parameters.pass_over("mrope_interleaved interleaved");
        let given = rotation.parameters.counts(KEY)?;
        let [time, height, width] = match (self, given.as_deref()) {
            (Self::InRuns, Some(&[time, height, width]))
                if time.saturating_add(height).saturating_add(width) == pairs =>
            {
                [time, height, width]
            }
            (Self::InRuns, Some(_)) => {
                return Err(
                    config.invalid(format_args!("\"{KEY}\" must be three numbers that add up to {pairs}"))
                );
            }
            // Where the turns of height and width have ended, transformers goes on with time, and llama.cpp with its
            // fourth axis. Even sections leave no pair to that.
            _ => [pairs.div_ceil(3), (pairs + 1) / 3, pairs / 3],
        };
        let sections = [time, height, width, 0].map(|section| section as i32);
        gguf.set_own("rope.dimension_sections", Value::array(sections.into_iter()));
        rope.describe_as(&rotation, config, head_width, gguf)
    }
}
