//! How the model's author has tokens drawn. llama.cpp's programs take these keys for their defaults.

use crate::base::Result;
use crate::family::Description;
use crate::source::file_names::GENERATION_CONFIG;
use crate::source::{Config, Model};

/// Each setting's name in transformers and in GGUF, and transformers' default.
const CARRIED: [(&str, &str, f64); 4] = [
    ("temperature", "temp", 1.0),
    ("top_k", "top_k", 50.0),
    ("top_p", "top_p", 1.0),
    ("min_p", "min_p", 0.0),
];

/// The settings that are switched off by 1, where the others are by 0.
const OFF_AT_ONE: &str = "num_beams num_beam_groups typical_p encoder_repetition_penalty guidance_scale";

/// The lengths of an answer, which are the caller's, and what changes only speed or the form of a result.
pub(super) const HARMLESS: &str = "_* *_version *_token_id max_length max_new_tokens max_time num_return_sequences \
    length_penalty early_stopping use_cache cache_* max_cache_len compile_config disable_compile prefill_chunk_size \
    low_memory output_attentions output_hidden_states output_scores output_logits output_past return_dict* \
    remove_invalid_values renormalize_logits num_assistant_tokens* assistant_* target_lookbehind \
    prompt_lookup_num_tokens max_matching_ngram_size continuous_batching_config trust_remote_code chat_format";

/// Before `generation_config.json`, these settings were in `config`, often with all the defaults spelled out.
pub(super) fn describe(model: &Model, config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    pass_over_neutral(config);
    if !model.has_companion(GENERATION_CONFIG) {
        carry(config, false, gguf);
        return Ok(());
    }
    let generation = model.config(GENERATION_CONFIG)?;
    carry(&generation, true, gguf);
    pass_over_neutral(&generation);
    let mut lost = generation.unread(&[HARMLESS]);
    // These two are not harmless, though their names look so.
    lost.extend(
        ["forced_bos_token_id", "forced_eos_token_id"]
            .into_iter()
            .filter(|key| generation.get(key).is_some()),
    );
    gguf.warnings.extend(generation.lost_warning(lost));
    Ok(())
}

/// `is_meant` tells whether a setting that has its default value is the author's choice.
fn carry(settings: &Config<'_>, is_meant: bool, gguf: &mut Description<'_>) {
    let samples = settings.take_if("do_sample", serde_json::Value::as_bool);
    for (key, name, default) in CARRIED {
        let given = number(settings, key).filter(|&value| is_meant || value != default);
        let value = match samples {
            // transformers takes the likeliest token, whatever the other settings say.
            Some(false) => (is_meant && name == "temp").then_some(0.0),
            // llama.cpp's own defaults are others.
            Some(true) => given.or(Some(default)),
            None => given,
        };
        let key = format!("general.sampling.{name}");
        match value {
            Some(count) if name == "top_k" => gguf.set(&key, count as i32),
            Some(value) => gguf.set(&key, value as f32),
            None => {}
        }
    }
    if let Some(penalty) =
        number(settings, "repetition_penalty").filter(|&penalty| penalty > 0.0 && penalty != 1.0)
    {
        gguf.set("general.sampling.penalty_repeat", penalty as f32);
        // transformers looks back over the whole text, and llama.cpp by itself over 64 tokens.
        let context = gguf.own_count("context_length").unwrap_or_default();
        gguf.set("general.sampling.penalty_last_n", context as i32);
    }
}

/// A setting that is no number stays unread, and so is named in a warning.
fn number(settings: &Config<'_>, key: &str) -> Option<f64> {
    settings.take_if(key, |value| value.as_f64().filter(|number| (*number as f32).is_finite()))
}

fn pass_over_neutral(settings: &Config<'_>) {
    for key in OFF_AT_ONE.split(' ') {
        settings.take_if(key, |value| value.as_f64().filter(|&number| number == 1.0));
    }
}
