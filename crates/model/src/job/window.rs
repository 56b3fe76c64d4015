//! The source bytes that a job keeps from one step to the next.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::base::{Buffer, Place};
use crate::values::{Input, Needs};

/// One span of each of some arrays.
#[derive(Default)]
pub(super) struct Window(BTreeMap<Place, Pane>);

#[derive(Default)]
struct Pane {
    /// The span that it holds.
    bytes: Range<u64>,
    buffer: Buffer,
    /// Where in the array the buffer starts. What lies between that and the span is no longer needed.
    origin: u64,
}

/// The start of `wanted` that lies in `held`. A window only slides forwards, so that is all that it keeps.
fn kept_of(wanted: &Range<u64>, held: &Range<u64>) -> Range<u64> {
    let end = if held.contains(&wanted.start) { held.end.min(wanted.end) } else { wanted.start };
    wanted.start..end
}

impl Window {
    /// Makes room for these spans and frees all others. What it has of them stays, and the rest is to be filled.
    pub fn slide_to(&mut self, spans: &Needs) {
        self.0.retain(|&array, _| spans.of(array).is_some());
        for (array, bytes) in spans.iter() {
            self.0.entry(array).or_default().slide_to(bytes);
        }
    }

    /// Copies in bytes that start at `offset` in an array. Returns false if the window does not hold that array.
    pub fn fill(&mut self, array: Place, offset: u64, bytes: &[u8]) -> bool {
        let Some(pane) = self.0.get_mut(&array) else { return false };
        let start = (offset - pane.origin) as usize;
        pane.buffer.view_mut()[start..][..bytes.len()].copy_from_slice(bytes);
        true
    }

    pub fn lend_to<'a>(&'a self, input: &mut Input<'a>) {
        for (&array, pane) in &self.0 {
            input.insert(array, pane.origin, pane.buffer.view());
        }
    }
}

impl Pane {
    fn slide_to(&mut self, bytes: Range<u64>) {
        let kept = kept_of(&bytes, &self.bytes);
        if kept.is_empty() {
            self.origin = bytes.start;
            self.buffer.resize::<u8>((bytes.end - bytes.start) as usize);
        } else {
            let stale = (kept.start - self.origin) as usize;
            let length = (kept.end - kept.start) as usize;
            // Moving no more than it frees keeps the time linear, however small the steps are beside the span.
            if stale >= length {
                self.buffer.view_mut::<u8>().copy_within(stale..stale + length, 0);
                self.origin = kept.start;
            }
            self.buffer.resize_keeping((bytes.end - self.origin) as usize);
        }
        self.bytes = bytes;
    }
}
