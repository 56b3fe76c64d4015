//! The `fewbits` command.

mod arguments;
mod hub;
mod output;
mod pipeline;
mod progress;
mod settings;
mod source;
mod summary;
mod table;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use fewbits_model::{Comparison, ErrorKind, Format, Plan, Report, printable};
use serde::Serialize;

use arguments::{Arguments, Command, Common, Compare, Dequantize, Origin, Quantize};
use output::Output;
use settings::WrongCall;
use source::Source;

fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    let outcome = match command {
        Command::Quantize(arguments) => quantize(&arguments, &common),
        Command::Dequantize(arguments) => dequantize(&arguments, &common),
        Command::Compare(arguments) => compare(&arguments, &common),
        Command::Inspect(origin) => inspect(&origin, &common),
        Command::Completions { shell } => completions(shell),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    tell("error", &format!("{error:#}"));
    let kind = error.downcast_ref().map(fewbits_model::Error::kind);
    ExitCode::from(if kind == Some(ErrorKind::InvalidOption) || error.is::<WrongCall>() { 2 } else { 1 })
}

fn quantize(arguments: &Quantize, common: &Common) -> Result<()> {
    let recipe = arguments.recipe()?;
    let format = recipe.output_format();
    let (mut source, model) = Source::open(&arguments.origin, &[format])?;
    let plan = Plan::quantize(&model, &recipe)?;
    drop(model);
    let plan = if arguments.wants_archive() { plan.zipped() } else { plan };
    warn(&plan.report().warnings);
    let folder = Some(format).filter(|_| !plan.report().files.is_empty());
    let output = arguments
        .output
        .as_deref()
        .map(|path| Output::check(path, folder, arguments.force, &source))
        .transpose()?;
    let report = match output.filter(|_| !arguments.dry_run) {
        Some(output) => pipeline::run(&plan, &mut source, output, common.threads(), arguments.report)?,
        None => plan.report().clone(),
    };
    let written = arguments.output.as_deref().filter(|_| !arguments.dry_run);
    print_report(&report, written, arguments.dry_run || arguments.report, common)
}

fn dequantize(arguments: &Dequantize, common: &Common) -> Result<()> {
    let restore = arguments.restore()?;
    let (mut source, model) = Source::open(&arguments.origin, &[Format::Fewbits])?;
    let plan = Plan::dequantize(&model, &restore)?;
    warn(&plan.report().warnings);
    let output = Output::check(&arguments.output, None, arguments.force, &source)?;
    let report = pipeline::run(&plan, &mut source, output, common.threads(), false)?;
    print_report(&report, Some(&arguments.output), false, common)
}

fn inspect(origin: &Origin, common: &Common) -> Result<()> {
    let inspection = Source::open(origin, &[])?.1.inspect()?;
    warn(&inspection.warnings);
    print(&inspection, common, || summary::of_inspection(&inspection))
}

fn compare(arguments: &Compare, common: &Common) -> Result<()> {
    let recipe = arguments.recipe()?;
    let schemes = arguments.schemes(&recipe);
    let formats: Vec<_> =
        schemes.iter().map(|scheme| recipe.clone().scheme(scheme.name()).output_format()).collect();
    let (mut source, model) = Source::open(&arguments.origin, &formats)?;
    let comparison = Comparison::new(&model, &recipe, &schemes)?;
    warn(comparison.warnings());
    source.fetch()?;
    let job = pipeline::drive(|options| comparison.start(options), &mut source, None, common.threads())?;
    let candidates = comparison.finish(job)?;
    print(&candidates, common, || summary::of_comparison(&candidates))
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "fewbits", &mut script);
    write_out(&script)
}

fn print_report(report: &Report, written: Option<&Path>, each_tensor: bool, common: &Common) -> Result<()> {
    print(report, common, || summary::of_report(report, written, each_tensor))
}

fn print(result: &impl Serialize, common: &Common, text: impl FnOnce() -> String) -> Result<()> {
    let text = if common.json {
        // Within a line, only strings can hold what a terminal would act on, and JSON has an escape for it.
        serde_json::to_string_pretty(result)?
            .lines()
            .flat_map(|line| [escape_json(line), "\n".to_owned()])
            .collect()
    } else {
        text()
    };
    write_out(text.as_bytes())
}

fn write_out(text: &[u8]) -> Result<()> {
    match io::stdout().write_all(text) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

fn escape_json(line: &str) -> String {
    let escape = |character: char| match character.is_control() {
        true => format!("\\u{:04x}", u32::from(character)),
        false => character.to_string(),
    };
    if line.contains(char::is_control) { line.chars().map(escape).collect() } else { line.to_owned() }
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        tell("warning", warning);
    }
}

fn tell(label: &str, message: &str) {
    // If standard error is closed, there is nobody to tell.
    let _ = writeln!(io::stderr(), "{label}: {}", printable(message));
}
