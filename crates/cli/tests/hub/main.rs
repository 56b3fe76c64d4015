//! Model ids as sources.

#[path = "../common/mod.rs"]
mod common;
mod server;

use std::collections::BTreeSet;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use common::{Outcome, Sandbox};
use fewbits_tiny::{Sizes, Tiny};
use server::{COMMIT, Hub, Outage, Request};

const QUANTIZE: &str = "quantize owner/tiny -o out.gguf --force";
const CACHE: &str = "home/hub/models--owner--tiny";

struct Setup {
    sandbox: Sandbox,
    hub: Hub,
}

impl Setup {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let model = Tiny::sized("llama", Sizes { inner: 256, ..Sizes::TINY });
        sandbox.tiny("local", &model);
        sandbox.succeed("quantize local -o expected.gguf --name owner/tiny");
        let others = ["pytorch_model.bin", "onnx/model.safetensors", "README.md", "../outside/config.json"];
        let files = model.files().into_iter().chain(others.map(|name| (name.to_owned(), vec![b'x'; 9])));
        Self { sandbox, hub: Hub::new(files.collect()) }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.command(arguments);
        command.env_clear().env("HF_ENDPOINT", &self.hub.endpoint).env("HF_HOME", self.sandbox.path("home"));
        command
    }

    fn run(&self, arguments: &str, variables: &[(&str, &str)]) -> Outcome {
        Outcome::of(self.command(arguments).envs(variables.iter().copied()))
    }

    fn start(&self, arguments: &str) -> Child {
        self.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Returns once the job has so many bytes of the weights, and waits in vain for more.
    fn start_stalled(&self, bytes: usize) -> Child {
        self.hub.state().cut = Some(bytes);
        self.hub.state().stalls = true;
        let job = self.start(QUANTIZE);
        wait_until(|| {
            let mut blobs =
                fs::read_dir(self.sandbox.path(CACHE).join("blobs")).into_iter().flatten().flatten();
            blobs.any(|blob| blob.metadata().is_ok_and(|metadata| metadata.len() == bytes as u64))
        });
        job
    }

    /// Returns the warnings.
    #[track_caller]
    fn succeed(&self, arguments: &str, variables: &[(&str, &str)]) -> String {
        let Outcome { status, stderr, .. } = self.run(arguments, variables);
        assert_eq!(status, Some(0), "{stderr}");
        assert!(self.sandbox.read("out.gguf") == self.sandbox.read("expected.gguf"));
        fs::remove_file(self.sandbox.path("out.gguf")).unwrap();
        stderr
    }

    #[track_caller]
    fn fail(&self, arguments: &str, variables: &[(&str, &str)], cause: &str) {
        let Outcome { status, stderr, .. } = self.run(arguments, variables);
        assert!(status == Some(1) && stderr.contains(cause), "`{stderr}` lacks `{cause}`");
        assert!(!self.sandbox.path("out.gguf").exists());
    }

    fn downloads(&self) -> Vec<Request> {
        let is_download =
            |request: &Request| ["/large/", "/small/"].iter().any(|start| request.path.starts_with(start));
        self.hub.requests().into_iter().filter(is_download).collect()
    }
}

