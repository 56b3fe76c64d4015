//! Fits a file into a size: the matrices that no pattern has given a type get theirs from the budget.

use std::sync::Arc;

use fewbits::ggml::BlockType::{Q5_0, Q5_1};

use super::budget::{Ladder, spend};
use super::decide::Decision;
use super::layout::parts_of;
use super::sensitivity;
use crate::base::{ErrorKind, Format, Result, size_of_at_least};
use crate::family::{Description, Entry};
use crate::recipe::Rules;
use crate::scheme::Storage;

pub(super) fn fit(
    limit: u64,
    model: &mut Description<'_>,
    decisions: &mut [Decision],
    rules: &Rules,
) -> Result<()> {
    let expected = sensitivity::expected(model, rules.options.importance.as_ref());
    let mut free = Vec::new();
    let mut ladders = Vec::new();
    for (index, entry) in model.entries.iter().enumerate() {
        let is_set = rules.override_for(&Vec::from_iter(entry.names())).is_some();
        if matches!(decisions[index], Decision::Encode { .. }) && !is_set {
            let measured = rules.options.sensitivities.as_ref().map(|known| known.of(&entry.name));
            free.push(index);
            ladders.push(Ladder::new(entry, measured.unwrap_or(expected[index])));
        }
    }
    let mut size_with = |types: Vec<Storage>, split_size| {
        free.iter().zip(types).for_each(|(&index, storage)| decisions[index].retype(storage));
        parts_of(model, decisions, split_size).map(|parts| parts.sizes.iter().sum::<u64>())
    };

    let split_size = rules.options.split_size;
    let narrowest = || Vec::from_iter(ladders.iter().map(Ladder::narrowest));
    let least = size_with(narrowest(), split_size)?;
    if least > limit {
        return Err(ErrorKind::InvalidOption.because(format!(
            "invalid option \"size\": the smallest file of this model with these options has {least} bytes; allow at least {}",
            size_of_at_least(least)
        )));
    }
    let mut spare = limit - size_with(narrowest(), None)?;
    // Each further part adds a header, and only the types tell how many parts there are.
    while let Some(excess @ 1..) = size_with(spend(&ladders, spare), split_size)?.checked_sub(limit) {
        spare = spare.saturating_sub(excess);
    }

    for index in free {
        search_evenly(&model.entries[index], &mut decisions[index]);
    }
    model.set("general.file_type", file_type(&model.entries, decisions));
    Ok(())
}

/// Without importance these types keep ggml's bytes, which only a preset promises. A search loses less.
fn search_evenly(entry: &Entry<'_>, decision: &mut Decision) {
    if let Decision::Encode { storage: Storage::Blocks(Q5_0 | Q5_1), importance: importance @ None, .. } =
        decision
    {
        let even: Arc<[f32]> = vec![1.0; entry.columns() as usize].into();
        *importance = Some(vec![even; entry.experts() as usize].into());
    }
}

/// That of the preset whose base type most weights have. Programs only show it.
fn file_type(entries: &[Entry<'_>], decisions: &[Decision]) -> u32 {
    let weights_in = |storage: Storage| -> u64 {
        let own = entries
            .iter()
            .zip(decisions)
            .filter(|(_, decision)| decision.tensor_type() == storage.tensor_type());
        own.map(|(entry, _)| entry.shape().iter().product::<u64>()).sum()
    };
    let presets = Format::Gguf.schemes().filter_map(|scheme| scheme.definition.preset());
    presets.min_by_key(|preset| u64::MAX - weights_in(preset.base)).map_or(0, |preset| preset.file_type)
}
