//! Previews, sampled comparisons, and single tensors in the schemes of other formats.

use fewbits::ggml::{BlockType, Ggml};
use fewbits_model::{
    Basis, Comparison, Dtype, ErrorKind, Format, Plan, Preview, Recipe, Restore, RunOptions, Scheme, Step,
};
use fewbits_tiny::{Sizes, Tiny};

use crate::support::*;

fn floats_of(bytes: &[u8]) -> Vec<f32> {
    bytes.chunks(4).map(bytemuck::pod_read_unaligned).collect()
}

#[test]
fn a_preview_shows_the_start_of_what_the_job_stores() {
    for (architecture, tensor, stored_as, scheme, group) in [
        ("llama", "model.layers.0.self_attn.k_proj.weight", "blk.0.attn_k.weight", "q4_k_m", 32),
        ("gpt2", "h.0.attn.c_attn.weight", "blk.0.attn_qkv.weight", "q6_k", 16),
        ("gpt2", "h.0.attn.c_attn.weight", "h.0.attn.c_attn.weight", "nf4", 64),
        ("bert", "pooler.dense.weight", "pooler.dense.weight", "rowwise2", 512),
    ] {
        let tiny = Tiny::sized(architecture, Sizes { hidden: 512, ..Sizes::TINY });
        let recipe = Recipe::new().scheme(scheme);
        let stored = |recipe: &Recipe| -> Vec<f32> {
            data(
                &dequantize(&convert(&tiny, recipe).unwrap().0, &Restore::new().dtype(Dtype::F32)).unwrap(),
                stored_as,
            )
        };
        let (model, files) = open_tiny(&tiny).unwrap();
        let preview = Preview::new(&model, &recipe, tensor).unwrap();
        let output =
            preview.plan().run_in_memory(&[&files[0]], RunOptions::new().chunk_values(9000)).unwrap().0;
        let (before, after) = output.split_at(output.len() / 2);
        let whole = stored(&recipe);
        assert!(
            whole.starts_with(&floats_of(after)) && (60_000..whole.len()).contains(&(after.len() / 4)),
            "{scheme}"
        );
        let unchanged =
            if recipe.output_format() == Format::Gguf { recipe.scheme("f32") } else { recipe.keep("*") };
        assert!(stored(&unchanged).starts_with(&floats_of(before)), "{scheme}");
        assert_eq!(preview.group_size(), group);
        let is_transposed = stored_as == "blk.0.attn_qkv.weight";
        let values_read = if is_transposed { whole.len() } else { before.len() / 4 };
        assert_eq!(preview.plan().report().tensors[0].input_bytes, 2 * values_read as u64);
    }
    let source = file(&[matrix("bias", &[64])]);
    for name in ["bias", "absent"] {
        assert_fails(
            Preview::new(&open(&source).unwrap(), &Recipe::new(), name),
            ErrorKind::InvalidOption,
            &[name],
        );
    }
}

#[test]
fn a_sample_reads_little_and_comes_near() {
    for (architecture, most_read) in [("llama", 0.5), ("gpt2", 1.0)] {
        let (model, files) =
            open_tiny(&Tiny::sized(architecture, Sizes { layers: 3, inner: 1024, ..Sizes::TINY })).unwrap();
        let schemes =
            ["q4_0", "int8", "nf4", "affine8", "feedback2"].map(|name| Scheme::named(name).unwrap());
        let recipe = Recipe::new().setting("nested", true);
        let [sampled, whole] =
            [100_000, u64::MAX].map(|values| Comparison::sampled(&model, &recipe, &schemes, values).unwrap());
        let mut steps = sampled.start(RunOptions::new()).0;
        let mut step = Step::new();
        let mut read = 0;
        while steps.advance(&mut step) {
            read += step.reads().map(|(extent, _)| extent.len).sum::<usize>();
        }
        // Two of the schemes read twice, and GPT-2's matrices are read whole to be transposed.
        assert!(
            (read as f64) < 2.0 * most_read * files[0].len() as f64,
            "{architecture}: {read} of {}",
            files[0].len()
        );
        let [sampled, whole] =
            [sampled, whole].map(|each| each.run_in_memory(&[&files[0]], RunOptions::new()).unwrap());
        for (sampled, whole) in sampled.iter().zip(whole) {
            assert_eq!(sampled.output_bytes, whole.output_bytes);
            let difference = (sampled.error.unwrap().snr_db - whole.error.unwrap().snr_db).abs();
            assert!(difference > 0.0 && difference < 0.6, "{architecture}, {}: {difference}", whole.scheme);
        }
    }
}

