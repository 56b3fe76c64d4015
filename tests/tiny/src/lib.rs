//! Generated models of each architecture, in the files that transformers saves. Nothing here uses fewbits, and
//! every byte is the same on every target.

mod gguf;
pub mod onnx;
mod shapes;
mod tensors;

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Map, Value, json};

pub use gguf::{GgufFile, imatrix, imatrix_of_experts};
pub use shapes::Sizes;

/// The values of `model_type` that have a model here: one for each family.
#[rustfmt::skip]
pub const ARCHITECTURES: [&str; 29] = [
    "llama", "mistral", "ministral3", "mixtral",
    "qwen2", "qwen2_moe", "qwen2_vl_text", "qwen2_5_vl_text",
    "qwen3", "qwen3_moe", "qwen3_vl_text", "qwen3_vl_moe_text", "qwen3_5_text", "qwen3_5_moe_text",
    "gemma2", "gemma3_text", "gemma4_text", "gemma4_unified_text",
    "granite", "granitemoehybrid", "phi3", "olmo2", "olmo3", "lfm2", "smollm3", "gpt2",
    "bert", "roberta", "xlm-roberta",
];

const ADAPTER_CONFIG: &str = "adapter_config.json";

/// A tensor's values repeat after so many, which no row, block or chunk divides.
const PERIOD: usize = 65_521;

/// A model, to be changed at will before it is written.
#[derive(Clone)]
pub struct Tiny {
    /// The shape of each tensor.
    pub tensors: BTreeMap<String, Vec<usize>>,
    /// The type and the bytes of those that are not BF16 with generated values.
    pub contents: BTreeMap<String, (&'static str, Vec<u8>)>,
    /// The files beside the weights.
    pub texts: BTreeMap<String, String>,
}

impl Tiny {
    /// With [`Sizes::TINY`].
    pub fn new(model_type: &str) -> Self {
        Self::sized(model_type, Sizes::TINY)
    }

    /// One of [`ARCHITECTURES`].
    pub fn sized(model_type: &str, sizes: Sizes) -> Self {
        let settings = json!({"eos_token": "<|end|>", "chat_template": "{{ messages }}"});
        let texts = [
            ("config.json", sizes.config(model_type).to_string()),
            ("tokenizer.json", tokenizer(sizes.vocabulary)),
            ("tokenizer_config.json", settings.to_string()),
        ];
        let texts = texts.map(|(name, text)| (name.to_owned(), text)).into();
        Self { tensors: tensors::of(model_type, sizes), contents: BTreeMap::new(), texts }
    }

    /// A LoRA adapter on all matrices of this model's layers, as PEFT saves it. Its scale is 2.
    pub fn adapter(&self, rank: usize) -> Self {
        let mut tensors = BTreeMap::new();
        for (name, shape) in self.tensors.iter().filter(|(name, _)| name.contains("layers.")) {
            if let (Some(module), &[outputs, inputs]) = (name.strip_suffix(".weight"), &shape[..]) {
                tensors.insert(format!("base_model.model.{module}.lora_A.weight"), vec![rank, inputs]);
                tensors.insert(format!("base_model.model.{module}.lora_B.weight"), vec![outputs, rank]);
            }
        }
        let config =
            json!({"peft_type": "LORA", "r": rank, "lora_alpha": 2 * rank, "base_model_name_or_path": null});
        Self {
            tensors,
            contents: BTreeMap::new(),
            texts: [(ADAPTER_CONFIG.to_owned(), config.to_string())].into(),
        }
    }

    /// That of the file with its tensors.
    pub fn weights_name(&self) -> &'static str {
        let is_adapter = self.texts.contains_key(ADAPTER_CONFIG) && !self.texts.contains_key("config.json");
        if is_adapter { "adapter_model.safetensors" } else { "model.safetensors" }
    }

    /// Such a model has no checkpoint for transformers.
    pub fn has_experts(&self) -> bool {
        self.tensors.keys().any(|name| name.contains(".experts."))
    }

    /// Sets the value at a JSON pointer, such as `/model/merges`, whose last key may be new.
    #[must_use]
    pub fn with(mut self, file: &str, pointer: &str, value: impl Into<Value>) -> Self {
        let text = self.texts.entry(file.to_owned()).or_insert_with(|| "{}".to_owned());
        let mut json: Value = serde_json::from_str(text).expect("the file is JSON");
        let (parent, key) = pointer.rsplit_once('/').expect("a pointer starts with a slash");
        json.pointer_mut(parent).expect("the parent exists")[key] = value.into();
        *text = json.to_string();
        self
    }

