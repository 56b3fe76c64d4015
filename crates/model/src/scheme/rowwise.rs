//! `rowwise1` to `rowwise8`: the scheme of Caffe2.

use fewbits::Executor;
use fewbits::rowwise::{Noise, Rounding, Rowwise};

use super::definition::Scheme;
use super::records::{RecordScheme, RowChunk};
use super::setting::{Setting, SettingKind, Settings};
use crate::base::{Floats, Result, with_slice};

const STOCHASTIC: Setting =
    Setting::flag("stochastic", "Round up or down at random, so that the error has no bias");
const SEED: Setting = Setting {
    name: "seed",
    help: "Decides the random numbers of stochastic rounding: 0 by default",
    kind: SettingKind::Integer,
};

pub(super) const SCHEMES: &[Scheme] = &[
    scheme("rowwise1", "1 bit: each row's minimum or maximum; for stochastic rounding", &Bits(1)),
    scheme("rowwise2", "2 bits, evenly spaced from each row's minimum to its maximum", &Bits(2)),
    scheme("rowwise4", "4 bits, evenly spaced from each row's minimum to its maximum", &Bits(4)),
    scheme("rowwise8", "8 bits, evenly spaced from each row's minimum to its maximum", &Bits(8)),
];

const fn scheme(name: &'static str, summary: &'static str, definition: &'static Bits) -> Scheme {
    Scheme { name, origin: "Caffe2", summary, settings: &[STOCHASTIC, SEED], definition }
}

#[derive(Clone, Copy)]
struct Bits(u32);

impl RecordScheme for Bits {
    /// The seed, if rounding is stochastic.
    type Options = Option<u64>;

    fn options(settings: &Settings<'_>) -> Result<Option<u64>> {
        match (settings.flag(&STOCHASTIC), settings.integer(&SEED)) {
            (false, Some(_)) => Err(SEED.refuse("it only goes with the option \"stochastic\"")),
            (stochastic, seed) => Ok(stochastic.then_some(seed.unwrap_or(0))),
        }
    }

    fn record_len(self, columns: usize) -> fewbits::Result<usize> {
        Ok(Rowwise::new(self.0, columns)?.row_len())
    }

    fn encode(self, seed: Option<u64>, chunk: RowChunk<'_>, records: &mut [u8]) -> fewbits::Result<()> {
        let RowChunk { tensor, values, columns, first, executor } = chunk;
        let rounding = match seed {
            Some(seed) => Rounding::Seeded(Noise::new(seed, number_of(tensor)).skip(first)),
            None => Rounding::Nearest,
        };
        let scheme = Rowwise::new(self.0, columns)?.with_executor(executor);
        with_slice!(values => scheme.encode(values, rounding, records))
    }

    fn decode(
        self,
        columns: usize,
        records: &[u8],
        values: &mut [f32],
        executor: Executor,
    ) -> fewbits::Result<()> {
        Rowwise::new(self.0, columns)?.with_executor(executor).decode(records, values)
    }
}

/// FNV-1a of the name, so that a tensor's numbers do not depend on which other tensors there are.
fn number_of(tensor: &str) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x100_0000_01b3;
    tensor.bytes().fold(OFFSET_BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}
