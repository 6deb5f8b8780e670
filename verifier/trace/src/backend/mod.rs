//! The rules that differ from one backend to the next: what its proofs must show, and when an
//! epoch's audit is complete. Every other rule is the [`Chain`](crate::chain::Chain)'s.

pub(crate) mod groth16;
pub(crate) mod spartan;

use sumac_primitives::Backend;

use self::groth16::audit::DigestAudit;
use self::spartan::audit::BagAudit;
use crate::backlog::Backlog;
use crate::charter::Charter;
use crate::epochs::Epochs;
use crate::layout::close::NetBlinding;
use crate::layout::entry::{Entry, Executed};
use crate::layout::hash::Hash;
use crate::layout::release::Release;
use crate::layout::wire::{Reader, Writer};
use crate::rule::{Rule, Violation};

/// A backend's part of a chain. A call that breaks a rule changes nothing.
#[derive(Clone, Debug)]
pub(crate) enum Audit {
    Groth16(Box<DigestAudit>),
    Spartan(Box<BagAudit>),
}

/// A proof, and what it is said to prove.
#[derive(Clone, Debug)]
pub enum Claim {
    /// A batch or a mapper.
    Groth16(groth16::claim::Claim),
    /// Instances of one part.
    Spartan(spartan::claim::Claim),
}

fn require_own(is_own: bool) -> Result<(), Violation> {
    Rule::OwnEntries.require(is_own, || {
        "the entry belongs to another backend than the release's".into()
    })
}

impl Audit {
    /// The state of a service that has no records yet.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub(crate) fn new(release: &Release) -> Self {
        match release.backend() {
            Backend::Groth16 => Self::Groth16(Box::default()),
            Backend::Spartan => Self::Spartan(Box::new(BagAudit::new(&release.schema().layout))),
            _ => unreachable!("every backend has an audit"),
        }
    }

    /// Takes a request of the method with this number into the backlog.
    pub(crate) fn request(
        &mut self,
        method: u8,
        executed: &Executed,
        backlog: &mut Backlog,
    ) -> Result<(), Violation> {
        require_own(executed.points.is_some() == matches!(self, Self::Spartan(_)))?;
        backlog.push(method, executed.slot())?;
        if let (Self::Spartan(audit), Some(points)) = (self, executed.points) {
            audit.request(method, points);
        }
        Ok(())
    }

    /// The running epoch's requests end here.
    pub(crate) fn cut(&mut self) {
        if let Self::Groth16(audit) = self {
            audit.cut();
        }
    }

    /// Takes an entry that only one backend has, which follows `head`. If that holds a proof, it
    /// takes the requests that it covers, and returns what it must show.
    pub(crate) fn take(
        &mut self,
        entry: &Entry,
        head: Hash,
        charter: &Charter,
        epochs: &Epochs,
        backlog: &mut Backlog,
    ) -> Result<Option<Claim>, Violation> {
        let claim = match (self, entry) {
            (Self::Groth16(audit), Entry::Batch(batch)) => {
                Claim::Groth16(audit.batch(batch, charter, epochs, backlog)?)
            }
            (Self::Groth16(audit), Entry::Mapper(mapper)) => {
                Claim::Groth16(audit.mapper(mapper, charter, epochs)?)
            }
            (Self::Spartan(audit), Entry::Argument(argument)) => {
                Claim::Spartan(audit.argument(argument, charter, epochs, backlog)?)
            }
            (Self::Spartan(audit), Entry::Vectors(vectors)) => {
                return audit.vectors(vectors, epochs).map(|()| None);
            }
            (Self::Spartan(audit), Entry::Seal(seal)) => {
                return audit.seal(*seal, head, epochs).map(|()| None);
            }
            _ => return require_own(false).map(|()| None),
        };
        Ok(Some(claim))
    }

    /// How many proofs of the state follow the open cut.
    pub(crate) fn proofs(&self) -> u64 {
        match self {
            Self::Groth16(audit) => audit.proofs(),
            Self::Spartan(audit) => audit.proofs(),
        }
    }

    /// Checks the equation of the open audit, whose requests are all proven.
    pub(crate) fn close(
        &mut self,
        epoch: u64,
        blinding: NetBlinding,
        charter: &Charter,
    ) -> Result<(), Violation> {
        match self {
            Self::Groth16(audit) => audit.close(epoch, blinding),
            Self::Spartan(audit) => audit.close(epoch, blinding, charter),
        }
    }

    /// Writes the end of a saved chain, in which this state and `epochs` lie mixed.
    pub(crate) fn save(&self, epochs: &Epochs, out: Writer) -> Writer {
        match self {
            Self::Groth16(audit) => audit.save(epochs, out),
            Self::Spartan(audit) => audit.save(epochs, out),
        }
    }

    /// Reads what [`Self::save`] wrote.
    pub(crate) fn load(&mut self, input: &mut Reader<'_>) -> Result<Epochs, Violation> {
        match self {
            Self::Groth16(audit) => audit.load(input),
            Self::Spartan(audit) => audit.load(input),
        }
    }
}

impl Claim {
    /// The field elements and points that it holds, beyond a fixed few.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Groth16(claim) => claim.inputs.len(),
            Self::Spartan(claim) => claim.size(),
        }
    }

    /// The first of `claims` that does not hold, and why. They are checked together, and one at a
    /// time only if that fails.
    pub(crate) fn first_false(claims: &[Self]) -> Option<(usize, Violation)> {
        let (mut pairings, mut arguments) = (Vec::new(), Vec::new());
        for claim in claims {
            match claim {
                Self::Groth16(claim) => pairings.push(claim),
                Self::Spartan(claim) => arguments.push(claim),
            }
        }
        if groth16::claim::all_hold(&pairings) && spartan::claim::all_hold(&arguments) {
            return None;
        }
        claims.iter().enumerate().find_map(|(index, claim)| {
            let checked = match claim {
                Self::Groth16(claim) => claim.check(),
                Self::Spartan(claim) => claim.check(),
            };
            Some((index, checked.err()?))
        })
    }
}
