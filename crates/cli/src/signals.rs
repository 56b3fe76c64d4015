//! Ctrl-C and its kin.

use fewbits_files::CancelToken;

use crate::failure::{Failure, Result};

/// A token that Ctrl-C cancels, as do a request to terminate and a hang-up. A job that writes must end by an error and
/// not by the signal, so that its unfinished output is removed.
pub fn interrupt() -> Result<CancelToken> {
    let token = CancelToken::new();
    let handlers_token = token.clone();
    let is_under_nohup = ignore_hangup();
    ctrlc::set_handler(move || handlers_token.cancel())
        .map_err(|cause| Failure::Job(format!("cannot handle Ctrl-C: {cause}")))?;
    if is_under_nohup {
        // The handler has taken this signal too.
        ignore_hangup();
    }
    Ok(token)
}

/// Returns whether it was ignored before.
#[cfg(unix)]
#[allow(unsafe_code, reason = "no safe call tells what is done with a signal")]
fn ignore_hangup() -> bool {
    use nix::sys::signal::{SigHandler, Signal, signal};

    // SAFETY: Ignoring a signal runs no code of ours, and the handler that is returned is never called.
    let before = unsafe { signal(Signal::SIGHUP, SigHandler::SigIgn) };
    matches!(before, Ok(SigHandler::SigIgn))
}

#[cfg(not(unix))]
fn ignore_hangup() -> bool {
    false
}
