//! Finds texts among some hundred thousand. A map of them would take longer to fill than their file takes to parse.

use std::cmp::Ordering;

use crate::base::crc32;

/// Gives the text at a place.
pub(super) type Texts<'a> = &'a dyn Fn(u32) -> &'a str;

/// Each text's checksum and place, by checksum and then by text, so that a search seldom compares texts.
pub(super) struct Index(Vec<(u32, u32)>);

impl Index {
    pub fn new(count: usize, texts: Texts<'_>) -> Self {
        let mut sorted: Vec<_> =
            (0..count as u32).map(|place| (crc32(texts(place).as_bytes()), place)).collect();
        sorted.sort_by(|&one, &other| order(one, other, texts));
        Self(sorted)
    }

    /// The places of texts that are the same, the earlier one first.
    pub fn repeats(&self, texts: Texts<'_>) -> impl Iterator<Item = [u32; 2]> {
        let pairs = self.0.windows(2).filter(move |pair| order(pair[0], pair[1], texts).is_eq());
        pairs.map(|pair| [pair[0].1, pair[1].1])
    }

    pub fn place_of(&self, text: &str, texts: Texts<'_>) -> Option<u32> {
        let wanted = crc32(text.as_bytes());
        let order =
            |&(checksum, place): &(u32, u32)| checksum.cmp(&wanted).then_with(|| texts(place).cmp(text));
        self.0.binary_search_by(order).ok().map(|rank| self.0[rank].1)
    }
}

fn order((checksum, place): (u32, u32), (other_checksum, other): (u32, u32), texts: Texts<'_>) -> Ordering {
    checksum.cmp(&other_checksum).then_with(|| texts(place).cmp(texts(other)))
}
