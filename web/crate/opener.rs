//! From a source to a model.

use fewbits_model::{self as inner, ModelId, ModelLink, SourceFile};
use serde::Deserialize;
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::failure::Failure;
use crate::job::numbers;

/// The id, the revision and the path that a source names on the hub at `endpoint`, or else null, as JSON.
#[wasm_bindgen(js_name = parseLink)]
pub fn parse_link(text: &str, endpoint: &str) -> String {
    let describe = |link: ModelLink| json!({ "id": link.id().as_str(), "revision": link.revision(), "path": link.path() });
    ModelLink::parse_at(text, endpoint).map(describe).unwrap_or_default().to_string()
}

/// Whether the files of a subfolder with this name can belong to the model above it.
#[wasm_bindgen(js_name = looksInto)]
pub fn looks_into(subfolder: &str) -> bool {
    inner::Opener::looks_into(subfolder)
}

/// What `open` in `src/worker/drive.ts` writes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    files: Vec<SourceFile>,
    /// The file that is the model, whatever its name.
    chosen: Option<usize>,
    /// The path or the id that the model is named after.
    folder: Option<String>,
    id: Option<String>,
    /// The formats whose configs are to be read.
    formats: Vec<String>,
    is_tokenizer: bool,
}

/// Reads a model's headers.
#[wasm_bindgen]
pub struct Opener(pub(crate) inner::Opener);

#[wasm_bindgen]
impl Opener {
    /// From the source's files and the formats that it is opened for, as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(json: &str) -> Result<Opener, Failure> {
        let Request { files, chosen, folder, id, formats, is_tokenizer } = serde_json::from_str(json)?;
        let mut opener = match chosen {
            _ if is_tokenizer => inner::Opener::tokenizer(files, chosen)?,
            Some(chosen) => inner::Opener::file(files, chosen)?,
            None => inner::Opener::folder(files)?,
        };
        if let Some(folder) = folder {
            opener = opener.located_in(&folder);
        }
        if let Some(id) = id.as_deref().and_then(ModelId::parse) {
            opener = opener.named_after(&id).remote();
        }
        let formats = formats.iter().map(|name| name.parse()).collect::<Result<Vec<_>, _>>()?;
        Ok(Self(opener.only_for(&formats)))
    }

    /// The file, offset and length to read next.
    pub fn wants(&self) -> Option<Vec<f64>> {
        self.0.wants().map(|extent| numbers(extent).to_vec())
    }

    /// Takes the bytes that it wanted.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        Ok(self.0.feed(bytes)?)
    }
}
