//! All that the checker of a disclosure is handed, and what it makes of that.

use serde_json::{Value, json};

use super::file::{joined, leaves, response};
use super::history::{AUDITOR, History};
use super::programs::Call;
use crate::internal::{Attested, Inclusion};
use crate::tests::stand_in::key;
use crate::tests::without;
use crate::{
    Amendment, Attestation, Charter, Disclosure, Genesis, ReceiptStatus, Release, Rule, ServiceId,
    Violation,
};

/// A pinned service id, and what `Describe` answers.
#[derive(Clone)]
pub(super) struct Description {
    pub(super) service: ServiceId,
    pub(super) genesis: Vec<u8>,
    pub(super) amendments: Vec<Vec<u8>>,
}

impl Description {
    pub(super) fn of(charter: &Charter) -> Self {
        let amendments = charter.amendments().iter();
        Self {
            service: charter.service(),
            genesis: charter.genesis().to_bytes(),
            amendments: amendments.map(Amendment::to_bytes).collect(),
        }
    }

    fn check(&self) -> Result<Charter, Violation> {
        let mut charter = Charter::new(Genesis::from_bytes_pinned(&self.genesis, self.service)?);
        for bytes in &self.amendments {
            charter.amend(Amendment::from_bytes(bytes)?)?;
        }
        Ok(charter)
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "service": self.service.to_string(),
            "genesis": hex::encode(&self.genesis),
            "amendments": Vec::from_iter(self.amendments.iter().map(hex::encode)),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Audited,
    Pending,
    Contradicted,
    Invalid(Rule),
    Unknown(Rule),
    Refused(Rule),
}

impl Standing {
    fn name_and_rule(self) -> (&'static str, Option<Rule>) {
        match self {
            Self::Audited => ("audited", None),
            Self::Pending => ("pending", None),
            Self::Contradicted => ("contradicted", None),
            Self::Invalid(rule) => ("invalid", Some(rule)),
            Self::Unknown(rule) => ("unknown", Some(rule)),
            Self::Refused(rule) => ("refused", Some(rule)),
        }
    }

    fn is_believed(self) -> bool {
        matches!(self, Self::Audited | Self::Pending)
    }
}

#[derive(Clone)]
pub(super) struct Case {
    pub(super) description: Description,
    pub(super) disclosure: Vec<u8>,
    pub(super) attestation: Vec<u8>,
    pub(super) proof: Option<Vec<u8>>,
}

impl Case {
    /// What the server and the auditor of `history` give now.
    pub(super) fn of(history: &History, disclosure: &Disclosure) -> Self {
        let proof = history.prove(disclosure.receipt.seq().get());
        Self {
            description: Description::of(&history.charter),
            disclosure: disclosure.to_bytes(),
            attestation: history.statement().sign(&key(AUDITOR)).to_bytes(),
            proof: proof.as_ref().map(Inclusion::to_bytes),
        }
    }

    /// The same after one more close.
    pub(super) fn closed(mut history: History, disclosure: &Disclosure) -> Self {
        history.close();
        Self::of(&history, disclosure)
    }

    /// A call in a busy service, which has been audited.
    pub(super) fn audited(release: &Release, call: Call) -> Self {
        let mut history = History::busy(release);
        let disclosure = history.run(call);
        Self::closed(history, &disclosure)
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// The steps of `Client::confirm`, whose own tests hold it to the file that comes of these.
    fn check(&self) -> Result<Standing, Standing> {
        let refused = |found: Violation| Standing::Refused(found.rule());
        let invalid = |found: Violation| Standing::Invalid(found.rule());
        let unknown = |found: Violation| Standing::Unknown(found.rule());
        let offered = self.description.check().map_err(refused)?;
        let disclosure = Disclosure::from_bytes(&self.disclosure).map_err(invalid)?;
        let attested = Attestation::from_bytes(&self.attestation)
            .and_then(|it| Attested::new(&it, key(AUDITOR).public_key(), &offered))
            .map_err(unknown)?;
        let (verdict, receipt) = (attested.verdict(), disclosure.receipt());
        if receipt.seq().get() > verdict.audited {
            disclosure.check(&offered).map_err(invalid)?;
            return Ok(Standing::Pending);
        }
        disclosure.check(&verdict.charter).map_err(invalid)?;
        let proof = Inclusion::from_bytes(self.proof.as_ref().unwrap()).map_err(unknown)?;
        match attested.check_receipt(receipt, &proof).map_err(unknown)? {
            ReceiptStatus::Audited => Ok(Standing::Audited),
            ReceiptStatus::Contradicted(_) => Ok(Standing::Contradicted),
            other => panic!("an attested receipt is {other:?}"),
        }
    }

    fn standing(&self) -> Standing {
        self.check().unwrap_or_else(|standing| standing)
    }

    /// The case's entry in the file. It must have the `intended` standing, and be believed once the
    /// rule that it breaks is taken out, unless nothing can be read without that rule.
    pub(super) fn entry(&self, why: &str, intended: Standing) -> Value {
        let standing = self.standing();
        assert_eq!(standing, intended, "{why}");
        let (name, rule) = standing.name_and_rule();
        if let Some(rule) = rule {
            let lax = without(rule, || self.standing());
            let is_unreadable = lax == standing && matches!(rule, Rule::Encoding | Rule::Method);
            assert!(lax.is_believed() || is_unreadable, "{why} is also {lax:?}");
        }
        let given = json!({
            "disclosure": hex::encode(&self.disclosure),
            "auditor": key(AUDITOR).public_key().to_string(),
            "attestation": hex::encode(&self.attestation),
            "proof": self.proof.as_ref().map(hex::encode),
        });
        let head = json!({"why": why, "standing": name, "rule": rule});
        let contents = standing.is_believed().then(|| self.contents());
        let parts = [head, self.description.to_json(), given];
        joined(parts.into_iter().chain(contents))
    }

    fn contents(&self) -> Value {
        let disclosure = Disclosure::from_bytes(&self.disclosure).unwrap();
        let asked = json!({
            "seq": disclosure.receipt.seq().get(),
            "caller": disclosure.request.caller().to_string(),
            "method": disclosure.request.method(),
            "arguments": leaves(&disclosure.arguments),
        });
        let outputs = json!({"outputs": leaves(disclosure.receipt.outputs())});
        joined([asked, response(&disclosure.response), outputs])
    }
}

/// Puts `new` in the one place where `bytes` have `old`.
pub(super) fn replace(bytes: &mut Vec<u8>, old: &[u8], new: &[u8]) {
    let places = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(old));
    let [at] = places.collect::<Vec<_>>()[..] else {
        panic!("{} has no one place", hex::encode(old));
    };
    bytes.splice(at..at + old.len(), new.iter().copied());
}
