//! A feed-forward block of many experts, of which a router chooses a few for each token.

use super::description::Description;
use super::module::{ExpertForm, Form, Module};
use crate::base::Result;
use crate::source::Config;

/// llama.cpp aborts on more.
const MAX_EXPERTS: u32 = 512;

/// That of most families.
pub(super) const FORM: ExpertForm =
    ExpertForm { names: ["gate_proj", "up_proj", "down_proj"], is_fused: false, may_be_transposed: false };

#[derive(Clone, Copy)]
pub(super) struct Experts {
    count: u32,
    chosen: u32,
    /// The width inside one.
    pub inner: u32,
    hidden: u32,
}

impl Experts {
    /// The keys are those of the number of chosen experts, and of their width.
    pub fn read(config: &Config<'_>, chosen_key: &str, inner_key: &str) -> Result<Self> {
        // Publishers have one name for their number, and transformers may save the other.
        let count = config.count("num_local_experts")?;
        let count = count.map_or_else(|| config.required("num_experts", Config::count), Ok)?;
        config.pass_over("num_experts router_aux_loss_coef router_jitter_noise output_router_logits");
        let chosen = config.required(chosen_key, Config::count)?;
        if chosen > count {
            return Err(config
                .invalid(format_args!("\"{chosen_key}\" is {chosen}, but there are only {count} experts")));
        }
        let inner = config.required(inner_key, Config::count)?;
        Ok(Self { count, chosen, inner, hidden: config.required("hidden_size", Config::count)? })
    }

    pub fn count(&self) -> u64 {
        self.count.into()
    }

    /// The router and the experts, by their names in the source.
    pub fn modules(&self, router: &'static str, experts: &'static str, form: ExpertForm) -> Vec<Module> {
        let hidden = self.hidden.into();
        vec![
            Module::new(router, "ffn_gate_inp", &[self.count(), hidden]),
            Module::new(experts, "ffn", &[self.count(), self.inner.into(), hidden]).form(Form::Experts(form)),
        ]
    }

    pub fn set_keys(&self, config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
        if self.count > MAX_EXPERTS {
            return Err(config.unsupported(format_args!(
                "a layer has {} experts, and llama.cpp runs at most {MAX_EXPERTS}; the format fewbits takes any model",
                self.count
            )));
        }
        gguf.set_own("expert_count", self.count);
        gguf.set_own("expert_used_count", self.chosen);
        gguf.set_own("expert_feed_forward_length", self.inner);
        Ok(())
    }
}
