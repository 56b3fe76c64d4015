//! The buffers of a step.

use super::buffer::Buffer;
use super::place::{Extent, Place};

/// Extents with their bytes. Buffers past the last extent wait to be used again.
#[derive(Debug, Default)]
pub(crate) struct Regions {
    extents: Vec<Extent>,
    buffers: Vec<Buffer>,
    /// The indices of the buffers that were given, which are too large to keep.
    given: Vec<usize>,
    /// The largest of those since they were cleared, on its way back to the giver.
    returning: Buffer,
}

impl Regions {
    /// Adds a region, and returns its buffer to be filled.
    pub fn push(&mut self, extent: Extent) -> &mut Buffer {
        let index = self.extents.len();
        self.extents.push(extent);
        if index == self.buffers.len() {
            self.buffers.push(Buffer::default());
        }
        self.buffers[index].resize::<u8>(extent.len);
        &mut self.buffers[index]
    }

    /// Adds a copy of `bytes`, unless there are none.
    pub fn put(&mut self, place: Place, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.push(place.extent(bytes.len())).view_mut().copy_from_slice(bytes);
        }
    }

    /// Adds what `buffer` holds, if anything, and leaves a spare buffer in its place.
    pub fn exchange(&mut self, place: Place, buffer: &mut Buffer) {
        let len = buffer.view::<u8>().len();
        if len > 0 {
            std::mem::swap(self.push(place.extent(len)), buffer);
        }
    }

    /// Adds a whole buffer, without copying it.
    pub fn give(&mut self, place: Place, buffer: Buffer) {
        let index = self.extents.len();
        self.extents.push(place.extent(buffer.view::<u8>().len()));
        self.buffers.insert(index, buffer);
        self.given.push(index);
    }

    pub fn len(&self) -> usize {
        self.extents.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Extent, &[u8])> {
        self.extents.iter().copied().zip(self.buffers.iter().map(Buffer::view))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&mut Extent, &mut [u8])> {
        self.extents.iter_mut().zip(self.buffers.iter_mut().map(Buffer::view_mut))
    }

    pub fn clear(&mut self) {
        self.extents.clear();
        while let Some(index) = self.given.pop() {
            self.returning.keep_larger(self.buffers.remove(index));
        }
    }

    /// A buffer that was given and has been written, or an empty one.
    pub fn take_back(&mut self) -> Buffer {
        std::mem::take(&mut self.returning)
    }
}
