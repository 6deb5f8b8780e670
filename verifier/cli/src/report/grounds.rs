//! What a verdict rests on: the service, its releases and their keys.

use serde_json::{Value, json};
use sumac_client::internal::{assignments, params_to_json};
use sumac_trace::{KeyOrigin, Release, Verdict};

use super::warnings::{NO_SETUP, warnings};
use crate::console::grouped;

pub(super) fn release_json(release: &Release) -> Value {
    json!({ "release": release.hash(), "program": release.name(), "backend": release.backend(), "keys": release.key_origin() })
}

pub(super) fn grounds_text(verdict: &Verdict) -> Vec<String> {
    let mut lines = Vec::new();
    lines.push(format!("  service  {}", verdict.charter.service()));
    lines.push(format!(
        "  backend  {}",
        verdict.charter.release().backend()
    ));
    let params = params_to_json(verdict.charter.genesis());
    lines.extend((!params.is_empty()).then(|| format!("  params   {}", assignments(&params))));
    for (after, release) in verdict.charter.releases() {
        let (name, suite, from) = (release.name(), release.suite(), grouped(after + 1));
        lines.push(format!("  program  {name} ({suite}), from seq {from}"));
        lines.push(format!("  release  {}", release.hash()));
        if release.key_origin() != KeyOrigin::NoSetup {
            lines.push(format!(
                "  keys     claimed to be made by {}",
                release.key_origin()
            ));
        }
    }
    if verdict.charter.release().key_origin() == KeyOrigin::NoSetup {
        lines.push(NO_SETUP.to_owned());
    }
    let warnings = warnings(verdict).into_iter();
    lines.extend(warnings.map(|warning| format!("Warning: {warning}")));
    lines
}

/// Adds them to the object `json`.
pub(super) fn grounds_json(verdict: &Verdict, json: &mut Value) {
    let (charter, release) = (&verdict.charter, verdict.charter.release());
    let releases = charter.releases().map(|(after, release)| {
        let mut json = release_json(release);
        json["from_seq"] = (after + 1).into();
        json
    });
    let redefined = verdict.redefinitions().into_iter();
    let redefined =
        redefined.map(|found| json!({ "method": found.method, "from_seq": found.from_seq }));
    json["service"] = json!(charter.service());
    json["program"] = release.name().into();
    json["params"] = params_to_json(charter.genesis()).into();
    json["backend"] = json!(release.backend());
    json["suite"] = json!(release.suite());
    json["keys"] = json!(release.key_origin());
    json["releases"] = releases.collect();
    json["operator"] = json!(charter.operator());
    json["governor"] = json!(charter.genesis().governor());
    json["redefined"] = redefined.collect();
    json["warnings"] = warnings(verdict).into();
}
