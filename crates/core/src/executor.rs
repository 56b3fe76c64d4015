//! Where kernels run: the one mechanism that splits work over threads.

use core::ops::Range;

use crate::Result;
use crate::rows::{InRows, Rows};
use crate::simd::{Backend, Kernel};

/// Work is halved until a piece has at most this many values: about 20 µs, against 1 µs to hand it over.
const PIECE_VALUES: usize = 1 << 16;

/// A backend, and whether to use threads. Neither changes any result.
///
/// ```
/// use fewbits::{Backend, Executor};
///
/// let best = Executor::new();
/// let plain = Executor::new().with_backend(Backend::SCALAR);
/// assert_eq!(best.backend(), Backend::detect());
/// assert_eq!(plain.backend().name(), "scalar");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Executor {
    backend: Backend,
    #[cfg(feature = "parallel")]
    parallel: bool,
}

impl Executor {
    /// The best backend of this CPU, on the calling thread.
    pub fn new() -> Self {
        Self {
            backend: Backend::detect(),
            #[cfg(feature = "parallel")]
            parallel: false,
        }
    }

    /// Uses `backend` instead.
    #[must_use]
    pub fn with_backend(mut self, backend: Backend) -> Self {
        self.backend = backend;
        self
    }

    /// Spreads inputs of more than 65,536 values over rayon's current thread pool.
    #[cfg(feature = "parallel")]
    #[must_use]
    pub fn parallel(mut self) -> Self {
        self.parallel = true;
        self
    }

    /// The backend in use.
    pub fn backend(self) -> Backend {
        self.backend
    }

    /// Calls `work` on each item, with its index. With threads, the calls run side by side.
    pub fn for_each<T: Send>(self, items: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
        let count = items.len();
        let each = |index, InRows(item, _): InRows<&mut [T]>| {
            work(index, &mut item[0]);
            Ok(())
        };
        self.for_parts(0..count, InRows(items, 1), &each).expect("it never fails");
    }

    /// For work that calls kernels of its own. Of several errors, that of the first part is returned.
    pub(crate) fn for_parts<R: Rows>(
        self,
        indices: Range<usize>,
        parts: R,
        work: &(impl Fn(usize, R) -> Result<()> + Sync),
    ) -> Result<()> {
        if indices.len() < 2 {
            return indices.into_iter().zip([parts]).try_for_each(|(index, part)| work(index, part));
        }
        let middle = indices.start + indices.len() / 2;
        let (front, back) = parts.split_at(middle - indices.start);
        let first = || self.for_parts(indices.start..middle, front, work);
        let second = || self.for_parts(middle..indices.end, back, work);
        #[cfg(feature = "parallel")]
        if self.parallel {
            let (first, second) = both(first, second);
            return first.and(second);
        }
        first().and_then(|()| second())
    }

    /// The pieces and the order of merging depend on the work alone, so sums come out the same with
    /// any number of threads.
    pub(crate) fn run<W: Divisible>(self, work: W) -> W::Output {
        let granules = work.len().div_ceil(work.granule());
        if work.len() <= PIECE_VALUES / work.weight().max(1) || granules < 2 {
            return self.backend.run(work);
        }
        let middle = granules / 2 * work.granule();
        let (front, back) = work.split_at(middle);
        #[cfg(feature = "parallel")]
        if self.parallel {
            let (first, second) = both(|| self.run(front), || self.run(back));
            return W::merge(first, second);
        }
        W::merge(self.run(front), self.run(back))
    }
}

/// Runs two closures, perhaps side by side.
#[cfg(feature = "parallel")]
fn both<T: Send>(first: impl FnOnce() -> T + Send, second: impl FnOnce() -> T + Send) -> (T, T) {
    // A `dyn FnMut` can neither consume what it holds nor return a `T`, so both pass through options.
    let mut first = Some(first);
    let mut second = Some(second);
    let mut first_result = None;
    let mut second_result = None;
    let mut run_first = || first_result = first.take().map(|work| work());
    let mut run_second = || second_result = second.take().map(|work| work());
    join(&mut run_first, &mut run_second);
    first_result.zip(second_result).expect("both have run")
}

/// Not generic, so that rayon's machinery is compiled once, and not once for each kernel.
#[cfg(feature = "parallel")]
fn join(first: &mut (dyn FnMut() + Send), second: &mut (dyn FnMut() + Send)) {
    rayon::join(first, second);
}

impl Default for Executor {
    fn default() -> Self {
        Self::new()
    }
}

/// A kernel call that can be cut into two independent ones.
pub(crate) trait Divisible: Kernel<Output: Send> + Send + Sized {
    /// The number of units.
    fn len(&self) -> usize;
    /// The work in a unit, counted in values.
    fn weight(&self) -> usize {
        1
    }
    /// Cuts fall on multiples of this many units.
    fn granule(&self) -> usize;
    fn split_at(self, middle: usize) -> (Self, Self);
    fn merge(front: Self::Output, back: Self::Output) -> Self::Output;
}