/// Fails long before the command would give up on a silent connection by itself.
#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60));
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn only_the_files_needed_are_fetched_and_only_once() {
    let setup = Setup::new();
    assert_eq!(setup.succeed(QUANTIZE, &[]), "");
    let paths: BTreeSet<String> = setup.downloads().into_iter().map(|request| request.path).collect();
    let needed = [
        "/large/model.safetensors",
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
fn a_download_goes_on_where_it_broke() {
    let setup = Setup::new();
    setup.hub.state().cut = Some(300_000);
    setup.fail(QUANTIZE, &[], "300000 of");
    setup.hub.state().cut = None;
    setup.hub.requests();
    setup.succeed(QUANTIZE, &[]);
    let size = setup.hub.state().files[0].1.len();
    assert_eq!(setup.downloads().last().unwrap().range, Some((300_000, size)));
}

#[test]
#[cfg(unix)]
fn a_stalled_download_can_be_interrupted_and_goes_on_later() {
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    let setup = Setup::new();
    let mut job = setup.start_stalled(300_000);
    kill(Pid::from_raw(job.id() as i32), Signal::SIGINT).unwrap();
    wait_until(|| job.try_wait().unwrap().is_some());
    let output = job.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(output.stderr, b"error: interrupted; nothing was written\n");
    assert_eq!(setup.sandbox.names(), ["expected.gguf", "home", "local"]);

    setup.hub.state().cut = None;
    setup.succeed(QUANTIZE, &[]);
    let (start, _) = setup.downloads().last().unwrap().range.unwrap();
    assert_eq!(start, 300_000);
}

#[test]
fn two_jobs_share_one_download() {
    let setup = Setup::new();
    let first = setup.start_stalled(300_000);
    setup.hub.requests();
    let second = setup.start("quantize owner/tiny -o second.gguf");
    // It reads the header from the hub, and then finds the weights locked.
    wait_until(|| !setup.downloads().is_empty());
    thread::sleep(Duration::from_millis(300));
    setup.hub.state().cut = None;
    setup.hub.state().stalled.clear();

    for (job, output) in [(first, "out.gguf"), (second, "second.gguf")] {
        assert!(job.wait_with_output().unwrap().status.success());
        assert!(setup.sandbox.read(output) == setup.sandbox.read("expected.gguf"));
    }
    let ranges = setup.downloads().into_iter().filter_map(|request| request.range);
    assert_eq!(ranges.filter(|&(_, end)| end > 300_000).count(), 1);
}

#[test]
fn a_busy_hub_and_one_without_ranges_are_borne() {
    let setup = Setup::new();
    setup.hub.state().outage = Outage { requests: 2, status: 429 };
    setup.hub.state().ignores_ranges = true;
    setup.succeed(QUANTIZE, &[]);
}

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

#[test]
fn each_refusal_of_a_server_is_named() {
    let setup = Setup::new();
    for (status, cause) in [(401, "set HF_TOKEN"), (404, "check the spelling"), (429, "busy or down")] {
        setup.hub.state().outage = Outage::lasting(status);
        setup.fail(QUANTIZE, &[], cause);
    }
}

#[test]
fn a_token_opens_the_gate_and_goes_to_the_hub_alone() {
    let setup = Setup::new();
    setup.hub.state().gate = Some("secret");
    setup.fail(QUANTIZE, &[], "the model is gated: accept its terms");
    setup.fail(QUANTIZE, &[("HF_TOKEN", "stale")], "check that your token");
    setup.hub.requests();
    setup.succeed(QUANTIZE, &[("HF_TOKEN", "secret")]);
    for Request { path, authorization, .. } in setup.hub.requests() {
        assert_eq!(authorization.is_none(), path.starts_with("/large/"), "{path}");
    }
    setup.sandbox.write("home/token", "secret\r\n");
    setup.succeed(QUANTIZE, &[("HF_HUB_CACHE", "elsewhere")]);
    assert!(setup.sandbox.path("elsewhere/models--owner--tiny/blobs").is_dir());
}

#[test]
fn what_is_missing_is_named() {
    let setup = Setup::new();
    setup.fail("inspect owner/other", &[], "not a file or a folder here, and the hub has no such model");
    setup.fail("inspect owner/tiny --revision v9", &[], "no such revision; check --revision");
    setup.fail("inspect owner/tiny --revision ../../x", &[], "cannot be a branch");
    setup.hub.requests();
    setup.fail("inspect owner/absent.safetensors", &[], "cannot open");
    setup.fail("inspect ./owner/tiny", &[], "cannot open");
    assert!(setup.hub.requests().is_empty());
    setup.hub.state().files.retain(|(name, _)| !name.ends_with(".safetensors"));
    setup.fail("inspect owner/tiny", &[], "pytorch_model.bin: this is a PyTorch checkpoint");
}

#[test]
fn offline_the_cache_is_used() {
    let setup = Setup::new();
    let offline = [("HF_HUB_OFFLINE", "1")];
    setup.fail(QUANTIZE, &offline, "not in the cache, and HF_HUB_OFFLINE is set");
    assert!(setup.hub.requests().is_empty());
    setup.succeed(QUANTIZE, &[]);
    setup.hub.requests();
    setup.succeed(QUANTIZE, &offline);
    assert!(setup.hub.requests().is_empty());

    setup.hub.state().outage = Outage::lasting(503);
    assert!(setup.succeed(QUANTIZE, &[]).contains("busy or down"));
    setup.fail(QUANTIZE, &[("HF_HUB_CACHE", "empty")], "if you are offline");
}
