//! The public surface, one item to a line, against its record in `tests/surface`. A line that goes is a break.

mod rust;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::shell::{Run, announce, command, root};

type Lines = BTreeSet<String>;

/// The package must have been built. With `record`, the record is rewritten.
pub fn check(fewbits: &Path, record: bool) -> Result<()> {
    announce("The public surface, against its record");
    let surfaces = [
        ("core", rust::of_crate(&root().join("crates/core/src/lib.rs"))?),
        ("model", rust::of_crate(&root().join("crates/model/src/lib.rs"))?),
        ("command", of_command(fewbits)?),
        ("javascript", of_package()?),
    ];
    let mut changes = String::new();
    for (name, lines) in surfaces {
        let path = root().join("tests/surface").join(name).with_extension("txt");
        if record {
            fs::write(&path, lines.iter().flat_map(|line| [line, "\n"]).collect::<String>())?;
        }
        let recorded: Lines = fs::read_to_string(path)?.lines().map(str::to_owned).collect();
        changes.extend(recorded.difference(&lines).map(|line| format!("gone from {name}: {line}\n")));
        changes.extend(lines.difference(&recorded).map(|line| format!("new in {name}: {line}\n")));
    }
    ensure!(
        changes.is_empty(),
        "the public surface has changed:\n{changes}If every earlier program still works, run `cargo xtask surface`."
    );
    Ok(())
}

/// The flags of each subcommand, with their values.
fn of_command(fewbits: &Path) -> Result<Lines> {
    let mut lines = Lines::new();
    for verb in ["quantize", "dequantize", "inspect", "compare", "completions"] {
        let help =
            String::from_utf8(command(fewbits).args([verb, "--help"]).env("COLUMNS", "1000").capture()?)?;
        let mut flag = "";
        for line in help.lines().map(str::trim) {
            if let Some(value) = line.strip_prefix("- ") {
                lines.insert(format!("{verb} {flag}: {}", value.split(':').next().unwrap_or(value)));
            } else if line.starts_with(['-', '<']) {
                flag = line.split("  ").next().unwrap_or(line);
                lines.insert(format!("{verb} {flag}"));
            }
            let values =
                line.split_once("[possible values: ").map(|(_, values)| values.trim_end_matches(']'));
            lines.extend(
                values
                    .iter()
                    .flat_map(|values| values.split(", "))
                    .map(|value| format!("{verb} {flag}: {value}")),
            );
        }
    }
    Ok(lines)
}

/// The lines of its declarations, each with the interface or class that it is in.
fn of_package() -> Result<Lines> {
    let mut lines = Lines::new();
    for name in [
        "index",
        "public",
        "errors",
        "types/engine",
        "types/options",
        "types/results",
        "decode/index",
        "decode/types",
    ] {
        let (text, mut owner) =
            (fs::read_to_string(root().join(format!("web/dist/{name}.d.ts")))?, String::new());
        let is_code = |line: &&str| {
            !["/*", "*", "import ", "export declare function "]
                .iter()
                .any(|start| line.trim().starts_with(start))
        };
        for line in
            text.lines().filter(|line| is_code(line) || name.ends_with("index") && line.starts_with("export"))
        {
            if line.starts_with("export") {
                owner = line
                    .split_whitespace()
                    .find(|word| word.starts_with(char::is_uppercase))
                    .unwrap_or("")
                    .to_owned();
                lines.insert(format!("{name}: {line}"));
            } else if line.starts_with(' ') {
                lines.insert(format!("{name}: {owner}: {}", line.trim()));
            }
        }
    }
    Ok(lines)
}
