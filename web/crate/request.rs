//! The package's options as a recipe.

use std::collections::BTreeMap;

use fewbits_model::{self as inner, Importance, OutputName, Scheme};
use serde::Deserialize;
use serde_json::Value;
use wasm_bindgen::prelude::*;

use crate::failure::Failure;

/// What `src/caller/options.ts` writes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    format: Option<String>,
    scheme: Option<String>,
    /// Those of a comparison.
    schemes: Option<Vec<String>>,
    name: Option<String>,
    pre_tokenizer: Option<String>,
    requantize: bool,
    keep: Vec<String>,
    /// Patterns, each with its scheme.
    set: Vec<(String, String)>,
    settings: BTreeMap<String, Value>,
}

impl Request {
    fn into_recipe(self) -> Result<inner::Recipe, Failure> {
        let mut recipe = inner::Recipe::new().requantize(self.requantize);
        if let Some(format) = self.format {
            recipe = recipe.format(format.parse()?);
        }
        if let Some(scheme) = self.scheme {
            recipe = recipe.scheme(scheme);
        }
        if let Some(name) = self.name {
            recipe = recipe.name(name);
        }
        if let Some(name) = self.pre_tokenizer {
            recipe = recipe.pre_tokenizer(name);
        }
        for pattern in self.keep {
            recipe = recipe.keep(pattern);
        }
        for (pattern, scheme) in self.set {
            recipe = recipe.set(pattern, scheme);
        }
        for (name, value) in self.settings {
            recipe = recipe.setting(name, value);
        }
        Ok(recipe)
    }
}

/// How to quantize.
#[wasm_bindgen]
pub struct Recipe {
    pub(crate) inner: inner::Recipe,
    /// The schemes of a comparison.
    pub(crate) compared: Vec<&'static Scheme>,
    /// Whether the output's name asks for a folder to be zipped.
    wants_archive: bool,
    /// About the call, and not about the model.
    warnings: Vec<String>,
}

#[wasm_bindgen]
impl Recipe {
    /// From the options as JSON, and the output's name if it has one.
    #[wasm_bindgen(constructor)]
    pub fn new(json: &str, output_name: Option<String>) -> Result<Recipe, Failure> {
        let mut request: Request = serde_json::from_str(json)?;
        let schemes = request.schemes.take();
        let output = OutputName::new(&output_name.unwrap_or_default());
        let given = request.into_recipe()?;
        let mut warnings = Vec::from_iter(output.check(&given)?);
        if schemes.is_some() {
            // A comparison has no warnings, so only the other calls show this.
            warnings
                .push("the option \"schemes\" is for compare, and was ignored; use \"scheme\"".to_owned());
        }
        let inner = output.complete(given);
        let compared = match schemes {
            Some(names) => names.iter().map(|name| find_scheme(name)).collect::<Result<_, _>>()?,
            None => inner.output_format().schemes().collect(),
        };
        Ok(Self { inner, compared, wants_archive: output.is_archive(), warnings })
    }

    /// What is doubtful about its options and its output's name, as a list in JSON.
    pub fn warnings(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.warnings)?)
    }

    /// Whether its output is a folder, and not zipped.
    #[wasm_bindgen(js_name = writesFolder)]
    pub fn writes_folder(&self, may_be_folder: bool) -> bool {
        may_be_folder && !self.wants_archive && self.inner.output_format().is_folder()
    }

    /// How many bytes of an importance matrix are worth reading: one more than its limit shows that it is past it.
    #[wasm_bindgen(js_name = imatrixBytes)]
    pub fn imatrix_bytes() -> f64 {
        (Importance::MAX_BYTES + 1) as f64
    }

    /// Takes an importance matrix. `name` is for messages.
    #[wasm_bindgen(js_name = setImatrix)]
    pub fn set_imatrix(&mut self, name: &str, bytes: &[u8]) -> Result<(), Failure> {
        let importance = Importance::from_imatrix(name, bytes)?;
        self.inner = self.inner.clone().importance(importance);
        Ok(())
    }

    /// How the name of its output should end, if that is one file.
    pub fn extension(&self) -> String {
        self.inner.output_format().extension().to_owned()
    }

    /// The names of the formats whose configs it needs, as JSON.
    pub fn formats(&self, comparing: bool) -> Result<String, Failure> {
        let mut names = vec![self.inner.output_format().name()];
        if comparing {
            for scheme in &self.compared {
                let recipe = self.inner.clone().scheme(scheme.name());
                names.push(recipe.output_format().name());
            }
        }
        Ok(serde_json::to_string(&names)?)
    }
}

/// Refuses a name that promises another format than dequantizing writes. Gives the warnings, as a list in JSON.
#[wasm_bindgen(js_name = checkDequantizedName)]
pub fn check_dequantized_name(name: &str) -> Result<String, Failure> {
    let warning = OutputName::new(name).check_dequantized()?;
    Ok(serde_json::to_string(&Vec::from_iter(warning))?)
}

fn find_scheme(name: &str) -> Result<&'static Scheme, Failure> {
    Scheme::named(name)
        .ok_or_else(|| Failure::invalid(format_args!("there is no scheme \"{}\"", name.escape_debug())))
}
