//! ONNX models and NumPy arrays, written field by field.

use std::io::{self, Write};

use crate::{PERIOD, weights};

const F32: u64 = 1;

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

/// A field of protobuf that holds a whole number.
pub fn number(tag: u64, value: u64) -> Vec<u8> {
    [varint(tag << 3), varint(value)].concat()
}

/// One that holds a text, bytes or a message.
pub fn field(tag: u64, contents: impl AsRef<[u8]>) -> Vec<u8> {
    let contents = contents.as_ref();
    [&varint(tag << 3 | 2), &varint(contents.len() as u64), contents].concat()
}

/// A graph under construction. Its input is `x`, and its output `y`.
#[derive(Clone, Default)]
pub struct Onnx {
    fields: Vec<u8>,
    /// The number of values of each tensor that lies in another file, in their order there.
    external: Vec<usize>,
}

impl Onnx {
    /// The name of that file.
    pub const DATA: &str = "model.onnx_data";

    /// A table that is also the head, as a transposed copy; products both ways; and a convolution. It is not meant to run.
    pub fn of_each_kind(width: usize) -> Self {
        let table = weights(1, 40 * width);
        let head: Vec<f32> = (0..table.len()).map(|i| table[i % 40 * width + i / 40]).collect();
        Self::default()
            .tensor("table", &[40, width], &table)
            .tensor("head", &[width, 40], &head)
            .tensor("up", &[width, 3 * width], &weights(2, 3 * width * width))
            .tensor("down", &[width + 5, 3 * width], &weights(3, 3 * width * (width + 5)))
            .tensor("odd", &[width + 5, width], &weights(4, width * (width + 5)))
            .tensor("filter", &[8, width, 3], &weights(5, 24 * width))
            .tensor("bias", &[width + 5], &weights(6, width + 5))
            .node("Gather", &["table", "x"], "rows", &[])
            .node("MatMul", &["rows", "up"], "wide", &[])
            .node("Gemm", &["wide", "down", "bias"], "narrow", &[("transB", 1)])
            .node("MatMul", &["narrow", "odd"], "even", &[])
            .node("Conv", &["even", "filter"], "smooth", &[])
            .node("MatMul", &["smooth", "head"], "y", &[])
    }

    /// A row of products, with their matrices in [`DATA`](Self::DATA).
    pub fn of_products(shapes: &[[usize; 2]]) -> Self {
        let value = |index| {
            if index == 0 {
                "x".to_owned()
            } else if index == shapes.len() {
                "y".to_owned()
            } else {
                format!("h{index}")
            }
        };
        shapes.iter().enumerate().fold(Self::default(), |graph, (index, shape)| {
            let name = format!("w{index}");
            let graph = graph.external(&name, shape, Self::DATA);
            graph.node("MatMul", &[&value(index), &name], &value(index + 1), &[])
        })
    }

    /// Adds fields as they are.
    pub fn with(mut self, fields: &[u8]) -> Self {
        self.fields.extend(fields);
        self
    }

    /// Adds an initializer.
    pub fn tensor(self, name: &str, shape: &[usize], values: &[f32]) -> Self {
        let data: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.with(&field(5, [head(name, shape), field(9, data)].concat()))
    }

    /// Adds one whose data follows that of the one before, at `location`.
    pub fn external(mut self, name: &str, shape: &[usize], location: &str) -> Self {
        let entry = |key: &str, value: &str| field(13, [field(1, key), field(2, value)].concat());
        let offset = 4 * self.external.iter().sum::<usize>();
        let count = shape.iter().product::<usize>();
        self.external.push(count);
        let place = [
            entry("location", location),
            entry("offset", &offset.to_string()),
            entry("length", &(4 * count).to_string()),
            number(14, 1),
        ];
        self.with(&field(5, [head(name, shape), place.concat()].concat()))
    }

    /// Adds a node, which is named `/OUTPUT/OPERATOR`.
    pub fn node(self, operator: &str, inputs: &[&str], output: &str, attributes: &[(&str, u64)]) -> Self {
        let inputs = inputs.iter().map(|name| field(1, name));
        let own = [field(2, output), field(3, format!("/{output}/{operator}")), field(4, operator)];
        let attribute = |&(name, value)| field(5, [field(1, name), number(3, value), number(20, 2)].concat());
        self.with(&field(
            1,
            Vec::from_iter(inputs.chain(own).chain(attributes.iter().map(attribute))).concat(),
        ))
    }

    /// The model's file, in opset 17.
    pub fn bytes(&self) -> Vec<u8> {
        [number(1, 8), field(2, "tiny"), field(7, self.graph()), field(8, number(2, 17))].concat()
    }

    /// Its own message, which can also be a branch.
    pub fn graph(&self) -> Vec<u8> {
        let any_matrix = field(1, [number(1, F32), field(2, [field(1, []), field(1, [])].concat())].concat());
        let value = |tag, name: &str| field(tag, [field(1, name), field(2, &any_matrix)].concat());
        [self.fields.clone(), field(2, "tiny"), value(11, "x"), value(12, "y")].concat()
    }

    /// Writes the external data, without holding it.
    pub fn write_data(&self, output: &mut impl Write) -> io::Result<()> {
        for (seed, &count) in (0..).zip(&self.external) {
            let period: Vec<u8> =
                weights(seed, count.min(PERIOD)).into_iter().flat_map(f32::to_le_bytes).collect();
            for start in (0..4 * count).step_by(period.len()) {
                output.write_all(&period[..period.len().min(4 * count - start)])?;
            }
        }
        output.flush()
    }
}

fn head(name: &str, shape: &[usize]) -> Vec<u8> {
    let dims = shape.iter().map(|&extent| number(1, extent as u64));
    Vec::from_iter(dims.chain([number(2, F32), field(8, name)])).concat()
}

/// A file as `numpy.save` writes it. `shape` is as Python prints it.
pub fn npy(descr: &str, is_by_columns: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_by_columns { "True" } else { "False" };
    let header =
        format!("{:117}\n", format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}
