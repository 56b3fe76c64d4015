//! Calibration and evaluation of tiny models, in memory. `tests/interop` holds the forward pass against transformers.

use fewbits::{Backend, Executor};
use fewbits_model::{
    ErrorKind, Model, Opener, Outcome, OutputName, Plan, Recipe, Request, Result, RunOptions, Scheme,
    SourceFile,
};
use fewbits_run::{Calibration, Evaluation, Loss, Sample, Session};
use fewbits_tiny::{ARCHITECTURES, Sizes, Tiny, weights};

const RUNNABLE: [&str; 17] = [
    "llama",
    "mistral",
    "qwen2",
    "qwen2_vl_text",
    "qwen2_5_vl_text",
    "qwen3",
    "qwen3_vl_text",
    "qwen3_5_text",
    "gemma2",
    "gemma3_text",
    "gemma4_text",
    "gemma4_unified_text",
    "granite",
    "granitemoehybrid",
    "phi3",
    "smollm3",
    "gpt2",
];

struct Source {
    model: Model,
    files: Vec<Vec<u8>>,
}

/// With windows of 64 tokens.
fn tiny(family: &str) -> Tiny {
    let mut model = Tiny::sized(family, Sizes { vocabulary: 90, ..Sizes::TINY });
    if family != "gpt2" {
        model = model.configured("max_position_embeddings", 64);
    }
    // With the norms' generated weights, which are near 0, no layer would matter.
    let norms = model.tensors.iter().filter(|(name, shape)| shape.len() == 1 && name.ends_with("weight"));
    let norms = Vec::from_iter(norms.map(|(name, _)| name.clone()));
    norms.iter().fold(model, |model, name| model.filled(name, |at| if at % 16 == 0 { 4.0 } else { 0.5 }))
}

/// The tiny tokenizer knows only digits.
fn digits(seed: u32) -> String {
    weights(seed, 3000).iter().map(|value| char::from(b'1' + (value.to_bits() % 9) as u8)).collect()
}

fn sample(seed: u32) -> Sample {
    Sample::from_file("digits.txt", digits(seed).as_bytes()).unwrap().tokens(256)
}

/// Also holds it to what progress promises.
fn drive<T>(mut session: Session<T>, files: &[&[u8]], outputs: &mut [Vec<u8>]) -> Result<T> {
    let mut done = 0;
    loop {
        let result = session.resume()?;
        for (extent, bytes) in session.writes() {
            outputs[extent.file][extent.offset as usize..][..extent.len].copy_from_slice(bytes);
        }
        assert!((done..=session.progress().total).contains(&session.progress().done));
        done = session.progress().done;
        if let Some(result) = result {
            return Ok(result);
        }
        for (extent, buffer) in session.reads() {
            buffer.copy_from_slice(&files[extent.file][extent.offset as usize..][..extent.len]);
        }
    }
}

impl Source {
    fn new(tiny: &Tiny) -> Self {
        let (listed, files): (Vec<_>, Vec<_>) = tiny
            .files()
            .into_iter()
            .map(|(name, bytes)| (SourceFile::new(name, bytes.len() as u64), bytes))
            .unzip();
        let opener = Opener::file(listed, 0).unwrap();
        Self { model: opener.read_from(&Vec::from_iter(files.iter().map(Vec::as_slice))).unwrap(), files }
    }

    fn files(&self) -> Vec<&[u8]> {
        self.files.iter().map(Vec::as_slice).collect()
    }

    fn plain(&self, recipe: &Recipe) -> Vec<u8> {
        Plan::quantize(&self.model, recipe)
            .unwrap()
            .run_in_memory(&self.files(), RunOptions::new())
            .unwrap()
            .0
    }

