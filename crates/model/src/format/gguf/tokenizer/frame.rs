//! The tokens that a tokenizer puts around every text. llama.cpp can put one in front, and one behind.

use serde_json::Value;

use super::style::Style;
use super::template;
use crate::source::file_names::TOKENIZER;
use crate::source::{Config, Tokenizer, TokenizerKeys};

pub(super) struct Frame {
    pub opening: Edge,
    pub closing: Edge,
    /// How many tokens stand between the two texts of a pair, such as a reranker's query and document.
    pub between: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    Bare,
    Token(u32),
    /// The token that has the role of the first, or of the last.
    ByRole,
}

impl Edge {
    pub fn id(self) -> Option<u32> {
        if let Self::Token(id) = self { Some(id) } else { None }
    }

    fn or_by_role(self) -> Self {
        if self == Self::Bare { Self::ByRole } else { self }
    }
}

impl Frame {
    /// `keys` have the chat template already.
    pub fn of(
        tokenizer: &Tokenizer,
        style: Style,
        settings: &Config<'_>,
        class: &str,
        keys: &mut TokenizerKeys,
    ) -> Self {
        let by_roles = |between| Self { opening: Edge::ByRole, closing: Edge::ByRole, between };
        let mut frame = match class {
            // These classes make their own post-processor.
            "BertTokenizer" => by_roles(1),
            "RobertaTokenizer" | "XLMRobertaTokenizer" => by_roles(2),
            _ => Self::by_steps(tokenizer, settings, keys),
        };
        if style == Style::WordPiece && [frame.opening, frame.closing].contains(&Edge::Bare) {
            keys.warn("llama.cpp puts a token before a text and one after it, as for BERT, and the tokenizer does not");
            frame =
                Self { opening: frame.opening.or_by_role(), closing: frame.closing.or_by_role(), ..frame };
        }
        // The tuned models leave that token to their template, and llama.cpp does not double it.
        if style == Style::Gemma4 && frame.opening == Edge::Bare {
            frame.opening = Edge::ByRole;
            if !template::writes_first_token(keys) {
                keys.warn(
                    "llama.cpp puts Gemma 4's first token before every text, and the tokenizer does not",
                );
            }
        }
        frame
    }

    /// The post-processor has the last word. Only without one do the `settings` count.
    fn by_steps(tokenizer: &Tokenizer, settings: &Config<'_>, keys: &mut TokenizerKeys) -> Self {
        let mut frames = tokenizer.post_processors().into_iter().filter_map(ids_around).peekable();
        if frames.peek().is_none() {
            return Self::by_settings(tokenizer, settings, keys);
        }
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (outer_before, outer_after) in frames {
            before.extend(outer_before.into_iter().rev());
            after.extend(outer_after);
        }
        if before.len() > 1 || after.len() > 1 {
            keys.warn(format!(
                "the tokenizer puts {} tokens before each text and {} after it, and llama.cpp at most the first and the \
                 last of them; write the others into your prompts",
                before.len(),
                after.len()
            ));
        }
        let outermost = |ids: Vec<u32>| ids.last().map_or(Edge::Bare, |&id| Edge::Token(id));
        let between = tokenizer.post_processors().into_iter().filter_map(count_between).sum();
        Self { opening: outermost(before), closing: outermost(after), between }
    }

    fn by_settings(tokenizer: &Tokenizer, settings: &Config<'_>, keys: &mut TokenizerKeys) -> Self {
        let mut edge = |key: &str| {
            if settings.get(key) != Some(&Value::Bool(true)) {
                return Edge::Bare;
            }
            if tokenizer.file == TOKENIZER {
                keys.warn(format!(
                    "tokenizer_config.json sets \"{key}\" and tokenizer.json adds no such token; llama.cpp will add it, \
                     as the config says, and transformers 5 does not"
                ));
            }
            Edge::ByRole
        };
        Self { opening: edge("add_bos_token"), closing: edge("add_eos_token"), between: 0 }
    }
}

/// What one step of a post-processor puts before a text and after it, if it is of a kind that does so.
fn ids_around(step: &Value) -> Option<(Vec<u32>, Vec<u32>)> {
    let id = |id: &Value| u32::try_from(id.as_u64()?).ok();
    // That of BERT and that of RoBERTa each have a token as its text and its id.
    if let (Some(first), Some(last)) = (id(&step["cls"][1]), id(&step["sep"][1])) {
        return Some((vec![first], vec![last]));
    }
    let pieces = step["single"].as_array()?;
    let (before, after) = pieces.split_at(pieces.iter().position(|piece| !piece["Sequence"].is_null())?);
    let ids_of =
        |piece: &Value| step["special_tokens"][piece["SpecialToken"]["id"].as_str()?]["ids"].as_array();
    // Two of each are enough to tell that there is more than one.
    let ids = |pieces: &[Value]| {
        pieces.iter().filter_map(ids_of).flat_map(|ids| ids.iter().take(2)).filter_map(id).collect()
    };
    Some((ids(before), ids(after)))
}

/// How many tokens one step of a post-processor puts between two texts.
fn count_between(step: &Value) -> Option<usize> {
    match step["type"].as_str()? {
        "BertProcessing" => Some(1),
        "RobertaProcessing" => Some(2),
        _ => step["pair"].as_array()?.split(|piece| !piece["Sequence"].is_null()).nth(1).map(<[Value]>::len),
    }
}
