//! What a plan decides, and the protocol of its steps.

use fewbits_model::{Dtype, ErrorKind, Format, Plan, Recipe, Restore, RunOptions, Step};
use serde_json::json;

use crate::support::*;

fn treatments(source: &[u8], recipe: &Recipe) -> Vec<String> {
    let tensors = plan(source, recipe).unwrap().tensors.into_iter();
    tensors.map(|tensor| format!("{}: {}", tensor.name, tensor.scheme.or(tensor.kept).unwrap())).collect()
}

#[test]
fn what_a_driver_holds_can_move_between_threads() {
    fn movable<T: Send + std::fmt::Debug>() {}
    fn shareable<T: Send + Sync + std::fmt::Debug>() {}
    use fewbits_model::{Comparison, Error, Job, Model, Opener, Plan, Step, Steps};
    movable::<(Job, Opener, Step, Steps)>();
    shareable::<(Comparison, Error, Model, Plan, Recipe)>();
}

#[test]
fn matrices_that_shrink_are_quantized() {
    let integers = ("ids".to_owned(), safetensors::Dtype::I32, vec![8, 8], vec![0; 256]);
    let shapes: [(&str, &[usize]); 6] = [
        ("bias", &[512]),
        ("conv", &[4, 3, 3, 3]),
        ("empty", &[0, 64]),
        ("scalar", &[]),
        ("tiny", &[1, 1]),
        ("w", &[2, 64]),
    ];
    let source = file(&[shapes.map(|(name, shape)| matrix(name, shape)).as_slice(), &[integers]].concat());
    let expected = [
        "bias: not a matrix",
        "conv: nf4",
        "empty: would not shrink",
        "ids: not F32, F16 or BF16",
        "scalar: not a matrix",
        "tiny: would not shrink",
        "w: nf4",
    ];
    assert_eq!(treatments(&source, &Recipe::new()), expected);
}

#[test]
fn keep_goes_before_set_and_the_last_set_counts() {
    let source = file(&["h.0.q", "h.1.q", "h.1.v", "head[0]", "wte"].map(|name| matrix(name, &[2, 64])));
    let recipe =
        Recipe::new().set("h.*", "fp4").set("*.q", "blockwise8").keep("h.[0].?").keep("head[0]").keep("q");
    let expected = ["h.0.q: as asked", "h.1.q: blockwise8", "h.1.v: fp4", "head[0]: as asked", "wte: nf4"];
    assert_eq!(treatments(&source, &recipe), expected);
    assert_eq!(
        plan(&source, &recipe).unwrap().warnings,
        ["the pattern \"q\" matches no tensor's whole name"]
    );
}

#[test]
fn bits_per_weight_count_scales_and_tables() {
    let source = file(&[matrix("w", &[256, 256])]);
    let bits = |recipe: Recipe| plan(&source, &recipe).unwrap().tensors[0].bits_per_weight;
    assert_eq!(bits(Recipe::new()), 4.5);
    assert_eq!(bits(Recipe::new().setting("nested", true)), 4.0 + 8.0 / 64.0 + (4.0 + 1.0) * 32.0 / 65536.0);
    assert_eq!(
        bits(Recipe::new().scheme("blockwise8").setting("codebook", "quantile")),
        8.0 + (16.0 + 256.0) * 32.0 / 65536.0
    );
}

#[test]
fn impossible_options_are_refused_without_a_model() {
    let eight = || Recipe::new().scheme("blockwise8");
    let cases = [
        (Recipe::new().scheme("nf5"), "nf4, fp4, blockwise8"),
        (Recipe::new().set("*", "nf5"), "nf5"),
        (Recipe::new().setting("block-size", 63), "even"),
        (Recipe::new().setting("block-size", 0), "is 0"),
        (Recipe::new().setting("block-size", 1_u64 << 33), "1048576"),
        (Recipe::new().setting("block-size", 6.5), "whole number"),
        (Recipe::new().setting("blocksize", 64), "no option \"blocksize\""),
        (Recipe::new().setting("codebook", "linear"), "only goes with blockwise8"),
        (Recipe::new().keep("[a"), "invalid pattern"),
        (eight().setting("codebook", "fp8-e4m4"), "no table \"fp8-e4m4\""),
        (eight().setting("codebook", json!([1, 0])), "ascend"),
        (eight().setting("codebook", json!([-127, 0, 127])), "-127.0 is outside"),
        (eight().setting("codebook", json!([0, 1e39])), "inf"),
        (eight().setting("codebook", json!([0, "1"])), "string"),
    ];
    for (recipe, word) in cases {
        assert_fails(recipe.check(), ErrorKind::InvalidOption, &[word]);
    }
    assert_fails(Format::for_output("m.bin"), ErrorKind::InvalidOption, &[".safetensors"]);
    assert_eq!(Format::for_output("M.SAFETENSORS"), Ok(Format::Fewbits));
    assert_fails(
        Plan::quantize_tensor(Dtype::I32, &[64], &Recipe::new()),
        ErrorKind::InvalidOption,
        &["not F32"],
    );
}

#[test]
fn a_file_must_be_on_the_right_side() {
    let source = file(&[matrix("w", &[2, 64])]);
    let quantized = quantize(&source, &Recipe::new()).unwrap();
    assert_fails(plan(&quantized, &Recipe::new()), ErrorKind::AlreadyQuantized, &["m.safetensors"]);
    assert_fails(dequantize(&source, &Restore::new()), ErrorKind::NotQuantized, &["m.safetensors"]);
}

#[test]
fn each_byte_is_written_once_the_header_last_and_progress_arrives() {
    let source = file(&[matrix("a", &[50, 101]), matrix("b", &[700]), matrix("c", &[0])]);
    let recipe = Recipe::new()
        .scheme("blockwise8")
        .setting("block-size", 32)
        .setting("nested", true)
        .setting("codebook", "quantile");
    let plan = Plan::quantize(&open(&source).unwrap(), &recipe).unwrap();
    let (mut steps, mut job) = plan.start(RunOptions::new().chunk_values(300));
    let mut step = Step::new();
    let mut times_written = vec![0; plan.report().output_bytes as usize];
    let mut done = 0;
    while steps.advance(&mut step) {
        assert_eq!(times_written[0], 0);
        step.reads().for_each(|(extent, buffer)| {
            buffer.copy_from_slice(&source[extent.offset as usize..][..extent.len])
        });
        job.run(&mut step).unwrap();
        step.writes().for_each(|(extent, _)| {
            times_written[extent.offset as usize..][..extent.len].iter_mut().for_each(|n| *n += 1)
        });
        assert!(job.progress().done >= done);
        done = job.progress().done;
    }
    assert!(times_written.iter().all(|&times| times == 1));
    assert_eq!((done, job.progress().total), (4 * (2 * 5050 + 700), 4 * (2 * 5050 + 700)));
}

#[test]
fn a_skipped_or_repeated_step_is_an_error() {
    let plan = Plan::quantize_tensor(Dtype::F32, &[256], &Recipe::new()).unwrap();
    let (mut steps, mut job) = plan.start(RunOptions::new().chunk_values(64));
    let mut step = Step::new();
    steps.advance(&mut step);
    job.run(&mut step).unwrap();
    assert_fails(job.run(&mut step), ErrorKind::Misuse, &["out of order"]);
    steps.advance(&mut step);
    steps.advance(&mut step);
    assert_fails(job.run(&mut step), ErrorKind::Misuse, &["out of order"]);
    assert_fails(job.finish(), ErrorKind::Misuse, &["steps left"]);
}
