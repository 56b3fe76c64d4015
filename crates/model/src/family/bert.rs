//! BERT, as a checkpoint for transformers.

use super::definition::Family;
use super::tensor_names::TensorNames;

pub(super) const FAMILY: Family = Family {
    model_type: "bert",
    names: TensorNames {
        prefix: "bert.",
        layers: "encoder.layer.",
        embedding: "embeddings.word_embeddings.weight",
        tied_by_default: true,
        transposed: false,
        buffers: &["embeddings.position_ids"],
        heads: &["classifier", "cls.predictions.decoder", "cls.seq_relationship", "qa_outputs"],
        necks: &["cls.predictions.transform.dense", "pooler.dense"],
    },
    gguf: None,
};
