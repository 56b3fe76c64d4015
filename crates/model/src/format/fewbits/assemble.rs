//! Puts a file's stored parts back together into tensors.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::record::{RECORD_PREFIX, Record, VERSION, VERSION_KEY, is_reserved};
use crate::base::{Error, ErrorKind, Float, Format, Place, Result, check_json};
use crate::format::contents::{Content, Contents, Quantized};
use crate::scheme::Scheme;
use crate::source::{Model, Weight};
use crate::values::{Decoded, SharedValues};

/// Room for the longest shape, and for the parameters of schemes to come.
const MAX_RECORD_VALUES: u64 = 1024;

/// `contents` lists every stored tensor as a plain one, which is all there is to a file without a version.
pub(crate) fn assemble<'a>(model: &'a Model, contents: Contents<'a>) -> Result<Contents<'a>> {
    let Some(version) = model.metadata.get(VERSION_KEY) else { return Ok(contents) };
    let Contents { mut metadata, mut tensors, .. } = contents;
    if *version != VERSION.to_string() {
        return Err(model.blame(ErrorKind::UnknownVersion.because(format!(
            "the file has format version {version:.40}, and this release reads version {VERSION}; update fewbits"
        ))));
    }

    let mut quantized = Vec::new();
    for (key, json) in &model.metadata {
        let Some(name) = key.strip_prefix(RECORD_PREFIX) else { continue };
        let blame = |error: Error| model.blame(error).in_tensor(name);
        check_json(json.as_bytes(), "values in its record", MAX_RECORD_VALUES).map_err(blame)?;
        let record: Record = serde_json::from_str(json)
            .map_err(|error| blame(Error::corrupt(format!("invalid metadata: {error}"))))?;
        // Taking the parts out also means that no two tensors can share one.
        let mut parts = BTreeMap::new();
        for (role, part) in &record.parts {
            if let Some(Content::Plain(weight)) = tensors.remove(part.as_str()) {
                parts.insert(role.as_str(), weight);
            }
        }
        let size = parts.values().map(|part| part.source_bytes()).sum();
        let decoded = decode(&record, &parts).map_err(blame);
        let Record { scheme, dtype, shape, .. } = record;
        quantized.push((name, Content::Quantized(Quantized { scheme, dtype, shape, size, decoded })));
    }
    for (name, content) in quantized {
        if tensors.insert(name, content).is_some() {
            return Err(model.blame(Error::corrupt("it is stored both quantized and plain")).in_tensor(name));
        }
    }
    metadata.retain(|key, _| !is_reserved(key));
    Ok(Contents { format: Some(Format::Fewbits), version: Some(VERSION), metadata, tensors })
}

/// The values that a record's parts decode to, and where its codes are. `parts` are by their roles.
fn decode(record: &Record, parts: &BTreeMap<&str, &Weight<'_>>) -> Result<(SharedValues, Place)> {
    let Record { scheme, dtype, shape, parameters, .. } = record;
    let scheme = Scheme::named(scheme).filter(|known| known.definition.preset().is_none()).ok_or_else(|| {
        ErrorKind::UnknownScheme.because(format!(
            "this release does not know the scheme \"{scheme}\"; update fewbits, or leave the tensor out with the option \"skip\""
        ))
    })?;
    if Float::of(*dtype).is_none() || dtype.size(shape).is_none() {
        return Err(Error::corrupt(format!("no scheme decodes to {dtype} {shape:?}")));
    }
    let codec = scheme.definition.codec(parameters, shape).map_err(Error::corrupt)?;
    let mut arrays = Vec::new();
    for part in codec.parts() {
        let Some(weight) = parts.get(part.role) else {
            return Err(Error::corrupt(format!("its part \"{}\" is missing", part.role)));
        };
        if weight.dtype != part.dtype || weight.shape != part.shape {
            return Err(Error::corrupt(format!(
                "its part \"{}\" is {} {:?}, but should be {} {:?}",
                part.role, weight.dtype, weight.shape, part.dtype, part.shape
            )));
        }
        arrays.push(weight.place());
    }
    let codes = arrays[0];
    Ok((Arc::new(Decoded { codec, arrays, shape: shape.clone() }), codes))
}
