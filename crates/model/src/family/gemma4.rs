//! Gemma 4. Its full layers have wider heads than its sliding ones. The E models have a second embedding, with a part
//! for each layer, and their last layers take the keys and values of earlier ones. Others have experts beside the
//! feed-forward block.

use std::collections::BTreeMap;

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::experts::{self, Experts};
use super::gemma2;
use super::layers::{FULL, Layers, SLIDING};
use super::module::{Bias, ExpertForm, Form, Module, Modules};
use super::rope::{Rope, Rotation};
use super::rope_scaling::Scaling;
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::container::gguf::Value;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "gemma4_text",
    vision_type: Some("gemma4"),
    names: TensorNames { necks: &["model.per_layer_model_projection"], ..gemma2::NAMES },
    defaults: &[
        r#"{"max_position_embeddings": 131072, "sliding_window": 512, "hidden_size_per_layer_input": 256}"#,
        DEFAULTS,
        gemma2::DEFAULTS,
    ],
    modules,
    has_experts: false,
    gguf: Export::new("gemma4", keys),
};

pub(super) const UNIFIED: Family = Family {
    model_type: "gemma4_unified_text",
    vision_type: Some("gemma4_unified"),
    names: gemma2::NAMES,
    defaults: &[r#"{"max_position_embeddings": 262144, "sliding_window": 1024}"#, DEFAULTS, gemma2::DEFAULTS],
    ..FAMILY
};

const DEFAULTS: &str = r#"{
    "num_hidden_layers": 30, "global_head_dim": 512, "vocab_size_per_layer_input": 262144,
    "rope_parameters": {
        "sliding_attention": {"rope_theta": 1e4},
        "full_attention": {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6}
    }
}"#;

const PERIOD: u32 = 6;
const ROPE: Rope = Rope { scalings: &[Scaling::Proportional], ..Rope::PLAIN };
const FORM: ExpertForm = ExpertForm { is_fused: true, ..experts::FORM };

/// A model's sizes.
struct Gemma {
    sizes: Sizes,
    layers: Vec<Layer>,
    /// The width of a layer's part of the second embedding, or 0.
    input_width: u32,
    experts: Option<Experts>,
    bias: Bias,
}

struct Layer {
    sizes: Sizes,
    is_full: bool,
    /// Whether it takes the keys and values of an earlier layer.
    borrows: bool,
    /// Whether its keys are also its values.
    has_no_values: bool,
}

impl Gemma {
    fn read(config: &Config<'_>) -> Result<Self> {
        let sizes = Sizes::read(config)?;
        let has_experts = config.flag("enable_moe_block")? == Some(true);
        let experts = has_experts.then(|| Experts::read(config, "top_k_experts", "moe_intermediate_size"));
        config.pass_over("num_experts top_k_experts *_intermediate_size");
        Ok(Self {
            sizes,
            layers: read_layers(config, sizes)?,
            input_width: config.count_or_zero("hidden_size_per_layer_input")?,
            experts: experts.transpose()?,
            bias: Bias::beyond_gguf_if_set(config, "attention_bias")?,
        })
    }

    fn layer_modules(&self, layer: u32) -> Vec<Module> {
        let Layer { sizes, borrows, has_no_values, .. } = &self.layers[layer as usize];
        let [query_norm, key_norm] = sizes.head_norms();
        let unused_if =
            |is_unused: bool, module: Module| if is_unused { module.form(Form::Unused) } else { module };
        let mut modules = Vec::from(gemma2::norms(sizes));
        modules.extend([
            sizes.query().bias(self.bias),
            unused_if(*borrows, sizes.key().bias(self.bias)),
            unused_if(*borrows || *has_no_values, sizes.value().bias(self.bias)),
            sizes.attention_output().bias(self.bias),
            query_norm,
            unused_if(*borrows, key_norm),
            Module::new("layer_scalar", "layer_output_scale.weight", &[1]).form(Form::Tensor),
        ]);
        modules.extend(sizes.feed_forward(Bias::Never));

        let hidden = sizes.hidden();
        if let Some(experts) = self.experts {
            modules.extend(experts.modules("router.proj", "experts", FORM));
            modules.extend([
                Module::new("router.scale", "ffn_gate_inp.scale", &[hidden]).form(Form::Tensor),
                Module::new("router.per_expert_scale", "ffn_down_exps.scale", &[experts.count()])
                    .form(Form::Tensor),
                sizes.norm("post_feedforward_layernorm_1", "post_ffw_norm_1"),
                sizes.norm("pre_feedforward_layernorm_2", "pre_ffw_norm_2"),
                sizes.norm("post_feedforward_layernorm_2", "post_ffw_norm_2"),
            ]);
        }
        if self.input_width > 0 {
            let width = self.input_width.into();
            modules.extend([
                Module::new("per_layer_input_gate", "inp_gate", &[width, hidden]),
                Module::new("per_layer_projection", "proj", &[hidden, width]),
                sizes.norm("post_per_layer_input_norm", "post_norm"),
            ]);
        }
        modules
    }

