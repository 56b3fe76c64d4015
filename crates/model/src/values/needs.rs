//! Which source bytes something needs.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::base::Place;

/// One span of bytes in each of some arrays. An array is a tensor as its file has it, and is known by where it starts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs(BTreeMap<Place, Range<u64>>);

impl Needs {
    /// `bytes` count from the array's start, and are whole elements. Two spans of one array become one that covers both.
    pub fn add(&mut self, array: Place, bytes: Range<u64>) {
        if !bytes.is_empty() {
            let span = self.0.entry(array).or_insert(bytes.clone());
            *span = span.start.min(bytes.start)..span.end.max(bytes.end);
        }
    }

    pub fn of(&self, array: Place) -> Option<&Range<u64>> {
        self.0.get(&array)
    }

    /// In the order of the files.
    pub fn iter(&self) -> impl Iterator<Item = (Place, Range<u64>)> {
        self.0.iter().map(|(&array, bytes)| (array, bytes.clone()))
    }

    pub fn size(&self) -> u64 {
        self.0.values().map(|bytes| bytes.end - bytes.start).sum()
    }
}

/// The bytes of some elements of an array.
pub(super) fn bytes_of(elements: &Range<u64>, element_bytes: u64) -> Range<u64> {
    elements.start * element_bytes..elements.end * element_bytes
}

/// The smallest range of whole units that covers `range`.
pub(super) fn cover(range: &Range<u64>, unit: u64) -> Range<u64> {
    range.start / unit * unit..range.end.next_multiple_of(unit)
}

/// The length of a range that fits in memory.
pub(super) fn length(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}
