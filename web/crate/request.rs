//! The package's options as a recipe.

use std::collections::BTreeMap;

use fewbits_model::{self as inner, ChatTemplate, Ids, Importance, OutputName, Scheme, parse_size};
use serde::Deserialize;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use crate::failure::Failure;
use crate::opener::Opener;

/// What `src/caller/options.ts` writes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    format: Option<String>,
    scheme: Option<String>,
    /// Those of a comparison.
    schemes: Option<Vec<String>>,
    /// Those of a set.
    set_of: Vec<String>,
    name: Option<String>,
    size: Option<String>,
    calibrate: bool,
    split_size: Option<String>,
    metadata: Vec<(String, Value)>,
    pre_tokenizer: Option<String>,
    requantize: bool,
    zip: bool,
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
        if let Some(size) = self.size {
            recipe = recipe.size(parse_size(&size)?);
        }
        if self.calibrate {
            recipe = recipe.calibrated();
        }
        if let Some(size) = self.split_size {
            recipe = recipe.split_size(parse_size(&size)?);
        }
        for (key, value) in self.metadata {
            recipe = recipe.metadata(key, value);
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
    /// The schemes of a comparison, if it names any.
    pub(crate) compared: Option<Vec<&'static Scheme>>,
    /// Those of a set.
    set_of: Vec<&'static Scheme>,
    output: OutputName,
    is_packaged: bool,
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
        let set_of = find_schemes(&std::mem::take(&mut request.set_of))?;
        let is_packaged = request.zip;
        let inner = request.into_recipe()?;
        let mut warnings = Vec::new();
        if schemes.is_some() {
            // A comparison has no warnings, so only the other calls show this.
            warnings
                .push("the option \"schemes\" is for compare, and was ignored; use \"scheme\"".to_owned());
        }
        Ok(Self {
            inner,
            compared: schemes.as_deref().map(find_schemes).transpose()?,
            is_packaged,
            set_of,
            output: OutputName::new(&output_name.unwrap_or_default()),
            warnings,
        })
    }

    /// What is doubtful about its options, as a list in JSON.
    pub fn warnings(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.warnings)?)
    }

    /// What can be told of its outputs without a model, as the JSON of an `OutputForm`.
    #[wasm_bindgen(js_name = outputForm)]
    pub fn output_form(&self, may_be_folder: bool) -> Result<String, Failure> {
        let request = self.request(may_be_folder)?;
        let form = json!({
            "format": request.format().name(),
            "isFolder": request.writes_folders(),
            "paths": request.known_paths(),
        });
        Ok(form.to_string())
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

    /// The same for a chat template.
    #[wasm_bindgen(js_name = chatTemplateBytes)]
    pub fn chat_template_bytes() -> f64 {
        (ChatTemplate::MAX_BYTES + 1) as f64
    }

    /// Takes a chat template's file.
    #[wasm_bindgen(js_name = setChatTemplate)]
    pub fn set_chat_template(&mut self, name: &str, bytes: &[u8]) -> Result<(), Failure> {
        self.inner = self.inner.clone().chat_template(ChatTemplate::from_file(name, bytes)?);
        Ok(())
    }

    /// The same for the ids of vectors.
    #[wasm_bindgen(js_name = idsBytes)]
    pub fn ids_bytes() -> f64 {
        (Ids::MAX_BYTES + 1) as f64
    }

    /// Takes a file of them.
    #[wasm_bindgen(js_name = setIds)]
    pub fn set_ids(&mut self, name: &str, bytes: &[u8]) -> Result<(), Failure> {
        self.inner = self.inner.clone().ids(Ids::from_file(name, bytes)?);
        Ok(())
    }

    /// Takes a tokenizer, of which `opener` has all bytes.
    #[wasm_bindgen(js_name = setTokenizer)]
    pub fn set_tokenizer(&mut self, opener: Opener) -> Result<(), Failure> {
        self.inner = self.inner.clone().tokenizer(opener.0.finish()?);
        Ok(())
    }

    /// The names of the formats whose configs a comparison needs, as JSON.
    #[wasm_bindgen(js_name = comparedFormats)]
    pub fn compared_formats(&self) -> Result<String, Failure> {
        let format_of = |scheme: &&Scheme| self.inner.clone().scheme(scheme.name()).output_format().name();
        let mut names = vec![self.inner.output_format().name()];
        names.extend(self.compared.iter().flatten().map(format_of));
        Ok(serde_json::to_string(&names)?)
    }
}

impl Recipe {
    /// A folder is zipped if its name asks for that, or if the output can only be a file.
    pub(crate) fn request(&self, may_be_folder: bool) -> Result<inner::Request, Failure> {
        let request = inner::Request::new(&self.inner, &self.set_of, &self.output)?;
        let request = if self.is_packaged { request.packaged() } else { request };
        Ok(if may_be_folder { request } else { request.zipped() })
    }
}

/// Refuses a name that promises another format than dequantizing writes. Gives the warnings, as a list in JSON.
#[wasm_bindgen(js_name = checkDequantizedName)]
pub fn check_dequantized_name(name: &str) -> Result<String, Failure> {
    let warning = OutputName::new(name).check_dequantized()?;
    Ok(serde_json::to_string(&Vec::from_iter(warning))?)
}

fn find_schemes(names: &[String]) -> Result<Vec<&'static Scheme>, Failure> {
    let unknown =
        |name: &str| Failure::invalid(format_args!("there is no scheme \"{}\"", name.escape_debug()));
    names.iter().map(|name| Scheme::named(name).ok_or_else(|| unknown(name))).collect()
}
