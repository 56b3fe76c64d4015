//! The tokens that the configs name by their text, each under the key of its role.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::Result;
use crate::source::file_names::TOKEN_MAP;
use crate::source::{AddedToken, Config, Model};

pub(super) const LISTED_KEY: &str = "added_tokens_decoder";

/// In the order in which transformers adds them.
const STANDARD_ROLES: [&str; 7] = ["bos", "eos", "unk", "sep", "pad", "cls", "mask"];

/// The tokens that some classes have for those roles, unless they are given others.
const CLASS_DEFAULTS: [(&str, [&str; 7]); 4] = [
    ("BertTokenizer", ["", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"]),
    ("GemmaTokenizer", ["<bos>", "<eos>", "<unk>", "", "<pad>", "", "<mask>"]),
    ("RobertaTokenizer", ["<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"]),
    ("XLMRobertaTokenizer", ["<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"]),
];

pub(super) struct Named<'a> {
    settings: &'a Config<'a>,
    token_map: Config<'a>,
    /// transformers reads that older file only where the config lists no tokens, and then it goes first.
    map_counts: bool,
    /// Those of the class, under the same keys.
    defaults: Map<String, Value>,
}

impl<'a> Named<'a> {
    /// `settings` are those of `tokenizer_config.json`. A class's default counts if the tokenizer `has` that token.
    pub fn read(
        model: &'a Model,
        settings: &'a Config<'a>,
        class: &str,
        has: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let defaults =
            CLASS_DEFAULTS.iter().filter(|(name, _)| *name == class).flat_map(|&(_, tokens)| tokens);
        let defaults = STANDARD_ROLES.iter().zip(defaults).filter(|(_, token)| has(token));
        Ok(Self {
            settings,
            token_map: model.config(TOKEN_MAP)?,
            map_counts: settings.get(LISTED_KEY).is_none(),
            defaults: defaults.map(|(role, token)| (format!("{role}_token"), token.into())).collect(),
        })
    }

    /// What either file has for a role, the one that counts first.
    pub fn candidates(&self, role: &str) -> impl Iterator<Item = AddedToken> {
        let key = format!("{role}_token");
        [self.value(&key), self.settings.get(&key), self.token_map.get(&key)]
            .into_iter()
            .flatten()
            .filter_map(token_of)
    }

    /// Those of the roles that every tokenizer has.
    pub fn standard(&self) -> Vec<AddedToken> {
        STANDARD_ROLES.iter().filter_map(|role| token_of(self.value(&format!("{role}_token"))?)).collect()
    }

    /// Those of the roles that a model has made up. transformers goes by the order of their keys, which we do not keep.
    pub fn custom(&self) -> Vec<AddedToken> {
        let is_custom =
            |key: &str| key.strip_suffix("_token").is_some_and(|role| !STANDARD_ROLES.contains(&role));
        let mut entries: Vec<_> = self.settings.keys().iter().filter(|(key, _)| is_custom(key)).collect();
        for key in ["extra_special_tokens", "model_specific_special_tokens"] {
            entries.extend(self.value(key).and_then(Value::as_object).into_iter().flatten());
        }
        entries.sort_by_key(|&(key, _)| key);
        entries.into_iter().filter_map(|(_, token)| token_of(token)).collect()
    }

    /// Those that are special without a role. Of several lists, one counts.
    pub fn further(&self) -> Vec<AddedToken> {
        let older_key = "additional_special_tokens";
        let lists = [self.value("extra_special_tokens"), self.settings.get(older_key), self.value(older_key)];
        let list = lists.into_iter().flatten().filter_map(Value::as_array).find(|list| !list.is_empty());
        list.into_iter().flatten().filter_map(token_of).collect()
    }

    /// Even a `null` in the older file goes first.
    fn value(&self, key: &str) -> Option<&Value> {
        let in_map = self.token_map.keys().get(key).filter(|_| self.map_counts);
        let default = self.defaults.get(key).filter(|_| !self.settings.keys().contains_key(key));
        in_map.or(self.settings.get(key)).or(default)
    }
}

/// A config has a token as its text, or as an object with its flags.
fn token_of(value: &Value) -> Option<AddedToken> {
    let token = match value {
        Value::String(text) => AddedToken { content: text.clone(), ..AddedToken::default() },
        object => AddedToken::deserialize(object).ok()?,
    };
    (!token.content.is_empty()).then_some(token)
}
