//! Qwen3.5 and its successors: three layers in four are gated delta nets, and each fourth has attention with a gate.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::layers::Layers;
use super::llama;
use super::module::{Bias, Form, Module, Modules};
use super::rope::Rope;
use super::rope_axes::Axes;
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;
use crate::values::{HeadGroups, Mapped, Reorder, Slice};

pub(super) const FAMILY: Family = Family {
    model_type: "qwen3_5_text",
    vision_type: Some("qwen3_5"),
    names: TensorNames { may_be_nested: true, drafter: Some("mtp"), ..llama::NAMES },
    defaults: &[DEFAULTS],
    modules,
    has_experts: false,
    gguf: Export::new("qwen35", keys),
};

pub(super) const DEFAULTS: &str = r#"{
    "num_key_value_heads": 4, "head_dim": 256, "max_position_embeddings": 32768, "partial_rotary_factor": 0.25,
    "full_attention_interval": 4, "linear_conv_kernel_dim": 4, "linear_num_key_heads": 16, "linear_key_head_dim": 128,
    "linear_num_value_heads": 32, "linear_value_head_dim": 128
}"#;

const ROPE: Rope = Rope { may_be_partial: true, ..Rope::PLAIN };

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    modules_with(config, &sizes, sizes.feed_forward(Bias::Never))
}

pub(super) fn modules_with(config: &Config<'_>, sizes: &Sizes, feed_forward: Vec<Module>) -> Result<Modules> {
    let layers = read_layers(config, sizes)?;
    let attention = attention(config, sizes)?;
    let delta_net = DeltaNet::read(config)?.modules(sizes.hidden());
    let norms = [
        sizes.norm("input_layernorm", "attn_norm"),
        sizes.norm("post_attention_layernorm", "post_attention_norm"),
    ];
    let norms = norms.map(Module::plus_one);
    let mut modules = sizes.model(move |layer| {
        let mixer = if layers.is_full(layer) { &attention } else { &delta_net };
        [&norms[..], mixer, &feed_forward].concat()
    });
    modules.outer = modules.outer.into_iter().map(Module::plus_one).collect();
    Ok(modules)
}

fn read_layers(config: &Config<'_>, sizes: &Sizes) -> Result<Layers> {
    let period = config.required("full_attention_interval", Config::count)?;
    Layers::periodic(config, sizes.layers, "linear_attention", period)
}

fn attention(config: &Config<'_>, sizes: &Sizes) -> Result<Vec<Module>> {
    let bias = Bias::beyond_gguf_if_set(config, "attention_bias")?;
    // Each head's queries are followed by its gate.
    let mut query = sizes.query();
    query.shape[0] *= 2;
    let projections =
        [query, sizes.key(), sizes.value(), sizes.attention_output()].map(|module| module.bias(bias));
    Ok([&projections[..], &sizes.head_norms().map(Module::plus_one)].concat())
}

pub(super) fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    sizes.set_keys(config, gguf)?;
    gguf.set_own("full_attention_interval", read_layers(config, &sizes)?.period(config, gguf)?);
    DeltaNet::read(config)?.set_keys(config, gguf)?;
    // The publisher's config has these, and transformers reads none.
    config.pass_over("mtp_* attn_output_gate output_gate_type");
    Axes::Interleaved.describe(&ROPE, config, sizes.head_width, gguf)
}

/// The sizes of a gated delta net, in which each key head serves several value heads.
struct DeltaNet {
    key_heads: u32,
    key_width: u32,
    value_heads: u32,
    value_width: u32,
    kernel: u32,
}

impl DeltaNet {
    fn read(config: &Config<'_>) -> Result<Self> {
        let count = |key| config.required(key, Config::count);
        let key_heads = count("linear_num_key_heads")?;
        let value_heads = count("linear_num_value_heads")?;
        if !value_heads.is_multiple_of(key_heads) {
            return Err(config
                .invalid(format_args!("{value_heads} value heads do not go with {key_heads} key heads")));
        }
        Ok(Self {
            key_heads,
            key_width: count("linear_key_head_dim")?,
            value_heads,
            value_width: count("linear_value_head_dim")?,
            kernel: count("linear_conv_kernel_dim")?,
        })
    }

    /// transformers has the value heads of each key head together. llama.cpp has the first of every key head, then the
    /// second of every one, and so on. So whatever there is for each value head is dealt out.
    fn modules(&self, hidden: u64) -> Vec<Module> {
        let heads = u64::from(self.value_heads);
        let width = u64::from(self.value_width);
        let values = heads * width;
        // Queries, keys and values.
        let channels = 2 * u64::from(self.key_heads) * u64::from(self.key_width) + values;

        let groups = u64::from(self.key_heads);
        let wide = HeadGroups { groups, heads_per_group: heads / groups, width };
        let by_head = move |values| Reorder::deal_last_rows(values, wide);
        let by_row = move |values| Reorder::deal_last_rows(values, HeadGroups { width: 1, ..wide });
        vec![
            Module::new("linear_attn.in_proj_qkv", "attn_qkv", &[channels, hidden]).then(by_head),
            Module::new("linear_attn.in_proj_z", "attn_gate", &[values, hidden]).then(by_head),
            Module::new("linear_attn.in_proj_a", "ssm_alpha", &[heads, hidden]).then(by_row),
            Module::new("linear_attn.in_proj_b", "ssm_beta", &[heads, hidden]).then(by_row),
            Module::new("linear_attn.conv1d", "ssm_conv1d", &[channels, 1, self.kernel.into()])
                .then(|kernel| Ok(Slice::squeezed(kernel)))
                .then(by_head),
            Module::new("linear_attn.dt_bias", "ssm_dt.bias", &[heads]).form(Form::Tensor).then(by_row),
            Module::new("linear_attn.A_log", "ssm_a", &[heads])
                .form(Form::Tensor)
                .then(by_row)
                .then(|logarithms| Ok(Mapped::by(logarithms, |logarithm| -libm::expf(logarithm)))),
            Module::new("linear_attn.norm", "ssm_norm", &[width]),
            Module::new("linear_attn.out_proj", "ssm_out", &[hidden, values])
                .then(move |values| Reorder::deal_columns(values, wide)),
        ]
    }

    fn set_keys(&self, config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
        if self.key_width != self.value_width {
            return Err(config.beyond_gguf(
                "\"linear_key_head_dim\" and \"linear_value_head_dim\" differ, and llama.cpp has one size for both",
            ));
        }
        gguf.set_own("ssm.conv_kernel", self.kernel);
        gguf.set_own("ssm.state_size", self.key_width);
        gguf.set_own("ssm.group_count", self.key_heads);
        gguf.set_own("ssm.time_step_rank", self.value_heads);
        gguf.set_own("ssm.inner_size", self.value_heads.saturating_mul(self.value_width));
        Ok(())
    }
}
