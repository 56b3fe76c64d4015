//! The model's name, by parts of which llama.cpp changes how it tokenizes.

use crate::container::gguf::Value;
use crate::family::Description;

pub(super) const KEY: &str = "general.name";

/// Each such part in lower case, and the byte of it before which a `_` goes, in place of any `-`.
const TRIGGERS: [(&str, usize); 3] = [("phi3", 3), ("phi-3", 3), ("modern-bert", 6)];

/// `name` is that of a folder or an id. It may hold a trigger by chance, as `Delphi-3B` does, or lack one that is needed.
pub(super) fn set_default(name: &str, needs_phi3: bool, gguf: &mut Description<'_>) {
    let name = match trigger_in(name) {
        _ if !needs_phi3 => without_triggers(name),
        Some("phi3" | "phi-3") => name.to_owned(),
        _ => format!("{name} (Phi-3)"),
    };
    gguf.set(KEY, name);
}

fn without_triggers(name: &str) -> String {
    let mut harmless = name.to_owned();
    for (trigger, gap) in TRIGGERS {
        let width = usize::from(trigger[gap..].starts_with('-'));
        for (start, _) in harmless.to_ascii_lowercase().rmatch_indices(trigger) {
            harmless.replace_range(start + gap..start + gap + width, "_");
        }
    }
    harmless
}

pub(super) fn set_given(name: &str, gguf: &mut Description<'_>) {
    let before = gguf.metadata.get(KEY).and_then(Value::as_str).and_then(trigger_in);
    match (before, trigger_in(name)) {
        (None, Some(trigger)) => gguf.warn(format!(
            "llama.cpp takes a model with \"{trigger}\" in its name for one of that family, and then drops the white \
             space beside special tokens or does not load it; choose another name"
        )),
        (Some(trigger), None) => gguf.warn(format!(
            "llama.cpp tokenizes this model in a way of its own only while its name has \"{trigger}\" in it; keep that in \
             the new name"
        )),
        _ => {}
    }
    gguf.set(KEY, name);
}

fn trigger_in(name: &str) -> Option<&'static str> {
    let lower = name.to_ascii_lowercase();
    TRIGGERS.into_iter().map(|(trigger, _)| trigger).find(|trigger| lower.contains(trigger))
}
