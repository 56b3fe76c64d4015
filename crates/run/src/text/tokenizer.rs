//! Tokenizes by the keys that a GGUF file has or will have, so that every kind of source gives the same tokens.

use std::collections::HashMap;
use std::fmt::Display;

use fewbits_model::{Error, ErrorKind, Network, Result};
use serde_json::{Value, json};
use tokenizers::EncodeOptions;

const SPACE: &str = "\u{2581}";

// Of `tokenizer.ggml.token_type`.
const NORMAL: f64 = 1.0;
const CONTROL: f64 = 3.0;
const USER_DEFINED: f64 = 4.0;

/// The token that all of a model's texts start with.
pub(super) fn opening(network: &Network) -> Option<u32> {
    let adds_one =
        flag(network, "add_bos_token").unwrap_or(network.text("tokenizer.ggml.model") == Some("llama"));
    network.numbers("tokenizer.ggml.bos_token_id").first().filter(|_| adds_one).map(|&id| id as u32)
}

pub(super) fn encode(network: &Network, text: &str) -> Result<Vec<u32>> {
    let description = describe(network)?.to_string();
    let tokenizer = tokenizers::from_str(&description).map_err(unusable)?;
    let encodings = tokenizer.encode(text, &EncodeOptions::default()).wait().map_err(unusable)?;
    let count = network.texts("tokenizer.ggml.tokens").len();
    Ok(encodings[0].ids().iter().copied().filter(|&token| (token as usize) < count).collect())
}

/// As `tokenizer.json` would.
fn describe(network: &Network) -> Result<Value> {
    let tokens = network.texts("tokenizer.ggml.tokens");
    let types = network.numbers("tokenizer.ggml.token_type");
    let mut ids = HashMap::new();
    for (id, &token) in tokens.iter().enumerate() {
        ids.entry(token).or_insert(id);
    }
    let kind = network.text("tokenizer.ggml.model").unwrap_or_default();
    // The tokenizer insists on a token for each byte. Those that a vocabulary lacks come after it, and are dropped.
    let bytes = byte_tokens(kind);
    let lacking = Vec::from_iter(bytes.iter().map(String::as_str).filter(|byte| !ids.contains_key(byte)));
    ids.extend(lacking.into_iter().zip(tokens.len()..));
    let added = tokens
        .iter()
        .zip(&types)
        .filter(|(token, kind)| !token.is_empty() && [CONTROL, USER_DEFINED].contains(kind));
    let added = added.map(|(token, _)| {
        json!({"id": ids[token], "content": token, "special": false, "normalized": false, "single_word": false, "lstrip": false, "rstrip": false})
    });
    let mut description = json!({"version": "1.0", "added_tokens": Vec::from_iter(added), "model": {"type": "BPE", "vocab": ids}});

    let merges = match kind {
        "gpt2" | "gemma4" => listed_merges(network),
        "llama" => merges_by_score(&tokens, &types, &network.numbers("tokenizer.ggml.scores"), &ids),
        _ => return Err(unusable(format_args!("it is of the kind \"{kind:.20}\""))),
    };
    description["model"]["merges"] = json!(merges);
    if kind == "gpt2" {
        let (cuts, takes_whole_words) =
            Network::cutting(network.text("tokenizer.ggml.pre").unwrap_or_default());
        description["pre_tokenizer"] = cuts;
        description["model"]["ignore_merges"] = takes_whole_words.into();
    } else {
        let mut steps = vec![json!({"type": "Replace", "pattern": {"String": " "}, "content": SPACE})];
        if flag(network, "add_space_prefix").unwrap_or(kind == "llama") {
            steps.insert(0, json!({"type": "Prepend", "prepend": SPACE}));
        }
        description["normalizer"] = json!({"type": "Sequence", "normalizers": steps});
        description["model"]["byte_fallback"] = true.into();
    }
    Ok(description)
}

fn byte_tokens(kind: &str) -> Vec<String> {
    if kind != "gpt2" {
        return (0..=u8::MAX).map(|byte| format!("<0x{byte:02X}>")).collect();
    }
    // A byte that prints stands for itself, and the 68 others for the letters after Latin-1.
    ('!'..='~').chain('¡'..='¬').chain('®'..='\u{143}').map(String::from).collect()
}

fn listed_merges(network: &Network) -> Vec<(&str, &str)> {
    network.texts("tokenizer.ggml.merges").into_iter().filter_map(|merge| merge.split_once(' ')).collect()
}

/// SentencePiece joins any two tokens that make a third, and the third with the highest score first.
fn merges_by_score<'a>(
    tokens: &[&'a str],
    types: &[f64],
    scores: &[f64],
    ids: &HashMap<&str, usize>,
) -> Vec<(&'a str, &'a str)> {
    let mut ranked =
        Vec::from_iter(tokens.iter().zip(types).zip(scores).filter(|((_, kind), _)| **kind == NORMAL));
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let splits = ranked
        .into_iter()
        .flat_map(|((token, _), _)| token.char_indices().skip(1).map(|(at, _)| token.split_at(at)));
    splits.filter(|(left, right)| ids.contains_key(left) && ids.contains_key(right)).collect()
}

fn flag(network: &Network, name: &str) -> Option<bool> {
    network.numbers(&format!("tokenizer.ggml.{name}")).first().map(|&value| value != 0.0)
}

fn unusable(cause: impl Display) -> Error {
    ErrorKind::UnsupportedModel.because(format!("fewbits cannot run this model's tokenizer: {cause}"))
}
