//! The tokens that are looked for in a text before it is cut into pieces, from all the files that can list them.
//!
//! `AutoTokenizer` starts with those of `tokenizer.json`. Then it adds those that the configs list, and last those that
//! they only give a role. Whatever id a config names, a token that is not in the vocabulary gets the next free one.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::named::{LISTED_KEY, Named};
use super::pieces::Pieces;
use super::splitter::SPACE;
use super::style::Style;
use crate::base::{Result, list};
use crate::source::file_names::{ADDED_TOKENS, TOKENIZER_CONFIG, VOCABULARY};
use crate::source::{AddedToken, Config, Model, Tokenizer, TokenizerKeys};

/// What the classes that are made of `vocab.json` give a role by default.
const END_OF_TEXT: &str = "<|endoftext|>";

pub(super) struct Added {
    tokens: Vec<AddedToken>,
    /// Each token's place in that list.
    places: BTreeMap<String, usize>,
    next_id: u32,
    /// So many of the first are from `tokenizer.json`.
    from_the_file: usize,
    /// Those whose id in transformers may not be the one that was meant.
    in_doubt: Vec<String>,
}

impl Added {
    pub fn gather(
        model: &Model,
        tokenizer: &Tokenizer,
        settings: &Config<'_>,
        named: &Named<'_>,
        pieces: &Pieces,
    ) -> Result<Self> {
        let in_the_file = tokenizer.added_tokens.as_deref().unwrap_or_default();
        let mut added = Self {
            tokens: Vec::new(),
            places: BTreeMap::new(),
            next_id: pieces.len() as u32,
            from_the_file: in_the_file.len(),
            in_doubt: Vec::new(),
        };
        for token in in_the_file {
            added.number(token, pieces);
            added.push(token.clone());
        }
        for token in listed(model, settings)? {
            let id = added.number(&token, pieces);
            added.put(AddedToken { id, ..token });
        }

        added.give_roles(named.standard(), pieces);
        let known = added.tokens.len();
        added.give_roles(named.custom(), pieces);
        if let new @ [_, _, ..] = &added.tokens[known..] {
            added.in_doubt.extend(new.iter().map(|token| token.content.clone()));
        }
        added.give_roles(named.further(), pieces);
        if tokenizer.file == VOCABULARY && !settings.keys().contains_key("unk_token") {
            added.give_roles(
                vec![AddedToken { content: END_OF_TEXT.to_owned(), ..AddedToken::default() }],
                pieces,
            );
        }
        Ok(added)
    }

    /// Leaves out what the configs add beyond the `rows` of the token embedding. For a token of the tokenizer's own file
    /// that is an error, which the vocabulary gives.
    pub fn fit(
        mut self,
        rows: u64,
        style: Style,
        pieces: &Pieces,
        keys: &mut TokenizerKeys,
    ) -> Vec<AddedToken> {
        let is_rowless = |token: &AddedToken| u64::from(token.id) >= rows;
        let rowless = self.tokens.extract_if(self.from_the_file.., |token| is_rowless(token));
        let rowless: Vec<_> = rowless.filter(|token| !token.needs_no_row()).collect();
        self.tokens.retain(|token| !(is_rowless(token) && token.needs_no_row()));
        self.tokens.retain(|token| !(style.marks_spaces() && is_only_a_piece(token, pieces)));
        if !rowless.is_empty() {
            keys.warn(format!(
                "the configs add tokens that the embedding has no row for, so they are left out: {}",
                list(rowless.iter().map(|token| &token.content))
            ));
        }
        if !self.in_doubt.is_empty() {
            keys.warn(format!(
                "transformers numbers added tokens in a row, which can give these other ids than the tokenizer's files \
                 list, so check that they are the ones that the model was trained with: {}",
                list(self.in_doubt)
            ));
        }
        self.tokens
    }

    fn give_roles(&mut self, tokens: Vec<AddedToken>, pieces: &Pieces) {
        for token in tokens {
            let content = &token.content;
            // An ordinary piece such as "!" may stand in for padding, and llama.cpp would never print a special one.
            let is_marker = content.starts_with(['<', '[']) && content.len() > 2;
            match self.places.get(content) {
                Some(&place) if place >= self.from_the_file && is_marker => {
                    self.tokens[place].special = Some(true)
                }
                Some(_) => {}
                // No text holds this mark, and llama.cpp would look for a space in its place.
                None if content.contains(SPACE) && pieces.has(content) => {}
                None => {
                    let special = Some(is_marker || !pieces.has(content));
                    self.push(AddedToken { id: self.id_for(content, pieces), special, ..token });
                }
            }
        }
    }

    /// The id that transformers gives a token which is listed with one.
    fn number(&mut self, token: &AddedToken, pieces: &Pieces) -> u32 {
        let id = self.id_for(&token.content, pieces);
        if id != token.id {
            self.in_doubt.push(token.content.clone());
        }
        id
    }

    fn id_for(&self, content: &str, pieces: &Pieces) -> u32 {
        let known = self.places.get(content).map(|&place| self.tokens[place].id);
        known.or(pieces.id(content)).unwrap_or(self.next_id)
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

/// Such as Gemma's runs of spaces. They are looked for with their marks, which no text has, so only merging makes them.
fn is_only_a_piece(token: &AddedToken, pieces: &Pieces) -> bool {
    let is_literal = token.special != Some(true) && token.normalized != Some(true);
    is_literal && token.content.contains(SPACE) && pieces.has(&token.content)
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
        for (content, id) in model.json::<BTreeMap<String, u32>>(ADDED_TOKENS)?.unwrap_or_default() {
            tokens.push(AddedToken { id, content, ..AddedToken::default() });
        }
    }
    tokens.retain(|token| !token.content.is_empty());
    tokens.sort_by_key(|token| token.id);
    Ok(tokens)
}
