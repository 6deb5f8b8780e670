//! What became of a disclosure, and on whose word.

use anyhow::bail;
use serde_json::{Map, Value, json};
use sumac_client::internal::{assignments, plain, time_text};
use sumac_client::{Disclosed, Standing};
use sumac_trace::{PublicKey, Receipt, Verdict};

use super::finding::{Finding, as_of_text};
use super::fraud::charge;
use super::grounds::{grounds_json, grounds_text};
use crate::console::{Status, counted, grouped};

const LIMITS: &str = "This does not show who is presenting the disclosure, nor whether it was \
                      presented before: keep the request ids that you have honoured.";

/// What a disclosure was held against.
pub(crate) enum Basis {
    Trace(Box<Finding>),
    Attestation {
        auditor: PublicKey,
        /// When it was signed, in seconds since 1970.
        time: u64,
        /// There is none if the attestation breaks a rule.
        verdict: Option<Box<Verdict>>,
    },
}

pub(crate) struct Judgement {
    pub(crate) status: Status,
    pub(crate) json: Value,
    pub(crate) text: String,
}

impl Judgement {
    /// There is no `standing` if a trace is invalid, or was not read as far as the request.
    pub(crate) fn new(
        receipt: &Receipt,
        standing: Option<&Standing>,
        basis: &Basis,
    ) -> anyhow::Result<Self> {
        let (name, status, detail) = headline(receipt.seq().get(), standing, basis)?;
        let mut json = Map::from_iter([("status".to_owned(), name.into())]);
        let mut lines = vec![format!("{}: {detail}", name.to_uppercase())];
        json.insert("seq".into(), receipt.seq().get().into());
        if let Some(Standing::Audited(request) | Standing::Pending(request)) = standing {
            json.extend(request.to_json());
            lines.extend(contents(request));
            lines.push(LIMITS.into());
        }
        let mut json = Value::from(json);
        json["audited"] = matches!(standing, Some(Standing::Audited(_))).into();
        json["detail"] = detail.into();
        if let Some(Standing::False(violation) | Standing::Unknown(violation)) = standing {
            json["rule"] = json!(violation.rule());
        }
        basis.describe(&mut json, &mut lines);
        let text = lines.join("\n");
        Ok(Self { status, json, text })
    }
}

fn headline(
    seq: u64,
    standing: Option<&Standing>,
    basis: &Basis,
) -> anyhow::Result<(&'static str, Status, String)> {
    use Status::{Invalid, Short, Valid};
    let is_rejected = |request: &Disclosed| request.reply().result().is_err();
    Ok(match standing {
        Some(Standing::Audited(request)) if is_rejected(request) => {
            let detail = format!("request {seq} was rejected, and changed nothing.");
            ("rejected", Invalid, detail)
        }
        Some(Standing::Pending(request)) if is_rejected(request) => {
            let detail = format!(
                "the operator says that request {seq} was rejected. It is not audited yet, so \
                 check again before you send it anew."
            );
            ("rejected", Invalid, detail)
        }
        Some(Standing::Audited(_)) => {
            let detail = format!("request {seq} was accepted, and ran as shown.");
            ("audited", Valid, detail)
        }
        Some(Standing::Pending(_)) if basis.verdict().is_some_and(|it| it.future.is_some()) => {
            let detail = format!(
                "request {seq} does not count as audited: the trace has a time in the future."
            );
            ("pending", Short, detail)
        }
        Some(Standing::Pending(_)) if basis.verdict().is_some_and(|it| !it.counts()) => {
            let detail = format!(
                "request {seq} does not count as audited: the trace is not known to be all that its \
                 registry has."
            );
            ("pending", Short, detail)
        }
        Some(Standing::Pending(_)) => {
            let detail = format!(
                "request {seq} is not audited yet, so only the operator's word says that it was \
                 accepted. Check again later."
            );
            ("pending", Short, detail)
        }
        Some(Standing::Contradicted(evidence)) => {
            let Some(charter) = basis.verdict().map(|verdict| &verdict.charter) else {
                bail!("evidence comes only with a verdict");
            };
            let conviction = evidence.check(charter.service())?;
            ("contradicted", Invalid, charge(&conviction, Some(charter)))
        }
        Some(Standing::False(violation)) => ("invalid", Invalid, format!("{violation}.")),
        Some(Standing::Unknown(violation)) => {
            let detail = format!("{violation}. That says nothing of request {seq}.");
            ("unknown", Invalid, detail)
        }
        Some(other) => bail!("this build cannot describe {other:?}"),
        None if matches!(basis, Basis::Trace(finding) if finding.status() == Invalid) => {
            let detail = format!("this trace can say nothing of request {seq}.");
            ("unknown", Invalid, detail)
        }
        None => {
            let detail = format!(
                "request {seq} lies beyond an upgrade that is not accepted, so nothing of it is \
                 checked. Waiting will not help: it takes --accept-upgrade, as shown below."
            );
            ("pending", Short, detail)
        }
    })
}

fn contents(request: &Disclosed) -> impl Iterator<Item = String> {
    let json = request.to_json().into_iter();
    json.filter_map(|(name, value)| {
        let value = match (name.as_str(), &value) {
            ("seq", _) | (_, Value::Null) => return None,
            ("args" | "published", Value::Object(values)) => assignments(values),
            ("time", _) => value.as_u64().map(time_text)?,
            _ => plain(&value),
        };
        (!value.is_empty()).then(|| format!("  {name:<8} {value}"))
    })
}

impl Basis {
    fn verdict(&self) -> Option<&Verdict> {
        match self {
            Self::Trace(finding) => finding.verdict(),
            Self::Attestation { verdict, .. } => verdict.as_deref(),
        }
    }

    fn describe(&self, json: &mut Value, lines: &mut Vec<String>) {
        match self {
            Self::Trace(finding) => {
                json["trace"] = finding.json();
                lines.push(format!(
                    "\nThis trusts no auditor. The trace is {}",
                    finding.text()
                ));
            }
            Self::Attestation { verdict: None, .. } => {}
            Self::Attestation {
                auditor,
                time,
                verdict: Some(verdict),
            } => {
                let mut attestation = json!({
                    "auditor": auditor, "time": time,
                    "audited": verdict.audited, "epochs": verdict.epochs, "as_of": verdict.as_of,
                });
                grounds_json(verdict, &mut attestation);
                json["attestation"] = attestation;
                lines.push(format!(
                    "\nThis trusts the auditor {auditor}, who attests that the trace is audited \
                     through seq {}{}, in {}.",
                    grouped(verdict.audited),
                    as_of_text(verdict.as_of),
                    counted(verdict.epochs, "epoch"),
                ));
                lines.extend(grounds_text(verdict));
            }
        }
    }
}
