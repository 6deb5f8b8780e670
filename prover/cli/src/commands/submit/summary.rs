//! What `sumac submit --check` prints.

use anyhow::Result;
use serde_json::{Map, Value, json};
use sumac_submit::{RequestFile, Summary, Total};

use crate::context::Context;
use crate::output::count;

/// The most repeated rows that the text names.
const MAX_REPEATS_SHOWN: usize = 20;

pub(super) fn print(file: &RequestFile, warnings: &[String], context: &Context) -> Result<()> {
    let (summary, requests) = (Summary::of(file), file.rows().len());
    let repeats = summary.repeats.iter();
    let json = json!({
        "requests": requests,
        "methods": summary.methods,
        "fingerprint": hex::encode(file.fingerprint()),
        "totals": Vec::from_iter(summary.totals.iter().map(total_json)),
        "payees": summary.payees,
        "repeated": summary.repeated,
        "repeats": Vec::from_iter(repeats.map(|(row, of)| json!({ "row": row, "of": of }))),
        "warnings": warnings,
    });

    let mut lines = vec![format!(
        "{}, all well formed; nothing was sent",
        count(requests as u64, "request")
    )];
    lines.extend(summary.totals.iter().map(total_text));
    let unlisted = requests - summary.totals.iter().map(|total| total.rows).sum::<usize>();
    lines.extend((unlisted > 0).then(|| format!("{unlisted:>8} of further assets")));
    lines.push(format!(
        "{}, {}, {}",
        count(summary.payees as u64, "payee"),
        count(summary.repeated as u64, "repeated row"),
        count(warnings.len() as u64, "warning")
    ));
    let shown = summary.repeats.iter().take(MAX_REPEATS_SHOWN);
    lines.extend(shown.map(|(row, of)| format!("  row {row} repeats row {of}")));
    let unshown = summary.repeated.saturating_sub(MAX_REPEATS_SHOWN);
    lines.extend((unshown > 0).then(|| format!("  and {unshown} more")));
    context.print(&json, lines.join("\n"))
}

fn total_json(total: &Total) -> Value {
    let sums = total.sums.iter();
    let sums = sums.map(|(name, sum)| (name.clone(), sum.to_string().into()));
    json!({
        "method": total.method,
        "asset": Some(&total.asset).filter(|asset| !asset.is_empty()),
        "rows": total.rows,
        "sums": Map::from_iter(sums),
    })
}

fn total_text(total: &Total) -> String {
    let group = format!("{:>8} {} {}", total.rows, total.method, total.asset);
    let sums = total.sums.iter().map(|(name, sum)| match sum.as_written() {
        Some(written) => format!(", {name} {written} (sent as {sum})"),
        None => format!(", {name} {sum}"),
    });
    group.trim_end().to_owned() + &sums.collect::<String>()
}
