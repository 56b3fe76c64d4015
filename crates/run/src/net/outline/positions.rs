//! Reads a layer's rotary positions.

use fewbits_model::Result;

use super::inventory::invalid;
use super::layer::Layer;
use crate::net::rope::Rope;

const DEFAULT_BASE: f64 = 10_000.0;

impl Layer<'_, '_> {
    /// For heads of `width`.
    pub(super) fn rope(&mut self, width: usize, slides: bool) -> Result<Option<Rope>> {
        let Self { inventory, architecture, number, .. } = self;
        let is_left_out =
            architecture.unturned_period.is_some_and(|period| (*number + 1).is_multiple_of(period))
                || architecture.name == "granite" && inventory.number("rope.scaling.finetuned") == Some(0.0);
        let Some(pairing) = architecture.pairing.filter(|_| !is_left_out) else { return Ok(None) };
        let mut dimensions = inventory.size_or("rope.dimension_count", width)?;
        if slides {
            dimensions = inventory.size_or("rope.dimension_count_swa", dimensions)?;
        }
        if dimensions > width || dimensions < 2 {
            return Err(invalid(format_args!("{dimensions} features of a head of {width} cannot turn")));
        }
        if slides && architecture.has_local_rope {
            let base = inventory.number("rope.freq_base_swa").unwrap_or(DEFAULT_BASE);
            return Ok(Some(Rope::new(pairing, base, dimensions)));
        }

        let base = inventory.number("rope.freq_base").unwrap_or(DEFAULT_BASE);
        let mut rope = Rope::new(pairing, base, dimensions);
        let factor = inventory.factor("rope.scaling.factor").map_or(1.0, f64::from);
        let original_context = inventory.count("rope.scaling.original_context_length");
        match inventory.text("rope.scaling.type").unwrap_or("linear") {
            "linear" => rope.slow_down(factor),
            "yarn" => rope.stretch(base, factor, original_context.clone()?),
            _ => {}
        }
        rope.magnitude *= inventory.factor("rope.scaling.attn_factor").unwrap_or(1.0);

        let mut table = |name| inventory.optional(name, &[dimensions / 2]);
        rope.divisors = table("rope_freqs.weight")?.or(table("rope_factors_short.weight")?);
        if let Some(divisors) = table("rope_factors_long.weight")? {
            rope.long = Some((original_context?, divisors));
        }
        Ok(Some(rope))
    }
}
