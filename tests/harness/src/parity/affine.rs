//! Affine quantization, tile packing and the integer product.

use anyhow::{Result, bail, ensure};
use fewbits::affine::{Affine, Calibration, Code, Matrix, Packing, Rounding, TileShape};
use fewbits::gemm::{Activations, Gemm, Linear, WeightLayout, Weights};
use fewbits::{Element, Executor, min_max};

use super::vectors::Vector;
use super::{Case, Digest, digested, shapes};
use crate::random::Random;

const PRESETS: [TileShape; 3] = [TileShape::AVX2, TileShape::AVX512, TileShape::AVX512_VNNI];

pub fn group(vector: &Vector<'_>) -> &'static str {
    if vector.parameter::<String>("kind").is_ok_and(|kind| kind == "gemm") { "gemm" } else { "affine" }
}

pub fn check(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    match vector.parameter::<String>("kind")?.as_str() {
        "qparams" => match (vector.parameter("qmin")?, vector.parameter("qmax")?) {
            (0, qmax @ (127 | 255)) => check_choice::<u8>(vector, qmax == 127),
            (-128, 127) => check_choice::<i8>(vector, false),
            (-64, 63) => check_choice::<i8>(vector, true),
            other => bail!("unknown codes {other:?}"),
        },
        "quantize" => match vector.parameter::<String>("dtype")?.as_str() {
            "u8" => check_codes::<u8>(vector, executor),
            "i8" => check_codes::<i8>(vector, executor),
            other => bail!("unknown dtype \"{other}\""),
        },
        "pack" => check_tiles(vector, executor),
        "gemm" => PRESETS.into_iter().try_for_each(|shape| check_product(vector, shape, executor)),
        other => bail!("unknown kind \"{other}\""),
    }
}

/// The entries of the fields `PREFIXscale` and `PREFIXzero_point`.
fn stored<Q: Code + TryFrom<i32>>(vector: &Vector<'_>, prefix: &str) -> Result<Vec<Affine<Q>>> {
    let scales = vector.field(&format!("{prefix}scale"))?;
    let zero_points = vector.field::<i32>(&format!("{prefix}zero_point"))?;
    let mut entries = Vec::new();
    for (scale, zero_point) in scales.into_iter().zip(zero_points) {
        let Ok(zero_point) = Q::try_from(zero_point) else { bail!("a zero point is out of range") };
        entries.push(Affine::new(scale, zero_point)?);
    }
    Ok(entries)
}

fn expect_choice<Q: Code>(vector: &Vector<'_>, ours: &[Affine<Q>]) -> Result<()> {
    vector.expect("scale", &ours.iter().map(Affine::scale).collect::<Vec<_>>())?;
    vector.expect("zero_point", &ours.iter().map(|affine| affine.zero_point().into()).collect::<Vec<i32>>())
}

fn check_choice<Q: Code>(vector: &Vector<'_>, reduce_range: bool) -> Result<()> {
    let calibration = Calibration::new().symmetric(vector.parameter("symmetric")?).reduce_range(reduce_range);
    let ranges = vector.field("min")?.into_iter().zip(vector.field("max")?);
    let chosen = ranges.map(|(min, max)| Affine::<Q>::choose(min, max, calibration));
    expect_choice(vector, &chosen.collect::<Result<Vec<_>, _>>()?)
}

fn check_codes<Q: Code + TryFrom<i32>>(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    let affine = stored::<Q>(vector, "")?[0];
    let mut values = vector.field::<f32>("x")?;
    let mut codes = vec![Q::zeroed(); values.len()];
    affine.encode(&values, &mut codes, executor)?;
    affine.decode(&codes, &mut values, executor)?;
    vector.expect("q", &codes)?;
    vector.expect("y", &values)
}

/// Packs the whole matrix, and checks that packing it tile by tile gives the same.
fn pack<T: Element>(
    packing: Packing,
    shape: TileShape,
    matrix: &Matrix<'_, T>,
    affine: Affine<u8>,
    executor: Executor,
) -> Result<(Vec<u8>, Vec<i32>)> {
    let mut tiles = vec![0xaa; packing.tiles_len()];
    let mut row_sums = vec![-1; packing.row_sums_len()];
    packing.pack(matrix, affine, &mut tiles, &mut row_sums, executor)?;
    let mut tile = vec![0xaa; packing.tile_len()];
    let mut sums = vec![-1; shape.rows()];
    let mut collected = vec![0; row_sums.len()];
    let rows = packing.tile(packing.tile_count() - 1).map_or(0, |last| last.rows.end);
    for (index, expected) in tiles.chunks(tile.len()).enumerate() {
        packing.pack_tile(index, matrix, affine, &mut tile, &mut sums, executor)?;
        let Some(place) = packing.tile(index).filter(|_| tile == expected) else {
            bail!("tile {index} differs when packed alone")
        };
        collected[place.group * rows..][place.rows.clone()].copy_from_slice(&sums[..place.rows.len()]);
    }
    ensure!(collected == row_sums, "the row sums differ when packed tile by tile");
    Ok((tiles, row_sums))
}

fn check_tiles(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    let source = vector.field::<f32>("src")?;
    let rows = vector.parameter("m")?;
    let columns = vector.parameter("k")?;
    let view = if vector.parameter("transposed")? { Matrix::transposed } else { Matrix::strided };
    let shape = TileShape::new(
        vector.parameter("mcb")?,
        vector.parameter("kcb")?,
        vector.parameter("row_interleave")?,
    )?;
    let packing = Packing::new(rows, columns, vector.parameter("groups")?, shape)?;
    let matrix = view(&source, rows, columns, vector.parameter("ld")?)?;
    let (tiles, row_sums) = pack(packing, shape, &matrix, stored(vector, "")?[0], executor)?;
    vector.expect("tiles", &tiles)?;
    vector.expect("row_sums", &row_sums)
}

fn check_product(vector: &Vector<'_>, shape: TileShape, executor: Executor) -> Result<()> {
    let [rows, columns] = vector.matrix_shape("x")?;
    let [outputs, inputs] = vector.matrix_shape("w")?;
    let x = vector.field::<f32>("x")?;
    let codes = vector.field::<i8>("w")?;
    let groups = vector.parameter("groups")?;
    let (min, max) = min_max(&x, executor)?;
    let reduce_range = vector.parameter("reduce_range")?;
    let affine = Affine::choose(min, max, Calibration::new().reduce_range(reduce_range))?;
    expect_choice(vector, &[affine])?;

    let packing = Packing::new(rows, columns, groups, shape)?;
    let (tiles, row_sums) = pack(packing, shape, &Matrix::new(&x, rows, columns)?, affine, executor)?;
    let places = (0..x.len()).filter_map(|i| packing.addr(i / columns, i % columns));
    vector.expect("q", &places.map(|place| tiles[place]).collect::<Vec<_>>())?;

    let layout = WeightLayout::new(outputs, inputs, groups)?;
    let mut packed = vec![0xaa; layout.packed_len()];
    layout.pack(&codes, &mut packed)?;
    let weight_affine = if groups == 1 { stored(vector, "w_")? } else { vec![Affine::default()] };
    let activations = Activations::new(packing, &tiles, &row_sums, affine)?;
    let weights = Weights::new(layout, &packed, &weight_affine)?;
    let gemm = Gemm::new(activations, weights)?.with_executor(executor);
    let mut sums = vec![0; rows * outputs];
    let mut y = vec![0.0; rows * outputs];
    let mut bytes = vec![0; rows * outputs];
    gemm.to_i32(&mut sums)?;
    vector.expect("acc", &sums)?;
    if groups > 1 {
        return Ok(());
    }

    let bias = vector.field("bias")?;
    for (gemm, field) in [(gemm, "y"), (gemm.with_bias(&bias)?, "y_bias")] {
        gemm.to_f32(&mut y)?;
        vector.expect(field, &y)?;
    }
    for (relu, field) in [(false, "out_q"), (true, "out_q_relu")] {
        gemm.with_bias(&bias)?.to_u8(stored(vector, "out_")?[0], relu, &mut bytes)?;
        vector.expect(field, &bytes)?;
    }
    if !reduce_range {
        Linear::new(&codes, inputs, &weight_affine)?
            .with_bias(&bias)?
            .with_executor(executor)
            .forward(&x, &mut y)?;
        vector.expect("y_bias", &y)?;
    }
    Ok(())
}

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(7);
    let mut cases = Vec::new();
    for (rows, columns) in shapes(1) {
        let values = random.values(rows * columns);
        let input = random.typed(&values);
        cases.push(digested("affine random", format!("{rows} x {columns}"), |digest| {
            with_input!(&input, values => {
                round_trip::<_, u8>(values, rows, &mut random, executor, digest)?;
                round_trip::<_, i8>(values, rows, &mut random, executor, digest)
            })
        }));
    }
    let sizes = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 63, 64, 65, 130];
    for index in 0..160 {
        // Every size in every role, and a few products that are large enough to be split over threads.
        let mut size = |role: usize| {
            if index % 3 == role { sizes[index / 3 % sizes.len()] } else { sizes[random.below(12)] }
        };
        let [rows, outputs, inputs] = match index {
            158 => [70, 250, 601],
            159 => [33, 250, 601],
            _ => [size(0), size(1), size(2)],
        };
        let groups = [1, 3, 1][random.below(3)];
        cases.push(digested(
            "gemm random",
            format!("{index}: {rows} x {outputs} x {inputs}, {groups} groups"),
            |digest| product([rows, groups * outputs, inputs], groups, &mut random, executor, digest),
        ));
    }
    cases
}

