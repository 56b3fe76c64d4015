//! The flags that name a text to run the model on.

use std::path::{Path, PathBuf};

use clap::Args;
use fewbits_files::Sample;

use crate::failure::Result;
use crate::recipe::read_at_most;

#[derive(Args)]
pub struct CalibrationOptions {
    /// For GGUF: run the model on a text, and round so that its answers change least; slower, and loses far less
    #[arg(long)]
    calibrate: bool,
    /// The text for that, in UTF-8; it implies --calibrate [default: fewbits' own, with prose, chat, code and several languages]
    #[arg(long, value_name = "FILE")]
    calibration_text: Option<PathBuf>,
    /// How many of its first tokens to use, in whole windows of 512; it implies --calibrate [default: 8192]
    #[arg(long, value_name = "N")]
    calibration_tokens: Option<u64>,
}

impl CalibrationOptions {
    pub fn input(&self) -> Option<&Path> {
        self.calibration_text.as_deref()
    }

    pub fn build(&self) -> Result<Option<Sample>> {
        let is_wanted =
            self.calibrate || self.calibration_text.is_some() || self.calibration_tokens.is_some();
        is_wanted.then(|| sample(self.input(), self.calibration_tokens)).transpose()
    }
}

pub fn sample(text: Option<&Path>, tokens: Option<u64>) -> Result<Sample> {
    let sample = match text {
        Some(path) => Sample::from_file(&path.to_string_lossy(), &read_at_most(path, Sample::MAX_BYTES)?)?,
        None => Sample::new(),
    };
    Ok(tokens.into_iter().fold(sample, Sample::tokens))
}
