//! Parity: upstream's vectors must match, and seeded random cases must give the same digest everywhere.

mod affine;
mod blockwise;
mod dense;
mod fake;
mod feedback;
mod files;
mod ggml;
mod models;
mod onnx;
mod rowwise;
mod search;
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
    crate::executors(threads).map(|executor| column(vector_files, threads, executor)).collect()
}

/// The same on the best backend alone, for an emulator, where everything is slow.
pub fn run_best(vector_files: &[(String, Vec<u8>)], threads: usize) -> Vec<Column> {
    let best = crate::executors(threads).last();
    best.map(|executor| column(vector_files, threads, executor)).into_iter().collect()
}

fn column(vector_files: &[(String, Vec<u8>)], threads: usize, executor: fewbits::Executor) -> Column {
    let mut cases: Vec<Case> =
        vector_files.iter().flat_map(|(name, bytes)| vectors::check(name, bytes, executor)).collect();
    for family in [
        blockwise::random::cases,
        blockwise::int8::cases,
        rowwise::cases,
        affine::cases,
        fake::cases,
        feedback::cases,
        ggml::cases,
        dense::cases,
        files::cases,
        models::cases,
        onnx::cases,
        search::cases,
    ] {
        cases.extend(family(executor));
    }
    Column { backend: executor.backend().name().to_owned(), threads, cases }
}

/// Numbers of rows and their lengths: on both sides of every vector boundary, of values and of words that
/// hold `per_word` codes, and one matrix that is large enough to be split over threads.
fn shapes(per_word: usize) -> Vec<(usize, usize)> {
    let edges = [
        2,
        4,
        8,
        16,
        32,
        48,
        256,
        2048,
        per_word,
        2 * per_word,
        15 * per_word,
        16 * per_word,
        17 * per_word,
        32 * per_word,
    ];
    let mut lengths: Vec<usize> = edges
        .into_iter()
        .flat_map(|edge| [edge - 1, edge, edge + 1, edge + 4])
        .filter(|&length| length > 0)
        .collect();
    lengths.sort_unstable();
    lengths.dedup();
    lengths.into_iter().map(|length| (1 + length % 3, length)).chain([(67, 1012)]).collect()
}

/// Runs a random case, which adds its outputs to a digest.
fn digested(
    group: impl Into<String>,
    name: String,
    case: impl FnOnce(&mut Digest) -> anyhow::Result<()>,
) -> Case {
    let mut digest = Digest(Digest::OFFSET_BASIS);
    let outcome = match case(&mut digest) {
        Ok(()) => Outcome::Digest(format!("{:016x}", digest.0)),
        Err(error) => Outcome::Failed(format!("{error:#}")),
    };
    Case { group: group.into(), name, outcome }
}

/// FNV-1a.
struct Digest(u64);

impl Digest {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x100_0000_01b3;

    /// Random values can be too large for a scheme, and every backend must then say the same.
    fn unless_refused<T>(&mut self, outcome: fewbits::Result<T>) -> Option<T> {
        outcome.inspect_err(|error| self.add(error.to_string().as_bytes())).ok()
    }

    fn add<T: NoUninit>(&mut self, values: &[T]) {
        for &byte in bytemuck::cast_slice::<T, u8>(values) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(Self::PRIME);
        }
    }
}
