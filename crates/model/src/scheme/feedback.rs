//! `feedback1` to `feedback8`: the scheme of CNTK. A tensor is coded once, so it has no residual, and each
//! of its rows is one of CNTK's columns.

use fewbits::Executor;
use fewbits::feedback::{Feedback, Threshold};
use serde_json::{Value, json};

use super::definition::Scheme;
use super::records::{RecordScheme, RowChunk};
use super::setting::{Setting, Settings};
use crate::base::{Floats, Result, with_slice};

const ZERO_THRESHOLD: Setting =
    Setting::flag("zero-threshold", "At 1 bit, split each row at zero and not at its mean");

pub(super) const SCHEMES: &[Scheme] = &[
    scheme("feedback1", "1 bit: above or below each row's mean", &Bits(1)),
    scheme("feedback2", "2 bits over five deviations of each row; clips the rest", &Bits(2)),
    scheme("feedback4", "4 bits over five deviations of each row; clips the rest", &Bits(4)),
    scheme("feedback8", "8 bits over five deviations of each row; clips the rest", &Bits(8)),
];

const fn scheme(name: &'static str, summary: &'static str, definition: &'static Bits) -> Scheme {
    Scheme { name, origin: "CNTK", summary, settings: &[ZERO_THRESHOLD], definition }
}

#[derive(Clone, Copy)]
struct Bits(u32);

impl RecordScheme for Bits {
    type Options = Threshold;

    fn options(settings: &Settings<'_>) -> Result<Threshold> {
        Ok(if settings.flag(&ZERO_THRESHOLD) { Threshold::Zero } else { Threshold::Mean })
    }

    fn parameters() -> Value {
        json!({ "rule": "mean5" })
    }

    /// With fewer bits, rounding outweighs clipping.
    fn errs_by_outliers(self) -> bool {
        self.0 == 8
    }

    fn record_len(self, columns: usize) -> fewbits::Result<usize> {
        Ok(Feedback::<f32>::new(self.0, columns)?.column_len())
    }

    fn encode(self, threshold: Threshold, chunk: RowChunk<'_>, records: &mut [u8]) -> fewbits::Result<()> {
        let RowChunk { values, columns, executor, .. } = chunk;
        let scheme = Feedback::new(self.0, columns)?.with_threshold(threshold).with_executor(executor);
        with_slice!(values => scheme.encode(values, None, records))
    }

    fn decode(
        self,
        columns: usize,
        records: &[u8],
        values: &mut [f32],
        executor: Executor,
    ) -> fewbits::Result<()> {
        Feedback::new(self.0, columns)?.with_executor(executor).decode(records, values)
    }
}
