//! One ONNX file, as it has been read.

use std::collections::{BTreeMap, BTreeSet};

use super::constant::Constant;
use super::external::Neighbours;
use super::packed::Packed;
use super::walk::{Findings, Walk};
use crate::base::Result;
use crate::container::onnx::{Message, ModelHead, OperatorSet, ValueName, is_standard, tag};
use crate::source::tensor::SourceFile;

#[derive(Debug)]
pub(crate) struct Graph {
    pub file: usize,
    /// Those that have its tensors' data.
    pub data_files: BTreeSet<usize>,
    pub tree: Message,
    /// No message of the tree has this id, or a higher one.
    pub next_id: u32,
    pub head: ModelHead,
    pub operator_sets: Vec<OperatorSet>,
    pub constants: Vec<Constant>,
    /// Of all values, in any branch.
    pub names: BTreeSet<String>,
    /// By the index of their codes among the constants.
    pub packed: BTreeMap<usize, Packed>,
    /// What it is quantized with, if it is.
    pub quantizer: Option<String>,
}

impl Graph {
    /// From what a skimmer has made of one of `files`. Its constants' names may still repeat.
    pub fn new((mut tree, next_id): (Message, u32), files: &[SourceFile], file: usize) -> Result<Self> {
        let mut neighbours = Neighbours::of(files, file);
        neighbours.resolve(&mut tree)?;
        let Findings { constants, names, packed, quantizer } = Walk::through(&tree, file)?;
        Ok(Self {
            file,
            data_files: neighbours.used,
            next_id,
            head: tree.decode()?,
            operator_sets: tree
                .children_in(tag::MODEL_OPERATOR_SET)
                .map(Message::decode)
                .collect::<Result<_>>()?,
            tree,
            constants,
            names,
            packed,
            quantizer,
        })
    }

    pub fn main(&self) -> &Message {
        self.tree.children_in(tag::MODEL_GRAPH).next().expect("the skimmer has found one")
    }

    /// The version of the standard operators, unless it has none of them.
    pub fn opset(&self) -> Option<i64> {
        self.operator_sets.iter().find(|set| is_standard(&set.domain)).map(|set| set.version)
    }

    pub fn has_output(&self, name: &str) -> bool {
        let mut outputs = self.main().children_in(tag::GRAPH_OUTPUT);
        outputs.any(|output| output.decode().is_ok_and(|output: ValueName| output.name == name))
    }
}
