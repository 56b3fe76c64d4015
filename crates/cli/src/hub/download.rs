//! Downloads one file, from where an earlier try ended.

use std::fs::File;
use std::io::{self, Read, Write};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};

use super::client::{Client, Failure, patiently};
use crate::progress;

pub struct Wanted<'a> {
    pub url: String,
    pub name: &'a str,
    pub size: u64,
    pub sha256: Option<&'a str>,
}

impl Wanted<'_> {
    pub fn complete(&self, client: &Client, partial: &mut File) -> Result<()> {
        // Without a checksum, what is there cannot be trusted, and such files are small.
        if self.sha256.is_none() || partial.metadata()?.len() > self.size {
            partial.set_len(0)?;
        }
        let mut hasher = Sha256::new();
        let mut done = io::copy(partial, &mut hasher)?;
        let bar =
            progress::bar(self.size).with_position(done).with_message(fewbits_model::printable(self.name));
        bar.reset_eta();
        let mut buffer = vec![0; 1 << 18];
        while done < self.size {
            // A try that gets anywhere is no failure, so a long download outlasts any number of breaks.
            let mut reader = None;
            let mut count = patiently(|| {
                match reader.insert(client.bytes(&self.url, done, self.size)?).read(&mut buffer) {
                    Ok(0) => Err(Failure::dropped("it ended early")),
                    outcome => outcome.map_err(Failure::dropped),
                }
            })
            .with_context(|| format!("{done} of {} bytes are kept for the next run", self.size))?;
            while count > 0 {
                partial.write_all(&buffer[..count]).context("cannot write to the cache")?;
                hasher.update(&buffer[..count]);
                done += count as u64;
                bar.set_position(done);
                count = reader.as_mut().and_then(|reader| reader.read(&mut buffer).ok()).unwrap_or(0);
            }
        }
        if self.sha256.is_some_and(|expected| expected != format!("{:x}", hasher.finalize())) {
            partial.set_len(0)?;
            bail!("its checksum is wrong, so it was discarded; run again");
        }
        Ok(partial.sync_all()?)
    }
}
