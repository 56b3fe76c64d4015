//! Plans the way back, from a `fewbits` file, a GGUF file, FP8 or bitsandbytes to plain safetensors.

use super::contents::{Content, Contents, Quantized};
use crate::base::{Dtype, ErrorKind, Float, Place, Result, TensorReport};
use crate::container::safetensors::{Layout, Shapes};
use crate::recipe::{Patterns, Restore};
use crate::source::{Model, Weights, quantized_tensors};
use crate::task::{NonFinite, Output, Schedule, Task, Treatment};

pub(super) fn schedule(weights: &Weights<'_>, contents: Contents<'_>, restore: &Restore) -> Result<Schedule> {
    if let Some(dtype) = restore.dtype.filter(|&dtype| Float::of(dtype).is_none()) {
        return Err(
            ErrorKind::InvalidOption.because(format!("tensors decode to F32, F16 or BF16, not {dtype}"))
        );
    }
    let skip = Patterns::new(&restore.skip)?;
    let Contents { format, metadata, mut tensors, .. } = contents;
    if format.is_none() && !weights.were_decoded {
        return Err(weights.model.blame(ErrorKind::NotQuantized.because(why_not(weights.model))));
    }
    let warnings = skip.warnings(tensors.keys().copied());
    tensors.retain(|name, _| skip.last_match(name).is_none());

    let restored = |content: &Content<'_>| match restore.dtype {
        Some(dtype) if Float::of(content.dtype()).is_some() => dtype,
        _ => content.dtype(),
    };
    let mut shapes = Shapes::new();
    for (&name, content) in &tensors {
        if let Content::Quantized(Quantized { decoded: Err(error), .. }) = content {
            return Err(error.clone());
        }
        shapes.insert(name.to_owned(), (restored(content), content.shape().to_vec()));
    }
    let layout = Layout::new(0, &metadata, shapes)?;
    let treatments =
        tensors.iter().map(|(name, content)| treat(name, content, restored(content), layout.place(name)));
    let treatments = treatments.collect::<Result<_>>()?;
    let output = Output::file(layout.file_size, vec![layout.header]);
    Ok(Schedule::new(weights, treatments, output, warnings).in_source_order())
}

fn why_not(model: &Model) -> String {
    let decoded = "a file made by fewbits or bitsandbytes, GGUF or FP8 with scales";
    match quantized_tensors(model).next() {
        None => format!("this is plain safetensors, not {decoded}, so there is nothing to dequantize"),
        Some((quantizer, _)) => {
            format!(
                "this checkpoint is quantized with {quantizer}, and only {decoded} is decoded; use the original model"
            )
        }
    }
}

fn treat(name: &str, content: &Content<'_>, dtype: Dtype, target: Place) -> Result<Treatment> {
    let output_bytes = dtype.size(content.shape()).expect("the layout holds this shape");
    let mut report = TensorReport::new(name, dtype, content.shape(), content.size(), output_bytes);
    let (values, source) = match content {
        Content::Plain(weight) if weight.dtype == dtype => {
            return Ok(Treatment::new(
                report,
                weight.place(),
                Task::keep(weight, target, NonFinite::Tolerated),
            ));
        }
        Content::Plain(weight) => (weight.values()?, weight.place()),
        Content::Quantized(quantized) => {
            report.scheme = Some(quantized.scheme.clone());
            quantized.decoded.clone()?
        }
    };
    let float = Float::of(dtype).expect("only floats are quantized or converted");
    Ok(Treatment::new(report, source, Task::convert(values, float, target, NonFinite::Tolerated)))
}
