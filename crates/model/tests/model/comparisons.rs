//! `Comparison` against quantizing with each scheme in turn.

use fewbits_model::{Comparison, ErrorKind, Format, Plan, Recipe, RunOptions, Scheme, Step};

use crate::support::*;

fn schemes(names: &[&str]) -> Vec<&'static Scheme> {
    names.iter().map(|name| Scheme::named(name).unwrap()).collect()
}

#[test]
fn each_scheme_gets_the_size_and_the_error_of_its_own_job() {
    let source = file(&[
        matrix("a", &[90, 100]),
        matrix("b", &[7, 33]),
        matrix("bias", &[9]),
        matrix("wide", &[2, 1500]),
    ]);
    let model = open(&source).unwrap();
    let all = Format::Fewbits.schemes().collect::<Vec<_>>();
    let options = RunOptions::new().chunk_values(700);
    for flags in [&[][..], &["nested", "per-channel", "stochastic"]] {
        let with = |flags: Vec<&str>| {
            flags.into_iter().fold(Recipe::new(), |recipe, flag| recipe.setting(flag, true))
        };
        let candidates = Comparison::new(&model, &with(flags.to_vec()), &all)
            .unwrap()
            .run_in_memory(&[&source], options)
            .unwrap();
        assert_eq!(candidates.len(), all.len());
        for (scheme, candidate) in all.iter().zip(candidates) {
            let own =
                scheme.settings().iter().map(|setting| setting.name()).filter(|name| flags.contains(name));
            let plan = Plan::quantize(&model, &with(own.collect()).scheme(scheme.name())).unwrap();
            let (output, report) = plan.run_in_memory(&[&source], options.measure(true)).unwrap();
            assert_eq!(
                (candidate.scheme, candidate.output_bytes, candidate.error),
                (scheme.name(), output.len() as u64, report.error)
            );
        }
    }
}

#[test]
fn all_schemes_share_at_most_two_reads() {
    let source = file(&[matrix("w", &[64, 64]), matrix("bias", &[64])]);
    let bytes_read = |schemes: &[_]| {
        let (mut steps, _) = Comparison::new(&open(&source).unwrap(), &Recipe::new(), schemes)
            .unwrap()
            .start(RunOptions::new());
        let mut step = Step::new();
        let mut total = 0;
        while steps.advance(&mut step) {
            total += step.reads().map(|(extent, _)| extent.len).sum::<usize>();
        }
        total
    };
    assert_eq!(bytes_read(&Format::Fewbits.schemes().collect::<Vec<_>>()), 2 * 4 * 4096);
    assert_eq!(bytes_read(&schemes(&["nf4", "rowwise4", "feedback2"])), 4 * 4096);
}

#[test]
fn rows_far_longer_than_a_chunk_are_read_once_and_measured_as_by_their_own_jobs() {
    let source = file(&[matrix("w", &[3, 1 << 18])]);
    let model = open(&source).unwrap();
    let names = ["nf4", "rowwise4"];
    let options = RunOptions::new().chunk_values(64);
    let comparison = Comparison::new(&model, &Recipe::new(), &schemes(&names)).unwrap();

    let (mut steps, _) = comparison.start(options);
    let mut step = Step::new();
    let mut read = 0;
    while steps.advance(&mut step) {
        read += step.reads().map(|(extent, _)| extent.len).sum::<usize>();
    }
    assert_eq!(read, 4 * (3 << 18));

    for (name, candidate) in names.iter().zip(comparison.run_in_memory(&[&source], options).unwrap()) {
        let plan = Plan::quantize(&model, &Recipe::new().scheme(*name)).unwrap();
        assert_eq!(candidate.error, plan.run_in_memory(&[&source], options.measure(true)).unwrap().1.error);
    }
}

#[test]
fn a_scheme_that_overflows_fails_alone_but_a_bad_value_fails_all() {
    let compare = |bad: f32| {
        let mut values = weights(640);
        values[100] = bad;
        let source = file(&[floats("w", &[10, 64], &values)]);
        Comparison::new(&open(&source)?, &Recipe::new(), &schemes(&["embedding4", "embedding8"]))?
            .run_in_memory(&[&source], RunOptions::new())
    };
    let candidates = compare(1e7).unwrap();
    assert!(
        candidates[0].problem.as_ref().unwrap().contains("tensor \"w\": row 1: its values are too large")
            && candidates[0].error.is_none()
    );
    assert!(candidates[1].problem.is_none() && candidates[1].error.is_some());
    assert_fails(compare(f32::NAN), ErrorKind::NonFinite, &["value 100"]);
}
