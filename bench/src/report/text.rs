//! Findings as Markdown.

use sumac_primitives::Suite;

use super::{Bound, Saved, Table};

/// All tables, and then all targets.
pub(crate) fn markdown(results: &[Saved]) -> String {
    let tables = results.iter().map(|saved| section(saved, |_| None));
    tables.chain([targets(results)]).collect()
}

/// One run's tables, under a line that says how they were measured. `plot` gives the path of the
/// plot of the table at an index.
pub(super) fn section(saved: &Saved, plot: impl Fn(usize) -> Option<String>) -> String {
    let build = if saved.release_build {
        "release"
    } else {
        "debug"
    };
    let (command, processor) = (command(saved), plain(&saved.processor));
    let mut text = format!(
        "From `{command}`: {build} build, {processor}, {}.\n\n",
        cores(saved.cores)
    );
    for (index, table) in saved.findings.tables.iter().enumerate() {
        text += &self::table(table);
        if let Some(path) = plot(index) {
            text += &format!("![{}]({path})\n\n", plain(&table.title));
        }
    }
    text
}

/// Every target of these runs, or nothing if they have none.
fn targets(results: &[Saved]) -> String {
    let mut rows = String::new();
    for saved in results {
        for target in &saved.findings.targets {
            let bound = match target.bound {
                Bound::AtLeast(bound) => format!("≥ {}", number(bound)),
                Bound::AtMost(bound) => format!("≤ {}", number(bound)),
            };
            let met = match (saved.quick, target.is_met()) {
                (true, _) => "not judged",
                (false, true) => "yes",
                (false, false) => "**no**",
            };
            let (what, command) = (plain(&target.what), format!("`{}`", command(saved)));
            rows += &line([what, bound, number(target.measured), met.into(), command]);
        }
    }
    if rows.is_empty() {
        return rows;
    }
    format!("| target | bound | measured | met | command |\n|---|--:|--:|---|---|\n{rows}\n")
}

fn command(saved: &Saved) -> String {
    let mut command = format!("sumac-bench {}", saved.experiment);
    if let Some(backend) = saved.other_backend() {
        command += &format!(" --backend {backend}");
    }
    if saved.hash != Suite::default() {
        command += &format!(" --hash {}", saved.hash);
    }
    command + if saved.quick { " --quick" } else { "" }
}

fn table(table: &Table) -> String {
    let mut text = format!("**{}**\n\n", plain(&table.title));
    text += &line(
        table
            .labels
            .iter()
            .chain(&table.figures)
            .map(|heading| plain(heading)),
    );
    text += &format!(
        "|{}{}\n",
        "---|".repeat(table.labels.len()),
        "--:|".repeat(table.figures.len())
    );
    for row in &table.rows {
        let figures = row
            .figures
            .iter()
            .map(|figure| figure.map(number).unwrap_or_default());
        text += &line(row.labels.iter().map(|label| plain(label)).chain(figures));
    }
    text + "\n"
}

fn line(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |\n", Vec::from_iter(cells).join(" | "))
}

/// Text that is only text, in Markdown, in SVG and on a terminal.
pub(super) fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '<' | '>' | '"' | '|' | '*' | '`' | '[' | ']' | '\\' => {
            format!("&#{};", u32::from(c))
        }
        _ if c.is_control() => " ".into(),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}

/// `1 core`, `2 cores`.
pub(crate) fn cores(count: usize) -> String {
    format!("{count} core{}", if count == 1 { "" } else { "s" })
}

/// A figure to three significant digits, or as a whole number with commas.
pub(crate) fn number(value: f64) -> String {
    if value.abs() < 100.0 && value.fract() != 0.0 {
        let decimals = (2.0 - value.abs().log10().floor()).min(9.0) as usize;
        return format!("{value:.decimals$}");
    }
    let mut text = format!("{value:.0}");
    let first_digit = usize::from(value < 0.0);
    for at in (first_digit + 1..text.len().saturating_sub(2))
        .rev()
        .step_by(3)
    {
        text.insert(at, ',');
    }
    text
}
