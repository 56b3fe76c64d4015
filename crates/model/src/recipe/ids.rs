//! What the user calls each of some vectors.

use std::sync::Arc;

use serde_json::Value;

use crate::base::limits::{self, MAX_TOKENS};
use crate::base::{ErrorKind, Result, check_json, parse_json};
use crate::source::describe_damage;

/// JavaScript's numbers are exact up to here.
const MAX_NUMBER: u64 = (1 << 53) - 1;

/// A text or a whole number for each row of a matrix, for [`Recipe::ids`](crate::Recipe::ids). They need not differ.
#[derive(Clone, Debug)]
pub struct Ids {
    json: Arc<str>,
    count: u64,
}

impl Ids {
    /// The size of the largest file that [`from_file`](Self::from_file) takes.
    pub const MAX_BYTES: u64 = 60_000_000;

    /// Reads a JSON array if `name` ends in `.json`, and else a text with an id on each line. Of a file that is too
    /// large, the first `MAX_BYTES + 1` bytes are enough.
    ///
    /// # Errors
    /// If it is too large or not UTF-8, a line is empty, or an entry is neither text nor a whole number.
    pub fn from_file(name: &str, bytes: &[u8]) -> Result<Self> {
        let ids =
            read(bytes, name.to_ascii_lowercase().ends_with(".json")).map_err(|error| error.in_file(name))?;
        Ok(Self { count: ids.len() as u64, json: Value::Array(ids).to_string().into() })
    }

    pub(crate) fn json(&self) -> &str {
        &self.json
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }
}

fn read(bytes: &[u8], is_json: bool) -> Result<Vec<Value>> {
    let invalid = |cause: String| ErrorKind::InvalidConfig.because(cause);
    limits::check("bytes or more", bytes.len() as u64, Ids::MAX_BYTES)?;
    if let Some(damage) = describe_damage(bytes) {
        return Err(invalid(damage.to_owned()));
    }
    let text = str::from_utf8(bytes).map_err(|error| invalid(format!("{error}; save it as UTF-8")))?;
    let ids: Vec<Value> = if is_json {
        check_json(bytes, "ids", MAX_TOKENS)?;
        parse_json(bytes).map_err(|error| invalid(format!("{error}; it must be a JSON array")))?
    } else {
        let lines = text.trim_start_matches('\u{feff}').trim_end().lines();
        limits::check("ids", lines.clone().count() as u64, MAX_TOKENS)?;
        lines.map(str::trim).map(|line| if line.is_empty() { Value::Null } else { line.into() }).collect()
    };
    let is_id =
        |id: &Value| id.is_string() || id.as_i64().is_some_and(|number| number.unsigned_abs() <= MAX_NUMBER);
    match ids.iter().position(|id| !is_id(id)) {
        None => Ok(ids),
        Some(index) if is_json => Err(invalid(format!(
            "entry {index} is {:.40}, and an id is text or a whole number below 2^53",
            ids[index].to_string()
        ))),
        Some(index) => Err(invalid(format!("line {} is empty; give an id on each line", index + 1))),
    }
}
