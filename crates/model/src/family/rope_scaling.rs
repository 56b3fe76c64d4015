//! The ways to stretch rotary positions over a longer context than a model was first trained with.

use std::f64::consts::TAU;

use serde_json::Value;

use super::description::Description;
use crate::base::Result;
use crate::source::Config;

/// Real heads have a few hundred dimensions, and a table is made for them before the tensors are looked at.
const MAX_HEAD: u32 = 1 << 16;

/// What a pair's frequency is divided by so that it never turns.
const STANDSTILL: f32 = 1e30;

const TABLE: &str = "rope_freqs.weight";
const ORIGINAL_KEY: &str = "original_max_position_embeddings";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scaling {
    Linear,
    Yarn,
    /// The same, where llama.cpp also reads its constants.
    TunedYarn,
    Llama3,
    LongRope,
    /// Only the fastest pairs turn. Its architecture always needs the table.
    Proportional,
    /// Qwen2-VL's name for none.
    Mrope,
}

impl Scaling {
    /// Its `rope_type`, and its older ones.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Linear => &["linear"],
            Self::Yarn | Self::TunedYarn => &["yarn"],
            Self::Llama3 => &["llama3"],
            Self::LongRope => &["longrope", "su", "yarn"],
            Self::Proportional => &["proportional"],
            Self::Mrope => &["mrope"],
        }
    }
}

pub(super) struct Scaler<'c> {
    pub config: &'c Config<'c>,
    pub parameters: &'c Config<'c>,
    pub theta: f64,
    /// Those of a head that rotate.
    pub dimensions: u32,
}

