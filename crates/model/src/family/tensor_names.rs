//! How a family's checkpoints name and store their tensors.

/// The output head, which no prefix precedes.
pub(crate) const HEAD: &str = "lm_head.weight";

pub(crate) struct TensorNames {
    /// What names start with in a model that has a head. The other names here lack it.
    pub prefix: &'static str,
    /// What the names in a layer start with, before its number.
    pub layers: &'static str,
    /// The token embedding, which the head may be tied to.
    pub embedding: &'static str,
    pub tied_by_default: bool,
    /// Whether the layers' matrices are stored as inputs × outputs.
    pub transposed: bool,
    /// The ends of the names of buffers, which every runtime makes for itself.
    pub buffers: &'static [&'static str],
    /// The linear modules that a class of transformers may end in.
    pub heads: &'static [&'static str],
    /// The linear modules between the layers and a head, which a checkpoint may lack. These have the prefix where they get one.
    pub necks: &'static [&'static str],
}

impl TensorNames {
    /// Checkpoints come with the prefix and without.
    pub fn bare<'a>(&self, name: &'a str) -> &'a str {
        name.strip_prefix(self.prefix).unwrap_or(name)
    }

    pub fn is_embedding(&self, name: &str) -> bool {
        self.bare(name) == self.embedding
    }

    /// Whether a tensor belongs to a head or a neck, which some classes have and others lack.
    pub fn is_optional(&self, name: &str) -> bool {
        let root = |name: &'_ str| self.bare(name).split('.').next().unwrap_or_default().to_owned();
        self.heads.iter().chain(self.necks).any(|module| root(module) == root(name))
    }

    pub fn is_buffer(&self, name: &str) -> bool {
        self.buffers.iter().any(|end| name.ends_with(end))
    }
}
