//! Holds a checkpoint's tensors against the modules that its config calls for. Where one is missing or has another
//! shape, llama.cpp refuses the file, and transformers fails or fills it with random numbers.

use std::rc::Rc;

use super::checkpoint::Checkpoint;
use super::definition::Head;
use super::description::{EMBEDDING, OUTPUT};
use super::entry::Entry;
use super::module::{Bias, Form, Module, Modules, Transform};
use super::stacks::Experts;
use super::stock::{Stock, check_shape};
use super::tensor_names::HEAD;
use crate::base::{ErrorKind, Format, Result, list};
use crate::source::{Likeness, Weight};
use crate::values::{SharedValues, Slice, Transpose, Twin};

#[derive(Default)]
pub(crate) struct Inventory<'a> {
    embedding: Option<&'a Weight<'a>>,
    /// For GGUF alone, in the order of the modules.
    pub(super) entries: Vec<Entry<'a>>,
    /// The tensors that a checkpoint may have, and no runtime uses.
    pub unused: Vec<&'a Weight<'a>>,
    /// The tensors that no module has a place for.
    pub left_over: Vec<&'a Weight<'a>>,
    /// A head that only repeats the embedding, and is left out.
    pub copy: Option<&'a Weight<'a>>,
    /// Whether the head is the embedding, where the tensors say otherwise than the config.
    pub corrected_tie: Option<bool>,
    pub warnings: Vec<String>,
}

