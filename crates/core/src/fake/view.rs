//! Tensors that lie anywhere in a slice.

use core::ops::Deref;

use crate::Result;
use crate::error::{check_length, check_parameter, product};

/// A tensor in a slice, which `B` borrows as `&[T]` or `&mut [T]`. Values are numbered in row-major order.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, B> {
    pub(super) data: B,
    pub(super) shape: &'a [usize],
    pub(super) count: usize,
    /// `None` if the values are all of `data`, in order.
    strides: Option<Strides<'a>>,
}

#[derive(Clone, Copy, Debug)]
struct Strides<'a> {
    /// The index of the first value.
    offset: usize,
    per_axis: &'a [isize],
}

impl Strides<'_> {
    /// The index of the value with this number.
    fn index_of(&self, shape: &[usize], mut number: usize) -> usize {
        let mut index = self.offset;
        for (&extent, &stride) in shape.iter().zip(self.per_axis).rev() {
            let position = number % extent;
            number /= extent;
            index = index.wrapping_add_signed(stride.wrapping_mul(position as isize));
        }
        index
    }
}

impl<'a, T: Copy, B: Deref<Target = [T]>> View<'a, B> {
    /// All of `data`, in row-major order.
    ///
    /// # Errors
    /// If `data` does not have as many elements as `shape`.
    pub fn new(data: B, shape: &'a [usize]) -> Result<Self> {
        let count = count(shape)?;
        check_length("data", data.len(), count)?;
        Ok(Self { data, shape, count, strides: None })
    }

    /// The tensor whose first value is `data[offset]`, and whose neighbours along each axis lie that
    /// axis's stride apart. Strides count elements, and may be negative. In a view that is written, no
    /// two values should share an element.
    ///
    /// # Errors
    /// If there is not one stride for each axis, or the view reaches outside `data`.
    pub fn strided(data: B, shape: &'a [usize], strides: &'a [isize], offset: usize) -> Result<Self> {
        check_length("strides", strides.len(), shape.len())?;
        let count = count(shape)?;
        if count > 0 {
            let mut first = offset as i128;
            let mut last = first;
            for (&extent, &stride) in shape.iter().zip(strides) {
                let reach = (extent as i128 - 1) * stride as i128;
                first += reach.min(0);
                last += reach.max(0);
            }
            check_parameter(first >= 0, "the view's lowest index", first as f64, "at least 0")?;
            check_parameter(
                last < data.len() as i128,
                "the view's highest index",
                last as f64,
                "inside the data",
            )?;
        }
        Ok(Self { data, shape, count, strides: Some(Strides { offset, per_axis: strides }) })
    }

    pub(super) fn is_contiguous(&self) -> bool {
        self.strides.is_none()
    }

    /// Where the values from number `first` on lie in `data`.
    pub(super) fn indices(&self, first: usize) -> impl Iterator<Item = usize> + use<'a, T, B> {
        let shape = self.shape;
        let count = self.count;
        let strides = self.strides;
        // A line runs along the last axis, and its values are `step` apart.
        let (line, step) = match (shape.last(), strides) {
            (Some(&line), Some(Strides { per_axis: [.., step], .. })) => (line, *step),
            _ => (count, 1),
        };
        // One division for each axis and line, and not for each value.
        let mut index = 0_usize;
        let mut left_in_line = 0;
        (first..count).map(move |number| {
            if left_in_line == 0 {
                index = strides.map_or(number, |strides| strides.index_of(shape, number));
                left_in_line = line - 1 - number % line;
            } else {
                index = index.wrapping_add_signed(step);
                left_in_line -= 1;
            }
            index
        })
    }

    pub(super) fn read(&self, first: usize, values: &mut [T]) {
        for (value, index) in values.iter_mut().zip(self.indices(first)) {
            *value = self.data[index];
        }
    }
}

fn count(shape: &[usize]) -> Result<usize> {
    shape.iter().try_fold(1, |count, &extent| product(count, extent))
}
