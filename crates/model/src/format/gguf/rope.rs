//! Rotary positions. Where one of these settings is lost, the model loads and is wrong.

use std::f64::consts::TAU;

use super::Description;
use super::hyperparameters::Sizes;
use crate::Result;
use crate::architecture::{Config, Export, Size};

/// Real heads have a few hundred dimensions, and a table is made for them before the tensors are looked at.
const MAX_HEAD: u32 = 1 << 16;

pub(super) fn describe(
    config: &Config<'_>,
    export: &Export,
    sizes: &Sizes,
    description: &mut Description<'_>,
) -> Result<()> {
    // Since transformers 5 everything is under the second name, but the first still goes before it.
    let (scaling, parameters) = (config.object("rope_scaling")?, config.object("rope_parameters")?);
    let mut theta = None;
    for place in [scaling.as_ref(), parameters.as_ref(), Some(config)].into_iter().flatten() {
        theta = theta.or(place.positive("rope_theta")?);
    }
    let theta = theta.unwrap_or(10_000.0);
    description.set_own("rope.freq_base", theta as f32);

    let Some(rope) = scaling.filter(|scaling| !scaling.keys.is_empty()).or(parameters) else { return Ok(()) };
    rope.insist("partial_rotary_factor", &["1"])?;
    let original_context = || -> Result<u32> {
        let key = "original_max_position_embeddings";
        Ok(config.count(key)?.or(rope.count(key)?).unwrap_or(sizes.of(Size::Positions) as u32))
    };
    match rope.text("rope_type")?.or(rope.text("type")?).unwrap_or("default") {
        "default" => {}
        kind @ ("linear" | "yarn") => {
            description.set_own("rope.scaling.type", kind);
            description.set_own("rope.scaling.factor", rope.required("factor", Config::positive)? as f32);
            if kind == "yarn" {
                let defaults: [(_, &[_]); 5] = [
                    ("beta_fast", &["32"]),
                    ("beta_slow", &["1"]),
                    ("truncate", &["true"]),
                    ("attention_factor", &[]),
                    ("mscale_all_dim", &["0"]),
                ];
                defaults.into_iter().try_for_each(|(key, allowed)| rope.insist(key, allowed))?;
                description.set_own("rope.scaling.original_context_length", original_context()?);
            }
        }
        "llama3" if export.name == "llama" && sizes.head <= MAX_HEAD => {
            let divisors = llama3_divisors(&rope, theta, sizes.head, original_context()?)?;
            description.constant = Some(("rope_freqs.weight", divisors));
        }
        kind => {
            return Err(config.unsupported(format_args!(
                "the rope type \"{kind:.40}\" cannot be written as gguf, which supports default, linear, yarn and, for \
                 llama, llama3; choose another format"
            )));
        }
    }
    Ok(())
}

/// Slow frequencies are divided by the factor, fast ones stay, and those between are blended.
fn llama3_divisors(rope: &Config<'_>, theta: f64, head: u32, original_context: u32) -> Result<Vec<f32>> {
    let [factor, low, high] =
        ["factor", "low_freq_factor", "high_freq_factor"].map(|key| rope.required(key, Config::positive));
    let (factor, low, high) = (factor?, low?, high?);
    let divisor = |pair: u32| {
        let turns =
            f64::from(original_context) / (TAU * libm::pow(theta, f64::from(2 * pair) / f64::from(head)));
        let unscaled = if turns >= high {
            1.0
        } else if turns <= low {
            0.0
        } else {
            (turns - low) / (high - low)
        };
        (1.0 / ((1.0 - unscaled) / factor + unscaled)) as f32
    };
    Ok((0..head / 2).map(divisor).collect())
}
