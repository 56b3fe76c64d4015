//! Where a tokenizer in SentencePiece's style puts a space that the text lacks. llama.cpp puts one at the start and
//! after every added token, or none at all.

use serde_json::Value;

use super::splitter::SPACE;
use super::vocabulary::Vocabulary;
use crate::base::list;
use crate::source::{AddedToken, Config, Tokenizer, TokenizerKeys};

pub(super) struct Spaces {
    prefix: Prefix,
    /// Whether a text is cut at each space, so that no token can span one.
    splits: bool,
    /// Whether a normalizer puts the space there, which it also does to the added tokens that are `normalized`.
    by_normalizer: bool,
}

#[derive(PartialEq)]
enum Prefix {
    Never,
    First,
    Always,
}

impl Spaces {
    pub fn of(tokenizer: &Tokenizer, settings: &Config<'_>, class: &str) -> Self {
        let flag = |key| settings.get(key).and_then(Value::as_bool);
        // These classes take only the vocabulary from their file, and the rest from their settings.
        if ["LlamaTokenizer", "CodeLlamaTokenizer"].contains(&class) {
            let prefix = match (flag("add_prefix_space"), flag("legacy")) {
                (Some(false), _) => Prefix::Never,
                (_, Some(true)) if class == "LlamaTokenizer" => Prefix::Always,
                _ => Prefix::First,
            };
            return Self { prefix, splits: false, by_normalizer: false };
        }
        if class == "GemmaTokenizer" {
            return Self { prefix: Prefix::Never, splits: false, by_normalizer: false };
        }
        if class == "XLMRobertaTokenizer" {
            let prefix = if flag("add_prefix_space") == Some(false) { Prefix::Never } else { Prefix::Always };
            return Self { prefix, splits: true, by_normalizer: false };
        }
        let by_normalizer = tokenizer.normalizers().iter().any(|step| step["type"] == "Prepend");
        let metaspace = tokenizer.pre_tokenizers().into_iter().find(|step| step["type"] == "Metaspace");
        let prefix = match metaspace {
            _ if by_normalizer => Prefix::Always,
            Some(step) if step["prepend_scheme"] == "never" || step["add_prefix_space"] == false => {
                Prefix::Never
            }
            Some(step) if step["prepend_scheme"] == "first" => Prefix::First,
            Some(_) => Prefix::Always,
            None => Prefix::Never,
        };
        Self { prefix, splits: metaspace.is_some_and(|step| step["split"] != false), by_normalizer }
    }

    pub fn adds_one(&self) -> bool {
        self.prefix != Prefix::Never
    }

    pub fn convert(&self, vocabulary: &Vocabulary, added: &[AddedToken], keys: &mut TokenizerKeys) {
        keys.set("tokenizer.ggml.add_space_prefix", self.adds_one());
        if self.prefix == Prefix::First {
            keys.warn(
                "the tokenizer puts a space only before a text that starts without one (its prepend_scheme is \"first\", \
                 or \"legacy\" is false); llama.cpp puts one before any text, and after each special token too",
            );
        }
        if self.splits && vocabulary.pieces().any(|(_, text)| text.match_indices(SPACE).any(|(at, _)| at > 0))
        {
            keys.warn(
                "the tokenizer cuts a text at each space, and llama.cpp also makes tokens that span one",
            );
        }
        let normalized = added.iter().filter(|token| self.by_normalizer && token.normalized == Some(true));
        let normalized: Vec<&String> = normalized.map(|token| &token.content).collect();
        if !normalized.is_empty() {
            keys.warn(format!(
                "the tokenizer finds these added tokens only after a space, as they are \"normalized\", and llama.cpp \
                 finds them anywhere: {}",
                list(normalized)
            ));
        }
        let is_literal = |token: &&AddedToken| {
            token.special != Some(true) && !(self.by_normalizer && token.normalized == Some(true))
        };
        let marked: Vec<&String> = added
            .iter()
            .filter(is_literal)
            .map(|token| &token.content)
            .filter(|text| text.contains(SPACE))
            .collect();
        if !marked.is_empty() {
            keys.warn(format!(
                "the tokenizer looks for these added tokens as they are written, and llama.cpp with a space for each \
                 \"{SPACE}\": {}",
                list(marked)
            ));
        }
    }
}
