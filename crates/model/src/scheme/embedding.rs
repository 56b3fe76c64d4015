//! `embedding2` to `embedding8`: the embedding tables of FBGEMM.

use fewbits::Executor;
use fewbits::embedding::Embedding;

use super::definition::Scheme;
use super::records::{RecordScheme, RowChunk};
use super::setting::Settings;
use crate::base::{Floats, Result, with_slice};

/// The default for a NumPy array, which is mostly vectors to search.
pub(crate) const FOR_VECTORS: &str = "embedding4";

pub(super) const SCHEMES: &[Scheme] = &[
    scheme("embedding2", "2 bits, in rows that can be looked up and searched as they are", &Bits(2)),
    scheme("embedding4", "4 bits, in rows that can be looked up and searched as they are", &Bits(4)),
    scheme("embedding8", "8 bits, in rows that can be looked up and searched as they are", &Bits(8)),
];

const fn scheme(name: &'static str, summary: &'static str, definition: &'static Bits) -> Scheme {
    Scheme { name, origin: "FBGEMM", summary, settings: &[], definition }
}

#[derive(Clone, Copy)]
struct Bits(u32);

impl RecordScheme for Bits {
    type Options = ();

    fn options(_: &Settings<'_>) -> Result<()> {
        Ok(())
    }

    fn has_f16_scales(self) -> bool {
        self.0 < 8
    }

    fn record_len(self, columns: usize) -> fewbits::Result<usize> {
        Ok(Embedding::new(self.0, columns)?.row_len())
    }

    fn encode(self, (): (), chunk: RowChunk<'_>, records: &mut [u8]) -> fewbits::Result<()> {
        let RowChunk { values, columns, executor, .. } = chunk;
        let scheme = Embedding::new(self.0, columns)?.with_executor(executor);
        with_slice!(values => scheme.encode(values, records))
    }

    fn decode(
        self,
        columns: usize,
        records: &[u8],
        values: &mut [f32],
        executor: Executor,
    ) -> fewbits::Result<()> {
        Embedding::new(self.0, columns)?.with_executor(executor).decode(records, values)
    }
}
