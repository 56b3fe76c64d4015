//! The tokens with a role, such as the one that ends a text.

use serde_json::Value;

use super::frame::{Edge, Frame};
use super::named::Named;
use super::style::Style;
use super::vocabulary::Vocabulary;
use crate::base::{Result, list};
use crate::container::gguf;
use crate::source::file_names::{GENERATION_CONFIG, TOKENIZER_CONFIG};
use crate::source::{Config, Model, Tokenizer, TokenizerKeys};

/// llama.cpp stops at these by their names.
const KNOWN_ENDS: &[&str] = &[
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end_of_text|>",
    "<|endoftext|>",
    "<|end|>",
    "<end_of_turn>",
    "<turn|>",
    "<|tool_response>",
];

/// These end Gemma's turns, though not every config says so.
const TURN_ENDS: [&str; 2] = ["<end_of_turn>", "<turn|>"];

/// The four files that give tokens their roles: two by their text, and two by their ids.
pub(super) struct Roles<'a> {
    named: &'a Named<'a>,
    config: &'a Config<'a>,
    generation: Config<'a>,
    vocabulary: &'a Vocabulary,
}

impl<'a> Roles<'a> {
    pub fn read(
        model: &'a Model,
        config: &'a Config<'a>,
        named: &'a Named<'a>,
        vocabulary: &'a Vocabulary,
    ) -> Result<Self> {
        let generation = model.config(GENERATION_CONFIG)?;
        Ok(Self { named, config, generation, vocabulary })
    }

    /// Only a model that `generates` text needs to end it.
    pub fn convert(
        &self,
        tokenizer: &Tokenizer,
        style: Style,
        frame: &Frame,
        generates: bool,
        keys: &mut TokenizerKeys,
    ) -> Result<(), String> {
        let is_known = |id: &u32| self.vocabulary.text(*id).is_some();
        let (first, last) = if style == Style::WordPiece { ("cls", "sep") } else { ("bos", "eos") };
        let bos = frame.opening.id().filter(is_known).or(self.best(first));
        let eos = frame.closing.id().filter(is_known).or(self.best(last));
        let own_unknown = tokenizer.model.unk_token.as_ref().and_then(|text| self.vocabulary.id(text));
        let unknown = tokenizer.model.unk_id.filter(is_known).or(self.best("unk")).or(own_unknown);
        if style == Style::WordPiece && [bos, eos, unknown].contains(&None) {
            return Err(format!(
                "llama.cpp needs tokens such as [CLS], [SEP] and [UNK], so name them as \"cls_token\", \"sep_token\" \
                 and \"unk_token\" in {TOKENIZER_CONFIG}"
            ));
        }
        // Where there is no first token, llama.cpp would take an ordinary one for it.
        let mut roles = vec![("bos", bos.or(eos)), ("unknown", unknown), ("padding", self.best("pad"))];
        if style == Style::WordPiece || frame.closing != Edge::Bare && frame.between > 1 {
            // The key is spelled so. In a pair, llama.cpp can put that token after the first text's end token.
            roles.extend([("seperator", eos), ("mask", self.best("mask"))]);
            keys.set("tokenizer.ggml.add_sep_token", frame.between > 1);
        }
        for (role, id) in roles {
            if let Some(id) = id {
                keys.set(&format!("tokenizer.ggml.{role}_token_id"), id);
            }
        }
        match eos {
            Some(eos) => self.set_ends(eos, keys),
            None => keys.warn(format!(
                "the model names no end token, so llama.cpp will stop at a wrong one; add its {TOKENIZER_CONFIG}"
            )),
        }

        let adds_eos = frame.closing != Edge::Bare && eos.is_some();
        keys.set("tokenizer.ggml.add_bos_token", frame.opening != Edge::Bare && bos.is_some());
        keys.set("tokenizer.ggml.add_eos_token", adds_eos);
        if adds_eos && generates {
            keys.warn(
                "the tokenizer puts an end token after every text, as for training, so llama-completion, llama-perplexity \
                 and llama-imatrix will abort; to generate text, take that token out of the \"post_processor\" in \
                 tokenizer.json",
            );
        }
        Ok(())
    }

    /// llama.cpp has three keys for end tokens, and Ollama's own engine reads only the first of those and a list.
    fn set_ends(&self, eos: u32, keys: &mut TokenizerKeys) {
        let mut others = self.all("eos");
        others.extend(TURN_ENDS.iter().filter_map(|text| self.vocabulary.id(text)));
        others.sort_unstable();
        others.dedup();
        others.retain(|&id| id != eos);
        if !others.is_empty() {
            let all: Vec<i32> = [eos].iter().chain(&others).map(|&id| id as i32).collect();
            keys.set("tokenizer.ggml.eos_token_ids", gguf::Value::array(all.into_iter()));
        }

        let text_of = |id: u32| self.vocabulary.text(id).unwrap_or_default();
        let mut unknown = others.into_iter().filter(|&id| !KNOWN_ENDS.contains(&text_of(id)));
        keys.set("tokenizer.ggml.eos_token_id", eos);
        for (role, id) in ["eot", "eom"].into_iter().zip(unknown.by_ref()) {
            keys.set(&format!("tokenizer.ggml.{role}_token_id"), id);
        }
        let beyond: Vec<&str> = unknown.map(text_of).collect();
        if !beyond.is_empty() {
            keys.warn(format!(
                "llama.cpp takes three end tokens from a file, so give it the others as stop words: {}",
                list(beyond)
            ));
        }
    }

    fn best(&self, role: &str) -> Option<u32> {
        self.all(role).first().copied()
    }

    /// The tokens of a role, from the best source first.
    fn all(&self, role: &str) -> Vec<u32> {
        let by_text = self.named.candidates(role).filter_map(|token| self.vocabulary.id(&token.content));
        let mut ids: Vec<u32> = by_text.collect();
        for file in [self.config, &self.generation] {
            match file.get(&format!("{role}_token_id")) {
                Some(Value::Array(list)) => ids.extend(list.iter().filter_map(|id| self.valid_id(id))),
                Some(id) => ids.extend(self.valid_id(id)),
                None => {}
            }
        }
        ids
    }

    fn valid_id(&self, id: &Value) -> Option<u32> {
        let id = id.as_f64().filter(|id| *id >= 0.0 && id.fract() == 0.0)? as u32;
        self.vocabulary.text(id).map(|_| id)
    }
}
