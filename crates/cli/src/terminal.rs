//! Results go to standard output, and warnings and errors to standard error.

use std::io::{self, Write};

use fewbits_files::printable;
use serde::Serialize;

use crate::failure::{Failure, Result};

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    match io::stdout().write_all(text.as_ref()) {
        Ok(()) => Ok(()),
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(Failure::Job(format!("cannot write to standard output: {error}"))),
    }
}

pub fn print_json(result: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(result).map_err(|error| Failure::Job(error.to_string()))?;
    // JSON lets DEL and the C1 controls stand in a string, but a terminal would act on them. A line break is
    // always part of the layout, since one in a string has been escaped.
    let mut text = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if character.is_control() && character != '\n' {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text.push('\n');
    print(text)
}

pub fn tell(label: &str, message: &str) {
    // If standard error is closed, there is nobody to tell.
    let _ = writeln!(io::stderr(), "{label}: {}", printable(message));
}
