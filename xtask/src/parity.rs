//! Compares every backend and target with upstream's vectors, and with the native scalar backend.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::harness::{Harness, Row, Target};
use crate::setup::{self, Aarch64, Rust};
use crate::shell::{Run, announce, files_in};
use crate::table;

#[derive(Deserialize)]
struct Column {
    cases: Vec<Case>,
}

#[derive(Deserialize, PartialEq)]
struct Case {
    group: String,
    name: String,
    outcome: Outcome,
}

#[derive(Deserialize, PartialEq)]
enum Outcome {
    Matched,
    Digest(String),
    Failed(String),
}

/// Where the NEON backend runs.
#[derive(PartialEq)]
pub enum Neon {
    IfNative,
    /// On any other CPU, under QEMU.
    Emulated,
}

/// A column of the table.
struct Expected {
    target: Target,
    /// Whether this machine can run it.
    is_available: bool,
}

struct Comparison {
    table: Vec<Vec<String>>,
    failures: Vec<String>,
}

/// One fault in a kernel fails hundreds of cases.
const FAILURES_SHOWN: usize = 20;

pub fn run(rust: &Rust, harness: &Harness, vectors: &Path, neon: Neon) -> Result<()> {
    let files = files_in(vectors, ".safetensors")?;
    ensure!(!files.is_empty(), "there is no vector file in {}", vectors.display());
    let mut columns: Vec<Row<Column>> = harness.run("parity", &files)?;

    let mut has_neon = cfg!(target_arch = "aarch64");
    if !has_neon
        && neon == Neon::Emulated
        && let Some(emulator) = setup::optional("NEON", Aarch64::set_up(rust))?
    {
        columns.extend(emulate(&emulator, &files)?);
        has_neon = true;
    }

    let Comparison { table, failures } = compare(&columns, &expected_columns(has_neon));
    table::print(&table);
    for failure in failures.iter().take(FAILURES_SHOWN) {
        // A case's name comes from a file, so control characters are escaped. Quotes need not be.
        println!("{}", failure.escape_debug().to_string().replace("\\\"", "\""));
    }
    let total: usize = columns.iter().map(|column| column.result.cases.len()).sum();
    println!("\nparity: {} passed, {} failed", total.saturating_sub(failures.len()), failures.len());
    ensure!(failures.is_empty(), "parity failed");
    Ok(())
}

fn emulate(emulator: &Aarch64, files: &[PathBuf]) -> Result<Vec<Row<Column>>> {
    announce("Running parity on AArch64, under QEMU");
    emulator.cargo("clippy", "fewbits").args(["--", "--deny", "warnings"]).prepare()?;
    emulator.cargo("build", "fewbits-harness").prepare()?;
    let json = emulator.program("harness").arg("parity-of-best").args(files).capture()?;
    Ok(serde_json::from_slice(&json)?)
}

/// What an x86 CPU can run. That is asked of the standard library and not of the core, so that a backend which the core
/// fails to detect counts as a failure.
#[derive(Default)]
struct X86 {
    avx2: bool,
    avx512: bool,
    vnni: bool,
}

