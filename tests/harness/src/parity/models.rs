//! Whole files for llama.cpp and transformers, of each architecture.

use anyhow::Result;
use fewbits::Executor;
use fewbits_model::{Format, Importance, Opener, Plan, Recipe, RunOptions, SourceFile};
use fewbits_tiny::{ARCHITECTURES, Sizes, Tiny, imatrix, weights};
use serde_json::json;

use super::{Case, digested};

pub fn cases(executor: Executor) -> Vec<Case> {
    let options = RunOptions::new().executor(executor).measure(true).chunk_values(100_000);
    let mut cases = Vec::new();
    for architecture in ARCHITECTURES {
        let model = model(architecture);
        let files = model.files();
        let listed: Vec<_> =
            files.iter().map(|(name, bytes)| SourceFile::new(name, bytes.len() as u64)).collect();
        let contents: Vec<&[u8]> = files.iter().map(|(_, bytes)| &bytes[..]).collect();
        for (name, recipe) in recipes(architecture, &model).expect("the importance matrix is valid") {
            let group = format!("{} files", recipe.output_format().name());
            cases.push(digested(group, format!("{architecture}, {name}"), |digest| {
                let model = Opener::folder(listed.clone())?.read_from(&contents)?;
                let (output, report) = Plan::quantize(&model, &recipe)?.run_in_memory(&contents, options)?;
                digest.add(&output);
                digest.add(&serde_json::to_vec(&report)?);
                Ok(())
            }));
        }
    }
    cases.extend([false, true].map(|is_dora| merged(is_dora, options)));
    cases
}

/// Its rows are no whole vectors, and in F32 every bit of the sums shows.
fn merged(is_dora: bool, options: RunOptions) -> Case {
    let base = Tiny::sized("llama", Sizes { inner: 43, ..Sizes::TINY });
    let mut adapter = base.adapter(5).with("adapter_config.json", "/use_dora", is_dora);
    for (name, shape) in
        adapter.tensors.clone().into_iter().filter(|(name, _)| is_dora && name.contains("lora_B"))
    {
        adapter.tensors.insert(name.replace("lora_B.weight", "lora_magnitude_vector"), vec![shape[0]]);
    }
    let files = [base.files(), adapter.files()].concat();
    digested("adapters", if is_dora { "DoRA" } else { "LoRA" }.to_owned(), |digest| {
        let listed = files.iter().map(|(name, bytes)| SourceFile::new(name, bytes.len() as u64));
        let contents: Vec<&[u8]> = files.iter().map(|(_, bytes)| &bytes[..]).collect();
        let model = Opener::folder(listed.collect())?.read_from(&contents)?;
        digest
            .add(&Plan::quantize(&model, &Recipe::new().scheme("f32"))?.run_in_memory(&contents, options)?.0);
        Ok(())
    })
}

fn model(architecture: &str) -> Tiny {
    // This kind of scaling makes a tensor out of powers.
    let rope = json!({"rope_type": "llama3", "factor": 8, "low_freq_factor": 0.01, "high_freq_factor": 4});
    Tiny::new(architecture).configured("rope_scaling", (architecture == "llama").then_some(rope))
}

fn recipes(architecture: &str, model: &Tiny) -> Result<Vec<(&'static str, Recipe)>> {
    let checkpoint = |scheme| Recipe::new().format(Format::Transformers).scheme(scheme);
    let mut recipes = Vec::new();
    if !model.has_experts() {
        recipes.push(("nf4", checkpoint("nf4")));
        recipes.push(("nested fp4", checkpoint("fp4").setting("nested", true)));
        recipes.push(("int8", checkpoint("int8")));
    }
    let presets = Format::Gguf.schemes().map(|scheme| scheme.name());
    let presets = presets.filter(|name| architecture == "llama" || ["q4_k_m", "f16"].contains(name));
    recipes.extend(presets.map(|name| (name, Recipe::new().scheme(name))));
    if architecture == "llama" {
        let columns: Vec<f32> = weights(1, 256).into_iter().map(f32::abs).collect();
        let importance = Importance::from_imatrix("imatrix", &imatrix(&[("blk.0.attn_k.weight", &columns)]))?;
        recipes.push(("q4_k_m with importance", Recipe::new().scheme("q4_k_m").importance(importance)));
    }
    Ok(recipes)
}
