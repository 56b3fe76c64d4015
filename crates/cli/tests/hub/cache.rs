//! What is fetched into the cache, and when that stands in for the hub.

use std::collections::BTreeSet;
use std::fs;

use fewbits_tiny::{Sizes, Tiny};

use crate::common::Outcome;
use crate::server::{COMMIT, NEXT_COMMIT, Outage, Substitute, WEB_PAGE};
use crate::setup::{CACHE, OFFLINE, QUANTIZE, Setup};

#[test]
fn only_the_files_needed_are_fetched_and_only_once() {
    let setup = Setup::new();
    assert_eq!(setup.succeed(QUANTIZE, &[]), "");
    let paths: BTreeSet<String> = setup.downloads().into_iter().map(|request| request.path).collect();
    let needed = [
        "/large/model.safetensors",
        "/small/README.md",
        "/small/config.json",
        "/small/tokenizer.json",
        "/small/tokenizer_config.json",
    ];
    assert_eq!(Vec::from_iter(paths), needed);
    assert_eq!(setup.sandbox.read(&format!("{CACHE}/refs/main")), COMMIT.as_bytes());

    setup.succeed(QUANTIZE, &[]);
    setup.succeed(&format!("{QUANTIZE} --revision refs/pr/1"), &[]);
    setup.succeed(&format!("quantize {CACHE}/snapshots/{COMMIT} -o out.gguf"), &[]);
    assert!(setup.downloads().is_empty());
}

#[test]
fn a_plan_needs_only_the_header() {
    let setup = Setup::new();
    for arguments in ["inspect owner/tiny", "quantize owner/tiny --format gguf --dry-run"] {
        assert_eq!(setup.run(arguments, &[]).status, Some(0));
    }
    setup.fail("quantize owner/tiny -o expected.gguf", &[], "exists");
    assert!(setup.downloads().iter().all(|request| request.range.unwrap().1 < 2000));
}

#[test]
fn a_tied_head_is_sampled_on_the_hub_and_compared_whole_in_the_cache() {
    // Six pieces, of which a sample leaves out the one that differs.
    let sizes = Sizes { vocabulary: 6 * 4096, ..Sizes::TINY };
    let mut model = Tiny::sized("llama", sizes).configured("tie_word_embeddings", true);
    let embedding = vec![0x3c; 12 << 20];
    let mut head = embedding.clone();
    head[3 << 20] ^= 1;
    model.contents.insert("model.embed_tokens.weight".to_owned(), ("BF16", embedding));
    model.contents.insert("lm_head.weight".to_owned(), ("BF16", head));
    let setup = Setup::new();
    setup.hub.state().files = model.files();
    setup.hub.state().hides_hashes = true;

    let has_head = || {
        let Outcome { status, stdout, stderr } = setup.run("quantize owner/tiny --scheme f16 --dry-run", &[]);
        assert_eq!(status, Some(0), "{stderr}");
        stdout.lines().any(|line| line.starts_with("lm_head.weight"))
    };
    assert!(!has_head());
    assert!(setup.blobs().iter().all(|blob| blob.len() < 1 << 20));
    setup.fail("quantize owner/tiny --scheme f16 -o out.gguf", &[], "not sampled");
    assert!(has_head());
}

#[test]
fn a_bad_output_path_is_found_before_any_request() {
    let setup = Setup::new();
    setup.fail("quantize owner/tiny -o absent/out.gguf", &[], "absent does not exist");
    setup.fail(&format!("quantize owner/tiny -o {}.gguf", "long".repeat(100)), &[], "cannot write");
    setup.fail("quantize owner/tiny --format transformers -o local", &[], "never replaced");
    // Even root cannot make a file here.
    #[cfg(target_os = "linux")]
    for call in ["quantize owner/tiny -o /proc/out.gguf", "dequantize owner/tiny -o /proc/out.safetensors"] {
        setup.fail(call, &[], "cannot write /proc/out.");
    }
    assert!(setup.hub.requests().is_empty());
}

#[test]
fn offline_the_cache_is_used() {
    let setup = Setup::new();
    setup.fail(QUANTIZE, OFFLINE, "not in the cache, and HF_HUB_OFFLINE is set");
    assert!(setup.hub.requests().is_empty());
    setup.succeed(QUANTIZE, &[]);
    setup.hub.requests();
    setup.succeed(QUANTIZE, OFFLINE);
    assert!(setup.hub.requests().is_empty());

    setup.hub.state().outage = Outage::lasting(503);
    assert!(setup.succeed(QUANTIZE, &[]).contains("busy or down"));
}

