//! BERT, as a checkpoint for transformers.

use super::definition::Family;
use super::module::{Bias, Module, Modules};
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "bert",
    names: TensorNames {
        prefix: "bert.",
        layers: "encoder.layer.",
        embedding: "embeddings.word_embeddings.weight",
        tied_by_default: true,
        transposed: false,
        buffers: &["embeddings.position_ids"],
        heads: &["classifier", "cls.predictions.decoder", "cls.seq_relationship", "qa_outputs"],
        necks: &["cls.predictions.transform.dense", "bert.pooler.dense"],
    },
    modules,
    gguf: None,
};

fn modules(config: &Config<'_>) -> Result<Modules> {
    let count = |key, default| config.count(key).map(|count| u64::from(count.unwrap_or(default)));
    let hidden = count("hidden_size", 768)?;
    let inner = count("intermediate_size", 3072)?;
    let outer = vec![
        Module::new(
            "embeddings.position_embeddings",
            "position_embd",
            &[count("max_position_embeddings", 512)?, hidden],
        ),
        Module::new(
            "embeddings.token_type_embeddings",
            "token_types",
            &[count("type_vocab_size", 2)?, hidden],
        ),
        Module::new("embeddings.LayerNorm", "token_embd_norm", &[hidden]).bias(Bias::Always),
    ];
    let layer = [
        Module::new("attention.self.query", "attn_q", &[hidden, hidden]),
        Module::new("attention.self.key", "attn_k", &[hidden, hidden]),
        Module::new("attention.self.value", "attn_v", &[hidden, hidden]),
        Module::new("attention.output.dense", "attn_output", &[hidden, hidden]),
        Module::new("attention.output.LayerNorm", "attn_output_norm", &[hidden]),
        Module::new("intermediate.dense", "ffn_up", &[inner, hidden]),
        Module::new("output.dense", "ffn_down", &[hidden, inner]),
        Module::new("output.LayerNorm", "layer_output_norm", &[hidden]),
    ];
    let layers = config.count("num_hidden_layers")?.unwrap_or(12);
    Ok(Modules { hidden, outer, layers, layer: layer.map(|module| module.bias(Bias::Always)).into() })
}
