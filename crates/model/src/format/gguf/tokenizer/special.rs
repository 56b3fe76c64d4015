//! The tokens with a role, such as the one that ends a text.

use serde_json::{Map, Value};

use super::file::Tokenizer;
use super::splitter::Style;
use super::vocabulary::Vocabulary;
use crate::base::Result;
use crate::source::{Config, Model, TokenizerKeys};

const SETTINGS: &str = "tokenizer_config.json";

/// llama.cpp stops at these by their names.
const KNOWN_ENDS: &[&str] =
    &["<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|endoftext|>", "<|end|>"];

type Object = Map<String, Value>;

/// The four files that give tokens their roles: two by their text, and two by their ids.
pub(super) struct Roles<'a> {
    pub settings: Object,
    token_map: Object,
    config: &'a Object,
    generation: Object,
    vocabulary: &'a Vocabulary,
}

impl<'a> Roles<'a> {
    pub fn read(model: &Model, config: &'a Config<'_>, vocabulary: &'a Vocabulary) -> Result<Self> {
        Ok(Self {
            settings: model.json(SETTINGS)?.unwrap_or_default(),
            token_map: model.json("special_tokens_map.json")?.unwrap_or_default(),
            config: &config.keys,
            generation: model.json("generation_config.json")?.unwrap_or_default(),
            vocabulary,
        })
    }

    pub fn convert(&self, tokenizer: &Tokenizer, style: Style, keys: &mut TokenizerKeys) {
        // The post-processor has the last word on what surrounds a text.
        let frame = tokenizer.post_processors().into_iter().find_map(|stage| stage["single"].as_array());
        let special = |piece: &Value| self.vocabulary.id(piece["SpecialToken"]["id"].as_str()?);
        let opening = frame.and_then(|pieces| special(pieces.first()?));
        let closing = frame.and_then(|pieces| special(pieces.last()?));
        let adds_bos = match frame {
            Some(_) => opening.is_some(),
            None => self.flag("add_bos_token").unwrap_or(style == Style::SentencePiece),
        };
        let adds_eos = match frame {
            Some(_) => closing.is_some(),
            None => self.flag("add_eos_token").unwrap_or(false),
        };

        let bos = opening.or(self.best("bos"));
        let eos = closing.or(self.best("eos"));
        let other_ends = self.other_ends(eos);
        let unknown = self.best("unk").or_else(|| self.vocabulary.id(tokenizer.model.unk_token.as_ref()?));
        let roles = [
            // Where there is none, llama.cpp would take an ordinary token for it.
            ("bos", bos.or(eos)),
            ("eos", eos),
            ("eot", other_ends.first().copied()),
            ("eom", other_ends.get(1).copied()),
            ("unknown", unknown),
            ("padding", self.best("pad")),
        ];
        for (role, id) in roles {
            if let Some(id) = id {
                keys.set(&format!("tokenizer.ggml.{role}_token_id"), id);
            }
        }
        keys.set("tokenizer.ggml.add_bos_token", adds_bos && bos.is_some());
        keys.set("tokenizer.ggml.add_eos_token", adds_eos && eos.is_some());
        if let Some(cleans) = self.flag("clean_up_tokenization_spaces") {
            keys.set("tokenizer.ggml.clean_spaces", cleans);
        }
        if eos.is_none() {
            keys.warnings.push(format!(
                "the model names no end token, so llama.cpp will stop at a wrong one; add its {SETTINGS}"
            ));
        }
    }

    /// The tokens besides `eos` that end a text, and that llama.cpp would not stop at by itself.
    fn other_ends(&self, eos: Option<u32>) -> Vec<u32> {
        let is_known = |id: u32| self.vocabulary.text(id).is_some_and(|text| KNOWN_ENDS.contains(&text));
        let mut ends = self.all("eos");
        ends.sort_unstable();
        ends.dedup();
        ends.retain(|&id| Some(id) != eos && !is_known(id));
        ends
    }

    fn best(&self, role: &str) -> Option<u32> {
        self.all(role).first().copied()
    }

    /// The tokens of a role, from the best source first.
    fn all(&self, role: &str) -> Vec<u32> {
        let mut ids = Vec::new();
        for file in [&self.settings, &self.token_map] {
            let text = file
                .get(&format!("{role}_token"))
                .and_then(|token| token.as_str().or(token["content"].as_str()));
            ids.extend(text.and_then(|text| self.vocabulary.id(text)));
        }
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

    fn flag(&self, key: &str) -> Option<bool> {
        self.settings.get(key).and_then(Value::as_bool)
    }
}
