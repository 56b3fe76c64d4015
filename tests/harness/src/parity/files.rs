//! Whole files: a small model through every scheme and setting, and back.

use anyhow::Result;
use fewbits::{Executor, bf16, f16};
use fewbits_model::{Format, Model, Plan, Recipe, Restore, RunOptions, Scheme, SettingKind};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::Value;

use super::{Case, digested};
use crate::random::Random;

pub fn cases(executor: Executor) -> Vec<Case> {
    let source = model().expect("the shapes match the data");
    let options = RunOptions::new().executor(executor).measure(true).chunk_values(100_000);
    let mut cases = Vec::new();
    for scheme in Format::Fewbits.schemes() {
        for (name, recipe) in recipes(scheme) {
            cases.push(digested(
                format!("{} files", family(scheme)),
                format!("{}, {name}", scheme.name()),
                |digest| {
                    let plan = Plan::quantize(&Model::from_bytes("source", &source)?, &recipe)?;
                    let (quantized, report) = plan.run_in_memory(&[&source], options)?;
                    let plan =
                        Plan::dequantize(&Model::from_bytes("quantized", &quantized)?, &Restore::new())?;
                    digest.add(&quantized);
                    digest.add(&serde_json::to_vec(&report)?);
                    let (restored, _) = plan.run_in_memory(&[&quantized], options)?;
                    digest.add(&restored);
                    Ok(())
                },
            ));
        }
    }
    cases
}

/// Schemes that differ only in their width share a row of the table.
fn family(scheme: &Scheme) -> &'static str {
    let name = scheme.name();
    if scheme.origin() == "bitsandbytes" { name } else { name.trim_end_matches(char::is_numeric) }
}

/// The scheme as it comes, and with each of its settings changed.
fn recipes(scheme: &Scheme) -> Vec<(String, Recipe)> {
    let plain = Recipe::new().scheme(scheme.name());
    let mut recipes = vec![("defaults".to_owned(), plain.clone())];
    // The flags before a setting stay on, because some settings need one.
    let mut flagged = plain.clone();
    for setting in scheme.settings() {
        let values: Vec<Value> = match setting.kind() {
            SettingKind::Flag => vec![true.into()],
            SettingKind::Table { common, .. } => common.iter().map(|&name| name.into()).collect(),
            _ => vec![34.into()],
        };
        let changed = |value: Value| {
            (format!("{} {value}", setting.name()), flagged.clone().setting(setting.name(), value))
        };
        recipes.extend(values.into_iter().map(changed));
        if setting.kind() == SettingKind::Flag {
            flagged = flagged.setting(setting.name(), true);
        }
    }
    recipes
}

fn model() -> Result<Vec<u8>> {
    let mut random = Random::new(3);
    let mut tensor = |name: &'static str, dtype: Dtype, shape: &[usize]| {
        let values = (0..shape.iter().product()).map(|_| random.bell() * random.bell() * 0.05);
        let bytes: Vec<u8> = match dtype {
            Dtype::F16 => values.flat_map(|value| f16::from_f32(value).to_le_bytes()).collect(),
            Dtype::BF16 => values.flat_map(|value| bf16::from_f32(value).to_le_bytes()).collect(),
            _ => values.flat_map(f32::to_le_bytes).collect(),
        };
        (name, dtype, shape.to_vec(), bytes)
    };
    let tensors = [
        tensor("embedding", Dtype::BF16, &[181, 576]),
        tensor("convolution", Dtype::F32, &[17, 3, 5, 5]),
        tensor("projection", Dtype::F16, &[96, 128]),
        tensor("bias", Dtype::F32, &[96]),
        tensor("positions", Dtype::I32, &[2, 50]),
    ];
    let views = tensors
        .iter()
        .map(|(name, dtype, shape, bytes)| Ok((*name, TensorView::new(*dtype, shape.clone(), bytes)?)));
    Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None)?)
}
