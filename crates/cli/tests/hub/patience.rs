//! A hub that is busy, silent or cut off.

use std::io::{BufRead, BufReader};
use std::process::Child;

use crate::server::{Outage, Substitute, WEB_PAGE};
use crate::setup::{CUT, QUANTIZE, Setup, wait_until};

/// Returns once the job has printed a line with these words.
#[track_caller]
fn await_words(job: &mut Child, words: &str) {
    let mut lines = BufReader::new(job.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(words)), "it never said `{words}`");
}

/// That since the requests were last looked at, only the rest of the weights has been fetched.
#[track_caller]
fn assert_went_on_at_the_cut(setup: &Setup) {
    let size = setup.hub.state().files[0].1.len();
    let ranges: Vec<_> = setup.downloads().into_iter().map(|request| request.range).collect();
    assert_eq!(ranges, [Some((CUT, size))]);
}

/// Ends the stalled connection. From then on, the hub answers as `outage` says.
fn break_off(setup: &Setup, outage: Outage) {
    let mut state = setup.hub.state();
    state.requests.clear();
    state.outage = outage;
    state.cut = None;
    state.stalled.clear();
}

fn survives_a_cut_of(seconds: u64) {
    let setup = Setup::new();
    let job = setup.start_stalled(&[]);
    break_off(&setup, Outage::of_seconds(seconds, Outage::NO_ANSWER, ""));
    let warnings = setup.finish(job);
    assert!(warnings.contains("cannot be reached") && warnings.contains("waiting"), "{warnings}");
    assert_went_on_at_the_cut(&setup);
}

#[test]
fn a_job_survives_a_short_cut() {
    survives_a_cut_of(4);
}

#[test]
#[ignore = "takes over a minute"]
fn a_job_survives_a_cut_of_a_minute() {
    survives_a_cut_of(60);
}

#[test]
fn a_download_waits_as_long_as_retry_after_says() {
    let setup = Setup::new();
    let job = setup.start_stalled(&[]);
    break_off(&setup, Outage::of_seconds(3, 429, "retry-after: 3"));
    let warnings = setup.finish(job);
    assert!(warnings.contains("429") && warnings.contains("waiting 3 s, as it asks"), "{warnings}");
    assert_eq!(setup.hub.state().outage.refused, 1);
    assert_went_on_at_the_cut(&setup);
}

#[test]
fn a_listing_waits_for_the_end_of_a_rate_limit() {
    let setup = Setup::new();
    setup.hub.state().outage = Outage::of_seconds(2, 429, "ratelimit: \"api\";r=0;t=2");
    assert!(setup.succeed(QUANTIZE, &[]).contains("waiting 2 s, as it asks"));
    assert_eq!(setup.hub.state().outage.refused, 1);
}

#[test]
fn too_long_a_wait_is_refused_and_the_next_run_goes_on() {
    let setup = Setup::new();
    let job = setup.start_stalled(&[]);
    break_off(&setup, Outage::of_seconds(3600, 429, "retry-after: 3600"));
    let stderr = String::from_utf8(job.wait_with_output().unwrap().stderr).unwrap();
    assert!(stderr.contains("300000 of") && stderr.contains("asks for a wait of 60 minutes"), "{stderr}");

    break_off(&setup, Outage::default());
    setup.succeed(QUANTIZE, &[]);
    assert_eq!(setup.downloads().last().unwrap().range.unwrap().0, CUT);
}

#[test]
fn a_web_page_in_the_middle_of_a_download_does_not_spoil_it() {
    let setup = Setup::new();
    let job = setup.start_stalled(&[]);
    setup.hub.state().substitute = Some(Substitute::of("/resolve/", WEB_PAGE.repeat(10_000)));
    break_off(&setup, Outage::default());
    wait_until(|| !setup.hub.requests().is_empty());
    setup.hub.state().substitute = None;
    setup.finish(job);
    assert_went_on_at_the_cut(&setup);
}

fn retries_a_stall(variables: &[(&str, &str)], words: &str) {
    let setup = Setup::new();
    let job = setup.start_stalled(variables);
    setup.hub.requests();
    setup.hub.state().cut = None;
    let warnings = setup.finish(job);
    assert!(warnings.contains(words), "{warnings}");
    assert_went_on_at_the_cut(&setup);
}

#[test]
fn a_stall_is_told_of_and_retried() {
    retries_a_stall(&[("HF_HUB_DOWNLOAD_TIMEOUT", "3")], "has sent nothing for 3 s; waiting");
}

#[test]
#[ignore = "takes over half a minute"]
fn by_default_half_a_minute_is_a_stall() {
    retries_a_stall(&[], "has sent nothing for 30 s; waiting");
}

#[test]
fn a_header_too_goes_on_where_it_broke() {
    let setup = Setup::new();
    setup.hub.state().cut = Some(100);
    let job = setup.start(QUANTIZE, &[]);
    wait_until(|| !setup.hub.state().stalled.is_empty());
    break_off(&setup, Outage::default());
    setup.finish(job);
    assert_eq!(setup.downloads()[0].range.unwrap().0, 100);
}

#[test]
fn a_host_that_has_never_answered_gets_a_few_tries() {
    let setup = Setup::new();
    setup.hub.state().outage = Outage::lasting(Outage::NO_ANSWER);
    setup.fail(QUANTIZE, &[], "cannot be reached");
    assert!(setup.hub.requests().len() <= 4);
}

#[cfg(unix)]
#[track_caller]
fn interrupt(setup: &Setup, mut job: Child) {
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    kill(Pid::from_raw(job.id() as i32), Signal::SIGINT).unwrap();
    wait_until(|| job.try_wait().unwrap().is_some());
    let output = job.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(output.stderr, b"error: interrupted; nothing was written\n");
    assert!(
        setup.sandbox.names().iter().all(|name| ["expected.gguf", "home", "local"].contains(&name.as_str()))
    );
}

#[test]
#[cfg(unix)]
fn a_wait_can_be_interrupted() {
    let setup = Setup::new();
    setup.hub.state().outage = Outage::of_seconds(500, 503, "retry-after: 500");
    let mut job = setup.start(QUANTIZE, &[]);
    await_words(&mut job, "waiting 9 minutes");
    interrupt(&setup, job);
}

#[test]
#[cfg(unix)]
fn a_stalled_download_can_be_interrupted_and_goes_on_later() {
    let setup = Setup::new();
    interrupt(&setup, setup.start_stalled(&[("HF_HUB_DOWNLOAD_TIMEOUT", "500")]));
    break_off(&setup, Outage::default());
    setup.succeed(QUANTIZE, &[]);
    assert_eq!(setup.downloads().last().unwrap().range.unwrap().0, CUT);
}

#[test]
fn two_jobs_share_one_download() {
    let setup = Setup::new();
    let first = setup.start_stalled(&[]);
    let mut second = setup.start("quantize owner/tiny -o second.gguf", &[]);
    await_words(&mut second, "another job is downloading model.safetensors");
    break_off(&setup, Outage::default());

    setup.finish(first);
    assert!(second.wait().unwrap().success());
    assert!(setup.sandbox.read("second.gguf") == setup.sandbox.read("expected.gguf"));
    assert_went_on_at_the_cut(&setup);
}

#[test]
fn a_hub_without_ranges_is_borne() {
    let setup = Setup::new();
    setup.hub.state().ignores_ranges = true;
    setup.succeed(QUANTIZE, &[]);
}
