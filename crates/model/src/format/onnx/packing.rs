//! How one weight is stored, and the tasks that make that of it.
//!
//! A *line* is the values that give one output of a matrix, one row of a table, or one block of a filter. Blocks run along lines,
//! and are stored line by line. Where the source has a line as a column, it is read in [`Bands`], and the codes are
//! held until their lines are whole. A matrix that is too large for that is taken in strips of columns.

use std::sync::Arc;

use crate::base::{Dtype, Float, Place, Result};
use crate::recipe::Choice;
use crate::scheme::{Balance, Blocks, ByteColumns, Codec, Method, Part};
use crate::source::Weight;
use crate::task::{Encode, Lines, Portion, Target, Task};
use crate::values::{Bands, SharedValues};

const MAX_BAND_HEIGHT: u64 = 128;
const MAX_BAND_VALUES: u64 = 1 << 21;
const MAX_HELD_BYTES: u64 = 24 << 20;

pub(super) struct Packing {
    pub form: Form,
    pub lines: u64,
    pub length: u64,
    pub is_by_columns: bool,
}

pub(super) enum Form {
    /// For `MatMulNBits`, for a table, or for both.
    Blocks { bits: u32, block_size: u64, is_balanced: bool },
    /// For `MatMulBnb4`. The lines are whole blocks.
    Nf4 { choice: Choice, block_size: u64 },
    /// For `DynamicQuantizeMatMul`: a byte for each value in the order of the source, and a scale for each line.
    Bytes,
    /// Blocks of 8 bits that are decoded at load.
    Filter,
}

impl Packing {
    pub fn scheme(&self) -> &'static str {
        match self.form {
            Form::Blocks { bits: 4, .. } => "nbits4",
            Form::Blocks { .. } | Form::Filter => "nbits8",
            Form::Nf4 { .. } => "nf4",
            Form::Bytes => "int8",
        }
    }

    /// The new tensors, in the shapes that their nodes want and in the order of the codec's parts.
    pub fn parts(&self) -> Vec<Part> {
        let Self { lines, length, .. } = *self;
        let part = |role, dtype, shape: &[u64]| Part { role, dtype, shape: shape.to_vec() };
        match self.form {
            Form::Blocks { bits, block_size, is_balanced } => {
                let blocks = length.div_ceil(block_size);
                let mut parts = vec![
                    part("codes", Dtype::U8, &[lines, blocks, block_size * u64::from(bits) / 8]),
                    part("scales", Dtype::F16, &[lines, blocks]),
                ];
                parts.extend((bits == 4).then(|| part("zeros", Dtype::U8, &[lines, blocks.div_ceil(2)])));
                parts.extend(is_balanced.then(|| part("factors", Dtype::F16, &[length])));
                parts
            }
            Form::Nf4 { block_size, .. } => vec![
                part("codes", Dtype::U8, &[lines * length / 2]),
                part("absmax", Dtype::F32, &[lines * length / block_size]),
            ],
            Form::Bytes => {
                let shape = if self.is_by_columns { [length, lines] } else { [lines, length] };
                vec![part("codes", Dtype::U8, &shape), part("scales", Dtype::F16, &[lines])]
            }
            Form::Filter => {
                vec![part("codes", Dtype::U8, &[lines, length]), part("scales", Dtype::F16, &[lines, 1])]
            }
        }
    }

    pub fn size(&self) -> u64 {
        self.parts().iter().map(Part::size).fold(0, u64::saturating_add)
    }

    /// The rows of a band: whole bytes of zero points, and if that can be had, a divisor of a line.
    fn band_height(&self) -> Option<u64> {
        let unit = match self.form {
            _ if !self.is_by_columns => return None,
            Form::Blocks { bits, block_size, .. } => block_size * 8 / u64::from(bits),
            Form::Nf4 { block_size, .. } => block_size,
            Form::Bytes | Form::Filter => return None,
        };
        let units = self.length.div_ceil(unit);
        let fitting = (1..=MAX_BAND_HEIGHT / unit).rev().find(|count| units.is_multiple_of(*count));
        Some(unit * fitting.unwrap_or(1))
    }

    /// The lines of a strip. All but the last have so many.
    pub fn strip_width(&self) -> u64 {
        let Some(height) = self.band_height() else { return self.lines };
        let code_bytes = self.parts()[0].size() / self.lines;
        let widest = (MAX_BAND_VALUES / height).min(MAX_HELD_BYTES / code_bytes);
        self.lines.div_ceil(self.lines.div_ceil(widest))
    }

    /// `places` are those of its parts.
    pub fn portions(&self, weight: &Weight<'_>, places: &[Place]) -> Result<Vec<Portion>> {
        let float = weight.float()?;
        let portion = |values: SharedValues, (method, codec), targets| Portion {
            source: weight.place(),
            name: None,
            tasks: vec![Task::Encode(Encode::new(weight.name, values, method, codec, targets))],
        };
        let Some(height) = self.band_height() else {
            let targets = places.iter().copied().map(Target::Bytes).collect();
            return Ok(vec![portion(
                weight.values()?,
                self.coding(self.lines, self.length, None, float),
                targets,
            )]);
        };

        let (bands, width) = (self.length.div_ceil(height), self.strip_width());
        let strip_from = |first: u64| {
            let count = width.min(self.lines - first);
            let values =
                Bands::new(weight.place(), float, [self.length, self.lines], first..first + count, height);
            let (method, codec) = self.coding(bands * count, height, Some(count), float);
            let target = |((whole, banded), place): ((Part, Part), &Place)| {
                // The factors are one line, whatever the number of outputs.
                let (count, of_all) = if whole.role == "factors" { (1, 1) } else { (count, self.lines) };
                let line_bytes = whole.size() / of_all;
                let piece_bytes = banded.size() / (bands * count);
                Target::Lines(Lines { start: place.plus(first * line_bytes), count, line_bytes, piece_bytes })
            };
            let targets = self.parts().into_iter().zip(codec.parts()).zip(places).map(target).collect();
            portion(Arc::new(values), (method, codec), targets)
        };
        Ok((0..self.lines).step_by(width as usize).map(strip_from).collect())
    }

    /// For values that come as so many lines, or pieces of lines.
    fn coding(
        &self,
        rows: u64,
        columns: u64,
        band_rows: Option<u64>,
        float: Float,
    ) -> (Arc<dyn Method>, Arc<dyn Codec>) {
        let plain = Blocks { bits: 8, block_size: columns, rows, columns, balance: None };
        let blocks = match self.form {
            Form::Blocks { bits, block_size, is_balanced } => {
                let balance = Balance { band_rows, only_shrinks_inputs: float == Float::F16 };
                Blocks { bits, block_size, balance: is_balanced.then_some(balance), ..plain }
            }
            Form::Filter => plain,
            Form::Bytes if !self.is_by_columns => plain,
            Form::Bytes => {
                let bytes = ByteColumns { rows: columns, columns: rows };
                return (Arc::new(bytes), Arc::new(bytes));
            }
            Form::Nf4 { ref choice, .. } => {
                let codec = choice.codec(&[rows, columns]).expect("it takes any shape");
                return (Arc::clone(&choice.method), codec);
            }
        };
        (Arc::new(blocks), Arc::new(blocks))
    }
}
