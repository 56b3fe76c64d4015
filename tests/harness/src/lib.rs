//! What `cargo xtask parity` and `cargo xtask bench` run on each target. The native binary and the
//! WebAssembly module give the same JSON, which the xtask compares and prints.

#[macro_use]
mod random;

pub mod bench;
pub mod parity;
#[cfg(target_arch = "wasm32")]
mod wasm;

use fewbits::{Backend, Executor};

/// Every backend of this CPU. With more than one thread, a rayon pool of that size must be current.
fn executors(threads: usize) -> impl Iterator<Item = Executor> {
    let executor = if threads > 1 { Executor::new().parallel() } else { Executor::new() };
    Backend::available().map(move |backend| executor.with_backend(backend))
}
