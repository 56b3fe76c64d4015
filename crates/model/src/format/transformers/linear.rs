//! The tensors that bitsandbytes stores for one linear layer.

use std::collections::BTreeSet;
use std::sync::Arc;

use fewbits::blockwise::{Codebook, Sign};
use serde_json::{Value, json};

use crate::floats::Float;
use crate::plan::{Literal, Treatment};
use crate::recipe::Choice;
use crate::safetensors::Layout;
use crate::scheme::{Codec, Part};
use crate::source::Tensor;
use crate::task::{DECIMAL_WIDTH, Encode, Preparation, Prepare, Target};
use crate::{Dtype, ErrorKind, Result, TensorReport};

/// The one scheme of a checkpoint.
pub(super) struct Quantizer<'a> {
    choice: &'a Choice,
    /// At 4 bits.
    block_size: Option<u64>,
    /// The scales in a group, if they are nested.
    group_size: Option<u64>,
}

pub(super) struct Linear<'a> {
    pub name: &'a str,
    tensor: &'a Tensor,
    float: Float,
    /// Outputs first.
    shape: Vec<u64>,
    transposed: bool,
    codec: Arc<dyn Codec>,
    /// Those that hold the codec's parts come first, in its order.
    stored: Vec<Stored>,
}

struct Stored {
    name: String,
    dtype: Dtype,
    shape: Vec<u64>,
    content: Content,
}

enum Content {
    Part,
    Constant(Vec<u8>),
    /// JSON that starts so, and ends in a part's only number.
    JsonEndingInPart(String),
}

impl<'a> Quantizer<'a> {
    pub fn new(choice: &'a Choice) -> Result<Self> {
        let parameters = choice.method.parameters();
        let [block_size, group_size] = ["block_size", "group_size"].map(|key| parameters[key].as_u64());
        if let Some(size) = block_size.filter(|size| !size.is_power_of_two() || !(32..=4096).contains(size)) {
            return Err(ErrorKind::InvalidOption.because(format!(
                "invalid option \"block-size\": it is {size}, but bitsandbytes takes a power of two from 32 to 4096"
            )));
        }
        Ok(Self { choice, block_size, group_size })
    }

    /// The config's `quantization_config`.
    pub fn config(&self, skipped_modules: &BTreeSet<&str>) -> Value {
        let four_bits = self.block_size.is_some();
        json!({
            "quant_method": "bitsandbytes",
            "load_in_4bit": four_bits,
            "load_in_8bit": !four_bits,
            "bnb_4bit_quant_type": if four_bits { self.choice.scheme.name() } else { "fp4" },
            "bnb_4bit_use_double_quant": self.group_size.is_some(),
            "llm_int8_skip_modules": skipped_modules,
        })
    }

