//! What the verifier found, in the words that every command uses.

use serde_json::{Value, json};
use sumac_client::internal::time_text;
use sumac_trace::{Fault, KeyOrigin, Release, TraceError, Verdict};

use super::anchor::{self, Anchor, publication_json};
use super::grounds::{grounds_json, grounds_text, release_json};
use crate::console::{Status, counted, grouped};

/// Why a trace is refused.
pub(super) enum Refusal {
    Fault(Fault),
    /// It has changed behind the checkpoint.
    Changed(String),
}

pub(crate) struct Finding {
    /// How far the trace is valid. There is none without a sound genesis.
    verdict: Option<Verdict>,
    pub(super) refusal: Option<Refusal>,
    through: Option<u64>,
    pub(super) anchor: Option<Anchor>,
}

pub(crate) fn fault_json(fault: &Fault) -> Value {
    json!({
        "entry": fault.at.entry,
        "offset": fault.at.offset,
        "rule": fault.violation.rule(),
        "demands": fault.violation.rule().text(),
        "detail": fault.violation.detail(),
    })
}

/// Completes a sentence that starts with the trace's name.
pub(crate) fn torn_text(bytes: usize) -> String {
    let torn = counted(bytes as u64, "byte");
    format!("ends with {torn} of an unfinished entry: it is cut short, or damaged.")
}

/// Follows the `seq` through which a trace is audited.
pub(crate) fn as_of_text(time: Option<u64>) -> String {
    time.map_or_else(String::new, |time| format!(" as of {}", time_text(time)))
}

/// Why nothing counts as audited in a trace that has this time.
fn future_text(time: u64) -> String {
    format!(
        "The trace has the time {}, which by this machine's clock has not come, so a time lock may \
         have been opened early. Check that clock; if it is right, the operator's is not.",
        time_text(time)
    )
}

/// What a release's proofs rest on. It follows the program's name and a comma.
fn grounds(release: &Release) -> String {
    match release.key_origin() {
        KeyOrigin::NoSetup => format!("under {}", release.backend()),
        origin => format!("with keys claimed to be made by {origin}"),
    }
}

impl Finding {
    /// The finding for a verifier's `outcome`, given its `reach` after an error. Errors that say
    /// nothing about the trace's validity come back.
    pub(crate) fn of(
        outcome: Result<Verdict, TraceError>,
        reach: Option<Verdict>,
        through: Option<u64>,
    ) -> Result<Self, TraceError> {
        let (verdict, refusal) = match outcome {
            Ok(verdict) => (Some(verdict), None),
            Err(TraceError::Invalid(fault)) => (reach, Some(Refusal::Fault(fault))),
            Err(TraceError::Changed(how)) => (None, Some(Refusal::Changed(how))),
            Err(other) => return Err(other),
        };
        Ok(Self {
            verdict,
            refusal,
            through,
            anchor: None,
        })
    }

    pub(crate) fn valid(verdict: Verdict) -> Self {
        Self {
            verdict: Some(verdict),
            refusal: None,
            through: None,
            anchor: None,
        }
    }

    /// Says which registry the trace was held against, if any.
    pub(crate) fn anchored(self, anchor: Option<Anchor>) -> Self {
        Self { anchor, ..self }
    }

    pub(crate) fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    pub(crate) fn status(&self) -> Status {
        match (&self.refusal, &self.verdict) {
            (None, Some(verdict)) if verdict.reaches(self.through) => Status::Valid,
            (None, _) => Status::Short,
            (Some(_), _) => Status::Invalid,
        }
    }

    /// Whether more of the trace can change nothing that was asked.
    pub(crate) fn is_final(&self) -> bool {
        self.refusal.is_some()
            || self
                .verdict()
                .is_some_and(|verdict| match verdict.publication {
                    // What lies before an upgrade may yet be published.
                    Some(found) if found.is_checked && found.closed > verdict.audited => false,
                    found => verdict.upgrade.is_some() || found.is_some_and(|it| !it.is_checked),
                })
            || (self.through.is_some() && self.status() == Status::Valid)
    }

