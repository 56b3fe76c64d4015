//! Turns `tokenizer.json` and its settings into llama.cpp's keys.

mod file;
mod special;
mod splitter;
mod template;
mod vocabulary;

use crate::base::Result;
use crate::base::limits::{self, MAX_TOKENS};
use crate::family::EMBEDDING;
use crate::source::{Config, Model, TOKENIZER, TokenizerKeys};
use file::Tokenizer;
use special::Roles;
use splitter::Style;
use vocabulary::{Merge, Vocabulary};

pub(super) const PRE_TOKENIZER_KEY: &str = "tokenizer.ggml.pre";

/// `rows` are those of the token embedding. A pre-tokenizer that `is_named` by the user need not be recognized.
pub(super) fn convert(
    model: &Model,
    config: &Config<'_>,
    rows: u64,
    is_named: bool,
) -> Result<TokenizerKeys> {
    limits::check("rows", rows, MAX_TOKENS).map_err(|error| model.blame(error).in_tensor(EMBEDDING))?;
    let unsupported = |cause: String| model.unsupported(TOKENIZER, cause);
    let invalid = |cause: String| model.invalid(TOKENIZER, cause);
    let mut keys = TokenizerKeys::default();

    let tokenizer = Tokenizer::of(model)?;
    let style = splitter::style(&tokenizer).map_err(unsupported)?;
    if !is_named {
        keys.set(PRE_TOKENIZER_KEY, splitter::name(&tokenizer, style).map_err(unsupported)?);
    }
    if splitter::composes(&tokenizer) {
        keys.set("tokenizer.ggml.normalizer.nfc", true);
    }

    let merges = Merge::all(&tokenizer).map_err(invalid)?;
    let vocabulary = Vocabulary::new(&tokenizer, style, rows).map_err(invalid)?;
    keys.set("tokenizer.ggml.tokens", vocabulary.tokens());
    keys.set("tokenizer.ggml.token_type", vocabulary.types());
    match style {
        Style::ByteLevel => {
            keys.set("tokenizer.ggml.model", "gpt2");
            keys.set("tokenizer.ggml.merges", Merge::joined(&merges));
        }
        Style::SentencePiece => {
            keys.set("tokenizer.ggml.model", "llama");
            keys.set("tokenizer.ggml.scores", vocabulary.scores(&merges));
            keys.set("tokenizer.ggml.add_space_prefix", splitter::adds_space(&tokenizer));
        }
    }
    let unused = vocabulary.unused();
    if unused > 0 {
        keys.warnings.push(format!(
            "the token embedding has {rows} rows, of which {unused} have no token and get an unused one"
        ));
    }

    let roles = Roles::read(model, config, &vocabulary)?;
    roles.convert(&tokenizer, style, &mut keys);
    template::convert(model, &roles.settings, &mut keys)?;
    Ok(keys)
}
