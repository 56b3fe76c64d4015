//! Signals, full disks and links.

#![cfg(unix)]

mod common;

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use common::{Outcome, Sandbox, wave};
use fewbits_tiny::Tiny;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// Starts to replace `q.safetensors` from a sparse source of 64 GiB, and returns once it is writing.
fn start_long_job(sandbox: &Sandbox) -> Child {
    start_long_job_by(sandbox, sandbox.command(""))
}

/// `command` is ours, or one that runs it.
fn start_long_job_by(sandbox: &Sandbox, mut command: Command) -> Child {
    let bytes = 1_u64 << 36;
    let rows = bytes / 4096;
    let header = format!(r#"{{"w":{{"dtype":"F32","shape":[{rows},1024],"data_offsets":[0,{bytes}]}}}}"#);
    sandbox.write("m.safetensors", [&(header.len() as u64).to_le_bytes()[..], header.as_bytes()].concat());
    source(sandbox).set_len(8 + header.len() as u64 + bytes).unwrap();
    sandbox.write("q.safetensors", "earlier");
    let mut job = command
        .args(["quantize", "m.safetensors", "-o", "q.safetensors", "--force"])
        .current_dir(sandbox.path(""))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    while sandbox.names().len() < 3 {
        assert_eq!(job.try_wait().unwrap(), None);
        std::thread::yield_now();
    }
    job
}

fn source(sandbox: &Sandbox) -> File {
    File::options().write(true).open(sandbox.path("m.safetensors")).unwrap()
}

#[track_caller]
fn assert_fails_cleanly(sandbox: &Sandbox, job: Child, cause: &str) {
    let output = job.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && stderr.contains(cause), "{:?}: {stderr}", output.status);
    assert_eq!(sandbox.names(), ["m.safetensors", "q.safetensors"]);
    assert_eq!(sandbox.read("q.safetensors"), b"earlier");
}

#[test]
fn an_interrupted_job_leaves_nothing() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let sandbox = Sandbox::new();
        let job = start_long_job(&sandbox);
        kill(Pid::from_raw(job.id() as i32), signal).unwrap();
        assert_fails_cleanly(&sandbox, job, "interrupted");
    }
}

#[test]
fn under_nohup_a_hang_up_does_not_end_the_job() {
    let sandbox = Sandbox::new();
    let mut nohup = Command::new("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_fewbits")).stdout(Stdio::null());
    let job = start_long_job_by(&sandbox, nohup);
    let draft = sandbox.path(&sandbox.names()[0]);
    let written = || draft.metadata().expect("the job has ended").len();

    kill(Pid::from_raw(job.id() as i32), Signal::SIGHUP).unwrap();
    // Far more than the steps that are under way when a job is cancelled.
    let enough = written() + (1 << 25);
    while written() < enough {
        std::thread::sleep(Duration::from_millis(5));
    }
    kill(Pid::from_raw(job.id() as i32), Signal::SIGTERM).unwrap();
    assert_fails_cleanly(&sandbox, job, "interrupted");
}

#[test]
fn a_killed_job_leaves_the_output_and_nothing_that_opens() {
    let sandbox = Sandbox::new();
    let mut job = start_long_job(&sandbox);
    job.kill().and_then(|()| job.wait()).unwrap();
    assert_eq!(sandbox.read("q.safetensors"), b"earlier");
    sandbox.fail(&format!("inspect {}", sandbox.names()[0]), 1, ".partial");
}

#[test]
fn a_source_that_shrinks_is_named() {
    let sandbox = Sandbox::new();
    let job = start_long_job(&sandbox);
    source(&sandbox).set_len(1000).unwrap();
    assert_fails_cleanly(&sandbox, job, "m.safetensors shrank");
}

#[test]
fn a_write_that_fails_is_named() {
    let sandbox = Sandbox::new();
    sandbox.model("m.safetensors", &[("w", 4000)], wave);
    sandbox.write("q.safetensors", "earlier");
    let script = "trap '' XFSZ; ulimit -f 100; exec \"$0\" quantize m.safetensors -o q.safetensors --force";
    let mut shell = Command::new("sh");
    shell
        .args(["-c", script, env!("CARGO_BIN_EXE_fewbits")])
        .current_dir(sandbox.path(""))
        .stderr(Stdio::piped());
    assert_fails_cleanly(&sandbox, shell.spawn().unwrap(), "cannot write q.safetensors");
}

/// Runs `script` in a shell that has mounts of its own, with our command as `$0`. Not every system allows that.
#[cfg(target_os = "linux")]
fn with_own_mounts(sandbox: &Sandbox, script: &str) -> Option<Outcome> {
    let shell = |script: &str| {
        let mut command = Command::new("unshare");
        command
            .args(["-rm", "sh", "-ec", script, env!("CARGO_BIN_EXE_fewbits")])
            .current_dir(sandbox.path(""));
        command
    };
    if !shell("mount --bind . .").output().is_ok_and(|output| output.status.success()) {
        eprintln!("skipped: `unshare` cannot mount here");
        return None;
    }
    Some(Outcome::of(&mut shell(script)))
}