    /// Sets a key of `config.json`.
    #[must_use]
    pub fn configured(self, key: &str, value: impl Into<Value>) -> Self {
        self.with("config.json", &format!("/{key}"), value)
    }

    /// Gives a tensor these values, in F32.
    #[must_use]
    pub fn filled(mut self, tensor: &str, value: impl Fn(usize) -> f32) -> Self {
        let values = (0..self.tensors[tensor].iter().product()).flat_map(|index| value(index).to_le_bytes());
        self.contents.insert(tensor.to_owned(), ("F32", values.collect()));
        self
    }

    /// Every file with its name, and the weights first.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        let mut weights = Vec::new();
        self.write_weights(&mut weights).expect("memory takes all");
        let texts = self.texts.iter().map(|(name, text)| (name.clone(), text.clone().into_bytes()));
        [(self.weights_name().to_owned(), weights)].into_iter().chain(texts).collect()
    }

    /// Streams `model.safetensors`, which may be larger than memory.
    ///
    /// # Errors
    /// If `output` fails.
    pub fn write_weights(&self, output: &mut impl Write) -> io::Result<()> {
        let mut header = Map::new();
        let mut end = 0;
        for (name, shape) in &self.tensors {
            let generated = ("BF16", 2 * shape.iter().product::<usize>());
            let (dtype, size) =
                self.contents.get(name).map_or(generated, |(dtype, bytes)| (dtype, bytes.len()));
            header.insert(
                name.clone(),
                json!({"dtype": dtype, "shape": shape, "data_offsets": [end, end + size]}),
            );
            end += size;
        }
        let header = serde_json::to_vec(&header)?;
        output.write_all(&[&(header.len() as u64).to_le_bytes()[..], &header].concat())?;
        for (name, shape) in &self.tensors {
            if let Some((_, bytes)) = self.contents.get(name) {
                output.write_all(bytes)?;
                continue;
            }
            // A tensor keeps its values when its name loses its prefix.
            let seed = name
                .trim_start_matches("model.")
                .bytes()
                .fold(0, |seed: u32, byte| seed.rotate_left(5) ^ u32::from(byte));
            let count: usize = shape.iter().product();
            let period = weights(seed, count.min(PERIOD)).into_iter();
            let period: Vec<u8> =
                period.flat_map(|value| ((value.to_bits() >> 16) as u16).to_le_bytes()).collect();
            for start in (0..count).step_by(PERIOD) {
                output.write_all(&period[..2 * PERIOD.min(count - start)])?;
            }
        }
        Ok(())
    }
}

/// Values around zero, of which a few are large.
pub fn weights(seed: u32, count: usize) -> Vec<f32> {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / 16_777_216.0 - 0.5
    };
    (0..count).map(|_| (next() + next()) * next() * 0.5).collect()
}

/// Byte-level BPE over the digits: token `id` is `id + 1` in digits from 1 to 9, and the last one is `<|end|>`.
fn tokenizer(vocabulary: usize) -> String {
    fn token(number: usize) -> String {
        if number == 0 {
            String::new()
        } else {
            format!("{}{}", token((number - 1) / 9), (number - 1) % 9 + 1)
        }
    }
    let mut tokens = String::new();
    let mut merges = String::new();
    for number in 1..vocabulary {
        let text = token(number);
        tokens += &format!(r#","{text}":{}"#, number - 1);
        let (front, last) = text.split_at(text.len() - 1);
        if !front.is_empty() {
            merges += &format!(r#",["{front}","{last}"]"#);
        }
    }
    let added = json!([{"id": vocabulary - 1, "content": "<|end|>", "special": true}]);
    let splitter = json!({"type": "ByteLevel", "add_prefix_space": false, "use_regex": true});
    let model = format!(
        r#"{{"type":"BPE","vocab":{{{}}},"merges":[{}]}}"#,
        &tokens[1..],
        merges.trim_start_matches(',')
    );
    format!(r#"{{"added_tokens":{added},"normalizer":null,"pre_tokenizer":{splitter},"model":{model}}}"#)
}
