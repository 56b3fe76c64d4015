//! The crate as a program calls it. The command's tests add the hub, signals, links and full disks.

mod changes;
mod sandbox;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::{fs, io, thread};

use fewbits_files::{
    CancelToken, Converter, ErrorKind, Format, ModelErrorKind, Phase, Recipe, Restore, Scheme, quantize,
};
use fewbits_model::{Comparison, Model, Plan, RunOptions};
use fewbits_tiny::Tiny;

use sandbox::{Sandbox, assert_fails, checkpoint, file_and_folder, names_in};

#[test]
fn the_name_chooses_the_format_and_the_bytes_are_those_of_a_job_in_memory() {
    let sandbox = Sandbox::new();
    let cases =
        [("a.safetensors", Format::Fewbits), ("b.GGUF", Format::Gguf), ("c.zip", Format::Transformers)];
    for (name, format) in cases {
        let report = quantize(sandbox.source(), sandbox.path(name), &Recipe::new()).unwrap();
        let (bytes, expected) = sandbox.quantize_in_memory(&Recipe::new().format(format), RunOptions::new());
        assert!(sandbox.read(name) == bytes, "{name}");
        assert_eq!(report, expected);
    }
    assert_eq!(sandbox.names(), ["a.safetensors", "b.GGUF", "c.zip", "tiny"]);
}

#[test]
fn a_format_in_the_recipe_goes_before_the_name() {
    let sandbox = Sandbox::new();
    quantize(sandbox.source(), sandbox.path("a.safetensors"), &Recipe::new().format(Format::Gguf)).unwrap();
    assert!(sandbox.read("a.safetensors").starts_with(b"GGUF"));
}

#[test]
fn a_folder_holds_the_files_of_the_archive() {
    let sandbox = Sandbox::new();
    let report = quantize(sandbox.source(), sandbox.path("out"), &checkpoint()).unwrap();
    let mut reported: Vec<&str> = report.files.iter().map(|file| file.name.as_str()).collect();
    reported.sort_unstable();
    assert_eq!(names_in(&sandbox.path("out")), reported);
    assert!(reported.contains(&"model.safetensors") && reported.contains(&"config.json"));

    // The archive is not compressed, so each file lies in it as it is.
    let (archive, _) = sandbox.quantize_in_memory(&checkpoint(), RunOptions::new());
    for file in &report.files {
        let bytes = sandbox.read(&format!("out/{}", file.name));
        assert_eq!(bytes.len() as u64, file.size);
        assert!(archive.windows(bytes.len()).any(|window| window == bytes), "{}", file.name);
    }
}

#[test]
fn calls_at_the_same_time_agree_whatever_their_threads() {
    let sandbox = &Sandbox::new();
    let expected = &sandbox.quantize_in_memory(&Recipe::new(), RunOptions::new().measure(true));
    assert!(expected.1.error.is_some());
    thread::scope(|scope| {
        for threads in [0, 1, 3] {
            let mut converter = Converter::new().threads(threads).measure(true).replace(true);
            scope.spawn(move || {
                let name = format!("{threads}.safetensors");
                for _ in 0..2 {
                    let report = converter.quantize(sandbox.source(), sandbox.path(&name), &Recipe::new());
                    assert!((sandbox.read(&name), report.unwrap()) == *expected);
                }
            });
        }
    });
}

#[test]
fn a_call_from_a_rayon_pool_of_one_thread_ends() {
    let sandbox = Sandbox::new();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let report =
        pool.install(|| quantize(sandbox.source(), sandbox.path("out.gguf"), &Recipe::new())).unwrap();
    assert_eq!(report.output_bytes, sandbox.read("out.gguf").len() as u64);
}

#[test]
fn a_plan_is_the_report_of_the_job_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let output = sandbox.path("out.gguf");
    let planned = Converter::new().plan(sandbox.source(), Some(&output), &Recipe::new()).unwrap();
    let unnamed = Converter::new().plan(sandbox.source(), None, &Recipe::new().scheme("q4_k_m")).unwrap();
    assert_eq!(sandbox.names(), ["tiny"]);
    assert_eq!(unnamed, planned);
    assert_eq!(quantize(sandbox.source(), &output, &Recipe::new()).unwrap(), planned);

    let again = Converter::new().plan(sandbox.source(), Some(&output), &Recipe::new());
    assert_fails(again, ErrorKind::OutputExists, "exists");
}

