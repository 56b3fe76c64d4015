//! A folder that transformers loads with bitsandbytes: the weights, the config and the other small files.

mod linear;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::architecture::{Architecture, Config, HEAD};
use crate::plan::{Draft, Literal, Treatment};
use crate::recipe::Rules;
use crate::safetensors::Layout;
use crate::source::{CONFIG, Tensor};
use crate::task::Transfer;
use crate::text::list;
use crate::{ErrorKind, Format, Model, OutputFile, Result, TensorReport, parse_json};
use linear::{Linear, Quantizer};

const WEIGHTS: &str = "model.safetensors";
const QUANTIZATION_KEY: &str = "quantization_config";

pub(super) fn check(rules: &Rules) -> Result<()> {
    if rules.overrides.iter().any(|choice| choice.scheme.name() != rules.default.scheme.name()) {
        let message = "a checkpoint of transformers has one scheme; drop the option \"set\", or use \"keep\"";
        return Err(ErrorKind::InvalidOption.because(message));
    }
    Quantizer::new(&rules.default).map(drop)
}

pub(super) fn quantize(model: &Model, rules: &Rules) -> Result<Draft> {
    if model.gguf.is_some() {
        let message =
            "a GGUF file cannot become a checkpoint of transformers; use the model's safetensors folder";
        return Err(model.blame(ErrorKind::UnsupportedModel.because(message)));
    }
    let config = Config::of(model)?;
    let architecture = Architecture::of(&config, Format::Transformers)?;
    let quantizer = Quantizer::new(&rules.default)?;
    let has_embedding = model.tensors.keys().any(|name| architecture.bare(name) == architecture.embedding);
    let drops_head =
        has_embedding && config.flag("tie_word_embeddings")?.unwrap_or(architecture.tied_by_default);
    let stays = |name: &str| !(architecture.is_buffer(name) || drops_head && name == HEAD);

    // The loader expects every linear module to be quantized, unless the config lists it. Without a list it leaves
    // out some heads, but which ones depends on its version.
    let mut skipped: BTreeSet<&str> = architecture.heads.iter().chain(architecture.necks).copied().collect();
    let (mut linears, mut kept) = (Vec::new(), Vec::new());
    for (name, tensor) in model.tensors.iter().filter(|(name, _)| stays(name)) {
        match linear_module(architecture, name, tensor) {
            None => kept.push((name, tensor, "not a linear layer")),
            Some(module) if rules.keeps(&[name]) => {
                skipped.insert(module);
                kept.push((name, tensor, "as asked"));
            }
            Some(module) => {
                skipped.remove(module);
                linears.push(quantizer.linear(
                    name,
                    tensor,
                    model.float_of(name, tensor)?,
                    architecture.transposed,
                )?);
            }
        }
    }
    if linears.is_empty() && !kept.iter().any(|(.., reason)| *reason == "as asked") {
        let message = format!(
            "no tensor has the name of a layer's matrix in {}; check that config.json is this model's",
            architecture.model_type
        );
        return Err(model.blame(ErrorKind::InvalidConfig.because(message)));
    }

    let mut shapes: BTreeMap<_, _> = kept
        .iter()
        .map(|(name, tensor, _)| ((*name).clone(), (tensor.dtype, tensor.shape.clone())))
        .collect();
    for (name, shape) in linears.iter().flat_map(Linear::shapes) {
        if shapes.insert(name.clone(), shape).is_some() {
            let message = "bitsandbytes needs this name for a tensor of its own; use the original model";
            return Err(model.blame(ErrorKind::AlreadyQuantized.because(message)).in_tensor(&name));
        }
    }
    let layout = Layout::new(&[("format".to_owned(), "pt".to_owned())].into(), shapes)?;
    let mut warnings = rules.warnings(model.tensors.keys().map(String::as_str));
    let awkward: Vec<_> =
        linears.iter().filter(|linear| quantizer.is_awkward(linear)).map(|linear| linear.name).collect();
    if !awkward.is_empty() {
        warnings.push(format!(
            "on CPUs with AVX-512 BF16, bitsandbytes needs rows of whole blocks, and a multiple of 32 rows; to run there, \
             choose another block size, or keep {}",
            list(awkward)
        ));
    }

    let (mut literals, mut treatments) = (Vec::new(), Vec::new());
    for linear in linears {
        let name = linear.name;
        treatments.push(
            quantizer
                .treat(linear, &layout, &mut literals)
                .map_err(|error| model.blame(error).in_tensor(name))?,
        );
    }
    treatments.extend(kept.into_iter().map(|(name, tensor, reason)| Treatment {
        report: TensorReport {
            kept: Some(reason.to_owned()),
            ..TensorReport::new(name, tensor.dtype, &tensor.shape, tensor.size, tensor.size)
        },
        source: tensor.place,
        task: Arc::new(Transfer { source: tensor.place, size: tensor.size, target: layout.offset(name) }),
    }));

    let mut files = vec![OutputFile { name: WEIGHTS.to_owned(), size: layout.file_size }];
    for (name, bytes) in small_files(model, config, quantizer.config(&skipped))? {
        files.push(OutputFile { name: name.to_owned(), size: bytes.len() as u64 });
        literals.push(Literal::in_file(files.len() - 1, bytes));
    }
    literals.push(Literal::at(0, layout.header));
    Ok(Draft {
        output_bytes: files.iter().map(|file| file.size).sum(),
        files,
        literals,
        treatments,
        warnings,
    })
}

/// The name of the module, if the tensor is a weight that transformers would quantize.
fn linear_module<'a>(architecture: &Architecture, name: &'a str, tensor: &Tensor) -> Option<&'a str> {
    let module = architecture.bare(name).strip_suffix(".weight").filter(|_| tensor.shape.len() == 2)?;
    let in_layer = module.starts_with(architecture.layers) && !module.ends_with("embedding");
    (in_layer || architecture.necks.contains(&module)).then_some(module)
}

fn small_files<'a>(
    model: &'a Model,
    config: Config<'_>,
    quantization: Value,
) -> Result<Vec<(&'a str, Vec<u8>)>> {
    let mut json = Value::Object(config.keys);
    json[QUANTIZATION_KEY] = quantization;
    // Any crate in a program can switch serde_json to the order of insertion.
    json.sort_all_objects();
    let copies = model.companions.iter().filter(|(name, _)| *name != CONFIG);
    let copies = copies.map(|(name, companion)| Ok((name.as_str(), companion.bytes.clone()?)));
    [Ok((CONFIG, format!("{json:#}\n").into_bytes()))].into_iter().chain(copies).collect()
}

/// Whether a folder is one that this format wrote, with nothing else in it.
pub(super) fn is_output(names: &[&str], read: impl FnOnce(&str) -> Option<Vec<u8>>) -> bool {
    let is_quantized = |config: Value| config[QUANTIZATION_KEY]["quant_method"] == "bitsandbytes";
    names.iter().all(|name| *name == WEIGHTS || Format::Transformers.uses(name))
        && read(CONFIG).is_some_and(|bytes| parse_json(&bytes).is_ok_and(is_quantized))
}
