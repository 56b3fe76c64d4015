//! SentencePiece's own file, such as `tokenizer.model`, as the `tokenizer.json` that transformers makes of it.
//!
//! The file has pieces with scores, and no merges. A class such as Llama's takes only the pieces, and merges them in
//! the order of their ids. Without a class, the file's own settings count, and merges go by score.

use std::collections::BTreeMap;

use prost::Message;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::config::Config;
use super::damage::describe_damage;
use super::tokenizer_parts::{AddedToken, Pieces, Tokenizer};
use crate::base::limits::{self, MAX_HEADER_BYTES, MAX_TOKENS};
use crate::base::{ErrorKind, Result};

const SPACE: &str = "\u{2581}";

/// SentencePiece's trainer allows no longer piece, and to try each cut of one takes the square of its length.
const MAX_PIECE_BYTES: u64 = 2048;

// The fields that we need of `sentencepiece_model.proto`.

#[derive(Message)]
struct File {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, required, tag = "2")]
    trainer: Trainer,
    #[prost(message, required, tag = "3")]
    normalizer: Normalizer,
}

/// The same without its contents, which takes no memory.
#[derive(Message)]
struct Outline {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<()>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<()>,
}

#[derive(Message)]
struct Piece {
    #[prost(string, required, tag = "1")]
    text: String,
    #[prost(float, required, tag = "2")]
    score: f32,
    #[prost(int32, required, tag = "3", default = "1")]
    kind: i32,
}

const NORMAL: i32 = 1;
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;

#[derive(Message)]
struct Trainer {
    #[prost(int32, required, tag = "3", default = "1")]
    algorithm: i32,
    #[prost(bool, required, tag = "35")]
    byte_fallback: bool,
}

const UNIGRAM: i32 = 1;

#[derive(Message)]
struct Normalizer {
    #[prost(bytes, required, tag = "2")]
    character_map: Vec<u8>,
    #[prost(bool, required, tag = "3", default = "true")]
    adds_space: bool,
    #[prost(bool, required, tag = "4", default = "true")]
    squeezes_spaces: bool,
}

/// `settings` are those of `tokenizer_config.json`. `None` is for a class that we do not know.
pub(super) fn read(bytes: &[u8], class: &str, settings: &Config<'_>) -> Result<Option<Tokenizer>> {
    let mut file = File::parse(bytes)?;
    Ok(Some(match class {
        "LlamaTokenizer" | "CodeLlamaTokenizer" | "GemmaTokenizer" => {
            let model = Pieces { byte_fallback: Some(true), ..file.bpe(|_| Some(0.0))? };
            Tokenizer::new(model, file.added(&[CONTROL, USER_DEFINED]))
        }
        "XLMRobertaTokenizer" => {
            file.renumber_as_fairseq();
            let normalizer = file.character_map().unwrap_or_default();
            Tokenizer { normalizer, ..Tokenizer::new(file.unigram(), file.added(&[CONTROL])) }
        }
        "" | "PreTrainedTokenizer" | "TokenizersBackend" => file.by_its_own_settings(settings)?,
        _ => return Ok(None),
    }))
}

