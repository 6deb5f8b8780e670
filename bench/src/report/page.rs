//! Writes saved results into a page.
//!
//! What stands between `<!-- bench NAME -->` and `<!-- end -->` is replaced with the results of
//! the experiment `NAME`. Those of another backend than the default go to `NAME BACKEND`. Targets
//! are for the benchmark's own output.

use std::collections::BTreeMap;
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
    let mut places = BTreeMap::<String, Vec<&Saved>>::new();
    for saved in results {
        let backend = saved.other_backend().map(|backend| format!(" {backend}"));
        let place = saved.experiment.clone() + &backend.unwrap_or_default();
        places.entry(place).or_default().push(saved);
    }
    for (place, runs) in places {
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
        replace(&mut page, &place, &sections)?;
    }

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
