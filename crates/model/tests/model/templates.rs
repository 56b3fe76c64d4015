//! Chat templates, in each form that transformers has saved them in.

use fewbits_model::Format;
use fewbits_tiny::Tiny;
use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = "tokenizer_config.json";
const FILE: &str = "chat_template.jinja";
const TOOLS: &str = "additional_chat_templates/tool_use.jinja";

#[test]
fn named_templates_give_one_file_from_a_list_and_from_a_folder() {
    let list = json!([{"name": "default", "template": "a"}, {"name": "tool_use", "template": "b"}]);
    let listed = to_gguf(&Tiny::new("llama").with(SETTINGS, "/chat_template", list)).unwrap().0;
    let in_files = with_text(with_text(Tiny::new("llama"), FILE, "a"), TOOLS, "b");
    let keyed = Tiny::new("llama").with(SETTINGS, "/chat_template", json!({"default": "a", "tool_use": "b"}));
    assert!(to_gguf(&in_files).unwrap().0 == listed && to_gguf(&keyed).unwrap().0 == listed);
    assert_eq!(key(&listed, "tokenizer.chat_template.tool_use").unwrap(), "b");
    assert_eq!(checkpoint(&in_files)[TOOLS], b"b");
}

#[test]
fn a_processors_template_counts_only_where_there_is_no_other() {
    let model = Tiny::new("llama").with("chat_template.json", "/chat_template", "p");
    assert_eq!(gguf_keys(&model, ["tokenizer.chat_template"]), ["{{ messages }}"]);
    assert_eq!(
        gguf_keys(&model.with(SETTINGS, "/chat_template", Value::Null), ["tokenizer.chat_template"]),
        ["p"]
    );
}

#[test]
fn a_damaged_template_is_left_out_in_both_formats() {
    for (text, cause) in
        [(" \n", "empty"), ("<!doctype html>{{", "web page"), ("version https://git-lfs", "LFS")]
    {
        for file in [FILE, TOOLS] {
            let damaged = with_text(Tiny::new("llama"), file, text);
            for format in RUNTIME_FORMATS {
                assert!(
                    to_format(&damaged, format).unwrap().0
                        == to_format(&Tiny::new("llama"), format).unwrap().0
                );
                assert_only_warning(&damaged, format, &[file, "left out", cause]);
            }
        }
    }
    assert_quiet(&with_text(Tiny::new("llama"), FILE, "<s>{{ messages }}"), Format::Gguf);
}
