//! Rotary positions. Where one of these settings is lost, the model loads and is wrong.

use serde_json::Map;

use super::description::Description;
use super::layers::FULL;
use super::rope_scaling::{Scaler, Scaling};
use crate::base::Result;
use crate::source::Config;

const PART_KEY: &str = "partial_rotary_factor";

/// The keys that transformers reads for some kind of scaling and ignores for the others, and those that it never reads
/// and some models have.
const HARMLESS: &str = "type rope_theta factor original_max_position_embeddings max_position_embeddings beta_fast \
    beta_slow truncate attention_factor mscale mscale_all_dim low_freq_factor high_freq_factor attn_factor finetuned";

/// What differs between families.
pub(super) struct Rope {
    /// That of the family's config class in transformers.
    pub default_theta: f64,
    /// Those that its architecture has in llama.cpp.
    pub scalings: &'static [Scaling],
    /// Whether it can leave a part of each head as it is.
    pub may_be_partial: bool,
}

/// What a config says about all layers, or about those of one kind.
pub(super) struct Rotation<'a> {
    pub theta: f64,
    pub parameters: Config<'a>,
}

impl Rope {
    /// That of most families.
    pub const PLAIN: Self =
        Self { default_theta: 10_000.0, scalings: &[Scaling::Linear, Scaling::Yarn], may_be_partial: false };

    /// For heads of `head_width` dimensions. The context length has been set.
    pub fn describe(&self, config: &Config<'_>, head_width: u32, gguf: &mut Description<'_>) -> Result<()> {
        self.describe_as(&self.read(config)?, config, head_width, gguf)
    }

    pub fn read<'a>(&self, config: &Config<'a>) -> Result<Rotation<'a>> {
        // Since transformers 5 everything is under the second name, but the first still goes before it.
        let scaling = config.object("rope_scaling")?.filter(|scaling| !scaling.keys().is_empty());
        let parameters = config.object("rope_parameters")?;
        let in_effect = scaling.as_ref().or(parameters.as_ref());
        let mut theta = None;
        // transformers itself loses a base that only the overridden parameters have.
        for place in [in_effect, Some(config), parameters.as_ref()].into_iter().flatten() {
            theta = theta.or(place.positive("rope_theta")?);
        }
        let parameters = scaling.or(parameters).unwrap_or_else(|| config.with_keys(Map::new()));
        Ok(Rotation { theta: theta.unwrap_or(self.default_theta), parameters })
    }

    /// For a family that has first taken its own keys from the rotation.
    pub fn describe_as(
        &self,
        rotation: &Rotation<'_>,
        config: &Config<'_>,
        head_width: u32,
        gguf: &mut Description<'_>,
    ) -> Result<()> {
        let Rotation { theta, parameters } = rotation;
        let dimensions = self.dimensions(rotation, config, head_width)?;
        gguf.set_own("rope.dimension_count", dimensions);
        gguf.set_own("rope.freq_base", *theta as f32);
        Scaler { config, parameters, theta: *theta, dimensions }.describe(
            rotation.kind()?,
            self.scalings,
            gguf,
        )?;
        gguf.warnings.extend(parameters.unread_warning(&[HARMLESS]));
        Ok(())
    }

    /// Those of a head that rotate.
    pub fn dimensions(&self, rotation: &Rotation<'_>, config: &Config<'_>, head_width: u32) -> Result<u32> {
        // That kind has its own meaning for the key.
        if self.scalings.contains(&Scaling::Proportional) {
            return Ok(head_width);
        }
        let places = [&rotation.parameters, config];
        if !self.may_be_partial {
            return places.iter().try_for_each(|place| place.insist(PART_KEY, &["1"])).map(|()| head_width);
        }
        let part = places[0].positive(PART_KEY)?.or(places[1].positive(PART_KEY)?).unwrap_or(1.0);
        let dimensions = (f64::from(head_width) * part) as u32;
        if !(1..=head_width).contains(&dimensions) || !dimensions.is_multiple_of(2) {
            return Err(config.invalid(format_args!(
                "\"{PART_KEY}\" is {part}, but must leave an even number of a head's {head_width} dimensions"
            )));
        }
        Ok(dimensions)
    }
}

impl<'a> Rotation<'a> {
    /// In a family that rotates each `kind` of layer in its own way. Publishers have its base under `theta_key`, and the
    /// scaling of the full layers under `rope_scaling`.
    pub fn of_layers(config: &Config<'a>, kind: &str, theta_key: &str) -> Result<Self> {
        let by_kind = config.object("rope_parameters")?.unwrap_or_else(|| config.with_keys(Map::new()));
        if by_kind.get("rope_type").is_some() {
            return Err(config.invalid(format_args!(
                "\"rope_parameters\" must have an object for each kind of layer, such as \"{FULL}\"; save the model again \
                 with a newer transformers, or take its base model's settings"
            )));
        }
        let mut keys = by_kind.object(kind)?.map(|own| own.keys().clone()).unwrap_or_default();
        if let Some(scaling) = config.object("rope_scaling")?.filter(|_| kind == FULL) {
            keys.extend(scaling.keys().clone());
        }
        let parameters = config.with_keys(keys);
        let published = config.required(theta_key, Config::positive);
        let theta = parameters.positive("rope_theta")?.map_or(published, Ok)?;
        Ok(Self { theta, parameters })
    }

    pub fn kind(&self) -> Result<&str> {
        Ok(self.parameters.text("rope_type")?.or(self.parameters.text("type")?).unwrap_or("default"))
    }

    /// For the sliding layers, which llama.cpp never scales.
    pub fn describe_sliding(&self, gguf: &mut Description<'_>) -> Result<()> {
        for key in ["rope_type", "type"] {
            self.parameters.insist(key, &["\"default\""])?;
        }
        gguf.set_own("rope.freq_base_swa", self.theta as f32);
        gguf.warnings.extend(self.parameters.unread_warning(&[HARMLESS]));
        Ok(())
    }
}
