//! Mixtures of experts, in which one tensor of the output has many sources.

use fewbits_model::ErrorKind::*;
use fewbits_model::{Format, Importance, Preview, Recipe, Report, Restore, RunOptions};
use fewbits_tiny::{Sizes, Tiny, imatrix_of_experts};

use crate::support::*;

const UP: &str = "blk.0.ffn_up_exps.weight";

fn mixture() -> Tiny {
    Tiny::sized("qwen3_moe", Sizes { experts: 12, ..Sizes::TINY })
}

fn up(expert: usize) -> String {
    format!("model.layers.0.mlp.experts.{expert}.up_proj.weight")
}

fn scheme_of<'a>(report: &'a Report, stored_as: &str) -> Option<&'a str> {
    let tensor = report.tensors.iter().find(|tensor| tensor.stored_as.as_deref() == Some(stored_as));
    tensor.unwrap().scheme.as_deref()
}

fn experts_in(file: &[u8]) -> Vec<Vec<f32>> {
    let values: Vec<f32> = data(&dequantize(file, &Restore::new()).unwrap(), UP);
    values.chunks(64 * 256).map(<[f32]>::to_vec).collect()
}

#[test]
fn experts_are_stacked_by_their_numbers_and_reported_as_one_tensor() {
    let model = (0..12).fold(mixture(), |model, expert| model.filled(&up(expert), |_| expert as f32));
    let (file, report) = convert(&model, &Recipe::new().scheme("f32")).unwrap();
    let firsts: Vec<usize> = experts_in(&file).iter().map(|values| values[0] as usize).collect();
    assert_eq!(firsts, Vec::from_iter(0..12));
    let line = report.tensors.iter().find(|tensor| tensor.stored_as.as_deref() == Some(UP)).unwrap();
    assert_eq!(
        (&line.name[..], &line.shape[..]),
        ("model.layers.0.mlp.experts.*.up_proj.weight", &[12, 64, 256][..])
    );
}

#[test]
fn a_missing_a_further_or_an_unfit_expert_is_named() {
    assert_fails(to_gguf(&without(mixture(), &up(10))), IncompleteModel, &["experts.10.up_proj"]);
    assert_fails(
        to_gguf(&with_tensor(mixture(), &up(12), &[64, 256])),
        UnsupportedModel,
        &["experts.12.up_proj"],
    );
    assert_fails(to_gguf(&with_tensor(mixture(), &up(7), &[32, 256])), InvalidConfig, &["experts.7.up_proj"]);
    let broken = to_gguf(&mixture().filled(&up(7), |_| f32::NAN)).unwrap_err();
    assert!(broken.to_string().contains("experts.7.up_proj"), "{broken}");
}

#[test]
fn a_pattern_for_any_of_its_names_is_for_the_whole_stack() {
    for pattern in [UP, "*.experts.*.up_proj.weight", "model.layers.0.mlp.experts.[*].up_proj.weight", &up(3)]
    {
        let report = convert(&mixture(), &Recipe::new().scheme("q4_k_m").set(pattern, "q8_0")).unwrap().1;
        assert_eq!(scheme_of(&report, UP), Some("q8_0"), "{pattern}");
        assert_eq!(scheme_of(&report, "blk.0.ffn_gate_exps.weight"), Some("q4_k"));
    }
}

#[test]
fn each_expert_goes_by_its_own_importance() {
    let weighted = |columns: &[f32]| {
        let file = imatrix_of_experts(&[(UP, columns)], columns.len() / 256);
        let importance = Importance::from_imatrix("imatrix", &file).unwrap();
        convert(&mixture(), &Recipe::new().scheme("q4_k_m").importance(importance))
    };
    let mut columns = vec![1.0; 12 * 256];
    let even = experts_in(&weighted(&columns).unwrap().0);
    columns[5 * 256..6 * 256].iter_mut().step_by(7).for_each(|column| *column = 100.0);
    let uneven = experts_in(&weighted(&columns).unwrap().0);
    assert_eq!(Vec::from_iter((0..12).filter(|&expert| even[expert] != uneven[expert])), [5]);
    assert_fails(weighted(&columns[..11 * 256]), InvalidConfig, &["12 experts, and 11"]);
}

#[test]
fn each_half_of_a_stack_has_its_own_picture() {
    let stack = "model.layers.0.mlp.experts.gate_up_proj";
    let tiny = Tiny::new("qwen3_5_moe_text").filled(stack, |index| if index < 64 * 256 { 1.0 } else { 2.0 });
    let (model, files) = open_tiny(&tiny).unwrap();
    let first_value = |name| {
        let preview = Preview::new(&model, &Recipe::new().format(Format::Gguf), name).unwrap();
        let output = preview.plan().run_in_memory(&[&files[0]], RunOptions::new()).unwrap().0;
        bytemuck::pod_read_unaligned::<f32>(&output[..4])
    };
    assert_eq!([first_value("blk.0.ffn_gate_exps.weight"), first_value(UP)], [1.0, 2.0]);
}
