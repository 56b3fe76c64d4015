//! Files that arrive otherwise than the hub lists them.

use crate::server::{COMMIT, Substitute, WEB_PAGE};
use crate::setup::{CACHE, OFFLINE, QUANTIZE, Setup};

#[test]
fn wrong_bytes_never_reach_the_cache() {
    let setup = Setup::new();
    setup.hub.state().corrupts = true;
    setup.fail(QUANTIZE, &[], "checksum is wrong");
    setup.hub.state().corrupts = false;
    setup.succeed(QUANTIZE, &[]);
}

#[test]
fn a_file_that_changes_between_its_header_and_its_download_is_named() {
    let setup = Setup::new();
    setup.hub.state().is_changing = true;
    setup.fail(
        "quantize owner/tiny -o out.gguf --format fewbits",
        &[],
        "model.safetensors changed on the hub",
    );
    setup.succeed(QUANTIZE, &[]);
}

fn config_of(setup: &Setup) -> Vec<u8> {
    setup.sandbox.read("local/config.json")
}

fn web_page_of(size: usize) -> Vec<u8> {
    WEB_PAGE.bytes().cycle().take(size).collect()
}

#[track_caller]
fn assert_is_not_cached(setup: &Setup, substitute: Substitute, cause: &str) {
    setup.hub.state().substitute = Some(substitute);
    setup.fail(QUANTIZE, &[], cause);
    let listed = setup.hub.state().files.clone();
    assert!(setup.blobs().iter().all(|blob| listed.iter().any(|(_, bytes)| bytes == blob)));
    assert!(!setup.sandbox.path(&format!("{CACHE}/snapshots/{COMMIT}/config.json")).exists());
}

#[test]
fn a_small_file_is_held_against_gits_hash() {
    let setup = Setup::new();
    let altered = String::from_utf8(config_of(&setup)).unwrap().replace("llama", "llamb");
    assert_is_not_cached(&setup, Substitute::of("/small/config.json", altered), "checksum is wrong");
    let page = web_page_of(config_of(&setup).len());
    assert_is_not_cached(&setup, Substitute::of("/small/config.json", page), "a web page");

    setup.hub.state().substitute = None;
    setup.succeed(QUANTIZE, &[]);
}

#[test]
fn a_mirror_without_checksums_serves() {
    let setup = Setup::new();
    setup.hub.state().hides_hashes = true;
    assert_eq!(setup.succeed(QUANTIZE, &[]), "");
    setup.succeed(QUANTIZE, OFFLINE);
}

#[test]
fn without_a_checksum_a_web_page_is_still_noticed() {
    let setup = Setup::new();
    setup.hub.state().hides_hashes = true;
    for size in [config_of(&setup).len(), 5000] {
        assert_is_not_cached(&setup, Substitute::of("/small/config.json", web_page_of(size)), "a web page");
    }
}

#[test]
fn without_a_checksum_another_size_is_still_noticed() {
    let setup = Setup::new();
    setup.hub.state().hides_hashes = true;
    let longer = [config_of(&setup), b"{}".to_vec()].concat();
    let told = Substitute::of("/small/config.json", longer);
    assert_is_not_cached(&setup, told.clone(), "the hub lists");
    assert_is_not_cached(&setup, Substitute { tells_length: false, ..told.clone() }, "more arrives");
    assert_is_not_cached(&setup, Substitute { tells_length: false, body: b"{}".to_vec(), ..told }, "fewer");
}

#[test]
fn a_web_page_that_another_tool_has_cached_is_replaced() {
    let setup = Setup::new();
    setup.succeed(QUANTIZE, &[]);
    let cached = format!("{CACHE}/snapshots/{COMMIT}/config.json");
    setup.sandbox.write(&cached, web_page_of(config_of(&setup).len()));
    setup.succeed(QUANTIZE, &[]);
    assert_eq!(setup.sandbox.read(&cached), config_of(&setup));
}
