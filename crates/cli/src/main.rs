//! The `fewbits` command: it turns arguments into a call of `fewbits-files`, and shows what comes of it.

mod arguments;
mod failure;
mod progress;
mod settings;
mod summary;
mod table;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use fewbits_files::{CancelToken, Converter};

use arguments::{Arguments, Command, Common, Compare, Dequantize, Origin, Quantize};
use failure::{Failure, Result};
use progress::Bars;

fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    let outcome = match command {
        Command::Quantize(arguments) => quantize(&arguments, &common),
        Command::Dequantize(arguments) => dequantize(&arguments, &common),
        Command::Compare(arguments) => compare(&arguments, &common),
        Command::Inspect(origin) => inspect(&origin, &common),
        Command::Completions { shell } => completions(shell),
    };
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    terminal::tell("error", failure.message());
    failure.exit_code()
}

fn quantize(arguments: &Quantize, common: &Common) -> Result<()> {
    let recipe = arguments.recipe()?;
    let source = &arguments.origin.source;
    let mut converter =
        converter(&arguments.origin, common).replace(arguments.force).measure(arguments.report);

    let written = arguments.output.as_deref().filter(|_| !arguments.dry_run);
    let report = match written {
        Some(output) => converter.cancel_on(interrupt()?).quantize(source, output, &recipe)?,
        None => converter.plan(source, arguments.output.as_deref(), &recipe)?,
    };

    if common.json {
        return terminal::print_json(&report);
    }
    if arguments.dry_run || arguments.report {
        terminal::print(summary::of_tensors(&report))?;
    }
    terminal::print(summary::of_report(&report, written))
}

fn dequantize(arguments: &Dequantize, common: &Common) -> Result<()> {
    let Dequantize { origin, output, force, .. } = arguments;
    let mut converter = converter(origin, common).replace(*force).cancel_on(interrupt()?);
    let report = converter.dequantize(&origin.source, output, &arguments.restore())?;
    if common.json {
        return terminal::print_json(&report);
    }
    terminal::print(summary::of_report(&report, Some(output)))
}

fn inspect(origin: &Origin, common: &Common) -> Result<()> {
    let inspection = converter(origin, common).inspect(&origin.source)?;
    if common.json {
        return terminal::print_json(&inspection);
    }
    terminal::print(summary::of_inspection(&inspection))
}

fn compare(arguments: &Compare, common: &Common) -> Result<()> {
    let recipe = arguments.recipe()?;
    let origin = &arguments.origin;
    let candidates = converter(origin, common).compare(&origin.source, &recipe, &arguments.schemes())?;
    if common.json {
        return terminal::print_json(&candidates);
    }
    terminal::print(summary::of_comparison(&candidates))
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "fewbits", &mut script);
    terminal::print(script)
}

/// With the options that all subcommands share. It shows progress and warnings.
fn converter(origin: &Origin, common: &Common) -> Converter<'static> {
    let mut bars = Bars::default();
    let mut converter = Converter::new()
        .on_progress(move |progress| bars.show(progress))
        .on_warning(|warning| terminal::tell("warning", warning));
    if let Some(threads) = common.threads {
        converter = converter.threads(threads.into());
    }
    if let Some(revision) = &origin.revision {
        converter = converter.revision(revision);
    }
    converter
}

/// A token that Ctrl-C cancels, as does a request to terminate. A job that writes must end by an error and not by the
/// signal, so that its unfinished output is removed.
fn interrupt() -> Result<CancelToken> {
    let token = CancelToken::new();
    let handlers_token = token.clone();
    ctrlc::set_handler(move || handlers_token.cancel())
        .map_err(|cause| Failure::Job(format!("cannot handle Ctrl-C: {cause}")))?;
    Ok(token)
}
