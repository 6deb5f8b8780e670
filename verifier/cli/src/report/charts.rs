//! The page's charts. They are plain boxes, so that their text stays readable at any width.

use sumac_trace::Verdict;

use super::html::{Html, html};
use super::tally::{Span, Tally};
use crate::console::{counted, grouped};

/// How many methods get a colour of their own. The rest share one.
const COLOURS: usize = 6;

fn percent(part: u64, whole: u64) -> String {
    format!("{:.2}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// The audited requests beside those beyond.
pub(super) fn reach(verdict: &Verdict) -> Html {
    let Verdict {
        audited, unaudited, ..
    } = *verdict;
    let parts = [("audited", audited), ("beyond", unaudited)]
        .into_iter()
        .filter(|(_, n)| *n > 0);
    let parts =
        parts.map(|(class, count)| html!(r#"<i class="{}" style="flex:{}"></i>"#, class, count));
    html!(
        r#"<div class="reach" aria-hidden="true">{}</div>
<p class="legend"><span><i class="audited"></i>audited</span><span><i class="beyond"></i>not audited: nothing is known of these</span></p>"#,
        parts.collect::<Html>(),
    )
}

/// A bar for each method. Its colours are the legend of [`epochs`].
pub(super) fn methods(tally: &Tally) -> Html {
    let methods = tally.methods();
    let most = methods.first().map_or(0, |(_, count)| *count);
    let rows = methods.iter().enumerate().map(|(rank, (name, count))| {
        html!(
            r#"<tr><th scope="row">{}</th><td class="bar"><i class="c{}" style="width:{}"></i></td><td class="number">{}</td></tr>"#,
            name,
            rank.min(COLOURS),
            percent(*count, most),
            grouped(count),
        )
    });
    html!(
        r#"<table class="methods">{}</table>"#,
        rows.collect::<Html>()
    )
}

/// A column for each epoch or run of epochs, stacked by method.
pub(super) fn epochs(tally: &Tally) -> Html {
    let (methods, mut closed, mut seq) = (tally.methods(), 0, 0);
    let most = tally.spans.iter().map(Span::requests).max().unwrap_or(0);
    let columns = tally.spans.iter().map(|span| {
        let first = closed + 1;
        (closed, seq) = (closed + span.epochs, seq + span.requests());
        let name = if first == closed { format!("Epoch {first}") } else { format!("Epochs {first} to {closed}") };
        let title = format!("{name}: {}, through seq {}", counted(span.requests(), "request"), grouped(seq));
        let stack = methods.iter().enumerate().filter_map(|(rank, (method, _))| {
            let count = span.methods.get(method)?;
            Some(html!(r#"<i class="c{}" style="flex:{}"></i>"#, rank.min(COLOURS), count))
        });
        html!(
            r#"<div role="img" aria-label="{}" title="{}" data-epoch="{}" style="height:{}">{}</div>"#,
            title,
            title,
            first,
            percent(span.requests(), most),
            stack.collect::<Html>(),
        )
    });
    let columns: Html = columns.collect();
    let width = tally.spans.first().map_or(1, |span| span.epochs);
    html!(
        r#"<div class="plot"><span>{}</span><div class="columns {}">{}</div></div>
<p class="note">A column is {}, in the colours of its methods.</p>"#,
        counted(most, "request"),
        if tally.spans.len() > 12 {
            "many"
        } else {
            "few"
        },
        columns,
        if width == 1 {
            "one epoch".to_owned()
        } else {
            counted(width, "epoch")
        },
    )
}
