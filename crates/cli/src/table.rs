//! Aligned columns of text.

use console::{Alignment, measure_text_width, pad_str};
use fewbits_model::printable;

/// One very long name must not widen every row.
const MAX_WIDTH: usize = 80;

/// Lays out `rows` under `titles`. The first `text_columns` are flush left, and the rest flush right.
pub fn table(titles: &[&str], text_columns: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut lines = vec![titles.iter().map(|&title| title.to_owned()).collect::<Vec<_>>()];
    lines.extend(rows.map(|row| row.iter().map(|cell| printable(cell)).collect()));
    let width = |column| {
        lines.iter().filter_map(|line| line.get(column)).map(|cell: &String| measure_text_width(cell)).max()
    };
    let widths: Vec<usize> =
        (0..titles.len()).map(|column| width(column).unwrap_or(0).min(MAX_WIDTH)).collect();

    let mut text = String::new();
    for line in &lines {
        let cells = line.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            pad_str(cell, width, if column < text_columns { Alignment::Left } else { Alignment::Right }, None)
        });
        text += cells.collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}
