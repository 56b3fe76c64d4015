//! A folder as transformers would load it: its config, its family, and its tensors under their own names. Every format
//! that a runtime loads starts here.

use serde_json::Value;

use super::definition::Family;
use super::tensor_names::{NESTS, TensorNames};
use crate::base::{ErrorKind, Result, list};
use crate::source::file_names::CONFIG;
use crate::source::{Config, Weight, Weights};

/// What PEFT puts into the names of a model's tensors, until it is merged.
const ADAPTER_PARTS: [&str; 5] = ["base_layer", "lora_A", "lora_B", "lora_embedding_A", "modules_to_save"];

pub(crate) struct Checkpoint<'a> {
    pub weights: &'a Weights<'a>,
    /// Of a vision model, that of its text part.
    pub config: Config<'a>,
    pub family: &'static Family,
    pub names: TensorNames,
    pub is_vision_model: bool,
    /// What all names start with because the model was saved inside another object, such as `_orig_mod.` after
    /// `torch.compile`, or `module.` after training on several devices.
    wrapper: &'a str,
    pub warnings: Vec<String>,
}

impl<'a> Checkpoint<'a> {
    pub(super) fn new(
        weights: &'a Weights<'a>,
        config: Config<'a>,
        family: &'static Family,
        is_vision_model: bool,
    ) -> Result<Self> {
        let names =
            TensorNames { may_be_nested: family.names.may_be_nested || is_vision_model, ..family.names };
        let wrapper = wrapper(weights, &names).unwrap_or_default();
        let config = config.with_defaults(family.defaults);
        let mut checkpoint =
            Self { weights, config, family, names, is_vision_model, wrapper, warnings: Vec::new() };
        checkpoint.refuse_adapter()?;
        checkpoint.check_quantization()?;
        if !wrapper.is_empty() {
            checkpoint
                .warnings
                .push(format!("every tensor's name starts with \"{wrapper:.100}\", which is taken off"));
        }
        if let Some(drafter) = names.drafter
            && checkpoint.all().any(|(name, _)| names.is_in_drafter(name))
        {
            checkpoint.warnings.push(format!(
                "the tensors of \"{drafter}\" are left out, as in transformers: they guess further tokens, and change no answer"
            ));
        }
        Ok(checkpoint)
    }

    /// A tensor's name as transformers knows it.
    pub fn own_name(&self, weight: &Weight<'a>) -> &'a str {
        &weight.name[self.wrapper.len()..]
    }

    /// Those that the text part computes with. Every runtime makes its buffers for itself.
    pub fn parameters(&self) -> impl Iterator<Item = &'a Weight<'a>> + use<'a> {
        let names = self.names;
        let is_used =
            move |name| !names.is_buffer(name) && !names.is_in_drafter(name) && !names.is_in_tower(name);
        self.all().filter(move |&(name, _)| is_used(name)).map(|(_, weight)| weight)
    }

    /// Those that only pictures and sounds go through.
    pub fn towers(&self) -> impl Iterator<Item = &'a Weight<'a>> + use<'a> {
        let names = self.names;
        self.all().filter(move |(name, _)| names.is_in_tower(name)).map(|(_, weight)| weight)
    }

    /// Each tensor with its own name.
    fn all(&self) -> impl Iterator<Item = (&'a str, &'a Weight<'a>)> + use<'a> {
        let start = self.wrapper.len();
        self.weights.tensors.values().map(move |weight| (&weight.name[start..], weight))
    }

    /// What the config says of the head, if anything.
    pub(super) fn says_tied(&self) -> Result<Option<bool>> {
        self.config.flag("tie_word_embeddings")
    }

    pub(super) fn is_tied(&self) -> Result<bool> {
        Ok(self.says_tied()?.unwrap_or(self.names.tied_by_default))
    }

    /// The embedding and the head, if the config ties them and both are stored.
    pub fn stored_twice(&self) -> Option<[&'a Weight<'a>; 2]> {
        let embedding = self.parameters().find(|weight| self.names.is_embedding(self.own_name(weight)))?;
        let head = self.parameters().find(|weight| self.names.is_head(self.own_name(weight)))?;
        self.is_tied().ok()?.then_some([embedding, head])
    }

    /// Whether the model is meant to write text, where others give vectors or scores.
    pub fn generates(&self) -> bool {
        !self.family.is_encoder() && !self.weights.model.is_embedder()
    }

    /// Whether the class that saved the model predicts tokens. Most do.
    pub(super) fn predicts_tokens(&self) -> bool {
        let endings = ["ForCausalLM", "LMHeadModel", "ForConditionalGeneration"];
        self.class().is_none_or(|class| endings.iter().any(|ending| class.ends_with(ending)))
    }

    /// That of transformers which saved the model.
    pub fn class(&self) -> Option<&str> {
        self.config.get("architectures")?[0].as_str()
    }

    /// Whether the model comes with code, and so need not have its family's tensors.
    pub fn has_own_code(&self) -> bool {
        let classes = self.config.get("auto_map").and_then(Value::as_object);
        classes.is_some_and(|classes| classes.keys().any(|class| class.starts_with("AutoModel")))
    }

    fn refuse_adapter(&self) -> Result<()> {
        let is_adapters = |name: &&str| name.split('.').any(|part| ADAPTER_PARTS.contains(&part));
        let names: Vec<&str> = self.weights.names().filter(is_adapters).collect();
        if names.is_empty() {
            return Ok(());
        }
        Err(self.weights.model.blame(ErrorKind::UnsupportedModel.because(format!(
            "the model was saved with a LoRA adapter that is not merged, as its tensors show: {}; call PEFT's \
             `merge_and_unload`, and save the model that it returns",
            list(names)
        ))))
    }

    /// The tensors decide whether a model is quantized. A merge to 16 bits often leaves the old config behind.
    fn check_quantization(&mut self) -> Result<()> {
        let quantization = self.config.get("quantization_config").filter(|_| !self.weights.were_decoded);
        let Some(quantization) = quantization else { return Ok(()) };
        let method = quantization.get("quant_method").and_then(Value::as_str).unwrap_or("an unnamed method");
        if self.parameters().any(|weight| weight.float().is_err()) {
            let message =
                format!("the model is quantized already, with {method:.60}; use the original model");
            return Err(self
                .weights
                .model
                .blame_companion(CONFIG, ErrorKind::AlreadyQuantized.because(message)));
        }
        let warning = format!(
            "config.json has a quantization_config of {method:.60}, but every tensor is in floats, so it is ignored"
        );
        self.warnings.push(warning);
        Ok(())
    }
}

/// Whatever stands before the token embedding's own name, if it stands before every other name too.
fn wrapper<'a>(weights: &Weights<'a>, names: &TensorNames) -> Option<&'a str> {
    let is_whole = |start: &&str| start.is_empty() || start.ends_with('.');
    let mut starts = weights.tensors.keys().filter_map(|name| name.strip_suffix(names.embedding));
    let mut wrapper = starts.find(is_whole)?;
    if names.may_be_nested {
        while let Some(start) = NESTS.iter().find_map(|nest| wrapper.strip_suffix(nest).filter(is_whole)) {
            wrapper = start;
        }
    } else {
        wrapper = wrapper.strip_suffix(names.prefix).filter(is_whole).unwrap_or(wrapper);
    }
    weights.names().all(|name| name.starts_with(wrapper)).then_some(wrapper)
}
