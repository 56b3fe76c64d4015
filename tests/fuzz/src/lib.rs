//! What the fuzzer runs. A target panics if it finds a fault, and else tells whether its input was taken.

mod adapters;
mod companions;
mod files;
mod layouts;
mod running;

/// A parser or a packed layout.
pub struct Target {
    /// Its name for `cargo xtask fuzz`.
    pub name: &'static str,
    /// Tries one input.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that it takes.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub static TARGETS: [Target; 19] = [
    Target { name: "safetensors", run: files::safetensors, seeds: files::safetensors_seeds },
    Target { name: "fewbits", run: files::safetensors, seeds: files::fewbits_seeds },
    Target { name: "gguf", run: files::gguf, seeds: files::gguf_seeds },
    Target { name: "onnx", run: files::onnx, seeds: files::onnx_seeds },
    Target { name: "npy", run: files::npy, seeds: files::npy_seeds },
    Target { name: "tokenizer", run: files::tokenizer, seeds: files::tokenizer_seeds },
    Target { name: "card", run: companions::card, seeds: companions::card_seeds },
    Target { name: "sentencepiece", run: companions::sentencepiece, seeds: companions::sentencepiece_seeds },
    Target { name: "adapter", run: adapters::adapter, seeds: adapters::adapter_seeds },
    Target { name: "bitsandbytes", run: adapters::bitsandbytes, seeds: adapters::bitsandbytes_seeds },
    Target { name: "network", run: running::network, seeds: running::network_seeds },
    Target { name: "affine", run: layouts::affine, seeds: layouts::seeds },
    Target { name: "blockwise", run: layouts::blockwise, seeds: layouts::seeds },
    Target { name: "embedding", run: layouts::embedding, seeds: layouts::seeds },
    Target { name: "feedback", run: layouts::feedback, seeds: layouts::seeds },
    Target { name: "ggml", run: layouts::ggml, seeds: layouts::ggml_seeds },
    Target { name: "nbits", run: layouts::nbits, seeds: layouts::seeds },
    Target { name: "search", run: layouts::search, seeds: layouts::seeds },
    Target { name: "rowwise", run: layouts::rowwise, seeds: layouts::rowwise_seeds },
];

#[cfg(test)]
mod tests {
    #[test]
    fn each_target_takes_its_seeds_and_survives_changed_bytes() {
        for target in &super::TARGETS {
            let mut state = 1_u32;
            for seed in (target.seeds)() {
                assert!((target.run)(&seed), "{}: {}", target.name, seed.escape_ascii());
                for _ in 0..50 {
                    // The generator of Numerical Recipes, whose high bits choose a byte and a bit of it.
                    state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                    let mut input = seed.clone();
                    input[(state >> 8) as usize % seed.len()] ^= 1 << (state >> 29);
                    (target.run)(&input);
                }
            }
        }
    }
}
