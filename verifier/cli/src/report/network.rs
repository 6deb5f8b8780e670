//! What reconciling several services has found, as text and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use sumac_client::internal::field_to_text;
use sumac_trace::{Conflict, Fr, KeyOrigin, Member, Reconciliation, TagUse};

use super::anchor::{self, Anchor};
use super::finding::{Finding, as_of_text};
use super::warnings::{self, NO_SETUP, ONE_PARTY};
use crate::console::{Status, counted, grouped};

/// How many conflicts, and how many unmatched tags, the text lists. JSON lists all.
const MAX_LISTED: usize = 20;

pub(crate) struct NetworkReport {
    pub(crate) found: Reconciliation,
    pub(crate) names: Vec<String>,
    pub(crate) anchors: Vec<Option<Anchor>>,
}

fn sums_json(sums: &BTreeMap<String, Fr>) -> Value {
    sums.iter()
        .map(|(name, sum)| (name.clone(), sum.to_string()))
        .collect()
}

fn sums_text(sums: &BTreeMap<String, Fr>) -> String {
    sums.iter()
        .map(|(name, sum)| format!(", {name} {}", grouped(sum)))
        .collect()
}

fn parts(conflict: &Conflict) -> (&'static str, &'static str, Vec<TagUse>) {
    match conflict {
        Conflict::EmittedTwice(a, b) => ("emitted_twice", "emitted twice", vec![*a, *b]),
        Conflict::ConsumedTwice(a, b) => ("consumed_twice", "consumed twice", vec![*a, *b]),
        Conflict::Cycle(uses) => ("cycle", "consumed before they are emitted", uses.clone()),
        _ => ("other", "in conflict", Vec::new()),
    }
}

impl NetworkReport {
    fn members(&self) -> impl Iterator<Item = (&String, &Member)> {
        self.names.iter().zip(&self.found.members)
    }

    pub(crate) fn status(&self) -> (Status, &'static str, &'static str) {
        if !self.found.conflicts.is_empty() {
            (
                Status::Invalid,
                "invalid",
                "these traces cannot all be honest",
            )
        } else if !self.found.unmatched.is_empty() {
            let text = if self.members().any(|(_, m)| m.verdict.upgrade.is_some()) {
                "unmatched as of these cuts: a trace is read only up to an upgrade that is not \
                 approved, and the tag may be emitted after it"
            } else {
                "unmatched as of these cuts: a credit is forged, or a trace is out of date"
            };
            (Status::Short, "unmatched", text)
        } else if self.members().any(|(_, it)| it.verdict.future.is_some()) {
            (Status::Short, "short", "a trace has a time in the future")
        } else if self.members().any(|(_, it)| !it.verdict.counts()) {
            (
                Status::Short,
                "short",
                "a trace is not known to be all that its registry has",
            )
        } else if self
            .members()
            .any(|(_, member)| !member.verdict.reaches(None))
        {
            (
                Status::Short,
                "short",
                "a trace ends inside an entry, or upgrades to a release that is not approved",
            )
        } else {
            (
                Status::Valid,
                "valid",
                "each consumed tag was emitted before, once, and consumed once",
            )
        }
    }

    fn use_json(&self, used: &TagUse) -> Value {
        json!({ "service": self.names[used.member], "seq": used.seq, "tag": field_to_text(used.tag) })
    }

    fn use_text(&self, used: &TagUse) -> String {
        format!(
            "\n    {} at seq {}: {}",
            self.names[used.member],
            used.seq,
            field_to_text(used.tag)
        )
    }

