//! What the rounding of each matrix costs, as far as its name and the model's sizes tell.
//!
//! The figures are the KL divergence that one weight adds, against one of `ffn_up`. They are geometric means over
//! SmolLM2-135M, granite-4.0-350m and GPT-2, from the survey of `fewbits-run` with plain rounding. By role, no model is
//! off by more than half.

use super::mix::SECOND_EMBEDDING;
use crate::family::{Description, EMBEDDING, Entry, OUTPUT};
use crate::recipe::Importance;

const QUERY: f64 = 1.1;
/// For each head that shares the key, or the value.
const KEY: f64 = 0.9;
const VALUE: f64 = 3.6;
const OTHERS: [(&str, f64); 4] =
    [("attn_output", 1.0), ("ffn_gate", 0.6), ("ffn_up", 1.0), ("ffn_down", 1.0)];
/// For a role that was not measured, such as those of Qwen3.5's linear attention.
const UNKNOWN: f64 = 2.0;

/// The first layer's feed-forward block finishes the embedding. It ranges from 1 to 8.
const FIRST_FEED_FORWARD: f64 = 2.6;
/// The last one writes straight into the head. It ranges from 1 to 16.
const LAST_FEED_FORWARD: f64 = 4.0;
/// The one `ffn_down` in which huge activations arise. Only an importance matrix shows which that is.
const HUGE_ACTIVATIONS: f64 = 10.0;

// Those of the tables are for a whole table, against all layers together.

/// It is 0.14 in Granite, and 0.42 in SmolLM2.
const HEAD: f64 = 0.25;
/// A layer norm leaves a large mean in a few of the head's inputs, as in GPT-2.
const HEAD_AFTER_LAYER_NORM: f64 = 29.0;
const TOKEN_EMBEDDING: f64 = 0.02;

/// One for each entry, in proportion to the divergence that it adds in any one type.
pub(super) fn expected(model: &Description<'_>, importance: Option<&Importance>) -> Vec<f64> {
    let count = |key| model.own_count(key).filter(|&count| count > 0).map(|count| count as f64);
    let ratio = |key, other| Some(count(key)? / count(other)?);
    let sharing = ratio("attention.head_count", "attention.head_count_kv").unwrap_or(1.0);
    let expert_share = ratio("expert_used_count", "expert_count").unwrap_or(1.0);
    let last = format!("blk.{}.ffn_", model.own_count("block_count").unwrap_or(0).saturating_sub(1));
    let loudest = importance.and_then(|importance| with_huge_activations(model, importance));

    let in_layer = |entry: &Entry<'_>| {
        let name = entry.name.as_str();
        let mut cost = by_role(name, sharing) * entry.shape().iter().product::<u64>() as f64;
        for (applies, factor) in [
            (name.contains("_exps."), expert_share),
            (name.starts_with("blk.0.ffn_"), FIRST_FEED_FORWARD),
            (name.starts_with(&last), LAST_FEED_FORWARD),
            (Some(name) == loudest, HUGE_ACTIVATIONS),
        ] {
            cost *= if applies { factor } else { 1.0 };
        }
        cost
    };
    let layers: f64 = model.entries.iter().filter(|entry| entry.name.starts_with("blk.")).map(in_layer).sum();
    let is_encoder = model.own("attention.causal") == Some(&false.into());
    let head = if model.entry("output_norm.bias").is_some() { HEAD_AFTER_LAYER_NORM } else { HEAD };
    let is_tied = !is_encoder && model.entry(OUTPUT).is_none();
    let cost = |entry: &Entry<'_>| match entry.name.as_str() {
        OUTPUT => head * layers,
        EMBEDDING if is_tied => head * layers,
        EMBEDDING | SECOND_EMBEDDING => TOKEN_EMBEDDING * layers,
        _ => in_layer(entry),
    };
    model.entries.iter().map(cost).collect()
}

/// So many heads are `sharing` each key.
fn by_role(name: &str, sharing: f64) -> f64 {
    let fused = (QUERY + KEY + VALUE) * sharing / (sharing + 2.0);
    let attention =
        [("attn_qkv.", fused), ("attn_q.", QUERY), ("attn_k.", KEY * sharing), ("attn_v.", VALUE * sharing)];
    let role = attention.iter().chain(&OTHERS).find(|(part, _)| name.contains(part));
    role.map_or(UNKNOWN, |&(_, cost)| cost)
}

/// The `ffn_down` in which one input stands out most, if that outweighs all its others together.
fn with_huge_activations<'a>(model: &'a Description<'_>, importance: &Importance) -> Option<&'a str> {
    let mut loudest = (1.0, None);
    for entry in model.entries.iter().filter(|entry| entry.name.ends_with("ffn_down.weight")) {
        let Some(columns) = importance.of(&entry.name).map(|experts| &experts[0]) else { continue };
        let peak = columns.iter().copied().fold(0.0, f32::max);
        let lead = peak / (columns.iter().sum::<f32>() - peak);
        if lead > loudest.0 {
            loudest = (lead, Some(entry.name.as_str()));
        }
    }
    loudest.1
}
