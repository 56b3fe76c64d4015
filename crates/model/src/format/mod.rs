//! The formats. Each decides what becomes of every tensor, lays its output out, and gives that as a [`Schedule`].

mod contents;
mod dequantize;
mod fewbits;
mod gguf;
mod onnx;
mod transformers;

pub(crate) use contents::{Content, Contents};
pub use gguf::pre_tokenizers;
pub(crate) use gguf::{cutting_of, describe};
pub(crate) use onnx::{dtype_name, pipeline_task};

use crate::base::{ErrorKind, Format, Result};
use crate::recipe::{Recipe, Restore, Rules};
use crate::scheme::{FOR_ENCODERS, FOR_VECTORS, Scheme};
use crate::source::{self, Model, Weights};
use crate::task::Schedule;
use crate::{adapter, family};

impl Format {
    /// Whether a folder holds an earlier output of this format and nothing else, so that replacing it loses
    /// nothing. `names` are all of its files, with `/` after subfolders, and `read` gives the bytes of one.
    pub fn wrote_folder(self, names: &[&str], read: impl FnOnce(&str) -> Option<Vec<u8>>) -> bool {
        match self {
            Self::Transformers => transformers::is_output(names, read),
            Self::Onnx => onnx::is_output(names, read),
            Self::Fewbits | Self::Gguf => false,
        }
    }
}

/// Checks a recipe against its schemes and its format. `others` are the schemes that it is compared with.
pub(crate) fn rules_of(recipe: &Recipe, others: &[&'static Scheme]) -> Result<Rules> {
    let rules = Rules::new(recipe, others)?;
    match rules.format {
        Format::Transformers => transformers::check(&rules)?,
        Format::Onnx => onnx::check(&rules)?,
        Format::Fewbits | Format::Gguf => {}
    }
    Ok(rules)
}

/// The same, with the defaults that suit `model`.
pub(crate) fn rules_for(model: &Model, recipe: &Recipe) -> Result<Rules> {
    rules_of(&with_defaults(recipe.clone(), model), &[])
}

pub(crate) fn with_defaults(recipe: Recipe, model: &Model) -> Recipe {
    let is_open = recipe.named_scheme().is_none() && recipe.size_limit().is_none();
    match recipe.output_format() {
        _ if model.is_onnx() && recipe.named_format().is_none() => recipe.format(Format::Onnx),
        Format::Gguf if is_open => recipe.scheme(default_preset(model)),
        Format::Fewbits if is_open && model.array.is_some() => recipe.scheme(FOR_VECTORS),
        _ => recipe,
    }
}

pub(crate) fn default_preset(model: &Model) -> &'static str {
    if model.gguf.is_none() && family::is_encoder(model) {
        FOR_ENCODERS
    } else {
        Format::Gguf.default_scheme()
    }
}

/// A model's weights, to be quantized into `format`.
pub(crate) fn weights_for<'a>(format: Format, model: &'a Model, recipe: &Recipe) -> Result<Weights<'a>> {
    adapter::refuse_unmerged(model)?;
    if model.is_onnx() {
        return onnx::refuse_mismatch(model, format).map(|()| Weights::as_stored(model));
    }
    fewbits::refuse_own(model)?;
    // An adapter is trained against its base as that decodes.
    source::refuse_quantized(model, recipe.requantizes() || !model.adapted.is_empty())?;
    // No runtime takes F64, but our own format lets it pass through.
    let widens_doubles = format != Format::Fewbits;
    source::weights_of(model, widens_doubles)
}

pub(crate) fn quantize(weights: &Weights<'_>, rules: &Rules) -> Result<Schedule> {
    if weights.model.array.is_some() && rules.format != Format::Fewbits {
        let message = "a NumPy array is no model that a runtime loads; end the output's name in .safetensors";
        return Err(weights.model.blame(ErrorKind::UnsupportedModel.because(message)));
    }
    onnx::refuse_mismatch(weights.model, rules.format)?;
    match rules.format {
        Format::Onnx => {
            assert!(weights.model.is_onnx(), "any other has been refused");
            onnx::quantize(weights, rules)
        }
        Format::Fewbits => fewbits::quantize(weights, rules, fewbits::Selection::Worthwhile),
        Format::Gguf => gguf::quantize(weights, rules),
        Format::Transformers => transformers::quantize(weights, rules),
    }
}

/// For a model of one tensor, which no runtime needs to load.
pub(crate) fn quantize_tensor(model: &Model, rules: &Rules) -> Result<Schedule> {
    let weights = Weights::as_stored(model);
    match rules.format {
        Format::Fewbits | Format::Transformers | Format::Onnx => {
            fewbits::quantize(&weights, rules, fewbits::Selection::All)
        }
        Format::Gguf => gguf::quantize_tensor(&weights, rules),
    }
}

pub(crate) fn contents_of<'a>(weights: &'a Weights<'a>) -> Result<Contents<'a>> {
    let contents = Contents::as_listed(weights);
    if contents.format == Some(Format::Gguf) {
        Ok(contents)
    } else if weights.model.is_onnx() {
        Ok(onnx::fold(weights.model, contents))
    } else {
        fewbits::assemble(weights.model, contents)
    }
}

pub(crate) fn dequantize(model: &Model, restore: &Restore) -> Result<Schedule> {
    if model.is_onnx() {
        let message = "an ONNX model is not decoded; use the model that it was made from";
        return Err(model.blame(ErrorKind::UnsupportedModel.because(message)));
    }
    // In a file of ours, only the records say what belongs together.
    let weights =
        if fewbits::is_own(model) { Weights::as_stored(model) } else { source::weights_of(model, false)? };
    dequantize::schedule(&weights, contents_of(&weights)?, restore)
}