impl File {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let foreign = || {
            ErrorKind::InvalidConfig.because(describe_damage(bytes).unwrap_or(
                "it is no whole SentencePiece model; download it again or, if it is tiktoken's as Llama 3 has it, add \
                 the model's tokenizer.json",
            ))
        };
        let outline = Outline::decode(bytes).map_err(|_| foreign())?;
        let count = outline.pieces.len();
        limits::check("tokens", count as u64, MAX_TOKENS)?;
        let file = Self::decode(bytes).map_err(|_| foreign())?;
        let longest = file.pieces.iter().map(|piece| piece.text.len()).max();
        limits::check("bytes in one piece", longest.unwrap_or(0) as u64, MAX_PIECE_BYTES)?;
        // The settings come last, so a file that is cut between two pieces lacks them.
        let is_whole = outline.normalizer.is_some();
        let is_sound = |piece: &Piece| !piece.text.is_empty() && piece.score.is_finite();
        if is_whole && count > 3 && file.pieces.iter().all(is_sound) { Ok(file) } else { Err(foreign()) }
    }

    fn by_its_own_settings(mut self, settings: &Config<'_>) -> Result<Tokenizer> {
        let is_unigram = self.trainer.algorithm == UNIGRAM;
        let model = if is_unigram {
            self.unigram()
        } else {
            self.rename(settings);
            self.bpe(|piece| (piece.kind == NORMAL).then_some(piece.score))?
        };
        let model = Pieces { byte_fallback: Some(self.trainer.byte_fallback), ..model };

        let mut normalizers = Vec::from_iter(self.character_map());
        if self.normalizer.squeezes_spaces {
            normalizers.push(json!({"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}));
        }
        let scheme = match settings.get("legacy") {
            _ if !self.normalizer.adds_space => "never",
            Some(Value::Bool(false)) => "first",
            _ => "always",
        };
        Ok(Tokenizer {
            normalizer: json!({"normalizers": normalizers}),
            pre_tokenizer: json!({"type": "Metaspace", "replacement": SPACE, "prepend_scheme": scheme, "split": false}),
            ..Tokenizer::new(model, self.added(&[CONTROL, USER_DEFINED]))
        })
    }

    /// Mistral's files have placeholders, which the settings give their texts.
    fn rename(&mut self, settings: &Config<'_>) {
        let listed = settings.get("added_tokens_decoder").and_then(Value::as_object);
        let ids = self.ids();
        let renamed = listed.into_iter().flatten().filter_map(|(id, token)| {
            let text =
                token["content"].as_str().filter(|text| !text.is_empty() && !ids.contains_key(text))?;
            Some((id.parse::<usize>().ok()?, text.to_owned()))
        });
        for (id, text) in Vec::from_iter(renamed) {
            if let Some(piece) = self.pieces.get_mut(id) {
                piece.text = text;
            }
        }
    }

    /// XLM-R was trained with four tokens of fairseq's in place of the first three, and one more at the end.
    fn renumber_as_fairseq(&mut self) {
        let piece = |text: &str, kind| Piece { text: text.to_owned(), score: 0.0, kind };
        let first = [("<s>", CONTROL), ("<pad>", CONTROL), ("</s>", CONTROL), ("<unk>", UNKNOWN)];
        self.pieces.splice(..3, first.map(|(text, kind)| piece(text, kind)));
        self.pieces.push(piece("<mask>", CONTROL));
    }

    fn ids(&self) -> BTreeMap<&str, u32> {
        self.pieces.iter().map(|piece| piece.text.as_str()).zip(0..).collect()
    }

    /// A piece is made of any two that spell it. `score` says whether it takes part, and how early it is made.
    fn bpe(&self, score: impl Fn(&Piece) -> Option<f32>) -> Result<Pieces> {
        let ids = self.ids();
        let takes_part =
            |text: &str| ids.get(text).is_some_and(|&id| score(&self.pieces[id as usize]).is_some());
        let mut ranked: Vec<(f32, &str)> =
            self.pieces.iter().filter_map(|piece| Some((score(piece)?, piece.text.as_str()))).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut merges = Vec::new();
        let mut tried = 0;
        for (_, text) in ranked {
            for (cut, _) in text.char_indices().skip(1) {
                let (left, right) = text.split_at(cut);
                if takes_part(left) && takes_part(right) {
                    merges.push([left, right]);
                }
                tried += text.len() as u64;
            }
            limits::check("bytes in the cuts of its pieces", tried, MAX_HEADER_BYTES)?;
        }
        Ok(Pieces {
            vocab: to_raw_value(&ids).expect("any text can be JSON"),
            merges: Some(to_raw_value(&merges).expect("any text can be JSON")),
            unk_token: self.unknown().map(|id| self.pieces[id].text.clone()),
            ..Pieces::default()
        })
    }

    fn unigram(&self) -> Pieces {
        let scored = Vec::from_iter(self.pieces.iter().map(|piece| (&piece.text, piece.score)));
        let vocab = to_raw_value(&scored).expect("any text can be JSON");
        Pieces { vocab, unk_id: self.unknown().map(|id| id as u32), ..Pieces::default() }
    }

    fn unknown(&self) -> Option<usize> {
        self.pieces.iter().position(|piece| piece.kind == UNKNOWN)
    }

    /// The pieces of these kinds, as tokens that are looked for in a text.
    fn added(&self, kinds: &[i32]) -> Vec<AddedToken> {
        let token = |(id, piece): (u32, &Piece)| AddedToken {
            id,
            content: piece.text.clone(),
            special: Some(piece.kind == CONTROL),
            normalized: Some(false),
            ..AddedToken::default()
        };
        (0..).zip(&self.pieces).filter(|(_, piece)| kinds.contains(&piece.kind)).map(token).collect()
    }

    fn character_map(&self) -> Option<Value> {
        use base64::Engine;
        let text = base64::engine::general_purpose::STANDARD.encode(&self.normalizer.character_map);
        (!text.is_empty()).then(|| json!({"type": "Precompiled", "precompiled_charsmap": text}))
    }
}
