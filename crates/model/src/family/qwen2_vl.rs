//! The text part of Qwen2-VL and Qwen2.5-VL: Qwen2 with positions of three axes.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::rope::Rope;
use super::rope_axes::Axes;
use super::rope_scaling::Scaling;
use super::tensor_names::TensorNames;
use super::window::Window;
use super::{llama, qwen2};
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen2_vl_text",
    vision_type: Some("qwen2_vl"),
    names: TensorNames { may_be_nested: true, ..llama::NAMES },
    defaults: &[
        r#"{"num_key_value_heads": 8, "rms_norm_eps": 1e-5, "max_window_layers": 80}"#,
        qwen2::DEFAULTS,
    ],
    gguf: Export::new("qwen2vl", keys),
    ..qwen2::FAMILY
};

pub(super) const SUCCESSOR: Family =
    Family { model_type: "qwen2_5_vl_text", vision_type: Some("qwen2_5_vl"), ..FAMILY };

const ROPE: Rope =
    Rope { default_theta: 1e6, scalings: &[Scaling::Mrope, Scaling::Linear, Scaling::Yarn], ..Rope::PLAIN };

/// The largest that the publisher's models have.
const NEGLIGIBLE_EPSILON: f64 = 1e-5;

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    sizes.insist_heads_fill_width(config, gguf)?;
    sizes.set_keys(config, gguf)?;
    if config.positive("rms_norm_eps")? > Some(NEGLIGIBLE_EPSILON) {
        gguf.warn("llama.cpp's qwen2vl takes \"rms_norm_eps\" for 0, so it gives somewhat other answers");
    }
    Axes::InRuns.describe(&ROPE, config, sizes.head_width, gguf)?;
    Window::of_qwen(config, sizes.layers)?.warn(config, gguf)
}
