//! Compares every backend and target with upstream's vectors, and with the native scalar backend.

use std::path::Path;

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

/// With `emulate`, a machine without NEON runs that under QEMU.
pub fn run(rust: &Rust, vectors: &Path, emulate: bool) -> Result<()> {
    let files = files_in(vectors, ".safetensors")?;
    ensure!(!files.is_empty(), "there is no vector file in {}", vectors.display());
    let mut columns: Vec<Row<Column>> = Harness::build(rust)?.run("parity", &files)?;
    let emulator = match emulate && !cfg!(target_arch = "aarch64") {
        true => setup::optional("NEON", Aarch64::set_up(rust))?,
        false => None,
    };
    if let Some(emulator) = &emulator {
        announce("Running parity on AArch64, under QEMU");
        emulator.cargo("clippy", "fewbits").args(["--", "--deny", "warnings"]).prepare()?;
        emulator.cargo("build", "fewbits-harness").prepare()?;
        let emulated = emulator.program("harness").arg("parity-of-best").args(&files).capture()?;
        columns.extend(serde_json::from_slice::<Vec<_>>(&emulated)?);
    }
    let (table, failures) = compare(&columns, &expected_targets(emulator.is_some()));
    table::print(&table);
    for failure in failures.iter().take(20) {
        println!("{}", failure.escape_debug().to_string().replace("\\\"", "\""));
    }
    let total: usize = columns.iter().map(|column| column.result.cases.len()).sum();
    println!("\nparity: {} passed, {} failed", total.saturating_sub(failures.len()), failures.len());
    ensure!(failures.is_empty(), "parity failed");
    Ok(())
}

/// Each column, and whether this CPU can run it. That is asked of the standard library and not of the
/// core, so that a backend which the core fails to detect counts as a failure.
fn expected_targets(emulates_neon: bool) -> Vec<(Target, bool)> {
    #[cfg(target_arch = "x86_64")]
    let (avx2, avx512, vnni) = {
        use std::arch::is_x86_feature_detected as has;
        (
            has!("avx2") && has!("f16c"),
            has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl"),
            has!("avx512vnni"),
        )
    };
    #[cfg(not(target_arch = "x86_64"))]
    let (avx2, avx512, vnni) = (false, false, false);
    let backends = [
        (false, "scalar", true),
        (false, "avx2", avx2),
        (false, "avx512", avx512),
        (false, "avx512vnni", avx512 && vnni),
        (false, "neon", emulates_neon || cfg!(target_arch = "aarch64")),
        (true, "scalar", true),
        (true, "simd128", true),
    ];
    let with_threads = |(browser, backend, present): (bool, &str, bool)| {
        [1, 2].map(|threads| (Target { browser, backend: backend.to_owned(), threads }, present))
    };
    backends.into_iter().flat_map(with_threads).collect()
}

/// The table, and a line for each failure. The first column is the reference for random cases.
fn compare(columns: &[Row<Column>], targets: &[(Target, bool)]) -> (Vec<Vec<String>>, Vec<String>) {
    let reference = columns.first().map_or(&[][..], |column| &column.result.cases);
    let mut groups = table::distinct(reference.iter().map(|case| case.group.as_str()));
    groups.sort_unstable();
    let mut table: Vec<Vec<String>> =
        ["cases"].iter().chain(&groups).map(|&title| vec![title.to_owned()]).collect();
    let mut failures = Vec::new();
    if !reference.iter().any(|case| case.outcome == Outcome::Matched) {
        failures.push("no vector matched".to_owned());
    }
    let unlisted = columns.iter().filter(|column| targets.iter().all(|(target, _)| *target != column.target));
    failures.extend(unlisted.map(|column| format!("{}: is not among the expected targets", column.target)));
    for (target, present) in targets {
        table[0].push(target.to_string());
        let cases = columns.iter().find(|column| column.target == *target).map(|column| &column.result.cases);
        let Some(cases) = cases.filter(|cases| cases.len() == reference.len()) else {
            failures.extend(present.then(|| format!("{target}: did not run every case")));
            table[1..]
                .iter_mut()
                .for_each(|row| row.push(if *present { "MISSING" } else { "skipped" }.to_owned()));
            continue;
        };
        for (row, group) in table[1..].iter_mut().zip(&groups) {
            let pairs: Vec<_> =
                cases.iter().zip(reference).filter(|(_, expected)| expected.group == *group).collect();
            let faults: Vec<_> = pairs.iter().filter_map(|(case, expected)| fault(case, expected)).collect();
            row.push(if faults.is_empty() {
                format!("{} ok", pairs.len())
            } else {
                format!("{} FAILED", faults.len())
            });
            failures.extend(faults.into_iter().map(|fault| format!("{target}, {group}, {fault}")));
        }
    }
    (table, failures)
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
        compare(columns, &[(Target::native("scalar"), true), (Target::native("avx2"), has_avx2)]).1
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
