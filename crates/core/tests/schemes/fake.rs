use fewbits::fake::{Arithmetic, Fake, View};
use fewbits::{Float, bf16, f16};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{NAN_AT_70001, executors, refusal, seeded};

const ARITHMETICS: [Arithmetic; 3] = [Arithmetic::Divide, Arithmetic::Multiply, Arithmetic::Nd4j];

fn snapped<T: Float>(fake: Fake, (min, max): (T::Wide, T::Wide), values: &[T]) -> Vec<T> {
    let mut values = values.to_vec();
    let shape = [values.len()];
    fake.per_tensor(min, max).unwrap().apply(View::new(&mut values[..], &shape).unwrap()).unwrap();
    values
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn f64_values_land_on_the_nearest_grid_point(x in vec(-9.0..9.0_f64, 1..70), min in -5.0..1.0_f64, width in 0.1..8.0_f64, bits in 2..=16_u32, narrow: bool) {
        let step: f64 = width / f64::from((1 << bits) - 1 - u32::from(narrow));
        for (executor, arithmetic) in executors().flat_map(|executor| ARITHMETICS.map(|arithmetic| (executor, arithmetic))) {
            let fake = Fake::new(bits)?.with_narrow_range(narrow).with_arithmetic(arithmetic).with_executor(executor);
            let (low, high) = fake.per_tensor(min, min + width)?.ranges().next().unwrap();
            prop_assert!(low <= 0.0 && 0.0 <= high && (high - low - width).abs() < 1e-12);
            for (x, y) in x.iter().zip(snapped(fake, (min, min + width), &x)) {
                prop_assert!((x.clamp(low, high) - y).abs() <= 0.5 * step + 1e-12 && (y / step - (y / step).round()).abs() < 1e-9);
            }
        }
    }

    /// Against the per-tensor operation, value by value, on a view with its axes in any order and direction.
    #[test]
    fn strided_channels_equal_their_own_tensors(
        shape in [1..5_usize, 1..70, 1..20], axis in 0..3_usize, order in Just(vec![0, 1, 2]).prop_shuffle(), flip: [bool; 3], gap in 1..3_isize,
    ) {
        let mut strides = [0; 3];
        let mut size = gap;
        for &axis in &order {
            strides[axis] = if flip[axis] { -size } else { size };
            size *= shape[axis] as isize;
        }
        let offset = (0..3).map(|axis| (shape[axis] - 1) * (-strides[axis]).max(0) as usize).sum::<usize>();
        let data: Vec<f32> = (0..size).map(|i| (i as f32 * 12.9898).sin() * 2.0).collect();
        let max: Vec<f32> = (0..shape[axis]).map(|channel| 0.5 + channel as f32 * 0.03).collect();
        let min = max.iter().map(|max| -0.7 * max).collect::<Vec<_>>();
        let fake = Fake::new(3)?.with_arithmetic(Arithmetic::Multiply);

        let mut expected = data.clone();
        let mut dense = Vec::new();
        let mut mask = Vec::new();
        let mut counts = [vec![0.0; shape[axis]], vec![0.0; shape[axis]]];
        for index in (0..shape.iter().product()).map(|n: usize| [n / shape[2] / shape[1], n / shape[2] % shape[1], n % shape[2]]) {
            let at = (0..3).fold(offset as isize, |at, a| at + index[a] as isize * strides[a]) as usize;
            let channel = index[axis];
            let (low, high) = fake.per_tensor(min[channel], max[channel])?.ranges().next().unwrap();
            expected[at] = snapped(fake, (min[channel], max[channel]), &[data[at]])[0];
            dense.push(expected[at]);
            mask.push(f32::from((low..=high).contains(&data[at])));
            counts[0][channel] += f32::from(data[at] < low);
            counts[1][channel] += f32::from(data[at] > high);
        }
        for executor in executors() {
            let mut scratch = vec![0.0; Fake::scratch_len(min.len())];
            let grids = fake.with_executor(executor).per_channel(axis, &min, &max, &mut scratch)?;
            let x = View::strided(&data[..], &shape, &strides, offset)?;
            let mut in_place = data.clone();
            let mut y = vec![0.0; dense.len()];
            grids.apply(View::strided(&mut in_place[..], &shape, &strides, offset)?)?;
            grids.forward(x, View::new(&mut y[..], &shape)?)?;
            prop_assert!(in_place == expected && y == dense);

            let mut gradient = vec![1.0; dense.len()];
            let mut dmin = min.clone();
            let mut dmax = max.clone();
            grids.backward(x, View::new(&mut gradient[..], &shape)?, &mut dmin, &mut dmax)?;
            prop_assert!(gradient == mask && [dmin, dmax] == counts);
        }
    }
}

