//! The package's options as a recipe.

use std::collections::BTreeMap;

use fewbits_model::{Importance, Recipe as Inner, Scheme};
use serde::Deserialize;
use serde_json::Value;
use wasm_bindgen::prelude::*;

use crate::failure::Failure;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    format: Option<String>,
    scheme: Option<String>,
    schemes: Option<Vec<String>>,
    name: Option<String>,
    pre_tokenizer: Option<String>,
    requantize: bool,
    keep: Vec<String>,
    set: Vec<(String, String)>,
    settings: BTreeMap<String, Value>,
}

/// How to quantize.
#[wasm_bindgen]
pub struct Recipe {
    pub(crate) inner: Inner,
    /// The schemes of a comparison.
    pub(crate) compared: Vec<&'static Scheme>,
}

#[wasm_bindgen]
impl Recipe {
    /// From the options as JSON, and the name and the bytes of an importance matrix if there is one.
    #[wasm_bindgen(constructor)]
    pub fn new(
        json: &str,
        imatrix_name: Option<String>,
        imatrix: Option<Vec<u8>>,
    ) -> Result<Recipe, Failure> {
        let Request { format, scheme, schemes, name, pre_tokenizer, requantize, keep, set, settings } =
            serde_json::from_str(json)?;
        let format = format.map(|name| name.parse()).transpose()?;
        let importance = imatrix_name
            .zip(imatrix)
            .map(|(name, bytes)| Importance::from_imatrix(&name, &bytes))
            .transpose()?;
        let recipe = format.into_iter().fold(Inner::new().requantize(requantize), Inner::format);
        let recipe = scheme.into_iter().fold(recipe, Inner::scheme);
        let recipe = name.into_iter().fold(recipe, Inner::name);
        let recipe = pre_tokenizer.into_iter().fold(recipe, Inner::pre_tokenizer);
        let recipe = importance.into_iter().fold(recipe, Inner::importance);
        let recipe = keep.into_iter().fold(recipe, Inner::keep);
        let recipe = set.into_iter().fold(recipe, |recipe, (pattern, scheme)| recipe.set(pattern, scheme));
        let inner = settings.into_iter().fold(recipe, |recipe, (name, value)| recipe.setting(name, value));
        let find = |name: String| {
            Scheme::named(&name).ok_or_else(|| {
                Failure::invalid(format_args!("there is no scheme \"{}\"", name.escape_debug()))
            })
        };
        let compared = match schemes {
            Some(names) => names.into_iter().map(find).collect::<Result<_, _>>()?,
            None => inner.output_format().schemes().collect(),
        };
        Ok(Self { inner, compared })
    }

    /// The names of the formats that it may need, with spaces between them.
    pub fn formats(&self, comparing: bool) -> String {
        let of_scheme = |scheme: &&Scheme| self.inner.clone().scheme(scheme.name()).output_format().name();
        let others = self.compared.iter().filter(|_| comparing).map(of_scheme);
        others.chain([self.inner.output_format().name()]).collect::<Vec<_>>().join(" ")
    }

    /// How many bytes of an importance matrix are worth reading.
    #[wasm_bindgen(js_name = imatrixBytes)]
    pub fn imatrix_bytes() -> f64 {
        (Importance::MAX_BYTES + 1) as f64
    }
}
