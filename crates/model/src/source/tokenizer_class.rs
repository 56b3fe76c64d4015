//! The class that `AutoTokenizer` gives a model. Most classes take only the vocabulary from `tokenizer.json`.

use serde_json::Value;

use super::config::Config;
use super::file_names::CONFIG;
use super::model::Model;
use crate::base::Result;

/// The class that takes `tokenizer.json` as it is.
const PLAIN: &str = "";

/// The classes that some values of `model_type` get, whatever their files name.
const IMPOSED: [(&str, &str); 3] = [
    ("Qwen2Tokenizer", "qwen2"),
    ("Qwen3_5Tokenizer", "qwen3_5 qwen3_5_moe qwen3_5_moe_text"),
    (
        PLAIN,
        "granite granitemoe granitemoehybrid granitemoeshared ministral ministral3 mistral mistral3 mixtral olmo2 \
         olmo3 phi3",
    ),
];

/// The classes that others get if their files name none.
const DEFAULTS: [(&str, &str); 7] = [
    ("BertTokenizer", "bert"),
    ("GemmaTokenizer", "gemma2 gemma3 gemma3_text"),
    ("GPT2Tokenizer", "gpt2"),
    ("Qwen2Tokenizer", "qwen2_moe qwen2_vl qwen2_5_vl qwen3 qwen3_moe qwen3_vl qwen3_vl_moe"),
    ("Qwen3_5Tokenizer", "qwen3_5_text"),
    ("RobertaTokenizer", "roberta"),
    ("XLMRobertaTokenizer", "xlm-roberta"),
];

/// Without `Fast`, and empty for the plain class. `settings` are those of `tokenizer_config.json`.
pub(crate) fn tokenizer_class(model: &Model, settings: &Config<'_>) -> Result<String> {
    // Of a vision model, the outer config counts.
    let config = model.config(CONFIG)?;
    let model_type = config.get("model_type").and_then(Value::as_str).unwrap_or_default();
    let by_type = |table: &[(&'static str, &str)]| {
        let entry = table.iter().find(|(_, types)| types.split(' ').any(|known| known == model_type));
        entry.map(|&(class, _)| class)
    };
    let named = [settings, &config].into_iter().find_map(|file| file.get("tokenizer_class")?.as_str());
    let class = by_type(&IMPOSED).or(named).or(by_type(&DEFAULTS)).unwrap_or(PLAIN);
    Ok(class.trim_end_matches("Fast").to_owned())
}
