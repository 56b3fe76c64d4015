//! How a family's checkpoints name and store their tensors.

/// The output head, which no prefix precedes.
pub(crate) const HEAD: &str = "lm_head.weight";

/// What a vision model puts before the names of its text part, in either order, and when it is saved again, twice.
pub(super) const NESTS: [&str; 2] = ["model.", "language_model."];

/// The modules of a vision model that turn pictures and sounds into embeddings.
const TOWERS: [&str; 8] = [
    "visual",
    "vision_tower",
    "vision_embedder",
    "embed_vision",
    "audio_tower",
    "audio_embedder",
    "embed_audio",
    "multi_modal_projector",
];

#[derive(Clone, Copy)]
pub(crate) struct TensorNames {
    /// What names start with in a model that has a head. The other names here lack it.
    pub prefix: &'static str,
    /// Whether they may also be as in a vision model.
    pub may_be_nested: bool,
    /// What the names in a layer start with, before its number.
    pub layers: &'static str,
    /// The token embedding, which the head may be tied to.
    pub embedding: &'static str,
    pub tied_by_default: bool,
    /// Whether the layers' matrices are stored as inputs × outputs.
    pub transposed: bool,
    /// The ends of the names of buffers, which every runtime makes for itself.
    pub buffers: &'static [&'static str],
    /// A module that guesses further tokens, which transformers does not load.
    pub drafter: Option<&'static str>,
    /// The linear modules that a class of transformers may end in.
    pub heads: &'static [&'static str],
    /// The linear modules between the layers and a head, which a checkpoint may lack. These have the prefix where they get one.
    pub necks: &'static [&'static str],
}

impl TensorNames {
    /// Checkpoints come with the prefix and without.
    pub fn bare<'a>(&self, name: &'a str) -> &'a str {
        if !self.may_be_nested {
            return name.strip_prefix(self.prefix).unwrap_or(name);
        }
        let mut bare = name;
        while let Some(rest) = NESTS.iter().find_map(|nest| bare.strip_prefix(nest)) {
            bare = rest;
        }
        bare
    }

    /// The outermost module that a tensor lies in.
    pub fn root<'a>(&self, name: &'a str) -> &'a str {
        self.bare(name).split('.').next().unwrap_or_default()
    }

    pub fn is_head(&self, name: &str) -> bool {
        name == HEAD || self.may_be_nested && self.bare(name) == HEAD
    }

    pub fn is_in_tower(&self, name: &str) -> bool {
        self.may_be_nested && TOWERS.contains(&self.root(name))
    }

    pub fn is_in_drafter(&self, name: &str) -> bool {
        self.drafter == Some(self.root(name))
    }

    pub fn is_embedding(&self, name: &str) -> bool {
        self.bare(name) == self.embedding
    }

    /// Whether a tensor belongs to a head or a neck, which some classes have and others lack.
    pub fn is_optional(&self, name: &str) -> bool {
        self.heads.iter().chain(self.necks).any(|module| self.root(module) == self.root(name))
    }

    pub fn is_buffer(&self, name: &str) -> bool {
        self.buffers.iter().any(|end| name.ends_with(end))
    }
}
