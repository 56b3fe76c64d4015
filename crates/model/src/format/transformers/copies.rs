//! The files that go into a checkpoint as they are. What a loader would stumble over in them is said now.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::base::{Result, list};
use crate::family::Checkpoint;
use crate::source::file_names::{CONFIG, MODULES, TOKENIZER, TOKENIZER_CONFIG, is_paper};
use crate::source::{Config, Model, Templates, Tokenizer, describe_damage};

/// Of these a tokenizer can be made.
const VOCABULARIES: [&str; 7] = [
    TOKENIZER,
    "vocab.json",
    "vocab.txt",
    "tokenizer.model",
    "sentencepiece.bpe.model",
    "spiece.model",
    "tekken.json",
];

pub(super) struct Copies<'a> {
    /// Each with its name.
    pub files: Vec<(&'a str, Vec<u8>)>,
    pub warnings: Vec<String>,
}

impl<'a> Copies<'a> {
    /// `rows` are those of the token embedding.
    pub fn of(checkpoint: &Checkpoint<'a>, rows: Option<u64>) -> Result<Self> {
        let model = checkpoint.weights.model;
        let settings = model.config(TOKENIZER_CONFIG)?;
        let templates = Templates::of(model, &settings)?;
        let mut copies = Self { files: Vec::new(), warnings: templates.warnings };
        copies.check_tokenizer(model, rows.unwrap_or(u64::MAX))?;
        for (name, companion) in model.companions.iter() {
            if name == CONFIG || templates.damaged.contains(&name.as_str()) {
                continue;
            }
            let bytes = companion.bytes.clone()?;
            if let Some(damage) = describe_damage(&bytes).filter(|_| !is_paper(name)) {
                copies.warnings.push(format!("{name} is copied, but will not load, because {damage}"));
            } else if name.ends_with(".json")
                && name != TOKENIZER
                && let Err(error) = model.json::<IgnoredAny>(name)
            {
                copies.warnings.push(format!("a file is copied, but will not load: {error}"));
            }
            copies.files.push((name, bytes));
        }
        copies.check_named_files(model, [&checkpoint.config, &settings]);
        Ok(copies)
    }

    /// The weights load without a tokenizer, so only one that is there and broken is an error.
    fn check_tokenizer(&mut self, model: &Model, rows: u64) -> Result<()> {
        if !VOCABULARIES.iter().any(|name| model.has_companion(name)) {
            self.warnings.push(format!(
                "the model has no {TOKENIZER}, so the checkpoint has no tokenizer; give the base model's id or \
                 folder with the option \"tokenizer\""
            ));
        }
        if !model.has_companion(TOKENIZER) {
            return Ok(());
        }
        let tokenizer = Tokenizer::of(model)?;
        let marks_spaces = tokenizer.pre_tokenizers().iter().any(|step| step["type"] == "Metaspace");
        let has_piece = |piece: &str| tokenizer.model.vocab.get().contains(piece);
        if marks_spaces && tokenizer.model.byte_fallback == Some(true) && !has_piece("<0x0A>") {
            self.warnings.push(format!(
                "{TOKENIZER} has the steps of SentencePiece but no byte tokens, so it drops what its vocabulary lacks; \
                 copy the tokenizer's files of the base model into the checkpoint"
            ));
        }
        let added = tokenizer.added_tokens.unwrap_or_default();
        let rowless = added.iter().filter(|token| u64::from(token.id) >= rows && !token.needs_no_row());
        let rowless: Vec<_> = rowless.map(|token| &token.content).collect();
        if !rowless.is_empty() {
            self.warnings.push(format!(
                "the token embedding has only {rows} rows, so the model will fail on a text with {}; use this model's \
                 tokenizer, or resize the embedding",
                list(rowless)
            ));
        }
        Ok(())
    }

    /// The configs name the model's own code, that code further files, and `modules.json` the folders of its later steps.
    fn check_named_files(&mut self, model: &Model, configs: [&Config<'_>; 2]) {
        let mut missing: Vec<String> = configs.into_iter().flat_map(code_files).collect();
        for (_, code) in self.files.iter().filter(|(name, _)| name.ends_with(".py")) {
            missing.extend(imported_files(&String::from_utf8_lossy(code)));
        }
        missing.retain(|file| !model.has_companion(file));
        for step in model.embedder_steps().unwrap_or_default().iter().filter(|step| !step.is_bare()) {
            let has = |file: &str| model.has_companion(&format!("{}/{file}", step.path));
            let has_weights = has("model.safetensors") || has("pytorch_model.bin");
            if !has(CONFIG) || step.kind() == "Dense" && !has_weights {
                missing.push(format!("{}/", step.path));
            }
        }
        missing.sort_unstable();
        missing.dedup();
        if !missing.is_empty() {
            self.warnings.push(format!(
                "the configs, the code or {MODULES} name files that the checkpoint lacks, so copy them into it: {}",
                list(missing)
            ));
        }
    }
}

/// `auto_map` has classes as `file.Class`, or with `owner/name--` in front if they are another model's.
fn code_files(config: &Config<'_>) -> Vec<String> {
    let entries =
        config.get("auto_map").and_then(Value::as_object).into_iter().flat_map(|classes| classes.values());
    let classes =
        entries.flat_map(|entry| entry.as_array().map_or(std::slice::from_ref(entry), Vec::as_slice));
    let own = classes.filter_map(Value::as_str).filter(|class| !class.contains("--"));
    own.filter_map(|class| Some(format!("{}.py", class.split_once('.')?.0))).collect()
}

/// Those beside it that Python code imports from, as in `from .layers import Norm`.
fn imported_files(code: &str) -> Vec<String> {
    let modules = code.lines().filter_map(|line| line.trim_start().strip_prefix("from .")?.split(' ').next());
    modules
        .filter(|module| module.starts_with(char::is_alphabetic))
        .map(|module| format!("{module}.py"))
        .collect()
}
