//! Where a model comes from and on what terms, under the keys that the hub and llama.cpp's converter use.

use crate::container::gguf::Value;
use crate::family::{Description, Entry};
use crate::recipe::Importance;
use crate::source::Card;

const HUB: &str = "https://huggingface.co";

pub(super) fn of_card(card: &Card, gguf: &mut Description<'_>) {
    gguf.warnings.extend(card.warning.clone());
    let texts = [
        ("general.license", &card.license.ids),
        ("general.license.name", &card.license.name),
        ("general.license.link", &card.license.link),
    ];
    for (key, values) in texts.into_iter().filter(|(_, values)| !values.is_empty()) {
        gguf.set(key, values.join(","));
    }
    for (key, values) in [("general.languages", &card.languages), ("general.tags", &card.tags)] {
        if !values.is_empty() {
            gguf.set(key, Value::array(values.iter().map(String::as_str)));
        }
    }
    list_repositories("general.base_model", &card.base_models, "", gguf);
    list_repositories("general.dataset", &card.datasets, "datasets/", gguf);
}

/// `section` is the part of the hub that they are in.
fn list_repositories(key: &str, ids: &[String], section: &str, gguf: &mut Description<'_>) {
    if !ids.is_empty() {
        gguf.set(&format!("{key}.count"), ids.len() as u32);
    }
    for (number, id) in ids.iter().enumerate() {
        let mut set = |field: &str, text: &str| gguf.set(&format!("{key}.{number}.{field}"), text);
        // A name without an owner may be that of a folder.
        let Some((owner, name)) = id.split_once('/') else {
            set("name", id);
            continue;
        };
        set("name", name);
        set("organization", owner);
        set("repo_url", &format!("{HUB}/{section}{id}"));
    }
}

/// Such as `135M`. With experts it is such as `8x7.2B`: their number, and the size of a model that had only one.
pub(super) fn set_size_label(gguf: &mut Description<'_>) {
    let with_one_expert = |entry: &Entry<'_>| {
        let count: u64 = entry.shape().iter().product();
        (if entry.name.contains("_exps.") { count / entry.experts() } else { count }) as f64
    };
    let size = abbreviated(gguf.entries.iter().map(with_one_expert).sum());
    let label = match gguf.own_count("expert_count") {
        Some(experts @ 2..) => format!("{experts}x{size}"),
        _ => size,
    };
    gguf.set("general.size_label", label);
}

/// In at least two digits.
fn abbreviated(count: f64) -> String {
    let units = [(1e12, 'T'), (1e9, 'B'), (1e6, 'M')];
    let (unit, letter) = units.into_iter().find(|&(unit, _)| count > unit).unwrap_or((1e3, 'K'));
    let scaled = count / unit;
    let decimals = usize::from(scaled < 9.5);
    format!("{scaled:.decimals$}{letter}")
}

pub(super) fn of_importance(importance: &Importance, gguf: &mut Description<'_>) {
    let origin = importance.origin();
    gguf.set("quantize.imatrix.file", origin.file.as_str());
    gguf.set("quantize.imatrix.entries_count", importance.matrices() as u32);
    if let Some(text) = &origin.text {
        gguf.set("quantize.imatrix.dataset", text.as_str());
    }
    if let Some(chunks) = origin.chunks {
        gguf.set("quantize.imatrix.chunks_count", chunks);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_has_the_digits_that_models_are_known_by() {
        for (count, label) in
            [(134_515_008.0, "135M"), (8.03e9, "8.0B"), (1.24e9, "1.2B"), (9.7e9, "10B"), (70.55e9, "71B")]
        {
            assert_eq!(super::abbreviated(count), label);
        }
    }
}
