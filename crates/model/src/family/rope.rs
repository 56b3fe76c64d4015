//! Rotary positions. Where one of these settings is lost, the model loads and is wrong.

use std::f64::consts::TAU;

use serde_json::Value;

use super::description::Description;
use crate::base::Result;
use crate::source::Config;

/// Real heads have a few hundred dimensions, and a table is made for them before the tensors are looked at.
const MAX_HEAD: u32 = 1 << 16;

/// The settings of YaRN that llama.cpp does not read, with the values in JSON that it takes for granted.
const YARN_ASSUMES: [(&str, &[&str]); 5] = [
    ("beta_fast", &["32"]),
    ("beta_slow", &["1"]),
    ("truncate", &["true"]),
    ("attention_factor", &[]),
    ("mscale_all_dim", &["0"]),
];

/// The keys that transformers reads for some kind of scaling and ignores for the others, and those that it never reads
/// and some models have.
const HARMLESS: &str = "type rope_theta factor original_max_position_embeddings beta_fast beta_slow truncate \
    attention_factor mscale mscale_all_dim low_freq_factor high_freq_factor attn_factor finetuned";

/// What differs between families.
pub(super) struct Rope {
    /// That of the family's config class in transformers.
    pub default_theta: f64,
    /// Whether llama.cpp reads the tensor `rope_freqs`, which the scaling of Llama 3 needs.
    pub takes_table: bool,
}

impl Rope {
    /// For heads of `head_width` dimensions, and a context of so many tokens.
    pub fn describe(
        &self,
        config: &Config<'_>,
        head_width: u32,
        context: u32,
        gguf: &mut Description<'_>,
    ) -> Result<()> {
        config.insist("partial_rotary_factor", &["1"])?;
        gguf.set_own("rope.dimension_count", head_width);

        // Since transformers 5 everything is under the second name, but the first still goes before it.
        let scaling = config.object("rope_scaling")?.filter(|scaling| !scaling.keys().is_empty());
        let parameters = config.object("rope_parameters")?;
        let in_effect = scaling.as_ref().or(parameters.as_ref());
        let mut theta = None;
        // transformers itself loses a base that only the overridden parameters have.
        for place in [in_effect, Some(config), parameters.as_ref()].into_iter().flatten() {
            theta = theta.or(place.positive("rope_theta")?);
        }
        let theta = theta.unwrap_or(self.default_theta);
        gguf.set_own("rope.freq_base", theta as f32);

        let Some(rope) = scaling.or(parameters) else { return Ok(()) };
        rope.insist("partial_rotary_factor", &["1"])?;
        let original_context = || -> Result<u32> {
            let key = "original_max_position_embeddings";
            Ok(config.count(key)?.or(rope.count(key)?).unwrap_or(context))
        };
        match rope.text("rope_type")?.or(rope.text("type")?).unwrap_or("default") {
            "default" => {}
            "dynamic" => gguf.warn(format!(
                "llama.cpp has no dynamic rope scaling, so the model is the same within its {context} tokens, and cannot \
                 go beyond them"
            )),
            "linear" => set_scaling("linear", rope.required("factor", Config::positive)?, gguf),
            "yarn" => {
                let stretch = f64::from(context) / f64::from(original_context()?);
                set_scaling("yarn", rope.positive("factor")?.unwrap_or(stretch), gguf);
                if rope.keys().get("truncate").is_some_and(Value::is_null) {
                    return Err(rope.beyond_gguf("\"truncate\" is null, which is false, but GGUF can only express true"));
                }
                for (key, allowed) in YARN_ASSUMES {
                    rope.insist(key, allowed)?;
                }
                gguf.set_own("rope.scaling.original_context_length", original_context()?);
            }
            "llama3" if self.takes_table && head_width <= MAX_HEAD => {
                let divisors = llama3_divisors(&rope, theta, head_width, original_context()?)?;
                gguf.constants.push(("rope_freqs.weight", divisors));
            }
            kind => {
                return Err(config.beyond_gguf(format_args!(
                    "the rope type \"{kind:.40}\" cannot be written as gguf, which supports default, dynamic, linear, yarn \
                     and, for llama, llama3"
                )));
            }
        }
        gguf.warnings.extend(rope.unread_warning(&[HARMLESS]));
        Ok(())
    }
}

fn set_scaling(kind: &str, factor: f64, gguf: &mut Description<'_>) {
    gguf.set_own("rope.scaling.type", kind);
    gguf.set_own("rope.scaling.factor", factor as f32);
}

/// What each pair's frequency is divided by. A pair that turns seldom within the original context is slowed by the
/// whole factor, one that turns often stays as it is, and those between are blended.
fn llama3_divisors(
    rope: &Config<'_>,
    theta: f64,
    head_width: u32,
    original_context: u32,
) -> Result<Vec<f32>> {
    let factor = rope.required("factor", Config::positive)?;
    let few_turns = rope.required("low_freq_factor", Config::positive)?;
    let many_turns = rope.required("high_freq_factor", Config::positive)?;
    let divisor = |pair: u32| {
        let wavelength = TAU * libm::pow(theta, f64::from(2 * pair) / f64::from(head_width));
        let turns = f64::from(original_context) / wavelength;
        let unscaled = if turns >= many_turns {
            1.0
        } else if turns <= few_turns {
            0.0
        } else {
            (turns - few_turns) / (many_turns - few_turns)
        };
        (1.0 / ((1.0 - unscaled) / factor + unscaled)) as f32
    };
    Ok((0..head_width / 2).map(divisor).collect())
}
