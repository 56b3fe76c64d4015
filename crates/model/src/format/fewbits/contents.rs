//! Puts a file's stored parts back together into tensors.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{RECORD_PREFIX, Record, VERSION, VERSION_KEY, is_reserved};
use crate::floats::Float;
use crate::safetensors::Metadata;
use crate::scheme::Codec;
use crate::source::{Place, Tensor};
use crate::{Error, ErrorKind, Model, Result, Scheme};

pub(crate) struct Contents<'a> {
    /// `None` for plain safetensors.
    pub version: Option<u32>,
    /// Without the format's own keys.
    pub metadata: Metadata,
    pub tensors: BTreeMap<&'a str, Stored<'a>>,
}

pub(crate) enum Stored<'a> {
    Plain(&'a Tensor),
    /// A tensor that cannot be decoded fails alone, and only when it is asked for.
    Quantized {
        record: Record,
        size: u64,
        packed: Result<Packed>,
    },
}

pub(crate) struct Packed {
    pub codec: Arc<dyn Codec>,
    /// In the codec's order.
    pub parts: Vec<Place>,
}

impl<'a> Contents<'a> {
    pub fn of(model: &'a Model) -> Result<Self> {
        let mut tensors: BTreeMap<&str, Stored<'_>> =
            model.tensors.iter().map(|(name, tensor)| (name.as_str(), Stored::Plain(tensor))).collect();
        let Some(version) = model.metadata.get(VERSION_KEY) else {
            return Ok(Self { version: None, metadata: model.metadata.clone(), tensors });
        };
        if *version != VERSION.to_string() {
            return Err(model.blame(ErrorKind::UnknownVersion.because(format!(
                "the file has format version {version}, and this release reads version {VERSION}; update fewbits"
            ))));
        }

        let mut quantized = Vec::new();
        for (name, json) in
            model.metadata.iter().filter_map(|(key, json)| Some((key.strip_prefix(RECORD_PREFIX)?, json)))
        {
            let blame = |error: Error| model.blame(error).in_tensor(name);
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
            quantized.push((name, Stored::Quantized { record, size, packed }));
        }
        for (name, stored) in quantized {
            if tensors.insert(name, stored).is_some() {
                return Err(model
                    .blame(Error::corrupt("it is stored both quantized and plain"))
                    .in_tensor(name));
            }
        }
        let metadata = model.metadata.iter().filter(|(key, _)| !is_reserved(key));
        let metadata = metadata.map(|(key, value)| (key.clone(), value.clone())).collect();
        Ok(Self { version: Some(VERSION), metadata, tensors })
    }
}

fn unpack(record: &Record, stored: &BTreeMap<&str, &Tensor>) -> Result<Packed> {
    let Record { scheme, dtype, shape, parameters, .. } = record;
    let scheme = Scheme::named(scheme).ok_or_else(|| {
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
