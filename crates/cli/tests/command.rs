//! The command as a user calls it.

mod common;

use common::{Outcome, Sandbox, wave};
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;

fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.model("m.safetensors", &[("embed", 300), ("head", 2)], wave);
    sandbox
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

#[test]
fn quantize_inspect_dequantize() {
    let sandbox = with_model();
    let summary = sandbox.succeed("quantize m.safetensors -o q.safetensors --set head=blockwise8");
    assert!(summary.starts_with("Wrote q.safetensors") && summary.contains("2 of 2 tensors"), "{summary}");

    let inspection = parse(&sandbox.succeed("inspect q.safetensors --json"));
    assert_eq!(inspection["format"], "fewbits");
    assert_eq!(inspection["weights"], 302 * 1024);
    assert_eq!([0, 1].map(|i| inspection["tensors"][i]["scheme"].as_str().unwrap()), ["nf4", "blockwise8"]);
    assert!(sandbox.succeed("inspect q.safetensors").contains("embed   F32   [300, 1024]  nf4"));

    sandbox.succeed("dequantize q.safetensors -o d.safetensors");
    let restored = sandbox.read("d.safetensors");
    let embed = SafeTensors::deserialize(&restored).unwrap().tensor("embed").unwrap().data().as_chunks().0;
    assert_eq!(embed.len(), 300 * 1024);
    assert!((0..).zip(embed).all(|(i, &y)| (wave(i) - f32::from_le_bytes(y)).abs() < 0.152 * 0.05));

    sandbox.succeed("dequantize q.safetensors -o d.safetensors --force --dtype bf16 --skip head");
    let restored = sandbox.read("d.safetensors");
    let restored = SafeTensors::deserialize(&restored).unwrap();
    assert_eq!(restored.names(), ["embed"]);
    assert_eq!(restored.tensor("embed").unwrap().dtype(), Dtype::BF16);
}

#[test]
fn a_dry_run_tells_the_exact_size_and_writes_nothing() {
    let sandbox = with_model();
    let planned =
        parse(&sandbox.succeed("quantize m.safetensors -o q.safetensors --nested --dry-run --json"));
    assert!(sandbox.succeed("quantize m.safetensors --dry-run --keep head").contains("kept: as asked"));
    assert_eq!(sandbox.names(), ["m.safetensors"]);
    assert_eq!(parse(&sandbox.succeed("quantize m.safetensors -o q.safetensors --nested --json")), planned);
    assert_eq!(planned["outputBytes"], sandbox.read("q.safetensors").len());
}

#[test]
fn threads_change_neither_the_file_nor_the_report() {
    let sandbox = with_model();
    let run = |threads| {
        let report = sandbox.succeed(&format!(
            "quantize m.safetensors -o q.safetensors --force --report --json --threads {threads}"
        ));
        (parse(&report), sandbox.read("q.safetensors"))
    };
    let one = run(1);
    assert!((15.0..25.0).contains(&one.0["tensors"][0]["error"]["snrDb"].as_f64().unwrap()));
    assert!(one == run(2) && one == run(7));
    assert!(sandbox.succeed("quantize m.safetensors -o q.safetensors --force --report").contains("RMSE"));
}

#[test]
fn a_folder_and_an_index_give_the_single_file_s_bytes() {
    let sandbox = Sandbox::new();
    let value = |index| wave(index % 2048);
    sandbox.model("m.safetensors", &[("a", 2), ("b", 2)], value);
    sandbox.model("shards/one.safetensors", &[("b", 2)], value);
    sandbox.model("shards/two.safetensors", &[("a", 2)], value);
    sandbox.write(
        "shards/model.safetensors.index.json",
        r#"{"weight_map": {"a": "two.safetensors", "b": "one.safetensors"}}"#,
    );
    sandbox.succeed("quantize m.safetensors -o expected.safetensors");
    for source in ["shards", "shards/", "shards/model.safetensors.index.json"] {
        sandbox.succeed(&format!("quantize {source} -o q.safetensors --force"));
        assert_eq!(sandbox.read("q.safetensors"), sandbox.read("expected.safetensors"));
    }
    sandbox.fail("quantize shards -o shards/two.safetensors --force", 1, "is the source");
}

#[test]
fn a_codebook_can_come_from_a_file() {
    let sandbox = with_model();
    sandbox.write("table.json", "\u{feff}[-1,\r\n 0, 1.0]\r\n");
    sandbox.succeed("quantize m.safetensors -o q.safetensors --scheme blockwise8 --codebook table.json");
    let file = sandbox.read("q.safetensors");
    let mut codes = SafeTensors::deserialize(&file).unwrap().tensor("head").unwrap().data().to_vec();
    codes.sort_unstable();
    codes.dedup();
    assert_eq!(codes, [0, 1, 2]);
}

