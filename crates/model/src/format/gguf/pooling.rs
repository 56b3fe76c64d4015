//! How an embedding model makes one vector of a text.

use serde_json::Value;

use crate::base::Result;
use crate::family::{Checkpoint, Description};
use crate::source::file_names::{CONFIG, EMBEDDER_CONFIG, ENCODER_CONFIG, MODULES};
use crate::source::{Config, Model};

const KEY: &str = "pooling_type";

/// Each mode of sentence-transformers, its flag in older configs, and its number in `enum llama_pooling_type`.
const MODES: [(&str, &str, Option<u32>); 6] = [
    ("mean", "pooling_mode_mean_tokens", Some(1)),
    ("cls", "pooling_mode_cls_token", Some(2)),
    ("lasttoken", "pooling_mode_lasttoken", Some(3)),
    ("max", "pooling_mode_max_tokens", None),
    ("mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", None),
    ("weightedmean", "pooling_mode_weightedmean_tokens", None),
];

/// What only describes the model, or is for its caller to apply, as named prompts are.
const HARMLESS: &str = "*embedding_dimension include_prompt __version__ model_type prompts similarity_fn_name \
    max_seq_length transformer_task modality_config module_output_name unpad_inputs";

pub(super) fn describe(checkpoint: &Checkpoint<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let model = checkpoint.weights.model;
    if checkpoint.family.is_encoder() && !model.is_embedder() && gguf.own_count(KEY).is_none() {
        gguf.warn(format!(
            "there is no {MODULES} to say how this model pools, so llama.cpp gives a vector for each token, unless it is \
             told with --pooling; if the model has that file, choose its whole folder"
        ));
    }
    if !model.has_companion(MODULES) {
        return Ok(());
    }
    for step in model.embedder_steps()? {
        match step.kind() {
            // llama.cpp's programs scale every embedding to a length of 1, unless they are told not to.
            "Transformer" | "Normalize" | "Dropout" => {}
            "Pooling" => set_pooling(model, &format!("{}/{CONFIG}", step.path), gguf)?,
            // Such as a reranker's, which only picks some of the logits.
            kind if !model.is_embedder() => gguf.warn(format!(
                "by {MODULES} the step {kind:.40} follows the model; llama.cpp runs the model, and leaves that step to you"
            )),
            kind => {
                return Err(model.config(CONFIG)?.beyond_gguf(format_args!(
                    "by {MODULES} the step {kind:.40} follows the model, and llama.cpp's {} cannot run that, so the \
                     embeddings would be others",
                    gguf.architecture()
                )));
            }
        }
    }
    for file in [EMBEDDER_CONFIG, ENCODER_CONFIG] {
        gguf.warnings.extend(model.config(file)?.unread_warning(&[HARMLESS]));
    }
    Ok(())
}

fn set_pooling(model: &Model, file: &str, gguf: &mut Description<'_>) -> Result<()> {
    if !model.has_companion(file) {
        gguf.warn(format!(
            "{MODULES} names {file:.200}, which is not there, so llama.cpp must be told how to pool with --pooling; choose \
             the model's whole folder"
        ));
        return Ok(());
    }
    let config = model.config(file)?;
    let modes = modes(&config)?;
    match MODES.iter().find(|(mode, ..)| modes == [*mode]).and_then(|(.., number)| *number) {
        Some(number) => gguf.set_own(KEY, number),
        None => gguf.warn(format!(
            "llama.cpp cannot pool by {:.100}, so it gives a vector for each token, which you must pool yourself",
            modes.join(" and ")
        )),
    }
    if config.flag("include_prompt")? == Some(false) && modes != ["lasttoken"] {
        gguf.warn(
            "sentence-transformers leaves the tokens of a prompt out when it pools, and llama.cpp does not",
        );
    }
    gguf.warnings.extend(config.unread_warning(&[HARMLESS]));
    Ok(())
}

fn modes<'a>(config: &'a Config<'_>) -> Result<Vec<&'a str>> {
    let mut flagged = Vec::new();
    for (mode, flag, _) in MODES {
        if config.flag(flag)? == Some(true) {
            flagged.push(mode);
        }
    }
    Ok(match config.get("pooling_mode") {
        Some(Value::String(mode)) => vec![mode],
        Some(Value::Array(modes)) => modes.iter().filter_map(Value::as_str).collect(),
        _ if flagged.is_empty() => vec!["mean"],
        _ => flagged,
    })
}
