//! Reads a vector file. Its name gives the family, and each metadata key but `producer` is a case.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::Pod;
use fewbits::Executor;
use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Case, Outcome, affine, blockwise, fake, feedback, rowwise};

type Check = fn(&Vector<'_>, Executor) -> Result<()>;

/// The row of the table for a case.
type Group = fn(&Vector<'_>) -> &'static str;

fn family(file_name: &str) -> Result<(Group, Check)> {
    match file_name.trim_end_matches(".safetensors") {
        "blockwise" => Ok((blockwise::vectors::group, blockwise::vectors::check)),
        "rowwise" => Ok((|_| "rowwise", rowwise::check_rowwise)),
        "rowwise-embedding" => Ok((|_| "embedding", rowwise::check_embedding)),
        "fake-quant" => Ok((|_| "fake", fake::check)),
        "affine-pack" => Ok((affine::group, affine::check)),
        "error-feedback" => Ok((|_| "feedback", feedback::check)),
        other => bail!("there is no family of schemes named \"{other}\""),
    }
}

pub fn check(file_name: &str, bytes: &[u8], executor: Executor) -> Vec<Case> {
    let cases = || -> Result<Vec<Case>> {
        let (group, check) = family(file_name)?;
        let file = File::parse(bytes)?;
        let run = |name: &String| {
            let vector = Vector { file: &file, name };
            let outcome = match check(&vector, executor) {
                Ok(()) => Outcome::Matched,
                Err(error) => Outcome::Failed(format!("{error:#}")),
            };
            Case { group: format!("{} vectors", group(&vector)), name: name.clone(), outcome }
        };
        Ok(file.cases.keys().map(run).collect())
    };
    cases().unwrap_or_else(|error| {
        let outcome = Outcome::Failed(format!("{error:#}"));
        vec![Case { group: "unreadable vectors".to_owned(), name: file_name.to_owned(), outcome }]
    })
}

struct File<'a> {
    tensors: SafeTensors<'a>,
    cases: BTreeMap<String, Value>,
}

impl<'a> File<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let entries = header.metadata().iter().flatten().filter(|(key, _)| *key != "producer");
        let cases =
            entries.map(|(name, json)| Ok((name.clone(), serde_json::from_str(json).context(name.clone())?)));
        let file = Self { tensors: SafeTensors::deserialize(bytes)?, cases: cases.collect::<Result<_>>()? };
        ensure!(!file.cases.is_empty(), "the file has no cases");
        let owners: BTreeSet<&str> =
            file.tensors.names().into_iter().map(|name| name.split('/').next().unwrap_or(name)).collect();
        if let Some(stray) = owners.iter().find(|owner| !file.cases.contains_key(**owner)) {
            bail!("there are tensors of \"{stray}\", which is not a case");
        }
        Ok(file)
    }
}

/// One case of a file.
#[derive(Clone, Copy)]
pub struct Vector<'a> {
    file: &'a File<'a>,
    name: &'a str,
}

impl<'a> Vector<'a> {
    /// Another case of the same file.
    pub fn sibling(&self, name: &'a str) -> Self {
        Self { name, ..*self }
    }

    pub fn parameter<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let value = self.file.cases.get(self.name).and_then(|parameters| parameters.get(key));
        T::deserialize(value.ok_or_else(|| anyhow!("{} has no parameter {key}", self.name))?)
            .context(key.to_owned())
    }

    pub fn shape(&self, field: &str) -> Result<Vec<usize>> {
        Ok(self.file.tensors.tensor(&format!("{}/{field}", self.name))?.shape().to_vec())
    }

    pub fn matrix_shape(&self, field: &str) -> Result<[usize; 2]> {
        self.shape(field)?.try_into().map_err(|_| anyhow!("{field} is not a matrix"))
    }

    pub fn field<T: Pod>(&self, field: &str) -> Result<Vec<T>> {
        let bytes = self.file.tensors.tensor(&format!("{}/{field}", self.name))?.data();
        ensure!(bytes.len().is_multiple_of(size_of::<T>()), "{field} has a partial element");
        Ok(bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }

    /// Compares bits.
    pub fn expect<T: Pod + Debug>(&self, field: &str, ours: &[T]) -> Result<()> {
        let theirs = self.field::<T>(field)?;
        ensure!(
            ours.len() == theirs.len(),
            "{field} has {} elements, but ours has {}",
            theirs.len(),
            ours.len()
        );
        match ours.iter().zip(&theirs).position(|(a, b)| bytemuck::bytes_of(a) != bytemuck::bytes_of(b)) {
            Some(index) => bail!("{field}[{index}] is {:?}, but ours is {:?}", theirs[index], ours[index]),
            None => Ok(()),
        }
    }
}
