//! Real models, from Hugging Face.

use std::path::PathBuf;

use anyhow::Result;

use super::once;
use crate::shell::{Run, announce, node, toolchain};

const FILES: [&str; 5] =
    ["model.safetensors", "config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"];

pub struct RealModel {
    id: &'static str,
    megabytes: u32,
}

pub const SMOLLM2: RealModel = RealModel { id: "HuggingFaceTB/SmolLM2-135M-Instruct", megabytes: 269 };
pub const GPT2: RealModel = RealModel { id: "openai-community/gpt2", megabytes: 548 };

impl RealModel {
    pub fn folder(&self) -> Result<PathBuf> {
        let Self { id, megabytes } = self;
        let folder = toolchain("models").join(id);
        once(&folder, &FILES.join(" "), || {
            announce(format_args!("Downloading {id} ({megabytes} MB) into .toolchain/models"));
            node()?.args(["tests/support/download.js", id]).arg(&folder).args(FILES).prepare()
        })?;
        Ok(folder)
    }
}
