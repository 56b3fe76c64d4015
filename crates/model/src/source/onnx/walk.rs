//! Goes through a graph and its branches, and finds each constant and each use of one.

use std::collections::{BTreeMap, BTreeSet};

use super::constant::{Constant, Use};
use super::packed::{PART_MARK, Packed, is_quantized_operator};
use super::roles::{Attributes, Effect, effect};
use crate::base::limits::{self, MAX_RANK};
use crate::base::{Dtype, ErrorKind, Place, Result, element_count};
use crate::container::onnx::{Data, Kind, Message, Node, TensorHead, ValueName, dtype_of, is_standard, tag};
use crate::source::tensor::Tensor;

#[derive(Default)]
pub(super) struct Findings {
    pub constants: Vec<Constant>,
    /// Of all values, in any branch.
    pub names: BTreeSet<String>,
    /// By the index of their codes.
    pub packed: BTreeMap<usize, Packed>,
    /// The first sign that the model is quantized.
    pub quantizer: Option<String>,
}

/// A constant, by its index, as a value has it.
#[derive(Clone, Copy)]
struct View {
    constant: usize,
    is_transposed: bool,
}

pub(super) struct Walk {
    file: usize,
    found: Findings,
    /// The values of each graph around the node at hand, after that graph's id. Any may hide an outer one.
    scopes: Vec<(u32, BTreeMap<String, Option<View>>)>,
    /// The codes that a tensor with [`PART_MARK`] belongs to.
    last_marked: Option<usize>,
}

impl Walk {
    pub fn through(model: &Message, file: usize) -> Result<Findings> {
        let mut walk = Self { file, found: Findings::default(), scopes: Vec::new(), last_marked: None };
        for child in &model.children {
            if child.kind == Kind::Graph {
                walk.graph(child)?
            } else {
                walk.loose(child, "part of a function")?
            }
        }
        Ok(walk.found)
    }

    fn graph(&mut self, graph: &Message) -> Result<()> {
        let is_main = self.scopes.is_empty();
        let named = |tag| graph.children_in(tag).map(|info| Ok((info.id, info.decode::<ValueName>()?.name)));
        let inputs = named(tag::GRAPH_INPUT).collect::<Result<Vec<_>>>()?;
        self.scopes.push((graph.id, BTreeMap::new()));
        for (_, name) in &inputs {
            self.define(name, None);
        }
        for tensor in graph.children_in(tag::GRAPH_INITIALIZER) {
            self.add_constant(tensor, None, tensor.id)?;
        }
        for sparse in graph.children_in(tag::GRAPH_SPARSE_INITIALIZER) {
            for values in sparse.children_in(tag::SPARSE_VALUES) {
                self.define(&values.decode::<TensorHead>()?.name, None);
            }
            self.loose(sparse, "sparse")?;
        }
        for (id, name) in &inputs {
            match self.constant_named(name) {
                Some(constant) if is_main => constant.input = Some(*id),
                Some(constant) => constant.obstruct(|| "an input of a branch".to_owned()),
                None => {}
            }
        }

        graph.children_in(tag::GRAPH_NODE).try_for_each(|node| self.node(node))?;

        for output in named(tag::GRAPH_OUTPUT) {
            if let Some(constant) = self.constant_named(&output?.1) {
                constant.obstruct(|| "an output".to_owned());
            }
        }
        for info in named(tag::GRAPH_VALUE_INFO) {
            let (id, name) = info?;
            if let Some(constant) = self.constant_named(&name) {
                constant.dependents.push(id);
            }
            self.found.names.insert(name);
        }
        self.scopes.pop();
        Ok(())
    }

    fn node(&mut self, message: &Message) -> Result<()> {
        let node: Node = message.decode()?;
        if is_quantized_operator(&node.op_type) {
            self.found.quantizer.get_or_insert_with(|| format!("{:.60}", node.op_type));
        }
        if let ("Constant", [output], [attribute]) =
            (node.op_type.as_str(), &node.outputs[..], &message.children[..])
            && let [
                tensor @ Message {
                    tag: tag::ATTRIBUTE_TENSOR, data: Some(Data { is_held: false, .. }), ..
                },
            ] = &attribute.children[..]
            && is_standard(&node.domain)
        {
            return self.add_constant(tensor, Some(output), message.id);
        }

        let output_view = self.note_inputs(&node, message)?;
        for child in message.children.iter().flat_map(|attribute| &attribute.children) {
            if child.kind == Kind::Graph { self.graph(child)? } else { self.loose(child, "an attribute")? }
        }
        for output in &node.outputs {
            self.define(output, output_view);
        }
        Ok(())
    }

