//! A flag for each setting that the model crate lists.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use fewbits_files::{Recipe, Setting, SettingKind};
use serde_json::Value;

use crate::failure::Failure;

/// Far more than 256 numbers take.
const MAX_TABLE_BYTES: u64 = 1 << 20;

pub struct SchemeSettings(ArgMatches);

impl SchemeSettings {
    pub fn apply(&self, mut recipe: Recipe) -> Result<Recipe, Failure> {
        for setting in Setting::all() {
            if let Some(value) = self.value_of(setting)? {
                recipe = recipe.setting(setting.name(), value);
            }
        }
        Ok(recipe)
    }

    /// The tables that are given as files.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let tables = Setting::all().filter(|setting| matches!(setting.kind(), SettingKind::Table { .. }));
        let values = tables.filter_map(|setting| self.0.get_one::<String>(setting.name()));
        values.filter(|text| is_file(text)).map(Path::new)
    }

    fn value_of(&self, setting: &Setting) -> Result<Option<Value>, Failure> {
        let name = setting.name();
        match setting.kind() {
            SettingKind::Flag => Ok(Some(self.0.get_flag(name).into())),
            SettingKind::Integer => Ok(self.0.get_one::<u64>(name).map(|&number| number.into())),
            _ => self.0.get_one::<String>(name).map(|text| name_or_file(text)).transpose(),
        }
    }
}

/// No table's name has a dot or a slash in it, so a stray file cannot change what a name means.
fn is_file(text: &str) -> bool {
    text.contains(['.', '/', '\\'])
}

fn name_or_file(text: &str) -> Result<Value, Failure> {
    if !is_file(text) {
        return Ok(text.into());
    }
    let numbers = read_numbers(text).map_err(|cause| {
        Failure::Call(format!("cannot read {text} as a UTF-8 JSON array of numbers: {cause}"))
    })?;
    Ok(numbers.into())
}

fn read_numbers(path: &str) -> Result<Vec<f64>, Box<dyn Error>> {
    let mut json = String::new();
    File::open(path)?.take(MAX_TABLE_BYTES).read_to_string(&mut json)?;
    // Some editors start a file with a byte order mark.
    Ok(serde_json::from_str(json.trim_start_matches('\u{feff}'))?)
}

fn flag(setting: &'static Setting) -> Arg {
    let help = |detail: &str| format!("{}{detail} [for {}]", setting.help(), setting.owners());
    let flag = Arg::new(setting.name()).long(setting.name()).help(help("")).help_heading("Scheme options");
    match setting.kind() {
        SettingKind::Flag => flag.action(ArgAction::SetTrue),
        SettingKind::Integer => flag.value_name("N").value_parser(clap::value_parser!(u64)),
        SettingKind::Table { common, .. } => {
            let default = common[0];
            let others = common[1..].join(", ");
            let choices = format!(": {default} (the default), {others} and the like, or a JSON array");
            flag.value_name("NAME|FILE.json").help(help(&choices))
        }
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
