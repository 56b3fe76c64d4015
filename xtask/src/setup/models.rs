//! Real models, from Hugging Face.

use std::path::PathBuf;

use anyhow::Result;

use super::once;
use crate::shell::{Run, announce, node, toolchain};

const COMMON_FILES: [&str; 4] =
    ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"];
const OF_EMBEDDERS: &[&str] = &[
    "special_tokens_map.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
];

pub struct RealModel {
    id: &'static str,
    megabytes: u32,
    further_files: &'static [&'static str],
}

pub const SMOLLM2: RealModel =
    model("HuggingFaceTB/SmolLM2-135M-Instruct", 269, &["generation_config.json", "README.md"]);
pub const GPT2: RealModel = model("openai-community/gpt2", 548, &["generation_config.json"]);
pub const GRANITE: RealModel =
    model("ibm-granite/granite-4.0-350m", 705, &["generation_config.json", "chat_template.jinja"]);
pub const MINILM: RealModel = model("sentence-transformers/all-MiniLM-L6-v2", 91, OF_EMBEDDERS);

/// Those of `tests/interop/full/test_real_models.py`.
const OF_OTHER_FAMILIES: [RealModel; 4] = [
    MINILM,
    model("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 471, OF_EMBEDDERS),
    model("cross-encoder/ms-marco-MiniLM-L6-v2", 91, &[]),
    GRANITE,
];

const fn model(id: &'static str, megabytes: u32, further_files: &'static [&'static str]) -> RealModel {
    RealModel { id, megabytes, further_files }
}

impl RealModel {
    pub fn folder(&self) -> Result<PathBuf> {
        let Self { id, megabytes, further_files } = self;
        let folder = toolchain("models").join(id);
        let files = [&COMMON_FILES[..], further_files].concat();
        once(&folder, &files.join(" "), || {
            announce(format_args!("Downloading {id} ({megabytes} MB) into .toolchain/models"));
            node()?.args(["tests/support/download.js", id]).arg(&folder).args(&files).prepare()
        })?;
        Ok(folder)
    }
}

/// The folder that has each of them under its id.
pub fn models_of_other_families() -> Result<PathBuf> {
    for model in OF_OTHER_FAMILIES {
        model.folder()?;
    }
    Ok(toolchain("models"))
}