    /// The one that llama.cpp has for all full layers, or for all sliding ones.
    fn head_width(&self, is_full: bool, config: &Config<'_>) -> Result<u32> {
        let of_kind = self.layers.iter().filter(|layer| layer.is_full == is_full);
        let mut widths = of_kind.map(|layer| layer.sizes.head_width);
        let first = widths.next().unwrap_or(self.sizes.head_width);
        if widths.any(|width| width != first) {
            return Err(config.beyond_gguf(
                "in llama.cpp all layers of one kind have heads of one width, and here they do not",
            ));
        }
        Ok(first)
    }

    /// transformers borrows from the last layer of the same kind that has its own keys. llama.cpp takes that to be the
    /// very last of them for a full layer, and the one before for a sliding one.
    fn count_borrowers(&self, config: &Config<'_>) -> Result<u32> {
        let (lenders, borrowers) = self.layers.split_at(self.layers.partition_point(|layer| !layer.borrows));
        if borrowers.is_empty()
            || matches!(lenders, [.., Layer { is_full: false, .. }, Layer { is_full: true, .. }])
        {
            return Ok(borrowers.len() as u32);
        }
        Err(config.beyond_gguf(
            "llama.cpp needs a sliding layer and a full one right before those of \"num_kv_shared_layers\"",
        ))
    }

    /// One number if all layers have the same, and else a list.
    fn by_layer(&self, size: fn(&Sizes) -> u32) -> Value {
        let sizes = self.layers.iter().map(|layer| size(&layer.sizes));
        let first = size(&self.layers[0].sizes);
        if sizes.clone().all(|size| size == first) {
            first.into()
        } else {
            Value::array(sizes.map(|size| size as i32))
        }
    }
}

fn read_layers(config: &Config<'_>, plain: Sizes) -> Result<Vec<Layer>> {
    let kinds = Layers::periodic(config, plain.layers, SLIDING, PERIOD)?;
    let first_borrower = plain.layers.saturating_sub(config.count_or_zero("num_kv_shared_layers")?);
    let doubles = config.flag("use_double_wide_mlp")? == Some(true);
    let keys_are_values = config.flag("attention_k_eq_v")? == Some(true);
    let full = Sizes {
        head_width: config.count("global_head_dim")?.unwrap_or(plain.head_width),
        key_heads: config
            .count("num_global_key_value_heads")?
            .filter(|_| keys_are_values)
            .unwrap_or(plain.key_heads),
        ..plain
    };
    let listed = read_listed_sizes(config, plain)?;

    let mut layers = Vec::new();
    for number in 0..plain.layers {
        // transformers makes the last layer a full one, whatever the config says.
        let is_full = kinds.is_full(number) || number + 1 == plain.layers;
        let mut sizes = match &listed {
            Some(listed) => listed.get(&number).copied().unwrap_or(plain),
            None if is_full => full,
            None => plain,
        };
        let borrows = number >= first_borrower;
        if borrows && doubles {
            sizes.inner *= 2;
        }
        layers.push(Layer {
            sizes: sizes.checked(config)?,
            is_full,
            borrows,
            has_no_values: is_full && keys_are_values,
        });
    }
    Ok(layers)
}

