//! The order of an epoch: every early vector, then the seal, then proofs that cover each instance
//! once, and last the equation over their totals.

use ark_bn254::{G1Affine, G1Projective};
use sumac_primitives::spartan::{Instance, Part, Seed, Statement, blinding_base, request_inputs};
use sumac_primitives::{Layout, field_from_bytes};

use super::claim::Claim;
use super::entry::{Argument, MAX_INSTANCES, RequestPoints, Seal, Vectors};
use super::held::Held;
use crate::backlog::Backlog;
use crate::charter::Charter;
use crate::epochs::Epochs;
use crate::layout::close::NetBlinding;
use crate::layout::hash::Hash;
use crate::layout::wire::{Reader, Writer};
use crate::rule::{Rule, Violation};

/// The Spartan backend's part of a chain. A call that breaks a rule changes nothing.
#[derive(Clone, Debug)]
pub struct BagAudit {
    held: Held,
    /// The head that the open epoch's seal states.
    seal: Option<Hash>,
    /// The sum of the totals of the open epoch's proofs.
    sum: G1Affine,
    /// How many of those are of opens, drops and scans.
    proofs: u64,
}

impl BagAudit {
    pub(crate) fn new(layout: &Layout) -> Self {
        Self {
            held: Held::new(layout),
            seal: None,
            sum: G1Affine::identity(),
            proofs: 0,
        }
    }

    /// The source of the open epoch's challenges, once it is sealed.
    pub fn seed(&self) -> Option<Seed> {
        self.seal.map(|head| Seed(head.to_bytes()))
    }

    /// How many opens or drops the open epoch has so far, or new pages of a bag.
    pub fn committed(&self, part: Part) -> usize {
        self.held.committed(part)
    }

    /// How many of its instances of a part that is no method are proven.
    pub fn proven(&self, part: Part) -> usize {
        self.held.proven(part)
    }

    /// Its instance at `index` of such a part.
    pub fn instance(&self, part: Part, index: usize) -> Option<Instance> {
        self.held.instance(part, index)
    }

    /// Takes `vectors` as its chain would. With a copy, an operator sees what they would lead to.
    pub fn rehearse(&mut self, vectors: &Vectors) -> Result<(), Violation> {
        self.held.push(vectors.part, &vectors.points)
    }

    pub(crate) fn proofs(&self) -> u64 {
        self.proofs
    }

    /// Takes the commitments of a request that has joined the backlog.
    pub(crate) fn request(&mut self, method: u8, points: RequestPoints) {
        self.held.push_request(method, points);
    }

    pub(crate) fn vectors(&mut self, vectors: &Vectors, epochs: &Epochs) -> Result<(), Violation> {
        self.require_unsealed("an open, a drop or a page", epochs)?;
        self.held.push(vectors.part, &vectors.points)
    }

    /// `head` is the chain's.
    pub(crate) fn seal(
        &mut self,
        seal: Seal,
        head: Hash,
        epochs: &Epochs,
    ) -> Result<(), Violation> {
        self.require_unsealed("a seal", epochs)?;
        Rule::SealHead.require(seal.head == head, || {
            "the seal was made over other entries than these".into()
        })?;
        self.seal = Some(seal.head);
        Ok(())
    }

    /// Whoever knows the challenges can make up a vector that balances any lie.
    fn require_unsealed(&self, what: &str, epochs: &Epochs) -> Result<(), Violation> {
        Rule::BeforeSeal.require(epochs.open.is_some() && self.seal.is_none(), || {
            format!("{what} comes while no cut is open, or after its epoch's seal")
        })
    }

