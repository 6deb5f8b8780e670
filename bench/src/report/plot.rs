//! A table's figures as horizontal bars, in SVG.

use std::ops::Range;

use super::Table;
use super::text::{number, plain};

/// Okabe and Ito's colours, which stay distinct without full colour vision.
const COLOURS: [&str; 6] = [
    "#D55E00", "#E69F00", "#0072B2", "#56B4E9", "#009E73", "#CC79A7",
];
const WIDTH: usize = 760;
const MARGIN: usize = 16;
const BAR: usize = 16;
const GAP: usize = 10;
/// Where the first bar starts, under the title and the legend.
const TOP: usize = 68;
/// Room for the figure at the end of the longest bar.
const FIGURE_WIDTH: usize = 64;
/// About the width of a character.
const CHARACTER: usize = 7;

/// The plot of a table, if it has one.
pub(super) fn svg(table: &Table) -> Option<String> {
    let columns = table.plotted.clone()?;
    let series = table.figures.get(columns.clone())?;
    let height = TOP + table.rows.len() * (series.len() * BAR + GAP) + MARGIN / 2;
    let title = plain(&table.title);
    Some(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">
<title>{title}</title>
<rect width="100%" height="100%" fill="white"/>
<text x="{MARGIN}" y="26" font-size="14" font-weight="bold">{title}</text>
{}{}</svg>
"#,
        legend(series),
        bars(table, columns),
    ))
}

fn legend(series: &[String]) -> String {
    let (mut svg, mut x) = (String::new(), MARGIN);
    for (name, colour) in series.iter().zip(COLOURS.iter().cycle()) {
        svg += &bar(x, 40, BAR, colour, name);
        x += 3 * BAR + name.chars().count() * CHARACTER;
    }
    svg
}

fn bars(table: &Table, columns: Range<usize>) -> String {
    let rows = table.rows.iter().map(|row| {
        (
            row.labels.join(", "),
            row.figures.get(columns.clone()).unwrap_or_default(),
        )
    });
    let rows: Vec<_> = rows.collect();
    let longest_label = rows.iter().map(|(label, _)| label.chars().count()).max();
    let left = (MARGIN + longest_label.unwrap_or(0) * CHARACTER).min(WIDTH / 2);
    let figures = rows
        .iter()
        .flat_map(|(_, figures)| figures.iter().flatten());
    let scale =
        (WIDTH - left - GAP - FIGURE_WIDTH) as f64 / figures.fold(0.0, |most, f| f.max(most));

    let mut svg = String::new();
    for (index, (label, figures)) in rows.iter().enumerate() {
        let top = TOP + index * (columns.len() * BAR + GAP);
        let (middle, label) = (top + columns.len() * BAR / 2 + 3, plain(label));
        svg += &format!("<text x=\"{left}\" y=\"{middle}\" text-anchor=\"end\">{label}</text>\n");
        for (series, figure) in figures.iter().enumerate() {
            if let Some(figure) = *figure {
                let (length, colour) = ((figure * scale) as usize, COLOURS[series % COLOURS.len()]);
                svg += &bar(
                    left + GAP,
                    top + series * BAR,
                    length.max(1),
                    colour,
                    &number(figure),
                );
            }
        }
    }
    svg
}

/// A bar with text after it.
fn bar(x: usize, y: usize, length: usize, colour: &str, text: &str) -> String {
    format!(
        "<rect x=\"{x}\" y=\"{y}\" width=\"{length}\" height=\"{}\" fill=\"{colour}\"/>\
         <text x=\"{}\" y=\"{}\">{}</text>\n",
        BAR - 2,
        x + length + 5,
        y + BAR - 5,
        plain(text),
    )
}
