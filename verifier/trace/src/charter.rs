//! Which program and which operator's key are in force at each `seq`.

use sumac_primitives::Seq;

use crate::layout::amendment::{Amendment, Change};
use crate::layout::genesis::Genesis;
use crate::layout::hash::ServiceId;
use crate::layout::key::PublicKey;
use crate::layout::receipt::Receipt;
use crate::layout::release::Release;
use crate::rule::{Rule, Violation};

/// A genesis and the amendments made to it. A client can build one without the trace, though
/// only the trace shows that no later amendment is being withheld.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charter {
    genesis: Genesis,
    amendments: Vec<Amendment>,
    release: Release,
}

impl Charter {
    /// The charter of a service that has no amendments yet.
    pub fn new(genesis: Genesis) -> Self {
        Self {
            release: genesis.release().clone(),
            genesis,
            amendments: Vec::new(),
        }
    }

    /// Adds the next amendment, or changes nothing if it breaks a rule.
    pub fn amend(&mut self, amendment: Amendment) -> Result<(), Violation> {
        amendment.verify(self.service(), self.genesis.governor())?;
        let (number, next) = (amendment.number(), self.next_amendment());
        Rule::AmendmentOrder.require(number == next, || {
            format!("amendment {number} comes where amendment {next} should")
        })?;
        if let Change::Upgrade(release) = amendment.change() {
            self.release.check_upgrade(release)?;
            self.release = release.clone();
        }
        self.amendments.push(amendment);
        Ok(())
    }

    /// The service id.
    pub fn service(&self) -> ServiceId {
        self.genesis.id()
    }

    /// The genesis.
    pub fn genesis(&self) -> &Genesis {
        &self.genesis
    }

    /// The amendments, in order.
    pub fn amendments(&self) -> &[Amendment] {
        &self.amendments
    }

    /// The release now in force.
    pub fn release(&self) -> &Release {
        &self.release
    }

    /// Every release that has been in force, each with the last `seq` before it.
    pub fn releases(&self) -> impl Iterator<Item = (u64, &Release)> {
        let upgrades = self
            .amendments
            .iter()
            .filter_map(|amendment| match amendment.change() {
                Change::Upgrade(release) => Some((amendment.last_seq(), release)),
                Change::OperatorKey(_) => None,
            });
        std::iter::once((0, self.genesis.release())).chain(upgrades)
    }

    /// The release in force at `seq`.
    #[doc(hidden)]
    pub fn release_at(&self, seq: Seq) -> &Release {
        let earlier = self.releases().filter(|(after, _)| *after < seq.get());
        earlier.last().map_or(&self.release, |(_, release)| release)
    }

    /// The charter as it was with at most `count` amendments.
    pub(crate) fn with_first(&self, count: usize) -> Self {
        let mut earlier = self.clone();
        earlier.amendments.truncate(count);
        if let Some(release) = earlier.releases().last().map(|(_, last)| last.clone()) {
            earlier.release = release;
        }
        earlier
    }

    /// The operator's key now in force.
    pub fn operator(&self) -> PublicKey {
        self.handovers()
            .next_back()
            .map_or(self.genesis.operator(), |(key, _)| key)
    }

    /// The one operator's key that counts for `seq`.
    pub fn operator_at(&self, seq: Seq) -> PublicKey {
        let handover = self
            .handovers()
            .rfind(|(_, amendment)| amendment.last_seq() < seq.get());
        handover.map_or(self.genesis.operator(), |(key, _)| key)
    }

    /// Whether `receipt` is this service's, and signed by the key that counts for its `seq`.
    pub fn issued(&self, receipt: &Receipt) -> bool {
        receipt.service() == self.service() && receipt.is_signed_by(self.operator_at(receipt.seq()))
    }

    /// Whether `key` was the operator's, and the governor has replaced it.
    pub fn has_retired(&self, key: PublicKey) -> bool {
        let mut keys = self
            .handovers()
            .map(|(key, _)| key)
            .chain([self.genesis.operator()]);
        key != self.operator() && keys.any(|held| held == key)
    }

    /// Each key that the governor brought in, with the amendment that did.
    pub(crate) fn handovers(&self) -> impl DoubleEndedIterator<Item = (PublicKey, &Amendment)> {
        self.amendments
            .iter()
            .filter_map(|amendment| match amendment.change() {
                Change::OperatorKey(key) => Some((*key, amendment)),
                Change::Upgrade(_) => None,
            })
    }

    pub(crate) fn next_amendment(&self) -> u32 {
        self.amendments
            .last()
            .map_or(1, |last| last.number().saturating_add(1))
    }
}
