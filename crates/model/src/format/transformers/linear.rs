//! The tensors that bitsandbytes stores for one linear layer.

use std::collections::BTreeSet;
use std::sync::Arc;

use fewbits::blockwise::{Codebook, Sign};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::{Dtype, ErrorKind, Float, Literal, Result};
use crate::container::safetensors::Layout;
use crate::recipe::Choice;
use crate::scheme::{Codec, Part};
use crate::source::Weight;
use crate::task::{DECIMAL_WIDTH, Encode, Target, Task, Treatment};
use crate::values::SharedValues;

/// The one scheme of a checkpoint.
pub(super) struct Quantizer<'a> {
    choice: &'a Choice,
    /// `None` for LLM.int8.
    four_bits: Option<FourBits>,
}

/// The parameters of `nf4` and `fp4`.
#[derive(Clone, Copy, Deserialize)]
struct FourBits {
    block_size: u64,
    /// The scales in a group, if they are nested.
    group_size: Option<u64>,
}

pub(super) struct Linear<'a> {
    pub weight: &'a Weight<'a>,
    /// Outputs first.
    values: SharedValues,
    codec: Arc<dyn Codec>,
    /// Those that hold the codec's parts come first, in its order.
    arrays: Vec<Array>,
}

/// One of a layer's tensors in the output.
struct Array {
    name: String,
    dtype: Dtype,
    shape: Vec<u64>,
    data: Data,
}

enum Data {
    /// The codec's next part.
    Part,
    Constant(Vec<u8>),
    /// JSON that starts so, and ends in the only number of the codec's next part.
    JsonEndingInPart(String),
}

impl<'a> Quantizer<'a> {
    pub fn new(choice: &'a Choice) -> Result<Self> {
        let four_bits = FourBits::deserialize(&choice.method.parameters()).ok();
        if let Some(FourBits { block_size: size, .. }) = four_bits
            && !(size.is_power_of_two() && (32..=4096).contains(&size))
        {
            return Err(ErrorKind::InvalidOption.because(format!(
                "invalid option \"block-size\": it is {size}, but bitsandbytes takes a power of two from 32 to 4096"
            )));
        }
        Ok(Self { choice, four_bits })
    }

    /// The config's `quantization_config`. Without a type to compute in, bitsandbytes would take F32.
    pub fn config(&self, skipped_modules: &BTreeSet<String>, computes_in: Float) -> Value {
        let four_bits = self.four_bits.is_some();
        let is_nested = self.four_bits.is_some_and(|four_bits| four_bits.group_size.is_some());
        json!({
            "quant_method": "bitsandbytes",
            "load_in_4bit": four_bits,
            "load_in_8bit": !four_bits,
            "bnb_4bit_quant_type": if four_bits { self.choice.scheme.name() } else { "fp4" },
            "bnb_4bit_use_double_quant": is_nested,
            "bnb_4bit_compute_dtype": torch_name(computes_in),
            "llm_int8_skip_modules": skipped_modules,
        })
    }

    /// `name` is the weight's in the output, and `values` are its own, outputs first.
    pub fn linear<'w>(&self, weight: &'w Weight<'w>, name: &str, values: SharedValues) -> Result<Linear<'w>> {
        let codec = self.choice.codec(values.shape());
        let codec =
            codec.map_err(|cause| ErrorKind::UnsupportedModel.because(cause).in_tensor(weight.name))?;
        let arrays = match self.four_bits {
            Some(four_bits) => {
                self.four_bit_arrays(name, weight.native_float(), values.shape(), four_bits, &codec.parts())
            }
            None => eight_bit_arrays(name, &codec.parts()),
        };
        Ok(Linear { weight, values, codec, arrays })
    }

