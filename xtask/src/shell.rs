//! Running other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the xtask is inside the workspace")
}

/// A place in the git-ignored folder of downloaded tools.
pub fn toolchain(name: &str) -> PathBuf {
    root().join(".toolchain").join(name)
}

/// Progress goes to standard error, which keeps standard output for results.
pub fn announce(message: impl std::fmt::Display) {
    eprintln!("\n==> {message}");
}

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root()).stdin(Stdio::null());
    command
}

pub fn node() -> Result<Command> {
    of_node("node")
}

pub fn npm() -> Result<Command> {
    of_node("npm")
}

/// Node's test runner, on the `*.test.js` files of one of our folders.
pub fn node_tests(folder: &str) -> Result<Command> {
    let mut runner = node()?;
    runner.args(["--test", "--test-reporter=spec", "--test-concurrency=1"]);
    runner.args(files_in(&root().join(folder), ".test.js")?);
    Ok(runner)
}

fn of_node(program: &str) -> Result<Command> {
    which::which(program)
        .map(command)
        .with_context(|| format!("{program} is missing; install Node.js 20.19 or later"))
}

pub trait Run {
    /// Runs to the end, and fails if the program does.
    fn run(&mut self) -> Result<()>;
    /// The same for a step towards a result: what it prints goes to standard error.
    fn prepare(&mut self) -> Result<()>;
    /// The same, returning what it prints.
    fn capture(&mut self) -> Result<Vec<u8>>;
    /// Whether it succeeds, without a word.
    fn succeeds(&mut self) -> bool;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start `{}`", describe(self)))?;
        ensure!(status.success(), "`{}` failed", describe(self));
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        self.stdout(std::io::stderr()).run()
    }

    fn capture(&mut self) -> Result<Vec<u8>> {
        let output = self
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot start `{}`", describe(self)))?;
        ensure!(output.status.success(), "`{}` failed", describe(self));
        Ok(output.stdout)
    }

    fn succeeds(&mut self) -> bool {
        self.output().is_ok_and(|output| output.status.success())
    }
}

/// Runs both at once. An optimized build spends most of its time on one core.
pub fn together<A: Send, B>(
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    std::thread::scope(|scope| {
        let thread = scope.spawn(first);
        let second = second();
        let first = thread.join().expect("steps do not panic");
        Ok((first?, second?))
    })
}

fn describe(command: &Command) -> String {
    let words: Vec<_> =
        [command.get_program()].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy).collect();
    words.join(" ")
}

/// The files of a folder whose names end in `suffix`, in order.
pub fn files_in(folder: &Path, suffix: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))? {
        files.push(std::path::absolute(entry?.path())?);
    }
    files.retain(|path| path.to_string_lossy().ends_with(suffix));
    files.sort();
    Ok(files)
}
