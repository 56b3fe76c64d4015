//! Reusable bytes that can be viewed as any element type.

use bytemuck::Pod;

/// Files promise no alignment, so tensor data is always read into one of these.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    words: Vec<u64>,
    len: usize,
}

impl Buffer {
    /// Makes room for `count` elements, whose values are left over from earlier use.
    pub fn resize<T: Pod>(&mut self, count: usize) -> &mut [T] {
        self.len = count * size_of::<T>();
        if self.words.len() * 8 < self.len {
            self.words = vec![0; self.len.div_ceil(8)];
        }
        self.view_mut()
    }

    pub fn view<T: Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.words)[..self.len / size_of::<T>()]
    }

    pub fn view_mut<T: Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len / size_of::<T>()]
    }
}
