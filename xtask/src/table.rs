//! Tables in Markdown, so that they can be pasted into the docs.

/// Markdown wants a rule of at least so many dashes.
const LEAST_WIDTH: usize = 3;

/// The first row is the heading.
pub fn print(rows: &[Vec<String>]) {
    let Some((heading, body)) = rows.split_first() else { return };
    let mut widths = vec![LEAST_WIDTH; heading.len()];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let rule: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();
    println!();
    for row in [heading, &rule].into_iter().chain(body) {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        println!("| {} |", cells.join(" | "));
    }
}

pub fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).into()
}

/// Each item once, in the order of first appearance.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
