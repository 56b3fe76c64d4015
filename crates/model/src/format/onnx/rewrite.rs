//! Collects the changes to a graph, and applies them to a copy of its tree.
//!
//! New tensors go into the main graph, where every branch can use them and a runtime keeps one copy.

use std::collections::BTreeMap;

use prost::Message as _;

use crate::base::{Dtype, Place};
use crate::container::onnx::{
    Attribute, Data, Kind, MICROSOFT, Message, Node, OperatorSet, TensorHead, code_of, tag,
};
use crate::scheme::Part;
use crate::source::onnx::Graph;

/// Before this version of the format, every initializer is also an input.
pub(super) const IR_WITH_CONSTANTS: i64 = 4;

pub(super) struct Rewrite<'a> {
    graph: &'a Graph,
    next_id: u32,
    next_name: u32,
    /// What takes the place of a message, by its id.
    replacements: BTreeMap<u32, Vec<Message>>,
    /// What goes before all else in a graph, by its id.
    preludes: BTreeMap<u32, Vec<Message>>,
    /// The initializers, and their entries among the inputs if they need any.
    additions: Vec<Message>,
    /// The names of the small tensors, by their contents.
    literals: BTreeMap<Vec<u8>, String>,
    /// Those that have no place yet.
    nodes: Vec<Node>,
    uses_microsoft: bool,
}

impl<'a> Rewrite<'a> {
    pub fn of(graph: &'a Graph) -> Self {
        Self {
            graph,
            next_id: graph.next_id,
            next_name: 0,
            replacements: BTreeMap::new(),
            preludes: BTreeMap::new(),
            additions: Vec::new(),
            literals: BTreeMap::new(),
            nodes: Vec::new(),
            uses_microsoft: false,
        }
    }

    /// The number at its end is one that no other new name has.
    fn unused_name(&mut self, stem: &str) -> String {
        loop {
            self.next_name += 1;
            let name = format!("{stem}_{}", self.next_name);
            if !self.graph.names.contains(&name) {
                return name;
            }
        }
    }

    fn message(&mut self, kind: Kind, tag: u32, plain: Vec<u8>) -> Message {
        self.next_id += 1;
        Message::new(kind, self.next_id - 1, tag, plain)
    }

    fn add_initializer(&mut self, head: &TensorHead, data: Option<Data>) -> u32 {
        if self.graph.head.ir_version < IR_WITH_CONSTANTS {
            let input = self.message(Kind::ValueInfo, tag::GRAPH_INPUT, head.as_input());
            self.additions.push(input);
        }
        let initializer =
            Message { data, ..self.message(Kind::Tensor, tag::GRAPH_INITIALIZER, head.encode_to_vec()) };
        self.additions.push(initializer);
        self.next_id - 1
    }

    /// Adds a part of a weight, whose data a task will write. Gives its name, and the id of its hole.
    pub fn part(&mut self, weight: &str, part: &Part, doc_string: String) -> (String, u32) {
        let name = self.unused_name(&format!("{weight:.200}_{}", part.role));
        let head = TensorHead { name: name.clone(), doc_string, ..head_of(part.dtype, &part.shape) };
        let data =
            Data { tag: tag::TENSOR_RAW, place: Place::start_of(0), size: part.size(), is_held: false };
        (name, self.add_initializer(&head, Some(data)))
    }

    /// The name of a small tensor.
    pub fn literal(&mut self, dtype: Dtype, shape: &[u64], bytes: &[u8]) -> String {
        let head = TensorHead { raw_data: bytes.to_vec(), ..head_of(dtype, shape) };
        let contents = head.encode_to_vec();
        if let Some(name) = self.literals.get(&contents) {
            return name.clone();
        }
        let name = self.unused_name("fewbits");
        self.add_initializer(&TensorHead { name: name.clone(), ..head }, None);
        self.literals.insert(contents, name.clone());
        name
    }

    /// Adds a standard node, and gives the name of its output.
    pub fn node(&mut self, op_type: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let output = self.unused_name("fewbits");
        self.nodes.push(Node {
            inputs: inputs.iter().map(|&name| name.to_owned()).collect(),
            outputs: vec![output.clone()],
            op_type: op_type.to_owned(),
            attributes: attributes.iter().map(|&(name, value)| Attribute::of_integer(name, value)).collect(),
            ..Node::default()
        });
        output
    }

    /// The same for an operator of ONNX Runtime's own.
    pub fn microsoft_node(&mut self, op_type: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let output = self.node(op_type, inputs, attributes);
        MICROSOFT.clone_into(&mut self.last_node().domain);
        self.uses_microsoft = true;
        output
    }

    pub fn name_last_node(&mut self, name: &str) {
        name.clone_into(&mut self.last_node().name);
    }

    /// Has the last node give a value that the graph had before.
    pub fn end_in(&mut self, value: &str) {
        self.last_node().outputs = vec![value.to_owned()];
    }

    fn last_node(&mut self) -> &mut Node {
        self.nodes.last_mut().expect("one has been added")
    }

    fn take_nodes(&mut self) -> Vec<Message> {
        let nodes = std::mem::take(&mut self.nodes);
        nodes.iter().map(|node| self.message(Kind::Node, tag::GRAPH_NODE, node.encode_to_vec())).collect()
    }

    /// Puts the nodes that have no place yet where the message with this id is.
    pub fn replace(&mut self, id: u32) {
        let nodes = self.take_nodes();
        self.replacements.insert(id, nodes);
    }

    /// Puts them at the start of the graph with this id.
    pub fn prepend_to(&mut self, graph: u32) {
        let nodes = self.take_nodes();
        self.preludes.entry(graph).or_default().extend(nodes);
    }

    pub fn remove(&mut self, ids: impl IntoIterator<Item = u32>) {
        self.replacements.extend(ids.into_iter().map(|id| (id, Vec::new())));
    }

    pub fn finish(mut self) -> Message {
        let mut tree = self.graph.tree.clone();
        self.apply(&mut tree);
        if self.uses_microsoft && self.graph.operator_sets.iter().all(|set| set.domain != MICROSOFT) {
            let set = OperatorSet { domain: MICROSOFT.to_owned(), version: 1 };
            tree.children.push(self.message(Kind::OperatorSet, tag::MODEL_OPERATOR_SET, set.encode_to_vec()));
        }
        tree
    }

    fn apply(&mut self, message: &mut Message) {
        let prelude = self.preludes.remove(&message.id).unwrap_or_default();
        for mut child in std::mem::replace(&mut message.children, prelude) {
            if let Some(replacement) = self.replacements.remove(&child.id) {
                message.children.extend(replacement);
                continue;
            }
            self.apply(&mut child);
            if message.kind == Kind::Model && child.kind == Kind::Graph {
                child.children.append(&mut self.additions);
            }
            message.children.push(child);
        }
    }
}

fn head_of(dtype: Dtype, shape: &[u64]) -> TensorHead {
    let dims = shape.iter().map(|extent| extent.cast_signed()).collect();
    TensorHead { dims, data_type: code_of(dtype), ..TensorHead::default() }
}
