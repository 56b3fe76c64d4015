//! Inputs that change during a job.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use std::time::SystemTime;

use fewbits_files::{Converter, ErrorKind, Recipe, quantize};

use crate::sandbox::{Sandbox, assert_fails, file_and_folder};

type Change = fn(&Path);

const CHANGES: [(Change, &str); 4] = [
    (replace, "during the job"),
    (rewrite, "was written to"),
    (|path| writable(path).set_len(10).unwrap(), "shrank"),
    (|path| File::options().append(true).open(path).unwrap().write_all(b" ").unwrap(), "grew"),
];

fn writable(path: &Path) -> File {
    File::options().write(true).open(path).unwrap()
}

/// As a trainer saves: with a new file of the same size.
fn replace(path: &Path) {
    let next = path.with_extension("next");
    fs::write(&next, fs::read(path).unwrap()).unwrap();
    fs::rename(next, path).unwrap();
}

fn rewrite(path: &Path) {
    let mut file = writable(path);
    file.seek(SeekFrom::End(-4)).and_then(|_| file.write_all(&[0; 4])).unwrap();
}

/// A clock that ticks slowly must not hide a change.
fn backdate(path: &Path) {
    writable(path).set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

/// Makes the `change` once this share of the work is done.
fn changing(path: &Path, change: Change, share: f64) -> Converter<'_> {
    backdate(path);
    let mut change = Some(change);
    Converter::new().on_progress(move |progress| {
        if let Some(change) = change.take_if(|_| progress.fraction() >= share) {
            change(path);
        }
    })
}

#[test]
fn a_source_file_that_changes_is_named_and_leaves_nothing() {
    // The weights change while they are read, and the others after it.
    let files = [("model.safetensors", 0.2), ("config.json", 0.0), ("tokenizer.json", 1.0)];
    for ((file, share), (output, recipe)) in files.into_iter().zip(file_and_folder().into_iter().cycle()) {
        for (change, words) in CHANGES {
            let sandbox = Sandbox::new();
            let path = sandbox.source().join(file);
            let outcome =
                changing(&path, change, share).quantize(sandbox.source(), sandbox.path(output), &recipe);
            assert_eq!(assert_fails(outcome, ErrorKind::SourceChanged, words).path(), Some(path.as_path()));
            assert_eq!(sandbox.names(), ["tiny"]);
        }
    }
}

#[test]
fn so_is_a_file_that_the_recipe_is_made_from() {
    let sandbox = Sandbox::new();
    let path = sandbox.path("imatrix.gguf");
    fs::write(&path, "an importance matrix").unwrap();
    let mut converter = changing(&path, rewrite, 0.5).depends_on(&path);
    let outcome = converter.quantize(sandbox.source(), sandbox.path("out.gguf"), &Recipe::new());
    assert_fails(outcome, ErrorKind::SourceChanged, "imatrix.gguf was written to");
    assert_eq!(sandbox.names(), ["imatrix.gguf", "tiny"]);
}

#[test]
fn a_comparison_does_not_mix_two_checkpoints_either() {
    let sandbox = Sandbox::new();
    let path = sandbox.source().join("model.safetensors");
    let outcome = changing(&path, replace, 0.0).compare(sandbox.source(), &Recipe::new(), &[]);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::SourceChanged);
}

#[test]
#[cfg(unix)]
fn setting_the_time_back_hides_no_change() {
    let sandbox = Sandbox::new();
    let path = sandbox.source().join("model.safetensors");
    let secretly: Change = |path| {
        // Longer than a tick of the file system's clock.
        std::thread::sleep(std::time::Duration::from_millis(20));
        rewrite(path);
        backdate(path);
    };
    let outcome =
        changing(&path, secretly, 0.2).quantize(sandbox.source(), sandbox.path("out.gguf"), &Recipe::new());
    assert_fails(outcome, ErrorKind::SourceChanged, "was written to");
}

#[test]
fn what_leaves_the_bytes_alone_costs_no_job() {
    let harmless: [Change; 3] = [
        |path| fs::hard_link(path, path.with_extension("backup")).unwrap(),
        |path| fs::write(path.with_file_name("trainer.log"), "step 501").unwrap(),
        |path| fs::remove_file(path).unwrap(),
    ];
    for change in harmless {
        let sandbox = Sandbox::new();
        quantize(sandbox.source(), sandbox.path("expected.gguf"), &Recipe::new()).unwrap();
        let path = sandbox.source().join("model.safetensors");
        changing(&path, change, 0.2)
            .quantize(sandbox.source(), sandbox.path("out.gguf"), &Recipe::new())
            .unwrap();
        assert!(sandbox.read("out.gguf") == sandbox.read("expected.gguf"));
    }
}