#[test]
fn dequantize_inspect_and_compare_give_what_the_model_crate_does() {
    let sandbox = Sandbox::new();
    let mut converter = Converter::new();
    let small = sandbox.path("small.safetensors");
    converter.quantize(sandbox.source(), &small, &Recipe::new()).unwrap();

    let bytes = sandbox.read("small.safetensors");
    let model = Model::from_bytes("small.safetensors", &bytes).unwrap();
    assert_eq!(converter.inspect(&small).unwrap().tensors, model.inspect().unwrap().tensors);

    converter.dequantize(&small, sandbox.path("back.safetensors"), &Restore::new()).unwrap();
    let plan = Plan::dequantize(&model, &Restore::new()).unwrap();
    let (restored, _) = plan.run_in_memory(&[&bytes], RunOptions::new()).unwrap();
    assert!(sandbox.read("back.safetensors") == restored);

    let schemes = ["nf4", "q8_0"].map(|name| Scheme::named(name).unwrap());
    let comparison = Comparison::new(&sandbox.model_in_memory(), &Recipe::new(), &schemes).unwrap();
    let expected = comparison.run_in_memory(&sandbox.contents(), RunOptions::new()).unwrap();
    assert_eq!(converter.compare(sandbox.source(), &Recipe::new(), &schemes).unwrap(), expected);
}

#[test]
fn progress_never_falls_and_ends_at_the_total() {
    // The second scheme reads each tensor twice.
    for scheme in ["nf4", "affine8"] {
        let sandbox = Sandbox::new();
        let mut counts = Vec::new();
        let mut totals = Vec::new();
        let mut names = Vec::new();
        let report = Converter::new()
            .on_progress(|progress| {
                assert_eq!(progress.phase, Phase::Converting);
                counts.push(progress.done);
                totals.push(progress.total);
                names.push(progress.name.to_owned());
            })
            .quantize(sandbox.source(), sandbox.path("out.safetensors"), &Recipe::new().scheme(scheme))
            .unwrap();

        totals.dedup();
        assert_eq!(counts[0], 0);
        assert!(counts.is_sorted());
        assert_eq!(totals, counts[counts.len() - 1..]);
        assert!(report.tensors.iter().all(|tensor| names.contains(&tensor.name)));
    }
}

#[test]
fn warnings_come_before_the_work_and_are_safe_to_print() {
    let sandbox = Sandbox::new();
    let events = Mutex::new(Vec::new());
    let report = Converter::new()
        .on_warning(|warning| events.lock().unwrap().push(warning.to_owned()))
        .on_progress(|_| events.lock().unwrap().push("progress".to_owned()))
        .quantize(sandbox.source(), sandbox.path("out.safetensors"), &Recipe::new().keep("\x07"))
        .unwrap();
    let events = events.into_inner().unwrap();
    assert_eq!(report.warnings.len(), 1);
    assert!(events[0].contains("\"\\u{7}\" matches no tensor"), "{}", events[0]);
    assert_eq!(events[1], "progress");
}

#[test]
fn a_cancel_from_another_thread_leaves_nothing() {
    for (name, recipe) in file_and_folder() {
        let sandbox = &Sandbox::new();
        let token = CancelToken::new();
        let (say_started, started) = channel();
        let (say_cancelled, cancelled) = channel();
        let mut converter = Converter::new().cancel_on(token.clone()).on_progress(move |progress| {
            if progress.done > 0 {
                // Were the job to go on, the second wait would fail.
                say_started.send(()).unwrap();
                cancelled.recv().unwrap();
            }
        });
        thread::scope(|scope| {
            let job = scope.spawn(move || converter.quantize(sandbox.source(), sandbox.path(name), &recipe));
            started.recv().unwrap();
            let names_meanwhile = sandbox.names();
            token.cancel();
            say_cancelled.send(()).unwrap();
            drop(say_cancelled);
            assert_fails(job.join().unwrap(), ErrorKind::Cancelled, "cancelled");
            assert!(names_meanwhile[0].ends_with(".partial"));
        });
        assert_eq!(sandbox.names(), ["tiny"]);
    }
}

