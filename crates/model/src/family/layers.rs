//! Which layers attend to the whole text, in a model whose other layers do something cheaper.

use super::description::Description;
use crate::base::Result;
use crate::base::limits::{self, MAX_TENSORS};
use crate::source::Config;

pub(super) const FULL: &str = "full_attention";
pub(super) const SLIDING: &str = "sliding_attention";

const KEY: &str = "layer_types";

/// For each layer, whether it is a full one.
pub(super) struct Layers(pub Vec<bool>);

impl Layers {
    /// `other` is the kind of the other layers. For a config that lists none, `is_full` tells by a layer's number.
    pub fn read(config: &Config<'_>, count: u32, other: &str, is_full: impl Fn(u32) -> bool) -> Result<Self> {
        limits::check("layers", count.into(), MAX_TENSORS).map_err(|error| config.invalid(error))?;
        let Some(kinds) = config.texts(KEY)? else { return Ok(Self((0..count).map(is_full).collect())) };
        if kinds.len() != count as usize {
            return Err(
                config.invalid(format_args!("\"{KEY}\" lists {} layers, and there are {count}", kinds.len()))
            );
        }
        let is_full = |kind: &str| match kind {
            // The second is its older name.
            FULL | "attention" => Ok(true),
            _ if kind == other => Ok(false),
            _ => Err(config.invalid(format_args!(
                "\"{KEY}\" has \"{kind:.40}\", but only {FULL} and {other} may be there"
            ))),
        };
        kinds.into_iter().map(is_full).collect::<Result<_>>().map(Self)
    }

    /// The same, where by default the last of each `period` layers is a full one.
    pub fn periodic(config: &Config<'_>, count: u32, other: &str, period: u32) -> Result<Self> {
        Self::read(config, count, other, |layer| (layer + 1).is_multiple_of(period))
    }

    pub fn is_full(&self, layer: u32) -> bool {
        self.0[layer as usize]
    }

    /// For an architecture that takes no list of layers, but only that number.
    pub fn period(&self, config: &Config<'_>, gguf: &Description<'_>) -> Result<u32> {
        let period = self.0.iter().take_while(|&&is_full| !is_full).count() + 1;
        if self.0.iter().zip(1_usize..).all(|(&is_full, number)| is_full == number.is_multiple_of(period)) {
            return Ok(period as u32);
        }
        Err(config.beyond_gguf(format_args!(
            "in llama.cpp's {} the layers with full attention come at even distances, and in \"{KEY}\" they do not",
            gguf.architecture()
        )))
    }

    /// The size of the other layers' window, and their period, unless it is the one that llama.cpp takes for `granted`.
    pub fn set_window(&self, config: &Config<'_>, granted: u32, gguf: &mut Description<'_>) -> Result<()> {
        let period = self.period(config, gguf)?;
        if period != granted {
            gguf.set_own("attention.sliding_window_pattern", period);
        }
        if period > 1 {
            gguf.set_own("attention.sliding_window", config.required("sliding_window", Config::count)?);
        }
        Ok(())
    }
}