impl Scaler<'_> {
    /// `kind` is the config's `rope_type`, and the architecture has `scalings`.
    pub fn describe(&self, kind: &str, scalings: &[Scaling], gguf: &mut Description<'_>) -> Result<()> {
        let context = gguf.own_count("context_length").unwrap_or_default() as u32;
        match scalings.iter().find(|scaling| scaling.names().contains(&kind)) {
            Some(Scaling::Linear) => set_scaling("linear", self.parameters.required("factor", Config::positive)?, gguf),
            Some(Scaling::Yarn) => self.yarn(false, context, gguf)?,
            Some(Scaling::TunedYarn) => self.yarn(true, context, gguf)?,
            Some(Scaling::Llama3) => gguf.constants.push((TABLE, self.llama3_divisors(context)?)),
            Some(Scaling::LongRope) => self.long_rope(context, gguf)?,
            Some(Scaling::Proportional) => gguf.constants.push((TABLE, self.proportional_divisors()?)),
            Some(Scaling::Mrope) => {}
            None if kind == "default" && scalings.contains(&Scaling::Proportional) => {
                gguf.constants.push((TABLE, vec![1.0; self.pairs()? as usize]));
            }
            None if kind == "default" => {}
            None if kind == "dynamic" && !scalings.contains(&Scaling::Proportional) => gguf.warn(format!(
                "llama.cpp has no dynamic rope scaling, so the model is the same within its {context} tokens, and cannot \
                 go beyond them"
            )),
            None => {
                let names: Vec<&str> = scalings.iter().map(|scaling| scaling.names()[0]).collect();
                return Err(self.config.beyond_gguf(format_args!(
                    "the rope type \"{kind:.40}\" cannot be written as gguf, which for {} supports default, {}",
                    gguf.architecture(),
                    names.join(", ")
                )));
            }
        }
        Ok(())
    }

    /// The context before it was stretched to `context`.
    fn original_context(&self, context: u32) -> Result<u32> {
        Ok(self.config.count(ORIGINAL_KEY)?.or(self.parameters.count(ORIGINAL_KEY)?).unwrap_or(context))
    }

    fn factor(&self, context: u32) -> Result<f64> {
        let stretch = f64::from(context) / f64::from(self.original_context(context)?);
        Ok(self.parameters.positive("factor")?.unwrap_or(stretch))
    }

    fn pairs(&self) -> Result<u32> {
        if self.dimensions > MAX_HEAD {
            return Err(self.config.invalid(format_args!("a head of {} is too wide", self.dimensions)));
        }
        Ok(self.dimensions / 2)
    }

    fn yarn(&self, takes_constants: bool, context: u32, gguf: &mut Description<'_>) -> Result<()> {
        let rope = self.parameters;
        let factor = self.factor(context)?;
        set_scaling("yarn", factor, gguf);
        gguf.set_own("rope.scaling.original_context_length", self.original_context(context)?);
        if rope.keys().get("truncate").is_some_and(Value::is_null) {
            return Err(
                rope.beyond_gguf("\"truncate\" is null, which is false, but GGUF can only express true")
            );
        }
        rope.insist("truncate", &["true"])?;

        // Some publishers spell out the factor that both runtimes compute.
        let computed = 1.0 + 0.1 * libm::log(factor.max(1.0));
        let given = rope.positive("attention_factor")?;
        if given.is_some_and(|given| (given - computed).abs() > 1e-4) {
            rope.insist("attention_factor", &[])?;
        }
        if !takes_constants {
            rope.insist("beta_fast", &["32"])?;
            rope.insist("beta_slow", &["1"])?;
            return rope.insist("mscale_all_dim", &["0"]);
        }
        for key in ["beta_fast", "beta_slow"] {
            if let Some(beta) = rope.positive(key)? {
                gguf.set_own(&format!("rope.scaling.yarn_{key}"), beta as f32);
            }
        }
        // transformers takes these two only together, and only in place of a given factor.
        let number = |key| rope.get(key).and_then(Value::as_f64).filter(|&number| number != 0.0);
        if let (None, Some(_), Some(multiplier)) = (given, number("mscale"), number("mscale_all_dim")) {
            rope.insist("mscale", &["1"])?;
            gguf.set_own("rope.scaling.yarn_log_multiplier", multiplier as f32);
        }
        Ok(())
    }

    /// Each pair has one divisor for short texts, and one for long ones.
    fn long_rope(&self, context: u32, gguf: &mut Description<'_>) -> Result<()> {
        let rope = self.parameters;
        let pairs = self.pairs()?;
        for (key, name) in
            [("long_factor", "rope_factors_long.weight"), ("short_factor", "rope_factors_short.weight")]
        {
            let divisors = rope.required(key, Config::positives)?;
            if divisors.len() != pairs as usize {
                return Err(rope.invalid(format_args!(
                    "\"{key}\" has {} numbers, but must have {pairs}",
                    divisors.len()
                )));
            }
            gguf.constants.push((name, divisors.into_iter().map(|divisor| divisor as f32).collect()));
        }
        let original = self.original_context(context)?;
        let stretch = self.factor(context)?.max(1.0);
        let computed = libm::sqrt(1.0 + libm::log(stretch) / libm::log(original.max(2).into()));
        gguf.set_own(
            "rope.scaling.attn_factor",
            rope.positive("attention_factor")?.unwrap_or(computed) as f32,
        );
        gguf.set_own("rope.scaling.original_context_length", original);
        gguf.warn(format!(
            "transformers stretches this model's positions once a text has over {original} tokens, and llama.cpp whenever \
             its context is larger than that; for the same answers to shorter texts, run it with `-c {original}`"
        ));
        Ok(())
    }

    fn proportional_divisors(&self) -> Result<Vec<f32>> {
        let factor = self.parameters.positive("factor")?.unwrap_or(1.0) as f32;
        let share = self.parameters.positive("partial_rotary_factor")?.unwrap_or(1.0);
        let turning = (share * f64::from(self.dimensions) / 2.0) as u32;
        Ok((0..self.pairs()?).map(|pair| if pair < turning { factor } else { STANDSTILL }).collect())
    }

    /// What each pair's frequency is divided by. A pair that turns seldom within the original context is slowed by the
    /// whole factor, one that turns often stays as it is, and those between are blended.
    fn llama3_divisors(&self, context: u32) -> Result<Vec<f32>> {
        let factor = self.parameters.required("factor", Config::positive)?;
        let few_turns = self.parameters.required("low_freq_factor", Config::positive)?;
        let many_turns = self.parameters.required("high_freq_factor", Config::positive)?;
        let original_context = self.original_context(context)?;
        let divisor = |pair: u32| {
            let wavelength = TAU * libm::pow(self.theta, f64::from(2 * pair) / f64::from(self.dimensions));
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
        Ok((0..self.pairs()?).map(divisor).collect())
    }
}

fn set_scaling(kind: &str, factor: f64, gguf: &mut Description<'_>) {
    gguf.set_own("rope.scaling.type", kind);
    gguf.set_own("rope.scaling.factor", factor as f32);
}
