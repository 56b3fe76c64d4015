//! The package's options as a recipe.

use std::collections::BTreeMap;

use fewbits_model::Recipe;
use serde::Deserialize;
use serde_json::Value;

use crate::failure::Failure;

#[derive(Deserialize)]
pub struct Request {
    format: Option<String>,
    scheme: Option<String>,
    keep: Vec<String>,
    set: Vec<(String, String)>,
    settings: BTreeMap<String, Value>,
}

impl Request {
    pub fn parse(json: &str) -> Result<Recipe, Failure> {
        let Self { format, scheme, keep, set, settings } = serde_json::from_str(json)?;
        let format = format.map(|name| name.parse()).transpose()?.unwrap_or_default();
        let recipe = scheme.into_iter().fold(Recipe::new().format(format), Recipe::scheme);
        let recipe = keep.into_iter().fold(recipe, Recipe::keep);
        let recipe = set.into_iter().fold(recipe, |recipe, (pattern, scheme)| recipe.set(pattern, scheme));
        Ok(settings.into_iter().fold(recipe, |recipe, (name, value)| recipe.setting(name, value)))
    }
}
