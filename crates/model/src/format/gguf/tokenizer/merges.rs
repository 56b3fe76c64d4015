//! The merges of a BPE tokenizer. Gemma has half a million, so they share one text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::vocabulary::Vocabulary;
use crate::container::gguf::Value;
use crate::source::Tokenizer;

#[derive(Default)]
pub(super) struct Merges {
    /// The halves of all merges, in a row.
    text: String,
    /// Where each merge starts in that, where its second half does, and where it ends.
    bounds: Vec<[u32; 3]>,
}

impl Merges {
    pub fn of(tokenizer: &Tokenizer) -> Result<Self, String> {
        let json = tokenizer.model.merges.as_ref().map_or("[]", |merges| merges.get());
        let merges = serde_json::Deserializer::from_str(json)
            .deserialize_seq(Self::default())
            .map_err(|error| format!("in its merges, {error}"))?;
        if merges.bounds.is_empty() {
            return Err("it has no merges, which a BPE tokenizer needs; download it again".to_owned());
        }
        Ok(merges)
    }

    /// The token that each makes.
    pub fn results(&self) -> impl Iterator<Item = &str> {
        self.bounds.iter().map(|&[start, _, end]| self.between(start, end))
    }

    /// With a space between the halves, so one inside a half takes its byte-level form.
    pub fn joined(&self) -> Value {
        let half = |start, end| match self.between(start, end) {
            spaced if spaced.as_bytes().contains(&b' ') => Cow::from(spaced.replace(' ', "\u{120}")),
            plain => Cow::from(plain),
        };
        let join =
            |&[start, middle, end]: &[u32; 3]| [&half(start, middle), " ", &half(middle, end)].concat();
        Value::array(self.bounds.iter().map(join))
    }

    /// llama.cpp joins the pair that makes the best-scoring token, and `tokenizers` the pair of the earliest merge.
    /// So a token scores by the first merge that makes it.
    pub fn scores(&self, vocabulary: &Vocabulary) -> Vec<Option<f32>> {
        let mut scores = vec![None; vocabulary.len()];
        for (rank, token) in self.results().enumerate() {
            if let Some(id) = vocabulary.id(token) {
                scores[id as usize].get_or_insert(-(rank as f32));
            }
        }
        scores
    }

    fn between(&self, start: u32, end: u32) -> &str {
        &self.text[start as usize..end as usize]
    }
}

impl<'de> Visitor<'de> for Merges {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<List: SeqAccess<'de>>(mut self, mut list: List) -> Result<Self, List::Error> {
        while list.next_element_seed(Merge(&mut self))?.is_some() {}
        Ok(self)
    }
}

/// Adds one to the list: `["a", "b"]`, or in older files `"a b"`.
struct Merge<'a>(&'a mut Merges);

impl Merge<'_> {
    fn add(self, first: &str, second: &str) {
        let Merges { text, bounds } = self.0;
        // A model's files are far shorter than 4 GiB.
        let start = text.len();
        text.extend([first, second]);
        bounds.push([start, start + first.len(), text.len()].map(|bound| bound as u32));
    }
}

impl<'de> DeserializeSeed<'de> for Merge<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Merge<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "text or a list, since {FORMS}")
    }

    fn visit_str<E: Error>(self, joined: &str) -> Result<(), E> {
        let (first, second) = joined.split_once(' ').ok_or_else(|| Error::custom(TWO_HALVES))?;
        self.add(first, second);
        Ok(())
    }

    fn visit_seq<List: SeqAccess<'de>>(self, mut list: List) -> Result<(), List::Error> {
        let mut half = || list.next_element::<Text<'_>>();
        let (Some(first), Some(second), None) = (half()?, half()?, half()?) else {
            return Err(Error::custom(FORMS));
        };
        self.add(&first.0, &second.0);
        Ok(())
    }
}

const TWO_HALVES: &str = "a merge must be two tokens with a space between";
const FORMS: &str = "a merge must be \"a b\" or [\"a\", \"b\"]";

/// It is copied only if it has an escape.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);
