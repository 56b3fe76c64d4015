//! What a file records of a blockwise tensor.

use fewbits::blockwise::{Blockwise, Codebook};
use serde::{Deserialize, Serialize};

/// A step holds at least one block, so this bounds memory.
const MAX_BLOCK_SIZE: u64 = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    pub block_size: u64,
    /// The number of scales in a group, if they are nested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_size: Option<u64>,
    /// At 8 bits, the name of a built-in table. Without one, the table is a part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub codebook: Option<String>,
}

impl Parameters {
    pub fn check(&self, codebook: Option<&Codebook>) -> Result<(), String> {
        for size in [Some(self.block_size), self.group_size].into_iter().flatten() {
            if !(1..=MAX_BLOCK_SIZE).contains(&size) {
                return Err(format!("the block size is {size}, but must be from 1 to {MAX_BLOCK_SIZE}"));
            }
        }
        if let Some(codebook) = codebook {
            Blockwise::new(codebook, self.block_size as usize).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

/// The bits of a code. Four come with their own table.
#[derive(Clone, Copy)]
pub(super) enum Width {
    Four(fn() -> Codebook),
    Eight,
}
