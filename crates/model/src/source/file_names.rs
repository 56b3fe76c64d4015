//! Which of the files beside a model's weights belong to it, and to which format they matter.

use crate::base::Format;

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const ADAPTER_CONFIG: &str = "adapter_config.json";
pub(crate) const ADAPTER_WEIGHTS: &str = "adapter_model.safetensors";
pub(crate) const GENERATION_CONFIG: &str = "generation_config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(crate) const TOKEN_MAP: &str = "special_tokens_map.json";
pub(crate) const ADDED_TOKENS: &str = "added_tokens.json";
pub(crate) const VOCABULARY: &str = "vocab.json";
pub(super) const MERGES: &str = "merges.txt";
pub(super) const WORD_LIST: &str = "vocab.txt";
pub(crate) const SENTENCEPIECE: [&str; 2] = ["tokenizer.model", "sentencepiece.bpe.model"];
pub(crate) const CARD: &str = "README.md";
pub(super) const TEMPLATE: &str = "chat_template.jinja";
pub(super) const PROCESSOR_TEMPLATE: &str = "chat_template.json";
const TEMPLATE_FOLDER: &str = "additional_chat_templates";
/// Where transformers.js looks for a model's graphs.
pub(crate) const ONNX_FOLDER: &str = "onnx";
pub(crate) const MODULES: &str = "modules.json";
pub(crate) const EMBEDDER_CONFIG: &str = "config_sentence_transformers.json";
pub(crate) const ENCODER_CONFIG: &str = "sentence_bert_config.json";

/// A module's weights, and their older form.
pub(super) const MODULE_WEIGHTS: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

const READ: &[&str] = &[
    CONFIG,
    GENERATION_CONFIG,
    TOKENIZER,
    TOKENIZER_CONFIG,
    TOKEN_MAP,
    ADDED_TOKENS,
    VOCABULARY,
    MERGES,
    WORD_LIST,
    SENTENCEPIECE[0],
    SENTENCEPIECE[1],
    CARD,
    TEMPLATE,
    PROCESSOR_TEMPLATE,
    MODULES,
    EMBEDDER_CONFIG,
    ENCODER_CONFIG,
];

/// The stems of the files that are for people.
const PAPERS: &[&str] = &["license", "notice", "readme", "use_policy"];

/// The stems of the files that one loader or another reads.
const SETTINGS: &[&str] = &[
    "added_tokens",
    "chat_template",
    "config_sentence_transformers",
    "merges",
    "modules",
    "preprocessor_config",
    "processor_config",
    "sentence_bert_config",
    "spiece",
    "tekken",
    "tokenizer",
    "vocab",
];

/// Whether a format reads, or copies, a file of this name. It copies only known names, because a model may lie among
/// files that are none of its business.
pub(crate) fn is_companion(name: &str, format: Format) -> bool {
    let is_read = READ.contains(&name) || template_name(name).is_some() || module_file(name) == Some(CONFIG);
    match format {
        Format::Fewbits => false,
        Format::Gguf => is_read,
        Format::Onnx => {
            (is_read || is_paper(name) || has_stem(name, SETTINGS))
                && module_file(name).is_none()
                && name != MODULES
        }
        Format::Transformers => {
            is_read
                || is_paper(name)
                || has_stem(name, SETTINGS)
                || is_code(name)
                || module_file(name).is_some_and(|file| MODULE_WEIGHTS.contains(&file))
        }
    }
}

/// Whether a file holds a tokenizer's vocabulary, in a form that we read.
pub(crate) fn is_vocabulary(name: &str) -> bool {
    [TOKENIZER, VOCABULARY, WORD_LIST].contains(&name) || SENTENCEPIECE.contains(&name)
}

/// Whether a file is any part of a tokenizer but a chat template.
pub(crate) fn is_of_tokenizer(name: &str) -> bool {
    [TOKENIZER_CONFIG, TOKEN_MAP, SENTENCEPIECE[1]].contains(&name)
        || has_stem(name, &["added_tokens", "merges", "spiece", "tekken", "tokenizer", "vocab"])
}

pub(crate) fn is_template(name: &str) -> bool {
    [TEMPLATE, PROCESSOR_TEMPLATE].contains(&name) || template_name(name).is_some()
}

/// Whether the files of a subfolder can belong to the model above it.
pub(crate) fn is_own_subfolder(name: &str) -> bool {
    name == TEMPLATE_FOLDER || is_module_folder(name)
}

/// Such as `1_Pooling`, in which sentence-transformers keeps a step that follows the model.
pub(crate) fn is_module_folder(name: &str) -> bool {
    let Some((number, kind)) = name.split_once('_') else { return false };
    number.parse::<u8>().is_ok() && is_plain(kind)
}

/// The name of a file within its module's folder.
pub(super) fn module_file(name: &str) -> Option<&str> {
    let (folder, file) = name.split_once('/')?;
    is_module_folder(folder).then_some(file)
}

/// `tool_use` for `additional_chat_templates/tool_use.jinja`.
pub(super) fn template_name(name: &str) -> Option<&str> {
    let stem = name.strip_prefix(TEMPLATE_FOLDER)?.strip_prefix('/')?.strip_suffix(".jinja")?;
    is_plain(stem).then_some(stem)
}

pub(crate) fn is_paper(name: &str) -> bool {
    has_stem(name, PAPERS)
}

/// A model's own code, as `auto_map` names it by custom.
fn is_code(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".py") else { return false };
    is_plain(stem) && ["configuration", "modeling", "tokenization"].iter().any(|kind| stem.starts_with(kind))
}

fn has_stem(name: &str, stems: &[&str]) -> bool {
    let lower = name.to_ascii_lowercase();
    let (stem, extension) = lower.split_once('.').unwrap_or((&lower, "txt"));
    stems.contains(&stem) && ["jinja", "json", "md", "model", "txt"].contains(&extension)
}

/// Whether a part of a name is safe on any disk and in any archive.
fn is_plain(part: &str) -> bool {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "_-. ".contains(letter);
    part.starts_with(char::is_alphanumeric) && part.chars().all(is_allowed)
}