#[test]
fn the_first_variable_with_a_value_decides_on_being_offline() {
    let setup = Setup::new();
    setup.fail(
        QUANTIZE,
        &[("HF_HUB_OFFLINE", ""), ("TRANSFORMERS_OFFLINE", "Yes")],
        "TRANSFORMERS_OFFLINE is set",
    );
    assert!(setup.hub.requests().is_empty());
    setup.succeed(QUANTIZE, &[("HF_HUB_OFFLINE", "0"), ("TRANSFORMERS_OFFLINE", "1")]);
}

#[test]
fn variables_place_and_shape_the_cache() {
    let setup = Setup::new();
    let variables = [
        ("HF_HUB_CACHE", "$DISK/${WHO}s-$UNSET"),
        ("DISK", "big"),
        ("WHO", "me"),
        ("HF_HUB_DISABLE_SYMLINKS", "1"),
    ];
    setup.succeed(QUANTIZE, &variables);
    let config =
        setup.sandbox.path(&format!("big/mes-$UNSET/models--owner--tiny/snapshots/{COMMIT}/config.json"));
    assert!(config.symlink_metadata().unwrap().is_file());
}

#[test]
fn behind_a_captive_portal_the_cache_is_used() {
    let setup = Setup::new();
    setup.succeed(QUANTIZE, &[]);
    for status in [200, 403, 511] {
        setup.hub.state().substitute = Some(Substitute { status, ..Substitute::of("/", WEB_PAGE) });
        let warnings = setup.succeed(QUANTIZE, &[]);
        assert!(warnings.contains("a web page") && warnings.contains("in the cache are used"), "{warnings}");
    }
    setup.fail(QUANTIZE, &[("HF_HUB_CACHE", "empty")], "not in the cache, and a web page arrives");
}

#[test]
fn a_cache_that_lacks_the_weights_does_not_end_the_wait() {
    let setup = Setup::new();
    assert_eq!(setup.run("inspect owner/tiny", &[]).status, Some(0));
    setup.fail(QUANTIZE, OFFLINE, "what the cache has of owner/tiny does not do (unset it");
    setup.hub.state().outage = Outage::of_seconds(3, 429, "retry-after: 3");
    assert!(!setup.succeed(QUANTIZE, &[]).contains("cache"));
    assert_eq!(setup.hub.state().outage.refused, 1);
}

/// After a job at the first commit, the hub gets another, in which these files have one more line break.
fn with_next_commit(changed: &[&str]) -> Setup {
    let setup = Setup::new();
    setup.succeed(QUANTIZE, &[]);
    let mut state = setup.hub.state();
    state.commit = NEXT_COMMIT;
    for (_, bytes) in state.files.iter_mut().filter(|(name, _)| changed.contains(&name.as_str())) {
        bytes.push(b'\n');
    }
    drop(state);
    setup
}

fn main_of(setup: &Setup) -> String {
    fs::read_to_string(setup.sandbox.path(CACHE).join("refs/main")).unwrap()
}

#[test]
fn only_a_job_that_went_well_moves_a_branch() {
    let setup = with_next_commit(&["config.json"]);
    for call in ["inspect owner/tiny", "quantize owner/tiny --format gguf --dry-run"] {
        assert_eq!(setup.run(call, &[]).status, Some(0));
    }
    setup.succeed(QUANTIZE, OFFLINE);
    assert_eq!(main_of(&setup), COMMIT);

    setup.hub.requests();
    assert_eq!(setup.succeed(QUANTIZE, &[]), "");
    assert!(setup.downloads().is_empty());
    assert_eq!(main_of(&setup), NEXT_COMMIT);
    setup.succeed(QUANTIZE, OFFLINE);
}

#[test]
fn a_job_that_needs_fewer_files_takes_none_from_offline_runs() {
    let smaller_job = "quantize owner/tiny -o small.safetensors";
    let setup = with_next_commit(&["tokenizer.json"]);
    let warnings = setup.run(smaller_job, &[]).stderr;
    assert!(
        warnings.contains("stays at the earlier commit") && warnings.contains("tokenizer.json"),
        "{warnings}"
    );
    setup.succeed(QUANTIZE, OFFLINE);

    // What has not changed needs no download.
    let setup = with_next_commit(&["README.md"]);
    assert_eq!(setup.run(smaller_job, &[]).stderr, "");
    assert_eq!(main_of(&setup), NEXT_COMMIT);
    setup.succeed(QUANTIZE, OFFLINE);
}
