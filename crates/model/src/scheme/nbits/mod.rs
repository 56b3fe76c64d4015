//! `nbits8` and `nbits4`, and the codecs that the format `onnx` chooses among for each weight.

mod blocks;
mod columns;

use std::sync::Arc;

use serde_json::{Value, json};

pub(crate) use blocks::{Balance, Blocks};
pub(crate) use columns::ByteColumns;

use super::blockwise::BLOCK_SIZE;
use super::codec::Codec;
use super::definition::{Definition, Scheme};
use super::method::{Encoder, Method};
use super::setting::Settings;
use crate::base::{Result, RunOptions};

pub(super) const SCHEMES: &[Scheme] = &[
    scheme("nbits8", "8 bits in blocks, and 4 for large tables; close to the source"),
    scheme("nbits4", "4 bits in blocks, with a search for each scale and zero point"),
];

const fn scheme(name: &'static str, summary: &'static str) -> Scheme {
    Scheme {
        name,
        origin: "ONNX Runtime",
        summary,
        settings: &[BLOCK_SIZE],
        definition: &InGraph { block_size: None },
    }
}

/// How a weight is stored depends on the nodes that use it, so this only carries the user's setting.
struct InGraph {
    block_size: Option<u64>,
}

impl Definition for InGraph {
    fn method(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        Ok(Arc::new(Self { block_size: settings.integer(&BLOCK_SIZE) }))
    }

    fn codec(&self, _: &Value, _: &[u64]) -> Result<Arc<dyn Codec>, String> {
        Err("the scheme is only for the weights of an ONNX model".to_owned())
    }
}

impl Method for InGraph {
    fn parameters(&self) -> Value {
        json!({ "block_size": self.block_size })
    }

    fn surveys(&self) -> bool {
        false
    }

    fn encoder(&self, _: &str, _: &[u64], _: RunOptions) -> Box<dyn Encoder> {
        unreachable!("there is no shape that it has a codec for")
    }
}
