//! The core's search and nothing else. A call gives nothing if the rows are damaged: JavaScript has checked its other
//! arguments, and has the texts of the errors.

use fewbits::embedding::Embedding;
use fewbits::feedback::Feedback;
use fewbits::search::{Hit, Metric, Search};
use wasm_bindgen::prelude::*;

#[derive(Clone, Copy)]
enum Scheme {
    Embedding(Embedding),
    OneBit(Feedback<f32>),
}

impl Scheme {
    fn new(bits: u32, columns: usize) -> Option<Self> {
        match bits {
            1 => Feedback::new(bits, columns).ok().map(Self::OneBit),
            _ => Embedding::new(bits, columns).ok().map(Self::Embedding),
        }
    }

    fn row_len(self) -> usize {
        match self {
            Self::Embedding(scheme) => scheme.row_len(),
            Self::OneBit(scheme) => scheme.column_len(),
        }
    }

    fn search(self, packed: &[u8]) -> Option<Search<'_>> {
        match self {
            Self::Embedding(scheme) => Search::of_embedding(scheme, packed).ok(),
            Self::OneBit(scheme) => Search::of_one_bit(scheme, packed).ok(),
        }
    }
}

/// The size of a packed row, or 0 if there is no such scheme.
#[wasm_bindgen(js_name = rowBytes)]
pub fn row_bytes(bits: u32, columns: usize) -> usize {
    Scheme::new(bits, columns).map_or(0, Scheme::row_len)
}

/// Packed vectors.
#[wasm_bindgen]
pub struct Rows {
    scheme: Scheme,
    columns: usize,
    packed: Vec<u8>,
    /// Empty until a cosine is asked for.
    lengths: Vec<f64>,
}

#[wasm_bindgen]
impl Rows {
    /// Room for so many, which JavaScript fills. There is none if memory is short.
    pub fn reserve(bits: u32, columns: usize, count: usize) -> Option<Rows> {
        let scheme = Scheme::new(bits, columns)?;
        let size = count.checked_mul(scheme.row_len())?;
        let mut rows = Self { scheme, columns, packed: Vec::new(), lengths: Vec::new() };
        rows.packed.try_reserve_exact(size).ok()?;
        rows.lengths.try_reserve_exact(count).ok()?;
        rows.packed.resize(size, 0);
        Some(rows)
    }

    /// Of the packed rows, in this module's memory.
    pub fn address(&mut self) -> usize {
        self.packed.as_mut_ptr().expose_provenance()
    }

    /// One of them, decoded.
    pub fn row(&self, index: usize) -> Option<Vec<f32>> {
        let mut values = vec![0.0; self.columns];
        self.scheme.search(&self.packed)?.look_up(index, &mut values).ok()?;
        Some(values)
    }

    /// The index and the score of each of the best.
    pub fn best(&mut self, query: &[f32], by_cosine: bool, count: usize) -> Option<Vec<f64>> {
        let search = self.scheme.search(&self.packed)?;
        let mut scratch = vec![0.0; search.scratch_len()];
        if by_cosine && self.lengths.is_empty() {
            self.lengths.resize(search.rows(), 0.0);
            search.lengths(&mut scratch, &mut self.lengths).inspect_err(|_| self.lengths.clear()).ok()?;
        }
        let metric = if by_cosine { Metric::Cosine(&self.lengths) } else { Metric::Dot };
        let mut room = vec![Hit::default(); count];
        let hits = search.best(query, metric, &mut scratch, &mut room).ok()?;
        Some(hits.iter().flat_map(|hit| [hit.row as f64, hit.score]).collect())
    }
}
