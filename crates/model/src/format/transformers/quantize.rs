//! Plans a checkpoint: which tensors are linear layers, and so quantized.

use std::collections::BTreeSet;

use super::copies::Copies;
use super::folder::{self, WEIGHTS_FILE};
use super::linear::{Linear, Quantizer};
use crate::base::{ErrorKind, Float, Format, Result, list};
use crate::container::safetensors::{Estimate, Layout, Metadata, Shapes};
use crate::family::{self, Checkpoint, HEAD, Inventory, TensorNames};
use crate::recipe::Rules;
use crate::source::file_names::CONFIG;
use crate::source::{Model, Weight, Weights};
use crate::task::{NonFinite, Schedule, Task, Treatment};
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
    let checkpoint = family::checkpoint(weights, Format::Transformers)?;
    let quantizer = Quantizer::new(&rules.default)?;
    refuse_too_many(&checkpoint, rules, &quantizer)?;
    let inventory = match Inventory::of(&checkpoint, Format::Transformers) {
        Err(error) if checkpoint.has_own_code() => Inventory::unchecked(format!(
            "only the model's own code can tell whether its tensors are right, and transformers' would fail: {error}"
        )),
        inventory => inventory?,
    };
    let copies = Copies::of(&checkpoint, inventory.rows())?;
    let classified = Classified::new(&checkpoint, &inventory, rules, &quantizer)?;

    let metadata = Metadata::from([("format".to_owned(), "pt".to_owned())]);
    let layout = Layout::new(WEIGHTS_FILE, &metadata, classified.shapes(model)?)?;
    let mut warnings = [checkpoint.warnings.clone(), inventory.warnings.clone(), copies.warnings].concat();
    warnings.extend(unused_warning(&checkpoint, &inventory));
    warnings.extend(headless_warning(&checkpoint));
    warnings.extend(rules.warnings(weights.names()));
    warnings.extend(classified.awkward_warning(&quantizer));

    let computes_in = classified.linears.first().map_or(Float::F32, Linear::float);
    let quantization = quantizer.config(&classified.skipped_modules, computes_in);
    let config = folder::config(&model.required_config(CONFIG)?, quantization, inventory.corrected_tie);
    let mut output = folder::lay_out(layout.file_size, config, copies.files);
    let mut treatments = Vec::new();
    for linear in classified.linears {
        treatments.push(quantizer.treat(linear, &layout, &mut output.literals));
    }
    let unproven = inventory.unproven_embedding()?;
    for Kept { weight, name, reason, non_finite } in classified.kept {
        let target = layout.place(name);
        let mut treatment = Treatment::kept(weight, reason, target, non_finite);
        treatment.report.stored_as = (name != weight.name).then(|| name.to_owned());
        if let Some((_, values)) = unproven.as_ref().filter(|(embedding, _)| embedding.name == weight.name) {
            treatment.portions[0].tasks =
                vec![Task::convert(values.clone(), values.float(), target, non_finite)];
        }
        treatments.push(treatment);
    }
    output.literals.push(layout.header);
    Ok(Schedule::new(weights, treatments, output, warnings).in_source_order())
}

/// Goes through the tensors as the plan will, and keeps nothing.
fn refuse_too_many(checkpoint: &Checkpoint<'_>, rules: &Rules, quantizer: &Quantizer<'_>) -> Result<()> {
    let Some(mut header) = Estimate::for_model_of(checkpoint.weights.tensors.len()) else { return Ok(()) };
    for weight in checkpoint.parameters() {
        let name = checkpoint.own_name(weight);
        let is_linear = linear_module(&checkpoint.names, name, weight).is_some();
        if !is_linear || rules.keeps(&[weight.name]) {
            header.add_tensor(name, weight.dtype, weight.shape.to_vec());
            continue;
        }
        for (name, (dtype, shape)) in quantizer.linear(weight, name, weight.values()?)?.shapes() {
            header.add_tensor(&name, dtype, shape);
        }
    }
    header.check()
}

/// Such tensors do no harm, but they may be layers that the config leaves out.
fn unused_warning<'a>(checkpoint: &Checkpoint<'a>, inventory: &Inventory<'a>) -> Option<String> {
    let names = &checkpoint.names;
    let unused = inventory.left_over.iter().filter(|weight| !names.is_optional(checkpoint.own_name(weight)));
    let unused: Vec<&str> = unused.map(|weight| weight.name).collect();
    let may_have_more =
        checkpoint.has_own_code() || checkpoint.config.get("add_cross_attention") == Some(&true.into());
    (!unused.is_empty() && !may_have_more).then(|| {
        format!(
            "by config.json, transformers' {} has no place for {}; check that the config is this model's",
            checkpoint.family.model_type,
            list(unused)
        )
    })
}

