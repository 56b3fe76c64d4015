//! Collects the rates of calls.

use fewbits::Result;
use serde::Serialize;

use super::SIDE;

/// The bytes of the matrix in `f32`.
const MATRIX: f64 = (4 * SIDE * SIDE) as f64;

/// In each round a kernel is called once, and again until it reaches one of these.
const MOST_CALLS: usize = 5;
const MOST_SECONDS: f64 = 0.015;

/// The rates of one kernel, counting the bytes of the `f32` side, or for a product its operations.
#[derive(Serialize)]
pub struct Timing {
    /// Such as `nf4 encode`.
    pub kernel: String,
    /// The backend, or `memory` for a limit.
    pub backend: &'static str,
    /// The number of threads.
    pub threads: usize,
    /// Billions a second, in each call.
    pub rates: Vec<f64>,
}

pub(super) struct Stopwatch<'a> {
    pub backend: &'static str,
    clock: &'a (dyn Fn() -> f64 + Sync),
    threads: usize,
    only: &'a str,
    timings: Vec<Timing>,
}

impl<'a> Stopwatch<'a> {
    pub fn new(clock: &'a (dyn Fn() -> f64 + Sync), threads: usize, only: &'a str) -> Self {
        Self { backend: "", clock, threads, only, timings: Vec::new() }
    }

    /// Whether the name contains one of the texts that `only` lists with `|`.
    pub fn wants(&self, kernel: &str) -> bool {
        self.only.split('|').any(|text| kernel.contains(text))
    }

    pub fn limit(&mut self, name: &str, call: impl FnMut() -> Result<()>) -> Result<()> {
        self.record("memory", name, MATRIX, call)
    }

    /// For a kernel that goes over the matrix once.
    pub fn time(&mut self, kernel: &str, call: impl FnMut() -> Result<()>) -> Result<()> {
        self.time_work(kernel, MATRIX, call)
    }

    pub fn time_work(&mut self, kernel: &str, work: f64, call: impl FnMut() -> Result<()>) -> Result<()> {
        if self.wants(kernel) { self.record(self.backend, kernel, work, call) } else { Ok(()) }
    }

    fn record(
        &mut self,
        backend: &'static str,
        kernel: &str,
        work: f64,
        mut call: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut rates = Vec::new();
        let first = (self.clock)();
        while rates.is_empty() || (rates.len() < MOST_CALLS && (self.clock)() - first < MOST_SECONDS) {
            let start = (self.clock)();
            call()?;
            rates.push(work / ((self.clock)() - start) / 1e9);
        }
        match self.timings.iter_mut().find(|timing| timing.backend == backend && timing.kernel == kernel) {
            Some(timing) => timing.rates.extend(rates),
            None => {
                self.timings.push(Timing { kernel: kernel.to_owned(), backend, threads: self.threads, rates })
            }
        }
        Ok(())
    }

    pub fn timings(self) -> Vec<Timing> {
        self.timings
    }
}
