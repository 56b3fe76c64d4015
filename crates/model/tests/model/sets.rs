//! Several outputs from one reading, and their names.

use fewbits_model::{
    ErrorKind, Format, Model, Outcome, OutputName, Plan, Recipe, Request, RunOptions, Scheme, Step,
};
use fewbits_tiny::Tiny;

use crate::support::*;

fn request(recipe: &Recipe, schemes: &str, name: &str) -> fewbits_model::Result<Request> {
    let schemes = Vec::from_iter(schemes.split(',').filter_map(Scheme::named));
    Request::new(recipe, &schemes, &OutputName::new(name))
}

/// Each output must be what its plan gives alone. Returns the bytes that were read, over those for the first alone.
fn share_read(model: &Model, files: &[Vec<u8>], recipe: &Recipe, schemes: &str) -> f64 {
    let options = RunOptions::new().chunk_values(3000).measure(true);
    let run = |schemes: &str| {
        let set = request(recipe, schemes, "").unwrap().zipped().plan(model).unwrap();
        let mut outputs = Vec::from_iter(
            set.outcomes().iter().map(|outcome| vec![0; outcome.report.output_bytes as usize]),
        );
        let (mut steps, mut job) = set.start(options);
        let (mut step, mut read) = (Step::new(), 0);
        while steps.advance(&mut step) {
            for (extent, buffer) in step.reads() {
                buffer.copy_from_slice(&files[extent.file][extent.offset as usize..][..extent.len]);
                read += extent.len;
            }
            job.run(&mut step).unwrap();
            for (extent, bytes) in step.writes() {
                outputs[extent.file][extent.offset as usize..][..extent.len].copy_from_slice(bytes);
            }
        }
        assert_eq!(job.progress().done, job.progress().total);
        (set.finish(job).unwrap(), outputs, read as f64)
    };
    let (outcomes, outputs, read) = run(schemes);
    for (outcome, output) in outcomes.iter().zip(outputs) {
        let alone = Plan::quantize(model, &recipe.clone().scheme(&outcome.scheme)).unwrap();
        let (bytes, report) =
            alone.run_in_memory(&Vec::from_iter(files.iter().map(Vec::as_slice)), options).unwrap();
        assert!(output == bytes && outcome.report == report, "{}", outcome.scheme);
    }
    read / run(&outcomes[0].scheme).2
}

#[test]
fn a_set_has_the_bytes_of_its_jobs_and_reads_the_source_once() {
    for (family, format, schemes) in [
        ("llama", Format::Gguf, "q3_k_m,q4_k_m,q8_0,f16"),
        ("gpt2", Format::Gguf, "q4_0,q8_0"),
        ("mixtral", Format::Gguf, "q4_0,q8_0"),
        ("qwen3_5_text", Format::Gguf, "q4_0,q8_0"),
        ("llama", Format::Fewbits, "affine8,nf4,rowwise4"),
        ("llama", Format::Transformers, "nf4,int8"),
    ] {
        let (model, files) = open_tiny(&Tiny::new(family)).unwrap();
        let share = share_read(&model, &files, &Recipe::new().format(format), schemes);
        assert!(share < 1.01, "{family}, {schemes}: {share}");
    }
}

#[test]
fn a_set_of_an_adapter_has_the_bytes_of_its_jobs() {
    let base = Tiny::new("llama");
    let [(base, mut files), (adapter, own)] =
        [&base, &base.adapter(4)].map(|model| open_tiny(model).unwrap());
    files.extend(own);
    let merged = adapter.merged_into(&base).unwrap();
    assert!(share_read(&merged, &files, &Recipe::new(), "q4_k_m,q8_0,f32") < 1.01);
}

fn outcome(model: &Model, recipe: &Recipe, scheme: &str, name: &str) -> Outcome {
    request(recipe, scheme, name).unwrap().plan(model).unwrap().outcomes().remove(0)
}

#[test]
fn an_output_is_named_after_its_model_and_its_scheme() {
    let (tiny, _) = open_tiny(&Tiny::new("llama")).unwrap();
    let of_file = |name| Model::from_bytes(name, &file(&[matrix("w", &[64, 64])])).unwrap();
    let gguf = Recipe::new().format(Format::Gguf);
    for (model, recipe, scheme, name, expected) in [
        (&tiny, &Recipe::new(), "q4_k", "", "tiny-q4_k_m.gguf"),
        (&tiny, &gguf, "", "a/{scheme}/x-{scheme}.gguf", "a/q4_k_m/x-q4_k_m.gguf"),
        (&tiny, &gguf.clone().name("me/../-My \"ship\" $(1)"), "", "", "My-ship-1-q4_k_m.gguf"),
        (&tiny, &gguf.clone().split_size(400_000), "f16", "d/x.GGUF", "d/x-00001-of-"),
        (&tiny, &Recipe::new().format(Format::Transformers), "", "", "tiny-nf4"),
        (&of_file("d/Ship.BF16.safetensors"), &Recipe::new(), "nf4", "", "Ship-nf4.safetensors"),
        (&of_file("d/model.safetensors"), &Recipe::new(), "nf4", "", "d-nf4.safetensors"),
    ] {
        let output = outcome(model, recipe, scheme, name).output;
        assert!(output == expected || expected.ends_with('-') && output.starts_with(expected), "{output}");
    }
}

#[test]
fn the_lines_that_run_an_output_keep_its_name_as_text() {
    let (model, _) = open_tiny(&Tiny::new("llama")).unwrap();
    let usage = |name| outcome(&model, &Recipe::new(), "q8_0", name).usage;
    let ollama = "echo 'FROM ./a.gguf' > d/a.Modelfile && ollama create a -f d/a.Modelfile && ollama run a";
    assert_eq!(usage("d/a.gguf"), ["llama-cli -m d/a.gguf", ollama]);
    assert_eq!(usage("-a $(b).gguf")[0], "llama-cli -m './-a $(b).gguf'");
    assert_eq!(usage("a\nb.gguf"), [""; 0]);
}

#[test]
fn a_set_that_cannot_be_is_refused_without_a_model() {
    for (schemes, name, cause) in [
        ("q4_k,q4_k_m", "", "twice"),
        ("q4_0,q8_0", "x.gguf", "{scheme}"),
        ("q4_0,nf4", "", "needs the format"),
    ] {
        assert_fails(request(&Recipe::new(), schemes, name), ErrorKind::InvalidOption, &[cause]);
    }
    assert!(request(&Recipe::new().setting("nested", true), "nf4,rowwise4", "").is_ok());
}
