//! The tokens that are looked for in a text before it is cut into pieces, from all the files that can list them.
//!
//! `AutoTokenizer` starts with those of `tokenizer.json`. Then it adds those that the configs list, and last those that
//! they only give a role. Whatever id a config names, a token that is not in the vocabulary gets the next free one.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::base::{Result, list};
use crate::source::file_names::{ADDED_TOKENS, TOKEN_MAP, TOKENIZER, TOKENIZER_CONFIG};
use crate::source::{AddedToken, Config, Model, Tokenizer, TokenizerKeys};

/// The tokens of the vocabulary proper, with their ids.
pub(super) type Pieces = BTreeMap<String, u32>;

const LISTED_KEY: &str = "added_tokens_decoder";

/// The keys that hold several tokens with a role. Those that hold one end in `_token`.
const ROLE_LISTS: [&str; 3] =
    ["additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens"];

/// What both classes that are made of `vocab.json` give a role by default.
const END_OF_TEXT: &str = "<|endoftext|>";

pub(super) struct Added {
    pub tokens: Vec<AddedToken>,
    /// Each token's place in that list.
    places: BTreeMap<String, usize>,
    next_id: u32,
}

impl Added {
    /// `rows` are those of the token embedding.
    pub fn gather(
        model: &Model,
        tokenizer: &Tokenizer,
        settings: &Config<'_>,
        pieces: &Pieces,
        rows: u64,
        keys: &mut TokenizerKeys,
    ) -> Result<Self> {
        let mut added = Self { tokens: Vec::new(), places: BTreeMap::new(), next_id: pieces.len() as u32 };
        let mut misnumbered = Vec::new();
        for token in tokenizer.added_tokens.iter().flatten() {
            if added.id_for(&token.content, pieces) != token.id {
                misnumbered.push(token.content.clone());
            }
            added.push(token.clone());
        }
        let from_the_file = added.tokens.len();

        let with_roles = tokens_with_roles(model, tokenizer, settings)?;
        for token in listed(model, settings)? {
            let id = added.id_for(&token.content, pieces);
            if id != token.id {
                misnumbered.push(token.content.clone());
            }
            added.put(AddedToken { id, ..token });
        }
        for content in with_roles {
            // An ordinary piece such as "!" may stand in for padding, and llama.cpp would never print a special one.
            let is_marker = content.starts_with(['<', '[']) && content.len() > 2;
            match added.places.get(&content) {
                Some(&place) if place >= from_the_file && is_marker => {
                    added.tokens[place].special = Some(true)
                }
                Some(_) => {}
                None => {
                    let special = Some(is_marker || !pieces.contains_key(&content));
                    let id = added.id_for(&content, pieces);
                    added.push(AddedToken { id, content, special, ..AddedToken::default() });
                }
            }
        }

        // A token of the tokenizer's own file that has no row is an error, which the vocabulary gives.
        let rowless: Vec<_> =
            added.tokens.extract_if(from_the_file.., |token| u64::from(token.id) >= rows).collect();
        if !rowless.is_empty() {
            keys.warn(format!(
                "the configs add tokens that the embedding has no row for, so they are left out: {}",
                list(rowless.iter().map(|token| &token.content))
            ));
        }
        if !misnumbered.is_empty() {
            keys.warn(format!(
                "transformers numbers added tokens in a row, which gives these other ids than the tokenizer's files list, \
                 so check that they are the ones that the model was trained with: {}",
                list(misnumbered)
            ));
        }
        Ok(added)
    }

    fn id_for(&self, content: &str, pieces: &Pieces) -> u32 {
        let known = self.places.get(content).map(|&place| self.tokens[place].id);
        known.or(pieces.get(content).copied()).unwrap_or(self.next_id)
    }

    fn push(&mut self, token: AddedToken) {
        self.next_id = self.next_id.max(token.id.saturating_add(1));
        self.places.insert(token.content.clone(), self.tokens.len());
        self.tokens.push(token);
    }

    /// The flags that a config has replace those of `tokenizer.json`, but a special token stays one.
    fn put(&mut self, token: AddedToken) {
        let Some(&place) = self.places.get(&token.content) else { return self.push(token) };
        let known = &mut self.tokens[place];
        known.special = known.special.max(token.special);
        known.lstrip = token.lstrip.or(known.lstrip);
        known.rstrip = token.rstrip.or(known.rstrip);
        known.single_word = token.single_word.or(known.single_word);
        known.normalized = token.normalized.or(known.normalized);
    }
}

/// By their ids. The older file counts only where the config has no list.
fn listed(model: &Model, settings: &Config<'_>) -> Result<Vec<AddedToken>> {
    let mut tokens = Vec::new();
    if let Some(listed) = settings.object(LISTED_KEY)? {
        for (id, token) in listed.keys() {
            let (Ok(id), Ok(token)) = (id.parse(), AddedToken::deserialize(token)) else {
                let cause = format!(
                    "\"{id:.40}\" in \"{LISTED_KEY}\" must be an id, with a token that has a \"content\""
                );
                return Err(model.invalid(TOKENIZER_CONFIG, cause));
            };
            tokens.push(AddedToken { id, ..token });
        }
    } else {
        for (content, id) in model.json::<Pieces>(ADDED_TOKENS)?.unwrap_or_default() {
            tokens.push(AddedToken { id, content, ..AddedToken::default() });
        }
    }
    tokens.retain(|token| !token.content.is_empty());
    tokens.sort_by_key(|token| token.id);
    Ok(tokens)
}

/// In the order in which transformers adds them.
fn tokens_with_roles(model: &Model, tokenizer: &Tokenizer, settings: &Config<'_>) -> Result<Vec<String>> {
    let token_map = model.config(TOKEN_MAP)?;
    let files = if settings.get(LISTED_KEY).is_some() { vec![settings] } else { vec![&token_map, settings] };
    let find = |key: &str| files.iter().find_map(|file| file.get(key));

    let standard = ["bos", "eos", "unk", "sep", "pad", "cls", "mask"].map(|role| format!("{role}_token"));
    let mut others: Vec<&String> = settings.keys().keys().filter(|key| key.ends_with("_token")).collect();
    others.sort_unstable();
    let mut tokens: Vec<&Value> = standard.iter().chain(others).filter_map(|key| find(key)).collect();
    for several in ROLE_LISTS.into_iter().filter_map(find) {
        tokens.extend(several.as_array().into_iter().flatten());
        tokens.extend(several.as_object().into_iter().flat_map(|named| named.values()));
    }
    let mut texts: Vec<&str> =
        tokens.into_iter().filter_map(text_of).filter(|text| !text.is_empty()).collect();
    if tokenizer.file != TOKENIZER && !settings.keys().contains_key("unk_token") {
        texts.push(END_OF_TEXT);
    }
    Ok(texts.into_iter().map(str::to_owned).collect())
}

/// A config has a token as its text, or as an object with its flags.
pub(super) fn text_of(token: &Value) -> Option<&str> {
    token.as_str().or(token["content"].as_str())
}
