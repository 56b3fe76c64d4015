//! The ways from an adapter to its base.

use fewbits_tiny::{Sizes, Tiny};

use crate::setup::{OFFLINE, Setup};

const MERGE: &str = "quantize adapter -o out.gguf --name same";

/// With an adapter that names `base`, and what that must give.
fn setup(base: &str) -> Setup {
    let setup = Setup::new();
    let adapter = Tiny::sized("llama", Sizes { inner: 256, ..Sizes::TINY }).adapter(2);
    setup.sandbox.tiny("adapter", &adapter.with("adapter_config.json", "/base_model_name_or_path", base));
    setup.sandbox.succeed("quantize adapter --base local -o expected.gguf --name same --force");
    setup
}

#[test]
fn the_base_that_it_names_comes_from_the_hub_the_cache_or_the_disk() {
    let remote = setup("owner/tiny");
    remote.succeed(MERGE, &[]);
    remote.succeed(MERGE, OFFLINE);
    let local = setup("local");
    local.succeed(MERGE, &[]);
    assert!(local.downloads().is_empty());
}

#[test]
fn a_base_that_is_not_found_is_asked_for() {
    for name in ["/content/drive/base", "owner/gone", "https://example.invalid/owner/tiny"] {
        let setup = setup(name);
        setup.fail(MERGE, &[], "with the option \"base\"");
        setup.succeed(&format!("{MERGE} --base owner/tiny"), &[]);
    }
}

#[test]
fn no_output_replaces_the_base() {
    let outcome = setup("local").run("quantize adapter -o local/model.safetensors --force", &[]);
    assert!(outcome.status == Some(1) && outcome.stderr.contains("the source"), "{}", outcome.stderr);
}