/// Where the publisher has the sizes of all full layers, transformers 5 saves those of each layer that differs.
fn read_listed_sizes(config: &Config<'_>, plain: Sizes) -> Result<Option<BTreeMap<u32, Sizes>>> {
    let key = "per_layer_config";
    let Some(listed) = config.object(key)? else { return Ok(None) };
    let mut sizes = BTreeMap::new();
    for number in listed.keys().keys() {
        let (Ok(layer), Some(own)) = (number.parse(), listed.object(number)?) else {
            return Err(config.invalid(format_args!(
                "\"{number:.40}\" in \"{key}\" must be a layer's number, with its settings"
            )));
        };
        let head_width = own.count("head_dim")?.unwrap_or(plain.head_width);
        let key_heads = own.count("num_key_value_heads")?.unwrap_or(plain.key_heads);
        if let Some(other) = own.unread(&[]).first() {
            return Err(config.unsupported(format_args!(
                "\"{key}\" sets \"{other:.60}\" for a layer, and only the number and the width of heads may differ; the \
                 format fewbits takes any model"
            )));
        }
        sizes.insert(layer, Sizes { head_width, key_heads, ..plain });
    }
    Ok(Some(sizes))
}

fn modules(config: &Config<'_>) -> Result<Modules> {
    let gemma = Gemma::read(config)?;
    let Gemma { sizes, input_width, .. } = gemma;
    let mut modules = sizes.model(move |layer| gemma.layer_modules(layer));
    if input_width > 0 {
        let rows = config.required("vocab_size_per_layer_input", Config::count)?.into();
        let all_layers = u64::from(sizes.layers) * u64::from(input_width);
        modules.outer.extend([
            Module::new("embed_tokens_per_layer", "per_layer_token_embd", &[rows, all_layers]),
            Module::new("per_layer_model_projection", "per_layer_model_proj", &[all_layers, sizes.hidden()]),
            Module::new("per_layer_projection_norm", "per_layer_proj_norm", &[input_width.into()]),
        ]);
    }
    Ok(modules)
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let gemma = Gemma::read(config)?;
    let full_width = gemma.head_width(true, config)?;
    let sliding_width = gemma.head_width(false, config)?;
    gemma2::set_sizes(config, &Sizes { head_width: full_width, ..gemma.sizes }, gguf)?;
    gguf.set_own("feed_forward_length", gemma.by_layer(|sizes| sizes.inner));
    gguf.set_own("attention.head_count_kv", gemma.by_layer(|sizes| sizes.key_heads));
    gguf.set_own("attention.shared_kv_layers", gemma.count_borrowers(config)?);
    config.insist("use_bidirectional_attention", &["\"vision\"", "false"])?;
    ROPE.describe_as(&Rotation::of_layers(config, FULL, "rope_theta")?, config, full_width, gguf)?;

    gguf.set_own("attention.sliding_window", config.required("sliding_window", Config::count)?);
    gguf.set_own(
        "attention.sliding_window_pattern",
        Value::array(gemma.layers.iter().map(|layer| !layer.is_full)),
    );
    for key in ["attention.key_length_swa", "attention.value_length_swa", "rope.dimension_count_swa"] {
        gguf.set_own(key, sliding_width);
    }
    Rotation::of_layers(config, SLIDING, "rope_theta")?.describe_sliding(gguf)?;

    // Without the key, llama.cpp has a cap of 30.
    gguf.set_own(
        "final_logit_softcapping",
        config.positive("final_logit_softcapping")?.unwrap_or(0.0) as f32,
    );
    gguf.set_own("embedding_length_per_layer_input", gemma.input_width);
    check_second_embedding(config)?;
    gemma.experts.map_or(Ok(()), |experts| experts.set_keys(config, gguf))
}

fn check_second_embedding(config: &Config<'_>) -> Result<()> {
    config.pass_over("vocab_size_per_layer_input");
    let rows = |name| config.shape_of(name)?.first();
    match (rows("embed_tokens.weight"), rows("embed_tokens_per_layer.weight")) {
        (Some(first), Some(second)) if first != second => Err(config.beyond_gguf(format_args!(
            "the token embedding has {first} rows and that for the layers {second}, where llama.cpp needs one for each \
             token in both; resize both"
        ))),
        _ => Ok(()),
    }
}
