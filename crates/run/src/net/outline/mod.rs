//! What a model is made of, without any values.

mod architecture;
mod inventory;
mod layer;
mod positions;

use fewbits_model::{Network, Result};

use super::block::{Block, Link};
use super::ends::{Head, LayerInputs};
use super::tensor::{Linear, Tensor};
use architecture::{ARCHITECTURES, Architecture};
use inventory::{Inventory, invalid, limited, unsupported};
use layer::Layer;

const EMBEDDING: &str = "token_embd.weight";
const POSITIONS: &str = "position_embd.weight";

/// Half a window of it still has a token to predict.
const LEAST_CONTEXT: usize = 8;

pub(crate) struct Outline {
    /// How many tokens it takes at once.
    pub context: usize,
    pub layers: usize,
    pub embedding: Tensor,
    pub embedding_scale: f32,
    pub positions: Option<Tensor>,
    pub layer_inputs: Option<LayerInputs>,
    pub blocks: Vec<Block>,
    pub head: Head,
}

impl Outline {
    pub fn read(network: &Network) -> Result<Self> {
        let mut inventory = Inventory::new(network);
        let architecture = recognize(network.architecture(), &inventory)?;
        let epsilon = inventory
            .factor("attention.layer_norm_rms_epsilon")
            .or(inventory.factor("attention.layer_norm_epsilon"));
        inventory.epsilon = epsilon.ok_or_else(|| invalid("the model has no epsilon for its norms"))?;
        inventory.has_layer_norms = architecture.has_layer_norms;
        let hidden = inventory.size("embedding_length")?;
        let layers = inventory.size("block_count")?;
        let context = inventory.count("context_length")?;
        if context < LEAST_CONTEXT {
            return Err(unsupported(format_args!("a model with a context of {context} tokens")));
        }

        let embedding = inventory.tensor(EMBEDDING, &[inventory.rows(EMBEDDING)?, hidden])?;
        let own_scale = if architecture.scales_embeddings { libm::sqrtf(hidden as f32) } else { 1.0 };
        let embedding_scale = inventory.factor("embedding_scale").unwrap_or(own_scale);
        let positions = architecture
            .pairing
            .is_none()
            .then(|| inventory.tensor(POSITIONS, &[context, hidden]))
            .transpose()?;
        let mut blocks = Vec::new();
        for number in 0..layers {
            Layer { inventory: &mut inventory, architecture, hidden, number, count: layers }
                .add_to(&mut blocks)?;
        }
        let has_layer_inputs = blocks.iter().any(|block| matches!(block.link, Some(Link::TakesLayerInput)));
        let layer_inputs =
            has_layer_inputs.then(|| layer_inputs(&mut inventory, &embedding, layers)).transpose()?;
        let head = head(&mut inventory, &embedding)?;
        inventory.finish()?;
        Ok(Self { context, layers, embedding, embedding_scale, positions, layer_inputs, blocks, head })
    }

    pub fn hidden(&self) -> usize {
        self.embedding.columns
    }

    pub fn vocabulary(&self) -> usize {
        self.embedding.rows
    }

    /// Those that tokens are looked up in.
    pub fn tables(&self) -> impl Iterator<Item = &Tensor> {
        [&self.embedding].into_iter().chain(self.layer_inputs.as_ref().map(|inputs| &inputs.table))
    }

    /// The most values that a token has between two blocks.
    pub fn state_width(&self) -> usize {
        let lenders = self.blocks.iter().filter(|block| matches!(block.link, Some(Link::Lends { .. })));
        let lent: usize = lenders.flat_map(|block| &block.inputs[1..]).map(|input| input.weight.rows).sum();
        lent + self.tables().map(|table| table.columns).sum::<usize>()
    }
}

fn recognize(name: &str, inventory: &Inventory<'_>) -> Result<Architecture> {
    if inventory.factor("expert_count").is_some() {
        return Err(unsupported("a mixture of experts"));
    }
    if inventory.number("attention.causal") == Some(0.0) || inventory.factor("pooling_type").is_some() {
        return Err(unsupported("a model that gives embeddings or scores"));
    }
    let known = ARCHITECTURES.iter().find(|architecture| architecture.name == name);
    known.copied().ok_or_else(|| unsupported(format_args!("the architecture \"{name:.40}\"")))
}

fn layer_inputs(inventory: &mut Inventory<'_>, embedding: &Tensor, layers: usize) -> Result<LayerInputs> {
    let width = inventory.size("embedding_length_per_layer_input")?;
    let all = limited("second embedding's width", layers.saturating_mul(width))?;
    Ok(LayerInputs {
        table: inventory.tensor("per_layer_token_embd.weight", &[embedding.rows, all])?,
        projection: inventory.linear("per_layer_model_proj", all, embedding.columns)?,
        norm: inventory.norm("per_layer_proj_norm", width)?,
    })
}

fn head(inventory: &mut Inventory<'_>, embedding: &Tensor) -> Result<Head> {
    let is_tied = !inventory.has("output.weight");
    let table = if is_tied {
        Linear { weight: embedding.clone(), bias: None }
    } else {
        inventory.linear("output", embedding.rows, embedding.columns)?
    };
    Ok(Head {
        norm: inventory.norm("output_norm", embedding.columns)?,
        table,
        is_tied,
        scale: 1.0 / inventory.factor("logit_scale").unwrap_or(1.0),
        cap: inventory.factor("final_logit_softcapping"),
    })
}
