//! Plans a checkpoint: which tensors are linear layers, and so quantized.

use std::collections::BTreeSet;

use super::folder::{self, WEIGHTS_FILE};
use super::linear::{Linear, Quantizer};
use crate::base::{ErrorKind, Format, Result, list};
use crate::container::safetensors::{Layout, Metadata, Shapes};
use crate::family::{self, Family, HEAD, TensorNames};
use crate::recipe::Rules;
use crate::source::{Config, Model, Weight, Weights};
use crate::task::{Schedule, Treatment};
use crate::values::Transpose;

pub(crate) fn check(rules: &Rules) -> Result<()> {
    if rules.overrides.iter().any(|choice| choice.scheme.name() != rules.default.scheme.name()) {
        let message = "a checkpoint of transformers has one scheme; drop the option \"set\", or use \"keep\"";
        return Err(ErrorKind::InvalidOption.because(message));
    }
    Quantizer::new(&rules.default).map(drop)
}

pub(crate) fn quantize(weights: &Weights<'_>, rules: &Rules) -> Result<Schedule> {
    let model = weights.model;
    if model.gguf.is_some() {
        let message =
            "a GGUF file cannot become a checkpoint of transformers; use the model's safetensors folder";
        return Err(model.blame(ErrorKind::UnsupportedModel.because(message)));
    }
    let config = Config::of(weights)?;
    let family = family::find(&config, Format::Transformers)?;
    let quantizer = Quantizer::new(&rules.default)?;
    let classified = Classified::new(weights, &config, family, rules, &quantizer)?;

    let metadata = Metadata::from([("format".to_owned(), "pt".to_owned())]);
    let layout = Layout::new(WEIGHTS_FILE, &metadata, classified.shapes(model)?)?;
    let mut warnings = rules.warnings(weights.names());
    warnings.extend(classified.awkward_warning(&quantizer));

    let mut output =
        folder::lay_out(model, layout.file_size, config, quantizer.config(&classified.skipped_modules))?;
    let mut treatments = Vec::new();
    for linear in classified.linears {
        treatments.push(quantizer.treat(linear, &layout, &mut output.literals));
    }
    for (weight, reason) in classified.kept {
        treatments.push(Treatment::kept(weight, reason, layout.place(weight.name)));
    }
    output.literals.push(layout.header);
    Ok(Schedule::new(weights, treatments, output, warnings).in_source_order())
}

/// A model's tensors by what becomes of them. Buffers and a tied head are left out.
struct Classified<'a> {
    linears: Vec<Linear<'a>>,
    /// Each with the reason.
    kept: Vec<(&'a Weight<'a>, &'static str)>,
    /// The loader expects every linear module to be quantized, unless the config lists it. Without a list it leaves
    /// out some heads, but which ones depends on its version.
    skipped_modules: BTreeSet<&'a str>,
}

impl<'a> Classified<'a> {
    fn new(
        weights: &'a Weights<'a>,
        config: &Config<'_>,
        family: &Family,
        rules: &Rules,
        quantizer: &Quantizer<'_>,
    ) -> Result<Self> {
        let names = &family.names;
        let has_embedding = weights.names().any(|name| names.is_embedding(name));
        let drops_head =
            has_embedding && config.flag("tie_word_embeddings")?.unwrap_or(names.tied_by_default);
        let is_left_out = |name: &str| names.is_buffer(name) || drops_head && name == HEAD;

        let skipped_modules = names.heads.iter().chain(names.necks).copied().collect();
        let mut classified = Self { linears: Vec::new(), kept: Vec::new(), skipped_modules };
        let mut has_linear = false;
        for weight in weights.tensors.values().filter(|weight| !is_left_out(weight.name)) {
            let Some(module) = linear_module(names, weight) else {
                classified.kept.push((weight, "not a linear layer"));
                continue;
            };
            has_linear = true;
            if rules.keeps(&[weight.name]) {
                classified.skipped_modules.insert(module);
                classified.kept.push((weight, "as asked"));
                continue;
            }
            let mut values = weight.values()?;
            if names.transposed {
                values = Transpose::of(values)
                    .map_err(|error| weights.model.blame(error).in_tensor(weight.name))?;
            }
            classified.skipped_modules.remove(module);
            classified.linears.push(quantizer.linear(weight, values)?);
        }
        if !has_linear {
            return Err(weights.model.blame(ErrorKind::InvalidConfig.because(format!(
                "no tensor has the name of a layer's matrix in {}; check that config.json is this model's",
                family.model_type
            ))));
        }
        Ok(classified)
    }

    fn shapes(&self, model: &Model) -> Result<Shapes> {
        let mut shapes: Shapes = self.kept.iter().map(|(weight, _)| weight.as_kept()).collect();
        for (name, shape) in self.linears.iter().flat_map(Linear::shapes) {
            if shapes.insert(name.clone(), shape).is_some() {
                let message = "bitsandbytes needs this name for a tensor of its own; use the original model";
                return Err(model.blame(ErrorKind::AlreadyQuantized.because(message)).in_tensor(&name));
            }
        }
        Ok(shapes)
    }

    fn awkward_warning(&self, quantizer: &Quantizer<'_>) -> Option<String> {
        let awkward = self.linears.iter().filter(|linear| quantizer.is_awkward(linear));
        let names: Vec<_> = awkward.map(|linear| linear.weight.name).collect();
        (!names.is_empty()).then(|| {
            format!(
                "on CPUs with AVX-512 BF16, bitsandbytes needs rows of whole blocks, and a multiple of 32 rows; to run there, \
                 choose another block size, or keep {}",
                list(names)
            )
        })
    }
}

/// The name of the module, if the tensor is a weight that transformers would quantize.
fn linear_module<'a>(names: &TensorNames, weight: &Weight<'a>) -> Option<&'a str> {
    let module = names.bare(weight.name).strip_suffix(".weight").filter(|_| weight.shape.len() == 2)?;
    let in_layer = module.starts_with(names.layers) && !module.ends_with("embedding");
    (in_layer || names.necks.contains(&module)).then_some(module)
}
