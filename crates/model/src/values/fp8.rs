//! Floats of 8 bits, each multiplied by the scale of its cell in a grid over the matrix.

use std::ops::Range;

use bytemuck::pod_read_unaligned;
use half::{bf16, f16};

use super::interface::{Input, Room, Values};
use super::needs::{Needs, bytes_of};
use crate::base::{Dtype, Float, Floats, Place, Result};

/// The side of a cell in DeepSeek's and transformers' FP8, where the last row and column of cells may be smaller.
const BLOCK_SIDE: u64 = 128;

/// A chunk reads whole rows of scales.
const MAX_SCALE_COLUMNS: u64 = 1 << 16;

pub(crate) struct Fp8 {
    pub array: Place,
    /// One for which [`Dtype::is_fp8`] holds.
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    pub scales: Scales,
}

impl Values for Fp8 {
    fn shape(&self) -> &[u64] {
        &self.shape
    }

    fn float(&self) -> Float {
        Float::F32
    }

    fn grain(&self) -> u64 {
        1
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        needs.add(self.array, range.clone());
        needs.add(self.scales.array, bytes_of(&self.scales.covering(range), self.scales.dtype.bytes()));
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let table = table_of(self.dtype);
        let codes = input.bytes(self.array, range);
        let (buffer, _) = room.split();
        let values = buffer.resize::<f32>(codes.len());
        let mut done = 0;
        while done < codes.len() {
            let (index, run) = self.scales.run_at(range.start + done as u64);
            let scale = self.scales.get(index, input);
            let end = done + run.min((codes.len() - done) as u64) as usize;
            for (value, &code) in values[done..end].iter_mut().zip(&codes[done..end]) {
                *value = table[usize::from(code)] * scale;
            }
            done = end;
        }
        Ok(Floats::F32(values))
    }
}

/// A grid over a matrix, or over each in a stack of them, with a scale for each cell.
pub(crate) struct Scales {
    array: Place,
    dtype: Dtype,
    matrix_rows: u64,
    matrix_columns: u64,
    cell_rows: u64,
    cell_columns: u64,
}

impl Scales {
    /// `None` unless they are floats: one for the tensor, or for each matrix, row or block.
    pub fn new(array: Place, dtype: Dtype, shape: &[u64], weights_shape: &[u64]) -> Option<Self> {
        let (matrix, grid) = match (weights_shape, shape) {
            _ if shape.iter().all(|&extent| extent == 1) => ([1, weights_shape.iter().product()], [1, 1]),
            (&[rows, columns], grid) => ([rows, columns], grid_of(grid, rows)?),
            (&[matrices, rows, columns], [grids, grid @ ..]) if *grids == matrices => {
                ([rows, columns], grid_of(grid, rows)?)
            }
            _ => return None,
        };
        let share = |axis: usize| matrix[axis].is_multiple_of(grid[axis]).then(|| matrix[axis] / grid[axis]);
        let [cell_rows, cell_columns] = if grid == matrix.map(|extent| extent.div_ceil(BLOCK_SIDE)) {
            [BLOCK_SIDE; 2]
        } else {
            [share(0)?, share(1)?]
        };
        let is_float = matches!(dtype, Dtype::F64 | Dtype::F32 | Dtype::F16 | Dtype::BF16 | Dtype::F8_E8M0);
        let [matrix_rows, matrix_columns] = matrix;
        let scales = Self { array, dtype, matrix_rows, matrix_columns, cell_rows, cell_columns };
        (is_float && grid[1] <= MAX_SCALE_COLUMNS).then_some(scales)
    }

    fn per_row(&self) -> u64 {
        self.matrix_columns.div_ceil(self.cell_columns)
    }

    /// The first scale of the row of cells that a value lies in.
    fn row_start(&self, value: u64) -> u64 {
        let row = value / self.matrix_columns;
        let in_earlier_matrices = row / self.matrix_rows * self.matrix_rows.div_ceil(self.cell_rows);
        (in_earlier_matrices + row % self.matrix_rows / self.cell_rows) * self.per_row()
    }

