//! Joins the tensors that bitsandbytes stores for a linear layer into one weight.
//!
//! The shape and the block size of a 4-bit weight are JSON in a tensor of their own, and an 8-bit one has a byte that
//! tells its layout. Opening reads those states, since no plan can be made without them.

use std::collections::BTreeMap;
use std::sync::Arc;

use fewbits::blockwise::Codebook;
use serde::Deserialize;

use super::model::{Derived, Model};
use super::tensor::Tensor;
use crate::base::{Dtype, Error, ErrorKind, Extent, Result, element_count, parse_json};
use crate::values::{Nesting, Packed, SharedValues, Transpose};

const STATE_MARK: &str = ".quant_state.bitsandbytes__";
const LAYOUT_ENDING: &str = "_format";
const ROW_SCALES: &str = "SCB";

/// A real one has under 200.
const MAX_STATE_BYTES: u64 = 1024;
const MAX_BLOCK_SIZE: u64 = 1 << 20;

/// What follows a 4-bit weight's name in those of its other tensors.
const PARTS: [&str; 4] = [".absmax", ".quant_map", ".nested_absmax", ".nested_quant_map"];

#[derive(Deserialize)]
struct State {
    quant_type: String,
    blocksize: u64,
    dtype: String,
    shape: Vec<u64>,
    nested_blocksize: Option<u64>,
    nested_offset: Option<f32>,
}

/// The tensors that hold states, each with its bytes in its file.
pub(crate) fn states_to_read(model: &Model) -> Vec<(String, Extent)> {
    let is_state = |name: &str| {
        name.contains(STATE_MARK)
            || name.strip_suffix(LAYOUT_ENDING).is_some_and(|weight| is_int8(model, weight))
    };
    let states =
        model.tensors.iter().filter(|(name, tensor)| is_state(name) && tensor.size <= MAX_STATE_BYTES);
    states.map(|(name, tensor)| (name.clone(), tensor.place.extent(tensor.size as usize))).collect()
}

/// The weights by their names, given the bytes of the `states` by theirs.
pub(crate) fn unpack(model: &Model, states: &BTreeMap<String, Vec<u8>>) -> Result<BTreeMap<String, Derived>> {
    let is_conv1d = model.conv1d_test();
    let mut weights = BTreeMap::new();
    for (name, codes) in &model.tensors {
        let state = ["nf4", "fp4"].iter().find_map(|kind| states.get(&format!("{name}{STATE_MARK}{kind}")));
        let unpacked = match state {
            Some(state) => of_4_bits(model, name, codes, state),
            None if is_int8(model, name) => of_8_bits(model, name, codes, states),
            None => continue,
        };
        let blame = |error| model.blame_tensor(name, error);
        let (packed, dtype) = unpacked.map_err(blame)?;
        let values: SharedValues = Arc::new(packed);
        // bitsandbytes has every matrix as outputs × inputs.
        let is_turned = is_conv1d(name) && values.shape().len() == 2;
        let values = if is_turned { Transpose::of(values).map_err(blame)? } else { values };
        let tensor = Tensor { dtype, shape: values.shape().to_vec(), ..codes.clone() };
        weights.insert(name.clone(), Derived { tensor, values: Some(values) });
    }
    Ok(weights)
}

/// Whether a tensor is a further part of one of the `unpacked` weights.
pub(super) fn is_part(name: &str, unpacked: &BTreeMap<String, Derived>) -> bool {
    let by_ending = PARTS.iter().chain(&[LAYOUT_ENDING]).find_map(|ending| name.strip_suffix(ending));
    let owner = by_ending.or(name.split_once(STATE_MARK).map(|(weight, _)| weight)).map(str::to_owned);
    let owner = owner.or(name.strip_suffix(ROW_SCALES).map(|module| format!("{module}weight")));
    owner.is_some_and(|owner| unpacked.contains_key(&owner))
}

fn is_int8(model: &Model, name: &str) -> bool {
    model.tensors.get(name).is_some_and(|codes| codes.dtype == Dtype::I8)
        && row_scales_of(name).is_some_and(|scales| model.tensors.contains_key(&scales))
}

