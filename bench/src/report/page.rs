//! Writes saved results into a page.
//!
//! What stands between `<!-- bench NAME -->` and `<!-- end -->` is replaced with the results of
//! the experiment `NAME`, or for `targets` with the table of all targets.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Saved, plot, text};

const END: &str = "<!-- end -->";
/// The folder of the plots, beside the page.
const PLOTS: &str = "plots";

/// Fills in the parts of a page that there are results for, and draws their plots.
pub(crate) fn fill_page(path: &Path, results: &[Saved]) -> Result<()> {
    let mut page = fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"))?;
    let mut plots = Vec::new();
    for runs in results.chunk_by(|a, b| a.experiment == b.experiment) {
        let mut sections = String::new();
        for saved in runs {
            let tables = saved.findings.tables.iter().enumerate();
            let name = |index| format!("{PLOTS}/{}-{index}.svg", saved.name());
            plots
                .extend(tables.filter_map(|(index, table)| Some((name(index), plot::svg(table)?))));
            let drawn =
                |index| Some(name(index)).filter(|name| plots.iter().any(|plot| plot.0 == *name));
            sections += &text::section(saved, drawn);
        }
        replace(&mut page, &runs[0].experiment, &sections)?;
    }
    replace(&mut page, "targets", &text::targets(results))?;

    fs::create_dir_all(path.with_file_name(PLOTS))?;
    for (name, svg) in plots {
        fs::write(path.with_file_name(name), svg)?;
    }
    fs::write(path, page).with_context(|| format!("cannot write {path:?}"))
}

fn replace(page: &mut String, name: &str, content: &str) -> Result<()> {
    let marker = format!("<!-- bench {name} -->");
    let missing = || format!("the page has no place for `{name}`; add `{marker}` and `{END}`");
    let start = page.find(&marker).with_context(missing)? + marker.len();
    let length = page[start..]
        .find("<!--")
        .filter(|&at| page[start + at..].starts_with(END));
    page.replace_range(
        start..start + length.with_context(missing)?,
        &format!("\n\n{content}"),
    );
    Ok(())
}
