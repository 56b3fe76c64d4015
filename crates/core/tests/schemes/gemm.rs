use fewbits::Executor;
use fewbits::affine::{Affine, Matrix, Packing, TileShape};
use fewbits::gemm::{Activations, Gemm, Linear, WeightLayout, Weights};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{executors, seeded};

struct Product {
    /// Rows, outputs of a group, inputs of a group, groups.
    sizes: [usize; 4],
    activations: Vec<u8>,
    weights: Vec<i8>,
    zero_points: (u8, i8),
    tile: TileShape,
}

impl Product {
    fn naive(&self, (za, zw): (u8, i8)) -> Vec<i64> {
        let [rows, outputs, inputs, groups] = self.sizes;
        let entry = |i: usize, j: usize| {
            let row = &self.activations[(i * groups + j / outputs) * inputs..][..inputs];
            let terms = row.iter().zip(&self.weights[j * inputs..]);
            terms.map(|(&a, &w)| (i64::from(a) - i64::from(za)) * (i64::from(w) - i64::from(zw))).sum()
        };
        (0..rows).flat_map(|i| (0..groups * outputs).map(move |j| entry(i, j))).collect()
    }

    fn check(&self) -> fewbits::Result<()> {
        let [rows, outputs, inputs, groups] = self.sizes;
        let (za, zw) = self.zero_points;
        let x: Vec<f32> = self.activations.iter().map(|&code| f32::from(code) - f32::from(za)).collect();
        let packing = Packing::new(rows, groups * inputs, groups, self.tile)?;
        let affine = Affine::new(1.0, za)?;
        let mut tiles = vec![0; packing.tiles_len()];
        let mut row_sums = vec![0; packing.row_sums_len()];
        packing.pack(
            &Matrix::new(&x, rows, groups * inputs)?,
            affine,
            &mut tiles,
            &mut row_sums,
            Executor::new(),
        )?;
        let layout = WeightLayout::new(groups * outputs, inputs, groups)?;
        let weight_affine = [Affine::new(1.0, zw)?];
        let mut packed = vec![0; layout.packed_len()];
        layout.pack(&self.weights, &mut packed)?;
        let gemm = Gemm::new(
            Activations::new(packing, &tiles, &row_sums, affine)?,
            Weights::new(layout, &packed, &weight_affine)?,
        )?;

        let raw = self.naive((0, 0));
        let centred = self.naive((za, zw));
        for executor in executors().flat_map(|one| [one, one.parallel()]) {
            let mut sums = vec![0; raw.len()];
            let mut y = vec![0.0; raw.len()];
            gemm.with_executor(executor).to_i32(&mut sums)?;
            gemm.with_executor(executor).to_f32(&mut y)?;
            assert!(sums.into_iter().map(i64::from).eq(raw.iter().copied()), "{executor:?}");
            assert!(y.into_iter().eq(centred.iter().map(|&sum| sum as f32)), "{executor:?}");
        }
        Ok(())
    }
}

fn product() -> impl Strategy<Value = Product> {
    [1..70_usize, 1..40, 1..50, 1..3].prop_flat_map(|sizes @ [rows, outputs, inputs, groups]| {
        let activations = vec(prop_oneof![any::<u8>(), Just(255)], rows * groups * inputs);
        let weights = vec(prop_oneof![any::<i8>(), Just(-128), Just(127)], groups * outputs * inputs);
        (activations, weights, any::<(u8, i8)>(), 1..12_usize, 1..9_usize).prop_map(
            move |(activations, weights, zero_points, height, quads)| Product {
                sizes,
                activations,
                weights,
                zero_points,
                tile: TileShape::new(height, 4 * quads, 4).unwrap(),
            },
        )
    })
}

impl std::fmt::Debug for Product {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} in {:?}", self.sizes, self.tile)
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn the_product_equals_a_naive_one_in_i64(product in product()) {
        product.check()?;
    }
}

#[test]
fn a_pair_of_products_does_not_saturate_at_16_bits() {
    let activations = vec![255; 2];
    let weights = vec![127; 2];
    let product =
        Product { sizes: [1, 1, 2, 1], activations, weights, zero_points: (0, 0), tile: TileShape::AVX2 };
    assert_eq!(product.naive((0, 0)), [64_770]);
    product.check().unwrap();
}

#[test]
fn so_it_does_with_every_operand_at_its_extreme() {
    for corner in 0..16 {
        let [a, za] = [0, 1].map(|bit| [0, 255][corner >> bit & 1]);
        let [w, zw] = [2, 3].map(|bit| [-128, 127][corner >> bit & 1]);
        let activations = vec![a; 9 * 32768];
        let weights = vec![w; 17 * 32768];
        Product {
            sizes: [9, 17, 32768, 1],
            activations,
            weights,
            zero_points: (za, zw),
            tile: TileShape::AVX512,
        }
        .check()
        .unwrap();
    }
}

#[test]
fn a_layer_takes_any_batch_and_refuses_what_does_not_fit() {
    let layer = Linear::new(&[1, 2, 3, -4, 5, -6], 3, &[Affine::new(0.5, 0).unwrap()])
        .unwrap()
        .with_bias(&[0.25, 0.0])
        .unwrap();
    let mut y = [0.0; 4];
    layer.forward(&[255.0_f32, 0.0, 0.0, 1.0, 1.0, 1.0], &mut y).unwrap();
    assert_eq!(y, [127.75, -510.0, 3.25, -2.5]);
    assert_eq!(layer.forward::<f32>(&[], &mut []), Ok(()));
    assert!(
        layer.forward(&[0.0_f32; 4], &mut y[..2]).is_err() && layer.forward(&[0.0_f32; 3], &mut y).is_err()
    );
    assert!(layer.forward(&[0.0, f32::NAN, 0.0], &mut y[..2]).is_err() && layer.with_bias(&[0.0]).is_err());
    assert!([0, 2].iter().all(|&inputs| Linear::quantize(&[0.0_f32; 3], inputs).is_err()));
    assert!(
        Linear::new(&[0; 6], 2, &[Affine::default(); 2]).is_err() && WeightLayout::new(1, 32769, 1).is_err()
    );
}