#[test]
fn half_precision_is_computed_in_f32_and_rounded_once() {
    fn check<T: Float<Wide = f32>>(from_bits: fn(u16) -> T) {
        let values: Vec<T> = (0..=u16::MAX).map(from_bits).filter(|x| x.widen().is_finite()).collect();
        let wide: Vec<f32> = values.iter().map(|x| x.widen()).collect();
        for (executor, end) in executors().flat_map(|executor| [1e-4, 1.0, 7e4].map(|end| (executor, end))) {
            let fake = Fake::new(13).unwrap().with_executor(executor);
            let expected =
                snapped(fake, (-end, end), &wide).into_iter().map(|y| T::narrow(y).widen().to_bits());
            assert!(
                snapped(fake, (-end, end), &values).into_iter().map(|y| y.widen().to_bits()).eq(expected)
            );
        }
    }
    check(f16::from_bits);
    check(bf16::from_bits);
}

#[test]
fn a_halfway_zero_point_goes_away_from_zero_and_zero_stays_zero() {
    assert_eq!(Fake::new(4).unwrap().per_tensor(-0.5_f32, 2.5).unwrap().ranges().next(), Some((-0.6, 2.4)));
    for (executor, arithmetic) in
        executors().flat_map(|executor| ARITHMETICS.map(|arithmetic| (executor, arithmetic)))
    {
        let fake = Fake::new(8).unwrap().with_arithmetic(arithmetic).with_executor(executor);
        assert!(snapped(fake, (-25.0, 20.0), &[0.0_f32, -0.0]).iter().all(|y| y.to_bits() == 0));
    }
}

#[test]
fn forward_names_a_bad_value_anywhere_and_takes_the_largest_finite_ones() {
    for executor in executors() {
        let grids = Fake::new(8).unwrap().with_executor(executor).per_tensor(0.0, 255.0).unwrap();
        let forward = |x: [f32; 40]| {
            let mut y = [0.0; 40];
            grids.forward(View::new(&x[..], &[40])?, View::new(&mut y[..], &[40])?).map(|()| y)
        };
        assert_eq!(forward([f32::MAX; 40]).unwrap(), [255.0; 40]);
        for bad in 0..40 {
            let x = std::array::from_fn(|i| if i == bad { f32::NEG_INFINITY } else { 1.0 });
            assert!(forward(x).unwrap_err().to_string().starts_with(&format!("value {bad} is -inf")));
        }
    }
}

#[test]
fn bad_input_is_named() {
    let apply = |x: &[f32], executor| {
        Fake::new(8)?
            .with_executor(executor)
            .per_tensor(-1.0, 1.0)?
            .apply(View::new(&mut x.to_vec()[..], &[400, 500])?)
    };
    assert_eq!(refusal(70_001, apply), NAN_AT_70001);
    let fake = Fake::new(8).unwrap();
    for (min, max) in [(1.0, 1.0), (1.0, -1.0), (0.0, 1e-38), (f32::MIN, f32::MAX), (f32::NAN, 1.0)] {
        assert!(fake.per_tensor(min, max).is_err(), "{min} to {max}");
    }
    assert!(Fake::new(1).is_err() && Fake::new(17).is_err());

    let data = [0.0_f32; 6];
    let mut scratch = [0.0; Fake::scratch_len(2)];
    assert!(View::new(&data[..], &[2, 2]).is_err() && View::new(&data[..], &[usize::MAX, 2]).is_err());
    assert!(
        View::strided(&data[..], &[2, 3], &[3, 1], 1).is_err()
            && View::strided(&data[..], &[2], &[-1], 0).is_err()
    );
    for axis in [1, 2] {
        let grids = fake.per_channel(axis, &[-1.0; 2], &[1.0; 2], &mut scratch).unwrap();
        assert!(grids.apply(View::new(&mut [0.0_f32; 6][..], &[2, 3]).unwrap()).is_err());
    }
}

#[test]
fn the_scratch_may_start_anywhere() {
    let fake = Fake::new(2).unwrap();
    let length = Fake::scratch_len(2);
    let mut memory = vec![f32::NAN; length + 16];
    for start in 0..16 {
        let grids = fake.per_channel(0, &[-1.0, 0.0], &[2.0, 6.0], &mut memory[start..][..length]).unwrap();
        assert_eq!(grids.ranges().collect::<Vec<_>>(), [(-1.0, 2.0), (0.0, 6.0)]);
    }
    assert!(fake.per_channel(0, &[0.0; 2], &[1.0; 2], &mut memory[..length - 1]).is_err());
}

#[test]
fn empty_input_gives_zero_sums() {
    let grids = Fake::new(8).unwrap().per_tensor(-1.0, 1.0).unwrap();
    let mut dmin = [9.0];
    let mut dmax = [9.0];
    let x = View::new(&[0.0_f32; 0][..], &[3, 0]).unwrap();
    let gradient = View::new(&mut [][..], &[3, 0]).unwrap();
    grids.backward(x, gradient, &mut dmin, &mut dmax).unwrap();
    assert_eq!((dmin, dmax), ([0.0], [0.0]));
}
