//! A head that is stored though the config ties it to the embedding.

use fewbits_model::{ErrorKind, Format, Opener, Plan, Recipe, Report, Result, RunOptions, SourceFile};
use fewbits_tiny::{Sizes, Tiny};
use serde_json::Value;

use crate::support::*;

const HEAD: &str = "lm_head.weight";
const EMBEDDING: &str = "model.embed_tokens.weight";

/// The head is a copy of the embedding, but for one value, if any.
fn tied(vocabulary: usize, changed: Option<usize>) -> Tiny {
    let value = |index: usize| (index % 7) as f32;
    Tiny::sized("llama", Sizes { vocabulary, ..Sizes::TINY })
        .configured("tie_word_embeddings", true)
        .filled(EMBEDDING, value)
        .filled(HEAD, |index| if Some(index) == changed { 9.0 } else { value(index) })
}

fn has_head(report: &Report) -> bool {
    report.tensors.iter().any(|tensor| tensor.name == HEAD)
}

#[test]
fn a_head_that_differs_in_one_value_is_kept() {
    for format in RUNTIME_FORMATS {
        for changed in [0, 2500, 20 * 256 - 1] {
            assert!(has_head(&to_format(&tied(20, Some(changed)), format).unwrap().1));
        }
        assert_only_warning(&tied(20, Some(0)), format, &["differ, so both are kept"]);
    }
    let config: Value = serde_json::from_slice(&checkpoint(&tied(20, Some(0)))["config.json"]).unwrap();
    assert_eq!(config["tie_word_embeddings"], false);
}

#[test]
fn a_copy_is_stored_once_in_whichever_type() {
    let mut narrow = tied(20, None);
    let halves = (0..20 * 256).flat_map(|index| half::bf16::from_f32((index % 7) as f32).to_le_bytes());
    narrow.contents.insert(HEAD.to_owned(), ("BF16", halves.collect()));
    for format in RUNTIME_FORMATS {
        let without_head = to_format(&without(tied(20, None), HEAD), format).unwrap().0;
        for model in [&tied(20, None), &narrow] {
            assert!(to_format(model, format).unwrap().0 == without_head);
            assert_quiet(model, format);
        }
    }
}

/// Also returns how many bytes opening has read.
fn from_afar(model: &Tiny, format: Format) -> (Result<(Vec<u8>, Report)>, usize) {
    let files = model.files();
    let listed =
        files.iter().map(|(name, bytes)| SourceFile::new(format!("tiny/{name}"), bytes.len() as u64));
    let contents: Vec<&[u8]> = files.iter().map(|(_, bytes)| bytes.as_slice()).collect();
    let mut opener = Opener::folder(listed.collect()).unwrap().remote();
    let mut read = 0;
    while let Some(extent) = opener.wants() {
        opener.feed(&contents[extent.file][extent.offset as usize..][..extent.len]).unwrap();
        read += extent.len;
    }
    let plan = Plan::quantize(&opener.finish().unwrap(), &recipe(format)).unwrap();
    (plan.run_in_memory(&contents, RunOptions::new()), read)
}

fn recipe(format: Format) -> Recipe {
    Recipe::new().format(format).scheme(if format == Format::Gguf { "q8_0" } else { "nf4" })
}

#[test]
fn of_a_remote_head_a_sample_is_read_and_the_job_checks_the_rest() {
    // Five pieces, of which the second is the one that is not sampled.
    const ROWS: usize = 5 * 4096;
    let copy = tied(ROWS, None);
    let unsampled = tied(ROWS, Some(3 << 19));
    for format in RUNTIME_FORMATS {
        let (outcome, read) = from_afar(&copy, format);
        assert!(read < 2 * 4 * ROWS * 256 * 9 / 10, "{read}");
        assert!(outcome.unwrap().0 == convert(&copy, &recipe(format)).unwrap().0);
        assert_fails(
            from_afar(&unsampled, format).0,
            ErrorKind::InvalidConfig,
            &[EMBEDDING, "differ", "its folder"],
        );
    }
    assert!(has_head(
        Plan::quantize(&open_tiny(&unsampled).unwrap().0, &recipe(Format::Gguf)).unwrap().report()
    ));
    assert!(has_head(&from_afar(&tied(ROWS, Some(ROWS * 256 - 300)), Format::Transformers).0.unwrap().1));
}