#[test]
fn a_cancel_at_the_very_end_keeps_the_earlier_output() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("out.gguf"), "earlier").unwrap();
    let token = CancelToken::new();
    let mut converter = Converter::new().replace(true).cancel_on(token.clone()).on_progress(|progress| {
        if progress.fraction() == 1.0 {
            token.cancel();
        }
    });
    let outcome = converter.quantize(sandbox.source(), sandbox.path("out.gguf"), &Recipe::new());
    assert_fails(outcome, ErrorKind::Cancelled, "cancelled");
    assert_eq!(sandbox.read("out.gguf"), b"earlier");
    assert_eq!(sandbox.names(), ["out.gguf", "tiny"]);
    assert_eq!(converter.inspect(sandbox.source()).unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_panic_in_a_callback_reaches_the_caller_and_leaves_nothing() {
    for (name, recipe) in file_and_folder() {
        let sandbox = Sandbox::new();
        let mut converter = Converter::new().on_progress(|progress| assert!(progress.done == 0, "mine"));
        let call = AssertUnwindSafe(|| converter.quantize(sandbox.source(), sandbox.path(name), &recipe));
        assert_eq!(panic::catch_unwind(call).unwrap_err().downcast_ref(), Some(&"mine"));
        assert_eq!(sandbox.names(), ["tiny"]);
    }
}

#[test]
fn an_output_is_replaced_only_on_request_and_never_if_it_is_the_source() {
    let sandbox = Sandbox::new();
    let output = sandbox.path("out.gguf");
    fs::write(&output, "earlier").unwrap();
    let refused = quantize(sandbox.source(), &output, &Recipe::new());
    let error = assert_fails(refused, ErrorKind::OutputExists, "\"replace\"");
    assert_eq!(error.path(), Some(output.as_path()));
    assert_eq!(sandbox.read("out.gguf"), b"earlier");

    let mut replacing = Converter::new().replace(true);
    replacing.quantize(sandbox.source(), &output, &Recipe::new()).unwrap();
    assert!(sandbox.read("out.gguf").starts_with(b"GGUF"));
    let onto_itself =
        replacing.quantize(sandbox.source(), sandbox.path("tiny/model.safetensors"), &Recipe::new());
    assert_fails(onto_itself, ErrorKind::OutputProtected, "is the source");
}

#[test]
fn an_output_that_appears_during_the_job_is_kept() {
    let sandbox = Sandbox::new();
    let output = sandbox.path("out.gguf");
    let outcome = Converter::new().on_progress(|_| fs::write(&output, "theirs").unwrap()).quantize(
        sandbox.source(),
        &output,
        &Recipe::new(),
    );
    assert_fails(outcome, ErrorKind::OutputExists, "exists");
    assert_eq!(sandbox.read("out.gguf"), b"theirs");
    assert_eq!(sandbox.names(), ["out.gguf", "tiny"]);
}

#[test]
fn a_fault_in_the_weights_is_reachable_and_leaves_nothing() {
    let tensor = "model.layers.0.self_attn.v_proj.weight";
    let sandbox = Sandbox::with(&Tiny::new("llama").filled(tensor, |_| f32::NAN));
    for (name, recipe) in file_and_folder() {
        let error =
            assert_fails(quantize(sandbox.source(), sandbox.path(name), &recipe), ErrorKind::Model, "NaN");
        let cause = error.model_error().unwrap();
        assert_eq!(cause.kind(), ModelErrorKind::NonFinite);
        assert_eq!(cause.tensor(), Some(tensor));
        assert_eq!(sandbox.names(), ["tiny"]);
    }
}

#[test]
fn each_mistake_has_its_kind() {
    let sandbox = Sandbox::new();
    let source = sandbox.source();
    let output = sandbox.path("out.gguf");
    let recipe = Recipe::new();

    let absent =
        assert_fails(quantize("absent\x1b[2J", &output, &recipe), ErrorKind::Read, "absent\\u{1b}[2J");
    assert_eq!(absent.io_error().map(io::Error::kind), Some(io::ErrorKind::NotFound));
    assert_fails(quantize(&source, sandbox.path("out.bin"), &recipe), ErrorKind::InvalidOption, ".gguf");
    assert_fails(
        quantize(&source, &output, &Recipe::new().scheme("nf4")),
        ErrorKind::InvalidOption,
        "q4_k_m",
    );
    assert_fails(quantize(&source, sandbox.path("no/out.gguf"), &recipe), ErrorKind::Write, "make it first");
    let with_revision = Converter::new().revision("main").quantize(&source, &output, &recipe);
    assert_fails(with_revision, ErrorKind::RevisionOfPath, "needs a model id");
    let misnamed = Converter::new().dequantize(&source, &output, &Restore::new());
    assert_fails(misnamed, ErrorKind::InvalidOption, ".safetensors");
    assert_eq!(sandbox.names(), ["tiny"]);
}

/// Testing the whole workspace turns the feature on, for the command's sake. `cargo test -p fewbits-files` does not.
#[test]
#[cfg(not(feature = "hub"))]
fn without_the_hub_an_id_names_the_feature() {
    let outcome = Converter::new().plan("owner/name", None, &Recipe::new());
    assert_fails(outcome, ErrorKind::HubDisabled, "the feature \"hub\"");
}
