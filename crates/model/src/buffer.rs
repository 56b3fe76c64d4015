//! Reusable bytes that can be viewed as any element type.

use bytemuck::Pod;

/// A vector of AVX-512 that lies across two cache lines takes two loads.
const LINE_WORDS: usize = 8;

/// Files promise no alignment, so tensor data is always read into one of these.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    words: Vec<u64>,
    /// The first word on a cache line.
    start: usize,
    len: usize,
}

impl Buffer {
    /// Makes room for `count` elements, whose values are left over from earlier use.
    pub fn resize<T: Pod>(&mut self, count: usize) -> &mut [T] {
        self.len = count * size_of::<T>();
        if (self.words.len() - self.start) * 8 < self.len {
            self.words = vec![0; self.len.div_ceil(8) + LINE_WORDS];
            self.start = self.words.as_ptr().align_offset(8 * LINE_WORDS) % LINE_WORDS;
        }
        self.view_mut()
    }

    pub fn view<T: Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.words[self.start..])[..self.len / size_of::<T>()]
    }

    pub fn view_mut<T: Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words[self.start..])[..self.len / size_of::<T>()]
    }
}
