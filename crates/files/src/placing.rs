//! Moves a finished output to its place.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{PathPersistError, TempDir, TempPath};

use crate::listing::CONFIG;
use crate::output::entries_in;

/// The two entries of a temporary folder: the output, and in the end the earlier one that it replaces.
pub const NEW: &str = "new";
const OLD: &str = "old";

pub fn replace_file(draft: TempPath, place: &Path) -> io::Result<()> {
    match draft.persist(place) {
        // A file that is a mount point can only be written into.
        Err(PathPersistError { error, path }) if error.kind() == io::ErrorKind::ResourceBusy => {
            copy_into(&path, place)
        }
        outcome => Ok(outcome?),
    }
}

fn copy_into(draft: &Path, place: &Path) -> io::Result<()> {
    let mut draft = File::open(draft)?;
    let mut file = File::create(place)?;
    let copied = io::copy(&mut draft, &mut file).and_then(|_| file.sync_all());
    if copied.is_err() {
        // Half an output must not pass for one.
        let _ = file.set_len(0);
    }
    copied
}

/// A folder that exists stays, and only its contents are exchanged: it may be a mount point, or a shell's working
/// folder. An earlier output moves into the temporary folder, and is removed with that.
pub fn place_folder(temporary: TempDir, place: &Path) -> io::Result<()> {
    let new = temporary.path().join(NEW);
    if !place.is_dir() {
        return fs::rename(new, place);
    }
    let old = temporary.path().join(OLD);
    fs::create_dir(&old)?;
    // The config goes first and comes last, so that what lies there in between never loads as a model.
    let mut moves = moves_of(place, &old)?;
    moves.extend(moves_of(&new, place)?.into_iter().rev());

    for (done, (from, to)) in moves.iter().enumerate() {
        let Err(cause) = fs::rename(from, to) else { continue };
        let is_undone = moves[..done].iter().rev().all(|(from, to)| fs::rename(to, from).is_ok());
        if !is_undone {
            // It holds the only copy of the earlier output.
            let _ = temporary.keep();
        }
        return Err(cause);
    }
    Ok(())
}

/// Each entry's path in `from` and in `to`, with the config first.
fn moves_of(from: &Path, to: &Path) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let mut names = entries_in(from)?;
    names.sort_by_key(|name| name != CONFIG);
    Ok(names.iter().map(|name| (from.join(name), to.join(name))).collect())
}
