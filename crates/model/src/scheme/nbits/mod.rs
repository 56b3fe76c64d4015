//! `nbits8` and `nbits4`, and the codecs that the format `onnx` chooses among for each weight.

mod blocks;
mod columns;

use std::sync::Arc;

use serde_json::{Value, json};

pub(crate) use blocks::{Balance, Blocks};
pub(crate) use columns::ByteColumns;

use super::blockwise::BLOCK_SIZE;
use super::codec::{Codec, checked_row_length, row_length};
use super::definition::{Definition, Scheme};
use super::method::{Encoder, Method};
use super::setting::Settings;
use crate::base::{Result, RunOptions};

/// Those that ONNX Runtime takes. Some releases load larger ones, and compute them wrong.
pub(crate) const BLOCK_SIZES: [u64; 5] = [256, 128, 64, 32, 16];

pub(super) const SCHEMES: &[Scheme] = &[
    scheme("nbits8", "8 bits in blocks, and 4 for large tables; close to the source", &Plain::new(8)),
    scheme("nbits4", "4 bits in blocks, with a search for each scale and zero point", &Plain::new(4)),
];

const fn scheme(name: &'static str, summary: &'static str, definition: &'static Plain) -> Scheme {
    Scheme { name, origin: "ONNX Runtime", summary, settings: &[BLOCK_SIZE], definition }
}

/// For a tensor on its own. In a graph, the nodes decide how a weight is stored, and only the setting counts.
#[derive(Clone, Copy)]
struct Plain {
    bits: u32,
    block_size: Option<u64>,
}

/// The largest block that is chosen unasked.
pub(crate) fn usual_block_size(bits: u32) -> u64 {
    if bits == 4 { 32 } else { 128 }
}

impl Plain {
    const fn new(bits: u32) -> Self {
        Self { bits, block_size: None }
    }

    fn blocks(self, shape: &[u64]) -> Blocks {
        let columns = row_length(shape);
        let block_size = self.block_size.unwrap_or(usual_block_size(self.bits));
        Blocks {
            bits: self.bits,
            block_size,
            rows: shape.iter().product::<u64>() / columns,
            columns,
            balance: None,
        }
    }
}

impl Definition for Plain {
    fn method(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        Ok(Arc::new(Self { block_size: settings.integer(&BLOCK_SIZE), ..*self }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
        checked_row_length(shape)?;
        let block_size = parameters["block_size"].as_u64();
        if *parameters != json!({ "block_size": block_size })
            || !block_size.iter().all(|size| BLOCK_SIZES.contains(size))
        {
            return Err("its one parameter is the block size, which is 16, 32, 64, 128 or 256".to_owned());
        }
        Ok(Arc::new(Self { block_size, ..*self }.blocks(shape)))
    }
}

impl Method for Plain {
    fn parameters(&self) -> Value {
        json!({ "block_size": self.block_size })
    }

    fn surveys(&self) -> bool {
        false
    }

    fn has_f16_scales(&self) -> bool {
        true
    }

    fn encoder(&self, name: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        self.blocks(shape).encoder(name, shape, options)
    }
}
