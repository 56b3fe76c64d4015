//! Peak memory. The kernel keeps one peak for all of a process's children, so this is a program of its own.

#![cfg(target_os = "linux")]

mod common;

use std::env;

use common::{Sandbox, wave};
use fewbits_model::Scheme;
use nix::sys::resource::{UsageWho, getrusage};

/// `FEWBITS_GENERATED_MB` sets the generated model's size, and `FEWBITS_MODEL` adds a real one,
/// which goes through every scheme.
#[test]
fn jobs_stay_within_128_mib() {
    let megabytes: u64 = env::var("FEWBITS_GENERATED_MB").map_or(200, |text| text.parse().unwrap());
    let sandbox = Sandbox::new();
    sandbox.model("generated.safetensors", &[("w", (megabytes * 1_000_000).div_ceil(4096))], wave);
    let real = env::var_os("FEWBITS_MODEL").map(|path| {
        std::os::unix::fs::symlink(path, sandbox.path("real.safetensors")).unwrap();
        "real"
    });
    for model in real.into_iter().chain(["generated"]) {
        let heaviest = ["nf4", "affine8", "fake8 --per-channel", "blockwise8 --nested --codebook quantile"];
        let every = Format::Fewbits.schemes().map(Scheme::name).filter(|_| model == "real");
        for scheme in every.chain(heaviest) {
            sandbox.succeed(&format!(
                "quantize {model}.safetensors -o q.safetensors --force --report --scheme {scheme}"
            ));
            sandbox.succeed("dequantize q.safetensors -o d.safetensors --force");
        }
        sandbox.succeed(&format!("compare {model}.safetensors --scheme fp4,embedding4,feedback1,fake4"));
        let mebibytes = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() / 1024;
        println!("peak so far, after the {model} model: {mebibytes} MiB");
        assert!((1..=128).contains(&mebibytes));
    }
}