fn row_scales_of(weight: &str) -> Option<String> {
    Some(format!("{}{ROW_SCALES}", weight.strip_suffix("weight")?))
}

/// Also gives the type that the weight had.
fn of_4_bits(model: &Model, name: &str, codes: &Tensor, state: &[u8]) -> Result<(Packed, Dtype)> {
    let State { quant_type, blocksize, dtype, shape, nested_blocksize, nested_offset } = parse_json(state)
        .map_err(|error| damaged(format_args!("its state is not as bitsandbytes writes it: {error}")))?;
    let codebook = match &quant_type[..] {
        "nf4" => Codebook::nf4(),
        "fp4" => Codebook::fp4(),
        other => return Err(damaged(format_args!("its type is \"{other:.20}\", and not nf4 or fp4"))),
    };
    let count = element_count(&shape).filter(|&count| count > 0 && count.div_ceil(2) == codes.size);
    let count = count.filter(|_| shape.len() <= 3 && Dtype::F32.size(&shape).is_some());
    let count =
        count.ok_or_else(|| damaged(format_args!("{} bytes are not its shape in 4 bits", codes.size)))?;
    if !(2..=MAX_BLOCK_SIZE).contains(&blocksize)
        || !blocksize.is_power_of_two()
        || nested_blocksize == Some(0)
    {
        return Err(damaged(format_args!(
            "its blocks cannot have {blocksize} values, or their groups no block"
        )));
    }

    let [scales, _, group_scales, table] = PARTS.map(|ending| format!("{name}{ending}"));
    let blocks = count.div_ceil(blocksize);
    let nesting = match nested_blocksize.zip(nested_offset) {
        None => None,
        Some((group_size, offset)) => Some(Nesting {
            table: part(model, &table, Dtype::F32, 256)?.place,
            group_size,
            group_scales: part(model, &group_scales, Dtype::F32, blocks.div_ceil(group_size))?.place,
            offset,
        }),
    };
    let scales = part(model, &scales, if nesting.is_some() { Dtype::U8 } else { Dtype::F32 }, blocks)?.place;
    let dtype = match &dtype[..] {
        "bfloat16" => Dtype::BF16,
        "float16" => Dtype::F16,
        _ => Dtype::F32,
    };
    Ok((
        Packed {
            codes: codes.place,
            codebook: Some(codebook),
            block_size: blocksize,
            scales,
            nesting,
            shape,
        },
        dtype,
    ))
}

fn of_8_bits(
    model: &Model,
    name: &str,
    codes: &Tensor,
    states: &BTreeMap<String, Vec<u8>>,
) -> Result<(Packed, Dtype)> {
    let &[rows @ 1..=u64::MAX, columns @ 1..=MAX_BLOCK_SIZE] = &codes.shape[..] else {
        return Err(damaged(format_args!("its shape is {:?}, and not that of a linear layer", codes.shape)));
    };
    if states
        .get(&format!("{name}{LAYOUT_ENDING}"))
        .is_some_and(|layout| layout.iter().any(|&byte| byte != 0))
    {
        return Err(ErrorKind::AlreadyQuantized.because(
            "its bytes are in the tiles of an old bitsandbytes, and not in rows; use the original model",
        ));
    }
    let scales = part(model, &row_scales_of(name).unwrap_or_default(), Dtype::F32, rows)?.place;
    let shape = codes.shape.clone();
    Ok((
        Packed { codes: codes.place, codebook: None, block_size: columns, scales, nesting: None, shape },
        Dtype::F16,
    ))
}

fn part<'a>(model: &'a Model, name: &str, dtype: Dtype, count: u64) -> Result<&'a Tensor> {
    let fits = |tensor: &&Tensor| tensor.dtype == dtype && element_count(&tensor.shape) == Some(count);
    let missing = || damaged(format_args!("it needs \"{name:.200}\", with {count} values in {dtype}"));
    model.tensors.get(name).filter(fits).ok_or_else(missing)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Corrupt.because(format!("{cause}; download the model again, or use the original one"))
}
