//! The least size of a header. A layout takes kilobytes for each tensor, and this takes eight bytes, so a model with
//! too many is refused before it fills the memory.

use serde::Serialize;

use super::header::Descriptor;
use super::write::check_header;
use crate::base::{Dtype, Result};

/// With fewer tensors, the layout itself is small enough to find out.
const MANY_TENSORS: usize = 1 << 16;

pub(crate) struct Estimate {
    /// Without the digits of the offsets.
    bytes: u64,
    sizes: Vec<u64>,
}

impl Estimate {
    /// Unless a model of so many tensors needs none.
    pub fn for_model_of(tensors: usize) -> Option<Self> {
        (tensors > MANY_TENSORS).then(|| Self { bytes: 0, sizes: Vec::new() })
    }

    pub fn add_tensor(&mut self, name: &str, dtype: Dtype, shape: Vec<u64>) {
        self.sizes.push(dtype.size(&shape).unwrap_or_default());
        self.bytes += entry_bytes(name, &Descriptor { dtype, shape, data_offsets: [0, 0] }) - 2;
    }

    pub fn add_metadata(&mut self, key: &str, value: &str) {
        self.bytes += entry_bytes(key, &value);
    }

    pub fn check(mut self) -> Result<()> {
        // The offsets have the fewest digits if the small tensors come first.
        self.sizes.sort_unstable();
        let digits = |offset: u64| u64::from(offset.max(1).ilog10()) + 1;
        let mut start = 0_u64;
        for &size in &self.sizes {
            let end = start.saturating_add(size);
            self.bytes += digits(start) + digits(end);
            start = end;
        }
        check_header(self.sizes.len(), self.bytes)
    }
}

/// With its colon and its comma.
fn entry_bytes(key: &str, value: &impl Serialize) -> u64 {
    // As a pair in brackets, it has one character more.
    serde_json::to_vec(&(key, value)).expect("all keys are strings").len() as u64 - 1
}
