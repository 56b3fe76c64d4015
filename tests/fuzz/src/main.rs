//! Runs the target that `FEWBITS_TARGET` names, after writing its seeds into the folder `FEWBITS_CORPUS`.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use fewbits_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FEWBITS_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("FEWBITS_TARGET names a target")
});

libfuzzer_sys::fuzz_target!(
    init: if let Some(corpus) = env::var_os("FEWBITS_CORPUS").map(PathBuf::from) {
        for (index, seed) in (TARGET.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{index}")), seed).expect("the corpus can be written");
        }
    },
    |input: &[u8]| {
        (TARGET.run)(input);
    }
);
