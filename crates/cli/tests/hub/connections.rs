//! Weights that are large enough to come over several connections, and to be encoded meanwhile.

use std::ops::Range;

use fewbits_tiny::Sizes;

use crate::setup::{QUANTIZE, Setup, wait_until};

fn setup() -> Setup {
    let setup = Setup::sized(Sizes { layers: 3, hidden: 256, inner: 3840, ..Sizes::TINY });
    assert!(size_of_weights(&setup) > 16 << 20);
    setup
}

fn size_of_weights(setup: &Setup) -> usize {
    setup.hub.state().files[0].1.len()
}

/// Those of the weights that were asked for at a path with `part` in it, the header aside.
fn ranges(setup: &Setup, part: &str) -> Vec<Range<usize>> {
    let state = setup.hub.state();
    let requests = state.requests.iter().filter(|request| request.path.ends_with(".safetensors"));
    let asked = requests.filter(|request| request.path.contains(part)).filter_map(|request| request.range);
    let mut ranges: Vec<_> =
        asked.map(|(start, end)| start..end).filter(|range| range.end > 100_000).collect();
    ranges.sort_by_key(|range| range.start);
    ranges
}

fn go_on(setup: &Setup) {
    let mut state = setup.hub.state();
    state.cut = None;
    state.stalled.clear();
}

#[test]
fn each_byte_is_fetched_once_and_the_hub_is_asked_once() {
    let setup = setup();
    assert_eq!(setup.succeed(QUANTIZE, &[]), "");
    let fetched = ranges(&setup, "/large/");
    assert!(fetched.len() > 4 && fetched.windows(2).all(|pair| pair[0].end == pair[1].start), "{fetched:?}");
    assert_eq!(ranges(&setup, "/resolve/"), fetched[..1]);
}

#[test]
fn later_stretches_are_asked_for_while_the_first_is_under_way() {
    let setup = setup();
    let job = setup.start_stalled(&[]);
    wait_until(|| setup.hub.state().stalled.len() >= 4);
    go_on(&setup);
    setup.finish(job);
}

#[test]
fn the_output_grows_before_the_download_is_over() {
    let setup = setup();
    let cut = size_of_weights(&setup) * 2 / 3;
    setup.hub.state().cut = Some(cut);
    let job = setup.start(QUANTIZE, &[]);
    let is_long = |name: &str| setup.sandbox.path(name).metadata().is_ok_and(|file| file.len() > 1 << 20);
    let is_growing = |name: &String| name.ends_with(".partial") && is_long(name);
    wait_until(|| !setup.hub.state().stalled.is_empty() && setup.sandbox.names().iter().any(is_growing));
    go_on(&setup);
    setup.finish(job);
}

#[test]
fn an_address_that_has_expired_is_asked_for_again() {
    let setup = setup();
    setup.hub.state().expires_addresses = true;
    assert_eq!(setup.succeed(QUANTIZE, &[]), "");
    assert!(ranges(&setup, "/resolve/").len() > 4);
}

#[test]
fn a_server_without_ranges_is_not_asked_for_each_stretch() {
    let setup = setup();
    setup.hub.state().ignores_ranges = true;
    setup.succeed(QUANTIZE, &[]);
    assert_eq!(ranges(&setup, "/large/").len(), 2);
}

#[test]
fn damage_that_stops_the_encoder_is_blamed_on_the_download() {
    let setup = setup();
    setup.hub.state().poisons = true;
    setup.fail(QUANTIZE, &[], "checksum is wrong");
    setup.hub.state().poisons = false;
    setup.succeed(QUANTIZE, &[]);
}
