//! What a model's card says of it: the YAML at the top of its `README.md`.

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::file_names::CARD;
use crate::base::Error;

/// Cards that list benchmark results reach a tenth of this.
const MAX_YAML_BYTES: usize = 1 << 22;
/// Of one key. A multilingual model lists some hundred languages.
const MAX_VALUES: usize = 2000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Card {
    pub license: License,
    pub languages: Vec<String>,
    pub tags: Vec<String>,
    /// By their ids.
    pub base_models: Vec<String>,
    pub datasets: Vec<String>,
    /// Why it could not be read. A model works without its card, so that stops nothing.
    pub warning: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct License {
    /// Such as `apache-2.0`, or `other` for one that goes by its name and its link.
    pub ids: Vec<String>,
    pub name: Vec<String>,
    pub link: Vec<String>,
}

impl Card {
    /// From the bytes of its file, if it has one.
    pub fn new(bytes: Result<Option<&[u8]>, Error>) -> Self {
        let bytes = bytes.map_err(|error| error.message().to_owned());
        bytes.and_then(|bytes| Self::parse(bytes.unwrap_or_default())).unwrap_or_else(|cause| {
            let warning = format!("{CARD} gives the file no licence and no tags, because {cause}");
            Self { warning: Some(warning), ..Self::default() }
        })
    }

    /// That of an adapter, once it is merged into the model of `base`. `base_id` is what its config calls that.
    pub fn over(self, base: &Self, base_id: Option<String>) -> Self {
        let or = |own: Vec<String>, other: &[String]| if own.is_empty() { other.to_vec() } else { own };
        let named = Vec::from_iter(base_id.filter(|id| is_id(id)));
        Self {
            license: if self.license == License::default() { base.license.clone() } else { self.license },
            languages: or(self.languages, &base.languages),
            tags: or(self.tags, &base.tags),
            base_models: or(or(named, &self.base_models), &base.base_models),
            datasets: self.datasets,
            warning: self.warning.or(base.warning.clone()),
        }
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut card = Self::default();
        let Some(yaml) = front_matter(bytes)? else { return Ok(card) };
        // Events, and not a tree, in which aliases could multiply.
        let mut depth = 0;
        let mut lists_deep = 0;
        let mut key = None;
        for event in Parser::new_from_str(yaml) {
            let (event, _) = event.map_err(|error| format!("its YAML is not valid: {error}"))?;
            let is_value = key.is_some();
            match event {
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    lists_deep += usize::from(depth == 1 && matches!(event, Event::SequenceStart(..)));
                    depth += 1;
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => depth -= 1,
                Event::Scalar(text, ..) if depth == 1 && !is_value => {
                    key = Some(text);
                    continue;
                }
                Event::Scalar(text, style, ..) if depth == 1 + lists_deep => {
                    let is_null = style == ScalarStyle::Plain && ["~", "null"].contains(&&*text);
                    if let Some(key) = key.as_deref().filter(|_| !is_null) {
                        card.add(key, text.trim())?;
                    }
                }
                _ => {}
            }
            if depth == 1 {
                (key, lists_deep) = (None, 0);
            }
        }
        Ok(card)
    }

    fn add(&mut self, key: &str, value: &str) -> Result<(), String> {
        let values = match key {
            "license" => &mut self.license.ids,
            "license_name" => &mut self.license.name,
            "license_link" => &mut self.license.link,
            "language" | "languages" => &mut self.languages,
            // PEFT makes a tag of its base's path.
            "tags" | "pipeline_tag" if !value.starts_with("base_model:") => &mut self.tags,
            "base_model" if is_id(value) => &mut self.base_models,
            "datasets" if is_id(value) => &mut self.datasets,
            _ => return Ok(()),
        };
        if values.len() == MAX_VALUES {
            return Err(format!("its \"{key}\" has more than {MAX_VALUES} values"));
        }
        if !value.is_empty() && !values.iter().any(|known| known == value) {
            values.push(value.to_owned());
        }
        Ok(())
    }
}

/// What lies between two lines of `---`, of which the first starts the text. The rest may be in any encoding.
fn front_matter(bytes: &[u8]) -> Result<Option<&str>, String> {
    let not_utf8 = || "it is not in UTF-8; save it so".to_owned();
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(not_utf8());
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    let is_rule = |line: &&[u8]| line.trim_ascii_end() == b"---";
    let mut lines = text.split_inclusive(|&byte| byte == b'\n');
    let Some(opening) = lines.next().filter(is_rule) else { return Ok(None) };
    let length: usize = lines.take_while(|line| !is_rule(line)).map(<[u8]>::len).sum();
    if length > MAX_YAML_BYTES {
        return Err(format!("its YAML has {length} bytes, and the limit is {MAX_YAML_BYTES}"));
    }
    str::from_utf8(&text[opening.len()..][..length]).map(Some).map_err(|_| not_utf8())
}

/// Whether a text could be an id on the hub. Trainers also write the paths of their own machines there.
fn is_id(text: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
    };
    text.split('/').count() <= 2 && text.split('/').all(is_part)
}
