//! Reusable bytes that can be viewed as any element type.

use bytemuck::Pod;

/// A vector that lies across two cache lines takes twice as long to load or store.
const LINE_BYTES: usize = 64;

/// Files promise no alignment, so tensor data is always read into one of these. It starts on a cache line.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    storage: Vec<u8>,
    /// Where in the storage its bytes start.
    start: usize,
    len: usize,
}

impl Buffer {
    fn with_room(bytes: usize) -> Self {
        let storage = vec![0_u8; bytes + LINE_BYTES];
        Self { start: storage.as_ptr().addr().wrapping_neg() % LINE_BYTES, storage, len: 0 }
    }

    fn room(&self) -> usize {
        self.storage.len().saturating_sub(LINE_BYTES)
    }

    /// Makes room for `count` elements, whose values are arbitrary.
    pub fn resize<T: Pod>(&mut self, count: usize) -> &mut [T] {
        let len = count * size_of::<T>();
        if self.room() < len {
            // First, so that the two are never held together.
            self.storage = Vec::new();
            *self = Self::with_room(len);
        }
        self.len = len;
        self.view_mut()
    }

    /// Makes room for `len` bytes, and keeps those that it has.
    pub fn resize_keeping(&mut self, len: usize) {
        if self.room() < len {
            let mut larger = Self::with_room(len.max(2 * self.room()));
            larger.resize(self.len).copy_from_slice(self.view::<u8>());
            *self = larger;
        }
        self.len = len;
    }

    /// Becomes `other` if that has more room.
    pub fn keep_larger(&mut self, other: Self) {
        if other.room() > self.room() {
            *self = other;
        }
    }

    pub fn view<T: Pod>(&self) -> &[T] {
        match self.len / size_of::<T>() {
            0 => &[],
            count => bytemuck::cast_slice(&self.storage[self.start..][..count * size_of::<T>()]),
        }
    }

    pub fn view_mut<T: Pod>(&mut self) -> &mut [T] {
        match self.len / size_of::<T>() {
            0 => &mut [],
            count => bytemuck::cast_slice_mut(&mut self.storage[self.start..][..count * size_of::<T>()]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_on_a_cache_line_and_keeps_its_bytes_as_it_grows() {
        let mut buffer = Buffer::default();
        assert!(buffer.view::<f64>().is_empty());
        buffer.resize(3).copy_from_slice(b"abc");
        for len in [5, 100, 1 << 20] {
            buffer.resize_keeping(len);
            let bytes = buffer.view::<u8>();
            assert_eq!((bytes.len(), &bytes[..3], bytes.as_ptr().addr() % LINE_BYTES), (len, &b"abc"[..], 0));
        }
    }
}
