//! A flag for each setting that the model crate lists.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use fewbits_model::{Recipe, Setting, SettingKind};
use serde_json::Value;

/// Far more than 256 numbers take.
const MAX_TABLE_BYTES: u64 = 1 << 20;

/// A mistake in the call, as opposed to a failed job.
#[derive(Debug)]
pub struct WrongCall(pub String);

impl fmt::Display for WrongCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

pub struct SchemeSettings(ArgMatches);

impl SchemeSettings {
    pub fn apply(&self, mut recipe: Recipe) -> Result<Recipe> {
        for setting in Setting::all() {
            let name = setting.name();
            let value = match setting.kind() {
                SettingKind::Flag => Some(self.0.get_flag(name).into()),
                SettingKind::Integer => self.0.get_one::<u64>(name).map(|&number| number.into()),
                _ => self.0.get_one::<String>(name).map(|text| name_or_file(text)).transpose()?,
            };
            recipe = value.into_iter().fold(recipe, |recipe, value: Value| recipe.setting(name, value));
        }
        Ok(recipe)
    }
}

/// No table's name has a dot or a slash in it, so a stray file cannot change what a name means.
fn name_or_file(text: &str) -> Result<Value, WrongCall> {
    if !text.contains(['.', '/', '\\']) {
        return Ok(text.into());
    }
    let read = |path: &Path| -> Result<Value> {
        let mut json = String::new();
        File::open(path)?.take(MAX_TABLE_BYTES).read_to_string(&mut json)?;
        Ok(serde_json::from_str::<Vec<f64>>(json.trim_start_matches('\u{feff}'))?.into())
    };
    read(text.as_ref())
        .map_err(|error| WrongCall(format!("cannot read {text} as a UTF-8 JSON array of numbers: {error}")))
}

fn flag(setting: &'static Setting) -> Arg {
    let help = |detail: &str| format!("{}{detail} [for {}]", setting.help(), setting.owners());
    let flag = Arg::new(setting.name()).long(setting.name()).help(help("")).help_heading("Scheme options");
    match setting.kind() {
        SettingKind::Flag => flag.action(ArgAction::SetTrue),
        SettingKind::Integer => flag.value_name("N").value_parser(clap::value_parser!(u64)),
        SettingKind::Table { common, .. } => flag.value_name("NAME|FILE.json").help(help(&format!(
            ": {} (the default), {} and the like, or a JSON array",
            common[0],
            common[1..].join(", ")
        ))),
        _ => flag,
    }
}

impl Args for SchemeSettings {
    fn augment_args(command: Command) -> Command {
        command.args(Setting::all().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SchemeSettings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0 = matches.clone();
        Ok(())
    }
}
