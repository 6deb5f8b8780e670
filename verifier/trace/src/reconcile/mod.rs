//! Several services held against each other, through the tags that they emit and consume.

mod matching;
mod tags;

use std::collections::BTreeMap;
use std::io::Read;

use sumac_primitives::Fr;

pub use self::matching::{Conflict, TagUse};
use self::tags::Books;
use crate::layout::hash::{Hash, ServiceId};
use crate::reader::TraceError;
use crate::verify::Verifier;
use crate::verify::verdict::Verdict;

/// The services of one network, taken one at a time and then reconciled.
///
/// It needs no knowledge of the program: the schema marks outputs as emitted, consumed or summed.
/// Memory grows with the number of tags.
#[derive(Debug, Default)]
pub struct Network {
    approved: Vec<Hash>,
    members: Vec<(Verdict, Books)>,
}

/// Why a service cannot join a [`Network`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JoinError {
    /// Its trace is invalid or cannot be read.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// It runs other circuits or keys than the network's, so its tags may mean something else.
    #[error("it runs the release {0}, which the network has not approved")]
    Unapproved(Hash),
    /// It has the parameters of a service that joined before, and could pass for it.
    #[error("it has the same parameters as the service {0}")]
    SameParameters(ServiceId),
}

/// One service's part in a [`Reconciliation`], over its audited epochs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// How far its trace is audited.
    pub verdict: Verdict,
    /// How many tags it emitted.
    pub emitted: u64,
    /// How many tags it consumed.
    pub consumed: u64,
    /// The total of each summed output, by name. A total may pass 2¹²⁸, and never wraps.
    pub sums: BTreeMap<String, Fr>,
}

/// How the services' audited epochs fit together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reconciliation {
    /// The services, in the order in which they joined.
    pub members: Vec<Member>,
    /// How many tags were emitted and consumed.
    pub matched: u64,
    /// How many tags were emitted and not yet consumed.
    pub in_flight: u64,
    /// Tags consumed and emitted nowhere: a forged credit, or a trace that is out of date.
    pub unmatched: Vec<TagUse>,
    /// What no later entries can mend.
    pub conflicts: Vec<Conflict>,
    /// The members' sums, added up.
    pub sums: BTreeMap<String, Fr>,
}

impl Reconciliation {
    /// Whether every consumed tag was emitted once, before it was consumed, and consumed once. That
    /// is not known unless each verdict [counts](Verdict::counts).
    pub fn is_balanced(&self) -> bool {
        let all_count = self.members.iter().all(|it| it.verdict.counts());
        all_count && self.unmatched.is_empty() && self.conflicts.is_empty()
    }
}

impl Network {
    /// A network whose services may run the `approved` releases and upgrade among them. With
    /// none, every service must run the release that the first to join starts from.
    pub fn new(approved: impl IntoIterator<Item = Hash>) -> Self {
        Self {
            approved: approved.into_iter().collect(),
            members: Vec::new(),
        }
    }

    /// Verifies the trace of `service`, and takes the tags of its audited epochs. At an upgrade that
    /// is not approved it stops, as the verdict then says.
    pub fn join(&mut self, trace: impl Read, service: ServiceId) -> Result<(), JoinError> {
        self.join_verifier(&mut Verifier::new(trace, service))
    }

    /// As [`Self::join`], with a verifier that has yet to run, such as one that holds its trace
    /// against a [registry](Verifier::published).
    pub fn join_verifier(&mut self, verifier: &mut Verifier<impl Read>) -> Result<(), JoinError> {
        verifier.accept_upgrades(&self.approved);
        let mut books = Books::default();
        let verdict = verifier.observe(&mut |chain, step| books.see(chain, step))?;
        let genesis = verdict.charter.genesis();
        let release = genesis.release().hash();
        if self.approved.is_empty() {
            self.approved.push(release);
        }
        if !self.approved.contains(&release) {
            return Err(JoinError::Unapproved(release));
        }
        let mut others = self
            .members
            .iter()
            .map(|(other, _)| other.charter.genesis());
        if let Some(twin) = others.find(|other| other.params() == genesis.params()) {
            return Err(JoinError::SameParameters(twin.id()));
        }
        books.keep_through(verdict.audited);
        self.members.push((verdict, books));
        Ok(())
    }

    /// Matches the tags of all who have joined.
    pub fn reconcile(self) -> Reconciliation {
        let events: Vec<_> = self
            .members
            .iter()
            .map(|(_, books)| books.events())
            .collect();
        let matching = matching::run(&events);
        let members: Vec<_> = self
            .members
            .into_iter()
            .map(|(verdict, books)| books.into_member(verdict))
            .collect();
        let mut sums = BTreeMap::<String, Fr>::new();
        for (name, sum) in members.iter().flat_map(|member| &member.sums) {
            *sums.entry(name.clone()).or_default() += sum;
        }
        Reconciliation {
            members,
            matched: matching.matched,
            in_flight: matching.in_flight,
            unmatched: matching.unmatched,
            conflicts: matching.conflicts,
            sums,
        }
    }
}
