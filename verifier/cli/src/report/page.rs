//! The auditor's report: one page that runs no script and loads nothing.

use sumac_trace::{Change, Fault, Release, Verdict};

use super::finding::{Finding, ONE_PARTY, Refusal};
use super::html::{Html, Piece, html};
use super::published::{decode, plain};
use super::{Tally, charts};
use crate::console::{counted, grouped};

/// How every report starts.
pub(crate) const START: &str = "<!doctype html>\n<!-- sumac-verify -->\n";

pub(crate) fn render(finding: &Finding, tally: &Tally) -> String {
    let verdict = finding.verdict();
    let subject = verdict.map_or("a trace", |verdict| verdict.charter.release().name());
    let sections = verdict.map(|verdict| {
        Html::from_iter([
            reach(verdict),
            grounds(verdict),
            activity(tally),
            outputs(tally),
            identity(verdict),
        ])
    });
    let page = html!(
        include_str!("page.html"),
        finding.headline(),
        subject,
        html!(include_str!("page.css")),
        finding.status().name(),
        subject,
        finding.headline(),
        summary(finding),
        sections.unwrap_or_default(),
        env!("CARGO_PKG_VERSION"),
    );
    START.to_owned() + &page.markup()
}

fn capitalised(sentence: &str) -> String {
    let mut rest = sentence.chars();
    rest.next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(rest)
        .collect()
}

fn summary(finding: &Finding) -> Html {
    let lead = match &finding.refusal {
        None => html!(r#"<p class="lead">{}</p>"#, capitalised(&finding.reach())),
        Some(Refusal::Changed(how)) => {
            html!(
                r#"<p class="lead">The trace has changed behind the checkpoint: {}.</p>"#,
                how
            )
        }
        Some(Refusal::Fault(Fault { at, violation, .. })) => html!(
            r#"<p class="lead">{}.</p>
<dl id="fault"><dt>Entry</dt><dd>{}, at byte {}</dd><dt>Rule {}</dt><dd>{}</dd><dt>Before it</dt><dd>{}</dd></dl>"#,
            capitalised(violation.detail()),
            at.entry,
            grouped(at.offset),
            violation.rule(),
            violation.rule().text(),
            capitalised(&finding.reach()),
        ),
    };
    let shortfalls = finding
        .shortfalls()
        .into_iter()
        .map(|text| html!("<p>{}</p>", text));
    let warning = finding
        .verdict()
        .filter(|verdict| verdict.rests_on_one_party());
    let warning = warning.map(|_| html!(r#"<p class="warning"><b>Warning:</b> {}</p>"#, ONE_PARTY));
    [lead]
        .into_iter()
        .chain(shortfalls)
        .chain(warning)
        .collect()
}

fn section(id: &str, title: &str, body: &Html) -> Html {
    html!(
        "<section id=\"{}\"><h2>{}</h2>\n{}</section>\n",
        id,
        title,
        *body
    )
}

fn reach(verdict: &Verdict) -> Html {
    let figures = [
        (verdict.audited, "requests audited"),
        (verdict.unaudited, "beyond the audit"),
        (verdict.epochs, "epochs closed"),
        (verdict.end.offset, "bytes verified"),
    ];
    let figures = figures.map(|(figure, what)| html!("<p><b>{}</b>{}</p>", grouped(figure), what));
    let body = html!(
        r#"<div class="figures">{}</div>{}"#,
        Html::from_iter(figures),
        charts::reach(verdict)
    );
    section("reach", "How far it reaches", &body)
}

fn grounds(verdict: &Verdict) -> Html {
    let release = |(after, release): (u64, &Release)| {
        html!(
            "<dt>From seq {}</dt><dd>The program <b>{}</b>, with {} and the hash suite {}. Its keys are claimed \
             to be made by <b>{}</b>.<br>Release <code>{}</code></dd>",
            grouped(after + 1),
            release.name(),
            counted(release.circuits().len() as u64, "circuit"),
            release.suite(),
            release.key_origin(),
            release.hash(),
        )
    };
    let body = html!(
        "<p>Running the program from the empty state on the audited requests, in their order, gives \
         the responses that the trace commits to. Each was signed by its caller and ran once. That \
         holds if the service id below is the one you meant, and if these claims are true. Only \
         <code>sumac keys check</code> tests them.</p><dl>{}</dl>",
        verdict.charter.releases().map(release).collect::<Html>(),
    );
    section("grounds", "What it rests on", &body)
}

fn activity(tally: &Tally) -> Html {
    if tally.methods().is_empty() {
        return Html::default();
    }
    Html::from_iter([
        section(
            "methods",
            "Audited requests by method",
            &charts::methods(tally),
        ),
        section("epochs", "Requests in each epoch", &charts::epochs(tally)),
    ])
}

fn outputs(tally: &Tally) -> Html {
    let (shown, count) = (tally.published.rows.len() as u64, tally.published.count);
    let rows = tally.published.rows.iter().map(|row| {
        html!(
            r#"<tr><td class="number">{}</td><td>{}</td><td>{}</td><td><code>{}</code></td></tr>"#,
            grouped(row.seq),
            row.method,
            row.output,
            row.value_text(),
        )
    });
    let extent = if shown < count {
        format!("The latest {shown} of ")
    } else {
        String::new()
    };
    let body = match count {
        0 => html!(r#"<p class="note">No audited request published anything.</p>"#),
        _ => html!(
            r#"<div class="rows" tabindex="0"><table><thead><tr><th class="number">Seq</th><th>Method</th><th>Output</th><th>Value</th></tr></thead><tbody>{}</tbody></table></div>
<p class="note">{}{}. A rejected request publishes zeros. <code>sumac-verify outputs</code> gives all as CSV.</p>"#,
            rows.collect::<Html>(),
            extent,
            counted(count, "value"),
        ),
    };
    section("outputs", "Published outputs", &body)
}

fn identity(verdict: &Verdict) -> Html {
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
    let mut leaves = genesis.params();
    for param in &genesis.release().schema().params {
        let value = decode(
            &param.ty,
            leaves
                .split_off(..param.ty.widths().len())
                .unwrap_or_default(),
        );
        rows.push((format!("Parameter {}", param.name), plain(&value)));
    }
    let rows = rows
        .iter()
        .map(|(name, value)| html!("<dt>{}</dt><dd><code>{}</code></dd>", name, value));
    section(
        "service",
        "The service",
        &html!("<dl>{}</dl>", rows.collect::<Html>()),
    )
}
