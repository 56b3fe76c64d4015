//! Rounds rows of a matrix, and tells what becomes of them.

use fewbits::Executor;
use fewbits::ggml::{BlockType, Calibrated, Ggml};
use fewbits_model::{Error, ErrorKind, Result};

use super::statistics::Factor;

#[derive(Clone, Copy)]
pub(super) struct Rounder<'a> {
    pub block: BlockType,
    pub factor: &'a Factor,
    pub gains: Option<&'a [f32]>,
    pub executor: Executor,
}

impl Rounder<'_> {
    pub fn encode(self, rows: &[f32]) -> Result<Vec<u8>> {
        let Self { block, factor, gains, executor } = self;
        let mut scheme = Calibrated::new(block, &factor.order, &factor.upper)
            .map_err(unencodable)?
            .with_executor(executor);
        if let Some(gains) = gains {
            scheme = scheme.with_gains(gains).map_err(unencodable)?;
        }
        let mut packed = vec![0; Ggml::new(block).packed_len(rows.len())];
        let mut scratch = vec![0.0; scheme.scratch_len(rows.len() / factor.order.len())];
        scheme.encode(rows, &mut packed, &mut scratch).map_err(unencodable)?;
        Ok(packed)
    }

    /// Without the gains.
    pub fn decode(self, packed: &[u8]) -> Vec<f32> {
        let mut rows = Ggml::new(self.block)
            .with_executor(self.executor)
            .dequantize(packed)
            .expect("they are whole blocks");
        if let Some(gains) = self.gains {
            for row in rows.chunks_exact_mut(gains.len()) {
                row.iter_mut().zip(gains).for_each(|(value, gain)| *value /= gain);
            }
        }
        rows
    }
}

/// The reader has refused weights that are not finite, so only their size is left as a cause.
fn unencodable(_: fewbits::Error) -> Error {
    ErrorKind::Overflow
        .because("its values are too large for the scales of its type; keep it with the option \"keep\"")
}
