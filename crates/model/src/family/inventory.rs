//! Holds a checkpoint's tensors against the modules that its config calls for. Where one is missing or has another
//! shape, llama.cpp refuses the file, and transformers fails or fills it with random numbers.

use std::collections::BTreeMap;

use super::checkpoint::Checkpoint;
use super::description::{EMBEDDING, OUTPUT};
use super::module::{Bias, Module, Modules, Transform};
use super::tensor_names::HEAD;
use crate::base::{Error, ErrorKind, Format, Result, list};
use crate::source::{Likeness, Weight};
use crate::values::{SharedValues, Transpose, Twin};

/// The endings that transformers renames when it loads an old checkpoint.
const OLD_ENDINGS: [(&str, &str); 2] = [("LayerNorm.gamma", "weight"), ("LayerNorm.beta", "bias")];

#[derive(Default)]
pub(crate) struct Inventory<'a> {
    /// In the order of the modules.
    pub(super) found: Vec<Found<'a>>,
    /// The tensors that no module has a place for.
    pub left_over: Vec<&'a Weight<'a>>,
    /// A head that only repeats the embedding, and is left out.
    pub copy: Option<&'a Weight<'a>>,
    /// Whether the head is the embedding, where the tensors say otherwise than the config.
    pub corrected_tie: Option<bool>,
    pub warnings: Vec<String>,
}

/// A tensor in its place.
pub(super) struct Found<'a> {
    pub weight: &'a Weight<'a>,
    pub gguf_name: String,
    is_transposed: bool,
    transforms: Vec<Transform>,
}

impl Found<'_> {
    /// As llama.cpp has them.
    pub fn transform(&self, values: SharedValues) -> Result<SharedValues> {
        let values = if self.is_transposed { Transpose::of(values)? } else { values };
        self.transforms.iter().try_fold(values, |values, transform| transform(values))
    }
}

impl<'a> Inventory<'a> {
    pub fn of(checkpoint: &Checkpoint<'a>, format: Format) -> Result<Self> {
        let modules = (checkpoint.family.modules)(&checkpoint.config)?;
        let mut search = Search::new(checkpoint, &modules, format)?;
        search.embedding_and_head()?;
        for module in &modules.outer {
            search.module(module, module.source, module.gguf, false)?;
        }
        let names = &checkpoint.family.names;
        for layer in 0..modules.layers {
            for module in &modules.layer {
                let source = format!("{}{layer}.{}", names.layers, module.source);
                let gguf = format!("blk.{layer}.{}", module.gguf);
                search.module(module, &source, &gguf, names.transposed && module.shape.len() == 2)?;
            }
        }
        Ok(search.finish())
    }

    /// For a model that does not match its family, and need not.
    pub fn unchecked(warning: String) -> Self {
        Self { warnings: vec![warning], ..Self::default() }
    }

    /// Those of the token embedding.
    pub fn rows(&self) -> Option<u64> {
        self.found.first().map(|embedding| embedding.weight.shape[0])
    }

    /// The token embedding's values, if reading them must also show that the head is their copy.
    pub fn unproven_embedding(&self) -> Result<Option<(&'a Weight<'a>, SharedValues)>> {
        let Some(head) = self.copy.filter(|head| head.model().head == Likeness::SameInSample) else {
            return Ok(None);
        };
        let embedding = self.found[0].weight;
        Ok(Some((embedding, Twin::of(embedding.values()?, head.values()?))))
    }
}

struct Search<'a, 'c> {
    checkpoint: &'c Checkpoint<'a>,
    modules: &'c Modules,
    format: Format,
    /// The tensors without a place so far, by their bare names.
    left: BTreeMap<String, &'a Weight<'a>>,
    ignored_biases: Vec<&'a str>,
    missing_biases: Vec<String>,
    inventory: Inventory<'a>,
}

