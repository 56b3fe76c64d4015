//! `nf4`, `fp4` and `blockwise8`: the schemes of bitsandbytes.

mod codec;
mod encoder;
mod parameters;
mod table;

use std::sync::Arc;

use fewbits::blockwise::Codebook;
use serde::Deserialize;
use serde_json::Value;

use super::codec::Codec;
use super::definition::{Definition, Scheme};
use super::method::{Encoder, Method};
use super::setting::{Setting, SettingKind, Settings};
use crate::base::{Result, RunOptions};
use codec::BlockwiseCodec;
use encoder::BlockwiseEncoder;
use parameters::{Parameters, Width};
use table::Table;

// The defaults of bitsandbytes.
const FOUR_BIT_BLOCK_SIZE: u64 = 64;
const FOUR_BIT_GROUP_SIZE: u64 = 256;
const EIGHT_BIT_BLOCK_SIZE: u64 = 4096;

pub(super) const BLOCK_SIZE: Setting = Setting {
    name: "block-size",
    help: "Values that share one scale: by default 64 at 4 bits and 4096 at 8, and for nbits 32 and 128",
    kind: SettingKind::Integer,
};
const NESTED: Setting = Setting::flag("nested", "Quantize the scales too, from 32 bits each to about 8");
const CODEBOOK: Setting = Setting {
    name: "codebook",
    help: "The values that the codes stand for",
    kind: SettingKind::Table { common: &["dynamic", "linear", "fp8-e4m3", "fp8-e5m2", "quantile"] },
};

pub(super) const NF4: &[Scheme] = &[Scheme {
    name: "nf4",
    origin: "bitsandbytes",
    summary: "4 bits, spaced for normally distributed weights",
    settings: &[BLOCK_SIZE, NESTED],
    definition: &Width::Four(Codebook::nf4),
}];

pub(super) const FP4: &[Scheme] = &[Scheme {
    name: "fp4",
    origin: "bitsandbytes",
    summary: "4 bits, spaced like a small float",
    settings: &[BLOCK_SIZE, NESTED],
    definition: &Width::Four(Codebook::fp4),
}];

pub(super) const EIGHT_BITS: &[Scheme] = &[Scheme {
    name: "blockwise8",
    origin: "bitsandbytes",
    summary: "8 bits, with a choice of table",
    settings: &[BLOCK_SIZE, NESTED, CODEBOOK],
    definition: &Width::Eight,
}];

impl Definition for Width {
    fn method(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        let (table, name) = match self {
            Self::Four(codebook) => (Table::BuiltIn(codebook()), None),
            Self::Eight => Table::choose(settings.get(&CODEBOOK)).map_err(|cause| CODEBOOK.refuse(cause))?,
        };
        let block_size = settings.integer(&BLOCK_SIZE).unwrap_or(match self {
            Self::Four(_) => FOUR_BIT_BLOCK_SIZE,
            Self::Eight => EIGHT_BIT_BLOCK_SIZE,
        });
        let group_size = settings.flag(&NESTED).then_some(match self {
            Self::Four(_) => FOUR_BIT_GROUP_SIZE,
            Self::Eight => block_size,
        });
        let parameters = Parameters { block_size, group_size, codebook: name };
        parameters.check(table.fixed()).map_err(|cause| BLOCK_SIZE.refuse(cause))?;
        Ok(Arc::new(BlockwiseMethod { parameters, table }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
        let parameters = Parameters::deserialize(parameters).map_err(|error| error.to_string())?;
        Ok(Arc::new(BlockwiseCodec::new(*self, parameters, shape.iter().product())?))
    }
}

struct BlockwiseMethod {
    parameters: Parameters,
    table: Table,
}

impl Method for BlockwiseMethod {
    fn parameters(&self) -> Value {
        serde_json::json!(self.parameters)
    }

    fn surveys(&self) -> bool {
        self.parameters.group_size.is_some() || self.table.fixed().is_none()
    }

    fn encoder(&self, _: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        Box::new(BlockwiseEncoder::new(&self.parameters, &self.table, shape.iter().product(), options))
    }
}
