//! The text that a model is run on, and its windows of tokens.

mod tokenizer;

use std::sync::Arc;

use fewbits_model::{ErrorKind, Network, Result};

/// llama-perplexity's. A model with a shorter context gets shorter ones.
const WINDOW: usize = 512;
/// A text is cut to so many bytes for each token before it is tokenized. No real text has nearly as many.
const MOST_BYTES_OF_TOKEN: usize = 32;

/// What a text is for. The two of our own have nothing in common, and both are model-written.
pub(crate) struct Purpose {
    own_text: &'static str,
    default_tokens: u64,
    /// The name of the option for the number of tokens.
    option: &'static str,
}

pub(crate) const CALIBRATION: Purpose =
    Purpose { own_text: include_str!("calibration.txt"), default_tokens: 8192, option: "calibration-tokens" };
pub(crate) const EVALUATION: Purpose =
    Purpose { own_text: include_str!("evaluation.txt"), default_tokens: 4096, option: "tokens" };

/// The text that a model is run on. By default it is one of our own: prose, chat, code, numbers and several languages,
/// all written by a language model. Calibration and evaluation each have their own.
#[derive(Clone, Default)]
pub struct Sample {
    /// Its file's name, and the text.
    given: Option<(String, Arc<str>)>,
    tokens: Option<u64>,
}

/// Runs of tokens of one length, each of which a model sees by itself.
pub(crate) struct Windows {
    pub tokens: Vec<u32>,
    pub len: usize,
    /// The token that takes the first place of each, if the model starts all texts with one.
    opening: Option<u32>,
    pub warning: Option<String>,
}

impl Sample {
    /// The limit on a text's file.
    pub const MAX_BYTES: u64 = 64 << 20;
    /// The limit on [`tokens`](Self::tokens).
    pub const MAX_TOKENS: u64 = 1 << 18;

    /// Our own text.
    pub fn new() -> Self {
        Self::default()
    }

    /// The text of a file in UTF-8. `name` is for messages.
    ///
    /// # Errors
    /// If it is too large, or not UTF-8.
    pub fn from_file(name: &str, bytes: &[u8]) -> Result<Self> {
        if bytes.len() as u64 > Self::MAX_BYTES {
            let limit = Self::MAX_BYTES >> 20;
            let message =
                format!("a text may have at most {limit} MiB; only its start is used, so cut it short");
            return Err(ErrorKind::TooLarge.because(message).in_file(name));
        }
        let refuse = |at: usize| {
            let message =
                format!("it is not text in UTF-8, from byte {at} on; save it as plain text in that encoding");
            ErrorKind::InvalidConfig.because(message).in_file(name)
        };
        let text = str::from_utf8(bytes).map_err(|error| refuse(error.valid_up_to()))?;
        // English in UTF-16 is valid UTF-8, with a zero after each letter.
        if let Some(at) = text.find('\0') {
            return Err(refuse(at));
        }
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Ok(Self { given: Some((name.to_owned(), text.into())), tokens: None })
    }

    /// How many of its first tokens to use, in whole windows of 512: by default 8,192 to calibrate, and 4,096 to
    /// evaluate.
    #[must_use]
    pub fn tokens(self, tokens: u64) -> Self {
        Self { tokens: Some(tokens), ..self }
    }

    /// Whether it is our own.
    pub(crate) fn is_own(&self) -> bool {
        self.given.is_none()
    }

    /// For a model that takes `context` tokens at once, and has a row for `vocabulary` of them.
    pub(crate) fn windows(
        &self,
        purpose: &Purpose,
        network: &Network,
        context: usize,
        vocabulary: usize,
    ) -> Result<Windows> {
        let len = WINDOW.min(context);
        let wanted = self.tokens.unwrap_or(purpose.default_tokens);
        if !(len as u64..=Self::MAX_TOKENS).contains(&wanted) {
            let (option, most) = (purpose.option, Self::MAX_TOKENS);
            let message =
                format!("invalid option \"{option}\": it is {wanted}, but must be from {len} to {most}");
            return Err(ErrorKind::InvalidOption.because(message));
        }
        let wanted = wanted as usize / len * len;
        let (name, text) =
            self.given.as_ref().map_or(("fewbits' own text", purpose.own_text), |(name, text)| (name, text));

        let opening = tokenizer::opening(network);
        let mut tokens = Vec::from_iter(opening);
        tokens.extend(tokenizer::encode(
            network,
            &text[..text.floor_char_boundary(wanted * MOST_BYTES_OF_TOKEN)],
        )?);
        if let Some(token) = tokens.iter().find(|&&token| token as usize >= vocabulary) {
            let message =
                format!("the tokenizer gives the token {token}, and the model has only {vocabulary}");
            return Err(ErrorKind::InvalidConfig.because(message));
        }
        let found = tokens.len();
        if found < len {
            let message = format!(
                "it is too short: it has {found} tokens, and {len} are the least; give a longer text"
            );
            return Err(ErrorKind::InvalidConfig.because(message).in_file(name));
        }
        tokens.truncate(wanted.min(found / len * len));
        let is_chosen = self.given.is_some() || self.tokens.is_some();
        let warning = (is_chosen && tokens.len() < wanted)
            .then(|| format!("{name} is short, so {} tokens are used and not {wanted}", tokens.len()));
        Ok(Windows::new(tokens, len, opening, warning))
    }
}

impl Windows {
    fn new(mut tokens: Vec<u32>, len: usize, opening: Option<u32>, warning: Option<String>) -> Self {
        for window in tokens.chunks_mut(len) {
            window[0] = opening.unwrap_or(window[0]);
        }
        Self { tokens, len, opening, warning }
    }

    /// One window, as it is.
    pub fn of_tokens(tokens: Vec<u32>) -> Self {
        let len = tokens.len();
        Self::new(tokens, len, None, None)
    }

    pub fn count(&self) -> usize {
        self.tokens.len() / self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.tokens.chunks(self.len)
    }

    /// Those whose index is `wanted`.
    pub fn filtered(&self, wanted: impl Fn(usize) -> bool) -> Self {
        let windows = self.iter().enumerate().filter(|(index, _)| wanted(*index));
        Self::new(windows.flat_map(|(_, window)| window).copied().collect(), self.len, self.opening, None)
    }

    /// At most `count` windows of half the length, spread evenly over the text.
    pub fn halves(&self, count: usize) -> Self {
        let len = self.len / 2;
        let halves = 2 * self.count();
        let count = count.min(halves);
        let half = |index: usize| &self.tokens[index * halves / count * len..][..len];
        Self::new((0..count).flat_map(half).copied().collect(), len, self.opening, None)
    }
}