    pub fn linear<'t>(
        &self,
        name: &'t str,
        tensor: &'t Tensor,
        float: Float,
        transposed: bool,
    ) -> Result<Linear<'t>> {
        let mut shape = tensor.shape.clone();
        if transposed {
            shape.reverse();
        }
        let codec = self.choice.scheme.codec(&self.choice.method.parameters(), &shape);
        let codec = codec.map_err(|cause| ErrorKind::UnsupportedModel.because(cause).in_tensor(name))?;
        let parts = codec.parts();
        let part = |name: String, index: usize| {
            let Part { dtype, shape, .. } = &parts[index];
            Stored { name, dtype: *dtype, shape: shape.clone(), content: Content::Part }
        };
        let stored = if let Some(block_size) = self.block_size {
            let scheme = self.choice.scheme.name();
            let dtype = match float {
                Float::F32 => "float32",
                Float::F16 => "float16",
                Float::BF16 => "bfloat16",
            };
            // As Python prints it, so that the bytes are upstream's.
            let json = format!(
                r#"{{"quant_type": "{scheme}", "blocksize": {block_size}, "dtype": "{dtype}", "shape": {shape:?}"#
            );
            let state = |length: usize, content| Stored {
                name: format!("{name}.quant_state.bitsandbytes__{scheme}"),
                dtype: Dtype::U8,
                shape: vec![length as u64],
                content,
            };
            let codes = Stored { shape: vec![parts[0].shape[0], 1], ..part(name.to_owned(), 0) };
            let mut stored = vec![codes, part(format!("{name}.absmax"), 1)];
            if let Some(group_size) = self.group_size {
                let json = format!(
                    r#"{json}, "nested_blocksize": {group_size}, "nested_dtype": "float32", "nested_offset": "#
                );
                stored.push(part(format!("{name}.nested_absmax"), 2));
                stored.push(state(json.len() + DECIMAL_WIDTH + 1, Content::JsonEndingInPart(json)));
                stored.push(table(format!("{name}.nested_quant_map"), &Codebook::dynamic(Sign::Signed)));
            } else {
                stored.push(state(json.len() + 1, Content::Constant((json + "}").into_bytes())));
            }
            stored.push(table(
                format!("{name}.quant_map"),
                &if scheme == "nf4" { Codebook::nf4() } else { Codebook::fp4() },
            ));
            stored
        } else {
            let module = name.trim_end_matches("weight");
            let row_major = Content::Constant(vec![0]);
            let format = Stored {
                name: format!("{module}weight_format"),
                dtype: Dtype::U8,
                shape: Vec::new(),
                content: row_major,
            };
            vec![part(name.to_owned(), 0), part(format!("{module}SCB"), 1), format]
        };
        Ok(Linear { name, tensor, float, shape, transposed, codec, stored })
    }

    /// Whether the format allows it, but one of upstream's kernels does not.
    pub fn is_awkward(&self, Linear { shape, .. }: &Linear<'_>) -> bool {
        self.block_size.is_some_and(|size| !shape[1].is_multiple_of(size) || !shape[0].is_multiple_of(32))
    }

    pub fn treat(
        &self,
        linear: Linear<'_>,
        layout: &Layout,
        literals: &mut Vec<Literal>,
    ) -> Result<Treatment> {
        let Linear { name, tensor, float, shape, transposed, codec, stored } = linear;
        let size = stored.iter().filter_map(|stored| stored.dtype.size(&stored.shape)).sum();
        let mut targets = Vec::new();
        for Stored { name, content, .. } in stored {
            let offset = layout.offset(&name);
            match content {
                Content::Part => targets.push(Target::Bytes(offset)),
                Content::Constant(bytes) => literals.push(Literal::at(offset, bytes)),
                Content::JsonEndingInPart(start) => {
                    let number = offset + start.len() as u64;
                    targets.push(Target::Decimal(number));
                    literals.extend([
                        Literal::at(offset, start.into_bytes()),
                        Literal::at(number + DECIMAL_WIDTH as u64, b"}".to_vec()),
                    ]);
                }
            }
        }
        let (source, count, method) = (tensor.place, tensor.count(), Arc::clone(&self.choice.method));
        let encode = Encode { name: name.to_owned(), source, float, shape, count, method, codec, targets };
        let preparation = transposed.then_some(Preparation::Transpose { rows: tensor.shape[0] });
        let report = TensorReport::new(name, tensor.dtype, &tensor.shape, tensor.size, size);
        Ok(Treatment {
            report: TensorReport { scheme: Some(self.choice.scheme.name().to_owned()), ..report },
            source,
            task: Prepare::around(Arc::new(encode), preparation, source, float)?,
        })
    }
}

impl Linear<'_> {
    pub fn shapes(&self) -> impl Iterator<Item = (String, (Dtype, Vec<u64>))> {
        self.stored.iter().map(|stored| (stored.name.clone(), (stored.dtype, stored.shape.clone())))
    }
}

fn table(name: String, codebook: &Codebook) -> Stored {
    let entries = codebook.entries();
    let content = Content::Constant(bytemuck::cast_slice(entries).to_vec());
    Stored { name, dtype: Dtype::F32, shape: vec![entries.len() as u64], content }
}