    /// The whole rows of scales that cover these values.
    fn covering(&self, values: &Range<u64>) -> Range<u64> {
        self.row_start(values.start)..self.row_start(values.end - 1) + self.per_row()
    }

    /// The index of a value's scale, and how many values from it on have the same.
    fn run_at(&self, value: u64) -> (u64, u64) {
        let column = value % self.matrix_columns;
        let left_in_cell = self.cell_columns - column % self.cell_columns;
        let left_in_row = self.matrix_columns - column;
        (self.row_start(value) + column / self.cell_columns, left_in_cell.min(left_in_row))
    }

    fn get(&self, index: u64, input: &Input<'_>) -> f32 {
        let bytes = input.bytes(self.array, &bytes_of(&(index..index + 1), self.dtype.bytes()));
        match self.dtype {
            Dtype::F64 => pod_read_unaligned::<f64>(bytes) as f32,
            Dtype::F32 => pod_read_unaligned(bytes),
            Dtype::F16 => pod_read_unaligned::<f16>(bytes).to_f32(),
            Dtype::BF16 => pod_read_unaligned::<bf16>(bytes).to_f32(),
            // E8M0 is an exponent alone.
            _ if bytes[0] == u8::MAX => f32::NAN,
            _ => libm::ldexpf(1.0, i32::from(bytes[0]) - 127),
        }
    }
}

/// The cells down and across, from the shape of the scales of one matrix of so many `rows`.
fn grid_of(shape: &[u64], rows: u64) -> Option<[u64; 2]> {
    match *shape {
        [] | [1] => Some([1, 1]),
        [down] if down == rows => Some([down, 1]),
        [down, across] => Some([down, across]),
        _ => None,
    }
}

/// The value of each code.
fn table_of(dtype: Dtype) -> &'static [f32; 256] {
    static E4M3: [f32; 256] = table(3, 7, Specials::TopIsNan);
    static E4M3FNUZ: [f32; 256] = table(3, 8, Specials::NegativeZeroIsNan);
    static E5M2: [f32; 256] = table(2, 15, Specials::Ieee);
    static E5M2FNUZ: [f32; 256] = table(2, 16, Specials::NegativeZeroIsNan);
    match dtype {
        Dtype::F8_E4M3 => &E4M3,
        Dtype::F8_E4M3FNUZ => &E4M3FNUZ,
        Dtype::F8_E5M2 => &E5M2,
        Dtype::F8_E5M2FNUZ => &E5M2FNUZ,
        _ => unreachable!("{dtype} is not FP8"),
    }
}

/// Which codes are not finite numbers.
#[derive(Clone, Copy)]
enum Specials {
    /// Those of the highest exponent.
    Ieee,
    TopIsNan,
    NegativeZeroIsNan,
}

const fn table(fraction_bits: u32, bias: u32, specials: Specials) -> [f32; 256] {
    let implicit_one = 1 << fraction_bits;
    let least_step = 1.0 / (1_u32 << (bias - 1 + fraction_bits)) as f32;
    let mut table = [0.0; 256];
    let mut code = 0;
    while code < 256 {
        let unsigned = code as u64 & 0x7f;
        let exponent = unsigned >> fraction_bits;
        let fraction = unsigned % implicit_one;
        let magnitude = match specials {
            Specials::Ieee if exponent == 0x7f >> fraction_bits && fraction == 0 => f32::INFINITY,
            Specials::Ieee if exponent == 0x7f >> fraction_bits => f32::NAN,
            Specials::TopIsNan if unsigned == 0x7f => f32::NAN,
            Specials::NegativeZeroIsNan if code == 0x80 => f32::NAN,
            _ if exponent == 0 => fraction as f32 * least_step,
            _ => ((implicit_one + fraction) << (exponent - 1)) as f32 * least_step,
        };
        table[code] = if code < 0x80 { magnitude } else { -magnitude };
        code += 1;
    }
    table
}