impl X86 {
    #[cfg(target_arch = "x86_64")]
    fn detect() -> Self {
        use std::arch::is_x86_feature_detected as has;
        Self {
            avx2: has!("avx2") && has!("f16c"),
            avx512: has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl"),
            vnni: has!("avx512vnni"),
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn detect() -> Self {
        Self::default()
    }
}

fn expected_columns(has_neon: bool) -> Vec<Expected> {
    let x86 = X86::detect();
    let mut columns = Vec::new();
    let mut expect = |target: Target, is_available: bool| {
        for threads in [1, 2] {
            columns.push(Expected { target: Target { threads, ..target.clone() }, is_available });
        }
    };
    expect(Target::native("scalar"), true);
    expect(Target::native("avx2"), x86.avx2);
    expect(Target::native("avx512"), x86.avx512);
    expect(Target::native("avx512vnni"), x86.avx512 && x86.vnni);
    expect(Target::native("neon"), has_neon);
    for backend in ["scalar", "simd128"] {
        expect(Target { browser: true, ..Target::native(backend) }, true);
    }
    columns
}

/// The first column is the reference for random cases.
fn compare(columns: &[Row<Column>], expected: &[Expected]) -> Comparison {
    let reference = columns.first().map_or(&[][..], |column| &column.result.cases);
    let mut failures = Vec::new();
    if !reference.iter().any(|case| case.outcome == Outcome::Matched) {
        failures.push("no vector matched".to_owned());
    }
    for column in columns {
        if !expected.iter().any(|each| each.target == column.target) {
            failures.push(format!("{}: is not among the expected targets", column.target));
        }
    }

    let mut groups = table::distinct(reference.iter().map(|case| case.group.as_str()));
    groups.sort_unstable();
    let mut heading = table::row(["cases"]);
    let mut rows: Vec<Vec<String>> = groups.iter().map(|group| table::row([group])).collect();
    for Expected { target, is_available } in expected {
        heading.push(target.to_string());
        let column = columns.iter().find(|column| column.target == *target);
        let cases = column.map(|column| &column.result.cases).filter(|cases| cases.len() == reference.len());
        if cases.is_none() && *is_available {
            failures.push(format!("{target}: did not run every case"));
        }
        for (row, group) in rows.iter_mut().zip(&groups) {
            let Some(cases) = cases else {
                row.push(if *is_available { "MISSING" } else { "skipped" }.to_owned());
                continue;
            };
            let pairs: Vec<_> =
                cases.iter().zip(reference).filter(|(_, expected)| expected.group == *group).collect();
            let faults: Vec<_> = pairs.iter().filter_map(|(case, expected)| fault(case, expected)).collect();
            if faults.is_empty() {
                row.push(format!("{} ok", pairs.len()));
            } else {
                row.push(format!("{} FAILED", faults.len()));
            }
            failures.extend(faults.into_iter().map(|fault| format!("{target}, {group}, {fault}")));
        }
    }
    rows.insert(0, heading);
    Comparison { table: rows, failures }
}

fn fault(case: &Case, reference: &Case) -> Option<String> {
    match &case.outcome {
        Outcome::Failed(cause) => Some(format!("{}: {cause}", case.name)),
        _ => (case != reference).then(|| format!("{}: differs from the native scalar backend", case.name)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(backend: &str, vector: Outcome, digest: &str) -> Row<Column> {
        let case = |name: &str, outcome| Case { group: "nf4".to_owned(), name: name.to_owned(), outcome };
        let cases = vec![case("vector", vector), case("random", Outcome::Digest(digest.to_owned()))];
        Row { target: Target::native(backend), result: Column { cases } }
    }

    fn failures(columns: &[Row<Column>], has_avx2: bool) -> Vec<String> {
        let expected = [
            Expected { target: Target::native("scalar"), is_available: true },
            Expected { target: Target::native("avx2"), is_available: has_avx2 },
        ];
        compare(columns, &expected).failures
    }

    #[test]
    fn a_different_digest_fails() {
        let scalar = || column("scalar", Outcome::Matched, "1");
        assert!(failures(&[scalar(), column("avx2", Outcome::Matched, "1")], true).is_empty());
        assert_eq!(
            failures(&[scalar(), column("avx2", Outcome::Matched, "2")], true),
            ["avx2 x1, nf4, random: differs from the native scalar backend"]
        );
    }

    #[test]
    fn a_vector_that_fails_everywhere_alike_still_fails() {
        let failed = |backend| column(backend, Outcome::Failed("wrong".to_owned()), "1");
        assert_eq!(failures(&[failed("scalar"), failed("avx2")], true).len(), 3);
    }

    #[test]
    fn only_a_backend_that_the_cpu_lacks_may_be_absent() {
        let scalar = [column("scalar", Outcome::Matched, "1")];
        assert!(failures(&scalar, false).is_empty());
        assert_eq!(failures(&scalar, true), ["avx2 x1: did not run every case"]);
    }
}
