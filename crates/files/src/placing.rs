//! Moves a finished output to its place.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{PathPersistError, TempPath};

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

/// From where, and to where.
pub type Move = (PathBuf, PathBuf);

/// A folder that exists stays, and only its contents are exchanged: it may be a mount point, or a shell's working
/// folder. An earlier output moves into the `temporary` folder, and is removed with that.
pub fn moves_of_folder(temporary: &Path, place: &Path) -> io::Result<Vec<Move>> {
    let new = temporary.join(NEW);
    if !place.is_dir() {
        return Ok(vec![(new, place.to_owned())]);
    }
    let old = temporary.join(OLD);
    fs::create_dir(&old)?;
    // The config goes first and comes last, so that what lies there in between never loads as a model.
    let mut moves = moves_of(place, &old)?;
    moves.extend(moves_of(&new, place)?.into_iter().rev());
    Ok(moves)
}

pub struct Failed {
    /// The index of the move.
    pub at: usize,
    pub cause: io::Error,
    /// Whether all is as it was before.
    pub is_undone: bool,
}

/// Makes all moves, or takes back those that it has made.
pub fn move_all(moves: &[Move]) -> Result<(), Failed> {
    for (at, (from, to)) in moves.iter().enumerate() {
        let Err(cause) = fs::rename(from, to) else { continue };
        let is_undone = moves[..at].iter().rev().all(|(from, to)| fs::rename(to, from).is_ok());
        return Err(Failed { at, cause, is_undone });
    }
    Ok(())
}

/// Each entry's path in `from` and in `to`, with the config first.
fn moves_of(from: &Path, to: &Path) -> io::Result<Vec<Move>> {
    let mut names = entries_in(from)?;
    names.sort_by_key(|name| name != CONFIG);
    Ok(names.iter().map(|name| (from.join(name), to.join(name))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_that_fails_takes_the_others_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        for name in ["old", "new"] {
            fs::write(path(name), name).unwrap();
        }
        let moves =
            [("old", "aside"), ("new", "old"), ("missing", "other")].map(|(from, to)| (path(from), path(to)));
        let Err(Failed { at: 2, is_undone: true, .. }) = move_all(&moves) else {
            panic!("the third cannot be made")
        };
        assert_eq!(entries_in(folder.path()).unwrap(), ["new", "old"]);
        assert_eq!(fs::read(path("old")).unwrap(), b"old");
    }
}
