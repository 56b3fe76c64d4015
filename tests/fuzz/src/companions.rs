//! The files beside the weights that are no JSON.

use std::sync::LazyLock;

use fewbits_model::{ChatTemplate, Opener, Plan, Recipe, SourceFile};
use fewbits_tiny::{Sizes, Tiny};

use crate::files::run;

type Files = Vec<(String, Vec<u8>)>;

/// Without a class of tokenizer, and with Llama's.
static MODELS: LazyLock<[Files; 2]> = LazyLock::new(|| {
    let model = Tiny::sized("llama", Sizes { layers: 1, hidden: 8, inner: 2, vocabulary: 14, ..Sizes::TINY });
    [model.files(), model.with("tokenizer_config.json", "/tokenizer_class", "LlamaTokenizer").files()]
});

/// With `input` as the file `name`, in place of the file `replaced`.
fn convert(model: &Files, name: &str, replaced: &str, input: &[u8], recipe: Recipe) -> bool {
    let own = model.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()));
    let files = Vec::from_iter(own.filter(|&(own, _)| own != replaced).chain([(name, input)]));
    let listed = files.iter().map(|(name, bytes)| SourceFile::new(*name, bytes.len() as u64)).collect();
    let contents = Vec::from_iter(files.iter().map(|&(_, bytes)| bytes));
    let model = Opener::folder(listed).and_then(|opener| opener.read_from(&contents));
    run(model.and_then(|model| Plan::quantize(&model, &recipe.scheme("f16"))), &contents).is_some()
}

/// The same text is also tried as a chat template, and its last line as a key with its value.
pub fn card(input: &[u8]) -> bool {
    let _ = ChatTemplate::from_file("template", input);
    let text = String::from_utf8_lossy(input);
    let (key, value) = text.lines().last().and_then(|line| line.split_once('=')).unwrap_or(("a.b", ""));
    convert(&MODELS[0], "README.md", "", input, Recipe::new().metadata(key, value))
}

pub fn card_seeds() -> Vec<Vec<u8>> {
    let nested = "---\nlicense: &a mit\ntags: [*a, 'b', {c: d}]\nbase_model:\n- a/b\nx:\n  y: |\n    z\n---\ngeneral.tags=a,b";
    vec![nested.into(), "---\r\nlanguage: en\r\n---\r\nllama.context_length=12".into()]
}

pub fn sentencepiece(input: &[u8]) -> bool {
    let outcomes = MODELS
        .each_ref()
        .map(|model| convert(model, "tokenizer.model", "tokenizer.json", input, Recipe::new()));
    outcomes.contains(&true)
}

pub fn sentencepiece_seeds() -> Vec<Vec<u8>> {
    // Protocol buffers: a field's number times 8 plus its form, of which 2 has a length.
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let piece =
        |(text, kind): (&str, u8)| field(1, &[&field(1, text.as_bytes())[..], &[3 << 3, kind]].concat());
    let pieces =
        [("<unk>", 2), ("<s>", 3), ("</s>", 3), ("<0x0A>", 6), ("a", 1), ("b", 1), ("ab", 1), ("<x>", 4)];
    // The algorithm, and field 35: byte fallback.
    let seed = |algorithm| {
        [pieces.map(piece).concat(), field(2, &[3 << 3, algorithm, 0x98, 2, 1]), field(3, &[])].concat()
    };
    vec![seed(1), seed(2)]
}
