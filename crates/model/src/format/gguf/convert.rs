//! Describes a checkpoint of transformers as llama.cpp has it. It refuses a file with a tensor too many, too few or
//! of the wrong shape, so all that is checked here.

use std::collections::BTreeMap;

use super::hyperparameters::{self, Sizes};
use super::{ARCHITECTURE_KEY, Description, EMBEDDING, Entry, OUTPUT, tokenizer};
use crate::architecture::{Architecture, Bias, Config, Export, HEAD, Module, Size};
use crate::source::Tensor;
use crate::task::Preparation;
use crate::text::list;
use crate::{Error, ErrorKind, Format, Model, Result};

pub(super) fn describe(model: &Model, pre_tokenizer_given: bool) -> Result<Description<'_>> {
    let config = Config::of(model)?;
    let architecture = Architecture::of(&config, Format::Gguf)?;
    let export = architecture.gguf.as_ref().expect("the architecture was chosen for GGUF");
    let mut description = Description::default();
    description.set(ARCHITECTURE_KEY, export.name);
    description.set("general.type", "model");
    description.set("general.name", model.name.as_str());
    let sizes = hyperparameters::describe(&config, export, &mut description)?;

    let mut left = BTreeMap::new();
    for (name, tensor) in model.tensors.iter().filter(|(name, _)| !architecture.is_buffer(name)) {
        model.float_of(name, tensor)?;
        if let Some((other, _)) = left.insert(architecture.bare(name), (name.as_str(), tensor)) {
            let message = format!("it is also there as \"{other}\"; use the files of one model only");
            return Err(model.blame(ErrorKind::AmbiguousSource.because(message)).in_tensor(name));
        }
    }
    let mut mapper = Mapper { architecture, export, sizes, left, description };
    let vocabulary = mapper.map(config.flag("tie_word_embeddings")?).map_err(|error| model.blame(error))?;
    let mut description = mapper.description;
    let convert = || {
        let mut own = Description::default();
        tokenizer::describe(model, &config, vocabulary, pre_tokenizer_given, &mut own)
            .map(|()| (own.metadata, own.warnings))
    };
    let (keys, warnings) =
        model.converted_tokenizer[usize::from(pre_tokenizer_given)].get_or_init(convert).clone()?;
    description.metadata.extend(keys);
    description.warnings.extend(warnings);
    description.set_own("vocab_size", vocabulary as u32);
    Ok(description)
}

type Found<'a> = (&'a str, &'a Tensor);

struct Mapper<'a> {
    architecture: &'static Architecture,
    export: &'static Export,
    sizes: Sizes,
    /// The tensors without a place so far, by their bare names.
    left: BTreeMap<&'a str, Found<'a>>,
    description: Description<'a>,
}

impl<'a> Mapper<'a> {
    /// Returns the number of rows of the token embedding.
    fn map(&mut self, tied: Option<bool>) -> Result<u64> {
        let vocabulary = self.map_embeddings(tied)?;
        for module in self.export.outer {
            self.map_module(module, None)?;
        }
        for layer in 0..self.sizes.layers {
            for module in self.export.layer.iter().copied().flatten() {
                self.map_module(module, Some(layer))?;
            }
        }
        if self.left.is_empty() {
            return Ok(vocabulary);
        }
        Err(ErrorKind::UnsupportedModel.because(format!(
            "llama.cpp's {} of {} layers has no place for {}; check that config.json is this model's, or choose another format",
            self.export.name,
            self.sizes.layers,
            list(self.left.values().map(|(name, _)| name)),
        )))
    }

    /// Without a head of its own, llama.cpp uses the embedding.
    fn map_embeddings(&mut self, says_tied: Option<bool>) -> Result<u64> {
        let tied = says_tied.unwrap_or(self.architecture.tied_by_default);
        let (embedding, head) = match (self.left.remove(self.architecture.embedding), self.left.remove(HEAD))
        {
            (Some(embedding), Some(_)) if tied => {
                self.warn("config.json ties lm_head.weight to the token embedding, so it is left out");
                (embedding, None)
            }
            (Some(_), None) if says_tied == Some(false) => return Err(missing(HEAD)),
            (Some(embedding), head) => {
                if head.is_none() && !tied {
                    self.warn("there is no lm_head.weight, so it is taken to be tied to the token embedding");
                }
                (embedding, head)
            }
            (None, Some(head)) if says_tied != Some(false) => (head, None),
            (None, _) => return Err(missing(self.architecture.embedding)),
        };
        let shape = vec![embedding.1.shape.first().copied().unwrap_or(1), self.sizes.of(Size::Hidden)];
        self.add(embedding, EMBEDDING.to_owned(), shape.clone(), None)?;
        if let Some(head) = head {
            self.add(head, OUTPUT.to_owned(), shape.clone(), None)?;
        }
        Ok(shape[0])
    }

    fn map_module(&mut self, module: &Module, layer: Option<u32>) -> Result<()> {
        let place = |layers: &str| layer.map(|layer| format!("{layers}{layer}.")).unwrap_or_default();
        for (ending, axes, presence) in
            [("weight", module.shape, Bias::Always), ("bias", &module.shape[..1], module.bias)]
        {
            let source = format!("{}{}.{ending}", place(self.architecture.layers), module.source);
            let found = if presence == Bias::Never { None } else { self.left.remove(source.as_str()) };
            let Some(found) = found else {
                if presence == Bias::Always {
                    return Err(missing(&source));
                }
                continue;
            };
            let shape: Vec<u64> = axes.iter().map(|&size| self.sizes.of(size)).collect();
            let preparation = if self.architecture.transposed && layer.is_some() && shape.len() == 2 {
                Some(Preparation::Transpose { rows: shape[1] })
            } else if self.export.interleaved && matches!(axes[0], Size::Queries | Size::Keys) {
                Some(Preparation::Interleave {
                    head_rows: self.sizes.head.into(),
                    columns: shape[1..].iter().product(),
                })
            } else {
                None
            };
            self.add(found, format!("{}{}.{ending}", place("blk."), module.gguf), shape, preparation)?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        (source_name, source): Found<'a>,
        name: String,
        shape: Vec<u64>,
        preparation: Option<Preparation>,
    ) -> Result<()> {
        let mut expected = shape.clone();
        if matches!(preparation, Some(Preparation::Transpose { .. })) {
            expected.reverse();
        }
        if source.shape != expected {
            let message = format!(
                "its shape is {:?}, but by config.json llama.cpp expects {expected:?}; check that the config is this model's",
                source.shape
            );
            return Err(ErrorKind::InvalidConfig.because(message).in_tensor(source_name));
        }
        self.description.entries.push(Entry { source_name, source, name, shape, preparation });
        Ok(())
    }

    fn warn(&mut self, warning: &str) {
        self.description.warnings.push(warning.to_owned());
    }
}

fn missing(tensor: &str) -> Error {
    let message = "config.json calls for it, but it is missing; add every shard of the model";
    ErrorKind::IncompleteModel.because(message).in_tensor(tensor)
}
