//! A size in place of a scheme.

use fewbits_model::{ErrorKind, Format, Plan, Recipe, Report};
use fewbits_tiny::{ARCHITECTURES, Sizes, Tiny};

use crate::support::{assert_fails, convert, open_tiny};

fn llama() -> Tiny {
    Tiny::sized("llama", Sizes { layers: 3, inner: 256, ..Sizes::TINY })
}

fn size_in(model: &Tiny, scheme: &str) -> u64 {
    convert(model, &Recipe::new().scheme(scheme)).unwrap().1.output_bytes
}

fn type_of<'a>(report: &'a Report, name: &str) -> Option<&'a str> {
    report.tensors.iter().find(|tensor| tensor.stored_as.as_deref() == Some(name)).unwrap().scheme.as_deref()
}

#[test]
fn every_family_fills_a_size_and_stays_within_it() {
    for family in ARCHITECTURES {
        let model = Tiny::new(family);
        let limit = size_in(&model, "q5_1") - 1000;
        let (file, report) = convert(&model, &Recipe::new().size(limit)).unwrap();
        assert_eq!(file.len() as u64, report.output_bytes, "{family}");
        assert!(
            (limit * 95 / 100..=limit).contains(&report.output_bytes),
            "{family}: {} of {limit}",
            file.len()
        );
    }
}

#[test]
fn a_size_that_is_too_small_names_the_least_that_is_not() {
    let error =
        assert_fails(convert(&llama(), &Recipe::new().size(1000)), ErrorKind::InvalidOption, &["smallest"]);
    let least: u64 = error.to_string().split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert_eq!(convert(&llama(), &Recipe::new().size(least)).unwrap().1.output_bytes, least);
    assert!(convert(&llama(), &Recipe::new().size(least - 1)).is_err());
}

#[test]
fn the_bits_go_where_they_matter() {
    let recipe = Recipe::new().size(size_in(&llama(), "q4_k_s"));
    let bits = |report: &Report, name: &str| {
        report
            .tensors
            .iter()
            .find(|tensor| tensor.stored_as.as_deref() == Some(name))
            .unwrap()
            .bits_per_weight
    };
    let usual = convert(&llama(), &recipe).unwrap().1;
    assert!(bits(&usual, "blk.1.attn_v.weight") > bits(&usual, "blk.1.ffn_gate.weight"));
    assert!(bits(&usual, "blk.2.ffn_up.weight") > bits(&usual, "blk.1.ffn_up.weight"));

    let names = usual.tensors.iter().filter_map(|tensor| tensor.stored_as.clone());
    let measured = names.map(|name| (name.clone(), if name == "blk.1.ffn_gate.weight" { 1e3 } else { 1.0 }));
    let told = convert(&llama(), &recipe.sensitivities(measured.collect())).unwrap().1;
    assert_eq!(type_of(&told, "blk.1.ffn_gate.weight"), Some("q8_0"));
}

#[test]
fn patterns_and_parts_count_against_the_size() {
    let limit = size_in(&llama(), "q5_k_m");
    let recipe =
        Recipe::new().size(limit).keep("*.0.*q_proj*").set("*.1.*up_proj*", "q4_0").split_size(limit / 3);
    let report = Plan::quantize(&open_tiny(&llama()).unwrap().0, &recipe).unwrap().report().clone();
    assert_eq!(type_of(&report, "blk.0.attn_q.weight"), None);
    assert_eq!(type_of(&report, "blk.1.ffn_up.weight"), Some("q4_0"));
    assert!(
        report.files.len() > 3 && report.files.iter().map(|part| part.size).sum::<u64>() <= limit,
        "{limit}: {:?}",
        report.files
    );
}

#[test]
fn a_size_goes_with_neither_a_scheme_nor_another_format() {
    for recipe in [Recipe::new().scheme("q4_k_m"), Recipe::new().format(Format::Transformers)] {
        assert_fails(recipe.size(1 << 30).check(), ErrorKind::InvalidOption, &["size"]);
    }
}
