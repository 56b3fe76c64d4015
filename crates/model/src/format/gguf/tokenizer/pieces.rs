//! The tokens of the vocabulary proper, with their ids.

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};

use super::index::Index;

pub(super) struct Pieces {
    list: Vec<(String, u32)>,
    index: Index,
}

impl Pieces {
    /// Of two with the same text, the later one counts.
    pub fn new(list: Vec<(String, u32)>) -> Self {
        let texts = |place: u32| list[place as usize].0.as_str();
        let index = Index::new(list.len(), &texts);
        let mut counts = vec![true; list.len()];
        index.repeats(&texts).for_each(|[earlier, _]| counts[earlier as usize] = false);
        if counts.contains(&false) {
            return Self::new(
                list.into_iter().zip(counts).filter_map(|(piece, counts)| counts.then_some(piece)).collect(),
            );
        }
        Self { list, index }
    }

    /// From an object of ids.
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::Deserializer::from_str(json).deserialize_map(Entries).map(Self::new)
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn id(&self, text: &str) -> Option<u32> {
        let place = self.index.place_of(text, &|place| &self.list[place as usize].0)?;
        Some(self.list[place as usize].1)
    }

    pub fn has(&self, text: &str) -> bool {
        self.id(text).is_some()
    }

    pub fn into_list(self) -> Vec<(String, u32)> {
        self.list
    }
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, u32)>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<Self::Value, Map::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_repeated_text_the_last_id_counts() {
        let pieces = Pieces::parse(r#"{"a": 0, "b": 1, "a": 2, "\u0061": 3}"#).unwrap();
        assert_eq!(
            (pieces.len(), pieces.id("a"), pieces.id("b"), pieces.id("c")),
            (2, Some(3), Some(1), None)
        );
    }
}