fn round_trip<T: Element, Q: Code>(
    values: &[T],
    rows: usize,
    random: &mut Random,
    executor: Executor,
    digest: &mut Digest,
) -> Result<()> {
    let mut codes = vec![Q::zeroed(); values.len()];
    let mut decoded = vec![0.0; values.len()];
    let calibration = Calibration::new().symmetric(random.below(2) == 0);
    let mut affine = vec![Affine::default(); rows];
    let outcome = Affine::encode_rows(values, calibration, &mut codes, &mut affine, executor);
    if digest.unless_refused(outcome).is_some() {
        digest.add(&codes);
    }
    // Narrower than the data, so that values saturate.
    let (min, max) = min_max(values, executor)?;
    for rounding in [Rounding::BeforeZeroPoint, Rounding::AfterZeroPoint] {
        let affine = Affine::<Q>::choose(min * 0.5, max * 0.5, calibration)?.with_rounding(rounding);
        affine.encode(values, &mut codes, executor)?;
        affine.decode(&codes, &mut decoded, executor)?;
        digest.add(&codes);
        digest.add(&decoded);
    }
    Ok(())
}

fn product(
    [rows, outputs, inputs]: [usize; 3],
    groups: usize,
    random: &mut Random,
    executor: Executor,
    digest: &mut Digest,
) -> Result<()> {
    let columns = groups * inputs;
    let transposed = random.below(2) == 0;
    let (lines, line_length) = if transposed { (columns, rows) } else { (rows, columns) };
    let stride = line_length + random.below(3);
    let x: Vec<f32> = (0..lines * stride).map(|_| random.bell()).collect();
    let matrix = if transposed {
        Matrix::transposed(&x, rows, columns, stride)?
    } else {
        Matrix::strided(&x, rows, columns, stride)?
    };
    let shape = if random.below(8) == 0 {
        PRESETS[random.below(3)]
    } else {
        TileShape::new(1 + random.below(9), 4 + 4 * random.below(12), 4)?
    };
    let rounding = [Rounding::BeforeZeroPoint, Rounding::AfterZeroPoint][random.below(2)];
    let packing = Packing::new(rows, columns, groups, shape)?;
    let affine = Affine::new(0.015, random.bits() as u8)?.with_rounding(rounding);
    let (tiles, row_sums) = pack(packing, shape, &matrix, affine, executor)?;
    digest.add(&tiles);
    digest.add(&row_sums);

    let layout = WeightLayout::new(outputs, inputs, groups)?;
    let mut packed = vec![0; layout.packed_len()];
    layout.pack(&(0..outputs * inputs).map(|_| random.bits() as i8).collect::<Vec<_>>(), &mut packed)?;
    let scales = [1, outputs][random.below(2)];
    let weight_affine = (0..scales).map(|_| Affine::new(0.01 + random.bell().abs(), random.bits() as i8));
    let weight_affine = weight_affine.collect::<Result<Vec<_>, _>>()?;
    let bias: Vec<f32> = (0..outputs).map(|_| random.bell() * 100.0).collect();
    let activations = Activations::new(packing, &tiles, &row_sums, affine)?;
    let weights = Weights::new(layout, &packed, &weight_affine)?;
    let gemm = Gemm::new(activations, weights)?.with_executor(executor);
    let mut sums = vec![0; rows * outputs];
    let mut y = vec![0.0; rows * outputs];
    let mut bytes = vec![0; rows * outputs];
    for (gemm, relu) in [(gemm, true), (gemm.with_bias(&bias)?, false)] {
        gemm.to_i32(&mut sums)?;
        gemm.to_f32(&mut y)?;
        gemm.to_u8(Affine::new(inputs as f32, 100)?, relu, &mut bytes)?;
        digest.add(&sums);
        digest.add(&y);
        digest.add(&bytes);
    }
    Ok(())
}
