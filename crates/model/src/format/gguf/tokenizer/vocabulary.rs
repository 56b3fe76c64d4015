//! The tokens by id.

use super::index::Index;
use super::pieces::Pieces;
use super::splitter::SPACE;
use super::style::Style;
use super::unigram;
use crate::container::gguf::Value;
use crate::source::{AddedToken, Tokenizer};

/// Below that of any merge or piece.
const LOWEST_SCORE: f32 = -1e9;

/// llama.cpp's parser of Gemma 4's answers must see these, and a control token is never printed.
const GEMMA4_MARKERS: [&str; 7] = [
    "<|channel>",
    "<channel|>",
    "<|tool_call>",
    "<tool_call|>",
    "<|tool_response>",
    "<tool_response|>",
    "<|\"|>",
];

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
    index: Index,
}

impl Vocabulary {
    pub fn new(
        tokenizer: &Tokenizer,
        pieces: Pieces,
        added: &[AddedToken],
        style: Style,
        rows: u64,
    ) -> Result<Self, String> {
        let piece_count = pieces.len();
        let pieces = pieces.into_list().into_iter().map(|(text, id)| (id, Kind::Normal, text));
        let added = added.iter().map(|token| classify(token, style));

        let mut tokens = vec![(String::new(), Kind::Unused); rows as usize];
        for (place, (id, kind, text)) in pieces.chain(added).enumerate() {
            let Some(slot) = tokens.get_mut(id as usize) else {
                return Err(format!(
                    "the token \"{text:.40}\" has the id {id}, but the token embedding has only {rows} rows; use this \
                     model's tokenizer, or resize the embedding"
                ));
            };
            // Which of two pieces keeps their id must not depend on their order in the file.
            if place < piece_count && text < slot.0 {
                continue;
            }
            let kind = match style {
                Style::Unigram if tokenizer.model.unk_id == Some(id) => Kind::Unknown,
                _ if !style.has_byte_tokens() => kind,
                _ if tokenizer.model.unk_token.as_ref() == Some(&text) => Kind::Unknown,
                _ if is_byte(&text) => Kind::Byte,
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

    /// The same, with each ordinary token as `spell` gives it.
    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> Result<Self, String> {
        let spelled = |(text, kind): &(String, Kind)| match kind {
            Kind::Normal => (spell(text), *kind),
            _ => (text.clone(), *kind),
        };
        Self::indexed(self.tokens.iter().map(spelled).collect())
    }

    /// Fails if two tokens are the same.
    fn indexed(tokens: Vec<(String, Kind)>) -> Result<Self, String> {
        let text_of = |id: u32| tokens[id as usize].0.as_str();
        let index = Index::new(tokens.len(), &text_of);
        if let Some([a, b]) = index.repeats(&text_of).next() {
            return Err(format!(
                "the ids {a} and {b} are both \"{:.40}\", which llama.cpp refuses; rename one",
                text_of(a)
            ));
        }
        Ok(Self { tokens, index })
    }

    pub fn id(&self, token: &str) -> Option<u32> {
        self.index.place_of(token, &|id| &self.tokens[id as usize].0)
    }

    pub fn text(&self, id: u32) -> Option<&str> {
        self.tokens.get(id as usize).map(|(text, _)| text.as_str())
    }

    /// The ordinary tokens, with their ids.
    pub fn pieces(&self) -> impl Iterator<Item = (usize, &str)> {
        let ordinary = self.tokens.iter().enumerate().filter(|(_, (_, kind))| *kind == Kind::Normal);
        ordinary.map(|(id, (text, _))| (id, text.as_str()))
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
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

    /// `scores` are by id, and may end early.
    pub fn score_array(&self, scores: &[Option<f32>]) -> Value {
        Value::array((0..self.len()).map(|id| scores.get(id).copied().flatten().unwrap_or(LOWEST_SCORE)))
    }
}

/// The pieces, and for a unigram model their scores by id.
pub(super) fn pieces(tokenizer: &Tokenizer, style: Style) -> Result<(Pieces, Vec<Option<f32>>), String> {
    let pieces = match style {
        Style::Unigram => unigram::pieces(tokenizer),
        _ => Pieces::parse(tokenizer.model.vocab.get()).map(|pieces| (pieces, Vec::new())),
    };
    pieces.map_err(|error| format!("in its vocab, {error}"))
}

/// Its id, its kind and its text.
fn classify(AddedToken { id, content, special, .. }: &AddedToken, style: Style) -> (u32, Kind, String) {
    let is_control = *special == Some(true) || content.starts_with("<|") && content.ends_with("|>");
    let is_shown = style == Style::Gemma4 && GEMMA4_MARKERS.contains(&content.as_str());
    if is_control && !is_shown {
        return (*id, Kind::Control, content.clone());
    }
    // llama.cpp finds these in the text before it marks spaces.
    let text = if style.marks_spaces() { content.replace(SPACE, " ") } else { content.clone() };
    (*id, Kind::UserDefined, text)
}

/// Such as `<0x0A>`.
fn is_byte(token: &str) -> bool {
    let digits = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
    digits.is_some_and(|digits| digits.len() == 2 && u8::from_str_radix(digits, 16).is_ok())
}