    fn calibrate(
        &self,
        recipe: &Recipe,
        schemes: &[&str],
        sample: &Sample,
        executor: Executor,
    ) -> Result<(Vec<Vec<u8>>, Vec<Outcome>)> {
        let schemes = Vec::from_iter(schemes.iter().filter_map(|name| Scheme::named(name)));
        let request = Request::new(recipe, &schemes, &OutputName::new("{scheme}.gguf"))?;
        let mut calibration = Calibration::new(&self.model, &request, sample)?;
        if let Some(survey) = calibration.survey(executor) {
            calibration.settle(drive(survey, &self.files(), &mut [])?)?;
        }
        // No byte may be left as it starts.
        let room = |outcome: &Outcome| {
            vec![executor.backend().name().len() as u8; outcome.report.output_bytes as usize]
        };
        let mut outputs = Vec::from_iter(calibration.outcomes().iter().map(room));
        let outcomes = drive(calibration.start(executor, true), &self.files(), &mut outputs)?;
        Ok((outputs, outcomes))
    }

    fn calibrated(&self, recipe: &Recipe) -> Vec<u8> {
        self.calibrate(recipe, &[], &sample(1), Executor::new()).unwrap().0.remove(0)
    }

    fn evaluate(&self, file: &[u8]) -> Result<Loss> {
        let evaluation =
            Evaluation::new(&self.model, &Recipe::new(), &Model::from_bytes("x.gguf", file)?, &sample(2))?;
        drive(evaluation.start(Executor::new()), &[&self.files()[..], &[file]].concat(), &mut [])
    }

    fn divergence(&self, file: &[u8]) -> f64 {
        self.evaluate(file).unwrap().kl_divergence
    }
}

