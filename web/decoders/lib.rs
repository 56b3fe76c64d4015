//! The core's decoders and nothing else. Each returns `count` values, or nothing if its input is damaged: the text
//! of an error would double the module's size.

use fewbits::affine::Affine;
use fewbits::blockwise::{Blockwise, Codebook, Int8, Nested};
use fewbits::embedding::Embedding;
use fewbits::feedback::Feedback;
use fewbits::rowwise::Rowwise;
use fewbits::{Executor, bf16, f16};
use wasm_bindgen::prelude::*;

/// Lets `decode` fill `count` values, and clamps them: next to the largest `f32`, a grid point can round to
/// infinity, which no source held.
fn finite(count: usize, decode: impl FnOnce(&mut [f32]) -> fewbits::Result<()>) -> Option<Vec<f32>> {
    let mut values = vec![0.0; count];
    decode(&mut values).ok()?;
    for value in &mut values {
        *value = value.clamp(f32::MIN, f32::MAX);
    }
    Some(values)
}

/// `table` is `nf4`, `fp4` or the name of an 8-bit table. If it is empty, `entries` are the table.
#[wasm_bindgen]
pub fn blockwise(
    count: usize,
    table: &str,
    entries: &[f32],
    block_size: usize,
    codes: &[u8],
    absmax: &[f32],
) -> Option<Vec<f32>> {
    let codebook = match table {
        "" => Codebook::new(entries).ok()?,
        "nf4" => Codebook::nf4(),
        "fp4" => Codebook::fp4(),
        name => Codebook::named(name)?,
    };
    finite(count, |values| Blockwise::new(&codebook, block_size)?.decode(codes, absmax, values))
}

/// The scales of a blockwise tensor.
#[wasm_bindgen]
pub fn nested(group_size: usize, codes: &[u8], group_absmax: &[f32], offset: f32) -> Option<Vec<f32>> {
    finite(codes.len(), |absmax| Nested::new(group_size)?.decode(codes, group_absmax, offset, absmax))
}

/// Whole rows of the family `rowwise`, `embedding` or `feedback`.
#[wasm_bindgen]
pub fn records(count: usize, family: &str, bits: u32, columns: usize, rows: &[u8]) -> Option<Vec<f32>> {
    finite(count, |values| match family {
        "rowwise" => Rowwise::new(bits, columns)?.decode(rows, values),
        "embedding" => Embedding::new(bits, columns)?.decode(rows, values),
        _ => Feedback::new(bits, columns)?.decode(rows, values),
    })
}

/// Channels of `columns` codes, each with its scale and zero point.
#[wasm_bindgen]
pub fn affine(columns: usize, codes: &[i8], scales: &[f32], zero_points: &[i8]) -> Option<Vec<f32>> {
    finite(codes.len(), |values| {
        let channels = codes.chunks(columns).zip(values.chunks_mut(columns));
        let grids = scales.iter().zip(zero_points);
        for ((codes, values), (&scale, &zero_point)) in channels.zip(grids) {
            Affine::new(scale, zero_point)?.decode(codes, values, Executor::new())?;
        }
        Ok(())
    })
}

/// Whole rows of LLM.int8.
#[wasm_bindgen]
pub fn int8(columns: usize, codes: &[i8], absmax: &[f32]) -> Option<Vec<f32>> {
    finite(codes.len(), |values| Int8::new(columns)?.decode(codes, absmax, values))
}

/// The values of F16 or BF16 bits.
#[wasm_bindgen]
pub fn widen(bits: &[u16], is_bf16: bool) -> Vec<f32> {
    let widen =
        |&bits: &u16| if is_bf16 { bf16::from_bits(bits).to_f32() } else { f16::from_bits(bits).to_f32() };
    bits.iter().map(widen).collect()
}
