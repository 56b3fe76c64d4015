//! Reads one graph, and adds it to a model.

use std::sync::Arc;

use super::twins::Twins;
use crate::base::limits::{self, MAX_TENSORS};
use crate::base::{ErrorKind, Extent, Result};
use crate::container::onnx::{IS_BUILT_IN, Skimmer};
use crate::open::folder::split;
use crate::source::Model;
use crate::source::onnx::Graph;

pub(crate) struct GraphReader {
    file: usize,
    stage: Stage,
}

#[allow(clippy::large_enum_variant, reason = "the reader is boxed as a whole")]
enum Stage {
    Skimming(Skimmer),
    Probing(Graph, Twins),
}

impl GraphReader {
    pub fn new(model: &Model, file: usize) -> Result<Box<Self>> {
        if !IS_BUILT_IN {
            let message = "this is an ONNX model, and this program was built without the feature \"onnx\"";
            return Err(ErrorKind::LeftOut.because(message));
        }
        Ok(Box::new(Self { file, stage: Stage::Skimming(Skimmer::new(file, model.files[file].size)) }))
    }

    pub fn wants(&self) -> Option<Extent> {
        match &self.stage {
            Stage::Skimming(skimmer) => skimmer.wants(),
            Stage::Probing(_, twins) => twins.wants(),
        }
    }

    /// Gives itself back until it has added the graph.
    pub fn feed(mut self: Box<Self>, bytes: &[u8], model: &mut Model) -> Result<Option<Box<Self>>> {
        // This lets the compiler drop all that follows.
        if !IS_BUILT_IN {
            unreachable!("there is no reader without it");
        }
        match &mut self.stage {
            Stage::Skimming(skimmer) => skimmer.feed(bytes)?,
            Stage::Probing(_, twins) => twins.feed(bytes),
        }
        if self.wants().is_some() {
            return Ok(Some(self));
        }
        let (mut graph, twins) = match self.stage {
            Stage::Probing(graph, twins) => (graph, twins),
            Stage::Skimming(skimmer) => {
                let graph = Graph::new(skimmer.finish()?, &model.files, self.file)?;
                let twins = Twins::sought_in(&graph);
                (graph, twins)
            }
        };
        if twins.wants().is_some() {
            self.stage = Stage::Probing(graph, twins);
            return Ok(Some(self));
        }
        twins.mark(&mut graph.constants);
        add(graph, model).map(|()| None)
    }
}

fn add(mut graph: Graph, model: &mut Model) -> Result<()> {
    let count = model.tensors.len() + graph.constants.len();
    limits::check("tensors with the graphs before it", count as u64, MAX_TENSORS)?;
    let (_, file_name) = split(&model.files[graph.file].name);
    let prefix = if model.shards.len() > 1 { format!("{file_name}/") } else { String::new() };
    for constant in &mut graph.constants {
        constant.name.insert_str(0, &prefix);
        // Two branches may use one name, and an attribute needs none.
        while constant.name == prefix || model.tensors.contains_key(&constant.name) {
            constant.name += &format!("#{}", constant.message);
        }
        model.tensors.insert(constant.name.clone(), constant.tensor.clone());
    }

    let producer = format!("{} {}", graph.head.producer_name, graph.head.producer_version);
    let facts = [
        ("ir_version", Some(graph.head.ir_version.to_string())),
        ("opset", graph.opset().map(|version| version.to_string())),
        ("producer", Some(producer.trim().to_owned()).filter(|producer| !producer.is_empty())),
        ("quantized_with", graph.quantizer.clone()),
    ];
    model
        .metadata
        .extend(facts.into_iter().filter_map(|(key, value)| Some((format!("{prefix}{key}"), value?))));
    model.graphs.push(Arc::new(graph));
    Ok(())
}
