//! Reusable bytes that can be viewed as any element type.

use bytemuck::Pod;

/// Files promise no alignment, so tensor data is always read into one of these.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    words: Vec<u64>,
    len: usize,
}

impl Buffer {
    /// Makes room for `count` elements, whose values are arbitrary.
    pub fn resize<T: Pod>(&mut self, count: usize) -> &mut [T] {
        self.len = count * size_of::<T>();
        if self.words.len() * 8 < self.len {
            self.words = vec![0; self.len.div_ceil(8)];
        }
        self.view_mut()
    }

    /// Makes room for `len` bytes, and keeps those that it has.
    pub fn resize_keeping(&mut self, len: usize) {
        if self.words.len() * 8 < len {
            self.words.resize(len.div_ceil(8), 0);
        }
        self.len = len;
    }

    pub fn view<T: Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.words)[..self.len / size_of::<T>()]
    }

    pub fn view_mut<T: Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len / size_of::<T>()]
    }
}
