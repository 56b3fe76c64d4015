//! BERT: an encoder with learned positions, and a layer norm after each block. It gives a vector for each token, which
//! is pooled into an embedding, or goes through a classifier, as in a reranker.

use serde_json::Value;

use super::definition::{Export, Family, Head};
use super::description::Description;
use super::module::{Bias, Module, Modules};
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::container::gguf;
use crate::source::Config;
use crate::values::Slice;

pub(super) const FAMILY: Family = Family {
    model_type: "bert",
    vision_type: None,
    names: NAMES,
    defaults: &[r#"{
        "hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12,
        "max_position_embeddings": 512, "type_vocab_size": 2, "layer_norm_eps": 1e-12
    }"#],
    modules: |config| modules_from(config, 0),
    has_experts: false,
    gguf: Export {
        architecture: "bert",
        keys: |config, gguf| set_keys(config, 0, gguf),
        head: Head::Classifier(|config| classifier(config, "pooler.dense", "classifier")),
    },
};

pub(super) const NAMES: TensorNames = TensorNames {
    prefix: "bert.",
    may_be_nested: false,
    layers: "encoder.layer.",
    embedding: "embeddings.word_embeddings.weight",
    tied_by_default: true,
    transposed: false,
    buffers: &["embeddings.position_ids", "embeddings.token_type_ids"],
    drafter: None,
    heads: &["classifier", "cls.predictions.decoder", "cls.seq_relationship", "qa_outputs"],
    necks: &["cls.predictions.transform.dense", "bert.pooler.dense"],
};

/// In `enum llama_pooling_type`: the first token's vector goes through the classifier.
pub(super) const RANK: u32 = 4;

/// A name is made for each before the tensors are looked at.
const MAX_LABELS: u32 = 1 << 20;

/// A text starts at row `first_position` of the table of positions.
pub(super) fn modules_from(config: &Config<'_>, first_position: u32) -> Result<Modules> {
    let count = |key| config.required(key, Config::count).map(u64::from);
    let hidden = count("hidden_size")?;
    let inner = count("intermediate_size")?;
    let positions = u64::from(first_position)..count("max_position_embeddings")?;
    let outer = vec![
        Module::new("embeddings.position_embeddings", "position_embd", &[positions.end, hidden])
            .then(move |table| Ok(Slice::rows(table, positions.clone()))),
        Module::new("embeddings.token_type_embeddings", "token_types", &[count("type_vocab_size")?, hidden]),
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
    let layers = config.required("num_hidden_layers", Config::count)?;
    let layer = layer.map(|module| module.bias(Bias::Always));
    Ok(Modules { hidden, outer, layers, layer: Box::new(move |_| layer.to_vec()) })
}

/// A linear layer with tanh, and one that gives the scores, by their names in the source.
pub(super) fn classifier(
    config: &Config<'_>,
    first: &'static str,
    last: &'static str,
) -> Result<Vec<Module>> {
    let Some(labels) = labels(config)? else { return Ok(Vec::new()) };
    let hidden = config.required("hidden_size", Config::count)?.into();
    Ok(vec![
        Module::new(first, "cls", &[hidden, hidden]).bias(Bias::Always),
        Module::new(last, "cls.output", &[labels.len() as u64, hidden]).bias(Bias::Always),
    ])
}

/// Whether the model gives scores for a whole text.
pub(super) fn classifies(config: &Config<'_>) -> bool {
    let class = config.get("architectures").and_then(|classes| classes[0].as_str());
    class.is_some_and(|class| class.ends_with("ForSequenceClassification"))
}

/// In the order of their scores, if it has any.
fn labels(config: &Config<'_>) -> Result<Option<Vec<String>>> {
    if !classifies(config) {
        return Ok(None);
    }
    let names = config.get("id2label").and_then(Value::as_object);
    let listed = names.map(|names| names.len() as u32).filter(|&count| count > 0);
    let count = config.count("num_labels")?.or(listed).unwrap_or(2);
    if count > MAX_LABELS {
        return Err(config.invalid(format_args!("there are {count} labels, and the limit is {MAX_LABELS}")));
    }
    let label = |id: u32| match names.and_then(|names| names.get(&id.to_string())?.as_str()) {
        Some(name) => name.to_owned(),
        None => format!("LABEL_{id}"),
    };
    Ok(Some((0..count).map(label).collect()))
}

pub(super) fn set_keys(config: &Config<'_>, first_position: u32, gguf: &mut Description<'_>) -> Result<()> {
    config.insist("hidden_act", &["\"gelu\"", "\"gelu_new\"", "\"gelu_fast\"", "\"gelu_pytorch_tanh\""])?;
    config.insist("position_embedding_type", &["\"absolute\""])?;
    config.insist("is_decoder", &["false"])?;
    // Google's own configs have the first two, and the others are for the caller.
    config.pass_over("directionality pooler_* sbert_ce_default_activation_function sentence_transformers");

    let count = |key| config.required(key, Config::count);
    let hidden = count("hidden_size")?;
    let heads = count("num_attention_heads")?;
    if !hidden.is_multiple_of(heads) {
        return Err(config.invalid(format_args!("a width of {hidden} does not go with {heads} heads")));
    }
    let context = count("max_position_embeddings")?.saturating_sub(first_position);
    if context == 0 {
        return Err(
            config.invalid("\"pad_token_id\" leaves none of the \"max_position_embeddings\" to a text")
        );
    }
    let token_types = count("type_vocab_size")?;
    gguf.set_own("block_count", count("num_hidden_layers")?);
    gguf.set_own("context_length", context);
    gguf.set_own("embedding_length", hidden);
    gguf.set_own("feed_forward_length", count("intermediate_size")?);
    gguf.set_own("attention.head_count", heads);
    gguf.set_own("attention.layer_norm_epsilon", config.required("layer_norm_eps", Config::positive)? as f32);
    gguf.set_own("attention.causal", false);
    gguf.set("tokenizer.ggml.token_type_count", token_types);

    let Some(labels) = labels(config)? else { return Ok(()) };
    gguf.set_own("pooling_type", RANK);
    gguf.set_own("classifier.output_labels", gguf::Value::array(labels.iter().map(String::as_str)));
    if token_types > 1 {
        gguf.warn(
            "the model tells the two texts of a pair apart by their token types, and llama.cpp gives both the first \
             type, so the scores of pairs are not those of transformers",
        );
    }
    Ok(())
}
