//! The schemes that work on rows or on a tensor's range: streamed output against the kernels.

use fewbits::affine::{Affine, Calibration};
use fewbits::embedding::Embedding;
use fewbits::fake::{Fake, View};
use fewbits::feedback::{Feedback, Threshold};
use fewbits::gemm::Linear;
use fewbits::rowwise::{Noise, Rounding, Rowwise};
use fewbits::{Executor, min_max};
use fewbits_model::{Dtype, ErrorKind, Format, Plan, Recipe, Restore, RunOptions, SettingKind};
use proptest::prelude::*;

use crate::support::*;

fn with_flags(scheme: &str, flags: &[&str]) -> Recipe {
    flags.iter().fold(Recipe::new().scheme(scheme), |recipe, &flag| recipe.setting(flag, true))
}

/// A convolution's weights, whose rows have 36 values.
fn stored(recipe: &Recipe) -> Vec<u8> {
    quantize(&file(&[matrix("w", &[10, 4, 3, 3])]), recipe).unwrap()
}

#[test]
fn records_are_the_kernels_bytes() -> fewbits::Result<()> {
    let values = weights(360);
    assert_eq!(
        data::<u8>(&stored(&with_flags("rowwise4", &[])), "w"),
        Rowwise::new(4, 36)?.quantize(&values, Rounding::Nearest)?
    );
    assert_eq!(
        data::<u8>(&stored(&with_flags("embedding2", &[])), "w"),
        Embedding::new(2, 36)?.quantize(&values)?
    );

    // FNV-1a of "w".
    let noise = Rounding::Seeded(Noise::new(9, 0xaf63_ea4c_8602_0456));
    let stochastic = stored(&with_flags("rowwise2", &["stochastic"]).setting("seed", 9));
    assert_eq!(data::<u8>(&stochastic, "w"), Rowwise::new(2, 36)?.quantize(&values, noise)?);

    let scheme = Feedback::new(1, 36)?.with_threshold(Threshold::Zero);
    let mut packed = vec![0; 160];
    scheme.encode(&values, None, &mut packed)?;
    assert_eq!(
        tensors_of(&stored(&with_flags("feedback1", &["zero-threshold"]))),
        [("w".to_owned(), safetensors::Dtype::U8, vec![10, 16], packed)]
    );
    Ok(())
}

#[test]
fn affine8_is_what_a_linear_layer_takes() -> fewbits::Result<()> {
    let values = weights(360);
    let executor = Executor::new();
    let file = stored(&with_flags("affine8", &["per-channel", "symmetric"]));
    let pairs = data(&file, "w.scale").into_iter().zip(data(&file, "w.zero_point"));
    let affine: Vec<Affine<i8>> =
        pairs.map(|(scale, zero_point)| Affine::new(scale, zero_point)).collect::<Result<_, _>>()?;
    let mut from_file = [0.0; 10];
    let mut from_floats = [0.0; 10];
    Linear::new(&data(&file, "w"), 36, &affine)?.forward(&values[..36], &mut from_file)?;
    Linear::quantize(&values, 36)?.forward(&values[..36], &mut from_floats)?;
    assert_eq!(from_file, from_floats);

    let ((min, max), mut codes) = (min_max(&values, executor)?, vec![0_i8; 360]);
    Affine::choose(min, max, Calibration::new())?.encode(&values, &mut codes, executor)?;
    assert_eq!(data::<i8>(&stored(&with_flags("affine8", &[])), "w"), codes);
    Ok(())
}

