//! The 8-bit tables by name.

use fewbits::blockwise::Codebook;
use serde::Deserialize;
use serde_json::Value;

pub(super) enum Table {
    /// A file records its name.
    BuiltIn(Codebook),
    /// The user's own, which is stored with each tensor.
    Custom(Codebook),
    /// Made from each tensor's values, and stored with it.
    Quantile,
}

impl Table {
    /// The table that a setting asks for, and its name if it is built in.
    pub fn choose(setting: Option<&Value>) -> Result<(Self, Option<String>), String> {
        if let Some(entries @ Value::Array(_)) = setting {
            let entries = Vec::<f32>::deserialize(entries).map_err(|error| error.to_string())?;
            // Values are scaled into that range, so they would never reach the other entries.
            if let Some(entry) = entries.iter().find(|entry| entry.abs() > 1.0) {
                return Err(format!(
                    "the entry {entry:?} is outside -1 to 1; divide all by the largest magnitude"
                ));
            }
            return Ok((Self::Custom(Codebook::new(&entries).map_err(|error| error.to_string())?), None));
        }
        match setting.and_then(Value::as_str).unwrap_or("dynamic") {
            "quantile" => Ok((Self::Quantile, None)),
            name => Ok((Self::BuiltIn(built_in(name)?), Some(name.to_owned()))),
        }
    }

    /// The codebook, unless it depends on the tensor.
    pub fn fixed(&self) -> Option<&Codebook> {
        match self {
            Self::BuiltIn(codebook) | Self::Custom(codebook) => Some(codebook),
            Self::Quantile => None,
        }
    }
}

pub(super) fn built_in(name: &str) -> Result<Codebook, String> {
    Codebook::named(name).ok_or_else(|| {
        format!(
            "there is no table \"{name}\"; choose from dynamic, dynamic-unsigned, linear, linear-unsigned, \
             linear-no-zero, linear-2bit to linear-7bit, fp8-e1m6 to fp8-e7m0, fp8-ue1m7 to fp8-ue7m1 and quantile, \
             or give the entries"
        )
    })
}
