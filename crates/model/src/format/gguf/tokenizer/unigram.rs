//! SentencePiece's unigram model, as XLM-R has it: a score for each piece, and a compiled map that normalizes text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::pieces::Pieces;
use super::splitter::SPACE;
use crate::container::gguf;
use crate::source::{Tokenizer, TokenizerKeys};

/// The pieces, and their scores by id.
pub(super) fn pieces(tokenizer: &Tokenizer) -> serde_json::Result<(Pieces, Vec<Option<f32>>)> {
    let scored: Vec<(String, f32)> = serde_json::from_str(tokenizer.model.vocab.get())?;
    let scores = scored.iter().map(|&(_, score)| Some(score)).collect();
    Ok((Pieces::new(scored.into_iter().map(|(text, _)| text).zip(0..).collect()), scores))
}

/// Whether a step takes a run of spaces for one, or drops the spaces at an end of the text.
pub(super) fn squeezes(step: &Value) -> bool {
    let is_run = step["pattern"]["Regex"] == " {2,}" && (step["content"] == " " || step["content"] == SPACE);
    is_run || step["type"] == "WhitespaceSplit" || step["type"] == "Strip"
}

/// Whether only the words of a text count, and not the spaces around them.
pub(super) fn drops_spaces(tokenizer: &Tokenizer, class: &str) -> bool {
    let mut steps = tokenizer.normalizers().into_iter().chain(tokenizer.pre_tokenizers());
    class == "XLMRobertaTokenizer" || steps.any(|step| squeezes(step) && step["type"] != "Strip")
}

/// `adds_space` is whether the tokenizer puts a space before a text.
pub(super) fn convert(
    tokenizer: &Tokenizer,
    class: &str,
    adds_space: bool,
    keys: &mut TokenizerKeys,
) -> Result<(), String> {
    let drops_spaces = drops_spaces(tokenizer, class);
    keys.set("tokenizer.ggml.remove_extra_whitespaces", drops_spaces);
    if drops_spaces && !adds_space {
        keys.warn("llama.cpp puts a space before a text, and the tokenizer does not (add_prefix_space)");
    }
    match character_map(tokenizer)? {
        Some(map) => keys.set("tokenizer.ggml.precompiled_charsmap", gguf::Value::array(map.into_iter())),
        None if drops_spaces => keys.warn(
            "the tokenizer has no precompiled map, so llama.cpp does not take a line break or a tab for a space",
        ),
        None => {}
    }
    if tokenizer.model.byte_fallback == Some(true) {
        keys.warn(
            "the tokenizer spells an unknown character in bytes (byte_fallback), and llama.cpp gives the unknown token",
        );
    }
    Ok(())
}

/// A trie's size in bytes, that trie, and the texts that its leaves point to.
fn character_map(tokenizer: &Tokenizer) -> Result<Option<Vec<u8>>, String> {
    let text = tokenizer.normalizers().into_iter().find_map(|step| step["precompiled_charsmap"].as_str());
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(None) };
    let is_whole = |map: &Vec<u8>| {
        let Some((size, rest)) = map.split_first_chunk() else { return false };
        u64::from(u32::from_le_bytes(*size)) < rest.len() as u64 && rest.ends_with(&[0])
    };
    match STANDARD.decode(text).ok().filter(is_whole) {
        Some(map) => Ok(Some(map)),
        None => Err("its \"precompiled_charsmap\" is damaged; download it again".to_owned()),
    }
}
