//! The flags of added tokens. GGUF has no key for them, but llama.cpp gives those of Phi-3 to a model that is so named.

use super::vocabulary::Vocabulary;
use crate::base::list;
use crate::source::{AddedToken, TokenizerKeys};

/// Under that name llama.cpp drops the white space after every added token but these.
const PHI3_KEEPERS: [&str; 3] = ["<unk>", "<s>", "<|endoftext|>"];

/// Whether the name would make the chat's tokens right. Without any of the tokens that it expects, llama.cpp would not
/// load the file.
pub(super) fn are_like_phi3(added: &[AddedToken], vocabulary: &Vocabulary) -> bool {
    let strips_in_chat =
        added.iter().any(|token| token.content == "<|assistant|>" && token.rstrip == Some(true));
    strips_in_chat && PHI3_KEEPERS.iter().chain(&["</s>"]).all(|token| vocabulary.id(token).is_some())
}

/// For a tokenizer to which the white space beside a token matters.
pub(super) fn check_strips(added: &[AddedToken], keys: &mut TokenizerKeys) {
    let is_phi3 = keys.needs_phi3_name;
    let llama_cpp_strips = |token: &AddedToken| is_phi3 && !PHI3_KEEPERS.contains(&token.content.as_str());
    let mut warn = |differs: &dyn Fn(&AddedToken) -> bool, difference| warn(added, differs, difference, keys);
    warn(
        &|token| token.lstrip == Some(true),
        "the tokenizer drops white space before these tokens (lstrip), and llama.cpp keeps it",
    );
    warn(
        &|token| token.rstrip == Some(true) && !llama_cpp_strips(token),
        "the tokenizer drops white space after these tokens (rstrip), and llama.cpp keeps it",
    );
    warn(
        &|token| token.rstrip != Some(true) && llama_cpp_strips(token),
        "llama.cpp drops white space after these tokens, as after Phi-3's own, and the tokenizer keeps it",
    );
}

pub(super) fn check_words(added: &[AddedToken], keys: &mut TokenizerKeys) {
    warn(
        added,
        &|token| token.single_word == Some(true),
        "the tokenizer finds these tokens only as whole words (single_word), and llama.cpp also inside others",
        keys,
    );
}

fn warn(
    added: &[AddedToken],
    differs: &dyn Fn(&AddedToken) -> bool,
    difference: &str,
    keys: &mut TokenizerKeys,
) {
    let texts: Vec<&String> =
        added.iter().filter(|token| differs(token)).map(|token| &token.content).collect();
    if !texts.is_empty() {
        keys.warn(format!("{difference}: {}", list(texts)));
    }
}
