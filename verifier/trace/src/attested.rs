//! Checking a receipt on an auditor's word, without the trace: rules V57 to V62.

use crate::charter::Charter;
use crate::evidence::receipt::ReceiptStatus;
use crate::evidence::{Against, Evidence};
use crate::layout::attestation::{Amended, Attestation, Ground};
use crate::layout::hash::Hash;
use crate::layout::inclusion::Inclusion;
use crate::layout::key::PublicKey;
use crate::layout::receipt::Receipt;
use crate::rule::{Position, Rule, Violation};
use crate::verify::verdict::Verdict;

/// What an auditor who is trusted has verified.
#[derive(Clone, Debug)]
pub struct Attested {
    verdict: Verdict,
    closes: Hash,
}

impl Attested {
    /// Checks `attestation`, and holds against it the charter that a server has `offered` for the
    /// pinned service. Amendments beyond those attested are set aside.
    pub fn new(
        attestation: &Attestation,
        auditor: PublicKey,
        offered: &Charter,
    ) -> Result<Self, Violation> {
        let (stated, service) = (&attestation.statement, offered.service());
        Rule::AuditorSignature.require(attestation.is_signed_by(auditor), || {
            format!("the attestation is not signed by the auditor {auditor}")
        })?;
        Rule::AttestedService.require(stated.service == service, || {
            format!("the attestation is of another service, {}", stated.service)
        })?;
        let charter = offered.with_first(stated.amendments.len());
        let amendments = charter.amendments().iter();
        let is_attested = (amendments.map(|amendment| Amended::of(amendment, service)))
            .eq(stated.amendments.iter().copied())
            && (charter.releases().map(|(_, release)| Ground::of(release)))
                .eq(stated.grounds.iter().copied());
        Rule::AttestedAmendments.require(is_attested, || {
            "the server withholds an amendment that the auditor saw, or has another in its place"
                .into()
        })?;
        let verdict = Verdict {
            charter,
            audited: stated.audited,
            unaudited: 0,
            epochs: stated.epochs,
            end: Position::default(),
            torn: 0,
            upgrade: None,
            as_of: Some(stated.as_of).filter(|time| *time > 0),
            // The auditor has held the times against its own clock.
            future: None,
            publication: None,
        };
        Ok(Self {
            verdict,
            closes: stated.closes,
        })
    }

    /// The auditor's verdict. It says nothing of the trace's length, or of what lies beyond the audit.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// Says whether `receipt`, which the operator has issued, is audited or contradicted. An error
    /// is the fault of whoever gave the proof.
    pub fn check_receipt(
        &self,
        receipt: &Receipt,
        proof: &Inclusion,
    ) -> Result<ReceiptStatus, Violation> {
        let charter = &self.verdict.charter;
        Rule::UnderAttestation.require(proof.root(charter.service()) == self.closes, || {
            "the server's close is none that the auditor verified: they hold different histories"
                .into()
        })?;
        Rule::UnderClose.require(proof.reaches_close(), || {
            "the server's proof does not lead to its close".into()
        })?;
        let same = Rule::SameOutcome.require(proof.outcome == receipt.outcome, || {
            "the server's proof is of another request".into()
        });
        same.map(|()| ReceiptStatus::Audited).or_else(|violation| {
            let earlier = charter.amendments().iter();
            let earlier = earlier.take_while(|found| found.last_seq() < proof.outcome.seq.get());
            let (leaf, path) = (proof.outcome.clone(), proof.to_close.clone());
            let against = Against::Receipt(receipt.clone(), leaf, path);
            let evidence =
                Evidence::new(&charter.with_first(earlier.count()), proof.close, against);
            let evidence = evidence.ok_or(violation)?;
            Ok(ReceiptStatus::Contradicted(Box::new(evidence)))
        })
    }
}