#[test]
fn wrong_calls_exit_with_2() {
    let sandbox = with_model();
    sandbox.write("unsorted.json", "[1, 0]");
    let cases = [
        ("--scheme nf5", "nf4"),
        ("--block-size 63", "even"),
        ("--block-size 0", "block size is 0"),
        ("--codebook linear", "only goes with blockwise8"),
        ("--scheme blockwise8 --codebook cubic", "no table"),
        ("--scheme blockwise8 --codebook absent.json", "absent.json"),
        ("--scheme blockwise8 --codebook unsorted.json", "ascend"),
        ("--set head", "a scheme"),
        ("--threads 0", "--threads"),
        ("--format tflite", "fewbits"),
    ];
    for (options, cause) in cases {
        sandbox.fail(&format!("quantize m.safetensors -o q.safetensors {options}"), 2, cause);
    }
    sandbox.fail("quantize m.safetensors -o q.bin", 2, ".safetensors");
    sandbox.fail("quantize m.safetensors", 2, "--output");
    sandbox.fail("dequantize m.safetensors -o d.gguf", 2, ".safetensors");
}

#[test]
fn failed_jobs_exit_with_1_and_leave_the_output_as_it_was() {
    let sandbox = with_model();
    sandbox.write("q.safetensors", "earlier");
    sandbox.write("cut.safetensors", &sandbox.read("m.safetensors")[..5000]);
    sandbox.write("empty/config.json", "{}");
    sandbox.write("folder.safetensors/notes.txt", "mine");
    sandbox.model("nan.safetensors", &[("w", 1000)], |index| if index == 999_999 { f32::NAN } else { 1.0 });
    let cases = [
        ("absent.safetensors", "cannot open absent.safetensors"),
        ("cut.safetensors", "cut.safetensors: the file is truncated"),
        ("empty", "no .safetensors or .gguf file"),
        ("empty/config.json", "config.json"),
        ("nan.safetensors", "tensor \"w\": value 999999 is NaN"),
    ];
    for (source, cause) in cases {
        sandbox.fail(&format!("quantize {source} -o q.safetensors --force"), 1, cause);
    }
    sandbox.fail(
        "quantize m.safetensors -o q.safetensors",
        1,
        "q.safetensors exists; pass --force to replace it",
    );
    sandbox.fail("dequantize m.safetensors -o q.safetensors --force", 1, "nothing to dequantize");
    sandbox.fail("quantize m.safetensors -o ./m.safetensors --force", 1, "is the source");
    sandbox.fail("quantize m.safetensors -o folder.safetensors --force", 1, "is not a file");
    sandbox.fail("quantize m.safetensors -o absent/q.safetensors", 1, "absent does not exist");
    assert_eq!(sandbox.read("q.safetensors"), b"earlier");
}

#[test]
fn names_from_a_file_stay_text() {
    let sandbox = Sandbox::new();
    let name = "\x1b]0;title\x07\u{9b}2J";
    sandbox.model("m.safetensors", &[(name, 1)], wave);
    for call in ["inspect m.safetensors", "inspect m.safetensors --json", "quantize m.safetensors --dry-run"]
    {
        let text = sandbox.succeed(call);
        assert!(text.contains("]0;title") && !text.contains(['\x1b', '\x07', '\u{9b}']), "{text:?}");
    }
    assert_eq!(parse(&sandbox.succeed("inspect m.safetensors --json"))["tensors"][0]["name"], name);
}

#[test]
fn so_do_metadata_configs_and_the_names_of_files() {
    let sandbox = Sandbox::new();
    let text = "\x1b]0;title\x07\u{9b}2J\u{202e}";
    let header = serde_json::json!({"__metadata__": {text: text}}).to_string();
    sandbox.write("m/model.safetensors", [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat());
    sandbox.write("m/config.json", serde_json::json!({"model_type": text}).to_string());
    #[cfg(unix)]
    sandbox.write(&format!("m/{text}.safetensors"), "");
    for call in ["inspect m", "quantize m -o out.gguf"] {
        let Outcome { stdout, stderr, .. } = sandbox.run(call);
        let shown = stdout + &stderr;
        assert!(
            shown.contains("]0;title") && !shown.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{shown:?}"
        );
    }
}

#[test]
fn completions_know_the_flags_and_the_schemes() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Sandbox::new().succeed(&format!("completions {shell}"));
        assert!(["dequantize", "block-size", "q4_k_m"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn compare_lists_schemes_as_a_table_or_as_json() {
    let sandbox = with_model();
    let table = sandbox.succeed("compare m.safetensors");
    assert!(
        ["SNR dB", "\nnf4 ", "\nfeedback1 ", "\nfake16 "].iter().all(|text| table.contains(text)),
        "{table}"
    );

    let candidates = parse(
        &sandbox.succeed("compare m.safetensors --scheme rowwise4,nf4 --scheme affine8 --per-channel --json"),
    );
    assert_eq!([0, 1, 2].map(|i| candidates[i]["scheme"].as_str().unwrap()), ["rowwise4", "nf4", "affine8"]);
    assert_eq!(sandbox.names(), ["m.safetensors"]);
    let report =
        parse(&sandbox.succeed(
            "quantize m.safetensors -o q.safetensors --scheme affine8 --per-channel --report --json",
        ));
    assert_eq!(candidates[2]["error"], report["error"]);
    assert_eq!(candidates[2]["outputBytes"], report["outputBytes"]);
    sandbox.fail("compare m.safetensors --scheme nf4 --per-channel", 2, "only goes with affine8");
}
