//! Plans the way back, from a `fewbits` or GGUF file to plain safetensors.

use std::borrow::Cow;
use std::sync::Arc;

use super::contents::Packed;
use super::fewbits::is_own;
use super::{Contents, Quantized, Stored};
use crate::dtype::element_count;
use crate::floats::Float;
use crate::plan::{Draft, Literal, Treatment};
use crate::recipe::Patterns;
use crate::safetensors::Layout;
use crate::task::{Decode, Origin, Task, Transfer};
use crate::{Dtype, ErrorKind, Model, Restore, Result, TensorReport};

/// In a file of ours, only the records say what belongs together.
pub(crate) fn restorable(model: &Model) -> Result<Cow<'_, Model>> {
    if is_own(model) { Ok(Cow::Borrowed(model)) } else { model.decoded(false) }
}

pub(crate) fn dequantize(model: &Model, restore: &Restore) -> Result<Draft> {
    if let Some(dtype) = restore.dtype.filter(|&dtype| Float::of(dtype).is_none()) {
        return Err(
            ErrorKind::InvalidOption.because(format!("tensors decode to F32, F16 or BF16, not {dtype}"))
        );
    }
    let skip = Patterns::new(&restore.skip)?;
    let Contents { format, metadata, mut tensors, .. } = Contents::of(model)?;
    if format.is_none() && !model.has_scaled_fp8() {
        let message = "this is plain safetensors, not a file made by fewbits, GGUF or FP8 with scales, so there is nothing to dequantize";
        return Err(model.blame(ErrorKind::NotQuantized.because(message)));
    }
    let warnings = skip.warnings(tensors.keys().copied());
    tensors.retain(|name, _| skip.last_match(name).is_none());

    let restored = |dtype: Dtype| restore.dtype.filter(|_| Float::of(dtype).is_some()).unwrap_or(dtype);
    let shapes = tensors.iter().map(|(&name, stored)| match stored {
        Stored::Plain(tensor) => Ok((name.to_owned(), (restored(tensor.dtype), tensor.shape.clone()))),
        Stored::Quantized(Quantized { packed: Err(error), .. }) => Err(error.clone()),
        Stored::Quantized(tensor) => Ok((name.to_owned(), (restored(tensor.dtype), tensor.shape.clone()))),
    });
    let layout = Layout::new(&metadata, shapes.collect::<Result<_>>()?)?;

    let mut treatments = Vec::new();
    for (name, stored) in tensors {
        let (original, shape, size, scheme, source, origin) = match stored {
            Stored::Plain(tensor) => {
                let converted = Float::of(tensor.dtype).filter(|_| restored(tensor.dtype) != tensor.dtype);
                let origin = converted.map(|float| Origin::Floats(float, tensor.place));
                (tensor.dtype, tensor.shape.clone(), tensor.size, None, tensor.place, origin)
            }
            Stored::Quantized(Quantized { scheme, dtype, shape, size, packed }) => {
                let Packed { codec, parts } = packed?;
                (dtype, shape, size, Some(scheme), parts[0], Some(Origin::Parts(codec, parts)))
            }
        };
        let (dtype, target) = (restored(original), layout.offset(name));
        let count = element_count(&shape).expect("the layout holds this shape");
        let task: Arc<dyn Task> = match origin.zip(Float::of(dtype)) {
            Some((origin, float)) => Arc::new(Decode { origin, count, float, target }),
            None => Arc::new(Transfer { source, size, target }),
        };
        let report = TensorReport::new(name, dtype, &shape, size, count * dtype.bits() / 8);
        treatments.push(Treatment { report: TensorReport { scheme, ..report }, source, task });
    }
    let literals = vec![Literal::at(0, layout.header)];
    Ok(Draft { literals, files: Vec::new(), output_bytes: layout.file_size, treatments, warnings })
}