    /// Takes a proof, and the instances that it covers. Returns what it must show.
    pub(crate) fn argument(
        &mut self,
        argument: &Argument,
        charter: &Charter,
        epochs: &Epochs,
        backlog: &mut Backlog,
    ) -> Result<Claim, Violation> {
        let (part, count, release) = (
            argument.part,
            usize::from(argument.count),
            charter.release(),
        );
        Rule::AfterSeal.require(self.seal.is_some(), || {
            "a proof comes while no epoch is sealed".into()
        })?;
        let instances = self.next_instances(part, count, charter, backlog);
        Rule::Covered.require(
            (1..=MAX_INSTANCES).contains(&count) && instances.len() == count,
            || {
                let name = part.name(release.schema());
                format!(
                    "the proof claims {count} instances of {name}, and that many may not come next"
                )
            },
        )?;
        let total = (argument.total.decompress())
            .ok_or_else(|| Violation::malformed("the proof's total is no point of the curve"))?;
        if let Part::Method(method) = part {
            // A later request was committed to when these challenges were known.
            let (cut, last) = (
                epochs.last_cut().last_seq,
                backlog.of(method).take(count).last(),
            );
            Rule::ThisEpoch.require(last.is_none_or(|slot| slot.seq.get() <= cut), || {
                format!("the proof covers a request after the cut at seq {cut}")
            })?;
            backlog.remove(method, instances.len());
        } else {
            self.proofs += 1;
        }
        self.held.advance(part, instances.len());
        self.sum = (self.sum + total).into();
        let statement = Statement {
            service: charter.service().to_bytes(),
            release: release.hash().to_bytes(),
            seed: self.seed().unwrap_or(Seed([0; 32])),
            part,
            instances,
            total: argument.total,
        };
        Ok(Claim {
            release: release.clone(),
            statement,
            proof: argument.proof.clone(),
        })
    }

    /// The oldest unproven instances of a part, up to `count`. All of each comes from earlier entries.
    fn next_instances(
        &self,
        part: Part,
        count: usize,
        charter: &Charter,
        backlog: &Backlog,
    ) -> Vec<Instance> {
        let Part::Method(method) = part else {
            let next = (self.held.proven(part)..).take(count);
            return next.map_while(|at| self.held.instance(part, at)).collect();
        };
        let (params, requests) = (charter.genesis().params(), self.held.requests(method));
        let requests = backlog.of(method).zip(requests).take(count);
        requests
            .map(|(slot, points)| Instance {
                public: request_inputs(slot.seq, slot.caller, &slot.outputs, params),
                early: vec![points.request, points.response, points.moves],
            })
            .collect()
    }

    /// Checks the equation of the open epoch, whose requests are all proven.
    pub(crate) fn close(
        &mut self,
        epoch: u64,
        blinding: NetBlinding,
        charter: &Charter,
    ) -> Result<(), Violation> {
        let uncovered = self.held.uncovered();
        Rule::AllCovered.require(self.seal.is_some() && uncovered.is_none(), || {
            let name = uncovered.map(|part| part.name(charter.release().schema()));
            let lacking = name.map_or("its seal".into(), |name| format!("a proof of {name}"));
            format!("epoch {epoch} closes without {lacking}")
        })?;
        let blinding = field_from_bytes(&blinding.0).ok_or_else(|| {
            Violation::malformed("the close holds a blinding that is out of range")
        })?;
        Rule::AuditEquation.require(
            G1Projective::from(blinding_base()) * blinding == self.sum,
            || format!("the records audited in epoch {epoch} are not those that its requests left"),
        )?;
        self.held.close();
        (self.seal, self.sum, self.proofs) = (None, G1Affine::identity(), 0);
        Ok(())
    }

    /// Writes the end of a saved chain.
    pub(crate) fn save(&self, epochs: &Epochs, out: Writer) -> Writer {
        let out = out.put(&epochs.open).put(&epochs.closed).put(&self.held);
        out.put(&self.seal).put(&self.sum).put(&self.proofs)
    }

    /// Reads what [`Self::save`] wrote.
    pub(crate) fn load(&mut self, input: &mut Reader<'_>) -> Result<Epochs, Violation> {
        let (open, closed) = (input.get()?, input.get()?);
        (self.held, self.seal) = (input.get()?, input.get()?);
        (self.sum, self.proofs) = (input.get()?, input.get()?);
        Ok(Epochs { open, closed })
    }
}
