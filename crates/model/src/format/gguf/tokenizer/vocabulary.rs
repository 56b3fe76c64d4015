//! The tokens by id, and the merges.

use serde::Deserialize;

use super::added::Pieces;
use super::splitter::Style;
use crate::container::gguf::Value;
use crate::source::{AddedToken, Tokenizer};

/// Below that of any merge.
const UNMERGED_SCORE: f32 = -1e9;

/// As llama.cpp's `llama_token_type` numbers them.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Normal = 1,
    Unknown = 2,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    Byte = 6,
}

/// One token for each row of the embedding, all different.
pub(super) struct Vocabulary {
    tokens: Vec<(String, Kind)>,
    /// Each token's checksum and id, by checksum and then by text, so that a search seldom compares texts.
    sorted: Vec<(u32, u32)>,
}

impl Vocabulary {
    pub fn new(
        tokenizer: &Tokenizer,
        pieces: Pieces,
        added: &[AddedToken],
        style: Style,
        rows: u64,
    ) -> Result<Self, String> {
        let pieces = pieces.into_iter().map(|(text, id)| (id, Kind::Normal, text));
        let added = added.iter().map(|token| classify(token, style));

        let mut tokens = vec![(String::new(), Kind::Unused); rows as usize];
        for (id, kind, text) in pieces.chain(added) {
            let Some(slot) = tokens.get_mut(id as usize) else {
                return Err(format!(
                    "the token \"{text:.40}\" has the id {id}, but the token embedding has only {rows} rows; use this \
                     model's tokenizer, or resize the embedding"
                ));
            };
            let kind = match style {
                Style::SentencePiece if tokenizer.model.unk_token.as_ref() == Some(&text) => Kind::Unknown,
                Style::SentencePiece if is_byte(&text) => Kind::Byte,
                _ => kind,
            };
            *slot = (text, kind);
        }
        for (id, (text, kind)) in tokens.iter_mut().enumerate() {
            if *kind == Kind::Unused {
                *text = format!("[PAD{id}]");
            }
        }
        Self::indexed(tokens)
    }

    /// Fails if two tokens are the same.
    fn indexed(tokens: Vec<(String, Kind)>) -> Result<Self, String> {
        let text_of = |id: u32| tokens[id as usize].0.as_str();
        let order = |&(checksum, id): &(u32, u32), &(other_checksum, other): &(u32, u32)| {
            checksum.cmp(&other_checksum).then_with(|| text_of(id).cmp(text_of(other)))
        };
        let mut sorted: Vec<_> =
            (0..tokens.len() as u32).map(|id| (crc32fast::hash(text_of(id).as_bytes()), id)).collect();
        sorted.sort_by(order);
        if let Some(&[(_, a), (_, b)]) = sorted.windows(2).find(|pair| order(&pair[0], &pair[1]).is_eq()) {
            return Err(format!(
                "the ids {a} and {b} are both \"{:.40}\", which llama.cpp refuses; rename one",
                text_of(a)
            ));
        }
        Ok(Self { tokens, sorted })
    }

    pub fn id(&self, token: &str) -> Option<u32> {
        let wanted = crc32fast::hash(token.as_bytes());
        let order = |&(checksum, id): &(u32, u32)| {
            checksum.cmp(&wanted).then_with(|| self.text(id).cmp(&Some(token)))
        };
        self.sorted.binary_search_by(order).ok().map(|rank| self.sorted[rank].1)
    }

    pub fn text(&self, id: u32) -> Option<&str> {
        self.tokens.get(id as usize).map(|(text, _)| text.as_str())
    }

    /// The ordinary tokens, with their ids.
    pub fn pieces(&self) -> impl Iterator<Item = (usize, &str)> {
        let ordinary = self.tokens.iter().enumerate().filter(|(_, (_, kind))| *kind == Kind::Normal);
        ordinary.map(|(id, (text, _))| (id, text.as_str()))
    }

    pub fn unused(&self) -> usize {
        self.tokens.iter().filter(|(_, kind)| *kind == Kind::Unused).count()
    }

    pub fn tokens(&self) -> Value {
        Value::array(self.tokens.iter().map(|(text, _)| text.as_str()))
    }

    pub fn types(&self) -> Value {
        Value::array(self.tokens.iter().map(|&(_, kind)| kind as i32))
    }

    /// llama.cpp joins the pair that makes the best-scoring token, and `tokenizers` the pair of the earliest merge.
    /// So a token scores by the first merge that makes it.
    pub fn scores(&self, merges: &[Merge]) -> Vec<Option<f32>> {
        let mut scores = vec![None; self.tokens.len()];
        for (rank, merge) in merges.iter().enumerate().rev() {
            let token = match merge {
                Merge::Joined(text) => text.replacen(' ', "", 1),
                Merge::Pair(halves) => halves.concat(),
            };
            if let Some(id) = self.id(&token) {
                scores[id as usize] = Some(-(rank as f32));
            }
        }
        scores
    }
}

pub(super) fn pieces(tokenizer: &Tokenizer) -> Result<Pieces, String> {
    serde_json::from_str(tokenizer.model.vocab.get()).map_err(|error| format!("in its vocab, {error}"))
}

pub(super) fn score_array(scores: Vec<Option<f32>>) -> Value {
    Value::array(scores.into_iter().map(|score| score.unwrap_or(UNMERGED_SCORE)))
}

/// Its id, its kind and its text.
fn classify(AddedToken { id, content, special, .. }: &AddedToken, style: Style) -> (u32, Kind, String) {
    if *special == Some(true) || content.starts_with("<|") && content.ends_with("|>") {
        return (*id, Kind::Control, content.clone());
    }
    let text = match style {
        // llama.cpp finds these in the text before it marks spaces.
        Style::SentencePiece => content.replace('\u{2581}', " "),
        Style::ByteLevel => content.clone(),
    };
    (*id, Kind::UserDefined, text)
}

/// Such as `<0x0A>`.
fn is_byte(token: &str) -> bool {
    let digits = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
    digits.is_some_and(|digits| digits.len() == 2 && u8::from_str_radix(digits, 16).is_ok())
}

/// Older files have the first form.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a merge must be \"a b\" or [\"a\", \"b\"]")]
pub(super) enum Merge {
    Joined(String),
    Pair([String; 2]),
}

impl Merge {
    pub fn all(tokenizer: &Tokenizer) -> Result<Vec<Self>, String> {
        let json = tokenizer.model.merges.as_ref().map_or("[]", |merges| merges.get());
        let merges: Vec<Self> =
            serde_json::from_str(json).map_err(|error| format!("in its merges, {error}"))?;
        if merges.is_empty() {
            return Err("it has no merges, which a BPE tokenizer needs; download it again".to_owned());
        }
        Ok(merges)
    }

    /// With a space between the halves, so one inside a half takes its byte-level form.
    pub fn joined(merges: &[Self]) -> Value {
        let join = |merge: &Self| match merge {
            Self::Joined(text) => text.clone(),
            Self::Pair(halves) => halves.each_ref().map(|half| half.replace(' ', "\u{120}")).join(" "),
        };
        Value::array(merges.iter().map(join))
    }
}
