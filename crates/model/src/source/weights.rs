//! A model's tensors as formats see them: each with its values, whatever form its file has them in.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::model::{Derived, Model};
use super::tensor::Tensor;
use crate::base::{Dtype, Error, ErrorKind, Float, Place, Result, TensorReport, element_count};
use crate::container::gguf::TensorType;
use crate::scheme::Storage;
use crate::values::{Decoded, SharedValues, Stored};

pub(crate) struct Weights<'a> {
    pub model: &'a Model,
    pub tensors: BTreeMap<&'a str, Weight<'a>>,
    /// Whether some were FP8 with scales, or packed by bitsandbytes.
    pub were_decoded: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Weight<'a> {
    pub name: &'a str,
    /// Of its values, which is not always that in the file.
    pub dtype: Dtype,
    pub shape: &'a [u64],
    model: &'a Model,
    tensor: &'a Tensor,
    computed: Option<SharedValues>,
}

impl<'a> Weights<'a> {
    /// Every tensor as its file has it.
    pub fn as_stored(model: &'a Model) -> Self {
        let as_stored = |(name, tensor): (&'a String, &'a Tensor)| {
            (
                name.as_str(),
                Weight { name, dtype: tensor.dtype, shape: &tensor.shape, model, tensor, computed: None },
            )
        };
        let tensors = model.tensors.iter().map(as_stored).collect();
        Self { model, tensors, were_decoded: false, warnings: model.warnings.clone() }
    }

    /// Puts these in place of the tensors of their names.
    pub(super) fn overlay(&mut self, derived: &'a BTreeMap<String, Derived>) {
        for (name, Derived { tensor, values }) in derived {
            let dtype = values.as_ref().map_or(tensor.dtype, |values| values.float().dtype());
            let computed = values.clone();
            self.tensors.insert(
                name,
                Weight { name, dtype, shape: &tensor.shape, model: self.model, tensor, computed },
            );
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.tensors.keys().copied()
    }
}

impl<'a> Weight<'a> {
    pub fn model(&self) -> &'a Model {
        self.model
    }

    /// From now on it stands for these values, which have its shape.
    pub(super) fn replace_values(&mut self, values: SharedValues) {
        self.dtype = values.float().dtype();
        self.computed = Some(values);
    }

    /// Its values, if they have replaced the bytes in its file.
    pub fn computed(&self) -> Option<&SharedValues> {
        self.computed.as_ref()
    }

    /// It as an adapter finds it.
    pub fn to_derived(&self) -> Derived {
        Derived { tensor: self.tensor.clone(), values: self.computed.clone() }
    }

    /// The type that the model computes with it in, where its values may be wider.
    pub fn native_float(&self) -> Float {
        Float::of(self.tensor.dtype).unwrap_or(Float::F32)
    }

    pub fn place(&self) -> Place {
        self.tensor.place
    }

    pub fn source_bytes(&self) -> u64 {
        self.tensor.size
    }

    /// Its type, if it is in ggml's blocks.
    pub fn blocks(&self) -> Option<&'static TensorType> {
        self.tensor.blocks
    }

    pub fn count(&self) -> u64 {
        element_count(self.shape).expect("the header was checked")
    }

    /// Its name, type and shape, as a safetensors header lists it when it is kept.
    pub fn as_kept(&self) -> (String, (Dtype, Vec<u64>)) {
        (self.name.to_owned(), (self.dtype, self.shape.to_vec()))
    }

    /// The bytes that it takes when it is kept as it is.
    pub fn kept_bytes(&self) -> u64 {
        match self.computed {
            Some(_) => self.count() * self.dtype.bytes(),
            None => self.tensor.size,
        }
    }

    /// For a tensor that a runtime expects as plain floats.
    pub fn float(&self) -> Result<Float> {
        Float::of(self.dtype).ok_or_else(|| {
            let cause = if self.dtype.is_fp8() {
                "but has no scale such as \"weight_scale\" beside it"
            } else {
                "not floats of 16 bits or more, so the model looks quantized already"
            };
            self.blame(
                ErrorKind::AlreadyQuantized
                    .because(format!("it is {}, {cause}; use the original model", self.dtype)),
            )
        })
    }

    pub fn values(&self) -> Result<SharedValues> {
        if let Some(values) = &self.computed {
            return Ok(Arc::clone(values));
        }
        match self.blocks() {
            Some(blocks) => self.decoded(blocks, "keep"),
            None => {
                Ok(Arc::new(Stored { array: self.place(), float: self.float()?, shape: self.shape.to_vec() }))
            }
        }
    }

    /// The values of a tensor in blocks. `way_out` is the option that gets past a type that we cannot decode.
    pub fn decoded(&self, blocks: &TensorType, way_out: &str) -> Result<SharedValues> {
        let Some(storage) = Storage::of(blocks) else {
            let message = format!(
                "fewbits cannot decode the type {}; get past it with the option \"{way_out}\"",
                blocks.name
            );
            return Err(self.blame(ErrorKind::UnknownScheme.because(message)));
        };
        let codec =
            storage.codec(self.shape).map_err(|cause| self.blame(ErrorKind::TooLarge.because(cause)))?;
        Ok(Arc::new(Decoded { codec, arrays: vec![self.place()], shape: self.shape.to_vec() }))
    }

    /// Its line in a report, which does not yet say whether it is quantized or kept.
    pub fn report(&self, output_bytes: u64) -> TensorReport {
        TensorReport::new(self.name, self.dtype, self.shape, self.source_bytes(), output_bytes)
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.in_file(&self.model.files[self.place().file].name).in_tensor(self.name)
    }
}