impl<'a, 'c> Search<'a, 'c> {
    fn new(checkpoint: &'c Checkpoint<'a>, modules: &'c Modules, format: Format) -> Result<Self> {
        let model = checkpoint.weights.model;
        let names = &checkpoint.family.names;
        let mut left = BTreeMap::new();
        for weight in checkpoint.parameters() {
            if let Some(other) = left.insert(renamed(names.bare(checkpoint.own_name(weight))), weight) {
                let message =
                    format!("it is also there as \"{}\"; use the files of one model only", other.name);
                return Err(model.blame(ErrorKind::AmbiguousSource.because(message)).in_tensor(weight.name));
            }
        }
        if !left.keys().any(|name| name.starts_with(names.layers)) {
            return Err(model.blame(ErrorKind::InvalidConfig.because(format!(
                "no tensor has the name of a layer of {}, which starts with \"{}{}\", and the names are {}; check that \
                 config.json is this model's, and save the model with `save_pretrained`",
                checkpoint.family.model_type,
                names.prefix,
                names.layers,
                list(checkpoint.weights.names())
            ))));
        }
        Ok(Self {
            checkpoint,
            modules,
            format,
            left,
            ignored_biases: Vec::new(),
            missing_biases: Vec::new(),
            inventory: Inventory::default(),
        })
    }

    /// Without a head, both runtimes use the embedding in its place.
    fn embedding_and_head(&mut self) -> Result<()> {
        let checkpoint = self.checkpoint;
        let name = checkpoint.family.names.embedding;
        let (embedding, head) = match (self.left.remove(name), self.left.remove(HEAD)) {
            (Some(embedding), Some(head)) => (embedding, self.unless_copy(head)?),
            (Some(embedding), None) => {
                self.go_without_head()?;
                (embedding, None)
            }
            (None, Some(head)) if checkpoint.says_tied()? != Some(false) => {
                self.inventory.corrected_tie = (!checkpoint.is_tied()?).then_some(true);
                (head, None)
            }
            (None, _) => return Err(self.missing(name)),
        };
        // llama.cpp counts the rows, and transformers goes by the config.
        let rows = match self.format {
            Format::Transformers => checkpoint.config.count("vocab_size")?.map(u64::from),
            _ => None,
        };
        let shape = [rows.or(embedding.shape.first().copied()).unwrap_or(1), self.modules.hidden];
        self.add(embedding, EMBEDDING.to_owned(), &shape, false, &[])?;
        head.map_or(Ok(()), |head| self.add(head, OUTPUT.to_owned(), &shape, false, &[]))
    }

    /// transformers ties two stored tensors only if they are equal.
    fn unless_copy(&mut self, head: &'a Weight<'a>) -> Result<Option<&'a Weight<'a>>> {
        if !self.checkpoint.is_tied()? {
            return Ok(Some(head));
        }
        if head.model().head != Likeness::Different {
            self.inventory.copy = Some(head);
            return Ok(None);
        }
        self.inventory.corrected_tie = Some(false);
        self.warn(
            "config.json ties lm_head.weight to the token embedding, but the two differ, so both are kept",
        );
        Ok(Some(head))
    }

    fn go_without_head(&mut self) -> Result<()> {
        let checkpoint = self.checkpoint;
        let has_lm_head = checkpoint.family.names.heads.contains(&"lm_head");
        let needs_head = !checkpoint.weights.model.is_embedder()
            && (self.format == Format::Gguf || has_lm_head && checkpoint.predicts_tokens());
        if checkpoint.is_tied()? || !needs_head {
            return Ok(());
        }
        if checkpoint.says_tied()?.is_some() {
            let message = "it is missing, and config.json does not tie it to the token embedding; save the model with \
                           its head or, if it shares that matrix, set \"tie_word_embeddings\" to true";
            return Err(checkpoint
                .weights
                .model
                .blame(ErrorKind::IncompleteModel.because(message))
                .in_tensor(HEAD));
        }
        self.inventory.corrected_tie = Some(true);
        self.warn("there is no lm_head.weight, so it is taken to be tied to the token embedding");
        Ok(())
    }

