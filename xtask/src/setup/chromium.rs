//! A browser for the tests.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::shell::{Run, announce, command, node, npm, toolchain};

const NAMES: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
];

/// `CHROMIUM`, or an installed one, or else one from the system's packages or from Playwright.
pub fn chromium() -> Result<PathBuf> {
    if let Some(path) = env::var_os("CHROMIUM").map(PathBuf::from).or_else(installed).or_else(downloaded) {
        return Ok(path);
    }
    let is_root = which::which("id").is_ok() && command("id").arg("-u").capture()? == b"0\n";
    if is_root && which::which("apt-get").is_ok() {
        announce("Installing the system package chromium with apt-get");
        let apt = |arguments: &[&str]| {
            command("apt-get").env("DEBIAN_FRONTEND", "noninteractive").args(arguments).prepare()
        };
        let installation = apt(&["update", "-qq"]).and_then(|()| apt(&["install", "-y", "-qq", "chromium"]));
        if let Some(path) = installation.ok().and_then(|()| installed()) {
            return Ok(path);
        }
    }
    announce("Downloading Playwright's Chromium into .toolchain/browsers");
    let arguments = ["exec", "--", "playwright-core", "install", "--no-shell", "chromium"];
    let download = npm()?.env("PLAYWRIGHT_BROWSERS_PATH", toolchain("browsers")).args(arguments).prepare();
    match download.ok().and_then(|()| downloaded()) {
        Some(path) => Ok(path),
        None => bail!(
            "the tests need Chromium, and installing it needs root: run `sudo apt-get install chromium` or your \
             system's like, or set CHROMIUM to the path of Chrome or Chromium"
        ),
    }
}

fn installed() -> Option<PathBuf> {
    // Ubuntu has a stand-in of this name that only points to a snap.
    NAMES.into_iter().filter_map(|name| which::which(name).ok()).find(starts)
}

fn downloaded() -> Option<PathBuf> {
    let script = "process.stdout.write(require('playwright-core').chromium.executablePath())";
    let mut node = node().ok()?;
    let path = node
        .env("PLAYWRIGHT_BROWSERS_PATH", toolchain("browsers"))
        .args(["--eval", script])
        .capture()
        .ok()?;
    Some(PathBuf::from(String::from_utf8(path).ok()?)).filter(starts)
}

#[allow(clippy::ptr_arg, reason = "a filter over owned paths")]
fn starts(path: &PathBuf) -> bool {
    // On Windows, asking for the version opens a window.
    path.is_file() && (cfg!(windows) || command(path).arg("--version").succeeds())
}
