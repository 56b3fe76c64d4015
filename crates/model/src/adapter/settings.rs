//! `adapter_config.json`.

use std::fmt;

use regex_lite::{Regex, RegexBuilder};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{Error, ErrorKind, Result, limits, list};
use crate::source::file_names::ADAPTER_CONFIG;
use crate::source::{Config, Model, cached_id};

/// What concerns training, or says which modules have tensors, as the tensors themselves do. Each release of PEFT adds
/// variants, so any other setting that is switched on is refused.
const HARMLESS: &str = "task_type auto_mapping peft_version base_model_name_or_path revision inference_mode r rank_pattern \
    target_modules exclude_modules layers_to_transform layers_pattern lora_dropout fan_in_fan_out bias lora_bias \
    megatron_core eva_config qalora_group_size runtime_config merge_weights";

/// The ways to start an adapter that leave the base as it is.
const PLAIN_STARTS: [&str; 3] = ["gaussian", "eva", "orthogonal"];

const DEFAULT_ALPHA: f64 = 8.0;

/// Each is tried on each module.
const MAX_PATTERNS: u64 = 1 << 12;
const MAX_COMPILED_BYTES: usize = 1 << 16;

/// What an adapter says of the model that it was trained on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Adapter {
    /// An id on the hub, or a path on the machine that it was trained on.
    pub base: Option<String>,
    /// The branch, tag or commit of that id.
    pub revision: Option<String>,
}

impl Model {
    /// If this is a LoRA adapter alone. It must be [merged into](Self::merged_into) its base before it is quantized.
    pub fn adapter(&self) -> Option<Adapter> {
        let config = self.config(ADAPTER_CONFIG).ok();
        let text = |key| config.as_ref()?.get(key)?.as_str().filter(|text| !text.is_empty());
        let base =
            text("base_model_name_or_path").map(|base| cached_id(base).unwrap_or_else(|| base.to_owned()));
        self.is_adapter.then(|| Adapter { base, revision: text("revision").map(str::to_owned) })
    }
}

pub(super) struct Settings<'a> {
    config: Config<'a>,
    alpha: f64,
    /// In the file's order.
    alphas: Vec<(Regex, f64)>,
    is_rank_stabilized: bool,
    pub has_lengths: bool,
    pub keeps_tie: bool,
    saved_modules: Vec<String>,
    parameters: Vec<String>,
}

impl<'a> Settings<'a> {
    pub fn of(adapter: &'a Model) -> Result<Self> {
        let config = adapter.required_config(ADAPTER_CONFIG)?;
        let flag = |key| Ok::<_, Error>(config.flag(key)? == Some(true));
        let names =
            |key| Ok::<_, Error>(config.texts(key)?.into_iter().flatten().map(str::to_owned).collect());
        refuse_variants(&config)?;
        let settings = Self {
            alpha: config.positive("lora_alpha")?.unwrap_or(DEFAULT_ALPHA),
            alphas: alphas(adapter, &config)?,
            is_rank_stabilized: flag("use_rslora")?,
            has_lengths: flag("use_dora")?,
            keeps_tie: flag("ensure_weight_tying")?,
            saved_modules: names("modules_to_save")?,
            parameters: names("target_parameters")?,
            config,
        };
        let unknown = settings.config.unread(&[HARMLESS, "trainable_token_indices"]);
        if unknown.is_empty() {
            return Ok(settings);
        }
        Err(settings.config.unsupported(format_args!(
            "the adapter is a variant of LoRA that fewbits does not know, with {}; {OTHER_WAY}",
            list(unknown)
        )))
    }

    /// `name` is that of a module, or of a stack of experts.
    pub fn scale(&self, name: &str, rank: u64) -> f32 {
        // PEFT knows a matrix that was chosen as a parameter by the parameter's name.
        let parameter = format!("{name}.weight");
        let name = if is_among(&parameter, &self.parameters) { &parameter } else { name };
        let by_pattern = self.alphas.iter().find(|(pattern, _)| pattern.is_match(name));
        let alpha = by_pattern.map_or(self.alpha, |&(_, alpha)| alpha);
        (alpha / if self.is_rank_stabilized { libm::sqrt(rank as f64) } else { rank as f64 }) as f32
    }

    /// Whether training had a copy of this module, which nothing is tied to.
    pub fn has_copy_of(&self, module: &str) -> bool {
        self.saved_modules.iter().any(|saved| module.ends_with(saved))
    }

    /// The rows of an embedding that were trained, in the order in which the adapter has them.
    pub fn trained_rows(&self, module: &str) -> Result<Vec<u32>> {
        let key = "trainable_token_indices";
        if !self.config.get(key).is_some_and(Value::is_object) {
            return self.config.required(key, Config::counts);
        }
        let by_module = self.config.required(key, Config::object)?;
        let own = by_module.keys().keys().find(|ending| module.ends_with(*ending));
        by_module.required(own.map_or(module, String::as_str), Config::counts)
    }
}

const OTHER_WAY: &str = "merge it with PEFT's `merge_and_unload`, and quantize the result";

fn refuse_variants(config: &Config<'_>) -> Result<()> {
    let kind = config.required("peft_type", Config::text)?;
    if kind != "LORA" {
        return Err(config
            .unsupported(format_args!("the adapter is {kind:.40}, and only LoRA is merged; {OTHER_WAY}")));
    }
    match config.get("init_lora_weights").and_then(Value::as_str).filter(|start| !PLAIN_STARTS.contains(start)) {
        None => Ok(()),
        Some(start) => Err(config.unsupported(format_args!(
            "\"init_lora_weights\" is \"{start:.40}\", so the adapter belongs to a base that was changed for it; {OTHER_WAY}"
        ))),
    }
}

fn is_among(name: &str, endings: &[String]) -> bool {
    let is_whole = |start: &str| start.is_empty() || start.ends_with('.');
    endings.iter().any(|ending| name.strip_suffix(ending).is_some_and(is_whole))
}

/// A pattern must match a name up to its end, from its start or from after a dot.
fn alphas(adapter: &Model, config: &Config<'_>) -> Result<Vec<(Regex, f64)>> {
    #[derive(Deserialize)]
    struct File {
        alpha_pattern: Option<InOrder>,
    }
    config.pass_over("alpha_pattern");
    let InOrder(patterns) = adapter.required_json::<File>(ADAPTER_CONFIG)?.alpha_pattern.unwrap_or_default();
    limits::check("patterns", patterns.len() as u64, MAX_PATTERNS)
        .map_err(|error| adapter.blame_companion(ADAPTER_CONFIG, error))?;
    let compile = |(pattern, alpha): (String, f64)| {
        if !cfg!(feature = "regex") {
            let message =
                "it has an \"alpha_pattern\", and this program was built without the feature \"regex\"";
            return Err(adapter.blame_companion(ADAPTER_CONFIG, ErrorKind::LeftOut.because(message)));
        }
        let whole =
            RegexBuilder::new(&format!(r"(?:^|\.)(?:{pattern})$")).size_limit(MAX_COMPILED_BYTES).build();
        whole.map(|regex| (regex, alpha)).map_err(|error| {
            config.unsupported(format_args!(
                "\"{pattern:.100}\" in \"alpha_pattern\" cannot be used: {error}; {OTHER_WAY}"
            ))
        })
    };
    patterns.into_iter().map(compile).collect()
}

/// The numbers of an object, of which a `Value` would lose the order.
#[derive(Default)]
struct InOrder(Vec<(String, f64)>);

impl<'de> Deserialize<'de> for InOrder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for InOrder {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object of numbers")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
