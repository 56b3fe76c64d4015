//! Puts a file's stored parts back together into tensors.

use std::collections::BTreeMap;

use super::{RECORD_PREFIX, Record, VERSION, VERSION_KEY, is_reserved};
use crate::floats::Float;
use crate::format::contents::{Contents, Packed, Quantized, Stored};
use crate::limits;
use crate::source::Tensor;
use crate::{Error, ErrorKind, Format, Model, Result, Scheme};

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
    for (name, json) in
        model.metadata.iter().filter_map(|(key, json)| Some((key.strip_prefix(RECORD_PREFIX)?, json)))
    {
        let blame = |error: Error| model.blame(error).in_tensor(name);
        limits::check_json(json.as_bytes(), "values in its record", MAX_RECORD_VALUES).map_err(blame)?;
        let record: Record = serde_json::from_str(json)
            .map_err(|error| blame(Error::corrupt(format!("invalid metadata: {error}"))))?;
        // Taking the parts out also means that no two tensors can share one.
        let mut parts = BTreeMap::new();
        for (role, part) in &record.parts {
            if let Some(Stored::Plain(tensor)) = tensors.remove(part.as_str()) {
                parts.insert(role.as_str(), tensor);
            }
        }
        let size = parts.values().map(|part| part.size).sum();
        let packed = unpack(&record, &parts).map_err(blame);
        let Record { scheme, dtype, shape, .. } = record;
        quantized.push((name, Stored::Quantized(Quantized { scheme, dtype, shape, size, packed })));
    }
    for (name, stored) in quantized {
        if tensors.insert(name, stored).is_some() {
            return Err(model.blame(Error::corrupt("it is stored both quantized and plain")).in_tensor(name));
        }
    }
    metadata.retain(|key, _| !is_reserved(key));
    Ok(Contents { format: Some(Format::Fewbits), version: Some(VERSION), metadata, tensors })
}

fn unpack(record: &Record, stored: &BTreeMap<&str, &Tensor>) -> Result<Packed> {
    let Record { scheme, dtype, shape, parameters, .. } = record;
    let scheme = Scheme::named(scheme).filter(|known| known.preset().is_none()).ok_or_else(|| {
        ErrorKind::UnknownScheme.because(format!(
            "this release does not know the scheme \"{scheme}\"; update fewbits, or leave the tensor out with the option \"skip\""
        ))
    })?;
    if Float::of(*dtype).is_none() || dtype.size(shape).is_none() {
        return Err(Error::corrupt(format!("no scheme decodes to {dtype} {shape:?}")));
    }
    let codec = scheme.codec(parameters, shape).map_err(Error::corrupt)?;
    let places = codec.parts().into_iter().map(|part| match stored.get(part.role) {
        Some(tensor) if (tensor.dtype, &tensor.shape) == (part.dtype, &part.shape) => Ok(tensor.place),
        Some(Tensor { dtype, shape, .. }) => Err(Error::corrupt(format!(
            "its part \"{}\" is {dtype} {shape:?}, but should be {} {:?}",
            part.role, part.dtype, part.shape
        ))),
        None => Err(Error::corrupt(format!("its part \"{}\" is missing", part.role))),
    });
    Ok(Packed { parts: places.collect::<Result<_>>()?, codec })
}
