//! The progress bar, which only a terminal sees.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(
        "{bar:30} {percent:>3}%  {decimal_bytes_per_sec}  {eta} left  {wide_msg}",
    );
    ProgressBar::new(bytes)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}
