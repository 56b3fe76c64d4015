//! OLMo 3: OLMo 2 with a window in three layers of four, whose positions are never stretched.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::layers::{FULL, Layers, SLIDING};
use super::olmo2;
use super::rope::{Rope, Rotation};
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "olmo3",
    defaults: &[r#"{"sliding_window": 4096, "rope_theta": 500000}"#, olmo2::DEFAULTS],
    gguf: Export { keys, ..olmo2::EXPORT },
    ..olmo2::FAMILY
};

const PERIOD: u32 = 4;

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    sizes.insist_heads_fill_width(config, gguf)?;
    sizes.set_keys(config, gguf)?;
    Layers::periodic(config, sizes.layers, SLIDING, PERIOD)?.set_window(config, PERIOD, gguf)?;

    let full = Rotation::of_layers(config, FULL, "rope_theta")?;
    let sliding = Rotation::of_layers(config, SLIDING, "rope_theta")?;
    if sliding.theta != full.theta {
        return Err(config.beyond_gguf(
            "\"rope_theta\" differs between the kinds of layers, and llama.cpp's olmo2 has one",
        ));
    }
    Rope::PLAIN.describe_as(&full, config, sizes.head_width, gguf)?;
    sliding.describe_sliding(gguf)
}
