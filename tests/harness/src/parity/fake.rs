//! Fake quantization.

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use fewbits::fake::{Arithmetic, Fake, Grids, View};
use fewbits::{Executor, Float, bf16, f16};

use super::vectors::Vector;
use super::{Case, Digest, digested, shapes};
use crate::random::Random;

const ARITHMETICS: [(Arithmetic, &str); 3] =
    [(Arithmetic::Divide, "y_div"), (Arithmetic::Multiply, "y_mul"), (Arithmetic::Nd4j, "y_nd4j")];

fn grids<'a, R: fewbits::Real>(
    fake: Fake,
    axis: Option<usize>,
    min: &[R],
    max: &[R],
    scratch: &'a mut Vec<R>,
) -> fewbits::Result<Grids<'a, R>> {
    scratch.resize(Fake::scratch_len(min.len()), R::default());
    match axis {
        None => fake.per_tensor(min[0], max[0]),
        Some(axis) => fake.per_channel(axis, min, max, scratch),
    }
}

pub fn check(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    let fake = Fake::new(vector.parameter("bits")?)?
        .with_narrow_range(vector.parameter("narrow_range")?)
        .with_executor(executor);
    let x = vector.field::<f32>("x")?;
    let shape = vector.shape("x")?;
    let min = vector.field("min")?;
    let max = vector.field("max")?;
    let (axis, normative) = match vector.parameter::<String>("kind")?.as_str() {
        "per_tensor" => (None, "y_div"),
        "per_channel" => (Some(shape.len() - 1), "y_mul"),
        other => bail!("unknown kind \"{other}\""),
    };
    let mut y = vec![0.0; x.len()];
    let mut scratch = Vec::new();
    for (arithmetic, field) in ARITHMETICS {
        let grids = grids(fake.with_arithmetic(arithmetic), axis, &min, &max, &mut scratch)?;
        grids.forward(View::new(&x[..], &shape)?, View::new(&mut y[..], &shape)?)?;
        vector.expect(field, &y)?;
    }
    let grids = grids(fake, axis, &min, &max, &mut scratch)?;
    y.copy_from_slice(&x);
    grids.apply(View::new(&mut y[..], &shape)?)?;
    vector.expect(normative, &y)?;

    if vector.shape("g").is_err() {
        return Ok(());
    }
    let mut gradient = vector.field::<f32>("g")?;
    let mut dmin = min.clone();
    let mut dmax = max.clone();
    // TensorFlow sums in f32, in an order of its machine's.
    let slack = if vector.parameter("exact_sums")? {
        0.0
    } else {
        1e-6 * gradient.iter().map(|g| g.abs()).sum::<f32>()
    };
    grids.backward(
        View::new(&x[..], &shape)?,
        View::new(&mut gradient[..], &shape)?,
        &mut dmin,
        &mut dmax,
    )?;
    for (field, ours) in [("dmin", dmin), ("dmax", dmax)] {
        let theirs = vector.field::<f32>(field)?;
        let close =
            ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() <= slack);
        ensure!(close, "{field} is {theirs:?}, but ours is {ours:?}");
    }
    vector.expect("dx", &gradient)
}

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(5);
    let mut cases = Vec::new();
    for (rows, columns) in shapes(1) {
        for axis in [None, Some(0), Some(1)] {
            for (arithmetic, field) in ARITHMETICS {
                let name = format!("{rows} x {columns}, axis {axis:?}, {field}");
                cases.push(digested("fake random", name, |digest| {
                    let fake = Fake::new(2 + random.below(15) as u32)?
                        .with_narrow_range(random.below(2) == 0)
                        .with_arithmetic(arithmetic)
                        .with_executor(executor);
                    let shape = [rows, columns];
                    match random.below(4) {
                        0 => both_passes(fake, axis, shape, &mut random, digest, f16::from_f32),
                        1 => both_passes(fake, axis, shape, &mut random, digest, bf16::from_f32),
                        // The division fills the bits that an `f32` lacks.
                        2 => both_passes(fake, axis, shape, &mut random, digest, |x| f64::from(x) / 0.999),
                        _ => both_passes(fake, axis, shape, &mut random, digest, |x| x),
                    }
                }));
            }
        }
    }
    cases
}

fn both_passes<T: Float<Wide: Pod> + Pod>(
    fake: Fake,
    axis: Option<usize>,
    shape: [usize; 2],
    random: &mut Random,
    digest: &mut Digest,
    convert: fn(f32) -> T,
) -> Result<()> {
    // From where f16 is subnormal to where it ends.
    let size = [1e-6, 1e-4, 1.0, 1.0, 18_000.0][random.below(5)];
    let mut draw = |count: usize, adjust: fn(f32) -> f32| {
        (0..count).map(|_| convert(adjust(random.bell()) * size)).collect::<Vec<T>>()
    };
    let x = draw(shape[0] * shape[1], |x| x);
    let mut gradient = draw(shape[0] * shape[1], |x| x);
    let channels = axis.map_or(1, |axis| shape[axis]);
    let wide = |values: Vec<T>| values.into_iter().map(T::widen).collect::<Vec<_>>();
    let mut min = wide(draw(channels, |x| -x.abs()));
    let mut max = wide(draw(channels, |x| x.abs().max(0.5)));
    if channels > 2 {
        // The range (0, 0) is a case of its own.
        min[2] = Default::default();
        max[2] = Default::default();
    }
    let mut scratch = Vec::new();
    let grids = grids(fake, axis, &min, &max, &mut scratch)?;

    let mut y = x.clone();
    grids.apply(View::new(&mut y[..], &shape)?)?;
    digest.add(&y);
    grids.forward(
        View::new(&x[..], &shape)?,
        View::strided(&mut y[..], &shape, &[1, shape[0] as isize], 0)?,
    )?;
    digest.add(&y);
    let mut dmin = min.clone();
    let mut dmax = max.clone();
    grids.backward(
        View::new(&x[..], &shape)?,
        View::new(&mut gradient[..], &shape)?,
        &mut dmin,
        &mut dmax,
    )?;
    digest.add(&gradient);
    digest.add(&[dmin, dmax].concat());
    Ok(())
}
