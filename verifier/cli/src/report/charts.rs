//! The page's charts. They are plain boxes, so that their text stays readable at any width.

use maud::{Markup, html};
use sumac_trace::Verdict;

use super::tally::{Span, Tally};
use crate::console::{counted, grouped};

/// How many methods get a colour of their own. The rest share one.
const COLOURS: usize = 6;

fn colour(rank: usize) -> String {
    format!("c{}", rank.min(COLOURS))
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.2}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// The audited requests beside those beyond.
pub(super) fn reach(verdict: &Verdict) -> Markup {
    html! {
        div.reach aria-hidden="true" {
            @for (class, count) in [("audited", verdict.audited), ("beyond", verdict.unaudited)] {
                @if count > 0 { i class=(class) style={ "flex:" (count) } {} }
            }
        }
        p.legend {
            span { i.audited {} "audited" }
            span { i.beyond {} "not audited: nothing is known of these" }
        }
    }
}

/// A bar for each method. Its colours are the legend of [`epochs`].
pub(super) fn methods(tally: &Tally) -> Markup {
    let methods = tally.methods();
    let most = methods.first().map_or(0, |(_, count)| *count);
    html! {
        table.methods {
            @for (rank, (name, count)) in methods.iter().enumerate() {
                tr {
                    th scope="row" { (name) }
                    td.bar { i class=(colour(rank)) style={ "width:" (percent(*count, most)) } {} }
                    td.number { (grouped(count)) }
                }
            }
        }
    }
}

/// A column for each epoch or run of epochs, stacked by method.
pub(super) fn epochs(tally: &Tally) -> Markup {
    let (methods, mut closed, mut seq) = (tally.methods(), 0, 0);
    let most = tally.spans.iter().map(Span::requests).max().unwrap_or(0);
    let columns = tally.spans.iter().map(|span| {
        let first = closed + 1;
        (closed, seq) = (closed + span.epochs, seq + span.requests());
        let name = if first == closed {
            format!("Epoch {first}")
        } else {
            format!("Epochs {first} to {closed}")
        };
        let requests = counted(span.requests(), "request");
        let title = format!("{name}: {requests}, through seq {}", grouped(seq));
        let height = percent(span.requests(), most);
        html! {
            div role="img" aria-label=(title) title=(title) data-epoch=(first)
                style={ "height:" (height) }
            {
                @for (rank, (method, _)) in methods.iter().enumerate() {
                    @if let Some(count) = span.methods.get(method) {
                        i class=(colour(rank)) style={ "flex:" (count) } {}
                    }
                }
            }
        }
    });
    let density = if tally.spans.len() > 12 {
        "many"
    } else {
        "few"
    };
    let width = tally.spans.first().map_or(1, |span| span.epochs);
    html! {
        div.plot {
            span { (counted(most, "request")) }
            div.columns.(density) { @for column in columns { (column) } }
        }
        p.note {
            "A column is "
            @if width == 1 { "one epoch" } @else { (counted(width, "epoch")) }
            ", in the colours of its methods."
        }
    }
}
