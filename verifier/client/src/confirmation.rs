//! Checking a disclosure against an auditor's attestation, with the server's help.

use sumac_proto::v1::InclusionRequest;
use sumac_trace::internal::{Attested, Inclusion};
use sumac_trace::{
    Attestation, Disclosure, Evidence, PublicKey, ReceiptStatus, Verdict, Violation,
};

use crate::{Client, Disclosed, Error, retry};

/// What is known of a disclosure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Standing {
    /// The request ran just so, and is audited. It may have been rejected: look at its reply.
    Audited(Box<Disclosed>),
    /// The operator says that it ran so, and the audit does not reach it yet.
    Pending(Box<Disclosed>),
    /// The operator signed for it, and the audited trace has something else in its place.
    Contradicted(Box<Evidence>),
    /// It is not what its caller and the operator signed.
    False(Violation),
    /// The attestation or the server's proof breaks a rule, so nothing is known.
    Unknown(Violation),
}

/// What an attestation makes of a disclosure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Confirmation {
    /// What is known of it.
    pub standing: Standing,
    /// The auditor's verdict, unless the attestation breaks a rule. It says nothing of the trace's
    /// length, or of what lies beyond the audit.
    pub verdict: Option<Verdict>,
}

impl Client {
    /// Checks a disclosure without the trace. It trusts `auditor`, and the service id: pin that.
    /// The server learns which `seq` is checked, and nothing else of the disclosure.
    pub async fn confirm(
        &self,
        disclosure: &Disclosure,
        attestation: &Attestation,
        auditor: PublicKey,
    ) -> Result<Confirmation, Error> {
        let mut standing = self.standing(disclosure, attestation, auditor).await?;
        // The governor may have acted since this client connected.
        if let Standing::False(_) | Standing::Unknown(_) = standing.standing {
            let known = self.charter().amendments().len();
            self.refresh().await?;
            if self.charter().amendments().len() > known {
                standing = self.standing(disclosure, attestation, auditor).await?;
            }
        }
        Ok(standing)
    }

    async fn standing(
        &self,
        disclosure: &Disclosure,
        attestation: &Attestation,
        auditor: PublicKey,
    ) -> Result<Confirmation, Error> {
        let (offered, receipt) = (self.charter(), disclosure.receipt());
        let attested = match Attested::new(attestation, auditor, &offered) {
            Ok(attested) => attested,
            Err(violation) => {
                return Ok(Confirmation {
                    standing: Standing::Unknown(violation),
                    verdict: None,
                });
            }
        };
        let (verdict, seq) = (attested.verdict(), receipt.seq().get());
        let is_reached = seq <= verdict.audited;
        let charter = if is_reached {
            &verdict.charter
        } else {
            &offered
        };
        let standing = match Disclosed::check(disclosure, charter)? {
            Err(violation) => Standing::False(violation),
            Ok(disclosed) if !is_reached => Standing::Pending(disclosed.into()),
            Ok(disclosed) => {
                let proof = self.inclusion(seq, verdict.epochs).await?;
                match attested.check_receipt(receipt, &proof) {
                    Ok(ReceiptStatus::Audited) => Standing::Audited(disclosed.into()),
                    Ok(ReceiptStatus::Contradicted(evidence)) => Standing::Contradicted(evidence),
                    Ok(_) => Standing::Pending(disclosed.into()),
                    Err(violation) => Standing::Unknown(violation),
                }
            }
        };
        Ok(Confirmation {
            standing,
            verdict: Some(verdict.clone()),
        })
    }

    async fn inclusion(&self, seq: u64, epochs: u64) -> Result<Inclusion, Error> {
        let (connection, request) = (&self.connection, InclusionRequest { seq, epochs });
        let ask = || connection.timed(async { connection.grpc().prove_inclusion(request).await });
        let answer = retry::read(&connection.endpoint, ask).await;
        let answer = answer.map_err(|status| self.unread(&status))?;
        Inclusion::from_bytes(&answer.get_ref().proof).map_err(Error::bad_answer)
    }
}
