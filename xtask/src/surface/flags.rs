//! The command's flags and their values, one to a line, as its help lists them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{records, release};
use crate::shell::{Run, command};

pub(super) const RECORD: &str = "command.txt";

type Lines = BTreeSet<String>;

pub fn check(fewbits: &Path) -> Result<()> {
    let current = lines_of_command(fewbits)?;
    let gone = missing(&read(&release())?, &current);
    ensure!(gone.is_empty(), "the release has these, so they must stay:\n{gone}");

    let recorded = read(&records())?;
    ensure!(
        current == recorded,
        "the flags have changed: run `cargo xtask surface` and review the change.\nNew:\n{}Gone:\n{}",
        missing(&current, &recorded),
        missing(&recorded, &current)
    );
    Ok(())
}

pub(super) fn record(fewbits: &Path) -> Result<()> {
    let text: String = lines_of_command(fewbits)?.into_iter().map(|line| line + "\n").collect();
    fs::write(records().join(RECORD), text)?;
    check(fewbits)
}

fn read(folder: &Path) -> Result<Lines> {
    Ok(fs::read_to_string(folder.join(RECORD))?.lines().map(str::to_owned).collect())
}

fn missing(expected: &Lines, found: &Lines) -> String {
    expected.difference(found).map(|line| format!("  {line}\n")).collect()
}

fn lines_of_command(fewbits: &Path) -> Result<Lines> {
    let help = |arguments: &[&str]| -> Result<String> {
        // So wide that no line wraps.
        Ok(String::from_utf8(command(fewbits).args(arguments).env("COLUMNS", "1000").capture()?)?)
    };
    let mut lines = Lines::new();
    for subcommand in subcommands(&help(&["--help"])?) {
        lines.extend(lines_of_help(subcommand, &help(&[subcommand, "--help"])?));
    }
    Ok(lines)
}

fn subcommands(help: &str) -> Vec<&str> {
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    section.map_while(|line| line.split_whitespace().next()).filter(|&name| name != "help").collect()
}

fn lines_of_help(subcommand: &str, help: &str) -> Lines {
    let mut lines = Lines::new();
    let mut flag = "";
    for line in help.lines().map(str::trim) {
        // Values that have a description are listed below their flag, as `- value: description`.
        if let Some(item) = line.strip_prefix("- ") {
            let value = item.split(':').next().unwrap_or(item);
            lines.insert(format!("{subcommand} {flag}: {value}"));
        } else if line.starts_with(['-', '<']) {
            flag = line.split("  ").next().unwrap_or(line);
            lines.insert(format!("{subcommand} {flag}"));
        }
        if let Some((_, values)) = line.split_once("[possible values: ") {
            for value in values.trim_end_matches(']').split(", ") {
                lines.insert(format!("{subcommand} {flag}: {value}"));
            }
        }
    }
    lines
}
