//! Gives a model the tokenizer or the chat templates of another: those of an adapter, or those that the user names.

use std::sync::Arc;

use super::file_names::{TEMPLATE, TOKENIZER_CONFIG, is_of_tokenizer, is_template, is_vocabulary};
use super::model::{Companion, Model};
use super::templates::{DEFAULT_TEMPLATE, Templates};

impl Model {
    /// For a donor whose files are not among this model's.
    pub(crate) fn take_tokenizer_of(&mut self, donor: &Self) {
        let first_file = self.files.len();
        self.files.extend(donor.files.iter().cloned());
        let is_taken = |name: &str| is_of_tokenizer(name) || is_template(name);
        self.take_companions(donor, first_file, is_taken);
    }

    /// Takes those that `is_taken`, of a donor whose files start at `first_file` among this model's. A tokenizer or a
    /// set of templates is replaced as a whole, since parts of two would not go together. But a vocabulary that comes
    /// without settings gets this model's.
    pub(crate) fn take_companions(&mut self, donor: &Self, first_file: usize, is_taken: fn(&str) -> bool) {
        let has_any = |is_wanted: fn(&str) -> bool| donor.companions.keys().any(|name| is_wanted(name));
        let has_vocabulary = has_any(is_vocabulary);
        let has_settings = donor.has_companion(TOKENIZER_CONFIG);
        let has_template = has_any(is_template)
            || donor.config(TOKENIZER_CONFIG).is_ok_and(|settings| settings.get("chat_template").is_some());
        // It would go with the settings that it is in.
        let is_at_risk = has_settings && !has_template && !self.has_companion(TEMPLATE);
        if let Some(template) = self.default_template().filter(|_| is_at_risk) {
            self.add_template(&template);
        }

        let is_replaced = |name: &str| {
            has_vocabulary && (is_vocabulary(name) || has_settings && is_of_tokenizer(name))
                || has_template && is_template(name)
        };
        let companions = Arc::make_mut(&mut self.companions);
        companions.retain(|name, _| !is_replaced(name));
        for (name, companion) in donor.companions.iter().filter(|(name, _)| is_taken(name)) {
            companions
                .insert(name.clone(), Companion { file: first_file + companion.file, ..companion.clone() });
        }
        self.tokenizer_keys = Default::default();
    }

    /// A template in a file of its own goes before any that the settings have.
    pub(crate) fn replace_templates(&mut self, text: &str) {
        Arc::make_mut(&mut self.companions).retain(|name, _| !is_template(name));
        self.add_template(text);
        self.tokenizer_keys = Default::default();
    }

    fn add_template(&mut self, text: &str) {
        let companion = Companion { file: self.shards[0], bytes: Ok(text.into()) };
        Arc::make_mut(&mut self.companions).insert(TEMPLATE.to_owned(), companion);
    }

    fn default_template(&self) -> Option<String> {
        Templates::of(self, &self.config(TOKENIZER_CONFIG).ok()?).ok()?.texts.remove(DEFAULT_TEMPLATE)
    }
}