#[test]
#[cfg(target_os = "linux")]
fn a_mount_point_takes_the_output() {
    let sandbox = Sandbox::new();
    sandbox.tiny("tiny", &Tiny::new("llama"));
    let script = "
        mkdir -p volume/lost+found out; touch file out.gguf
        mount --bind volume out; mount --bind file out.gguf
        \"$0\" quantize tiny --format transformers -o out --scheme int8
        \"$0\" quantize tiny --format transformers -o out --force
        \"$0\" quantize tiny -o out.gguf --force";
    let Some(Outcome { status, stderr, .. }) = with_own_mounts(&sandbox, script) else { return };
    assert_eq!(status, Some(0), "{stderr}");
    assert_eq!(sandbox.names(), ["file", "out", "out.gguf", "tiny", "volume"]);
    assert!(sandbox.read("file").starts_with(b"GGUF"));

    sandbox.succeed("quantize tiny --format transformers -o expected");
    assert!(sandbox.read("volume/model.safetensors") == sandbox.read("expected/model.safetensors"));
    let count = |folder| fs::read_dir(sandbox.path(folder)).unwrap().count();
    assert_eq!(count("volume"), count("expected") + 1);
}

#[test]
fn the_working_folder_takes_the_output_and_stays() {
    let sandbox = Sandbox::new();
    sandbox.tiny("tiny", &Tiny::new("llama"));
    fs::create_dir(sandbox.path("out")).unwrap();
    let script = "for force in '' --force; do
        \"$0\" quantize ../tiny --format transformers -o . $force
        test -f config.json
    done";
    let mut shell = Command::new("sh");
    shell.args(["-ec", script, env!("CARGO_BIN_EXE_fewbits")]).current_dir(sandbox.path("out"));
    let Outcome { status, stderr, .. } = Outcome::of(&mut shell);
    assert_eq!(status, Some(0), "{stderr}");
    assert_eq!(sandbox.names(), ["out", "tiny"]);
}

#[test]
fn links_are_followed_and_never_hide_the_source() {
    let sandbox = Sandbox::new();
    sandbox.model("blobs/5af571cb", &[("w", 2)], wave);
    fs::create_dir(sandbox.path("snapshot")).unwrap();
    symlink("../blobs/5af571cb", sandbox.path("snapshot/model.safetensors")).unwrap();
    fs::hard_link(sandbox.path("blobs/5af571cb"), sandbox.path("twin.safetensors")).unwrap();
    sandbox.succeed("quantize snapshot -o q.safetensors");
    sandbox.fail("quantize snapshot -o twin.safetensors --force", 1, "is the source");
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode();
    assert_eq!(mode("q.safetensors"), mode("twin.safetensors"));
}

#[test]
fn a_snapshot_in_the_cache_gives_the_bytes_of_its_id() {
    let sandbox = Sandbox::new();
    let snapshot = "models--owner--tiny/snapshots/5af571cb";
    sandbox.tiny("модель 模型", &Tiny::new("llama"));
    fs::create_dir_all(sandbox.path(snapshot).join("onnx")).unwrap();
    for (blob, entry) in fs::read_dir(sandbox.path("модель 模型")).unwrap().map(Result::unwrap).enumerate()
    {
        sandbox.write(&format!("models--owner--tiny/blobs/{blob}"), fs::read(entry.path()).unwrap());
        symlink(format!("../../blobs/{blob}"), sandbox.path(snapshot).join(entry.file_name())).unwrap();
    }
    symlink("../../blobs/gone", sandbox.path(snapshot).join("pytorch_model.bin")).unwrap();
    sandbox.succeed(&format!("quantize {snapshot} -o cached.gguf --scheme q8_0"));
    let mut plain = sandbox.command("quantize --name owner/tiny --scheme q8_0 -o");
    assert_eq!(Outcome::of(plain.args(["ü ber.GGUF", "модель 模型"])).status, Some(0));
    assert!(sandbox.read("cached.gguf") == sandbox.read("ü ber.GGUF"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_a_failure() {
    let sandbox = Sandbox::new();
    sandbox.model("m.safetensors", &[("w", 2)], wave);
    let full = File::options().write(true).open("/dev/full").unwrap();
    let outcome = Outcome::of(sandbox.command("inspect m.safetensors").stdout(full));
    assert!(outcome.status == Some(1) && outcome.stderr.contains("No space left"), "{}", outcome.stderr);
}

#[test]
fn a_closed_standard_output_is_no_failure() {
    let sandbox = Sandbox::new();
    sandbox.model("m.safetensors", &[("w", 2)], wave);
    let (_, writer) = std::io::pipe().unwrap();
    let outcome = Outcome::of(sandbox.command("inspect m.safetensors").stdout(writer));
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
}