/// The checkpoint loads all the same, and may be meant for training such a head.
fn headless_warning(checkpoint: &Checkpoint<'_>) -> Option<String> {
    let class = checkpoint
        .class()
        .filter(|class| class.ends_with("Classification") || class.ends_with("Answering"))?;
    let is_head = |name: &str| checkpoint.names.heads.iter().any(|head| name.starts_with(head));
    let has_head = checkpoint
        .parameters()
        .map(|weight| checkpoint.own_name(weight))
        .any(|name| name != HEAD && is_head(name));
    (!has_head).then(|| {
        format!("the model is a {class:.60} without a head, which transformers will fill with random numbers")
    })
}

/// A model's tensors by what becomes of them. Those that no runtime uses are left out, as is a head that repeats the
/// embedding.
struct Classified<'a> {
    linears: Vec<Linear<'a>>,
    kept: Vec<Kept<'a>>,
    /// The loader expects every linear module to be quantized, unless the config lists it. Without a list it leaves
    /// out some heads, but which ones depends on its version.
    skipped_modules: BTreeSet<String>,
}

struct Kept<'a> {
    weight: &'a Weight<'a>,
    /// In the output.
    name: &'a str,
    reason: &'static str,
    non_finite: NonFinite,
}

impl<'a> Classified<'a> {
    fn new(
        checkpoint: &Checkpoint<'a>,
        inventory: &Inventory<'a>,
        rules: &Rules,
        quantizer: &Quantizer<'_>,
    ) -> Result<Self> {
        let names = &checkpoint.names;
        let skipped_modules = names.heads.iter().map(|&head| head.to_owned()).collect();
        let mut classified = Self { linears: Vec::new(), kept: Vec::new(), skipped_modules };
        let mut float_necks = names.necks.to_vec();
        let left_out: BTreeSet<&str> =
            inventory.copy.iter().chain(&inventory.unused).map(|weight| weight.name).collect();
        let parameters = checkpoint.parameters().filter(|weight| !left_out.contains(weight.name));
        for weight in parameters.chain(checkpoint.towers()) {
            let name = checkpoint.own_name(weight);
            let is_asked_for = rules.keeps(&[weight.name]);
            let keep = |reason| Kept {
                weight,
                name,
                reason,
                non_finite: NonFinite::for_runtime(name, is_asked_for),
            };
            if names.is_in_tower(name) {
                classified.kept.push(keep("not in the text part"));
                classified.skip(names, &format!("{}{}", names.prefix, names.root(name)));
                continue;
            }
            let Some(module) = linear_module(names, name, weight) else {
                classified.kept.push(keep("not a linear layer"));
                continue;
            };
            if is_asked_for {
                classified.kept.push(keep("as asked"));
                if module.starts_with(names.layers) {
                    classified.skip(names, &format!("{}{module}", names.prefix));
                }
                continue;
            }
            let mut values = weight.values()?;
            if names.transposed {
                values = Transpose::of(values)
                    .map_err(|error| weight.model().blame(error).in_tensor(weight.name))?;
            }
            float_necks.retain(|neck| names.bare(neck) != module);
            classified.linears.push(quantizer.linear(weight, name, values)?);
        }
        for neck in float_necks {
            classified.skip(names, neck);
        }
        Ok(classified)
    }

    /// A class with a head knows a module by its full name, and one without by the bare name.
    fn skip(&mut self, names: &TensorNames, full_name: &str) {
        self.skipped_modules.extend([full_name, names.bare(full_name)].map(str::to_owned));
        if names.may_be_nested && !names.is_in_tower(full_name) {
            let nested = format!("language_model.{}", names.bare(full_name));
            self.skipped_modules.extend([format!("model.{nested}"), nested]);
        }
    }

    fn shapes(&self, model: &Model) -> Result<Shapes> {
        let mut shapes: Shapes =
            self.kept.iter().map(|kept| (kept.name.to_owned(), kept.weight.as_kept().1)).collect();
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

/// The bare name of the module, if the tensor of this `name` is a weight that transformers would quantize.
fn linear_module<'a>(names: &TensorNames, name: &'a str, weight: &Weight<'_>) -> Option<&'a str> {
    let module = names.bare(name).strip_suffix(".weight").filter(|_| weight.shape.len() == 2)?;
    let in_layer = module.starts_with(names.layers) && !module.ends_with("embedding");
    (in_layer || names.necks.iter().any(|neck| names.bare(neck) == module)).then_some(module)
}
