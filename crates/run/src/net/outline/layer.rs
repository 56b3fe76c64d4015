//! Reads the blocks of one layer.

use fewbits_model::Result;

use super::architecture::Architecture;
use super::inventory::{Inventory, invalid, limited};
use crate::net::attention::Attention;
use crate::net::block::{Block, Link};
use crate::net::delta_net::DeltaNet;
use crate::net::mixer::Mixer;
use crate::net::norm::Norm;
use crate::net::tensor::Linear;

pub(super) struct Layer<'i, 'a> {
    pub inventory: &'i mut Inventory<'a>,
    pub architecture: Architecture,
    pub hidden: usize,
    pub number: usize,
    pub count: usize,
}

/// A block's input matrices, its mixer, and the name and the columns of its output matrix.
struct Core(Vec<Linear>, Mixer, &'static str, usize);

impl Layer<'_, '_> {
    /// Adds them to those of the layers before.
    pub fn add_to(mut self, blocks: &mut Vec<Block>) -> Result<()> {
        let (after_attention, before_feed_forward) = self.architecture.middle_norms;
        let (core, link) =
            if self.has("ssm_out") { (self.delta_net()?, None) } else { self.attention(blocks)? };
        blocks.push(Block { link, ..self.block(Some("attn_norm"), core, after_attention)? });

        let core = self.feed_forward()?;
        let mut last =
            self.block(Some(before_feed_forward), core, after_attention.and(Some("post_ffw_norm")))?;
        if self.has("inp_gate") {
            blocks.push(last);
            let width = self.inventory.size("embedding_length_per_layer_input")?;
            let core = Core(
                self.inputs(&[("inp_gate", width)])?,
                Mixer::Gated(self.architecture.squash),
                "proj",
                width,
            );
            last = Block { link: Some(Link::TakesLayerInput), ..self.block(None, core, Some("post_norm"))? };
        }
        last.residual_scale = self.inventory.optional(&self.name("layer_output_scale.weight"), &[1])?;
        blocks.push(last);
        Ok(())
    }

    fn attention(&mut self, earlier: &[Block]) -> Result<(Core, Option<Link>)> {
        let Self { architecture, hidden, number, count, .. } = *self;
        let span = self.span()?;
        let heads = self.inventory.size("attention.head_count")?;
        let key_heads = self.inventory.size_in_layer("attention.head_count_kv", number, Some(heads))?;
        let mut width = self.inventory.size_or("attention.key_length", hidden / heads)?;
        if span.is_some() {
            width = self.inventory.size_or("attention.key_length_swa", width)?;
        }
        let outputs = limited("width of attention", heads.saturating_mul(width))?;
        if !heads.is_multiple_of(key_heads) {
            return Err(invalid(format_args!("{heads} heads cannot share {key_heads} keys evenly")));
        }
        let queries = if architecture.gates_attention { 2 * outputs } else { outputs };
        let keys = key_heads * width;
        let scaled_width = if architecture.layers_of_27b == Some(count) { hidden / heads } else { width };
        let own_scale = if architecture.norms_values { 1.0 } else { 1.0 / libm::sqrtf(scaled_width as f32) };
        let mut attention = Attention {
            heads,
            key_heads,
            width,
            has_gates: architecture.gates_attention,
            keys_at: queries,
            values_at: queries + keys,
            scale: self.inventory.factor("attention.scale").unwrap_or(own_scale),
            cap: self.inventory.factor("attn_logit_softcapping"),
            span: span.unwrap_or(usize::MAX),
            query_norm: self.optional_norm("attn_q_norm", width)?,
            key_norm: self.optional_norm("attn_k_norm", width)?,
            value_norm: architecture.norms_values.then_some(self.inventory.epsilon),
            rope: self.rope(width, span.is_some())?,
        };

        let link = self.link(span.is_some());
        let inputs = if let Some(Link::Borrows { shelf }) = link {
            let lender = lender(earlier, shelf)
                .filter(|lender| (lender.key_heads, lender.width) == (key_heads, width));
            let lender = lender
                .ok_or_else(|| invalid(format_args!("no layer has keys that layer {number} could share")))?;
            attention.key_norm = lender.key_norm.clone();
            attention.values_at = queries + lender.values_at - lender.keys_at;
            ["attn_k.weight", "attn_v.weight"]
                .into_iter()
                .for_each(|name| self.inventory.pass_over(&self.name(name)));
            self.inputs(&[("attn_q", queries)])?
        } else if link.is_none() && self.has("attn_qkv") {
            self.inputs(&[("attn_qkv", queries + 2 * keys)])?
        } else if architecture.norms_values && !self.has("attn_v") {
            attention.values_at = attention.keys_at;
            self.inputs(&[("attn_q", queries), ("attn_k", keys)])?
        } else {
            self.inputs(&[("attn_q", queries), ("attn_k", keys), ("attn_v", keys)])?
        };
        Ok((Core(inputs, Mixer::Attention(attention.into()), "attn_output", outputs), link))
    }

    /// How many tokens a query sees, if not all.
    fn span(&self) -> Result<Option<usize>> {
        let Some(period) = self.architecture.full_period else { return Ok(None) };
        let key = "attention.sliding_window_pattern";
        let slides = match self.inventory.numbers(key)[..] {
            ref listed @ [_, _, ..] => listed.get(self.number) == Some(&1.0),
            _ => !(self.number + 1).is_multiple_of(self.inventory.size_or(key, period)?),
        };
        Ok(self.inventory.count("attention.sliding_window").ok().filter(|_| slides))
    }

    /// The last two layers that have keys of their own lend them: one with a window, and one without.
    fn link(&self, slides: bool) -> Option<Link> {
        let borrowers = self.inventory.count("attention.shared_kv_layers").ok()?;
        let first_borrower = self.count.saturating_sub(borrowers);
        let shelf = usize::from(slides);
        if self.number >= first_borrower {
            return Some(Link::Borrows { shelf });
        }
        (self.number + 2 >= first_borrower).then_some(Link::Lends { shelf })
    }

    fn delta_net(&mut self) -> Result<Core> {
        let key_heads = self.inventory.size("ssm.group_count")?;
        let heads = self.inventory.size("ssm.time_step_rank")?;
        let width = self.inventory.size("ssm.state_size")?;
        let values = limited("width of values", heads.saturating_mul(width))?;
        let convolved = 2 * limited("width of keys", key_heads.saturating_mul(width))? + values;
        let reach = self.inventory.size("ssm.conv_kernel")?;
        let net = DeltaNet {
            key_heads,
            heads,
            width,
            kernel: self.inventory.tensor(&self.name("ssm_conv1d.weight"), &[convolved, reach])?,
            decays: self.inventory.tensor(&self.name("ssm_a"), &[heads])?,
            step_biases: self.inventory.tensor(&self.name("ssm_dt.bias"), &[heads])?,
            norm: self.norm("ssm_norm", width)?,
        };
        let inputs = self.inputs(&[
            ("attn_qkv", convolved),
            ("attn_gate", values),
            ("ssm_alpha", heads),
            ("ssm_beta", heads),
        ])?;
        Ok(Core(inputs, Mixer::DeltaNet(net.into()), "ssm_out", values))
    }

    fn feed_forward(&mut self) -> Result<Core> {
        let Architecture { squash, has_gate, .. } = self.architecture;
        let inner = self.inventory.size_in_layer("feed_forward_length", self.number, None)?;
        let inputs = match has_gate {
            false => self.inputs(&[("ffn_up", inner)])?,
            true if self.has("ffn_gate") => self.inputs(&[("ffn_gate", inner), ("ffn_up", inner)])?,
            true => self.inputs(&[("ffn_up", 2 * inner)])?,
        };
        Ok(Core(
            inputs,
            if has_gate { Mixer::Gated(squash) } else { Mixer::Plain(squash) },
            "ffn_down",
            inner,
        ))
    }

    fn block(
        &mut self,
        norm: Option<&str>,
        Core(inputs, mixer, output, mixed): Core,
        post_norm: Option<&str>,
    ) -> Result<Block> {
        Ok(Block {
            layer: self.number,
            norm: norm.map(|name| self.norm(name, self.hidden)).transpose()?,
            inputs,
            link: None,
            mixer,
            output: self.inventory.linear(&self.name(output), self.hidden, mixed)?,
            post_norm: post_norm.map(|name| self.norm(name, self.hidden)).transpose()?,
            scale: self.inventory.factor("residual_scale").unwrap_or(1.0),
            residual_scale: None,
        })
    }

    /// Each is a module's name, and its rows.
    fn inputs(&mut self, modules: &[(&str, usize)]) -> Result<Vec<Linear>> {
        modules
            .iter()
            .map(|&(module, rows)| self.inventory.linear(&self.name(module), rows, self.hidden))
            .collect()
    }

    fn norm(&mut self, module: &str, width: usize) -> Result<Norm> {
        self.inventory.norm(&self.name(module), width)
    }

    fn optional_norm(&mut self, module: &str, width: usize) -> Result<Option<Norm>> {
        self.has(module).then(|| self.norm(module, width)).transpose()
    }

    fn has(&self, module: &str) -> bool {
        self.inventory.has(&format!("{}.weight", self.name(module)))
    }

    fn name(&self, part: &str) -> String {
        format!("blk.{}.{part}", self.number)
    }
}

fn lender(blocks: &[Block], wanted: usize) -> Option<&Attention> {
    blocks.iter().rev().find_map(|block| match (&block.mixer, block.link) {
        (Mixer::Attention(attention), Some(Link::Lends { shelf })) if shelf == wanted => Some(&**attention),
        _ => None,
    })
}
