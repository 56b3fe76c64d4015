//! The nodes that compute with a packed weight. Their standard operators mean the same in every opset from 7 on.

use fewbits::nbits::ZERO_OF_BYTES;
use half::f16;

use super::packing::{Form, Packing};
use super::rewrite::Rewrite;
use crate::base::Dtype;
use crate::container::onnx::code_of;
use crate::source::onnx::{Constant, Gemm, Role, Use};

pub(super) const FIRST_OPSET: i64 = 7;

/// `MatMulBnb4`'s number for NF4.
const NF4: i64 = 1;

pub(super) struct Nodes<'r, 'g> {
    pub rewrite: &'r mut Rewrite<'g>,
    pub packing: &'r Packing,
    /// The names of its parts.
    pub parts: Vec<String>,
    /// That of the weight, and so of the activations.
    pub float: Dtype,
}

impl Nodes<'_, '_> {
    /// Has `uses` take the packed weight. `main` is the id of the main graph.
    pub fn stand_in(&mut self, constant: &Constant, uses: &[&Use], main: u32) {
        if matches!(self.packing.form, Form::Filter) {
            self.decode_filter(&constant.tensor.shape);
            self.rewrite.end_in(&constant.value);
            return self.rewrite.prepend_to(constant.scope);
        }
        let is_multiplied = uses.iter().any(|each| matches!(each.role, Role::Matrix { .. }));
        let operands = if is_multiplied { self.operands() } else { Vec::new() };
        self.rewrite.prepend_to(main);
        for each in uses {
            match &each.role {
                Role::Matrix { gemm, .. } => self.multiply(each, gemm, &operands),
                Role::Table | Role::Filter => self.look_up(each),
            }
            self.rewrite.end_in(&each.output);
            self.rewrite.replace(each.node);
        }
    }

    /// The parts as the product wants them. A runtime works these nodes out once, at load.
    fn operands(&mut self) -> Vec<String> {
        let mut operands = self.parts.clone();
        for (operand, part) in operands.iter_mut().zip(self.packing.parts()) {
            *operand = match (&self.packing.form, part.dtype) {
                (Form::Bytes, Dtype::U8) if !self.packing.is_by_columns => {
                    self.rewrite.node("Transpose", &[operand], &[])
                }
                (_, Dtype::U8) => continue,
                (Form::Bytes, stored) => self.convert(operand, stored, Dtype::F32),
                (_, stored) => self.convert(operand, stored, self.float),
            };
        }
        operands
    }

    fn multiply(&mut self, product: &Use, gemm: &Gemm, operands: &[String]) {
        let mut input = product.input.clone();
        if gemm.transposes_input {
            input = self.rewrite.node("Transpose", &[&input], &[]);
        }
        let output = self.plain_product(&input, &product.node_name, operands);
        let output = self.times(&output, gemm.alpha);
        // As in `Gemm` itself, a bias that counts for nothing is not looked at.
        if let Some(bias) = gemm.bias.as_ref().filter(|_| gemm.beta != 0.0) {
            let bias = self.times(bias, gemm.beta);
            self.rewrite.node("Add", &[&output, &bias], &[]);
        }
    }

    fn plain_product(&mut self, input: &str, name: &str, operands: &[String]) -> String {
        let operands: Vec<&str> = operands.iter().map(String::as_str).collect();
        let sizes = [("K", self.packing.length.cast_signed()), ("N", self.packing.lines.cast_signed())];
        let attributes =
            |own, block_size: u64| [&sizes[..], &[own, ("block_size", block_size.cast_signed())]].concat();
        let output = match self.packing.form {
            Form::Blocks { bits, block_size, is_balanced } => {
                let (weight, factors) = operands.split_at(operands.len() - usize::from(is_balanced));
                let divided = factors.first().map(|factors| self.rewrite.node("Div", &[input, factors], &[]));
                let inputs = [&[divided.as_deref().unwrap_or(input)], weight].concat();
                self.rewrite.microsoft_node(
                    "MatMulNBits",
                    &inputs,
                    &attributes(("bits", bits.into()), block_size),
                )
            }
            Form::Nf4 { block_size, .. } => {
                let inputs = [&[input], &operands[..]].concat();
                self.rewrite.microsoft_node(
                    "MatMulBnb4",
                    &inputs,
                    &attributes(("quant_type", NF4), block_size),
                )
            }
            Form::Bytes | Form::Filter => {
                // With signed weights, sums would saturate on x86 without VNNI.
                let zero = self.rewrite.literal(Dtype::U8, &[], &[ZERO_OF_BYTES]);
                let input = self.convert(input, self.float, Dtype::F32);
                let inputs = [&input, operands[0], operands[1], &zero];
                let output = self.rewrite.microsoft_node("DynamicQuantizeMatMul", &inputs, &[]);
                self.rewrite.name_last_node(name);
                return self.convert(&output, Dtype::F32, self.float);
            }
        };
        self.rewrite.name_last_node(name);
        output
    }