    pub(super) fn headline(&self) -> &'static str {
        match self.status() {
            Status::Valid => "Valid",
            Status::Short => "Valid so far",
            Status::Invalid => "Invalid",
        }
    }

    /// How far the audit reaches and what lies beyond, as a sentence without its capital.
    pub(super) fn reach(&self) -> String {
        let Some(Verdict {
            audited,
            unaudited,
            epochs,
            upgrade,
            as_of,
            ..
        }) = self.verdict()
        else {
            return "nothing is verified.".into();
        };
        let reach = match epochs {
            0 => "nothing is audited yet".to_owned(),
            _ => format!(
                "audited through seq {}{}, in {}",
                grouped(audited),
                as_of_text(*as_of),
                counted(*epochs, "epoch")
            ),
        };
        let (beyond, verb) = (
            counted(*unaudited, "request"),
            if *unaudited == 1 { "lies" } else { "lie" },
        );
        match self.refusal {
            None if upgrade.is_some() => {
                format!("{reach}; {beyond} {verb} beyond an upgrade that is not accepted.")
            }
            None => format!("{reach}; {beyond} {verb} beyond the audit."),
            Some(_) => format!("{reach}; {beyond} {verb} between the audit and the bad entry."),
        }
    }

    /// Why the verdict is less than it might be.
    pub(super) fn shortfalls(&self) -> Vec<String> {
        let Some(verdict) = self.verdict() else {
            return Vec::new();
        };
        let through = self.through.filter(|seq| *seq > verdict.audited);
        let through = through.map(|seq| match verdict.stops_before(seq) {
            true => format!("The verifier stopped before seq {}.", grouped(seq)),
            false => format!("The audit does not reach seq {}.", grouped(seq)),
        });
        let upgrade = verdict.upgrade.as_ref().map(|release| {
            format!(
                "The governor upgrades the program here, to {}, {}. Nothing after that is \
                 verified. Once `sumac keys check` satisfies you, add --accept-upgrade {}",
                release.name(),
                grounds(release),
                release.hash()
            )
        });
        let torn = (verdict.torn > 0).then(|| format!("The trace {}", torn_text(verdict.torn)));
        let registry = anchor::shortfall(verdict).filter(|_| self.refusal.is_none());
        [
            verdict.future.map(future_text),
            registry,
            through,
            upgrade,
            torn,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub(crate) fn text(&self) -> String {
        let mut lines = match &self.refusal {
            None => vec![format!(
                "{}: {}",
                self.headline().to_uppercase(),
                self.reach()
            )],
            Some(Refusal::Changed(how)) => {
                vec![format!(
                    "INVALID: the trace has changed behind the checkpoint: {how}."
                )]
            }
            Some(Refusal::Fault(Fault { at, violation, .. })) => vec![
                format!(
                    "INVALID: entry {} (at byte {}): {}.",
                    at.entry,
                    at.offset,
                    violation.detail()
                ),
                format!(
                    "It breaks rule {}: {}",
                    violation.rule(),
                    violation.rule().text()
                ),
                format!("Before that entry: {}", self.reach()),
            ],
        };
        lines.extend(self.shortfalls());
        lines.extend(self.verdict().map(grounds_text).unwrap_or_default());
        lines.extend(self.anchor.iter().flat_map(Anchor::lines));
        lines.join("\n")
    }

    pub(crate) fn json(&self) -> Value {
        let mut json = json!({ "status": self.status().name(), "audited": 0, "unaudited": 0 });
        if let Some(verdict) = self.verdict() {
            json["audited"] = verdict.audited.into();
            json["unaudited"] = verdict.unaudited.into();
            json["as_of"] = verdict.as_of.into();
            json["future"] = verdict.future.into();
            json["epochs"] = verdict.epochs.into();
            json["entries"] = verdict.end.entry.into();
            json["bytes"] = verdict.end.offset.into();
            json["torn_bytes"] = verdict.torn.into();
            json["upgrade"] = verdict.upgrade.as_ref().map(release_json).into();
            grounds_json(verdict, &mut json);
            if let Some(found) = verdict.publication {
                json["publication"] = publication_json(found);
            }
        }
        self.anchor.inspect(|anchor| anchor.add_to(&mut json));
        match &self.refusal {
            Some(Refusal::Fault(fault)) => json["fault"] = fault_json(fault),
            Some(Refusal::Changed(how)) => json["changed"] = how.as_str().into(),
            None => {}
        }
        json
    }
}
