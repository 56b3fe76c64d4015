//! Which of llama.cpp's kinds of tokenizer does what this one does.

use crate::source::Tokenizer;

pub(super) const OTHER_WAY: &str =
    "try llama.cpp's convert_hf_to_gguf.py and quantize its file, or choose the format transformers";

/// Gemma 4's vocabulary is the only one to have this.
const GEMMA4_TURN: &str = "<|turn>";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    ByteLevel,
    /// BPE with byte fallback and a mark for each space, which llama.cpp runs by the scores of its tokens.
    SentencePiece,
    /// The same, run by its merges, and with no space in front.
    Gemma4,
    WordPiece,
    Unigram,
}

impl Style {
    /// `adds_space` is whether the tokenizer puts a space before a text.
    pub fn of(tokenizer: &Tokenizer, adds_space: bool) -> Result<Self, String> {
        let model = &tokenizer.model;
        let affixes = [&model.continuing_subword_prefix, &model.end_of_word_suffix];
        let marks_words = affixes.into_iter().flatten().any(|affix| !affix.is_empty());
        let is_byte_level = tokenizer.pre_tokenizers().iter().any(|stage| stage["type"] == "ByteLevel");
        let falls_back = model.byte_fallback == Some(true);
        match model.kind() {
            "BPE" if marks_words => Err(format!(
                "it marks the starts or ends of words, which llama.cpp's BPE does not; {OTHER_WAY}"
            )),
            "BPE" if is_byte_level => Ok(Self::ByteLevel),
            "BPE" if falls_back && tokenizer.adds(GEMMA4_TURN) && !adds_space => Ok(Self::Gemma4),
            "BPE" if falls_back => Ok(Self::SentencePiece),
            "WordPiece" if !is_byte_level => Ok(Self::WordPiece),
            "Unigram" if !is_byte_level => Ok(Self::Unigram),
            kind => Err(format!(
                "this {kind:.20} tokenizer cannot be written as gguf, which supports byte-level BPE, BPE in the style \
                 of SentencePiece with byte fallback, and WordPiece and unigram models over characters; {OTHER_WAY}"
            )),
        }
    }

    /// As `tokenizer.ggml.model` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ByteLevel => "gpt2",
            Self::SentencePiece => "llama",
            Self::Gemma4 => "gemma4",
            Self::WordPiece => "bert",
            Self::Unigram => "t5",
        }
    }

    /// Whether its tokens have a mark in place of each space.
    pub fn marks_spaces(self) -> bool {
        matches!(self, Self::SentencePiece | Self::Gemma4 | Self::Unigram)
    }

    /// Whether it spells a character that is no token in tokens such as `<0x0A>`.
    pub fn has_byte_tokens(self) -> bool {
        matches!(self, Self::SentencePiece | Self::Gemma4)
    }
}