impl<'a> Inventory<'a> {
    pub fn of(checkpoint: &Checkpoint<'a>, format: Format) -> Result<Self> {
        let mut modules = (checkpoint.family.modules)(&checkpoint.config)?;
        if let (Format::Gguf, Head::Classifier(classifier)) = (format, checkpoint.family.gguf.head) {
            modules.outer.extend(classifier(&checkpoint.config)?);
        }
        let mut search = Search {
            checkpoint,
            modules: &modules,
            format,
            stock: Stock::new(checkpoint, &modules)?,
            ignored_biases: Vec::new(),
            missing_biases: Vec::new(),
            inventory: Self::default(),
        };
        search.embedding_and_head()?;
        for module in &modules.outer {
            search.module(module, "", "")?;
        }
        for layer in 0..modules.layers {
            let source = format!("{}{layer}.", checkpoint.names.layers);
            let gguf = format!("blk.{layer}.");
            for module in (modules.layer)(layer) {
                search.module(&module, &source, &gguf)?;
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
        self.embedding.map(|embedding| embedding.shape[0])
    }

    /// The token embedding's values, if reading them must also show that the head is their copy.
    pub fn unproven_embedding(&self) -> Result<Option<(&'a Weight<'a>, SharedValues)>> {
        let head = self.copy.filter(|head| head.model().head == Likeness::SameInSample);
        let Some((embedding, head)) = self.embedding.zip(head) else { return Ok(None) };
        Ok(Some((embedding, Twin::of(embedding.values()?, head.values()?))))
    }
}

struct Search<'a, 'c> {
    checkpoint: &'c Checkpoint<'a>,
    modules: &'c Modules,
    format: Format,
    stock: Stock<'a, 'c>,
    ignored_biases: Vec<&'a str>,
    missing_biases: Vec<String>,
    inventory: Inventory<'a>,
}

impl<'a> Search<'a, '_> {
    /// Without a head, both runtimes use the embedding in its place.
    fn embedding_and_head(&mut self) -> Result<()> {
        let checkpoint = self.checkpoint;
        let name = checkpoint.names.embedding;
        let (embedding, head) = match (self.stock.take_if_there(name), self.stock.take_if_there(HEAD)) {
            (Some(embedding), Some(head)) => (embedding, self.unless_copy(head)?),
            (Some(embedding), None) => {
                self.go_without_head()?;
                (embedding, None)
            }
            (None, Some(head)) if checkpoint.says_tied()? != Some(false) => {
                self.inventory.corrected_tie = (!checkpoint.is_tied()?).then_some(true);
                (head, None)
            }
            (None, _) => return Err(self.stock.missing(name)),
        };
        // llama.cpp counts the rows, and transformers goes by the config.
        let rows = match self.format {
            Format::Transformers => checkpoint.config.count("vocab_size")?.map(u64::from),
            _ => None,
        };
        let shape = [rows.or(embedding.shape.first().copied()).unwrap_or(1), self.modules.hidden];
        self.inventory.embedding = Some(embedding);
        self.add(embedding, EMBEDDING.to_owned(), &shape, &[])?;
        head.map_or(Ok(()), |head| self.add(head, OUTPUT.to_owned(), &shape, &[]))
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
        let needs_head =
            checkpoint.generates() && (self.format == Format::Gguf || checkpoint.predicts_tokens());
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

    /// The module's names follow these starts, which are empty outside the layers.
    fn module(&mut self, module: &Module, source_start: &str, gguf_start: &str) -> Result<()> {
        let source = format!("{source_start}{}", module.source);
        let gguf = format!("{gguf_start}{}", module.gguf);
        match module.form {
            Form::Weight => {
                let is_matrix_of_layer = !source_start.is_empty() && module.shape.len() == 2;
                self.weight(module, &source, &gguf, self.checkpoint.names.transposed && is_matrix_of_layer)?;
                self.bias(module, &source, &gguf)
            }
            Form::Tensor => {
                let weight = self.stock.take(&source)?;
                self.add(weight, gguf, &module.shape, &module.transforms)
            }
            Form::Halves(second) => {
                let weight = self.stock.take(&format!("{source}.weight"))?;
                let half = module.shape[0] / 2;
                for (name, rows) in [(module.gguf, 0..half), (second, half..2 * half)] {
                    let cut: Transform = Rc::new(move |values| Ok(Slice::rows(values, rows.clone())));
                    self.add(weight, format!("{gguf_start}{name}.weight"), &module.shape, &[cut])?;
                }
                Ok(())
            }
            Form::Unused => {
                self.inventory.unused.extend(self.stock.take_if_there(&format!("{source}.weight")));
                Ok(())
            }
            Form::Experts(_) if self.format != Format::Gguf => Err(self.checkpoint.config.unsupported(
                "this is a mixture of experts, which transformers keeps in floats; choose the format gguf",
            )),
            Form::Experts(form) => {
                let [count, inner, hidden] = module.shape[..] else {
                    unreachable!("experts have three sizes")
                };
                let experts = Experts { source: &source, gguf: &gguf, form, count, inner, hidden };
                self.inventory.entries.extend(experts.entries(&mut self.stock)?);
                Ok(())
            }
        }
    }

    /// `source` and `gguf` are the module's whole names.
    fn weight(&mut self, module: &Module, source: &str, gguf: &str, is_transposed: bool) -> Result<()> {
        let weight = self.stock.take(&format!("{source}.weight"))?;
        let mut shape = module.shape.clone();
        let mut transforms = module.transforms.clone();
        if is_transposed {
            shape.reverse();
            transforms.insert(0, Rc::new(Transpose::of));
        }
        self.add(weight, format!("{gguf}.weight"), &shape, &transforms)
    }

    fn bias(&mut self, module: &Module, source: &str, gguf: &str) -> Result<()> {
        let name = format!("{source}.bias");
        let is_gguf = self.format == Format::Gguf;
        if module.bias == Bias::Never || module.bias == Bias::BeyondGguf && is_gguf {
            return Ok(());
        }
        match (self.stock.take_if_there(&name), module.bias) {
            (Some(bias), Bias::Ignored) => self.ignored_biases.push(bias.name),
            (Some(bias), _) => {
                self.add(bias, format!("{gguf}.bias"), &module.shape[..1], &module.transforms)?
            }
            (None, Bias::Always) if is_gguf => return Err(self.stock.missing(&name)),
            (None, Bias::Always) => self.missing_biases.push(name),
            (None, _) => {}
        }
        Ok(())
    }

    /// `shape` is that in the source.
    fn add(
        &mut self,
        weight: &'a Weight<'a>,
        name: String,
        shape: &[u64],
        transforms: &[Transform],
    ) -> Result<()> {
        check_shape(weight, shape)?;
        if self.format == Format::Gguf {
            let values = transforms.iter().try_fold(weight.values()?, |values, transform| transform(values));
            let values = values.map_err(|error| weight.model().blame(error).in_tensor(weight.name))?;
            self.inventory.entries.push(Entry::mapped(name, weight, values));
        }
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
        Inventory { left_over: self.stock.into_left_over(), ..self.inventory }
    }

    fn warn(&mut self, warning: impl Into<String>) {
        self.inventory.warnings.push(warning.into());
    }
}
