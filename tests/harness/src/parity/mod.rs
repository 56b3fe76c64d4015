//! Parity: upstream's vectors must match, and seeded random cases must give the same digest everywhere.

mod blockwise_random;
mod blockwise_vectors;
mod files;
mod vectors;

use bytemuck::NoUninit;
use serde::{Deserialize, Serialize};

/// The results of one backend with one number of threads.
#[derive(Clone, Serialize, Deserialize)]
pub struct Column {
    /// The backend's name.
    pub backend: String,
    /// The number of threads.
    pub threads: usize,
    /// The same cases in the same order in every column.
    pub cases: Vec<Case>,
}

/// One case, and what came of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    /// The row of the table that it counts in.
    pub group: String,
    /// What identifies it in that row.
    pub name: String,
    /// What came of it.
    pub outcome: Outcome,
}

/// What came of a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// Every output equals the vector's.
    Matched,
    /// A digest of every output, to compare between columns.
    Digest(String),
    /// What went wrong.
    Failed(String),
}

/// Runs the vector files, given by name and contents, and the random cases, on every backend.
pub fn run(vector_files: &[(String, Vec<u8>)], threads: usize) -> Vec<Column> {
    let column = |executor: fewbits::Executor| {
        let mut cases: Vec<Case> =
            vector_files.iter().flat_map(|(name, bytes)| vectors::check(name, bytes, executor)).collect();
        cases.extend(blockwise_random::cases(executor));
        cases.extend(files::cases(executor));
        Column { backend: executor.backend().name().to_owned(), threads, cases }
    };
    crate::executors(threads).map(column).collect()
}

/// Runs a random case, which adds its outputs to a digest.
fn digested(group: String, name: String, case: impl FnOnce(&mut Digest) -> anyhow::Result<()>) -> Case {
    let mut digest = Digest(0xcbf2_9ce4_8422_2325);
    let outcome = match case(&mut digest) {
        Ok(()) => Outcome::Digest(format!("{:016x}", digest.0)),
        Err(error) => Outcome::Failed(format!("{error:#}")),
    };
    Case { group, name, outcome }
}

/// FNV-1a.
struct Digest(u64);

impl Digest {
    fn add<T: NoUninit>(&mut self, values: &[T]) {
        for &byte in bytemuck::cast_slice::<T, u8>(values) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
}