    /// `source` and `gguf` are the module's whole names.
    fn module(&mut self, module: &Module, source: &str, gguf: &str, is_transposed: bool) -> Result<()> {
        let name = format!("{source}.weight");
        let weight = self.left.remove(&name).ok_or_else(|| self.missing(&name))?;
        self.add(weight, format!("{gguf}.weight"), &module.shape, is_transposed, &module.transforms)?;

        let name = format!("{source}.bias");
        let is_gguf = self.format == Format::Gguf;
        if module.bias == Bias::Never || module.bias == Bias::BeyondGguf && is_gguf {
            return Ok(());
        }
        match (self.left.remove(&name), module.bias) {
            (Some(bias), Bias::Ignored) => self.ignored_biases.push(bias.name),
            (Some(bias), _) => {
                self.add(bias, format!("{gguf}.bias"), &module.shape[..1], false, &module.transforms)?
            }
            (None, Bias::Always) if is_gguf => return Err(self.missing(&name)),
            (None, Bias::Always) => self.missing_biases.push(name),
            (None, _) => {}
        }
        Ok(())
    }

    /// `shape` has the outputs first.
    fn add(
        &mut self,
        weight: &'a Weight<'a>,
        gguf_name: String,
        shape: &[u64],
        is_transposed: bool,
        transforms: &[Transform],
    ) -> Result<()> {
        weight.float()?;
        let mut stored = shape.to_vec();
        if is_transposed {
            stored.reverse();
        }
        if weight.shape != stored {
            let message = format!(
                "its shape is {:?}, but config.json calls for {stored:?}; check that the config is this model's",
                weight.shape
            );
            return Err(weight
                .model()
                .blame(ErrorKind::InvalidConfig.because(message))
                .in_tensor(weight.name));
        }
        self.inventory.found.push(Found {
            weight,
            gguf_name,
            is_transposed,
            transforms: transforms.to_vec(),
        });
        Ok(())
    }

    fn finish(mut self) -> Inventory<'a> {
        if !self.ignored_biases.is_empty() {
            let names = list(&self.ignored_biases);
            self.warn(format!("transformers ignores these biases, which config.json does not call for, and so does the output: {names}"));
        }
        if !self.missing_biases.is_empty() {
            let names = list(&self.missing_biases);
            self.warn(format!("transformers takes zeros for these biases, which are missing: {names}"));
        }
        Inventory { left_over: self.left.into_values().collect(), ..self.inventory }
    }

    fn warn(&mut self, warning: impl Into<String>) {
        self.inventory.warnings.push(warning.into());
    }

    /// A tensor may be absent, or be there under a name that the family does not have.
    fn missing(&self, tensor: &str) -> Error {
        let strangers = self.left.iter().filter(|(name, _)| !self.is_known(name));
        let strangers: Vec<&str> = strangers.map(|(_, weight)| weight.name).collect();
        let advice = if strangers.is_empty() {
            "check that the config is this model's, and that every shard of the model is there".to_owned()
        } else {
            format!(
                "the model has {}, which {} does not; check that the config is this model's, or rename the tensors",
                list(strangers),
                self.checkpoint.family.model_type
            )
        };
        let error = ErrorKind::IncompleteModel
            .because(format!("config.json calls for it, but it is missing; {advice}"));
        self.checkpoint.weights.model.blame(error).in_tensor(tensor)
    }

    fn is_known(&self, bare_name: &str) -> bool {
        let names = &self.checkpoint.family.names;
        let module = bare_name.rsplit_once('.').map_or(bare_name, |(module, _)| module);
        match module.strip_prefix(names.layers).and_then(|rest| rest.split_once('.')) {
            Some((_, in_layer)) => self.modules.layer.iter().any(|known| known.source == in_layer),
            None => {
                self.modules.outer.iter().any(|known| known.source == module) || names.is_optional(bare_name)
            }
        }
    }
}

fn renamed(name: &str) -> String {
    for (old, new) in OLD_ENDINGS {
        if let Some(start) = name.strip_suffix(old) {
            return format!("{start}LayerNorm.{new}");
        }
    }
    name.to_owned()
}