fn preset(name: &str) -> Recipe {
    Recipe::new().scheme(name)
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.err().expect("it must fail");
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn each_family_loses_less_when_calibrated_or_is_told_of_the_importance_matrix() {
    for family in ARCHITECTURES {
        if !RUNNABLE.contains(&family) {
            let outcome =
                Source::new(&Tiny::new(family)).calibrate(&Recipe::new(), &[], &sample(1), Executor::new());
            assert_fails(outcome, ErrorKind::UnsupportedModel, "\"imatrix\"");
            continue;
        }
        let source = Source::new(&tiny(family));
        let [plain, calibrated] = [source.plain(&preset("q4_0")), source.calibrated(&preset("q4_0"))]
            .map(|file| source.divergence(&file));
        assert!(calibrated < 0.9 * plain, "{family}: {calibrated} against {plain}");
    }
}

#[test]
fn a_file_in_f32_has_lost_nothing() {
    let source = Source::new(&tiny("llama"));
    let loss = source.evaluate(&source.plain(&preset("f32"))).unwrap();
    assert_eq!((loss.kl_divergence, loss.top_agreement, loss.perplexity), (0.0, 1.0, loss.source_perplexity));
    assert_eq!((loss.tokens, loss.scored_tokens), (256, 4 * 31));
}

#[test]
fn the_bytes_are_the_same_on_every_backend_and_with_threads() {
    for family in ["llama", "gpt2", "qwen3_5_text", "gemma4_text"] {
        let source = Source::new(&tiny(family));
        let limit = source.plain(&preset("q4_k_m")).len();
        let executors = Backend::available()
            .map(|backend| Executor::new().with_backend(backend))
            .chain([Executor::new().parallel()]);
        let calibrate = |executor| {
            source.calibrate(&Recipe::new().size(limit as u64), &[], &sample(1), executor).unwrap()
        };
        let mut results = Vec::from_iter(executors.map(calibrate));
        results.dedup();
        assert!(results.len() == 1 && results[0].0[0].len() <= limit, "{family}");
    }
}

#[test]
fn a_set_has_the_bytes_of_single_jobs_and_the_types_of_its_presets() {
    let source = Source::new(&tiny("qwen2"));
    let schemes = ["q3_k_m", "f16", "q8_0"];
    let (files, outcomes) = source.calibrate(&Recipe::new(), &schemes, &sample(1), Executor::new()).unwrap();
    for ((scheme, file), outcome) in schemes.into_iter().zip(files).zip(outcomes) {
        assert!(file == source.calibrated(&preset(scheme)), "{scheme}");
        let plan = Plan::quantize(&source.model, &preset(scheme)).unwrap();
        for (ours, plain) in outcome.report.tensors.iter().zip(&plan.report().tensors) {
            assert!(ours.scheme == plain.scheme && ours.error.is_some() == ours.scheme.is_some(), "{ours:?}");
        }
    }
}

#[test]
fn gains_never_go_unanswered_where_a_tensor_is_kept() {
    let source = Source::new(&tiny("qwen2"));
    let plain = source.divergence(&source.plain(&preset("q8_0")));
    for kept in ["*k_proj*", "*v_proj*", "*o_proj*", "*up_proj*", "*down_proj*", "*norm*", "lm_head*"] {
        let calibrated = source.divergence(&source.calibrated(&preset("q8_0").keep(kept)));
        assert!(calibrated < plain, "{kept}: {calibrated} against {plain}");
    }
}

#[test]
fn a_matrix_whose_inputs_are_silent_or_not_finite_falls_back() {
    for (tensor, value) in
        [("model.layers.0.mlp.up_proj.weight", 0.0), ("model.layers.0.post_attention_layernorm.weight", 3e38)]
    {
        let source = Source::new(&tiny("llama").filled(tensor, |_| value));
        let limit = source.plain(&preset("q4_k_m")).len() as u64;
        let (files, outcomes) =
            source.calibrate(&Recipe::new().size(limit), &[], &sample(1), Executor::new()).unwrap();
        let warning = outcomes[0].report.warnings.last().unwrap();
        assert!(
            warning.contains("blk.0.ffn_down.weight") && warning.contains("without calibration"),
            "{warning}"
        );
        Model::from_bytes("x.gguf", &files[0]).unwrap();
    }
}

#[test]
fn a_text_gives_the_same_however_it_was_saved() {
    let source = Source::new(&tiny("llama"));
    let text = digits(1).replace("11", "1\n");
    let calibrate = |bytes: &[u8]| {
        let sample = Sample::from_file("text.txt", bytes)?.tokens(256);
        Ok(source.calibrate(&preset("q4_0"), &[], &sample, Executor::new())?.0)
    };
    assert!(
        calibrate(text.as_bytes()) == calibrate(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes())
    );
    let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [&utf16[..], b"caf\xe9"] {
        assert_fails(calibrate(bytes), ErrorKind::InvalidConfig, "UTF-8");
    }
    for bytes in [&b""[..], b"123"] {
        assert_fails(calibrate(bytes), ErrorKind::InvalidConfig, "too short");
    }
    assert_fails(calibrate(&vec![b'1'; Sample::MAX_BYTES as usize + 1]), ErrorKind::TooLarge, "64 MiB");
}

#[test]
fn tokens_are_whole_windows_of_what_there_is() {
    let source = Source::new(&tiny("llama"));
    let plan = |tokens| {
        let request = Request::new(&preset("q4_0"), &[], &OutputName::new(""))?;
        Ok(Calibration::new(&source.model, &request, &sample(1).tokens(tokens))?.outcomes().remove(0).report)
    };
    let report = plan(200).unwrap();
    assert_eq!((report.calibration.unwrap().tokens, report.warnings.len()), (192, 0));
    assert!(plan(100_000).unwrap().warnings[0].contains("digits.txt is short"));
    for tokens in [0, 63, Sample::MAX_TOKENS + 1, u64::MAX] {
        assert_fails(plan(tokens), ErrorKind::InvalidOption, "calibration-tokens");
    }
}

#[test]
fn the_file_of_another_model_is_refused() {
    let other = Source::new(&Tiny::new("llama")).plain(&preset("q8_0"));
    let source = Source::new(&tiny("llama"));
    assert_fails(source.evaluate(&other), ErrorKind::InvalidConfig, "not made from this source");
    assert_fails(source.evaluate(&source.files[0]), ErrorKind::ForeignFile, "GGUF");
}
