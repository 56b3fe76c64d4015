//! Values that a job passes on or loses, and that only the data shows.

use fewbits_model::{ErrorKind, Format, Recipe, Restore, RunOptions};
use fewbits_tiny::{Tiny, weights};

use crate::support::{
    self, RUNTIME_FORMATS, assert_fails, assert_only_warning, assert_warns, convert, to_format,
};

const NORM: &str = "model.norm.weight";
const BIAS: &str = "model.layers.0.self_attn.q_proj.bias";
const UP: &str = "model.layers.0.mlp.up_proj.weight";

fn with_value(tensor: &str, value: f32) -> Tiny {
    Tiny::new("qwen2").filled(tensor, move |index| if index == 201 { value } else { 0.5 })
}

#[test]
fn nan_in_a_copied_tensor_is_an_error_where_a_runtime_loads_the_output() {
    for format in RUNTIME_FORMATS {
        for (tensor, value) in [(NORM, f32::NAN), (NORM, f32::INFINITY), (BIAS, f32::NAN)] {
            let model = with_value(tensor, value);
            let recipe = Recipe::new().format(format);
            let in_small_chunks = support::convert_with(&model, &recipe, RunOptions::new().chunk_values(7));
            assert_fails(in_small_chunks, ErrorKind::NonFinite, &[tensor, "value 201", "\"keep\""]);
            assert_warns(&convert(&model, &recipe.keep(tensor)).unwrap().1, tensor);
        }
        assert_only_warning(&with_value(BIAS, f32::NEG_INFINITY), format, &["infinities", BIAS]);
    }
    let embedding = with_value("model.embed_tokens.weight", f32::NAN);
    assert_fails(to_format(&embedding, Format::Transformers), ErrorKind::NonFinite, &["embed_tokens"]);
}

#[test]
fn elsewhere_it_is_a_warning() {
    let model = with_value(NORM, f32::NAN);
    assert_only_warning(&model, Format::Fewbits, &["NaN", NORM]);
    let file = to_format(&model, Format::Fewbits).unwrap().0;
    let plan = fewbits_model::Plan::dequantize(&support::open(&file).unwrap(), &Restore::new()).unwrap();
    assert_warns(&plan.run_in_memory(&[&file], RunOptions::new()).unwrap().1, NORM);
}

#[test]
fn a_tensor_that_is_too_faint_for_its_scheme_is_named_without_measuring() {
    let values = weights(1, 64 * 256);
    let is_named = |scheme: &str, size: f32| {
        let model = Tiny::new("llama").filled(UP, |index| values[index] * size / 0.06);
        let [plain, measured] = [false, true].map(|measure| {
            let options =
                RunOptions::new().measure(measure).chunk_values(if measure { 1 << 20 } else { 700 });
            support::convert_with(&model, &Recipe::new().scheme(scheme), options).unwrap().1
        });
        assert_eq!(plain.warnings, measured.warnings);
        let snr = measured.tensors.iter().find(|tensor| tensor.name == UP).unwrap().error.unwrap().snr_db;
        let is_named =
            plain.warnings.iter().any(|warning| warning.contains("zeros or noise") && warning.contains(UP));
        assert!(is_named || snr > 12.0, "{scheme} at {size} has {snr} dB");
        is_named
    };
    assert!(is_named("q6_k", 1e-5) && is_named("q5_k_s", 1e-5) && is_named("q4_k_m", 1e-6));
    for scheme in ["q8_0", "q4_0", "iq4_nl", "f16", "embedding4"] {
        assert!(is_named(scheme, 1e-8), "{scheme}");
    }
    for scheme in ["q6_k", "q5_k_s", "q4_k_m", "q8_0", "q4_0", "iq4_nl", "f16", "embedding4"] {
        assert!(!is_named(scheme, 2e-4), "{scheme}");
    }
    assert!(!is_named("nf4", 1e-8) && !is_named("bf16", 1e-8));

    let zeros = Tiny::new("llama").filled(UP, |_| 0.0);
    support::assert_quiet(&zeros, Format::Gguf);
}
