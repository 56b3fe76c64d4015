//! RoBERTa and XLM-R: BERT whose positions are counted on from the id of its padding token.

use super::bert;
use super::definition::{Export, Family, Head};
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "roberta",
    names: TensorNames {
        prefix: "roberta.",
        heads: &["classifier", "lm_head.decoder", "qa_outputs"],
        necks: &["lm_head.dense", "roberta.pooler.dense"],
        ..bert::NAMES
    },
    modules: |config| bert::modules_from(config, first_position(config)?),
    gguf: Export {
        architecture: "bert",
        keys: |config, gguf| bert::set_keys(config, first_position(config)?, gguf),
        head: Head::Classifier(|config| bert::classifier(config, "classifier.dense", "classifier.out_proj")),
    },
    ..bert::FAMILY
};

pub(super) const MULTILINGUAL: Family = Family { model_type: "xlm-roberta", ..FAMILY };

const DEFAULT_PADDING: u32 = 1;

fn first_position(config: &Config<'_>) -> Result<u32> {
    let key = "pad_token_id";
    Ok(1 + if config.get(key).is_some() { config.count_or_zero(key)? } else { DEFAULT_PADDING })
}
