//! The verifier's rules, numbered as in `docs/trace.md`, and the errors that cite them.

#[cfg(test)]
pub(crate) mod waiver;

use std::fmt;

use serde::{Serialize, Serializer};

macro_rules! rules {
    ($($number:literal $name:ident $text:literal,)*) => {
        /// A rule that a trace, a disclosure, an attestation or a read must keep. It displays as its
        /// number, such as `V12`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $text] $name = $number,)*
        }

        impl Rule {
            #[cfg(test)]
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];

            /// What the rule demands, in one sentence.
            pub const fn text(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

rules! {
    1 Encoding "Everything is in its one encoding, of a known version, within its bounds.",
    2 StrongKey "No Ed25519 key has small order or a second encoding.",
    3 ServiceId "The genesis hashes to the pinned service id.",
    4 GenesisBody "The parameters and the release are those that the genesis's header names.",
    5 Parameters "The parameters fit their types.",
    6 Schema "A release's schema keeps the limits on names, types and sizes.",
    7 Circuits "A release has circuits for every method and for the audit, and no others.",
    8 KeyInputs "A verifying key takes exactly its circuit's public inputs.",
    9 SoundKey "No verifying key is degenerate.",
    10 NextSeq "Requests come in the order of their seq, from 1, with no gap.",
    11 Method "A request names a method of the program.",
    12 Outputs "A request has as many outputs as its method publishes.",
    13 RequestSignature "A request is signed by its caller, for this service.",
    14 Expired "A request runs no later than its expiry.",
    15 ExpiryWindow "A request's expiry is less than 2^20 past its seq.",
    16 Replay "No request runs twice.",
    17 Backlog "At most 2^18 requests are unproven at any point.",
    18 KnownCircuit "A proof names a circuit of the release in force.",
    19 BatchSize "A batch covers at least one request, and no more than its circuit holds.",
    20 BatchRequests "A batch covers only requests that came before it and are still unproven.",
    21 Straddle "No batch covers requests on both sides of a cut.",
    22 BatchProof "A batch's proof holds for the requests that it covers.",
    23 CutPosition "A cut states the next epoch and the last seq before it.",
    24 OneOpenCut "A cut comes only after the close of the one before.",
    25 OpenCut "A mapper or a close comes only while a cut is open.",
    26 MapperLink "Each mapper of an epoch starts at the boundary where the one before ends.",
    27 MapperProof "A mapper's proof holds for its boundaries and digests.",
    28 CloseSignature "A close is signed by the operator's key in force.",
    29 AllProven "Every request up to the cut is proven before its close.",
    30 ClosePosition "A close states the epoch and the last seq of the open cut.",
    31 CloseHead "A close states the head of the chain before it.",
    32 CloseRoot "A close states the Merkle root of its epoch's requests.",
    33 AuditEquation "The audit finds exactly the records that the requests left.",
    34 Settled "An amendment comes only when every request is audited and no cut is open.",
    35 AmendmentPosition "An amendment states the head of the chain and the last seq before it.",
    36 GovernorSignature "An amendment is signed by the governor, for this service.",
    37 AmendmentOrder "Amendments are numbered from 1, with no gap.",
    38 SameSuite "An upgrade keeps the hash suite.",
    39 SameLayout "An upgrade keeps the record layout.",
    40 SameTables "An upgrade keeps every table, with its types.",
    41 SameParameters "An upgrade keeps the names and types of the parameters.",
    42 SameBackend "An upgrade keeps the backend.",
    43 OwnEntries "A trace has only the kinds of entry that its backend has.",
    44 BeforeSeal "Opens, drops, pages and the seal come only after a cut that is not sealed yet.",
    45 OpensFirst "No open comes after a drop of its epoch.",
    46 HeldVectors "An epoch has at most 2^22 opens, as many drops, and as many pages of each bag.",
    47 SealHead "A seal states the head of the chain before it.",
    48 AfterSeal "An argument comes only between a seal and its close.",
    49 Covered "An argument covers 1 to 1,024 instances that came before it and are still unproven.",
    50 ThisEpoch "An argument covers no request after the open cut.",
    51 Argument "An argument has its circuit's shape, and holds for the instances that it covers.",
    52 AllCovered "An epoch closes only when it is sealed, and its opens, drops and pages are proven.",
    53 Issued "A disclosure's receipt is this service's, and signed by the operator's key for its seq.",
    54 OwnReceipt "A disclosure's receipt names its request.",
    55 OwnArguments "A disclosure's arguments open the commitment that its caller signed.",
    56 OwnResponse "A disclosure's response opens the commitment in its receipt.",
    57 AuditorSignature "An attestation is signed by the auditor whom the checker trusts.",
    58 AttestedService "An attestation is of the pinned service.",
    59 AttestedAmendments "The server's amendments and releases start with those that are attested.",
    60 UnderAttestation "An inclusion proof's close lies under the attested root.",
    61 UnderClose "An inclusion proof's request lies under its close.",
    62 SameOutcome "An inclusion proof's request has the receipt's outcome.",
    63 ReadSignature "A read is signed by its caller, for this service and under the label of its kind.",
    64 ReadExpiry "A read has not expired, and expires within 600 seconds.",
    65 ReadChallenge "A read names the server's present challenge.",
    66 ReadNonce "No caller's nonce works twice under one challenge.",
    67 AnswerSignature "An answer is signed by the operator's key in force, for that very read.",
    68 PageOrder "A page of history rises from the seq asked for, and goes further if it promises more.",
    69 Window "A request signs a window of time if its method reads the time, and only then.",
    70 InWindow "A request's time lies within the window that its caller signed.",
    71 TimeOrder "No request has an earlier time than one before it.",
    72 PublishedClose "Each close that the registry has published for an epoch of the trace is the trace's.",
    73 PublishedOrder "The epochs of the published closes never fall.",
}

impl Rule {
    /// Refuses, unless the rule holds. Tests take each rule out here, to show that it is needed.
    pub(crate) fn require(
        self,
        holds: bool,
        detail: impl FnOnce() -> String,
    ) -> Result<(), Violation> {
        #[cfg(test)]
        let holds = holds || waiver::is_waived(self);
        if holds {
            Ok(())
        } else {
            Err(Violation {
                rule: self,
                detail: detail(),
            })
        }
    }

    /// Requires that there is a value.
    pub(crate) fn require_some<T>(
        self,
        value: Option<T>,
        detail: impl FnOnce() -> String,
    ) -> Result<T, Violation> {
        value.ok_or_else(|| Violation {
            rule: self,
            detail: detail(),
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "V{}", *self as u8)
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A rule, and how something breaks it. Text from outside appears in it only escaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail} (rule {rule})")]
pub struct Violation {
    rule: Rule,
    detail: String,
}

impl Violation {
    pub(crate) fn malformed(detail: impl Into<String>) -> Self {
        Self {
            rule: Rule::Encoding,
            detail: detail.into(),
        }
    }

    /// The rule that is broken.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// What is wrong.
    pub fn detail(&self) -> &str {
        &self.detail
    }
}

/// Where an entry lies in a trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Position {
    /// How many entries come before it. The genesis is entry 0.
    pub entry: u64,
    /// How many bytes come before it.
    pub offset: u64,
}

/// The first entry of a trace that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("entry {} at byte {}: {violation}", at.entry, at.offset)]
#[non_exhaustive]
pub struct Fault {
    /// The entry.
    pub at: Position,
    /// The rule, and how the entry breaks it.
    pub violation: Violation,
}

impl Position {
    /// The place of the entry that follows the one here, whose bytes are `frame`.
    pub(crate) fn after(self, frame: &[u8]) -> Self {
        Self {
            entry: self.entry + 1,
            offset: self.offset + frame.len() as u64,
        }
    }

    pub(crate) fn fault(self, violation: Violation) -> Fault {
        Fault {
            at: self,
            violation,
        }
    }
}
