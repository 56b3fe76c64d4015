//! A tensor in a graph, and its uses.

use crate::source::tensor::Tensor;

/// An initializer, the value of a `Constant` node, or any other tensor that is too large to be held.
#[derive(Debug)]
pub(crate) struct Constant {
    /// Its name in the model, which no other has.
    pub name: String,
    /// What nodes call it. In another branch, that may mean something else.
    pub value: String,
    pub tensor: Tensor,
    /// The id of its own message.
    pub message: u32,
    /// That of the graph or the branch that has it.
    pub scope: u32,
    /// The id of its initializer or its node.
    pub definition: u32,
    /// Those of the nodes that pass it on or transpose it, and of all that describe it. They go when no node needs it.
    pub dependents: Vec<u32>,
    /// The id of its entry among the model's inputs, through which a caller could replace it.
    pub input: Option<u32>,
    pub uses: Vec<Use>,
    /// Why it must stay as it is.
    pub obstacle: Option<String>,
    pub twin: Option<Twin>,
}

/// An earlier or more useful constant that has the same values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Twin {
    /// Its index in the graph.
    pub constant: usize,
    /// Otherwise only a few values were compared, and the job must check the rest.
    pub is_certain: bool,
}

/// A node that computes with a constant, in a way that also works when that is quantized.
#[derive(Debug)]
pub(crate) struct Use {
    pub node: u32,
    pub node_name: String,
    /// The activations or the ids.
    pub input: String,
    pub output: String,
    pub role: Role,
}

#[derive(Debug)]
pub(crate) enum Role {
    /// The right side of a product. As it is stored, either each row or each column gives one output.
    Matrix { is_by_columns: bool, gemm: Gemm },
    /// Its rows are looked up.
    Table,
    /// The weights of a convolution or of a recurrent layer, which take only floats.
    Filter,
}

/// What `Gemm` adds to a plain product: `alpha · input · weights + beta · bias`.
#[derive(Debug)]
pub(crate) struct Gemm {
    pub transposes_input: bool,
    pub alpha: f32,
    pub beta: f32,
    pub bias: Option<String>,
}

impl Gemm {
    pub(super) const PLAIN: Self = Self { transposes_input: false, alpha: 1.0, beta: 1.0, bias: None };
}

impl Constant {
    /// The first reason counts.
    pub(super) fn obstruct(&mut self, reason: impl FnOnce() -> String) {
        self.obstacle.get_or_insert_with(reason);
    }

    pub(super) fn add_use(&mut self, new: Use) {
        match self.uses.first().map(|first| (first.direction(), new.direction())) {
            Some((Some(first), Some(now))) if first != now => {
                self.obstruct(|| "used in both directions".to_owned())
            }
            Some((Some(_), None) | (None, Some(_))) => {
                self.obstruct(|| "used as a filter and as a matrix".to_owned())
            }
            _ => {}
        }
        self.uses.push(new);
    }

    /// If it can be quantized as a matrix or a table: whether its blocks must run down its columns.
    pub fn direction(&self) -> Option<bool> {
        self.uses.first().filter(|_| self.obstacle.is_none())?.direction()
    }

    pub fn is_table(&self) -> bool {
        self.uses.iter().any(|each| matches!(each.role, Role::Table))
    }

    /// Of a matrix or a table: how many outputs or rows it has, and how many values there are to each.
    pub fn lines(&self) -> Option<[u64; 2]> {
        match (self.direction()?, &self.tensor.shape[..]) {
            (true, &[rows, columns]) => Some([columns, rows]),
            (false, &[rows, columns]) => Some([rows, columns]),
            _ => None,
        }
    }

    /// Exporters often number a weight, and name the node that uses it after its layer.
    pub fn node_name(&self) -> Option<&str> {
        self.names().nth(1)
    }

    /// Its own, and those of the nodes that use it.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let of_nodes = self.uses.iter().map(|each| each.node_name.as_str()).filter(|name| !name.is_empty());
        [self.name.as_str()].into_iter().chain(of_nodes)
    }
}

impl Use {
    fn direction(&self) -> Option<bool> {
        match self.role {
            Role::Matrix { is_by_columns, .. } => Some(is_by_columns),
            Role::Table => Some(false),
            Role::Filter => None,
        }
    }
}