    pub(crate) fn json(&self) -> Value {
        let uses = |uses: &[TagUse]| {
            uses.iter()
                .map(|used| self.use_json(used))
                .collect::<Value>()
        };
        let conflicts = self.found.conflicts.iter().map(parts);
        let services = self
            .members()
            .zip(&self.anchors)
            .map(|((name, member), anchor)| {
                json!({
                    "name": name,
                    "emitted": member.emitted,
                    "consumed": member.consumed,
                    "sums": sums_json(&member.sums),
                    "trace": Finding::valid(member.verdict.clone()).anchored(*anchor).json(),
                })
            });
        json!({
            "status": self.status().1,
            "matched": self.found.matched,
            "in_flight": self.found.in_flight,
            "unmatched": uses(&self.found.unmatched),
            "conflicts": conflicts
                .map(|(kind, _, found)| json!({ "kind": kind, "uses": uses(&found) }))
                .collect::<Value>(),
            "sums": sums_json(&self.found.sums),
            "services": services.collect::<Value>(),
        })
    }

    pub(crate) fn text(&self) -> String {
        let Reconciliation {
            matched,
            in_flight,
            unmatched,
            conflicts,
            sums,
            ..
        } = &self.found;
        let (_, name, summary) = self.status();
        let mut text = format!("{}: {summary}.\n", name.to_uppercase());
        text += &format!(
            "{} matched, {} in flight",
            grouped(matched),
            grouped(in_flight)
        );
        text += &format!(
            ", {} unmatched{}",
            grouped(unmatched.len()),
            sums_text(sums)
        );
        text.extend(
            self.members()
                .map(|(name, member)| member_text(name, member)),
        );
        for (_, what, uses) in conflicts.iter().take(MAX_LISTED).map(parts) {
            text += &format!("\nTags {what}:");
            text.extend(uses.iter().map(|used| self.use_text(used)));
        }
        if !unmatched.is_empty() {
            text += "\nTags consumed, and emitted in no closed epoch:";
            text.extend(
                unmatched
                    .iter()
                    .take(MAX_LISTED)
                    .map(|used| self.use_text(used)),
            );
        }
        if conflicts.len().max(unmatched.len()) > MAX_LISTED {
            text += "\nThere are more; --json lists all.";
        }
        text + &self.grounds()
    }

    /// What the verdicts rest on, and the warnings. Each starts a line.
    fn grounds(&self) -> String {
        let releases = self
            .members()
            .flat_map(|(_, member)| member.verdict.charter.releases());
        let grounds = releases.map(|(_, release)| {
            let keys = match release.key_origin() {
                KeyOrigin::NoSetup => NO_SETUP.to_owned(),
                origin => format!("The keys are claimed to be made by {origin}."),
            };
            format!("\nThe backend is {}. {keys}", release.backend())
        });
        let mut text = String::from_iter(BTreeSet::from_iter(grounds));
        if self
            .members()
            .any(|(_, member)| member.verdict.rests_on_one_party())
        {
            text += &format!("\nWarning: {ONE_PARTY}");
        }
        for (name, member) in self.members() {
            let found = warnings::skipped(&member.verdict).into_iter();
            let found = found.chain(warnings::of_upgrades(&member.verdict));
            text.extend(found.map(|warning| format!("\nWarning: at {name}, {warning}")));
        }
        let doubts = self.anchors.iter().filter_map(|it| it.as_ref()?.warning);
        text.extend(
            BTreeSet::from_iter(doubts)
                .iter()
                .map(|it| format!("\nWarning: {it}")),
        );
        text
    }
}

fn member_text(name: &str, member: &Member) -> String {
    let Member {
        verdict,
        emitted,
        consumed,
        sums,
        ..
    } = member;
    let upgrade = verdict.upgrade.as_ref().map(|release| {
        format!(
            "; stopped at the release {}. Once `sumac keys check` satisfies you, list it in \
             `releases`",
            release.hash()
        )
    });
    format!(
        "\n  {name}: emitted {}, consumed {}{}; audited through seq {}{}, {} beyond{}{}",
        grouped(emitted),
        grouped(consumed),
        sums_text(sums),
        grouped(verdict.audited),
        as_of_text(verdict.as_of),
        counted(verdict.unaudited, "request"),
        upgrade.unwrap_or_default(),
        anchor::shortfall(verdict).map_or(String::new(), |it| format!("\n    {it}")),
    )
}
