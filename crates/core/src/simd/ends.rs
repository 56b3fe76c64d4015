//! Loads and stores that may reach the short end of a slice.

use super::{LANES, Simd};
use crate::Float;
use crate::element::Vector;

/// Sixteen elements from `start`, with zeros past the end.
#[inline(always)]
pub(crate) fn window<T: Copy + Default>(values: &[T], start: usize) -> [T; LANES] {
    match values[start..].first_chunk() {
        Some(whole) => *whole,
        None => padded_end(&values[start..]),
    }
}

/// The same as a vector.
#[inline(always)]
pub(crate) fn load_window<S: Simd, T: Float>(simd: S, values: &[T], start: usize) -> Vector<T::Wide, S> {
    // A load in each arm: choosing between arrays would send every vector through the stack.
    match values[start..].first_chunk() {
        Some(whole) => T::load(simd, whole),
        None => T::load(simd, &padded_end(&values[start..])),
    }
}

/// The same, without the short case if the caller knows that it is `WHOLE`.
#[inline(always)]
pub(crate) fn load_at<S: Simd, T: Float, const WHOLE: bool>(
    simd: S,
    values: &[T],
    start: usize,
) -> Vector<T::Wide, S> {
    if WHOLE {
        T::load(simd, values[start..].first_chunk().expect("the vector is whole"))
    } else {
        load_window(simd, values, start)
    }
}

/// Out of line, so that loops keep their vectors in registers for the usual case.
#[cold]
#[inline(never)]
fn padded_end<T: Copy + Default>(rest: &[T]) -> [T; LANES] {
    padded(rest)
}

/// Stores as many elements as there is room for.
#[inline(always)]
pub(crate) fn store_some<T: Copy, const N: usize>(elements: [T; N], target: &mut [T]) {
    match target.first_chunk_mut() {
        Some(whole) => *whole = elements,
        None => store_end(elements, target),
    }
}

#[cold]
#[inline(never)]
fn store_end<T: Copy, const N: usize>(elements: [T; N], target: &mut [T]) {
    target.copy_from_slice(&elements[..target.len()]);
}

/// The short end of a slice, filled up with zeros.
#[inline(always)]
pub(crate) fn padded<T: Copy + Default, const N: usize>(rest: &[T]) -> [T; N] {
    let mut whole = [T::default(); N];
    whole[..rest.len()].copy_from_slice(rest);
    whole
}
