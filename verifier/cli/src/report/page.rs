//! The auditor's report: one page that runs no script and loads nothing.

use maud::{Markup, PreEscaped, html};
use sumac_client::internal::{params_to_json, time_text};
use sumac_trace::{Change, Fault, KeyOrigin, Release, Verdict};

use super::finding::{Finding, Refusal};
use super::published::plain;
use super::warnings::warnings;
use super::{Tally, charts};
use crate::console::{counted, grouped};

/// How every report starts.
pub(crate) const START: &str = "<!doctype html>\n<!-- sumac-verify -->\n";

pub(crate) fn render(finding: &Finding, tally: &Tally) -> String {
    let verdict = finding.verdict();
    let subject = verdict.map_or("a trace", |verdict| verdict.charter.release().name());
    let page = html! {
        (PreEscaped(START))
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (finding.headline()) ": audit of " (subject) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body class=(finding.status().name()) {
                main {
                    header {
                        p.kicker { "Sumac audit of " b { (subject) } }
                        h1 { (finding.headline()) }
                        (summary(finding))
                    }
                    @if let Some(verdict) = verdict {
                        (reach(verdict))
                        (grounds(verdict))
                        (activity(tally))
                        (outputs(tally))
                        (identity(verdict))
                    }
                    footer {
                        "Written by sumac-verify " (env!("CARGO_PKG_VERSION")) ". Anyone can edit a "
                        "page: to be sure of this one, verify the trace yourself."
                    }
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn capitalised(sentence: &str) -> String {
    let mut rest = sentence.chars();
    rest.next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(rest)
        .collect()
}

fn summary(finding: &Finding) -> Markup {
    html! {
        @match &finding.refusal {
            None => p.lead { (capitalised(&finding.reach())) },
            Some(Refusal::Changed(how)) => {
                p.lead { "The trace has changed behind the checkpoint: " (how) "." }
            }
            Some(Refusal::Fault(Fault { at, violation, .. })) => {
                p.lead { (capitalised(violation.detail())) "." }
                dl #fault {
                    dt { "Entry" } dd { (at.entry) ", at byte " (grouped(at.offset)) }
                    dt { "Rule " (violation.rule()) } dd { (violation.rule().text()) }
                    dt { "Before it" } dd { (capitalised(&finding.reach())) }
                }
            }
        }
        @for shortfall in finding.shortfalls() { p { (shortfall) } }
        @for warning in finding.verdict().map(warnings).unwrap_or_default() {
            p.warning { b { "Warning:" } " " (warning) }
        }
        @if let Some(anchor) = finding.anchor {
            p { "Held against the registry " code { (anchor.registry) } ", at commit " (grouped(anchor.commit)) "." }
            @if let Some(warning) = anchor.warning { p.warning { b { "Warning:" } " " (warning) } }
        }
    }
}

fn section(id: &str, title: &str, body: Markup) -> Markup {
    html! { section id=(id) { h2 { (title) } (body) } }
}

fn reach(verdict: &Verdict) -> Markup {
    let beyond = match verdict.upgrade {
        Some(_) => "beyond the upgrade",
        None => "beyond the audit",
    };
    let figures = [
        (verdict.audited, "requests audited"),
        (verdict.unaudited, beyond),
        (
            verdict.epochs,
            verdict
                .publication
                .map_or("epochs closed", |_| "epochs published"),
        ),
        (verdict.end.offset, "bytes verified"),
    ];
    let body = html! {
        div.figures {
            @for (figure, what) in figures { p { b { (grouped(figure)) } (what) } }
        }
        (charts::reach(verdict))
    };
    section("reach", "How far it reaches", body)
}

fn grounds(verdict: &Verdict) -> Markup {
    let body = html! {
        p {
            "Running the program from the empty state on the audited requests, in their order, gives "
            "the responses that the trace commits to. Each was signed by its caller and ran once. "
            "That holds if the service id below is the one you meant, and if these claims are true. "
            "Only " code { "sumac keys check" } " tests them."
        }
        dl {
            @for (after, release) in verdict.charter.releases() {
                dt { "From seq " (grouped(after + 1)) }
                dd {
                    "The program " b { (release.name()) } ", with "
                    (counted(circuits(release) as u64, "circuit")) " for " (release.backend())
                    " and the hash suite " (release.suite()) ". "
                    @match release.key_origin() {
                        KeyOrigin::NoSetup => {
                            "There is no trusted setup. The only claim is that the circuits in "
                            "the trace are that program's."
                        }
                        origin => { "Its keys are claimed to be made by " b { (origin) } "." }
                    }
                    br; "Release " code { (release.hash()) }
                }
            }
        }
    };
    section("grounds", "What it rests on", body)
}

fn circuits(release: &Release) -> usize {
    (release.spartan_circuits()).map_or(release.circuits().len(), |circuits| circuits.list.len())
}

fn activity(tally: &Tally) -> Markup {
    html! {
        @if !tally.methods().is_empty() {
            (section("methods", "Audited requests by method", charts::methods(tally)))
            (section("epochs", "Requests in each epoch", charts::epochs(tally)))
        }
    }
}

fn outputs(tally: &Tally) -> Markup {
    let (shown, count) = (tally.published.rows.len() as u64, tally.published.count);
    let body = html! {
        @if count == 0 {
            p.note { "No audited request published anything." }
        } @else {
            div.rows tabindex="0" {
                table {
                    thead {
                        tr { th.number { "Seq" } th { "Method" } th { "Output" } th { "Value" } }
                    }
                    tbody {
                        @for row in &tally.published.rows {
                            tr {
                                td.number { (grouped(row.seq)) }
                                td { (row.method) }
                                td { (row.output) }
                                td {
                                    code { (row.value_text()) }
                                    @if let Some(time) = row.time { " as of " (time_text(time)) }
                                    @if row.maybe_rejected {
                                        br;
                                        span.doubt {
                                            b { "Possibly rejected." } " Called by "
                                            code { (row.caller) }
                                        }
                                    }
                                }
                            }
                        }
                    }
                }
            }
            p.note {
                @if shown < count { "The latest " (shown) " of " }
                (counted(count, "value")) ". A rejected request publishes zeros, and anyone can "
                "cause one, so a row of zeros may mean nothing. "
                code { "sumac-verify outputs" } " gives all as CSV."
            }
        }
    };
    section("outputs", "Published outputs", body)
}

fn identity(verdict: &Verdict) -> Markup {
    let (charter, genesis) = (&verdict.charter, verdict.charter.genesis());
    let mut rows = vec![
        ("Service id".to_owned(), charter.service().to_string()),
        ("Governor".to_owned(), genesis.governor().to_string()),
        ("Operator".to_owned(), genesis.operator().to_string()),
    ];
    for amendment in charter.amendments() {
        if let Change::OperatorKey(key) = amendment.change() {
            rows.push((
                format!("Operator from seq {}", grouped(amendment.last_seq() + 1)),
                key.to_string(),
            ));
        }
    }
    for (name, value) in params_to_json(genesis) {
        rows.push((format!("Parameter {name}"), plain(&value)));
    }
    let body = html! {
        dl { @for (name, value) in rows { dt { (name) } dd { code { (value) } } } }
    };
    section("service", "The service", body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_escaped_once_and_markup_is_not() {
        let page = section("\"", "<i>", html! { b { "<script>&" } });
        assert_eq!(
            page.into_string(),
            "<section id=\"&quot;\"><h2>&lt;i&gt;</h2><b>&lt;script&gt;&amp;</b></section>"
        );
    }
}
