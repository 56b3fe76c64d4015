//! Decoders of packed bytes. An input is four bytes of parameters and then the data, and all backends must agree on it.
//!
//! A term such as `extra / 255` makes a length wrong for one value of a byte, and leaves it right for all others.

use fewbits::affine::{Affine, Packing, TileShape};
use fewbits::blockwise::{Blockwise, Codebook, Int8, Nested, Sign};
use fewbits::embedding::Embedding;
use fewbits::feedback::Feedback;
use fewbits::gemm::{Activations, Gemm, WeightLayout, Weights};
use fewbits::ggml::{BlockType, Ggml};
use fewbits::nbits::NBits;
use fewbits::rowwise::{Rounding, Rowwise};
use fewbits::search::{Hit, Metric, Search};
use fewbits::{Backend, Executor, Result, f16};

pub fn seeds() -> Vec<Vec<u8>> {
    (1..4).map(|kind| vec![kind, 36, 3, 0, 1, 2, 3, 4]).collect()
}

/// One for each type of block.
pub fn ggml_seeds() -> Vec<Vec<u8>> {
    (0..BlockType::all().count()).map(|kind| vec![kind as u8, 0, 3, 0, 1, 2, 3, 4]).collect()
}

pub fn rowwise_seeds() -> Vec<Vec<u8>> {
    let seed = |power: u8| {
        let values = fewbits_tiny::weights(0, 35);
        let record =
            Rowwise::new(1 << power, 35).and_then(|scheme| scheme.quantize(&values, Rounding::Nearest));
        [vec![power, 35, 2, 0], record.expect("the values are finite")].concat()
    };
    (0..4).map(seed).collect()
}

/// An input's data, which repeats for as long as it is needed.
#[derive(Clone)]
struct Data<'a>(std::iter::Cycle<std::slice::Iter<'a, u8>>);

impl Data<'_> {
    fn bytes(&mut self, count: usize) -> Vec<u8> {
        self.0.by_ref().take(count).copied().collect()
    }

    fn signed(&mut self, count: usize) -> Vec<i8> {
        self.bytes(count).into_iter().map(u8::cast_signed).collect()
    }

    fn floats(&mut self, count: usize) -> Vec<f32> {
        self.bytes(4 * count).as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
    }
}

