//! Tensors that the kernels cannot read as they are stored: FP8 with its scales, and F64. Formats see them as F32.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::{Model, Place, Tensor};
use crate::text::list;
use crate::{Dtype, ErrorKind, Result};

/// The ending of a tensor's name, and that of its scales. Each multiplies, whatever its name says.
const SCALE_NAMES: [(&str, &str); 5] = [
    ("", "_scale"),
    ("", "_scale_inv"),
    ("weight", "scale_weight"),
    ("weight", "qscale_weight"),
    ("weight", "scale"),
];

/// Scales of activations and caches, and markers, which mean nothing to a model in floats.
const RUNTIME_NAMES: [&str; 11] = [
    "input_scale",
    "activation_scale",
    "scale_input",
    "qscale_act",
    "output_scale",
    "q_scale",
    "k_scale",
    "v_scale",
    "kv_scale",
    "scaled_fp8",
    "comfy_quant",
];

/// The side of a block, whose last row and column of scales may cover less.
const BLOCK: u64 = 128;

/// A chunk reads whole rows of scales.
const MAX_SCALE_COLUMNS: u64 = 1 << 16;

#[derive(Debug)]
pub(crate) struct Coding {
    pub dtype: Dtype,
    pub scales: Option<Scales>,
}

/// A grid over a matrix.
#[derive(Debug)]
pub(crate) struct Scales {
    pub dtype: Dtype,
    pub place: Place,
    /// Of the matrix.
    columns: u64,
    /// The rows and the columns that one scale covers.
    cell: [u64; 2],
}

impl Scales {
    fn new(weights: &Tensor, scales: &Tensor) -> Option<Self> {
        let (rows, columns, grid) = match (&weights.shape[..], &scales.shape[..]) {
            _ if scales.count() == 1 => (1, weights.count(), [1, 1]),
            (&[rows, columns], &[down]) if down == rows => (rows, columns, [down, 1]),
            (&[rows, columns], &[down, across]) => (rows, columns, [down, across]),
            _ => return None,
        };
        let share = |extent: u64, cells: u64| extent.is_multiple_of(cells).then(|| extent / cells);
        let cell = match grid == [rows, columns].map(|extent| extent.div_ceil(BLOCK)) {
            true => [BLOCK; 2],
            false => [share(rows, grid[0])?, share(columns, grid[1])?],
        };
        let is_float =
            matches!(scales.dtype, Dtype::F64 | Dtype::F32 | Dtype::F16 | Dtype::BF16 | Dtype::F8_E8M0);
        (is_float && grid[1] <= MAX_SCALE_COLUMNS).then_some(Self {
            dtype: scales.dtype,
            place: scales.place,
            columns,
            cell,
        })
    }

    fn row_start(&self, value: u64) -> u64 {
        value / self.columns / self.cell[0] * self.columns.div_ceil(self.cell[1])
    }

    /// The whole rows of scales that cover these values.
    pub fn span(&self, values: &Range<u64>) -> Range<u64> {
        self.row_start(values.start)..self.row_start(values.end - 1) + self.columns.div_ceil(self.cell[1])
    }

    /// A value's scale, and how many values from it on have the same.
    pub fn run_at(&self, value: u64) -> (u64, u64) {
        let (column, width) = (value % self.columns, self.cell[1]);
        (self.row_start(value) + column / width, (width - column % width).min(self.columns - column))
    }
}

impl Model {
    /// The model with F32 in place of each FP8 tensor that has scales and, if `doubles`, of each F64 tensor.
    pub(crate) fn decoded(&self, doubles: bool) -> Result<Cow<'_, Self>> {
        let (mut model, mut scaled, mut used) = (Cow::Borrowed(self), Vec::new(), BTreeSet::new());
        for (name, tensor) in self.tensors.iter().filter(|(_, tensor)| self.gguf.is_none() && tensor.size > 0)
        {
            let scales = self.scales_of(name, tensor)?;
            if scales.is_none() && !(doubles && tensor.dtype == Dtype::F64) {
                continue;
            }
            let size = Dtype::F32.size(&tensor.shape);
            let size =
                size.ok_or_else(|| ErrorKind::TooLarge.because("it is too large for F32").in_tensor(name))?;
            let (scales_name, scales) = scales.unzip();
            scaled.extend(scales_name.map(|_| name));
            used.extend(scales_name);
            let model = model.to_mut();
            model.codings.insert(tensor.place, Arc::new(Coding { dtype: tensor.dtype, scales }));
            model.tensors.insert(name.clone(), Tensor { dtype: Dtype::F32, size, ..tensor.clone() });
        }
        if !scaled.is_empty() {
            let model = model.to_mut();
            let is_runtime = |name: &str| RUNTIME_NAMES.contains(&name.rsplit('.').next().unwrap_or(name));
            model.tensors.retain(|name, _| !used.contains(name.as_str()) && !is_runtime(name));
            model.warnings.push(format!(
                "read as F32, by their FP8 scales, though the original model would give a better result: {}",
                list(scaled)
            ));
        }
        Ok(model)
    }

    pub(crate) fn has_scaled_fp8(&self) -> bool {
        self.codings.values().any(|coding| coding.scales.is_some())
    }

    fn scales_of(&self, name: &str, weights: &Tensor) -> Result<Option<(&str, Scales)>> {
        if weights.dtype.fp8().is_none() {
            return Ok(None);
        }
        let refusal = |kind: ErrorKind, cause: String| {
            Err(self.blame_tensor(name, weights, kind.because(format!("{cause}; use the original model"))))
        };
        let find = |(own, other): &(&str, &str)| {
            self.tensors.get_key_value(&format!("{}{other}", name.strip_suffix(own)?))
        };
        match SCALE_NAMES.iter().filter_map(find).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [(name, tensor)] => match Scales::new(weights, tensor) {
                Some(scales) => Ok(Some((name, scales))),
                None => refusal(
                    ErrorKind::AlreadyQuantized,
                    format!(
                        "it is {} {:?}, and its scales \"{name}\" are {} {:?}, not floats for the tensor, its rows or its blocks",
                        weights.dtype, weights.shape, tensor.dtype, tensor.shape
                    ),
                ),
            },
            ref several => {
                let names = list(several.iter().map(|(name, _)| name));
                refusal(ErrorKind::AmbiguousSource, format!("its scales could be any of {names}"))
            }
        }
    }
}
