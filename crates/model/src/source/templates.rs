//! A model's chat templates. As in transformers, those in files of their own replace all that the tokenizer's config has.

use std::collections::BTreeMap;

use serde_json::Value;

use super::config::Config;
use super::damage::describe_damage;
use super::file_names::{PROCESSOR_TEMPLATE, TEMPLATE, TOKENIZER_CONFIG, template_name};
use super::model::Model;
use crate::base::Result;

pub(crate) const DEFAULT_TEMPLATE: &str = "default";

#[derive(Default)]
pub(crate) struct Templates<'a> {
    /// By their names.
    pub texts: BTreeMap<String, String>,
    /// The files that hold something else. An output is better off without them.
    pub damaged: Vec<&'a str>,
    pub warnings: Vec<String>,
}

impl<'a> Templates<'a> {
    /// `settings` are those of `tokenizer_config.json`.
    pub fn of(model: &'a Model, settings: &Config<'_>) -> Result<Self> {
        let mut templates = Self::default();
        for file in model.companions.keys() {
            let name = if file == TEMPLATE { Some(DEFAULT_TEMPLATE) } else { template_name(file) };
            if let Some(name) = name
                && !templates.add(name, &model.text(file)?.unwrap_or_default(), file)
            {
                templates.damaged.push(file);
            }
        }
        let listed = settings.get("chat_template");
        if templates.texts.is_empty() {
            templates.add_listed(listed, TOKENIZER_CONFIG);
        }
        // Only processors read this one. It holds nothing else, so a damaged one is no reason to stop.
        if templates.texts.is_empty()
            && let Ok(processor) = model.config(PROCESSOR_TEMPLATE)
        {
            templates.add_listed(processor.get("chat_template"), PROCESSOR_TEMPLATE);
        }
        Ok(templates)
    }

    fn add_listed(&mut self, listed: Option<&Value>, file: &str) {
        let named: Vec<(Option<&str>, &Value)> = match listed {
            None => Vec::new(),
            Some(Value::Array(list)) => {
                list.iter().map(|item| (item["name"].as_str(), &item["template"])).collect()
            }
            Some(Value::Object(texts)) => {
                texts.iter().map(|(name, text)| (Some(name.as_str()), text)).collect()
            }
            Some(text) => vec![(Some(DEFAULT_TEMPLATE), text)],
        };
        for (name, text) in named {
            self.add(name.unwrap_or(DEFAULT_TEMPLATE), text.as_str().unwrap_or_default(), file);
        }
    }

    /// Returns whether the text is a template.
    fn add(&mut self, name: &str, text: &str, file: &str) -> bool {
        if let Some(damage) = describe_damage(text.as_bytes()) {
            let warning = format!("a chat template in {file} is left out, because {damage}");
            if self.warnings.last() != Some(&warning) {
                self.warnings.push(warning);
            }
            return false;
        }
        self.texts.insert(name.to_owned(), text.to_owned());
        true
    }
}
