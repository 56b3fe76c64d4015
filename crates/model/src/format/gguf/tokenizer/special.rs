//! The tokens with a role, such as the one that ends a text.

use serde_json::Value;

use super::frame::{Edge, Frame};
use super::named::Named;
use super::vocabulary::Vocabulary;
use crate::base::{Result, list};
use crate::container::gguf;
use crate::source::file_names::{GENERATION_CONFIG, TOKENIZER_CONFIG};
use crate::source::{Config, Model, Tokenizer, TokenizerKeys};

/// llama.cpp stops at these by their names.
const KNOWN_ENDS: &[&str] =
    &["<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|endoftext|>", "<|end|>"];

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

    pub fn convert(&self, tokenizer: &Tokenizer, frame: &Frame, is_embedder: bool, keys: &mut TokenizerKeys) {
        let in_frame = |edge: Edge| edge.id().filter(|&id| self.vocabulary.text(id).is_some());
        let bos = in_frame(frame.opening).or(self.best("bos"));
        let eos = in_frame(frame.closing).or(self.best("eos"));
        let unknown = self.best("unk").or_else(|| self.vocabulary.id(tokenizer.model.unk_token.as_ref()?));
        // Where there is no first token, llama.cpp would take an ordinary one for it.
        for (role, id) in [("bos", bos.or(eos)), ("unknown", unknown), ("padding", self.best("pad"))] {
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
        if adds_eos && !is_embedder {
            keys.warn(
                "the tokenizer puts an end token after every text, as for training, so llama-completion, llama-perplexity \
                 and llama-imatrix will abort; to generate text, take that token out of the \"post_processor\" in \
                 tokenizer.json",
            );
        }
    }

    /// llama.cpp has three keys for end tokens, and Ollama's own engine reads only the first of those and a list.
    fn set_ends(&self, eos: u32, keys: &mut TokenizerKeys) {
        let mut others = self.all("eos");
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