    /// Gives the constant that the node passes on, if it does.
    fn note_inputs(&mut self, node: &Node, message: &Message) -> Result<Option<View>> {
        let views: Vec<Option<View>> = node.inputs.iter().map(|name| self.view_of(name)).collect();
        if views.iter().all(Option::is_none) {
            return Ok(None);
        }
        let attributes = Attributes::of(message)?;
        if let Some(Some(codes)) = views.get(1) {
            let parts = views.iter().skip(2).take(2).flatten().map(|view| view.constant).collect();
            if let Some(packed) = Packed::by_node(node, &attributes, parts) {
                self.found.packed.entry(codes.constant).or_insert(packed);
            }
        }

        let mut passed_on = None;
        for (index, view) in views.into_iter().enumerate() {
            let Some(view) = view else { continue };
            let constant = &mut self.found.constants[view.constant];
            if constant.obstacle.is_some() {
                continue;
            }
            match effect(node, &attributes, index, constant.tensor.shape.len(), view.is_transposed) {
                Effect::View { transposes } => {
                    constant.dependents.push(message.id);
                    passed_on = Some(View { is_transposed: view.is_transposed != transposes, ..view });
                }
                Effect::Use(role, other) => constant.add_use(Use {
                    node: message.id,
                    node_name: node.name.clone(),
                    input: node.inputs[other].clone(),
                    output: node.outputs[0].clone(),
                    role,
                }),
                Effect::Other(reason) => constant.obstruct(|| reason),
            }
        }
        Ok(passed_on)
    }

    fn define(&mut self, name: &str, view: Option<View>) {
        // The empty name stands for an input or an output that is left out.
        if let Some((_, values)) = self.scopes.last_mut().filter(|_| !name.is_empty()) {
            values.insert(name.to_owned(), view);
            self.found.names.insert(name.to_owned());
        }
    }

    fn view_of(&self, name: &str) -> Option<View> {
        *self.scopes.iter().rev().find_map(|(_, values)| values.get(name))?
    }

    fn constant_named(&mut self, name: &str) -> Option<&mut Constant> {
        self.view_of(name).map(|view| &mut self.found.constants[view.constant])
    }

    /// `value` is given where that is not the tensor's own name.
    fn add_constant(&mut self, message: &Message, value: Option<&str>, definition: u32) -> Result<()> {
        let head: TensorHead = message.decode()?;
        let index = self.list(message, &head, value.unwrap_or(&head.name), definition)?;
        self.define(value.unwrap_or(&head.name), Some(View { constant: index, is_transposed: false }));

        if let Some(packed) = Packed::by_mark(&head.doc_string) {
            self.found.quantizer.get_or_insert_with(|| format!("fewbits' {:.60}", packed.scheme));
            self.found.packed.insert(index, packed);
            self.last_marked = Some(index);
        } else if head.doc_string == PART_MARK
            && let Some(packed) = self.last_marked.and_then(|codes| self.found.packed.get_mut(&codes))
        {
            packed.parts.push(index);
        }
        Ok(())
    }

    /// Lists the large tensors in a message whose values we do not follow, so that they are copied.
    fn loose(&mut self, message: &Message, reason: &str) -> Result<()> {
        if message.data.is_some_and(|data| !data.is_held) {
            let head: TensorHead = message.decode()?;
            let index = self.list(message, &head, &head.name, message.id)?;
            self.found.constants[index].obstruct(|| reason.to_owned());
        }
        message.children.iter().try_for_each(|child| self.loose(child, reason))
    }

    fn list(&mut self, message: &Message, head: &TensorHead, value: &str, definition: u32) -> Result<usize> {
        let (tensor, obstacle) =
            describe(message, head, self.file).map_err(|error| error.in_tensor(value))?;
        self.found.constants.push(Constant {
            name: value.to_owned(),
            value: value.to_owned(),
            tensor,
            message: message.id,
            scope: self.scopes.last().map_or(0, |(id, _)| *id),
            definition,
            dependents: Vec::new(),
            input: None,
            uses: Vec::new(),
            obstacle: obstacle.map(str::to_owned),
            twin: None,
        });
        Ok(self.found.constants.len() - 1)
    }
}

/// With the reason why its values cannot be read, if they cannot. One of a type that we do not know is listed as bytes.
fn describe(message: &Message, head: &TensorHead, file: usize) -> Result<(Tensor, Option<&'static str>)> {
    let invalid = |cause: String| {
        ErrorKind::InvalidHeader.because(format!("{cause}; download or export the model again"))
    };
    limits::check("axes", head.dims.len() as u64, MAX_RANK)?;
    let shape: Option<Vec<u64>> = head.dims.iter().map(|&extent| extent.try_into().ok()).collect();
    let shape = shape.filter(|shape| element_count(shape).is_some());
    let shape = shape.ok_or_else(|| invalid(format!("its shape is {:?}", head.dims)))?;

    // Without a run of data it has no elements, or one field for each.
    let scattered_size = if shape.contains(&0) { 0 } else { message.plain.len() as u64 };
    let (place, size) =
        message.data.map_or((Place::start_of(file), scattered_size), |data| (data.place, data.size));
    let Some(dtype) = dtype_of(head.data_type) else {
        return Ok((
            Tensor { dtype: Dtype::U8, blocks: None, shape: vec![size], place, size },
            Some("not F32 or F16"),
        ));
    };
    let is_raw = message.data.is_some_and(|data| data.is_raw());
    if is_raw && dtype.size(&shape) != Some(size) {
        return Err(invalid(format!("it is {dtype} {shape:?}, but has {size} bytes")));
    }
    let obstacle = match dtype {
        _ if shape.len() < 2 => Some("not a matrix"),
        Dtype::F32 | Dtype::F16 if size == 0 => Some("it is empty"),
        Dtype::F32 | Dtype::F16 if !is_raw => Some("its values are not raw data"),
        Dtype::F32 | Dtype::F16 => None,
        _ => Some("not F32 or F16"),
    };
    Ok((Tensor { dtype, blocks: None, shape, place, size }, obstacle))
}
