//! Weights in the order in which the kernel reads them.

use crate::Result;
use crate::affine::Affine;
use crate::error::{check_length, check_parameter, product};
use crate::simd::LANES;

/// Up to this many inputs, a product less its zero points fits an `i32`.
const MAX_INPUTS: usize = 32768;

/// One vector of the packed weights: four bytes for each of sixteen outputs.
pub(super) type Line = [u8; 4 * LANES];

/// The shape of a weight matrix, which has a row for each output.
///
/// Packed, each group is cut into panels of 16 outputs. A panel starts with each output's sum of weights as
/// a little-endian `i32`, and then has, for every four inputs, each output's four weights. Zeros fill it up.
/// The bytes are the same on every target and need no alignment, so they can be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WeightLayout {
    pub(super) group_outputs: usize,
    pub(super) inputs: usize,
    pub(super) groups: usize,
}

impl WeightLayout {
    /// `outputs` rows in `groups` equal groups, each row with `inputs` weights.
    ///
    /// # Errors
    /// If there is no output, `groups` does not divide `outputs`, `inputs` is not from 1 to 32,768, or the
    /// weights could not be in memory.
    pub fn new(outputs: usize, inputs: usize, groups: usize) -> Result<Self> {
        check_parameter(outputs > 0, "the number of outputs", 0.0, "at least 1")?;
        check_parameter(
            outputs.is_multiple_of(groups),
            "the number of groups",
            groups as f64,
            "a divisor of the outputs",
        )?;
        check_parameter(
            (1..=MAX_INPUTS).contains(&inputs),
            "the number of inputs",
            inputs as f64,
            "from 1 to 32768",
        )?;
        let layout = Self { group_outputs: outputs / groups, inputs, groups };
        product(groups * layout.group_panels(), layout.panel_lines() * size_of::<Line>())?;
        Ok(layout)
    }

    /// The number of rows.
    pub fn outputs(&self) -> usize {
        self.groups * self.group_outputs
    }

    /// The number of weights in a row.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of bytes that the packed weights take.
    pub fn packed_len(&self) -> usize {
        self.groups * self.group_panels() * self.panel_lines() * size_of::<Line>()
    }

    /// Packs row-major weights.
    ///
    /// # Errors
    /// If a buffer has the wrong length.
    pub fn pack(&self, weights: &[i8], packed: &mut [u8]) -> Result<()> {
        check_length("weights", weights.len(), self.outputs() * self.inputs)?;
        check_length("packed", packed.len(), self.packed_len())?;
        packed.fill(0);
        let panel_rows = weights
            .chunks(self.group_outputs * self.inputs)
            .flat_map(|group| group.chunks(LANES * self.inputs));
        let lines: &mut [Line] = packed.as_chunks_mut().0;
        for (panel, rows) in lines.chunks_mut(self.panel_lines()).zip(panel_rows) {
            for (lane, row) in rows.chunks(self.inputs).enumerate() {
                let sum: i32 = row.iter().map(|&weight| i32::from(weight)).sum();
                panel[0][4 * lane..][..4].copy_from_slice(&sum.to_le_bytes());
                for (line, quad) in panel[1..].iter_mut().zip(row.chunks(4)) {
                    line[4 * lane..][..quad.len()].copy_from_slice(bytemuck::cast_slice(quad));
                }
            }
        }
        Ok(())
    }

    fn group_panels(&self) -> usize {
        self.group_outputs.div_ceil(LANES)
    }

    fn panel_lines(&self) -> usize {
        // The first has the sums.
        1 + self.inputs.div_ceil(4)
    }
}

/// Packed weights with their scales and zero points.
#[derive(Clone, Copy, Debug)]
pub struct Weights<'a> {
    pub(super) layout: WeightLayout,
    lines: &'a [Line],
    affine: &'a [Affine<i8>],
}

impl<'a> Weights<'a> {
    /// `affine` has one entry for all outputs, or one for each.
    ///
    /// # Errors
    /// If a buffer has the wrong length.
    pub fn new(layout: WeightLayout, packed: &'a [u8], affine: &'a [Affine<i8>]) -> Result<Self> {
        check_length("packed", packed.len(), layout.packed_len())?;
        if affine.len() != 1 {
            check_length("affine", affine.len(), layout.outputs())?;
        }
        Ok(Self { layout, lines: packed.as_chunks().0, affine })
    }

    /// The sums and the weights of the panel that has this output of the group.
    #[inline(always)]
    pub(super) fn panel(&self, group: usize, output: usize) -> (&'a Line, &'a [Line]) {
        let length = self.layout.panel_lines();
        let panel = &self.lines[(group * self.layout.group_panels() + output / LANES) * length..][..length];
        (&panel[0], &panel[1..])
    }

    #[inline(always)]
    pub(super) fn affine(&self, output: usize) -> Affine<i8> {
        self.affine[output.min(self.affine.len() - 1)]
    }
}
