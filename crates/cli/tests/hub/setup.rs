//! The command, with a stand-in for the hub and a cache of its own.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use fewbits_tiny::{Sizes, Tiny};

use crate::common::{Outcome, Sandbox};
use crate::server::{Hub, Request};

pub const QUANTIZE: &str = "quantize owner/tiny -o out.gguf --force";
pub const CACHE: &str = "home/hub/models--owner--tiny";
pub const OFFLINE: &[(&str, &str)] = &[("HF_HUB_OFFLINE", "1")];

/// Where a download of the weights breaks.
pub const CUT: usize = 300_000;

pub struct Setup {
    pub sandbox: Sandbox,
    pub hub: Hub,
}

impl Setup {
    pub fn new() -> Self {
        Self::sized(Sizes { inner: 256, ..Sizes::TINY })
    }

    pub fn sized(sizes: Sizes) -> Self {
        let sandbox = Sandbox::new();
        let model = Tiny::sized("llama", sizes);
        sandbox.tiny("local", &model);
        sandbox.succeed("quantize local -o expected.gguf --name owner/tiny");
        let others = ["pytorch_model.bin", "onnx/model.safetensors", "README.md", "../outside/config.json"];
        let files = model.files().into_iter().chain(others.map(|name| (name.to_owned(), vec![b'x'; 9])));
        Self { sandbox, hub: Hub::new(files.collect()) }
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.command(arguments);
        command.env_clear().env("HF_ENDPOINT", &self.hub.endpoint).env("HF_HOME", self.sandbox.path("home"));
        command
    }

    pub fn run(&self, arguments: &str, variables: &[(&str, &str)]) -> Outcome {
        Outcome::of(self.command(arguments).envs(variables.iter().copied()))
    }

    pub fn start(&self, arguments: &str, variables: &[(&str, &str)]) -> Child {
        let mut command = self.command(arguments);
        command.envs(variables.iter().copied()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Returns once the job has the weights up to [`CUT`], and waits in vain for more.
    pub fn start_stalled(&self, variables: &[(&str, &str)]) -> Child {
        self.hub.state().cut = Some(CUT);
        let job = self.start(QUANTIZE, variables);
        wait_until(|| self.blobs().iter().any(|blob| blob.len() == CUT));
        job
    }

    /// Waits for a job to write the expected file. Returns the warnings.
    #[track_caller]
    pub fn finish(&self, job: Child) -> String {
        let output = job.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{stderr}");
        assert!(self.sandbox.read("out.gguf") == self.sandbox.read("expected.gguf"));
        fs::remove_file(self.sandbox.path("out.gguf")).unwrap();
        stderr
    }

    /// The contents of all that the cache holds, whole or not.
    pub fn blobs(&self) -> Vec<Vec<u8>> {
        let entries = fs::read_dir(self.sandbox.path(CACHE).join("blobs")).into_iter().flatten().flatten();
        entries.filter_map(|blob| fs::read(blob.path()).ok()).collect()
    }

    /// Returns the warnings.
    #[track_caller]
    pub fn succeed(&self, arguments: &str, variables: &[(&str, &str)]) -> String {
        self.finish(self.start(arguments, variables))
    }

    #[track_caller]
    pub fn fail(&self, arguments: &str, variables: &[(&str, &str)], cause: &str) {
        let Outcome { status, stderr, .. } = self.run(arguments, variables);
        assert!(status == Some(1) && stderr.contains(cause), "`{stderr}` lacks `{cause}`");
        assert!(!self.sandbox.path("out.gguf").exists());
    }

    pub fn downloads(&self) -> Vec<Request> {
        let is_download =
            |request: &Request| ["/large/", "/small/"].iter().any(|start| request.path.starts_with(start));
        self.hub.requests().into_iter().filter(is_download).collect()
    }
}

/// Fails long before the command would give up on the hub by itself.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60));
        thread::sleep(Duration::from_millis(10));
    }
}
