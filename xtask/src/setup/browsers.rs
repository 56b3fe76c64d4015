//! Browsers for the tests.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::shell::{Run, announce, command, node, npm, toolchain};

const FIREFOXES: [&str; 4] = [
    "firefox",
    "firefox-esr",
    "/Applications/Firefox.app/Contents/MacOS/firefox",
    r"C:\Program Files\Mozilla Firefox\firefox.exe",
];

const CHROMIUMS: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
];

/// `CHROMIUM`, or an installed one, or else one from the system's packages or from Playwright.
pub fn chromium() -> Result<PathBuf> {
    let found = env::var_os("CHROMIUM")
        .map(PathBuf::from)
        .or_else(|| installed(&CHROMIUMS))
        .or_else(downloaded)
        .or_else(|| from_debian("chromium", &CHROMIUMS));
    if let Some(path) = found {
        return Ok(path);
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

/// `FIREFOX`, or an installed one, or else one from the system's packages.
pub fn firefox() -> Result<PathBuf> {
    let found = env::var_os("FIREFOX").map(PathBuf::from).or_else(|| installed(&FIREFOXES));
    found.or_else(|| from_debian("firefox-esr", &FIREFOXES)).context(
        "installing Firefox needs root: run `sudo apt-get install firefox-esr` or your system's like, or set FIREFOX to its path",
    )
}

/// WebKitGTK's WebDriver. Its browser has no mode without a screen, so Xvfb must be there too.
pub fn webkit_driver() -> Result<PathBuf> {
    let find = || which::which("Xvfb").and_then(|_| which::which("WebKitWebDriver"));
    if find().is_err() {
        super::debian_packages(&["webkit2gtk-driver", "xvfb"])?;
    }
    Ok(find()?)
}

fn installed(names: &[&str]) -> Option<PathBuf> {
    // Ubuntu has stand-ins of these names that only point to a snap.
    names.iter().filter_map(|name| which::which(name).ok()).find(|path| starts(path))
}

fn from_debian(package: &str, names: &[&str]) -> Option<PathBuf> {
    super::debian_packages(&[package]).ok().and_then(|()| installed(names))
}

fn downloaded() -> Option<PathBuf> {
    let script = "process.stdout.write(require('playwright-core').chromium.executablePath())";
    let mut node = node().ok()?;
    let path = node
        .env("PLAYWRIGHT_BROWSERS_PATH", toolchain("browsers"))
        .args(["--eval", script])
        .capture()
        .ok()?;
    Some(PathBuf::from(String::from_utf8(path).ok()?)).filter(|path| starts(path))
}

fn starts(path: &Path) -> bool {
    // On Windows, asking for the version opens a window.
    path.is_file() && (cfg!(windows) || command(path).arg("--version").succeeds())
}
