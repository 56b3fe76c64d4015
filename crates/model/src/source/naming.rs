//! A model's name, from the path of its folder.

use super::file_names::ONNX_FOLDER;

fn parts(folder: &str) -> Vec<&str> {
    folder.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | "..")).collect()
}

/// The id of the model whose snapshot in Hugging Face's cache this is.
pub(crate) fn cached_id(folder: &str) -> Option<String> {
    let [.., cached, "snapshots", _] = parts(folder)[..] else { return None };
    Some(cached.strip_prefix("models--")?.replace("--", "/"))
}

/// A trainer's `checkpoint-1000` is named after the folder of its run, and `onnx` after the model that it is in.
pub(crate) fn model_name(folder: &str) -> String {
    let is_step =
        |part: &&str| part.strip_prefix("checkpoint-").is_some_and(|step| step.parse::<u64>().is_ok());
    let own = || {
        parts(folder)
            .into_iter()
            .rfind(|part| !is_step(part) && *part != ONNX_FOLDER)
            .unwrap_or("model")
            .to_owned()
    };
    cached_id(folder).unwrap_or_else(own)
}