    /// Decodes only the rows that are asked for. `GatherBlockQuantized` would be one node, but the runtime that
    /// transformers.js loads in a browser lacks it.
    ///
    /// Every value keeps the axes of the ids in front, so that there may be any number of them, also none.
    fn look_up(&mut self, gather: &Use) {
        let Form::Blocks { bits, block_size, .. } = self.packing.form else {
            unreachable!("a table is in blocks")
        };
        let blocks = self.packing.length.div_ceil(block_size);
        let parts = self.parts.clone();
        let rows: Vec<String> =
            parts.iter().map(|part| self.rewrite.node("Gather", &[part, &gather.input], &[])).collect();
        let outer = self.rewrite.node("Shape", &[&gather.input], &[]);

        let (codes, zeros) = if bits == 4 {
            let (codes, zeros) = (self.nibbles(&rows[0]), self.nibbles(&rows[2]));
            let zeros = self.reshape_within(&zeros, &outer, &[blocks.next_multiple_of(2)]);
            (
                self.reshape_within(&codes, &outer, &[blocks, block_size]),
                self.first_along(&zeros, &[blocks, 1]),
            )
        } else {
            (self.convert(&rows[0], Dtype::U8, Dtype::F32), self.scalar(ZERO_OF_BYTES.into(), Dtype::F32))
        };
        let scales = self.convert(&rows[1], Dtype::F16, Dtype::F32);
        let scales = self.reshape_within(&scales, &outer, &[blocks, 1]);
        let levels = self.rewrite.node("Sub", &[&codes, &zeros], &[]);
        let values = self.rewrite.node("Mul", &[&levels, &scales], &[]);

        let mut values = self.reshape_within(&values, &outer, &[blocks * block_size]);
        if blocks * block_size > self.packing.length {
            values = self.first_along(&values, &[self.packing.length]);
        }
        self.convert(&values, Dtype::F32, self.float);
        self.rewrite.name_last_node(&gather.node_name);
    }

    fn decode_filter(&mut self, shape: &[u64]) {
        let parts = self.parts.clone();
        let codes = self.convert(&parts[0], Dtype::U8, Dtype::F32);
        let scales = self.convert(&parts[1], Dtype::F16, Dtype::F32);
        let zero = self.scalar(ZERO_OF_BYTES.into(), Dtype::F32);
        let levels = self.rewrite.node("Sub", &[&codes, &zero], &[]);
        let values = self.rewrite.node("Mul", &[&levels, &scales], &[]);
        let shape = self.extents(shape);
        let filter = self.rewrite.node("Reshape", &[&values, &shape], &[]);
        self.convert(&filter, Dtype::F32, self.float);
    }

    /// Gives each byte a further axis, with its two halves as floats.
    fn nibbles(&mut self, bytes: &str) -> String {
        let halves: Vec<[f32; 2]> =
            (0..=u8::MAX).map(|byte| [(byte & 15).into(), (byte >> 4).into()]).collect();
        let table = self.rewrite.literal(Dtype::F32, &[256, 2], bytemuck::cast_slice(&halves));
        let indices = self.convert(bytes, Dtype::U8, Dtype::I32);
        self.rewrite.node("Gather", &[&table, &indices], &[])
    }

    /// The first elements of the last axis, in this shape.
    fn first_along(&mut self, value: &str, shape: &[u64]) -> String {
        let indices: Vec<i32> = (0..shape.iter().product::<u64>() as i32).collect();
        let indices = self.rewrite.literal(Dtype::I32, shape, bytemuck::cast_slice(&indices));
        self.rewrite.node("Gather", &[value, &indices], &[("axis", -1)])
    }

    fn reshape_within(&mut self, value: &str, outer: &str, inner: &[u64]) -> String {
        let inner = self.extents(inner);
        let shape = self.rewrite.node("Concat", &[outer, &inner], &[("axis", 0)]);
        self.rewrite.node("Reshape", &[value, &shape], &[])
    }

    fn extents(&mut self, shape: &[u64]) -> String {
        self.rewrite.literal(Dtype::I64, &[shape.len() as u64], bytemuck::cast_slice(shape))
    }

    /// This and the next add no node where none is needed.
    fn convert(&mut self, value: &str, from: Dtype, to: Dtype) -> String {
        if from == to {
            value.to_owned()
        } else {
            self.rewrite.node("Cast", &[value], &[("to", code_of(to).into())])
        }
    }

    fn times(&mut self, value: &str, factor: f32) -> String {
        if factor == 1.0 {
            return value.to_owned();
        }
        let factor = self.scalar(factor, self.float);
        self.rewrite.node("Mul", &[value, &factor], &[])
    }

    fn scalar(&mut self, value: f32, dtype: Dtype) -> String {
        match dtype {
            Dtype::F16 => self.rewrite.literal(dtype, &[], &f16::from_f32(value).to_le_bytes()),
            _ => self.rewrite.literal(dtype, &[], &value.to_le_bytes()),
        }
    }
}
