//! Real models, from Hugging Face.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::once;
use super::peers::Peers;
use crate::shell::{Run, announce, node, root, toolchain};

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
    is_onnx: bool,
    further_files: &'static [&'static str],
}

pub const SMOLLM2: RealModel =
    model("HuggingFaceTB/SmolLM2-135M-Instruct", 269, &["generation_config.json", "README.md"]);
pub const GPT2: RealModel = model("openai-community/gpt2", 548, &["generation_config.json"]);
pub const GRANITE: RealModel =
    model("ibm-granite/granite-4.0-350m", 705, &["generation_config.json", "chat_template.jinja"]);
pub const MINILM: RealModel = model("sentence-transformers/all-MiniLM-L6-v2", 91, OF_EMBEDDERS);

const DISTILGPT2: RealModel = model("distilbert/distilgpt2", 353, &["generation_config.json"]);

pub const MINILM_IN_ONNX: RealModel = in_onnx(
    "Xenova/all-MiniLM-L6-v2",
    114,
    &[
        "onnx/model.onnx",
        "onnx/model_quantized.onnx",
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
    ],
);
const VOICE: RealModel = in_onnx(
    "rhasspy/piper-voices",
    64,
    &[
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json",
    ],
);

/// Those of `tests/interop/full/test_real_models.py`.
const OF_OTHER_FAMILIES: [RealModel; 4] = [
    MINILM,
    model("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 471, OF_EMBEDDERS),
    model("cross-encoder/ms-marco-MiniLM-L6-v2", 91, &[]),
    GRANITE,
];

const fn model(id: &'static str, megabytes: u32, further_files: &'static [&'static str]) -> RealModel {
    RealModel { id, megabytes, is_onnx: false, further_files }
}

const fn in_onnx(id: &'static str, megabytes: u32, files: &'static [&'static str]) -> RealModel {
    RealModel { is_onnx: true, ..model(id, megabytes, files) }
}

impl RealModel {
    pub fn folder(&self) -> Result<PathBuf> {
        let Self { id, megabytes, is_onnx, further_files } = self;
        let folder = toolchain("models").join(id);
        let files = [if *is_onnx { &[] } else { &COMMON_FILES[..] }, further_files].concat();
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

/// The same folder, with an encoder and a voice in ONNX.
pub fn models_in_onnx() -> Result<PathBuf> {
    MINILM_IN_ONNX.folder()?;
    VOICE.folder()?;
    Ok(toolchain("models"))
}

/// Adds `exported/distilgpt2` to that.
pub fn export_decoder() -> Result<()> {
    const SCRIPT: &str = "tests/peers/export.py";
    let exported = toolchain("models").join("exported/distilgpt2");
    once(&exported, &fs::read_to_string(root().join(SCRIPT))?, || {
        let source = DISTILGPT2.folder()?;
        announce("Exporting distilgpt2 to ONNX (480 MB)");
        Peers::set_up()?
            .python()
            .env("HF_HUB_DISABLE_PROGRESS_BARS", "1")
            .arg(SCRIPT)
            .arg(source)
            .arg(&exported)
            .prepare()
    })
}
