//! Where the kernels run.

use fewbits::Executor;

/// In the threaded module, the pool must have been started.
pub fn executor() -> Executor {
    let executor = Executor::new();
    #[cfg(feature = "threads")]
    let executor = executor.parallel();
    executor
}
