//! `nf4`, `fp4` and `blockwise8`: the schemes of bitsandbytes.

mod codec;
mod encoder;
mod table;

use std::sync::Arc;

use fewbits::blockwise::{Blockwise, Codebook};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Encoder, Fit, Method, Scheme, Setting, SettingKind, Settings, Variant};
use crate::{Result, RunOptions};
use codec::BlockwiseCodec;
use encoder::BlockwiseEncoder;
use table::Table;

/// A step holds at least one block, so this bounds memory.
const MAX_BLOCK_SIZE: u64 = 1 << 20;

const BLOCK_SIZE: Setting = Setting {
    name: "block-size",
    help: "Values that share one scale: 64 by default at 4 bits, and 4096 at 8 bits",
    kind: SettingKind::Integer,
};
const NESTED: Setting = Setting::flag("nested", "Quantize the scales too, from 32 bits each to about 8");
const CODEBOOK: Setting = Setting {
    name: "codebook",
    help: "The values that the codes stand for",
    kind: SettingKind::Table { common: &["dynamic", "linear", "fp8-e4m3", "fp8-e5m2", "quantile"] },
};

pub(super) const FOUR_BITS: &[Scheme] = &[
    Scheme {
        name: "nf4",
        origin: "bitsandbytes",
        summary: "4 bits, spaced for normally distributed weights",
        settings: &[BLOCK_SIZE, NESTED],
        variant: &Width::Four(Codebook::nf4),
    },
    Scheme {
        name: "fp4",
        origin: "bitsandbytes",
        summary: "4 bits, spaced like a small float",
        settings: &[BLOCK_SIZE, NESTED],
        variant: &Width::Four(Codebook::fp4),
    },
];

pub(super) const EIGHT_BITS: &[Scheme] = &[Scheme {
    name: "blockwise8",
    origin: "bitsandbytes",
    summary: "8 bits, with a choice of table",
    settings: &[BLOCK_SIZE, NESTED, CODEBOOK],
    variant: &Width::Eight,
}];

#[derive(Clone, Copy)]
enum Width {
    Four(fn() -> Codebook),
    Eight,
}

/// What a file records.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    block_size: u64,
    /// The number of scales in a group, if they are nested.
    #[serde(skip_serializing_if = "Option::is_none")]
    group_size: Option<u64>,
    /// At 8 bits, the name of a built-in table. Without one, the table is a part.
    #[serde(skip_serializing_if = "Option::is_none")]
    codebook: Option<String>,
}

impl Parameters {
    fn check(&self, codebook: Option<&Codebook>) -> std::result::Result<(), String> {
        for size in [Some(self.block_size), self.group_size].into_iter().flatten() {
            if !(1..=MAX_BLOCK_SIZE).contains(&size) {
                return Err(format!("the block size is {size}, but must be from 1 to {MAX_BLOCK_SIZE}"));
            }
        }
        let scheme = codebook.map(|codebook| Blockwise::new(codebook, self.block_size as usize));
        scheme.transpose().map(drop).map_err(|error| error.to_string())
    }
}

impl Variant for Width {
    fn configure(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        let (table, name, default_size) = match self {
            Self::Four(codebook) => (Table::BuiltIn(codebook()), None, 64),
            Self::Eight => {
                let (table, name) =
                    Table::choose(settings.get(&CODEBOOK)).map_err(|cause| CODEBOOK.refuse(cause))?;
                (table, name, 4096)
            }
        };
        let block_size = settings.integer(&BLOCK_SIZE).unwrap_or(default_size);
        let group_size =
            settings.flag(&NESTED).then_some(if matches!(self, Self::Eight) { block_size } else { 256 });
        let parameters = Parameters { block_size, group_size, codebook: name };
        parameters.check(table.fixed()).map_err(|cause| BLOCK_SIZE.refuse(cause))?;
        Ok(Arc::new(BlockwiseMethod { parameters, table }))
    }

    fn codec(&self, parameters: &Value, shape: &[u64]) -> Fit {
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
