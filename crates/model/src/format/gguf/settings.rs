//! The keys of `config.json` that no family reads. One that is not known to be harmless is named in a warning.

use super::sampling;
use crate::base::Result;
use crate::family::Description;
use crate::source::Config;

/// Where a model comes from, and who saved it.
const ORIGIN: &str = "architectures *name *name_or_path base_model* is_llama_config unsloth* transformers.js_config \
    transformers_weights finetuning_task tokenizer_class task_specific_params license";

/// What matters only to training, or to a head that is not in the file.
const TRAINING: &str = "*dropout *dropout_prob *_pdrop initializer_* gradient_checkpointing pretraining_tp loss* \
    id2label label2id num_labels problem_type summary_* tie_encoder_decoder keys_to_ignore_at_inference predict_special_tokens";

/// What changes how transformers computes, and not what.
const EXECUTION: &str = "*dtype *attn_implementation use_flash_att* chunk_size_feed_forward reorder_and_upcast_attn \
    torchscript use_bfloat16 tf_legacy_loss *_plan quantization_config";

/// What the tensors and the tokenizer tell better, and what a family ignores in transformers unless it has asked.
const SUPERSEDED: &str = "vocab_size n_ctx max_sequence_length original_max_position_embeddings \
    sliding_window use_sliding_window max_window_layers layer_types do_sample temperature top_k top_p repetition_penalty";

/// After all else has been asked of `config`.
pub(super) fn describe_the_rest(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    if config.flag("is_causal")? == Some(false) {
        gguf.set_own("attention.causal", false);
    }
    if config.get("auto_map").is_some() {
        gguf.warn(format!(
            "config.json names code of the model's own in \"auto_map\", and llama.cpp runs its plain {} in place of that",
            gguf.architecture()
        ));
    }
    gguf.warnings.extend(config.unread_warning(&[
        ORIGIN,
        TRAINING,
        EXECUTION,
        SUPERSEDED,
        sampling::HARMLESS,
    ]));
    Ok(())
}
