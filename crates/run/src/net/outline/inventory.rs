//! A model's keys and tensors, checked as they are taken.

use std::collections::BTreeSet;
use std::fmt::Display;

use fewbits_model::{Error, ErrorKind, Network, Result};

use crate::net::norm::Norm;
use crate::net::tensor::{Linear, Tensor};

/// Of any size but the vocabulary's. The widest real model has 53,248.
const MAX_COUNT: usize = 1 << 16;
const MAX_ROWS: u64 = 1 << 22;

pub(super) struct Inventory<'a> {
    network: &'a Network,
    /// The tensors that nothing has taken yet.
    left: BTreeSet<&'a str>,
    /// Of all its norms.
    pub epsilon: f32,
    pub has_layer_norms: bool,
}

impl<'a> Inventory<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self { network, left: network.names().collect(), epsilon: 0.0, has_layer_norms: false }
    }

    /// `key` is without the architecture's name.
    pub fn numbers(&self, key: &str) -> Vec<f64> {
        self.network.numbers(&self.full_key(key))
    }

    /// A list counts if it has the same for each layer.
    pub fn number(&self, key: &str) -> Option<f64> {
        let numbers = self.numbers(key);
        numbers.first().copied().filter(|first| numbers.iter().all(|number| number == first))
    }

    /// A number that is absent if it is 0.
    pub fn factor(&self, key: &str) -> Option<f32> {
        self.number(key).filter(|&number| number != 0.0).map(|number| number as f32)
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.network.text(&self.full_key(key))
    }

    /// One that is no tensor's size, and may be of any length.
    pub fn count(&self, key: &str) -> Result<usize> {
        let count = self.number(key).filter(|&count| count >= 1.0);
        count
            .map(|count| count as usize)
            .ok_or_else(|| invalid(format_args!("\"{}\" must be one positive number", self.full_key(key))))
    }

    pub fn size(&self, key: &str) -> Result<usize> {
        limited(key, self.count(key)?)
    }

    pub fn size_or(&self, key: &str, default: usize) -> Result<usize> {
        if self.numbers(key).is_empty() { Ok(default) } else { self.size(key) }
    }

    /// For a key that may list one for each layer.
    pub fn size_in_layer(&self, key: &str, layer: usize, default: Option<usize>) -> Result<usize> {
        match (self.numbers(key).get(layer), default) {
            (Some(&size @ 1.0..), _) => limited(key, size as usize),
            (_, Some(default)) => self.size_or(key, default),
            (_, None) => self.size(key),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.network.shape(name) != Ok(None)
    }

    /// Those of a table.
    pub fn rows(&self, name: &str) -> Result<usize> {
        match self.network.shape(name)? {
            Some(&[rows @ 1..=MAX_ROWS, _]) => Ok(rows as usize),
            _ => Err(invalid(format_args!("it must be a table of at most {MAX_ROWS} rows")).in_tensor(name)),
        }
    }

    pub fn optional(&mut self, name: &str, shape: &[usize]) -> Result<Option<Tensor>> {
        let of_constant = self.network.constant(name).map(|values| vec![values.len() as u64]);
        let Some(found) = self.network.shape(name)?.or(of_constant.as_deref()) else { return Ok(None) };
        if shape.contains(&0) || !found.iter().copied().eq(shape.iter().map(|&extent| extent as u64)) {
            return Err(invalid(format_args!(
                "its shape is {found:?}, and the model's sizes give {shape:?}"
            ))
            .in_tensor(name));
        }
        self.left.remove(name);
        let columns = shape.get(1).copied().unwrap_or(1);
        Ok(Some(Tensor { name: name.to_owned(), rows: shape[0], columns, values: Vec::new() }))
    }

    pub fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let missing =
            || ErrorKind::IncompleteModel.because("the model cannot run without it").in_tensor(name);
        self.optional(name, shape)?.ok_or_else(missing)
    }

    /// `module` is a name without `.weight` or `.bias`.
    pub fn linear(&mut self, module: &str, rows: usize, columns: usize) -> Result<Linear> {
        let weight = self.tensor(&format!("{module}.weight"), &[rows, columns])?;
        Ok(Linear { weight, bias: self.optional(&format!("{module}.bias"), &[rows])? })
    }

    pub fn norm(&mut self, module: &str, width: usize) -> Result<Norm> {
        let weight = self.tensor(&format!("{module}.weight"), &[width])?;
        let bias = self.optional(&format!("{module}.bias"), &[width])?;
        Ok(Norm { weight, bias, epsilon: self.epsilon, centers: self.has_layer_norms })
    }

    /// For a tensor that a file may have, and that nothing uses.
    pub fn pass_over(&mut self, name: &str) {
        self.left.remove(name);
    }

    /// A tensor that the forward pass would leave out may well change the answers.
    pub fn finish(self) -> Result<()> {
        self.left.first().map_or(Ok(()), |name| Err(unsupported(format_args!("a model that has \"{name}\""))))
    }

    fn full_key(&self, key: &str) -> String {
        format!("{}.{key}", self.network.architecture())
    }
}

pub(super) fn limited(what: &str, size: usize) -> Result<usize> {
    if size <= MAX_COUNT {
        return Ok(size);
    }
    Err(ErrorKind::TooLarge
        .because(format!("the model's {what} is {size}, and to run it may be at most {MAX_COUNT}")))
}

pub(super) fn invalid(cause: impl Display) -> Error {
    ErrorKind::InvalidConfig.because(cause)
}

pub(super) fn unsupported(what: impl Display) -> Error {
    ErrorKind::UnsupportedModel.because(format!(
        "fewbits cannot run {what}, so it can neither calibrate nor evaluate it; use llama.cpp's llama-imatrix with the \
         option \"imatrix\", which goes with \"size\" too, and llama-perplexity"
    ))
}
