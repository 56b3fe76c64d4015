//! FP8 checkpoints, against the same values in F32.

use fewbits_model::{Comparison, ErrorKind, Preview, Recipe, Restore, RunOptions, Scheme};
use fewbits_tiny::{Sizes, Tiny};
use safetensors::Dtype;
use serde_json::json;

use crate::support::*;

/// Codes of E4M3, with their values.
const CODES: [(u8, f32); 7] = [
    (0x38, 1.0),
    (0xc4, -3.0),
    (0x7e, 448.0),
    (0x01, 0.001_953_125),
    (0x00, 0.0),
    (0xaa, -0.3125),
    (0x57, 15.0),
];

fn scale(index: usize) -> f32 {
    0.001 * (1 + index % 13) as f32
}

/// Gives the scales of a matrix their shape, and each of its values the place of its scale.
type Grid = fn([usize; 2], usize, usize) -> (Vec<usize>, usize);

const GRIDS: [(&str, Grid); 6] = [
    ("weight_scale", |_, _, _| (vec![], 0)),
    ("scale_weight", |_, _, _| (vec![1], 0)),
    ("qscale_weight", |[rows, _], row, _| (vec![rows], row)),
    ("weight_scale", |[rows, _], row, _| (vec![rows, 1], row)),
    ("scale", |[rows, columns], row, column| (vec![rows, columns / 32], row * columns / 32 + column / 32)),
    ("weight_scale_inv", |shape, row, column| {
        let grid = shape.map(|extent| extent.div_ceil(128));
        (grid.into(), row / 128 * grid[1] + column / 128)
    }),
];

/// The checkpoint, and its twin in F32.
fn twins(model_type: &str, (ending, grid): (&str, Grid)) -> (Tiny, Tiny) {
    let mut plain = Tiny::sized(model_type, Sizes { inner: 160, ..Sizes::TINY });
    let mut coded = plain.clone().configured("quantization_config", json!({"quant_method": "fp8"}));
    for (name, shape) in plain.tensors.clone() {
        let (true, &[rows, columns]) = (name.contains("_proj"), &shape[..]) else { continue };
        let value = |i: usize| CODES[i % 7].1 * scale(grid([rows, columns], i / columns, i % columns).1);
        plain = plain.filled(&name, value);
        coded
            .contents
            .insert(name.clone(), ("F8_E4M3", (0..rows * columns).map(|i| CODES[i % 7].0).collect()));
        let scales = name.replace("weight", ending);
        coded = with_tensor(coded, &scales, &grid([rows, columns], 0, 0).0).filled(&scales, scale);
        coded = with_tensor(coded, &name.replace("weight", "input_scale"), &[]);
    }
    (coded, plain)
}

#[test]
fn each_kind_of_scale_gives_the_bytes_of_the_floats_in_every_format() {
    for (grid, model_type) in GRIDS.into_iter().zip(["llama", "gpt2"].into_iter().cycle().skip(1)) {
        let (coded, plain) = twins(model_type, grid);
        for recipe in CHECKPOINT_FORMATS.map(|format| Recipe::new().format(format).keep("*o_proj*")) {
            let (output, report) =
                convert_with(&coded, &recipe, RunOptions::new().chunk_values(1001)).unwrap();
            assert!(output == convert(&plain, &recipe).unwrap().0, "{} {recipe:?}", grid.0);
            assert_warns(&report, "FP8 scales");
        }
    }
}

#[test]
fn so_do_comparisons_and_previews() {
    let (coded, plain) = twins("llama", GRIDS[5]);
    let [coded, plain] = [coded, plain].map(|model| {
        let (model, files) = open_tiny(&model).unwrap();
        let recipe = Recipe::new();
        let files = Vec::from_iter(files.iter().map(Vec::as_slice));
        let comparison = Comparison::new(&model, &recipe, &[Scheme::named("affine8").unwrap()]).unwrap();
        let preview = Preview::new(&model, &recipe, "model.layers.0.mlp.up_proj.weight").unwrap();
        let error = comparison.run_in_memory(&files, RunOptions::new()).unwrap()[0].error.unwrap();
        (error, preview.plan().run_in_memory(&files, RunOptions::new()).unwrap().0)
    });
    assert!(coded == plain);
}

#[test]
fn each_type_decodes_to_its_values() {
    let codes = vec![0x01, 0x40, 0x7b, 0x7c, 0x7f, 0x80];
    let nan = f32::NAN;
    let tiny = |power: i32| 0.5_f32.powi(power);
    for (dtype, values) in [
        (Dtype::F8_E4M3, [tiny(9), 2.0, 352.0, 384.0, nan, -0.0]),
        (Dtype::F8_E5M2, [tiny(16), 2.0, 57344.0, f32::INFINITY, nan, -0.0]),
        (Dtype::F8_E4M3FNUZ, [tiny(10), 1.0, 176.0, 192.0, 240.0, nan]),
        (Dtype::F8_E5M2FNUZ, [tiny(17), 1.0, 28672.0, 32768.0, 57344.0, nan]),
    ] {
        for (scales, two) in
            [(Dtype::F32, vec![0, 0, 0, 0x40]), (Dtype::BF16, vec![0, 0x40]), (Dtype::F8_E8M0, vec![128])]
        {
            let source = file(&[
                ("a.weight".to_owned(), dtype, vec![1, 6], codes.clone()),
                ("a.weight_scale".to_owned(), scales, vec![], two),
            ]);
            let decoded = data::<f32>(&dequantize(&source, &Restore::new()).unwrap(), "a.weight");
            assert_eq!(format!("{decoded:?}"), format!("{:?}", values.map(|value| 2.0 * value)), "{dtype:?}");
        }
    }
}

#[test]
fn scales_that_do_not_fit_or_are_there_twice_are_refused() {
    let with = |scales: &[Tensor]| {
        let weights = ("a.weight".to_owned(), Dtype::F8_E4M3, vec![4, 32], vec![0; 128]);
        plan(&file(&[&[weights], scales].concat()), &Recipe::new())
    };
    assert_fails(
        with(&[matrix("a.weight_scale", &[3, 1])]),
        ErrorKind::AlreadyQuantized,
        &["a.weight", "[3, 1]"],
    );
    let experts = ("up_proj".to_owned(), Dtype::F8_E4M3, vec![2, 4, 32], vec![0; 256]);
    let experts = with(&[experts, matrix("up_proj_scale_inv", &[3, 1, 1])]);
    assert_fails(experts, ErrorKind::AlreadyQuantized, &["up_proj_scale_inv"]);
    let both = [matrix("a.weight_scale", &[]), matrix("a.weight_scale_inv", &[])];
    assert_fails(with(&both), ErrorKind::AmbiguousSource, &["a.weight_scale_inv"]);
}

#[test]
fn a_part_of_ours_is_never_taken_for_a_scale() {
    let unscaled = ("a.weight".to_owned(), Dtype::F8_E4M3, vec![1], vec![0x38]);
    let quantized =
        quantize(&file(&[matrix("a", &[2, 64]), unscaled.clone()]), &Recipe::new().scheme("affine8"))
            .unwrap();
    assert_eq!(data::<f32>(&quantized, "a.scale").len(), 1);
    assert_eq!(tensors_of(&dequantize(&quantized, &Restore::new()).unwrap())[1], unscaled);
}