#[test]
fn one_tensor_has_no_more_axes_than_a_file_may() {
    let outcome = Plan::quantize_tensor(Dtype::F32, &[1; 65], &Recipe::new());
    assert_fails(outcome, ErrorKind::TooLarge, &["65 axes"]);
}

#[test]
fn one_tensor_goes_through_every_scheme_and_back() {
    let values = weights(512);
    let pack = |scheme: &str, shape: &[u64]| {
        let plan = Plan::quantize_tensor(Dtype::F32, shape, &Recipe::new().scheme(scheme))?;
        Ok(plan.run_in_memory(&[bytemuck::cast_slice(&values)], RunOptions::new())?.0)
    };
    for scheme in Scheme::all().filter(|scheme| scheme.formats() != [Format::Onnx]) {
        let restored =
            dequantize(&pack(scheme.name(), &[2, 256]).unwrap(), &Restore::new().dtype(Dtype::F32)).unwrap();
        let agreement: f32 = data::<f32>(&restored, "values").iter().zip(&values).map(|(y, x)| x * y).sum();
        assert!(agreement > 0.5 * values.iter().map(|x| x * x).sum::<f32>(), "{scheme:?}");
    }
    assert!(pack("q4_k", &[512]).unwrap().ends_with(&Ggml::new(BlockType::Q4_K).quantize(&values).unwrap()));
    for shape in [&[4, 128][..], &[0, 256], &[1, 1, 1, 2, 256]] {
        assert_fails(pack("q4_k", shape), ErrorKind::InvalidOption, &["multiple of 256"]);
    }
}

#[test]
fn a_sample_weighs_each_tensor_by_its_size_and_says_what_it_is_worth() {
    // A mask is one long row, the first rows of the embedding are unlike the rest, and each matrix has an outlier.
    let mask: Vec<f32> = (0..256 * 256).map(|index| f32::from(index % 256 <= index / 256)).collect();
    let noise = fewbits_tiny::weights(1, 1 << 20);
    let embedding: Vec<f32> = noise
        .iter()
        .enumerate()
        .map(|(index, x)| if index < 1 << 15 { x.signum() / 8.0 } else { *x })
        .collect();
    let mut tensors =
        vec![floats("embedding", &[4096, 256], &embedding), floats("mask", &[1, 1, 256, 256], &mask)];
    for (layer, values) in noise.chunks(1 << 17).enumerate() {
        let values = [&values[1..], &[4.0]].concat();
        tensors.push(floats(&format!("layer {layer}"), &[512, 256], &values));
    }
    let source = file(&tensors);
    let schemes: Vec<_> = Format::Fewbits.schemes().collect();
    let [sampled, whole] = [1 << 16, u64::MAX].map(|values| {
        let comparison =
            Comparison::sampled(&open(&source).unwrap(), &Recipe::new(), &schemes, values).unwrap();
        comparison.run_in_memory(&[&source], RunOptions::new()).unwrap()
    });
    for (sampled, whole) in sampled.iter().zip(whole) {
        let excess = sampled.error.unwrap().snr_db - whole.error.unwrap().snr_db;
        let (basis, holds) = match whole.scheme {
            "feedback8" => (Basis::Rough, true),
            name if name == "affine8" || name.starts_with("fake") => (Basis::Bound, excess > 0.0),
            _ => (Basis::Estimate, excess.abs() < 1.5),
        };
        assert_eq!((sampled.basis, whole.basis), (basis, Basis::Measured));
        assert!(holds, "{}: {excess}", whole.scheme);
    }
}

#[test]
fn a_preview_has_the_levels_of_the_file_where_one_range_covers_a_tensor() {
    let mut values = weights(1 << 18);
    values[(1 << 18) - 1] = 3.0;
    let source = file(&[floats("w", &[1024, 256], &values)]);
    for scheme in ["affine8", "fake4"] {
        let recipe = Recipe::new().scheme(scheme);
        let preview = Preview::new(&open(&source).unwrap(), &recipe, "w").unwrap();
        let output =
            preview.plan().run_in_memory(&[&source], RunOptions::new().chunk_values(9000)).unwrap().0;
        let stored: Vec<f32> =
            data(&dequantize(&quantize(&source, &recipe).unwrap(), &Restore::new()).unwrap(), "w");
        assert!(stored[..1 << 16] == floats_of(&output[output.len() / 2..]), "{scheme}");
    }
}