#[test]
fn fake_takes_its_range_from_the_data_and_zero() {
    let source =
        file(&[floats("w", &[3, 4], &[3.0, 2.2, 1.4, 1.0, -6.0, -2.9, -1.1, -6.0, 0.0, 0.0, 0.0, 0.0])]);
    let snapped = |flags| data::<f32>(&quantize(&source, &with_flags("fake2", flags)).unwrap(), "w");
    assert_eq!(snapped(&[]), [3.0, 3.0, 0.0, 0.0, -6.0, -3.0, 0.0, -6.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(snapped(&["per-channel"]), [3.0, 2.0, 1.0, 1.0, -6.0, -2.0, -2.0, -6.0, 0.0, 0.0, 0.0, 0.0]);

    let mut values = weights(360);
    let (min, max) = min_max(&values, Executor::new()).unwrap();
    let grids = Fake::new(11).unwrap().with_narrow_range(true).per_tensor(min, max).unwrap();
    grids.apply(View::new(&mut values[..], &[360]).unwrap()).unwrap();
    assert_eq!(data::<f32>(&stored(&with_flags("fake11", &["narrow-range"])), "w"), values);
}

#[test]
fn a_tensor_that_a_scheme_cannot_take_is_kept_and_the_plan_says_why() {
    let source = file(&[
        matrix("long", &[1, (1 << 21) + 4]),
        matrix("none", &[4, 0]),
        matrix("odd", &[8, 50]),
        matrix("short", &[64, 2]),
    ]);
    let reasons = |recipe: Recipe| {
        plan(&source, &recipe)
            .unwrap()
            .tensors
            .into_iter()
            .map(|tensor| tensor.kept.unwrap_or_default())
            .collect::<Vec<_>>()
    };
    let long = "the row length is 2097156, but must be at most 2097152";
    let none = "its rows are empty";
    let not_four = |length| format!("the row length is {length}, but must be a multiple of 4");
    assert_eq!(reasons(with_flags("embedding2", &[])), [long, none, &not_four(50), &not_four(2)]);
    assert_eq!(reasons(with_flags("rowwise8", &[])), [long, none, "", "would not shrink"]);
    assert_eq!(reasons(with_flags("fake8", &[])), ["", "would not shrink", "", ""]);
}

#[test]
fn tensors_that_a_user_would_not_expect_to_be_kept_give_a_warning() {
    let eight_bits = ("fp8.weight".to_owned(), safetensors::Dtype::F8_E4M3, vec![2, 4], vec![0; 8]);
    let source = file(&[
        eight_bits,
        matrix("fp8.weight_factor", &[8, 64]),
        matrix("odd", &[8, 67]),
        matrix("bias", &[67]),
    ]);
    let warnings = plan(&source, &Recipe::new().set("odd", "embedding4")).unwrap().warnings;
    assert_eq!(warnings[0], "kept, because the scheme cannot take their rows: \"odd\"");
    assert!(
        warnings.len() == 2
            && warnings[1].contains("quantized already")
            && warnings[1].ends_with("\"fp8.weight\"")
    );
}

#[test]
fn the_largest_floats_come_back_finite() {
    let values = [f32::MIN, f32::MAX].repeat(64);
    let quantized = quantize(&file(&[floats("w", &[2, 64], &values)]), &with_flags("affine8", &[])).unwrap();
    let restored = data::<f32>(&dequantize(&quantized, &Restore::new()).unwrap(), "w");
    assert!(values.iter().zip(restored).all(|(x, y)| (0.99..=1.0).contains(&(y / x))));
}

#[test]
fn a_row_too_small_for_a_grid_is_named() {
    let mut values = weights(6000);
    values[4000..4002].copy_from_slice(&[1e-37, 0.0]);
    let outcome =
        quantize(&file(&[floats("w", &[3000, 2], &values)]), &with_flags("fake8", &["per-channel"]));
    assert_fails(outcome, ErrorKind::Overflow, &["row 2000", "3.922e-40"]);
}

#[test]
fn settings_must_have_an_effect() {
    assert_fails(
        with_flags("rowwise4", &[]).setting("seed", 1).check(),
        ErrorKind::InvalidOption,
        &["seed", "stochastic"],
    );
    assert_fails(
        with_flags("nf4", &["per-channel"]).check(),
        ErrorKind::InvalidOption,
        &["affine8, fake2 to fake16"],
    );
    assert_eq!(with_flags("nf4", &["per-channel"]).set("*", "affine8").check(), Ok(()));
}

#[test]
fn bad_values_are_named_within_the_whole_tensor() {
    let run = |bad: f32, recipe: &Recipe| {
        let mut values = weights(4096);
        values[3001] = bad;
        let source = file(&[floats("w", &[64, 64], &values)]);
        Plan::quantize(&open(&source)?, recipe)?
            .run_in_memory(&[&source], RunOptions::new().chunk_values(200))
    };
    let per_channel = ["affine8", "fake8"].map(|scheme| with_flags(scheme, &["per-channel"]));
    for recipe in Format::Fewbits.schemes().map(|scheme| with_flags(scheme.name(), &[])).chain(per_channel) {
        assert_fails(run(f32::NAN, &recipe), ErrorKind::NonFinite, &["tensor \"w\"", "value 3001 is NaN"]);
    }
    assert_fails(
        run(1e7, &with_flags("embedding4", &[])),
        ErrorKind::Overflow,
        &["tensor \"w\"", "row 46", "\"set\""],
    );
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_scheme_depends_on_chunks_or_panics_on_a_changed_byte(
        scheme in prop::sample::select(Format::Fewbits.schemes().filter(|scheme| !scheme.name().starts_with("fake1")).collect::<Vec<_>>()),
        flags: [bool; 3], shape in [1_usize..40, 30..90], chunk in 1_u64..700, damage: (prop::sample::Index, u8),
    ) {
        let settings = scheme.settings().iter().zip(flags).filter(|(setting, on)| *on && setting.kind() == SettingKind::Flag);
        let recipe = with_flags(scheme.name(), &settings.map(|(setting, _)| setting.name()).collect::<Vec<_>>());
        let source = file(&[matrix("w", &shape)]);
let options = RunOptions::new().chunk_values(chunk);
        let (mut quantized, report) = Plan::quantize(&open(&source)?, &recipe)?.run_in_memory(&[&source], options.measure(true))?;
        prop_assert_eq!(&quantized, &quantize(&source, &recipe)?);

        let restore = Restore::new().dtype(Dtype::F32);
        let (restored, _) = Plan::dequantize(&open(&quantized)?, &restore)?.run_in_memory(&[&quantized], options)?;
        prop_assert_eq!(&restored, &dequantize(&quantized, &restore)?);
        let errors = weights(shape[0] * shape[1]).into_iter().zip(data::<f32>(&restored, "w")).map(|(x, y)| (x - y).abs());
        prop_assert_eq!(errors.fold(0.0, f32::max), report.error.map_or(0.0, |error| error.max_error));

        let position = damage.0.index(quantized.len());
        quantized[position] = damage.1;
        let _ = dequantize(&quantized, &restore);
    }
}
