//! BERT's tokenizer. llama.cpp has its steps compiled in, and marks the pieces that start a word, not those that go on.

use std::collections::BTreeSet;

use serde_json::Value;

use super::splitter::SPACE;
use super::vocabulary::Vocabulary;
use crate::base::list;
use crate::source::{AddedToken, Config, Tokenizer, TokenizerKeys};

/// The scripts from Devanagari to Tibetan, whose vowels are combining marks, and the letters of Korean syllables.
const DECOMPOSED_SCRIPTS: [std::ops::RangeInclusive<char>; 2] =
    ['\u{900}'..='\u{fff}', '\u{1100}'..='\u{11ff}'];

/// The options of `BertNormalizer`.
pub(super) struct Normalizer {
    lowercases: bool,
    strips_accents: bool,
    parts_chinese: bool,
}

impl Normalizer {
    pub fn of(tokenizer: &Tokenizer, settings: &Config<'_>, class: &str) -> Self {
        let step = tokenizer.normalizers().into_iter().find(|step| step["type"] == "BertNormalizer");
        // This class builds the step anew from its settings, and any other ignores them.
        let by_class = class == "BertTokenizer";
        let option = |in_step: &str, in_settings: &str| {
            let value = if by_class { settings.get(in_settings) } else { step.map(|step| &step[in_step]) };
            value.and_then(Value::as_bool)
        };
        let lowercases = option("lowercase", "do_lower_case").unwrap_or(by_class);
        Self {
            lowercases,
            strips_accents: option("strip_accents", "strip_accents").unwrap_or(lowercases),
            parts_chinese: option("handle_chinese_chars", "tokenize_chinese_chars").unwrap_or(by_class),
        }
    }

    pub fn convert(&self, vocabulary: &Vocabulary, added: &[AddedToken], keys: &mut TokenizerKeys) {
        keys.set("tokenizer.ggml.normalizer.lowercase", self.lowercases);
        keys.set("tokenizer.ggml.normalizer.strip_accents", self.strips_accents);
        let kept = match (self.lowercases, self.strips_accents) {
            (true, true) => None,
            (true, false) => Some("accents"),
            (false, true) => Some("upper case"),
            (false, false) => Some("upper case and accents"),
        };
        let is_decomposed = |letter| DECOMPOSED_SCRIPTS.iter().any(|script| script.contains(&letter));
        if let Some(kept) = kept {
            keys.warn(format!(
                "the tokenizer keeps {kept}, and llama.cpp build 9222 does not, so it gives other tokens; use a build \
                 that reads \"tokenizer.ggml.normalizer.lowercase\" and \"strip_accents\", which the file has"
            ));
        } else if vocabulary.pieces().any(|(_, text)| text.contains(is_decomposed)) {
            keys.warn(
                "llama.cpp strips accents in a simpler way than the tokenizer, so it gives other tokens for Korean, \
                 and for scripts with combining marks such as Devanagari and Thai",
            );
        }
        if !self.parts_chinese {
            keys.warn("llama.cpp makes a word of each Chinese character, and the tokenizer does not");
        }
        let in_any_case = added.iter().filter(|token| self.lowercases && token.normalized == Some(true));
        let in_any_case: Vec<&String> =
            in_any_case.filter(|token| token.special != Some(true)).map(|token| &token.content).collect();
        if !in_any_case.is_empty() {
            keys.warn(format!(
                "the tokenizer finds these added tokens in upper and lower case, and llama.cpp only as they are \
                 written: {}",
                list(in_any_case)
            ));
        }
    }
}

/// Gives a piece as llama.cpp spells it: `play` as `▁play`, and `##ing` as `ing`.
pub(super) fn speller<'a>(tokenizer: &'a Tokenizer, added: &'a [AddedToken]) -> impl Fn(&str) -> String + 'a {
    let prefix = tokenizer.model.continuing_subword_prefix.as_deref().unwrap_or("##");
    let added: BTreeSet<&str> = added.iter().map(|token| token.content.as_str()).collect();
    move |piece| match piece.strip_prefix(prefix) {
        // Without its prefix it would be taken for another token, or for the start of every word.
        Some(rest) if rest.is_empty() || rest.starts_with(SPACE) || added.contains(rest) => piece.to_owned(),
        Some(rest) => rest.to_owned(),
        None => format!("{SPACE}{piece}"),
    }
}
