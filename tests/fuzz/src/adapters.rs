//! Adapters, and the checkpoints of bitsandbytes that they may be merged into.

use std::collections::BTreeMap;

use fewbits_model::{Model, Opener, Plan, Recipe, Restore, SourceFile};
use fewbits_tiny::{Sizes, Tiny};
use serde_json::json;

use crate::files::run;

const SIZES: Sizes = Sizes { layers: 1, hidden: 8, inner: 2, vocabulary: 14, experts: 2 };
const FAMILIES: [&str; 4] = ["qwen2", "gpt2", "qwen3_moe", "gemma2"];
const MAX_VALUES: usize = 256;

type Shapes = BTreeMap<String, Vec<usize>>;

fn shapes_in(json: &[u8]) -> Option<Shapes> {
    let is_small = |shape: &Vec<usize>| {
        shape.len() <= 4
            && shape.iter().all(|&extent| extent <= MAX_VALUES)
            && shape.iter().product::<usize>() <= MAX_VALUES
    };
    serde_json::from_slice::<Shapes>(json).ok().filter(|shapes| shapes.values().all(is_small))
}

/// The input is the shapes of its tensors as JSON, a zero, and its config. It is tried on several bases.
pub fn adapter(input: &[u8]) -> bool {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let Some(tensors) = parts.next().and_then(shapes_in) else { return false };
    let (_, weights) = Tiny { tensors, ..Tiny::sized("gpt2", SIZES).adapter(1) }.files().remove(0);
    let own = [
        ("adapter_model.safetensors", &weights[..]),
        ("adapter_config.json", parts.next().unwrap_or_default()),
    ];
    let merges_into = |family: &&str| {
        let base = Tiny::sized(family, SIZES).files();
        let files = Vec::from_iter(base.iter().map(|(name, bytes)| (&name[..], &bytes[..])).chain(own));
        let listed = files.iter().map(|(name, bytes)| SourceFile::new(*name, bytes.len() as u64));
        let contents = Vec::from_iter(files.iter().map(|&(_, bytes)| bytes));
        let model = Opener::folder(listed.collect()).and_then(|opener| opener.read_from(&contents));
        run(model.and_then(|model| Plan::quantize(&model, &Recipe::new().scheme("f32"))), &contents).is_some()
    };
    FAMILIES.into_iter().filter(merges_into).count() > 0
}

pub fn adapter_seeds() -> Vec<Vec<u8>> {
    let seed = |module: &str, keys: &[(&str, &[usize])], mut config: serde_json::Value| {
        config["peft_type"] = "LORA".into();
        let shapes = BTreeMap::from_iter(
            keys.iter().map(|(key, shape)| (format!("base_model.model.{module}.{key}"), shape)),
        );
        format!("{}\0{config}", json!(shapes)).into_bytes()
    };
    let [a, b, lengths] = ["lora_A.weight", "lora_B.weight", "lora_magnitude_vector"];
    let patterns = json!({"alpha_pattern": {"[qk]_proj": 3}, "use_rslora": true});
    let tokens = json!({"trainable_token_indices": [3, 1]});
    vec![
        seed(
            "model.layers.0.self_attn.q_proj",
            &[(a, &[2, 8]), (b, &[8, 2]), ("lora_B.bias", &[8])],
            patterns,
        ),
        seed(
            "transformer.h.0.mlp.c_fc",
            &[(a, &[1, 8]), (b, &[2, 1]), (lengths, &[2])],
            json!({"use_dora": true}),
        ),
        seed("model.layers.0.mlp.experts", &[(a, &[4, 2]), (b, &[8, 4])], json!({})),
        seed(
            "model.embed_tokens",
            &[("lora_embedding_A", &[1, 14]), ("lora_embedding_B", &[8, 1])],
            json!({}),
        ),
        seed(
            "model.embed_tokens",
            &[("token_adapter.trainable_tokens_delta", &[2, 8]), ("weight", &[16, 8])],
            tokens,
        ),
    ]
}

/// The input is the state of a weight of 32 values in two blocks. It is tried with plain scales and with nested ones.
pub fn bitsandbytes(state: &[u8]) -> bool {
    let decodes = |scales: &(&'static str, usize)| {
        let mut model = Tiny { tensors: Shapes::new(), contents: BTreeMap::new(), texts: BTreeMap::new() };
        let parts = [
            ("", "U8", 16, vec![0x3c; 16]),
            (".absmax", scales.0, 2, vec![0x3c; 2 * scales.1]),
            (".nested_absmax", "F32", 1, vec![0x3c; 4]),
            (".nested_quant_map", "F32", 256, vec![0x3c; 1024]),
            (".quant_state.bitsandbytes__nf4", "U8", state.len(), state.to_vec()),
        ];
        for (ending, dtype, count, bytes) in parts {
            model.tensors.insert(format!("a.weight{ending}"), vec![count]);
            model.contents.insert(format!("a.weight{ending}"), (dtype, bytes));
        }
        let (name, file) = model.files().remove(0);
        run(
            Model::from_bytes(&name, &file).and_then(|model| Plan::dequantize(&model, &Restore::new())),
            &[&file],
        )
        .is_some()
    };
    [("F32", 4), ("U8", 1)].into_iter().filter(decodes).count() > 0
}

pub fn bitsandbytes_seeds() -> Vec<Vec<u8>> {
    let plain = r#""quant_type": "nf4", "blocksize": 16, "dtype": "bfloat16", "shape": [4, 8]"#;
    let nested = r#""nested_blocksize": 256, "nested_offset": 0.5"#;
    vec![format!("{{{plain}}}").into_bytes(), format!("{{{plain}, {nested}}}").into_bytes()]
}
