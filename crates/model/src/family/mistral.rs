//! Mistral, which llama.cpp runs as Llama.

use super::definition::{Export, Family};
use super::llama;
use super::mapper::Mapper;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "mistral",
    names: llama::NAMES,
    gguf: Some(Export { architecture: "llama", describe }),
};

const DEFAULT_CONTEXT: u32 = 131_072;

fn describe(config: &Config<'_>, gguf: &mut Mapper<'_>) -> Result<()> {
    llama::describe_with_context(config, DEFAULT_CONTEXT, gguf)
}
