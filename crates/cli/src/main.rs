//! The `fewbits` command: it turns arguments into a call of `fewbits-files`, and shows what comes of it.

mod arguments;
mod failure;
mod progress;
mod recipe;
mod sample;
mod settings;
mod signals;
mod summary;
mod table;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use fewbits_files::{Converter, Outcome, Recipe};

use arguments::{Arguments, Command, Common, Compare, Dequantize, Evaluate, Origin, Quantize};
use failure::Result;
use progress::Bars;
use recipe::RecipeOptions;
use signals::interrupt;

fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    let outcome = match command {
        Command::Quantize(arguments) => quantize(&arguments, &common),
        Command::Evaluate(arguments) => evaluate(&arguments, &common),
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
    let converter = converter(&arguments.origin, common, Some(&arguments.recipe));
    let mut converter = converter.replace(arguments.force).measure(arguments.report);
    converter = arguments.calibration.input().into_iter().fold(converter, Converter::depends_on);
    converter = arguments.calibration.build()?.into_iter().fold(converter, Converter::calibrate);
    let recipe = arguments.size.into_iter().fold(arguments.recipe.build()?, Recipe::size);
    let schemes = arguments.schemes();
    let (source, output) = (&arguments.origin.source, arguments.output.as_deref());
    let outcomes = if arguments.dry_run {
        converter.plan_set(source, output, &recipe, &schemes)?
    } else {
        converter.cancel_on(interrupt()?).quantize_set(source, output, &recipe, &schemes)?
    };

    if common.json {
        // One output is told its name only if the caller cannot know it.
        let is_known = |outcome: &Outcome| {
            output.map_or(arguments.dry_run, |path| path.to_string_lossy() == outcome.output)
        };
        return match &outcomes[..] {
            [only] if is_known(only) => terminal::print_json(&only.report),
            [only] => terminal::print_json(only),
            several => terminal::print_json(&several),
        };
    }
    let shows_tensors = arguments.dry_run || arguments.report;
    terminal::print(summary::of_outcomes(&outcomes, shows_tensors, !arguments.dry_run))
}

fn evaluate(arguments: &Evaluate, common: &Common) -> Result<()> {
    let Evaluate { origin, file, text, tokens, base, tokenizer } = arguments;
    let mut converter = converter(origin, common, None);
    converter = base.iter().fold(converter, Converter::base);
    converter = tokenizer.iter().fold(converter, Converter::tokenizer);
    let loss = converter.evaluate(&origin.source, file, &sample::sample(text.as_deref(), *tokens)?)?;
    if common.json {
        return terminal::print_json(&loss);
    }
    terminal::print(summary::of_loss(&loss))
}

fn dequantize(arguments: &Dequantize, common: &Common) -> Result<()> {
    let Dequantize { origin, output, force, .. } = arguments;
    let mut converter = converter(origin, common, None).replace(*force).cancel_on(interrupt()?);
    let report = converter.dequantize(&origin.source, output, &arguments.restore())?;
    if common.json {
        return terminal::print_json(&report);
    }
    terminal::print(summary::of_report(&report, Some(output)))
}

fn inspect(origin: &Origin, common: &Common) -> Result<()> {
    let inspection = converter(origin, common, None).inspect(&origin.source)?;
    if common.json {
        return terminal::print_json(&inspection);
    }
    terminal::print(summary::of_inspection(&inspection))
}

fn compare(arguments: &Compare, common: &Common) -> Result<()> {
    let mut converter = converter(&arguments.origin, common, Some(&arguments.recipe));
    let candidates =
        converter.compare(&arguments.origin.source, &arguments.recipe.build()?, &arguments.schemes())?;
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

/// With the options that all subcommands share. It shows progress and warnings, and watches the recipe's files,
/// which must not have been read yet.
fn converter(origin: &Origin, common: &Common, recipe: Option<&RecipeOptions>) -> Converter<'static> {
    let mut bars = Bars::default();
    let screen = bars.screen();
    let mut converter = recipe
        .into_iter()
        .flat_map(RecipeOptions::inputs)
        .fold(Converter::new(), Converter::depends_on)
        .on_progress(move |progress| bars.show(progress))
        .on_warning(move |warning| screen.suspend(|| terminal::tell("warning", warning)));
    if let Some(threads) = common.threads {
        converter = converter.threads(threads.into());
    }
    if let Some(revision) = &origin.revision {
        converter = converter.revision(revision);
    }
    if let Some(base) = recipe.and_then(|recipe| recipe.base.as_ref()) {
        converter = converter.base(base);
    }
    if let Some(tokenizer) = recipe.and_then(|recipe| recipe.tokenizer.as_ref()) {
        converter = converter.tokenizer(tokenizer);
    }
    converter
}