    fn four_bit_arrays(
        &self,
        name: &str,
        float: Float,
        shape: &[u64],
        FourBits { block_size, group_size }: FourBits,
        parts: &[Part],
    ) -> Vec<Array> {
        let scheme = self.choice.scheme.name();
        let dtype = torch_name(float);
        // As Python prints it, so that the bytes are upstream's. It is still open at its end.
        let json = format!(
            r#"{{"quant_type": "{scheme}", "blocksize": {block_size}, "dtype": "{dtype}", "shape": {shape:?}"#
        );
        let state = |length: usize, data| Array {
            name: format!("{name}.quant_state.bitsandbytes__{scheme}"),
            dtype: Dtype::U8,
            shape: vec![length as u64],
            data,
        };

        let mut codes = Array::part(name.to_owned(), &parts[0]);
        codes.shape.push(1);
        let mut arrays = vec![codes, Array::part(format!("{name}.absmax"), &parts[1])];
        if let Some(group_size) = group_size {
            let json = format!(
                r#"{json}, "nested_blocksize": {group_size}, "nested_dtype": "float32", "nested_offset": "#
            );
            arrays.push(Array::part(format!("{name}.nested_absmax"), &parts[2]));
            // The fourth part, the offset, is no tensor in bitsandbytes, but the last number of this JSON.
            arrays.push(state(json.len() + DECIMAL_WIDTH + 1, Data::JsonEndingInPart(json)));
            arrays.push(Array::table(format!("{name}.nested_quant_map"), &Codebook::dynamic(Sign::Signed)));
        } else {
            arrays.push(state(json.len() + 1, Data::Constant((json + "}").into_bytes())));
        }
        let codebook = if scheme == "nf4" { Codebook::nf4() } else { Codebook::fp4() };
        arrays.push(Array::table(format!("{name}.quant_map"), &codebook));
        arrays
    }

    /// Whether the format allows it, but one of upstream's kernels does not.
    pub fn is_awkward(&self, linear: &Linear<'_>) -> bool {
        let shape = linear.values.shape();
        self.four_bits.is_some_and(|FourBits { block_size, .. }| {
            !shape[1].is_multiple_of(block_size) || !shape[0].is_multiple_of(32)
        })
    }

    /// Adds to `literals` what the layer's task does not write.
    pub fn treat(&self, linear: Linear<'_>, layout: &Layout, literals: &mut Vec<Literal>) -> Treatment {
        let Linear { weight, values, codec, arrays } = linear;
        let mut report =
            weight.report(arrays.iter().filter_map(|array| array.dtype.size(&array.shape)).sum());
        report.scheme = Some(self.choice.scheme.name().to_owned());
        report.stored_as = Some(arrays[0].name.clone()).filter(|name| name != weight.name);
        let mut targets = Vec::new();
        for Array { name, data, .. } in arrays {
            let place = layout.place(&name);
            match data {
                Data::Part => targets.push(Target::Bytes(place)),
                Data::Constant(bytes) => literals.push(Literal { place, bytes }),
                Data::JsonEndingInPart(start) => {
                    let number = place.plus(start.len() as u64);
                    targets.push(Target::Decimal(number));
                    literals.push(Literal { place, bytes: start.into_bytes() });
                    literals.push(Literal { place: number.plus(DECIMAL_WIDTH as u64), bytes: b"}".to_vec() });
                }
            }
        }
        let encode = Encode::new(weight.name, values, Arc::clone(&self.choice.method), codec, targets);
        Treatment::new(report, weight.place(), Task::Encode(encode))
    }
}

fn torch_name(float: Float) -> &'static str {
    match float {
        Float::F32 => "float32",
        Float::F16 => "float16",
        Float::BF16 => "bfloat16",
    }
}

fn eight_bit_arrays(name: &str, parts: &[Part]) -> Vec<Array> {
    const ROW_MAJOR: u8 = 0;
    let module = name.trim_end_matches("weight");
    vec![
        Array::part(name.to_owned(), &parts[0]),
        Array::part(format!("{module}SCB"), &parts[1]),
        Array {
            name: format!("{module}weight_format"),
            dtype: Dtype::U8,
            shape: Vec::new(),
            data: Data::Constant(vec![ROW_MAJOR]),
        },
    ]
}

impl Linear<'_> {
    pub fn float(&self) -> Float {
        self.weight.native_float()
    }

    pub fn shapes(&self) -> impl Iterator<Item = (String, (Dtype, Vec<u64>))> {
        self.arrays.iter().map(|array| (array.name.clone(), (array.dtype, array.shape.clone())))
    }
}

impl Array {
    fn part(name: String, part: &Part) -> Self {
        Self { name, dtype: part.dtype, shape: part.shape.clone(), data: Data::Part }
    }

    fn table(name: String, codebook: &Codebook) -> Self {
        let entries = codebook.entries();
        let data = Data::Constant(bytemuck::cast_slice(entries).to_vec());
        Self { name, dtype: Dtype::F32, shape: vec![entries.len() as u64], data }
    }
}
