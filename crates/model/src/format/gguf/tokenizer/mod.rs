//! Turns a tokenizer and its settings into llama.cpp's keys, and names what those cannot express.

mod added;
mod frame;
mod losses;
mod named;
mod spaces;
mod special;
mod splitter;
mod template;
mod vocabulary;

use serde_json::Value;

use crate::base::Result;
use crate::base::limits::{self, MAX_TOKENS};
use crate::family::EMBEDDING;
use crate::source::file_names::TOKENIZER_CONFIG;
use crate::source::{Config, Model, Tokenizer, TokenizerKeys, tokenizer_class};
use added::Added;
use frame::Frame;
use named::Named;
use spaces::Spaces;
use special::Roles;
use splitter::Style;
use vocabulary::{Merge, Vocabulary};

pub use splitter::pre_tokenizers;
pub(super) use splitter::unknown_name_warning;

pub(super) const PRE_TOKENIZER_KEY: &str = "tokenizer.ggml.pre";

/// `rows` are those of the token embedding. A pre-tokenizer that `is_named` by the user need not be recognized.
pub(super) fn convert(
    model: &Model,
    config: &Config<'_>,
    rows: u64,
    is_named: bool,
) -> Result<TokenizerKeys> {
    limits::check("rows", rows, MAX_TOKENS).map_err(|error| model.blame(error).in_tensor(EMBEDDING))?;
    let tokenizer = Tokenizer::of(model)?;
    let settings = model.config(TOKENIZER_CONFIG)?;
    let class = tokenizer_class(&settings, config);
    let unsupported = |cause: String| model.unsupported(tokenizer.file, cause);
    let invalid = |cause: String| model.invalid(tokenizer.file, cause);
    let mut keys = TokenizerKeys::default();

    let style = splitter::style(&tokenizer).map_err(unsupported)?;
    if !is_named {
        let name = splitter::name(&tokenizer, style).map_err(unsupported)?;
        keys.set(PRE_TOKENIZER_KEY, name);
        losses::of_rule(name, &mut keys);
    }
    if splitter::composes(&tokenizer) {
        keys.set("tokenizer.ggml.normalizer.nfc", true);
    }

    let merges = Merge::all(&tokenizer).map_err(invalid)?;
    let pieces = vocabulary::pieces(&tokenizer).map_err(invalid)?;
    let named = Named::read(model, &settings)?;
    let added = Added::gather(model, &tokenizer, &settings, &named, &pieces)?.fit(rows, &mut keys);
    let vocabulary = Vocabulary::new(&tokenizer, pieces, &added, style, rows).map_err(invalid)?;
    keys.set("tokenizer.ggml.tokens", vocabulary.tokens());
    keys.set("tokenizer.ggml.token_type", vocabulary.types());
    match style {
        Style::ByteLevel => {
            keys.set("tokenizer.ggml.model", "gpt2");
            keys.set("tokenizer.ggml.merges", Merge::joined(&merges));
            losses::of_byte_level(&tokenizer, &settings, &class, &mut keys);
        }
        Style::SentencePiece => {
            let scores = vocabulary.scores(&merges);
            losses::of_bytes(&vocabulary, &mut keys).map_err(unsupported)?;
            losses::of_merging(&tokenizer, &vocabulary, &scores, &mut keys);
            keys.set("tokenizer.ggml.model", "llama");
            keys.set("tokenizer.ggml.scores", vocabulary::score_array(scores));
            Spaces::of(&tokenizer, &settings, &class).convert(&vocabulary, &added, &mut keys);
        }
    }
    let unused = vocabulary.unused();
    if unused > 0 {
        keys.warn(format!(
            "the token embedding has {rows} rows, of which {unused} have no token and get an unused one"
        ));
    }

    let roles = Roles::read(model, config, &named, &vocabulary)?;
    let frame = Frame::of(&tokenizer, &settings, &mut keys);
    roles.convert(&tokenizer, &frame, model.is_embedder(), &mut keys);
    if let Some(cleans) = settings.take_if("clean_up_tokenization_spaces", Value::as_bool) {
        keys.set("tokenizer.ggml.clean_spaces", cleans);
    }
    template::convert(model, &settings, &mut keys)?;
    losses::of_steps(&tokenizer, style, &mut keys);
    losses::of_flags(&added, &mut keys);
    losses::of_class(&tokenizer, &settings, &named, &class, &mut keys);
    losses::of_settings(&settings, &mut keys);
    Ok(keys)
}
