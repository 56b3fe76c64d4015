//! Turns a tokenizer and its settings into llama.cpp's keys, and names what those cannot express.

mod added;
mod flags;
mod frame;
mod index;
mod losses;
mod merges;
mod named;
mod pieces;
mod spaces;
mod special;
mod splitter;
mod style;
mod template;
mod unigram;
mod vocabulary;
mod wordpiece;

use serde_json::Value;

use crate::base::Result;
use crate::base::limits::{self, MAX_TOKENS};
use crate::family::{Checkpoint, EMBEDDING};
use crate::source::file_names::TOKENIZER_CONFIG;
use crate::source::{Tokenizer, TokenizerKeys, tokenizer_class};
use added::Added;
use frame::Frame;
use merges::Merges;
use named::Named;
use spaces::Spaces;
use special::Roles;
use style::Style;
use vocabulary::Vocabulary;

pub(crate) use splitter::cutting_of;
pub use splitter::pre_tokenizers;
pub(super) use splitter::unknown_name_warning;
pub(super) use template::replace_templates;

pub(super) const PRE_TOKENIZER_KEY: &str = "tokenizer.ggml.pre";

const MERGES_KEY: &str = "tokenizer.ggml.merges";
const SCORES_KEY: &str = "tokenizer.ggml.scores";

/// `rows` are those of the token embedding. A pre-tokenizer that `is_named` by the user need not be recognized.
pub(super) fn convert(checkpoint: &Checkpoint<'_>, rows: u64, is_named: bool) -> Result<TokenizerKeys> {
    let model = checkpoint.weights.model;
    limits::check("rows", rows, MAX_TOKENS).map_err(|error| model.blame(error).in_tensor(EMBEDDING))?;
    let tokenizer = Tokenizer::of(model)?;
    let settings = model.config(TOKENIZER_CONFIG)?;
    let class = tokenizer_class(model, &settings)?;
    let generates = checkpoint.generates();
    let unsupported = |cause: String| model.unsupported(tokenizer.file, cause);
    let invalid = |cause: String| model.invalid(tokenizer.file, cause);
    let mut keys = TokenizerKeys::default();

    let spaces = Spaces::of(&tokenizer, &settings, &class);
    let style = Style::of(&tokenizer, spaces.adds_one()).map_err(unsupported)?;
    keys.set("tokenizer.ggml.model", style.name());
    if !is_named {
        let name = splitter::name(&tokenizer, style, &class).map_err(unsupported)?;
        keys.set(PRE_TOKENIZER_KEY, name);
        losses::of_rule(name, splitter::composes(&tokenizer), &mut keys);
    }
    if splitter::composes(&tokenizer) {
        keys.set("tokenizer.ggml.normalizer.nfc", true);
    }

    let (pieces, scores) = vocabulary::pieces(&tokenizer, style).map_err(invalid)?;
    let named = Named::read(model, &settings, &class, |text| pieces.has(text) || tokenizer.adds(text))?;
    let added = Added::gather(model, &tokenizer, &settings, &named, &pieces)?;
    let added = added.fit(rows, style, &pieces, &mut keys);
    let vocabulary = Vocabulary::new(&tokenizer, pieces, &added, style, rows).map_err(invalid)?;
    keys.set("tokenizer.ggml.token_type", vocabulary.types());
    let tokens = match style {
        Style::WordPiece => {
            vocabulary.spelled(wordpiece::speller(&tokenizer, &added)).map_err(invalid)?.tokens()
        }
        _ => vocabulary.tokens(),
    };
    keys.set("tokenizer.ggml.tokens", tokens);
    if style.has_byte_tokens() {
        losses::of_bytes(&vocabulary, &mut keys).map_err(unsupported)?;
    }
    match style {
        Style::ByteLevel => {
            keys.set(MERGES_KEY, Merges::of(&tokenizer).map_err(invalid)?.joined());
            losses::of_byte_level(&tokenizer, &settings, &class, &mut keys);
        }
        Style::SentencePiece => {
            let scores = Merges::of(&tokenizer).map_err(invalid)?.scores(&vocabulary);
            losses::of_scores(&vocabulary, &scores, &mut keys);
            keys.set(SCORES_KEY, vocabulary.score_array(&scores));
        }
        Style::Gemma4 => {
            let merges = Merges::of(&tokenizer).map_err(invalid)?;
            losses::of_lines(&merges, &mut keys);
            keys.set(MERGES_KEY, merges.joined());
        }
        Style::WordPiece => {
            wordpiece::Normalizer::of(&tokenizer, &settings, &class).convert(&vocabulary, &added, &mut keys);
        }
        Style::Unigram => {
            keys.set(SCORES_KEY, vocabulary.score_array(&scores));
            unigram::convert(&tokenizer, &class, spaces.adds_one(), &mut keys).map_err(invalid)?;
        }
    }
    if style.marks_spaces() {
        spaces.convert(&vocabulary, &added, &mut keys);
    }
    losses::of_rows(&vocabulary, generates, &mut keys);

    let roles = Roles::read(model, &checkpoint.config, &named, &vocabulary)?;
    template::convert(model, &settings, generates, &mut keys)?;
    let frame = Frame::of(&tokenizer, style, &settings, &class, &mut keys);
    roles.convert(&tokenizer, style, &frame, generates, &mut keys).map_err(unsupported)?;
    if let Some(cleans) = settings.take_if("clean_up_tokenization_spaces", Value::as_bool) {
        keys.set("tokenizer.ggml.clean_spaces", cleans);
    }

    losses::of_steps(&tokenizer, style, &class, &mut keys);
    keys.needs_phi3_name = flags::are_like_phi3(&added, &vocabulary);
    let drops_spaces =
        style == Style::WordPiece || style == Style::Unigram && unigram::drops_spaces(&tokenizer, &class);
    if !drops_spaces {
        flags::check_strips(&added, &mut keys);
    }
    flags::check_words(&added, &mut keys);
    losses::of_class(&tokenizer, &settings, &named, &class, &mut keys);
    losses::of_settings(&settings, style, &mut keys);
    Ok(keys)
}
