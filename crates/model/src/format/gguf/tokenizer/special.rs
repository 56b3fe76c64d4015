//! The tokens with a role, and the chat template.

use serde_json::{Map, Value};

use super::vocabulary::Vocabulary;
use super::{Description, Style, Tokenizer, steps};
use crate::architecture::Config;
use crate::gguf;
use crate::{Model, Result};

const SETTINGS: &str = "tokenizer_config.json";
const TEMPLATE: &str = "chat_template.jinja";

/// llama.cpp stops at these by their names.
const KNOWN_ENDS: &[&str] =
    &["<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|endoftext|>", "<|end|>"];

type Object = Map<String, Value>;

pub(super) fn describe(
    model: &Model,
    config: &Config<'_>,
    tokenizer: &Tokenizer,
    style: Style,
    vocabulary: &Vocabulary,
    description: &mut Description<'_>,
) -> Result<()> {
    let [settings, map, generation] = [SETTINGS, "special_tokens_map.json", "generation_config.json"]
        .map(|name| model.json::<Object>(name).map(Option::unwrap_or_default));
    let (settings, map, generation) = (settings?, map?, generation?);
    // The tokens of a role, best source first: by name, and then by id, alone or in a list.
    let candidates = |role: &str| {
        let names = [&settings, &map].map(|file| file.get(&format!("{role}_token"))).into_iter().flatten();
        let named = names.filter_map(|token| vocabulary.id(token.as_str().or(token["content"].as_str())?));
        let ids = [&config.keys, &generation]
            .map(|file| file.get(&format!("{role}_token_id")))
            .into_iter()
            .flatten();
        let ids = ids.flat_map(|ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice));
        let ids =
            ids.filter_map(|id| id.as_f64().filter(|id| *id >= 0.0 && id.fract() == 0.0).map(|id| id as u32));
        named.chain(ids.filter(|&id| vocabulary.text(id).is_some())).collect::<Vec<_>>()
    };
    let first = |role: &str| candidates(role).first().copied();

    // The post-processor has the last word on what surrounds a text.
    let template =
        steps(&tokenizer.post_processor, "processors").into_iter().find_map(|step| step["single"].as_array());
    let special = |piece: Option<&Value>| vocabulary.id(piece?["SpecialToken"]["id"].as_str()?);
    let (opening, closing) =
        template.map_or((None, None), |pieces| (special(pieces.first()), special(pieces.last())));
    let flag = |key: &str| settings.get(key).and_then(Value::as_bool);
    let (add_bos, add_eos) = match template {
        Some(_) => (opening.is_some(), closing.is_some()),
        None => (
            flag("add_bos_token").unwrap_or(style == Style::SentencePiece),
            flag("add_eos_token") == Some(true),
        ),
    };

    let eos = closing.or(first("eos"));
    let bos = opening.or(first("bos"));
    let mut other_ends = candidates("eos");
    other_ends.sort_unstable();
    other_ends.dedup();
    other_ends
        .retain(|&id| Some(id) != eos && !vocabulary.text(id).is_some_and(|text| KNOWN_ENDS.contains(&text)));
    let roles = [
        // Where there is none, llama.cpp would take an ordinary token for it.
        ("bos", bos.or(eos)),
        ("eos", eos),
        ("eot", other_ends.first().copied()),
        ("eom", other_ends.get(1).copied()),
        ("unknown", first("unk").or_else(|| vocabulary.id(tokenizer.model.unk_token.as_ref()?))),
        ("padding", first("pad")),
    ];
    for (role, id) in roles.into_iter().filter_map(|(role, id)| Some((role, id?))) {
        description.set(&format!("tokenizer.ggml.{role}_token_id"), id);
    }
    description.set("tokenizer.ggml.add_bos_token", add_bos && bos.is_some());
    description.set("tokenizer.ggml.add_eos_token", add_eos && eos.is_some());
    if let Some(cleans) = flag("clean_up_tokenization_spaces") {
        description.set("tokenizer.ggml.clean_spaces", cleans);
    }
    if eos.is_none() {
        let warning = format!(
            "the model names no end token, so llama.cpp will stop at a wrong one; add its {SETTINGS}"
        );
        description.warnings.push(warning);
    }
    chat_templates(model, &settings, description)
}

fn chat_templates(model: &Model, settings: &Object, description: &mut Description<'_>) -> Result<()> {
    const KEY: &str = "tokenizer.chat_template";
    let mut others = Vec::new();
    match settings.get("chat_template") {
        Some(Value::String(template)) => description.set(KEY, template.as_str()),
        Some(Value::Array(list)) => {
            for (name, template) in
                list.iter().filter_map(|item| item["name"].as_str().zip(item["template"].as_str()))
            {
                let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
                description
                    .set(&if name == "default" { KEY.to_owned() } else { format!("{KEY}.{name}") }, template);
                others.extend(Some(name).filter(|name| name != "default"));
            }
        }
        _ => {}
    }
    if !others.is_empty() {
        description.set("tokenizer.chat_templates", gguf::Value::array(others.into_iter()));
    }
    if let Some(bytes) = model.companion(TEMPLATE)? {
        let text = str::from_utf8(bytes)
            .map_err(|error| model.invalid(TEMPLATE, format_args!("{error}; save it as UTF-8")))?;
        description.set(KEY, text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    }
    if !description.metadata.contains_key(KEY) {
        let warning = "the model has no chat template, so llama.cpp can complete text with it, but not chat as it was trained to";
        description.warnings.push(warning.to_owned());
    }
    Ok(())
}