fn everywhere(input: &[u8], decode: impl Fn([usize; 4], Data<'_>, Executor) -> Result<Vec<f32>>) -> bool {
    let Some((parameters, data @ [_, ..])) = input.split_first_chunk() else { return false };
    let outcome = |backend| {
        let executor = Executor::new().with_backend(backend);
        let values = decode(parameters.map(usize::from), Data(data.iter().cycle()), executor);
        // NaNs may differ in their bits.
        let bits = |value: f32| (!value.is_nan()).then(|| value.to_bits());
        values.map(|values| Vec::from_iter(values.into_iter().map(bits))).map_err(|error| error.to_string())
    };
    let expected = outcome(Backend::SCALAR);
    for backend in Backend::available().filter(|&backend| backend != Backend::SCALAR) {
        assert_eq!(outcome(backend), expected, "{}", backend.name());
    }
    expected.is_ok()
}

fn filled(count: usize, fill: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<Vec<f32>> {
    let mut values = vec![1.0; count];
    fill(&mut values)?;
    Ok(values)
}

pub fn blockwise(input: &[u8]) -> bool {
    everywhere(input, |[table, size, count, group], mut data, executor| {
        let codebook = match table % 6 {
            0 => Codebook::nf4(),
            1 => Codebook::fp4(),
            2 => Codebook::dynamic(Sign::Signed),
            3 => Codebook::linear(Sign::Signed, 3)?,
            4 => Codebook::new(&data.floats(table / 6))?,
            _ => {
                let scheme = Int8::new(size)?.with_executor(executor);
                let rows = count % 4;
                return filled(rows * size, |y| {
                    scheme.decode(&data.signed(rows * size), &data.floats(rows), y)
                });
            }
        };
        let scheme = Blockwise::new(&codebook, size)?.with_executor(executor);
        let blocks = scheme.absmax_len(count);
        let mut absmax = data.floats(blocks);
        if group > 0 {
            let nested = Nested::new(group)?.with_executor(executor);
            let scales = data.floats(nested.group_absmax_len(blocks));
            nested.decode(&data.bytes(blocks), &scales, data.floats(1)[0], &mut absmax)?;
        }
        filled(count, |y| scheme.decode(&data.bytes(scheme.codes_len(count)), &absmax, y))
    })
}

pub fn rowwise(input: &[u8]) -> bool {
    everywhere(input, |[bits, columns, rows, extra], mut data, executor| {
        let scheme = Rowwise::new(1 << (bits % 5), columns)?.with_executor(executor);
        scheme.dequantize(&data.bytes(rows % 4 * scheme.row_len() + extra % 2))
    })
}

pub fn embedding(input: &[u8]) -> bool {
    everywhere(input, |[bits, columns, rows, index], mut data, executor| {
        let scheme = Embedding::new(1 << (bits % 5), columns)?.with_executor(executor);
        let packed = data.bytes(rows % 4 * scheme.row_len() + index / 255);
        let all = scheme.dequantize(&packed)?;
        let one = filled(columns, |y| scheme.look_up(&packed, &[index % 4], y))?;
        Ok([all, one].concat())
    })
}

pub fn feedback(input: &[u8]) -> bool {
    everywhere(input, |[bits, length, columns, mode], mut data, executor| {
        let bits = 1 << (bits % 8);
        let columns = columns % 4;
        if mode % 3 == 2 {
            let scheme = Feedback::new(bits, length)?.with_executor(executor);
            let mut y = vec![1.0_f64; columns * length];
            scheme.decode_add(&data.bytes(columns * scheme.column_len()), &mut y)?;
            return Ok(y.into_iter().map(|value| value as f32).collect());
        }
        let scheme = Feedback::new(bits, length)?.with_executor(executor);
        let packed = data.bytes(columns * scheme.column_len() + mode / 255);
        filled(columns * length, |y| {
            if mode % 3 == 0 { scheme.decode(&packed, y) } else { scheme.decode_add(&packed, y) }
        })
    })
}

pub fn ggml(input: &[u8]) -> bool {
    everywhere(input, |[kind, _, blocks, extra], mut data, executor| {
        let block = BlockType::all().nth(kind % BlockType::all().count()).expect("it is in range");
        let packed = data.bytes(blocks % 20 * block.bytes() + extra / 255);
        Ggml::new(block).with_executor(executor).dequantize(&packed)
    })
}

/// Plain codes, and the tiles and packed weights of a product.
pub fn affine(input: &[u8]) -> bool {
    everywhere(input, |[outputs, inputs, rows, shape], mut data, executor| {
        let outputs = outputs % 40;
        let rows = rows % 20;
        let groups = 1 + shape % 2;
        let of_weights = [Affine::new(data.floats(1)[0], data.signed(1)[0])?];
        let of_rows = Affine::new(0.5, data.bytes(1)[0])?;
        let plain = filled(inputs, |y| of_weights[0].decode(&data.signed(inputs), y, executor))?;
        let tile = TileShape::new(1 + shape / 2 % 8, 4 + shape / 16 * 4, 4)?;
        let packing = Packing::new(rows, groups * inputs, groups, tile)?;
        let layout = WeightLayout::new(groups * outputs, inputs, groups)?;
        let tiles = data.bytes(packing.tiles_len());
        let packed = data.bytes(layout.packed_len());
        let sums: Vec<i32> =
            data.floats(packing.row_sums_len()).iter().map(|sum| sum.to_bits().cast_signed()).collect();
        let gemm = Gemm::new(
            Activations::new(packing, &tiles, &sums, of_rows)?,
            Weights::new(layout, &packed, &of_weights)?,
        )?;
        Ok([plain, filled(rows * groups * outputs, |y| gemm.with_executor(executor).to_f32(y))?].concat())
    })
}

pub fn nbits(input: &[u8]) -> bool {
    everywhere(input, |[kind, columns, rows, extra], mut data, executor| {
        let scheme = NBits::new(4 << (kind % 2), 16 << (kind / 2 % 6), columns)?.with_executor(executor);
        let rows = rows % 4;
        let scales = data.bytes(2 * rows * scheme.scales_len());
        let scales: Vec<f16> = scales.as_chunks().0.iter().copied().map(f16::from_le_bytes).collect();
        let (codes, zeros) =
            (data.bytes(rows * scheme.codes_len() + extra / 255), data.bytes(rows * scheme.zeros_len()));
        filled(rows * columns, |y| scheme.decode(&codes, &scales, &zeros, y))
    })
}

pub fn search(input: &[u8]) -> bool {
    everywhere(input, |[bits, columns, rows, count], mut data, executor| {
        let query = data.floats(columns);
        let packed;
        let search = if bits % 4 == 0 {
            let scheme = Feedback::new(1, columns)?.with_executor(executor);
            packed = data.bytes(rows % 32 * scheme.column_len());
            Search::of_one_bit(scheme, &packed)?
        } else {
            let scheme = Embedding::new(1 << (bits % 4), columns)?.with_executor(executor);
            packed = data.bytes(rows % 32 * scheme.row_len());
            Search::of_embedding(scheme, &packed)?
        };
        let (mut scratch, mut lengths) = (vec![0.0; search.scratch_len()], vec![0.0; search.rows()]);
        let by_cosine = count >= 128;
        if by_cosine {
            search.lengths(&mut scratch, &mut lengths)?;
        }
        let metric = if by_cosine { Metric::Cosine(&lengths) } else { Metric::Dot };
        let mut room = vec![Hit::default(); count % 8 + 1];
        let hits = search.best(&query, metric, &mut scratch, &mut room)?;
        Ok(hits.iter().flat_map(|hit| [hit.row as f32, hit.score as f32]).collect())
    })
}
